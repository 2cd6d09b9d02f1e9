"""The command line. It imports next to nothing until the arguments are known to be good."""

import argparse
import errno
import gc
import io
import os
import signal
import sys
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any

from burr_validate.config.options import OPTIONS, BuildOptions, Takes
from burr_validate.frameworks.registry import FRAMEWORKS

_OF_OUTPUT = (errno.EPIPE, errno.ENOSPC, errno.EBADF, errno.EIO, errno.EFBIG, errno.EDQUOT)
_LIFTABLE = ("saved", "against")
_TARGET = "`file.py:name`, `module:name`, a file, a notebook or a folder"


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"burr-validate {version('burr-validate')}")
        parser.exit()


def _seconds(text: str) -> float:
    from burr_validate.config.settings import MAX_SECONDS, is_seconds

    try:
        if is_seconds(float(text)):
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not above 0 and at most {MAX_SECONDS} seconds")


def _not_empty(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError(
            "it is empty, as when a variable is not set; give it a value, or leave the flag out"
            " (--no-saved and --no-against lift those settings)"
        )
    return text


def _add_loading(parser: argparse.ArgumentParser, may_lift_sandbox: bool = True) -> None:
    group = parser.add_argument_group(
        "loading (it imports your code in a sandbox, and runs no action)"
    )
    group.add_argument(
        "--stub-missing-imports",
        action="store_true",
        help="stand in for libraries that are not installed",
    )
    if may_lift_sandbox:
        group.add_argument(
            "--unconfined",
            action="store_true",
            help="let that code really change files and reach services; it then gets no stand-ins",
        )
    group.add_argument("--no-cache", action="store_true", help="neither use nor keep a result")
    group.add_argument("--notebooks", action="store_true", help="search folders for notebooks too")
    group.add_argument(
        "--timeout",
        type=_seconds,
        metavar="SECONDS",
        help="for each import, factory and analysis (default: 60)",
    )


def _add_options(parser: argparse.ArgumentParser, names: Iterable[str] = OPTIONS) -> None:
    group = parser.add_argument_group("options for every app (repeat a flag to give several names)")
    for name in names:
        option = OPTIONS[name]
        action = "append" if option.takes in (Takes.NAMES, Takes.LEVELS) else "store"
        is_source = option.takes in (Takes.FILE, Takes.STORE)
        flags = group.add_mutually_exclusive_group() if name in _LIFTABLE else group
        flags.add_argument(
            option.flag,
            dest=name,
            action=action,
            type=_not_empty if is_source else str,
            metavar=option.metavar,
            help=option.help,
        )
        if name in _LIFTABLE:
            text = f"leave out the `{name}` of the settings"
            flags.add_argument(f"--no-{name}", dest=name, action="store_const", const="", help=text)


def _add_adopting(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("existing problems")
    group.add_argument("--baseline", metavar="FILE", help="leave out the problems in this file")
    group.add_argument("--write-baseline", metavar="FILE", help="record today's problems there")
    group.add_argument(
        "--fix", action="store_true", help="make the edits that change no working run"
    )
    group.add_argument("--diff", action="store_true", help="show the edits, and change nothing")
    group.add_argument(
        "--unsafe-fixes", action="store_true", help="include edits that may change a run"
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="burr-validate",
        description="Finds state mistakes in Apache Burr and LangGraph graphs before they run.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, text: str, epilog: str | None = None, module: str = "commands"
    ) -> argparse.ArgumentParser:
        """`module` has the function of this name that carries it out."""
        made = commands.add_parser(
            name, help=text, description=text, epilog=epilog, allow_abbrev=False
        )
        made.set_defaults(module=module)
        return made

    check = command(
        "check",
        "check the apps in files, modules or folders",
        "Exit code 0: no errors. 1: problems. 2: something could not be checked, or wrong usage.",
    )
    check.add_argument(
        "targets",
        nargs="*",
        metavar="TARGET",
        help=f"{_TARGET} (default: the targets in pyproject.toml, else the project's folder)",
    )
    check.add_argument(
        "--format",
        choices=("text", "concise", "json", "github", "sarif"),
        default="text",
        help="of the report",
    )
    amount = check.add_mutually_exclusive_group()
    for flag, text in (
        ("verbose", "show every note and unchecked entry, and each problem in full"),
        ("quiet", "show only problems, failures and the last line"),
    ):
        names = f"-{flag[0]}", f"--{flag}"
        amount.add_argument(
            *names, dest="verbosity", action="store_const", const=flag.upper(), help=text
        )
    check.set_defaults(verbosity="NORMAL")
    check.add_argument(
        "--fail-on",
        choices=("error", "warning", "unchecked"),
        help="what gives exit code 1; each is stricter than the one before (default: error)",
    )
    check.add_argument("--watch", action="store_true", help="check again after each edit")
    _add_adopting(check)
    draw = command("draw", "draw an app's graph, with its problems marked")
    draw.add_argument(
        "-o", "--output", default="graph.svg", metavar="FILE", help=".svg, .png or .dot"
    )
    contract = command("contract", "print a first workflow contract for an app", module="contracts")
    scaffold = command("scaffold", "print a module that meets a contract", module="contracts")
    scaffold.add_argument("file", metavar="CONTRACT", help="a contract that has `steps`")
    scaffold.add_argument("--framework", choices=[each.name for each in FRAMEWORKS], required=True)
    snapshot = command("snapshot", "print where an app's runs can rest, for `check --against`")
    for single in (draw, contract, snapshot):
        single.add_argument("targets", nargs=1, metavar="TARGET", help=f"{_TARGET}, with one app")
    uses = command("uses", "list the uses of a key or a step, or all keys", module="uses")
    uses.add_argument("name", nargs="?", metavar="NAME", help="a key, a node or an action")
    uses.add_argument("targets", nargs="*", metavar="TARGET", help=_TARGET)
    uses.add_argument("--format", choices=("text", "json"), default="text", help="of the list")
    for loading in (check, uses, draw, contract, snapshot):
        _add_loading(loading)
    _add_options(check)
    _add_options(draw)
    _add_options(snapshot, BuildOptions.__annotations__)
    server = command("server", "serve an editor on standard input and output", module="server")
    server.add_argument("--stdio", action="store_true", help=argparse.SUPPRESS)  # Clients add it.
    server.set_defaults(targets=[], unconfined=False)
    _add_loading(server, may_lift_sandbox=False)  # It loads half-typed code.
    explain = command("explain", "describe a rule, or list them all")
    explain.add_argument("rule", nargs="?", metavar="RULE")
    return parser


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    arguments, rest = parser.parse_known_args(argv)
    # argparse takes only the first run of targets when flags stand between them.
    if rest and (
        arguments.command not in ("check", "uses") or any(word.startswith("-") for word in rest)
    ):
        from burr_validate.support.passwords import without_passwords

        parser.error(f"unrecognized arguments: {' '.join(without_passwords(w, w) for w in rest)}")
    if rest and vars(arguments).get("name", "") is None:
        arguments.name, *rest = rest
    if rest:
        arguments.targets += rest
    if arguments.command == "check" and arguments.diff and arguments.write_baseline is not None:
        parser.error("--diff changes nothing, so it cannot go with --write-baseline")
    if (
        arguments.command == "check"
        and arguments.unsafe_fixes
        and not (arguments.fix or arguments.diff)
    ):
        parser.error("--unsafe-fixes needs --fix or --diff")
    if arguments.command == "check" and arguments.watch:
        for name in ("fix", "diff", "write_baseline", "unconfined"):
            if vars(arguments)[name]:
                parser.error(f"--watch cannot go with --{name.replace('_', '-')}")
    return arguments


def main(argv: Sequence[str] | None = None) -> int:
    if argv is not None:
        return _run(_parse(argv))
    # The process is ours, and short. Without collections, it starts and ends sooner.
    gc.disable()
    for name in ("SIGTERM", "SIGHUP"):  # Leaving by an exception ends the children.
        if (ending := getattr(signal, name, None)) and signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        return _run(_parse(None))
    finally:
        gc.freeze()


def _run(arguments: argparse.Namespace) -> int:
    from burr_validate.support.errors import UsageError

    if sys.stdout is None:
        return _refuse("the report cannot be written: standard output is closed")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        module = import_module(f"burr_validate.cli.{arguments.module}")
        code: int = getattr(module, arguments.command)(arguments)
        sys.stdout.flush()
        return code
    except UsageError as error:
        return _refuse(*error.args)
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        if error.filename or error.errno not in _OF_OUTPUT:
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # For the flush at exit.
        if error.errno == errno.EPIPE:  # The reader has gone, as `head` does.
            return 141
        return _refuse(f"the report cannot be written: {error.strerror}")


def _refuse(*messages: str) -> int:
    from burr_validate.diagnostics.plain import printable

    for line in (line for message in messages for line in message.split("\n")):
        print(f"burr-validate: error: {printable(line)}", file=sys.stderr)
    return 2
