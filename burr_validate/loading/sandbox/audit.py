"""The portable wall: Python tells it of each effect beforehand, and it refuses the harmful ones."""

import errno
import os
import re
import sys
import threading
from collections.abc import Callable
from functools import cache, partial
from types import FrameType, ModuleType
from typing import Any, NoReturn

from burr_validate.frameworks.interception import Patches, when_imported
from burr_validate.loading.sandbox.copies import CopyOnWrite, absolute, resolved
from burr_validate.loading.sandbox.redirects import WRITES

_NO_NETWORK = "burr-validate has closed the network"
# The words in which a library that is not written in Python passes a refusal on.
_REFUSED = re.compile(
    r"burr-validate (has closed|refuses|makes no)|permission denied|operation not permitted"
    r"|network is unreachable|read-?only (database|file system)|unable to open database"
    r"|not authorized|authorization denied|name resolution|os error (1|13|101)\b",
    re.IGNORECASE,
)
# For each event that changes a file, the arguments that are a path, each with that of its `dir_fd`.
_ON_ENTRIES: dict[str, dict[int, int | None]] = {
    "os.mkdir": {0: 2},
    "os.remove": {0: 1},
    "os.rmdir": {0: 1},
    "os.rename": {0: 2, 1: 3},
    "os.symlink": {1: 2},
}
_THROUGH_LINKS: dict[str, dict[int, int | None]] = {
    "os.chflags": {0: None},
    "os.chmod": {0: 2},
    "os.chown": {0: 3},
    "os.link": {0: 2, 1: 3},
    "os.removexattr": {0: None},
    "os.setxattr": {0: None},
    "os.utime": {0: 3},
}
_LOOKUPS = "getaddrinfo gethostbyaddr gethostbyname getnameinfo"
_STARTS = """os.exec os.fork os.forkpty os.posix_spawn os.spawn os.startfile os.system
    subprocess.Popen _winapi.CreateProcess"""
_TO_THE_SYSTEM = """socket.sethostname syslog.syslog winreg.CreateKey winreg.DeleteKey
    winreg.DeleteValue winreg.SetValue"""
# Functions in C that Python does not tell of. They work only where the kernel holds them.
_UNTOLD = {
    "_dbm": "open",
    "_gdbm": "open",
    "_posixshmem": "shm_open shm_unlink",
    "_posixsubprocess": "fork_exec",
    "readline": "append_history_file write_history_file",
    "signal": "pidfd_send_signal",
}


def is_refusal(text: str) -> bool:
    """Whether the text of an error says that the sandbox may have caused it."""
    return bool(_REFUSED.search(text))


@cache
def _listeners() -> dict[str, list[Callable[..., None]]]:
    """One hook serves them all, since Python calls each hook for every `id()` too."""
    listeners: dict[str, list[Callable[..., None]]] = {}

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in listeners:
            for listener in listeners[event]:
                listener(*arguments)

    sys.addaudithook(hook)
    return listeners


def listen(event: str, listener: Callable[..., None]) -> None:
    """For the rest of the process."""
    _listeners().setdefault(event, []).append(listener)


class AuditWall:
    def __init__(self, view: CopyOnWrite) -> None:
        self._view = view
        self.has_kernel = False  # It holds what Python cannot see, so processes may start.
        self.is_parent = False
        self.has_refused = self.wanted_network = False
        self.on_network: Callable[[FrameType], object] = lambda frame: None
        self._handlers: dict[str, Callable[..., None]] = {
            "open": self._open,
            "os.truncate": lambda path, _: self._open(path, None, WRITES),
            "os.kill": self._kill,
            "os.killpg": lambda group, number: self._kill(-group, number),
            "socket.bind": self._bind,
            **dict.fromkeys(["socket.connect", "socket.sendto", "socket.sendmsg"], self._send),
            **{f"socket.{name}": self._look_up for name in _LOOKUPS.split()},
            **dict.fromkeys(_STARTS.split(), self._start),
            **dict.fromkeys(_TO_THE_SYSTEM.split(), lambda *_: self.refuse("to change the system")),
            **{name: partial(self._change, at, False) for name, at in _ON_ENTRIES.items()},
            **{name: partial(self._change, at, True) for name, at in _THROUGH_LINKS.items()},
        }

    def install(self, patches: Patches) -> None:
        """An audit hook cannot be taken off again."""
        for event, handler in self._handlers.items():
            listen(event, handler)
        when_imported("socket", partial(self._guard_sockets, patches))
        for module, names in _UNTOLD.items():
            when_imported(module, partial(self._guard_untold, patches, names.split()))

    def refuse(self, what: str, path: str | None = None) -> NoReturn:
        self.has_refused = True
        raise PermissionError(errno.EACCES, f"burr-validate refuses {what}", *filter(None, [path]))

    def require_scratch(self, path: Any, folder: int | None = None, follow: bool = True) -> None:
        whole = absolute(path, folder)
        if not self._view.is_scratch(resolved(whole, follow)):
            self.refuse("to change a file", whole)

    def _open(self, path: Any, _: object, flags: int) -> None:
        if flags & WRITES and not isinstance(path, int):
            self.require_scratch(path)

    def _change(self, places: dict[int, int | None], follow: bool, *arguments: Any) -> None:
        for at, folder in places.items():
            for through in {False, follow}:
                self.require_scratch(arguments[at], folder and arguments[folder], through)

    def _kill(self, process: int, number: int) -> None:
        if self.is_parent or process in (0, os.getpid()) or number == 0 and os.name == "posix":
            return
        if process == -1 or os.name != "posix" or os.getsid(abs(process)) != os.getsid(0):
            self.refuse("to signal another process")

    def _start(self, *_: object) -> None:
        if not (self.has_kernel or self.is_parent):
            self.refuse("to start a process on this system")

    def _bind(self, *_: object) -> None:
        if not _is_for_event_loop():  # It is no want of a service: urllib3 does it on import.
            raise OSError(errno.ENETUNREACH, _NO_NETWORK)

    def _send(self, _: object, address: object) -> None:
        if address is not None and not _is_for_event_loop():
            self._want_network()
            raise OSError(errno.ENETUNREACH, _NO_NETWORK)

    def _look_up(self, *_: object) -> None:
        import _socket

        self._want_network()
        raise _socket.gaierror(_socket.EAI_NONAME, _NO_NETWORK)

    def _want_network(self) -> None:
        self.has_refused = self.wanted_network = True
        self.on_network(sys._getframe(1))

    def hurrying(self, stock: Callable[[float], None]) -> Callable[[float], None]:
        """For `time.sleep`. A client that waits between its tries would wait in vain."""

        def sleep(seconds: float) -> None:
            is_loader = threading.current_thread() is threading.main_thread()
            stock(min(seconds, 0.001) if self.wanted_network and is_loader else seconds)

        return sleep

    def _guard_sockets(self, patches: Patches, socket: ModuleType) -> None:
        """These methods ask a name server for the host before they tell of the call."""

        def guarding(check: Any, stock: Any) -> Callable[..., Any]:
            def guarded(this: Any, *arguments: Any) -> Any:
                check(this, arguments[-1])
                return stock(this, *arguments)

            return guarded

        def connect_ex(*_: object) -> int:
            self._want_network()
            return errno.ENETUNREACH

        for name, check in {
            "bind": self._bind,
            "connect": self._send,
            "sendto": self._send,
        }.items():
            patches.wrap(socket.socket, name, partial(guarding, check))
        patches.replace(socket.socket, "connect_ex", connect_ex)

    def _guard_untold(self, patches: Patches, names: list[str], module: ModuleType) -> None:
        def guarding(stock: Callable[..., Any]) -> Callable[..., Any]:
            def guarded(*arguments: Any, **keywords: Any) -> Any:
                if not self.has_kernel:
                    self.refuse(f"`{stock.__name__}` of `{module.__name__}` on this system")
                return stock(*arguments, **keywords)

            return guarded

        for name in filter(vars(module).__contains__, names):
            patches.wrap(module, name, guarding)


def _is_for_event_loop() -> bool:
    """On Windows, a pair of sockets is made by connecting one to the other."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals is globals():
        frame = frame.f_back
    return os.name == "nt" and frame is not None and frame.f_code.co_name.endswith("socketpair")
