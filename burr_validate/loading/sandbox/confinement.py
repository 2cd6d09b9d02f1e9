"""Puts the two layers in place, before any of the user's code runs."""

import contextlib
import os
import stat
import tempfile
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from pathlib import Path

from burr_validate.frameworks.interception import Patches, when_imported
from burr_validate.loading.sandbox import kernel, semaphores
from burr_validate.loading.sandbox.audit import AuditWall
from burr_validate.loading.sandbox.copies import CopyOnWrite
from burr_validate.loading.sandbox.redirects import Redirects
from burr_validate.loading.sandbox.sqlite import SqliteCopies
from burr_validate.support.dependencies import unrecorded
from burr_validate.support.progress import TERMINAL


class Confinement:
    """A process has one at most. Nothing lifts it."""

    def __init__(self) -> None:
        self.view = CopyOnWrite()
        self.wall = AuditWall(self.view)
        self._redirects = Redirects(self.view)
        self._scratch = ""
        self._unsaved: Mapping[str, str] = {}
        self._devices = [os.devnull, "/dev/zero", *filter(None, [os.environ.get(TERMINAL)])]

    def enter(self, scratch: Path, descriptors: Collection[int], is_parent: bool = False) -> None:
        """From now on only `scratch` can be changed, and only `descriptors` lead anywhere.

        A fork of a confined process may enter again, with a folder inside the first.
        """
        is_first, self._scratch = not self._scratch, os.path.realpath(scratch)
        temporary = os.path.join(self._scratch, "temporary")
        os.makedirs(temporary, exist_ok=True)
        tempfile.tempdir = os.environ["TMPDIR"] = temporary
        _cut_off(descriptors)
        self.wall.is_parent = self.wall.has_refused = self.wall.wanted_network = False
        self.wall.has_kernel = kernel.restrict([self._scratch, *self._devices], not is_parent)
        self._redirects.change_mode = kernel.change_mode if self.wall.has_kernel else None
        self.forget_writes()
        if is_first:
            self._hold_python()

    def _hold_python(self) -> None:
        patches = Patches()
        for part in (self._redirects, self.wall, SqliteCopies(self.view, self.wall)):
            part.install(patches)
        if self.wall.has_kernel:
            when_imported("_multiprocessing", partial(semaphores.use_memory, patches))

    def forget_writes(self) -> None:
        """The next try finds the files as the first did."""
        self.view.reset(self._scratch, self._devices)
        for path, text in self._unsaved.items():
            with contextlib.suppress(OSError), unrecorded():  # Its folder may be gone.
                Path(self.view.writable(path, keep=False)).write_text(text, "utf-8", "replace")

    def show(self, unsaved: Mapping[str, str]) -> None:
        """These files have the text that an editor holds, for any code that opens them."""
        self._unsaved = unsaved
        self.forget_writes()

    @contextlib.contextmanager
    def as_parent(self) -> Iterator[None]:
        """Lets a warm parent's own code start its children, and end them."""
        self.wall.is_parent = True
        try:
            yield
        finally:
            self.wall.is_parent = False


def _cut_off(kept: Collection[int]) -> None:
    """What the process was started with stays writable under both layers, unless it is closed."""
    if not os.path.isdir("/dev/fd"):
        return
    import fcntl

    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in set(map(int, os.listdir("/dev/fd"))) - {null, 0, 1, 2, *kept}:
        with contextlib.suppress(OSError):
            is_pipe = stat.S_ISFIFO(os.fstat(descriptor).st_mode)
            is_ours = is_pipe and not os.get_inheritable(descriptor)  # It tells of this one's end.
            if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY and not is_ours:
                os.dup2(null, descriptor)  # Its number must not go to another file.
    os.close(null)
