"""Where results and bytecode are kept between runs."""

import os
from pathlib import Path

VARIABLE = "BURR_VALIDATE_CACHE_DIR"
_FORMAT = "results-1"


def cache_folder() -> Path:
    if not (folder := os.environ.get(VARIABLE)):
        from platformdirs import user_cache_dir

        folder = user_cache_dir("burr-validate", appauthor=False)
    return Path(folder).absolute() / _FORMAT
