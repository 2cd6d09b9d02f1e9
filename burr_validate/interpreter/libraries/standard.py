"""Which unmodelled parts of Python's own library answer from the world, and are thus opaque.

What any other part gives follows from what it was given, in a way that is not known. So it is lost.
"""

import io
import sys
from types import BuiltinMethodType, FunctionType
from typing import Any

from burr_validate.interpreter.libraries.introspection import is_class, is_standard, name_of

WORLDLY = frozenset(
    """asyncio concurrent configparser csv ctypes datetime dbm ftplib genericpath getpass glob gzip
    http imaplib importlib io json multiprocessing nt os pathlib pickle posix posixpath
    secrets select shelve shutil smtplib socket sqlite3 ssl subprocess tarfile tempfile time tomllib
    traceback unittest urllib uuid webbrowser xml xmlrpc zipfile""".split()
)


def standard_module(function: Any) -> str | None:
    """The module of the standard library that a function or a class belongs to."""
    if not name_of(function):
        return None
    if function is io.StringIO or function is io.BytesIO:
        return "builtins"  # Unlike the rest of `io`, they hold only what they are given.
    if function is str.maketrans or function is bytes.maketrans:
        return "builtins"  # A static method does not say whose it is.
    owner = function if is_class(function) else getattr(function, "__objclass__", function)
    if type(function) is BuiltinMethodType and is_class(function.__self__):
        owner = function.__self__
    module = owner.__module__ if type(owner.__module__) is str else ""
    if type(owner) is FunctionType:  # A wrapper takes the module of what it wraps.
        module = str(owner.__globals__.get("__name__"))
    root = module.partition(".")[0]
    is_own = is_standard(owner) if is_class(owner) else root in sys.stdlib_module_names
    return root.lstrip("_") if is_own else None


def stays_as_it_is(value: object) -> bool:
    """Whether a live object is self-contained, and is not there for other threads to fill."""
    return is_self_contained(type(value)) and standard_module(type(value)) != "queue"


def is_self_contained(cls: type | None) -> bool:
    """Whether an object of this class answers by what was done to it alone."""
    module = standard_module(cls)
    return module is not None and module not in WORLDLY and cls is not object
