"""The sub-commands for contracts."""

import argparse
import json
from importlib import import_module
from pathlib import Path

from burr_validate.cli.running import flags_of, one_app, results_of
from burr_validate.errors import UsageError
from burr_validate.settings import load_settings
from burr_validate.syntax.layout import has_py_suffix


def contract(arguments: argparse.Namespace) -> int:
    writer = "burr_validate.contracts.drafting"
    # The configured contract may be the very file that this is about to write.
    flags = {**flags_of(arguments), "contract": None}
    app = one_app(results_of(arguments, load_settings(Path.cwd()), flags, writer))
    place = app.target.rpartition(":")[0]
    name = Path(place).stem if has_py_suffix(place) else place.rpartition(".")[2]
    try:
        print(json.dumps(import_module(writer).draft(app.report, name), indent=2))
    except ValueError as error:
        raise UsageError(f"{app.target}: {error}") from None
    return 0
