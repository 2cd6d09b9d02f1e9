"""Signs that an error is about something outside the project's code."""

import ast
import subprocess
from collections.abc import Sequence

from burr_validate.loading.failures import text_of
from burr_validate.loading.involvement import sources
from burr_validate.loading.node_paths import NodePath
from burr_validate.loading.sandbox.audit import is_refusal
from burr_validate.project.chains import changed_by, header, within
from burr_validate.project.index import last_name

# By name, as PEP 249 gives each database driver classes of its own.
_OUTSIDE = ("OperationalError", "InterfaceError", "PackageNotFoundError")
_FILE_TESTS = ("exists", "isfile", "isdir", "is_file", "is_dir", "which", "glob", "listdir")
_DISPLAYS = (ast.Dict, ast.List, ast.Tuple)
# These give nothing, and no error, for what is not there.
_READERS = ("environ", "argv", "dotenv_values", "ConfigParser", "glob", "rglob", "listdir")


def is_outside(error: BaseException) -> bool:
    named = any(kind.__name__ in _OUTSIDE for kind in type(error).__mro__)
    if named or isinstance(error, (OSError, subprocess.SubprocessError)):
        return True
    return is_refusal(text_of(error))


def looks_outside(node_path: NodePath, error: BaseException) -> bool:
    """Whether it is a guard on a file, or a lookup in data that was read from outside."""
    if node_path.is_guard or isinstance(node_path.statement, ast.Assert):
        tests = [
            part for branch in (*node_path.branches, node_path.statement) for part in header(branch)
        ]
        return _mentions(tests, _FILE_TESTS)
    if not (isinstance(error, LookupError) and isinstance(node_path.node, ast.Subscript)):
        return False
    names = sources(node_path, [node_path.node.value])
    assignments = (node for node in within(node_path.scope.node) if isinstance(node, ast.Assign))
    values = [each.value for each in assignments if changed_by(each) & names]
    # A display has the keys that are written in it, wherever its values come from.
    made = [each for each in (node_path.node.value, *values) if not isinstance(each, _DISPLAYS)]
    return _mentions(made, _READERS)


def _mentions(nodes: Sequence[ast.AST], names: Sequence[str]) -> bool:
    parts = (part for node in nodes for part in within(node))
    return any(isinstance(part, ast.expr) and last_name(part) in names for part in parts)
