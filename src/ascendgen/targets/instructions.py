"""Which dtypes the count-form vector instructions of Ascend C take, from asc-devkit's API pages."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

from ascendgen.base.dtypes import DTYPES, DType

Casts = Mapping[tuple[DType, DType], frozenset[str]]
_Answer = TypeVar("_Answer")

_SHORT_NAMES = {
    name.replace("float", "f").replace("uint", "u").replace("int", "i"): dtype for name, dtype in DTYPES.items()
}


class InstructionSet:
    """The dtypes of each instruction, and the rounding modes of each cast.

    `scratch` gives the extra tensors, by dtype name or `mask`, of instructions that cannot work in place.
    """

    __slots__ = ("casts", "dtypes", "scratch")

    def __init__(
        self, dtypes: Mapping[str, frozenset[DType]], casts: Casts, scratch: Mapping[str, tuple[str, ...]]
    ) -> None:
        self.scratch = scratch
        self.dtypes = dtypes
        self.casts = casts

    def has(self, instruction: str, dtype: DType) -> bool:
        return dtype in self.dtypes.get(instruction, ())

    def cast_modes(self, source: DType, target: DType) -> frozenset[str]:
        return self.casts.get((source, target), frozenset())

    def consult(self, question: Callable[..., _Answer], *arguments: Hashable) -> _Answer:
        """For a `question` about the tables as a whole."""
        return question(self, *arguments)

    def common(self, other: InstructionSet) -> InstructionSet:
        return InstructionSet(
            {name: dtypes & other.dtypes[name] for name, dtypes in self.dtypes.items() if name in other.dtypes},
            {pair: modes & other.casts[pair] for pair, modes in self.casts.items() if pair in other.casts},
            self.scratch,
        )

    def extended(self, dtypes: Mapping[str, str], casts: Mapping[str, str]) -> InstructionSet:
        """This set and more, written as `{"Add Sub": "f16 f32"}` and `{"f32 > i16 i32": "RINT TRUNC"}`."""
        all_dtypes, all_casts = dict(self.dtypes), dict(self.casts)
        for names, added in dtypes.items():
            for name in names.split():
                all_dtypes[name] = all_dtypes.get(name, frozenset()) | {_SHORT_NAMES[each] for each in added.split()}
        for pairs, modes in casts.items():
            source, _, *targets = pairs.split()
            for target in targets:
                all_casts[_SHORT_NAMES[source], _SHORT_NAMES[target]] = frozenset(modes.split())
        return InstructionSet(all_dtypes, all_casts, self.scratch)


class Consulted(InstructionSet):
    """Remembers what it is asked. Another set that answers the same leads to the same instructions."""

    __slots__ = ("_answers", "_set")

    def __init__(self, instructions: InstructionSet) -> None:
        super().__init__(instructions.dtypes, instructions.casts, instructions.scratch)
        self._set = instructions
        self._answers: dict[tuple[Callable[..., Any], tuple[Hashable, ...]], Any] = {}

    def has(self, instruction: str, dtype: DType) -> bool:
        return self.consult(InstructionSet.has, instruction, dtype)

    def cast_modes(self, source: DType, target: DType) -> frozenset[str]:
        return self.consult(InstructionSet.cast_modes, source, target)

    def consult(self, question: Callable[..., _Answer], *arguments: Hashable) -> _Answer:
        answer = self._answers[question, arguments] = question(self._set, *arguments)
        return answer

    def would_agree(self, other: InstructionSet) -> bool:
        return all(question(other, *arguments) == answer for (question, arguments), answer in self._answers.items())


ROUNDING = "RINT FLOOR CEIL ROUND TRUNC"

# These are not single instructions, but functions with loops or branches, from runtime/device/math/.
_HELPER_SCRATCH = {
    "Sin": ("float32",) * 5 + ("mask",),
    "Cos": ("float32",) * 5 + ("mask",),
    "Fmod": ("float32",) * 5 + ("mask",),
    "ScalarPower": ("uint32", "mask"),
    "IntegerPower": ("int32",) * 2 + ("mask",),
}

# `Compare` is the ordering modes and `Equal` is mode EQ; each has a scalar form for the same dtypes.
ARCH22 = InstructionSet({}, {}, _HELPER_SCRATCH).extended(
    {
        "Add Sub Mul Max Min Adds Muls Maxs Mins CreateVecIndex ArithProgression": "f16 f32 i16 i32",
        "Div Abs Exp Ln Sqrt Compare Select": "f16 f32",
        "Equal": "f16 f32 i32",
        "And Or Not": "i16 u16",
        "ShiftLeft ShiftRight": "i16 u16 i32 u32",
        "Duplicate Gather Brcb": "f16 bf16 f32 i16 u16 i32 u32",
        "ReduceSum ReduceMax ReduceMin WholeReduceSum WholeReduceMax WholeReduceMin": "f16 f32",
        "BlockReduceSum BlockReduceMax BlockReduceMin": "f16 f32",
        "Sin Cos Fmod ScalarPower": "f32",
        "IntegerPower": "i32",
        "LowWords HighWords": "i64",
    },
    {
        "f32 > f16 bf16 f32 i16 i32 i64": ROUNDING,
        "f16 > i4 i8 u8 i16 i32": ROUNDING,
        "bf16 > i32": ROUNDING,
        "i16 > f16": ROUNDING,
        "i32 > f32": ROUNDING,
        "i64 > f32": ROUNDING,
        "f16 > f32": "NONE",
        "bf16 > f32": "NONE",
        "i4 > f16": "NONE",
        "i8 > f16": "NONE",
        "u8 > f16": "NONE",
        "i16 > f32": "NONE",
        "i32 > i16 i64": "NONE",
        "i64 > i32": "NONE",
    },
)

ARCH35 = ARCH22.extended(
    {
        "Add Sub Max Min": "bf16 i8 u8 u16 u32 i64 u64",
        "Mul": "bf16 u16 u32 i64 u64",
        "Div": "i16 u16 i32 u32 i64 u64",
        "Adds Maxs Mins": "bf16 i8 u8 i64 u64",
        "Muls": "bf16 i64 u64",
        "Abs": "i8 i16 i32 i64",
        "And Or Not": "i8 u8 i32 u32 i64 u64",
        "ShiftLeft ShiftRight Duplicate Brcb": "i8 u8 i64 u64",
        "Compare Equal Select": "bf16 i8 u8 i16 u16 i32 u32 i64 u64",
        "Gather": "i8 u8",
        "CreateVecIndex": "i8 i64",
        "ArithProgression": "i64",
        "ReduceSum": "i64 u64",
        "ReduceMax ReduceMin": "i16 u16 i32 u32 i64 u64",
        "WholeReduceSum WholeReduceMax WholeReduceMin": "i16 u16 i32 u32",
    },
    {
        "f32 > f8_e4m3fn f8_e5m2": "RINT",
        "f8_e4m3fn > f32": "NONE",
        "f8_e5m2 > f32": "NONE",
        "f16 > bf16": ROUNDING,
        "bf16 > f16": ROUNDING,
        "i8 > i16 i32": "NONE",
        "u8 > u16 u32": "NONE",
        "i16 > u8 i32 u32": "NONE",
        "i32 > u8 u16": "NONE",
        "u16 > u8 u32": "NONE",
        "u32 > u8 i16 u16": "NONE",
    },
)
