"""A copy-on-write view of the disk. A write, move or removal changes only scratch copies."""

import errno
import os
import stat
import sys
from collections.abc import Callable, Collection
from io import FileIO

# These stay the real ones when those of `os` are redirected.
from os import getcwd, listdir, lstat, mkdir
from os import open as open_descriptor
from os import readlink, symlink

LARGEST_COPY = 64 * 2**20
_MOST_LINKS = 40


def os_error(number: int, path: str) -> OSError:
    return OSError(number, os.strerror(number), path)


def path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return readlink(f"/proc/self/fd/{descriptor}").removesuffix(" (deleted)")


def absolute(path: str | bytes | int | os.PathLike[str], folder: int | None = None) -> str:
    """`folder` is a `dir_fd`. Links and `..` are left as they are."""
    if isinstance(path, int):
        return path_of(path)
    name = str.__str__(os.fsdecode(path))
    if not name:
        raise os_error(errno.ENOENT, name)
    if os.path.isabs(name):
        return name
    return os.path.join(getcwd() if folder is None or folder < 0 else path_of(folder), name)


def resolved(
    path: str, follow: bool = True, link_at: Callable[[str], str] = readlink, hops: int = 0
) -> str:
    """As `os.path.realpath`, for an absolute path. Only with `follow` is its last link followed."""
    folder, name = os.path.split(path)
    if folder == path:
        return path
    parent = resolved(folder, True, link_at, hops)
    if name in ("", os.curdir, os.pardir):
        return os.path.dirname(parent) if name == os.pardir else parent
    here = os.path.join(parent, name)
    try:
        target = link_at(here) if follow else ""
    except OSError:
        return here
    if hops > _MOST_LINKS:
        raise os_error(errno.ELOOP, path)
    return resolved(os.path.join(parent, target), True, link_at, hops + 1) if target else here


def _mode(path: str) -> int:
    """0 if nothing is there."""
    try:
        return lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return 0


class CopyOnWrite:
    """A path that has been changed is taken over: it, and all below it, is then a copy.

    Each method but `name_of` is given a path that `name_of` has returned.
    """

    def __init__(self) -> None:
        self._scratch = self._copies = ""
        self._devices: Collection[str] = ()
        self._taken: set[str] = set()
        self._links: dict[str, str] = {}
        self._folders: dict[str, str] = {}  # Each real one, without its links.
        self._resets = 0

    def reset(self, scratch: str, devices: Collection[str]) -> None:
        """Shows the disk as it really is again. Writes to `scratch` and `devices` go through."""
        self._resets += 1
        self._scratch, self._devices = os.path.join(scratch, ""), devices
        self._copies = os.path.join(scratch, f"copies-{self._resets}")
        self._taken.clear()
        self._links.clear()
        self._folders.clear()

    @property
    def has_changes(self) -> bool:
        return bool(self._taken)

    def is_scratch(self, path: str) -> bool:
        return path.startswith(self._scratch) or path in self._devices

    def original(self, path: str) -> str:
        """The path that a copy stands for. Any other is returned as it is."""
        return path.removeprefix(self._copies) or os.sep

    def name_of(self, path: str, follow: bool = True) -> str:
        folder, _, name = (path := self.original(path)).rpartition(os.sep)
        if name in ("", os.curdir, os.pardir) or not folder:
            return resolved(path, follow, self._link_at)
        if (parent := self._folders.get(folder)) is None:  # An import asks thousands of times.
            parent = resolved(folder, True, self._link_at).rstrip(os.sep)
            if not self.actual(folder).startswith(self._scratch):
                self._folders[folder] = parent
        here = f"{parent}{os.sep}{name}"
        try:
            is_link = follow and self._link_at(here)
        except OSError:
            return here
        return resolved(here, True, self._link_at) if is_link else here

    def _link_at(self, path: str) -> str:
        if (actual := self.actual(path)).startswith(self._scratch):
            return self.original(readlink(actual))
        if path not in self._links:
            self._links[path] = readlink(path) if stat.S_ISLNK(_mode(path)) else ""
        return self._links[path]

    def _copy(self, path: str) -> str:
        return self._copies + os.path.splitdrive(path)[1]

    def actual(self, path: str) -> str:
        """Where to read it."""
        above = path
        while above and above not in self._taken:
            above = above.rpartition(os.sep)[0]
        return self._copy(path) if above else path

    def mode(self, path: str) -> int:
        return _mode(self.actual(path))

    def names_in(self, folder: str) -> list[str]:
        names = listdir(actual := self.actual(folder))
        if actual != folder or not _mode(copy := self._copy(folder)):
            return names
        every = dict.fromkeys([*names, *listdir(copy)])
        return [name for name in every if self.mode(os.path.join(folder, name))]

    def is_mixed(self, folder: str) -> bool:
        """Whether some of a real folder's entries may be copies."""
        return self.actual(folder) == folder and bool(_mode(self._copy(folder)))

    def writable(self, path: str, keep: bool = True) -> str:
        """Where to change it. Without `keep`, the copy of a file starts empty."""
        self._folders.clear()
        if self.is_scratch(actual := self.actual(path)):
            return actual
        if not stat.S_ISDIR(above := self.mode(folder := os.path.dirname(path))):
            raise os_error(errno.ENOTDIR if above else errno.ENOENT, path)
        self._make_folders(self._copy(folder))
        mode, copy = _mode(path), self._copy(path)
        if stat.S_ISLNK(mode):
            symlink(readlink(path), copy)
        elif stat.S_ISDIR(mode):
            self._make_folders(copy)
            for name in self.names_in(path):
                self.writable(os.path.join(path, name), keep)
        elif mode:
            _copy_file(path, copy, mode, keep and stat.S_ISREG(mode))
        self._taken.add(path)
        return copy

    def _make_folders(self, folder: str) -> None:
        if not _mode(folder):
            self._make_folders(os.path.dirname(folder))
            try:
                mkdir(folder)
            except FileExistsError:  # Another thread was quicker.
                pass


def _copy_file(path: str, copy: str, mode: int, keep: bool) -> None:
    if keep and lstat(path).st_size > LARGEST_COPY:
        raise OSError(errno.EFBIG, "burr-validate makes no scratch copy of so large a file", path)
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)
    with FileIO(open_descriptor(copy, flags, stat.S_IMODE(mode) | stat.S_IWUSR), "w") as new:
        if keep:
            with FileIO(path) as old:
                new.write(old.readall())
