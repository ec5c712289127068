"""The 950's register instructions, from asc-devkit's API pages, and what runtime/device/registers.h offers."""

from __future__ import annotations

from ascendgen.targets.instructions import ROUNDING, InstructionSet
from ascendgen.targets.runtime import Signature

REGISTER_ARCH = 3510
REGISTERS = 32
MASK_REGISTERS = 8

_INTEGERS = "i8 u8 i16 u16 i32 u32"

# By the names of the memory-based instructions. Nothing of 64 bits is here: the chip emulates that in either form.
REGISTER_FORMS = InstructionSet({}, {}, {}).extended(
    {
        "Add Sub Max Min Adds Maxs Mins Compare Select Duplicate And Or Not Store": f"f16 bf16 f32 {_INTEGERS}",
        "Mul": "f16 bf16 f32 i16 u16 i32 u32",
        "Muls Div": "f16 f32 i16 u16 i32 u32",
        "Abs": "f16 f32 i8 i16 i32",
        "Exp Ln Sqrt": "f16 f32",
        "ShiftLeft ShiftRight": _INTEGERS,
        "Reduce Spread": "f32 i32 u32",
    },
    {
        "f32 > f16 bf16 f32 i16 i32": ROUNDING,
        "f16 > bf16 i8 u8 i16 i32": ROUNDING,
        "bf16 > f16 i32": ROUNDING,
        "i16 > f16": ROUNDING,
        "i32 > f32": ROUNDING,
        "f16 > f32": "NONE",
        "bf16 > f32": "NONE",
        "i8 > f16 i16 i32": "NONE",
        "u8 > f16 u16 u32": "NONE",
        "i16 > f32 u8 i32 u32": "NONE",
        "u16 > u8 u32": "NONE",
        "i32 > u8 i16": "NONE",
        "u32 > u8 i16 u16": "NONE",
    },
)

# The cycles that an instruction on floats takes to issue, where that is not 1. Two issue at once.
ISSUE_CYCLES = {"Div": 4, "Exp": 4, "Ln": 4, "Sqrt": 4, "Reduce": 4}

REGISTERS_HEADER = "device/registers.h"
RUN_STEPS = Signature("RunSteps", pipe="V", header=REGISTERS_HEADER)
RUN_ROWS = Signature("RunRows", pipe="V", header=REGISTERS_HEADER)
IN_REGISTERS = Signature("InRegisters")
