"""What the user asks of a `verify` run."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Choices(NamedTuple):
    socs: Sequence[str] = ()  # all of a spec's, if empty
    seed: int = 0
    seconds: float | None = None
    auto_sync: bool = False
    libraries: Sequence[Path] = ()  # folders in or below which headers are sought
