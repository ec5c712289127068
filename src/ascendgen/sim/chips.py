"""The chips as the model sees them. It shares no table with `targets`, so that one mistake cannot hide itself."""

from __future__ import annotations

from typing import NamedTuple

SYSTEM_WORKSPACE_BYTES = 16 * 1024 * 1024
MAX_BLOCKS = 65535


class Chip(NamedTuple):
    arch: int  # __NPU_ARCH__
    aicore: int  # __CCE_AICORE__
    folders: tuple[str, ...]  # of the host files that are built for this family alone
    cores: int
    ub_bytes: int


_ATLAS_A2 = Chip(arch=2201, aicore=220, folders=("arch22", "arch32"), cores=48, ub_bytes=196608)
CHIPS = {
    "ascend910b": _ATLAS_A2,
    "ascend910_93": _ATLAS_A2,
    "ascend950": Chip(arch=3510, aicore=310, folders=("arch35",), cores=64, ub_bytes=253952),
}
