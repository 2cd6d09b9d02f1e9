"""The one folder that a child may change. The parent makes it, and removes it afterwards."""

import os
from pathlib import Path

from burr_validate.support.errors import UsageError

VARIABLE = "BURR_VALIDATE_SCRATCH"


def make_scratch() -> Path:
    import tempfile

    try:
        return Path(tempfile.mkdtemp(prefix="burr-validate-"))
    except OSError as error:
        raise UsageError(
            f"loading needs a temporary folder, and none can be made: {error.strerror};"
            " set TMPDIR to a folder that can be written"
        ) from None


def scratch_folder() -> Path:
    return Path(os.environ[VARIABLE])
