"""The layer that Linux holds. It binds C libraries and the processes that start here too.

Landlock keeps writes and signals in. A seccomp filter refuses what Landlock does not see: sockets
of every kind, and a file's mode, owner, times and attributes. Neither needs a privilege.
"""

import ctypes
import errno
import os
import stat
import struct
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

_MACHINES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}  # As seccomp numbers them.
# The number of each system call on those machines. None if one of them does not have it.
_NUMBERS: dict[str, tuple[int, int | None]] = {
    "add_key": (248, 217),
    "bind": (49, 200),
    "capget": (125, 90),
    "capset": (126, 91),
    "chmod": (90, None),
    "chown": (92, None),
    "connect": (42, 203),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "fchown": (93, 55),
    "fchownat": (260, 54),
    "file_setattr": (469, 469),
    "fremovexattr": (199, 16),
    "fsetxattr": (190, 7),
    "futimesat": (261, None),
    "io_uring_setup": (425, 425),
    "ioctl": (16, 29),
    "keyctl": (250, 219),
    "kill": (62, 129),
    "landlock_add_rule": (445, 445),
    "landlock_create_ruleset": (444, 444),
    "landlock_restrict_self": (446, 446),
    "lchown": (94, None),
    "listen": (50, 201),
    "lremovexattr": (198, 15),
    "lsetxattr": (189, 6),
    "mq_open": (240, 180),
    "mq_unlink": (241, 181),
    "msgctl": (71, 187),
    "msgget": (68, 186),
    "msgrcv": (70, 188),
    "msgsnd": (69, 189),
    "pidfd_send_signal": (424, 424),
    "prctl": (157, 167),
    "removexattr": (197, 14),
    "removexattrat": (466, 466),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "seccomp": (317, 277),
    "semctl": (66, 191),
    "semget": (64, 190),
    "sendmmsg": (307, 269),
    "sendmsg": (46, 211),
    "sendto": (44, 206),
    "setpgid": (109, 154),
    "setsid": (112, 157),
    "setxattr": (188, 5),
    "setxattrat": (463, 463),
    "shmat": (30, 196),
    "shmctl": (31, 195),
    "shmget": (29, 194),
    "socket": (41, 198),
    "tgkill": (234, 131),
    "tkill": (200, 130),
    "truncate": (76, 45),
    "utime": (132, None),
    "utimensat": (280, 88),
    "utimes": (235, None),
}

_SENDING = "bind connect listen sendmmsg sendmsg"
_SHARED = """add_key io_uring_setup keyctl mq_open mq_unlink msgctl msgget msgrcv msgsnd semctl
    semget shmat shmctl shmget"""
# A filter cannot see which file these are for. `cp` and SQLite use them on files of their own.
_METADATA = """chmod chown fchmod fchmodat2 fchown fchownat file_setattr fremovexattr fsetxattr
    futimesat lchown lremovexattr lsetxattr removexattr removexattrat setxattr setxattrat utime
    utimensat utimes"""
_ATTRIBUTE_REQUESTS = (0x40086602, 0x40046602, 0x401C5820)  # Those of `chattr`, for `ioctl`.
_FAMILIES = (1, 2, 10)  # Unix and the internet. Such a socket does nothing until it has a peer.
_OWN_CALL = 0x62757272  # In an argument that `fchmodat` does not use.

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_OTHER_ABI = 0x40000000
_NO_NEW_PRIVILEGES, _SET_FILTER, _ALL_THREADS, _HERE = 38, 1, 1, -100
_CAPABILITIES_3, _READ_ANY_FILE = 0x20080522, 0b110

# Landlock's rights, by the version that brought them.
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_CHANGES = {1: _WRITE_FILE | 0b1_1111_1111 << 4, 2: 1 << 13, 3: _TRUNCATE}
_SCOPES_SINCE, _SIGNALS_AND_ABSTRACT_SOCKETS = 6, 0b11


class _Refusal(NamedTuple):
    """A system call that is not made. With error 0, it seems to succeed."""

    call: str
    error: int
    argument: int | None = None  # If given, the call is refused only for some values of it:
    values: Sequence[int] = ()
    are_allowed: bool = True  # all but these, or else just these.


def restrict(writable: Iterable[str], keeps_group: bool = True) -> bool:
    """Binds this thread and all that it starts, for good. False if the kernel cannot hold it all.

    With `keeps_group` no process can leave the group, so that all of them end with the child.
    """
    if sys.platform != "linux" or os.uname().machine not in _MACHINES or sys.maxsize < 2**32:
        return False
    if _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0):
        return False
    _drop_capabilities()
    version = _landlock(writable)
    return _filter(_refusals(version, keeps_group)) and version > 0


def change_mode(path: str, mode: int) -> None:
    """`chmod` for a scratch copy, which the filter lets through."""
    if _call("fchmodat", _HERE, os.fsencode(path), mode, 0, _OWN_CALL):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), path)


def _number(call: str) -> int | None:
    return _NUMBERS[call][list(_MACHINES).index(os.uname().machine)]


def _call(name: str, *arguments: object) -> int:
    words = [ctypes.c_long(it) if isinstance(it, int) else it for it in (_number(name), *arguments)]
    return int(ctypes.CDLL(None, use_errno=True).syscall(*words))


def _drop_capabilities() -> None:
    """As root, code could otherwise mount a disk, set the clock or stop the machine."""
    header, sets = struct.pack("Ii", _CAPABILITIES_3, 0), (ctypes.c_uint32 * 6)()
    if not _call("capget", header, sets):
        sets[:] = [sets[0] & _READ_ANY_FILE, sets[1] & _READ_ANY_FILE, 0, 0, 0, 0]
        _call("capset", header, sets)


def _landlock(writable: Iterable[str]) -> int:
    """The version of Landlock that now holds the process, or 0."""
    version = _call("landlock_create_ruleset", 0, 0, 1)
    changes = sum(rights for since, rights in _CHANGES.items() if version >= since)
    scopes = _SIGNALS_AND_ABSTRACT_SOCKETS * (version >= _SCOPES_SINCE)
    handled = struct.pack("QQQ", changes, 0, scopes)
    if version < 1 or (rules := _call("landlock_create_ruleset", handled, len(handled), 0)) < 0:
        return 0
    for path in filter(os.path.exists, writable):
        place = os.open(path, os.O_PATH)
        is_folder = stat.S_ISDIR(os.fstat(place).st_mode)
        rights = changes if is_folder else changes & (_WRITE_FILE | _TRUNCATE)
        _call("landlock_add_rule", rules, 1, struct.pack("=Qi", rights, place), 0)
        os.close(place)
    failed = _call("landlock_restrict_self", rules, 0)
    os.close(rules)
    return 0 if failed else version


def _refusals(landlock: int, keeps_group: bool) -> Iterator[_Refusal]:
    yield _Refusal("socket", errno.ENETUNREACH, 0, _FAMILIES)
    yield _Refusal("sendto", errno.ENETUNREACH, 5, [0])  # The length of an address.
    yield from (_Refusal(call, errno.ENETUNREACH) for call in _SENDING.split())
    yield from (_Refusal(call, errno.EPERM) for call in _SHARED.split())
    yield from (_Refusal(call, 0) for call in _METADATA.split())
    yield _Refusal("fchmodat", 0, 4, [_OWN_CALL])
    yield _Refusal("ioctl", errno.EPERM, 1, _ATTRIBUTE_REQUESTS, are_allowed=False)
    if landlock < 3:
        yield _Refusal("truncate", errno.EACCES)
    if not keeps_group:
        return
    yield from (_Refusal(call, 0) for call in ("setsid", "setpgid"))
    if landlock < _SCOPES_SINCE:
        own = [0, os.getpid(), -os.getpid() % 2**32]
        for call in ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"):
            yield _Refusal(call, errno.EPERM, 0, own)
        yield _Refusal("pidfd_send_signal", errno.EPERM)


def _filter(refusals: Iterable[_Refusal]) -> bool:
    unknown = (_RETURN, 0, 0, _FAIL | errno.ENOSYS)
    program = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, _MACHINES[os.uname().machine]), unknown]
    program += [(_LOAD, 0, 0, 0), (_IF_AT_LEAST, 0, 1, _OTHER_ABI), unknown]
    for refusal in refusals:
        if (number := _number(refusal.call)) is not None:
            verdict = _verdict(refusal)
            program += [(_IF_EQUAL, 0, len(verdict), number), *verdict]
    program.append((_RETURN, 0, 0, _ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    return not _call("seccomp", _SET_FILTER, _ALL_THREADS, header)


def _verdict(refusal: _Refusal) -> list[tuple[int, int, int, int]]:
    allow, refuse = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _FAIL | refusal.error)
    if refusal.argument is None:
        return [refuse]
    count = len(refusal.values)
    tests = [(_IF_EQUAL, count - at, 0, value) for at, value in enumerate(refusal.values)]
    ends = [refuse, allow] if refusal.are_allowed else [allow, refuse]
    return [(_LOAD, 0, 0, 16 + 8 * refusal.argument), *tests, *ends]
