"""Gives Python's functions on files the copy-on-write view in place of the disk."""

import builtins
import contextlib
import errno
import functools
import io
import os
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from burr_validate.frameworks.interception import Patches
from burr_validate.loading.sandbox.copies import LARGEST_COPY, CopyOnWrite, absolute, os_error
from burr_validate.support.dependencies import unrecorded

Function = Callable[..., Any]

WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_FLAGS = {"w": os.O_CREAT | os.O_TRUNC, "a": os.O_CREAT | os.O_APPEND, "x": os.O_CREAT | os.O_EXCL}
_FLAGS["+"] = os.O_RDWR
_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)
_SPECIAL = ("/dev/", "/proc/")  # Their links lead to things that have no path.
_ABILITIES = (
    "supports_dir_fd",
    "supports_fd",
    "supports_follow_symlinks",
    "supports_effective_ids",
)
_ATTRIBUTES = "chmod chown utime chflags setxattr removexattr fchmod fchown lchmod lchown lchflags"
# Where the standard library keeps a function that it took when it was imported.
_KEPT = {
    "open": (("bz2", "_builtin_open"), ("tarfile", "bltn_open"), ("tokenize", "_builtin_open")),
    "scandir": (("glob", "_StringGlobber.scandir"),),
    "lstat": (("glob", "_StringGlobber.lstat"),),
}


def replace_everywhere(
    patches: Patches, module: Any, name: str, handler: Function, for_imports: bool = True
) -> None:
    """For a function of `os` or `io`. `handler` is given that function before its arguments."""
    if (stock := getattr(module, name, None)) is None:
        return
    new = _Builtin(handler, stock)
    inside = [sys.modules[os.name if module is os else "_io"]] * for_imports
    homes = (module, builtins, *inside)
    places = [(home, name) for home in homes]
    for owner, path in _KEPT.get(name, ()):
        *inner, last = path.split(".")
        with contextlib.suppress(KeyError, AttributeError):
            places.append((functools.reduce(getattr, inner, sys.modules[owner]), last))
    for home, attribute in places:
        if getattr(home, attribute, None) is stock:
            patches.replace(home, attribute, new)
    for able in (getattr(os, each) for each in _ABILITIES):
        if stock in able:
            able.add(new)


class _Builtin:
    """Passes for a built-in function: it binds to no class, and the analysis does not read it."""

    __module__ = "os"

    def __init__(self, handler: Function, stock: Function) -> None:
        functools.update_wrapper(self, stock, updated=())
        self._call = functools.partial(handler, stock)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._call(*arguments, **keywords)

    def __reduce__(self) -> Any:
        return getattr(self, "__name__")


class Redirects:
    """Each method takes the place of a function, which it is given first."""

    def __init__(self, view: CopyOnWrite) -> None:
        self._view = view
        self.change_mode: Callable[[str, int], None] | None = None  # If `os.chmod` does nothing.

    def install(self, patches: Patches) -> None:
        rows: dict[str, Function] = {
            "stat lstat access readlink chdir statvfs getxattr listxattr": self._look,
            "getcwd": lambda stock: self._view.original(stock()),
            "listdir": self._listdir,
            "scandir": self._scandir,
            "open": self._open_descriptor,
            "mkdir mkfifo mknod": self._make,
            "remove unlink rmdir": self._remove,
            "rename replace link": self._move,
            "symlink": self._symlink,
            "truncate": self._truncate,
            _ATTRIBUTES: self._set_attribute,
        }
        for names, handler in rows.items():
            for name in names.split():
                replace_everywhere(patches, os, name, handler)
        replace_everywhere(patches, io, "open", self._open)
        for method in vars(getattr(tempfile, "_TemporaryFileCloser")).values():
            if defaults := getattr(method, "__defaults__", None):  # It keeps `os.unlink` in one.
                stock = getattr(os.unlink, "__wrapped__")
                method.__defaults__ = tuple(os.unlink if it is stock else it for it in defaults)

    def _name(self, path: Any, folder: int | None = None, follow: bool = True) -> str:
        return self._view.name_of(absolute(path, folder), follow)

    def _to_read(self, path: Any, folder: int | None = None, follow: bool = True) -> Any:
        if not self._view.has_changes or not isinstance(path, (str, bytes, os.PathLike)):
            return path
        name = self._name(path, folder, follow)
        actual = self._view.actual(name)
        return path if actual == name and name.startswith(_SPECIAL) else actual

    def _to_open(self, path: Any, flags: int, folder: int | None = None) -> Any:
        follow = not flags & (_NO_FOLLOW | os.O_EXCL)
        if not flags & WRITES:
            return self._to_read(path, folder, follow)
        name = self._name(path, folder, follow)
        if self._view.is_scratch(actual := self._view.actual(name)):
            return actual
        mode = self._view.mode(name)
        if mode and flags & os.O_EXCL or stat.S_ISDIR(mode):
            raise os_error(errno.EEXIST if flags & os.O_EXCL else errno.EISDIR, name)
        is_long_log = mode and flags & os.O_APPEND and os.stat(name).st_size > LARGEST_COPY
        with unrecorded():  # What the file held matters only to code that goes on to read it.
            return self._view.writable(name, keep=not (flags & os.O_TRUNC or is_long_log))

    def _look(self, stock: Function, path: Any, *arguments: Any, **keywords: Any) -> Any:
        if not self._view.has_changes:
            return stock(path, *arguments, **keywords)
        follow = keywords.get("follow_symlinks", stock.__name__ not in ("lstat", "readlink"))
        with _Naming(path):
            actual = path and self._to_read(path, keywords.get("dir_fd"), follow)
            return stock(actual, *arguments, **keywords)

    def _listdir(self, _stock: Function, path: Any = None) -> Any:
        if not self._view.has_changes:
            return _stock(path)
        with _Naming(path):
            names = self._view.names_in(self._name(os.curdir if path is None else path))
        return list(map(os.fsencode, names)) if isinstance(path, bytes) else names

    def _scandir(self, stock: Function, path: Any = None) -> Any:
        if not self._view.has_changes:
            return stock(path)
        given = os.curdir if path is None else path
        with _Naming(path):
            name = self._name(given)
            is_real = self._view.actual(name) == name == os.path.normpath(absolute(given))
            if is_real and not self._view.is_mixed(name):
                return stock(path)
        prefix = "" if isinstance(given, int) else os.fspath(given)
        return _Entries(_Entry(each, prefix, name) for each in self._listdir(stock, given))

    def _open_descriptor(
        self, stock: Function, path: Any, flags: int, mode: int = 0o777, *, dir_fd: Any = None
    ) -> Any:
        with _Naming(path):
            return stock(self._to_open(path, flags, dir_fd), flags, mode, dir_fd=dir_fd)

    def _open(self, stock: Function, file: Any, mode: str = "r", *rest: Any, **named: Any) -> Any:
        flags = sum(_FLAGS.get(letter, 0) for letter in mode)
        if isinstance(file, int) or not (flags or self._view.has_changes):
            return stock(file, mode, *rest, **named)
        name = os.fspath(file)
        with _Naming(name):
            if opener := named.get("opener"):  # It calls `os.open`, which is redirected in turn.
                actual, named["opener"] = os.devnull, lambda _, flags: opener(name, flags)
            else:
                actual = self._to_open(name, flags)
            opened = stock(actual, mode, *rest, **named)
        buffer: Any = getattr(opened, "buffer", opened)
        getattr(buffer, "raw", buffer).name = name
        return opened

    def _make(
        self, stock: Function, path: Any, *rest: Any, dir_fd: Any = None, **named: Any
    ) -> None:
        with _Naming(path):
            stock(self._new(path, dir_fd), *rest, **named)

    def _symlink(
        self, stock: Function, src: Any, dst: Any, *rest: Any, dir_fd: Any = None, **named: Any
    ) -> None:
        stock(src, self._new(dst, dir_fd), *rest, **named)

    def _new(self, path: Any, folder: int | None) -> str:
        if self._view.mode(name := self._name(path, folder, follow=False)):
            raise os_error(errno.EEXIST, os.fspath(path))
        return self._view.writable(name)

    def _remove(self, stock: Function, path: Any, *, dir_fd: Any = None) -> None:
        with _Naming(path):
            name = self._name(path, dir_fd, follow=False)
            is_folder, wants_folder = stat.S_ISDIR(self._existing(name)), stock.__name__ == "rmdir"
            if is_folder != wants_folder:
                raise os_error(errno.EISDIR if is_folder else errno.ENOTDIR, name)
            if is_folder and self._view.names_in(name):
                raise os_error(errno.ENOTEMPTY, name)
            stock(self._view.writable(name, keep=False))

    def _move(self, stock: Function, src: Any, dst: Any, **named: Any) -> None:
        with _Naming(src, dst):
            old = self._name(src, named.get("src_dir_fd"), follow=False)
            new = self._name(dst, named.get("dst_dir_fd"), follow=False)
            self._existing(old)
            if stat.S_ISDIR(self._view.mode(new)) and self._view.names_in(new):
                raise os_error(errno.ENOTEMPTY, new)
            stock(self._view.writable(old), self._view.writable(new))

    def _truncate(self, stock: Function, path: Any, length: int) -> None:
        if isinstance(path, int):
            stock(path, length)
        else:
            with _Naming(path), io.FileIO(self._to_open(path, os.O_RDWR), "r+") as file:
                file.truncate(length)

    def _set_attribute(self, stock: Function, path: Any, *rest: Any, **named: Any) -> None:
        """The mode and times of a file's copy change. Owners and attributes stay."""
        follow = named.pop("follow_symlinks", not stock.__name__.startswith("l"))
        with _Naming(path):
            name = self._name(path, named.pop("dir_fd", None), follow)
            if not stat.S_ISREG(self._existing(name)):
                return
            if stock.__name__ == "utime":
                stock(self._view.writable(name), *rest, **named)
            elif stock.__name__.endswith("chmod"):
                (self.change_mode or _CHMOD)(self._view.writable(name), *rest, **named)

    def _existing(self, name: str) -> int:
        if not (mode := self._view.mode(name)):
            raise os_error(errno.ENOENT, name)
        return mode


_CHMOD = os.chmod


class _Naming:
    """Has an error name the paths that the code gave, and not their copies."""

    def __init__(self, *paths: Any) -> None:
        self._paths = paths

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, OSError) and error.filename is not None:
            for field, path in zip(("filename", "filename2"), self._paths):
                setattr(error, field, os.fspath(path) if isinstance(path, os.PathLike) else path)


class _Entry:
    """An `os.DirEntry` of the view."""

    def __init__(self, name: Any, prefix: Any, folder: str) -> None:
        self.name, self.path = name, os.path.join(prefix, name)
        self._whole = os.path.join(folder, os.fsdecode(name))

    def __fspath__(self) -> Any:
        return self.path

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self._whole, follow_symlinks=follow_symlinks)

    def inode(self) -> int:
        return os.lstat(self._whole).st_ino

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return (follow_symlinks or not self.is_symlink()) and os.path.isdir(self._whole)

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return (follow_symlinks or not self.is_symlink()) and os.path.isfile(self._whole)

    def is_symlink(self) -> bool:
        return os.path.islink(self._whole)

    def is_junction(self) -> bool:
        return False


class _Entries(contextlib.AbstractContextManager["_Entries"]):
    """What `os.scandir` returns."""

    def __init__(self, entries: Iterator[_Entry]) -> None:
        self._entries = entries

    def __iter__(self) -> "_Entries":
        return self

    def __next__(self) -> _Entry:
        return next(self._entries)

    def __exit__(self, *_: object) -> None:
        pass

    def close(self) -> None:
        pass
