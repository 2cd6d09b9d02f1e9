"""`burr-validate server`."""

import argparse
import gc
from functools import partial
from importlib.util import find_spec

from burr_validate.cli.running import request_of
from burr_validate.support.errors import UsageError


def server(arguments: argparse.Namespace) -> int:
    if find_spec("pygls") is None:
        raise UsageError("the language server needs an extra: install burr-validate[server]")
    from burr_validate.server.session import serve

    gc.enable()  # The command starts without it, as most runs are short.
    serve(partial(request_of, arguments))
    return 0
