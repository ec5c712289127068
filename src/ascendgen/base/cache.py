"""Where results that can be made again are kept between runs."""

from __future__ import annotations

import os
from pathlib import Path


def cache_folder() -> Path:
    """`$ASCENDGEN_CACHE`, or `ascendgen` in the user's cache folder. It may not exist yet."""
    if chosen := os.environ.get("ASCENDGEN_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "ascendgen")
