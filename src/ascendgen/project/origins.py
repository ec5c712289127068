"""Which spec file each folder of an output was last generated from, on this machine.

That tells a spec whose operator was renamed from another spec of the same file name. It depends on where the specs
lie, so it cannot stand in the manifest, and is kept in the cache. Without it, `gen` asks for `--force` instead.
"""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Mapping
from pathlib import Path

from ascendgen.base.cache import cache_folder
from ascendgen.base.errors import SetupError
from ascendgen.project import manifest
from ascendgen.project.files import write_atomically


def recall(out: Path) -> dict[str, str]:
    try:
        return dict(json.loads(_record(out).read_bytes()))
    except (OSError, ValueError):
        return {}


def remember(out: Path, origins: Mapping[str, str]) -> None:
    if origins != recall(out):
        with contextlib.suppress(SetupError):
            write_atomically(_record(out), json.dumps(origins).encode())


def _record(out: Path) -> Path:
    return cache_folder() / "origins" / f"{manifest.digest(os.fsencode(out.resolve()))}.json"
