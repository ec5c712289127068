"""The chips that kernels are generated for."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import NamedTuple

from ascendgen.targets.instructions import ARCH22, ARCH35, InstructionSet


class Chip(NamedTuple):
    name: str
    family: str
    npu_arch: int  # `__NPU_ARCH__`
    cores: int  # of the largest part; tiling asks the platform
    ub_bytes: int
    ub_budget: int  # what a kernel may allocate
    simt_ub_budget: int  # the same beside SIMT's data cache, or 0 for a chip without SIMT
    instructions: InstructionSet


# On arch22, Select keeps its own scratch in the last 8 KiB that the platform reports.
_ASCEND_910B = Chip("ascend910b", "arch22", 2201, 48, 192 * 1024, 184 * 1024, 0, ARCH22)
_ASCEND_950 = Chip("ascend950", "arch35", 3510, 64, 248 * 1024, 248 * 1024, 216 * 1024, ARCH35)

CHIPS = {chip.name: chip for chip in (_ASCEND_910B, _ASCEND_910B._replace(name="ascend910_93"), _ASCEND_950)}

_common = functools.cache(InstructionSet.common)


def instruction_set(chips: Iterable[Chip]) -> InstructionSet:
    """What all of `chips` can do."""
    return functools.reduce(_common, dict.fromkeys(chip.instructions for chip in chips))
