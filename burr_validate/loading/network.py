"""Closes the network for the rest of the process, so that no stand-in is ever sent anywhere."""

import contextlib
import errno
import os
import stat
import struct
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

_CLOSED = "burr-validate has closed the network"

# For each machine: its number in seccomp, that of the `seccomp` call, and those of `socket`,
# `connect` and `io_uring_setup`.
_SYSTEM_CALLS = {
    "x86_64": (0xC000003E, 317, (41, 42, 425)),
    "aarch64": (0xC00000B7, 277, (198, 203, 425)),
}
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_NO_NEW_PRIVILEGES, _SET_FILTER, _ALL_THREADS = 38, 1, 1


class Network:
    def __init__(self, on_request: Callable[[FrameType], object]) -> None:
        self._on_request = on_request
        self.is_closed = False
        self.was_wanted = False
        self._is_sealed = False  # By the kernel: for C code, and the processes that start here.

    def guarding(self, stock: Callable[..., Any]) -> Callable[..., Any]:
        """For a function that reaches for the network."""

        def guarded(*arguments: Any, **keywords: Any) -> Any:
            caller = sys._getframe(1)
            # On Windows, an event loop connects to itself.
            if not caller.f_code.co_name.endswith("socketpair"):
                self.was_wanted = True
                self._on_request(caller)
                if self.is_closed:
                    raise OSError(errno.ENETUNREACH, _CLOSED)
            return stock(*arguments, **keywords)

        return guarded

    def guarding_process(self, stock: Callable[..., Any]) -> Callable[..., Any]:
        """For a function that starts a process, which could reach for it."""

        def guarded(*arguments: Any, **keywords: Any) -> Any:
            if self.is_closed and not self._is_sealed:
                raise OSError(errno.ENETUNREACH, _CLOSED)
            return stock(*arguments, **keywords)

        return guarded

    def hurrying(self, stock: Callable[[float], None]) -> Callable[[float], None]:
        """For `time.sleep`. A client that waits between its tries would wait in vain."""

        def sleep(seconds: float) -> None:
            is_loader = threading.current_thread() is threading.main_thread()
            stock(min(seconds, 0.001) if self.was_wanted and is_loader else seconds)

        return sleep

    def close(self) -> None:
        if not self.is_closed:
            self.is_closed = True
            _drop_connections()
            self._is_sealed = _seal()


def _drop_connections() -> None:
    """A library may have kept one open since the first try."""
    import socket

    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else ()):
        with contextlib.suppress(OSError):
            if stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                with socket.socket(fileno=os.dup(descriptor)) as held:
                    if held.family != socket.AF_UNIX:
                        os.dup2(null, descriptor)
    os.close(null)


def _seal() -> bool:
    """Has Linux refuse new sockets. Database drivers and gRPC open theirs in C."""
    known = _SYSTEM_CALLS.get(os.uname().machine) if sys.platform == "linux" else None
    if known is None or sys.maxsize < 2**32:
        return False
    try:
        import ctypes
    except ImportError:
        return False
    machine, seccomp, refused = known
    program = [
        (_LOAD, 0, 0, 4),
        (_JUMP_IF_EQUAL, 0, len(refused) + 1, machine),
        (_LOAD, 0, 0, 0),
        *((_JUMP_IF_EQUAL, len(refused) - at, 0, call) for at, call in enumerate(refused)),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _FAIL | errno.ENETUNREACH),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    system, number = ctypes.CDLL(None), ctypes.c_long
    if system.prctl(_NO_NEW_PRIVILEGES, *map(number, (1, 0, 0, 0))):
        return False
    return not system.syscall(*map(number, (seccomp, _SET_FILTER, _ALL_THREADS)), header)
