"""What the PTO tile ISA can do on each chip family, from the headers of pto-isa (`include/pto/npu/`).

Instructions go by their names in the tile program. 64-bit types are left out.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ascendgen.targets.chips import Chip
from ascendgen.targets.instructions import ROUNDING, InstructionSet

ROW_ALIGNMENT = 32  # bytes


class Target(NamedTuple):
    instructions: InstructionSet
    never_in_place: frozenset[str]
    most_rows: int | None  # of a tile that is loaded
    orders_vector_work: bool  # with no barrier


_A2A3 = InstructionSet({}, {}, {}).extended(
    {
        "Add Sub Mul Max Min Adds Subs Muls Maxs Mins": "f16 f32 i16 i32",
        "Div Divs Abs Exp Ln Sqrt Compare": "f16 f32",
        "Equal": "f16 f32 i32",
        "Select ShiftLeft ShiftRight": "i16 u16 i32 u32",
        "Select": "f16 f32",
        "And Or Not Duplicate": "i8 u8 i16 u16 i32 u32",
        "Duplicate": "f16 bf16 f32",
        "FastFmod": "f32",
    },
    {
        "f32 > f16 bf16 f32 i16 i32": ROUNDING,
        "f16 > i8 u8 i16 i32": ROUNDING,
        "bf16 > i32": ROUNDING,
        "i16 > f16": ROUNDING,
        "i32 > f32": ROUNDING,
        "f16 > f32": "NONE",
        "bf16 > f32": "NONE",
        "i8 > f16": "NONE",
        "u8 > f16": "NONE",
        "i16 > f32": "NONE",
        "i32 > i16": "NONE",
    },
)

_A5 = _A2A3.extended(
    {
        "Add Sub Max Min Adds Subs Maxs Mins": "bf16 i8 u8 u16 u32",
        "Mul Muls": "bf16 u16 u32",
        "Div Fmod": "i16 u16 i32 u32",
        "Compare Equal": "bf16 i8 u8 i16 u16 i32 u32",
        "Select ShiftLeft ShiftRight": "i8 u8",
        "Fmod": "f32",
        "FastFmod": "f16",
    },
    {
        "i8 > i16 i32": "NONE",
        "u8 > u16": "NONE",
        "i16 > u8 i32 u32": "NONE",
        "i32 > u8 u16": "NONE",
        "u32 > u8 i16 u16": "NONE",
    },
)

# In place on a2a3, TFMOD overwrites a source that it still needs, and TDIVS multiplies by a rounded reciprocal.
_TARGETS = {
    "arch22": Target(_A2A3, frozenset({"FastFmod", "Divs"}), most_rows=4095, orders_vector_work=False),
    "arch35": Target(_A5, frozenset(), most_rows=None, orders_vector_work=True),
}


def target_of(chips: Iterable[Chip]) -> Target:
    """What all of `chips` can do. The newer family has all that the older one has."""
    return _TARGETS[min(chips, key=lambda chip: chip.npu_arch).family]
