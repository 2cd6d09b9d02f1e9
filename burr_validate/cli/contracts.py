"""The sub-commands for contracts."""

import argparse
import json
import sys
from pathlib import Path

from burr_validate.cli.running import flags_of, one_app, results_of
from burr_validate.config.options import Draft
from burr_validate.config.settings import load_settings
from burr_validate.diagnostics.plain import printable
from burr_validate.frameworks.registry import FRAMEWORKS
from burr_validate.project.layout import has_py_suffix
from burr_validate.support.errors import UsageError


def contract(arguments: argparse.Namespace) -> int:
    # This also replaces the configured contract, which may be the very file to be written.
    flags = {**flags_of(arguments), "contract": Draft.WANTED}
    app = one_app(results_of(arguments, load_settings(Path.cwd()), flags, "json"))
    place = app.target.rpartition(":")[0]
    name = Path(place).stem if has_py_suffix(place) else place.rpartition(".")[2]
    drafted = {**json.loads(app.document), "name": name or "workflow"}
    print(json.dumps(drafted, indent=2))
    for action, gate in drafted.get("gates", {}).items():
        if "durable" in gate:
            _note(
                f"a run that waits at the gate `{action}` may not outlive a restart; "
                'give the app a database, and take `"durable": false` out of the contract'
            )
        if not ("steps" in drafted or "protects" in gate or "on_reject" in gate):
            _note(f"no action is sure to follow an approval at `{action}`, so it protects none")
    if drafted.keys() == {"version", "name"}:
        _note("no order of the actions could be proved, so the contract is empty")
    return 0


def _note(text: str) -> None:
    print(f"note: {printable(text)}", file=sys.stderr)


def scaffold(arguments: argparse.Namespace) -> int:
    from burr_validate.contracts import loading, scaffolding

    (framework,) = (each for each in FRAMEWORKS if each.name == arguments.framework)
    try:
        loaded = loading.load_contract(arguments.file)
    except ValueError as error:
        raise UsageError(str(error)) from None
    try:
        print(scaffolding.scaffold(loaded, framework.scaffolder), end="")
    except ValueError as error:
        raise UsageError(f"{printable(arguments.file)} gives no scaffold: {error}") from None
    return 0
