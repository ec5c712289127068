"""The instructions of a PTO kernel. It differs from Ascend C's in its instruction table, and in having TFMOD."""

from __future__ import annotations

from collections.abc import Sequence

from ascendgen.base.dtypes import FLOAT16, DType
from ascendgen.base.errors import SpecError
from ascendgen.ir.buffers import Scalar, Tile
from ascendgen.ir.kernel import Block, Compute, Instr
from ascendgen.ir.values import Value
from ascendgen.lower.legalise import casts
from ascendgen.lower.legalise.assembler import Number, named
from ascendgen.lower.legalise.builder import BlockBuilder
from ascendgen.lower.legalise.logic import Computed, to_number
from ascendgen.targets import Chip
from ascendgen.targets.pto import target_of

_EXACT_REMAINDERS = ("fmod", "remainder", "floor_divide")


class PtoBuilder(BlockBuilder):
    def __init__(self, compute: Compute, chips: Sequence[Chip]) -> None:
        self._target = target_of(chips)
        super().__init__(compute, chips, self._target.instructions, inline=True)

    def build(self) -> Block:
        apart = self._target.never_in_place
        return Block(
            tuple(
                step._replace(in_place=False) if isinstance(step, Instr) and step.op in apart else step
                for step in super().build().steps
            )
        )

    def _elementwise(self, value: Value) -> Computed:
        asm = self._asm
        if value.op == "fmod":
            a, b = (to_number(asm, self._values[arg, asm.level], arg.dtype) for arg in value.args)
            if value.dtype.is_integer and asm.has("Fmod", value.dtype):
                dividend = casts.tile(asm, casts.convert(asm, a, value.dtype, value.dtype))
                return asm.instruction("Fmod", dividend, self._safe_divisor(b, value.dtype))
            # On half, TFMOD works in float32 by itself, and what it gives is exact in half.
            if (
                value.dtype.is_float
                and not value.detail
                and a.dtype == b.dtype == FLOAT16
                and asm.has("FastFmod", FLOAT16)
            ):
                return asm.instruction("FastFmod", asm.fill(a), asm.fill(b))
        return super()._elementwise(value)

    def _safe_divisor(self, b: Number, dtype: DType) -> Tile:
        """The chip does not define a division by 0, nor of the least value by -1. By 1, both leave NumPy's 0."""
        asm = self._asm
        if isinstance(b, Scalar) and b.constant is not None:
            return asm.fill(1 if b.constant in (0, -1) else b.constant, dtype)
        divisor = casts.tile(asm, casts.convert(asm, b, dtype, dtype))
        if dtype.kind == "uint":
            return named("safeDivisor", asm.binary("Max", divisor, 1))
        is_safe = asm.compare("GT", named("successor", asm.add(divisor, 1)).view(casts.unsigned(dtype)), 1)
        named("isSafe", is_safe.tile)
        return named("safeDivisor", asm.select(is_safe, divisor, 1))

    def _refusal(self, value: Value, function: str, target: DType | None) -> SpecError:
        (finding,) = super()._refusal(value, function, target).findings
        hint = finding.hint
        if value.dtype.is_float and function in _EXACT_REMAINDERS:
            hint = "only ascend950 has an exact TFMOD; `fmod(a, b, precise=False)` runs on every chip"
        elif function in ("sin", "cos", "power"):
            hint = "PTO has no instruction that keeps its meaning; the Ascend C back end can compute it"
        return SpecError([finding._replace(message=f"{finding.message} with PTO", hint=hint)])
