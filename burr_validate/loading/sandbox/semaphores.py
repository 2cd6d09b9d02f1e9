"""Locks for `multiprocessing` that need no file. Its own are files in `/dev/shm`, on Linux."""

import ctypes
import mmap
from types import ModuleType
from typing import Any

from burr_validate.frameworks.interception import Patches

_SIZE = 64  # Bytes. A `sem_t` takes 32.
_BETWEEN_PROCESSES = 1


def use_memory(patches: Patches, module: ModuleType) -> None:
    """For `_multiprocessing`. A fork shares such a lock, but a new interpreter cannot."""
    stock, kept = module.SemLock, list[object]()  # The C library must not be asked to close one.

    def new(_: type, kind: int, value: int, most: int, *__: object) -> Any:
        memory = (ctypes.c_char * _SIZE).from_buffer(mmap.mmap(-1, _SIZE))
        ctypes.CDLL(None).sem_init(memory, _BETWEEN_PROCESSES, value)
        lock = stock._rebuild(ctypes.addressof(memory), kind, most, None)
        kept.append((memory, lock))
        return lock

    patches.replace(module, "SemLock", type("SemLock", (stock,), {"__new__": new}))
