"""Whether a file failed because it was written for a newer Python than the one that runs."""

import contextlib
import re
import sys
import tomllib
from pathlib import Path

from burr_validate.project.documents import read_document
from burr_validate.project.layout import project_root
from burr_validate.support.errors import UsageError

# A line of syntax, and the minor version of Python 3 that brought it.
_SYNTAX = {
    r"\s*(?:type|class|def|async\s+def)\s+\w+\s*\[[^\]]*=": 13,
    r"\s*(?:type\s+\w+\s*[=\[]|(?:class|def|async\s+def)\s+\w+\s*\[)": 12,
    r""".*\b[rR]?[fF][rR]?(["'])(?:(?!\1).)*\{[^}]*(?:\1|\\)[^}]*\}.*\1""": 12,
    r"\s*except\*?\s+[\w.]+\s*(?:,\s*[\w.]+\s*)+:": 14,
    r""".*(?<![\w'"])[tT]["']""": 14,
}
# The same for the names of the standard library that applications use most.
_NAMES = {
    12: ("override", "TypeAliasType", "batched", "Buffer"),
    13: ("ReadOnly", "TypeIs", "deprecated", "NoDefault", "is_protocol"),
    14: ("annotationlib", "compression", "uuid7", "templatelib"),
}


def needed_version(error: BaseException, file: Path) -> str | None:
    minor = 0
    if isinstance(error, SyntaxError):
        line = (error.text or "")[:500]
        found = (since for pattern, since in _SYNTAX.items() if re.match(pattern, line))
        minor = max(next(found, 0), _declared(file))
    elif isinstance(error, ImportError):
        words = re.findall(r"'(\w+)'", str(error.msg))
        is_standard = (error.name or "").partition(".")[0] in sys.stdlib_module_names
        if is_standard or isinstance(error, ModuleNotFoundError):
            minor = max(
                (m for m, names in _NAMES.items() if words[:1] and words[0] in names), default=0
            )
        minor = max(minor, _declared(file) * is_standard)
    return f"3.{minor}" if minor > sys.version_info.minor else None


def _declared(file: Path) -> int:
    """The least minor version that the project's `requires-python` allows."""
    with contextlib.suppress(UsageError, KeyError, TypeError):
        if root := project_root(file.parent):
            wanted = read_document(root / "pyproject.toml", tomllib.loads)["project"]
            if found := re.search(r"[>~=]=\s*3\.(\d+)", wanted["requires-python"]):
                return int(found[1])
    return 0
