"""Python's own compilation of a source file, which is much quicker to load than to repeat."""

import importlib.util
import marshal
import os
import struct
from types import CodeType


def cached_code(path: str, text: str) -> CodeType | None:
    """The cached code of the file, if there is no doubt that it is that of this text."""
    try:
        source = os.stat(path)
        with open(importlib.util.cache_from_source(path), "rb") as cache:
            # Python's own stamp counts whole seconds, and would miss a quick edit.
            if max(source.st_mtime_ns, source.st_ctime_ns) >= os.fstat(cache.fileno()).st_mtime_ns:
                return None
            data = cache.read()
        with open(path, "rb") as file:
            if importlib.util.decode_source(file.read()) != text:  # It may be an editor's.
                return None
        stamp = struct.pack("<III", 0, int(source.st_mtime) % 2**32, source.st_size % 2**32)
        code = (
            marshal.loads(data[16:]) if data[:16] == importlib.util.MAGIC_NUMBER + stamp else None
        )
    except (OSError, SyntaxError, ValueError, EOFError, NotImplementedError):
        return None
    return code if isinstance(code, CodeType) else None
