"""The tile program of a PTO kernel. It differs from Ascend C's in its instruction table, and in having TFMOD."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ascendgen.base.dtypes import FLOAT16, DType
from ascendgen.base.errors import SpecError
from ascendgen.formula.graph import Nodes, Tensor
from ascendgen.lower.tile import Program, TileBuilder, casts
from ascendgen.lower.tile.assembler import Number, named
from ascendgen.lower.tile.logic import Value, to_number
from ascendgen.lower.tile.program import Scalar, Tile
from ascendgen.targets import Chip
from ascendgen.targets.pto import target_of

_EXACT_REMAINDERS = ("fmod", "remainder", "floor_divide")


class PtoBuilder(TileBuilder):
    def __init__(self, chips: Sequence[Chip], nodes: Nodes, reserved_names: Collection[str]) -> None:
        self._target = target_of(chips)
        super().__init__(chips, nodes, reserved_names, instructions=self._target.instructions)

    def finish(self) -> Program:
        for step in self._asm.steps:
            step.in_place &= step.op not in self._target.never_in_place
        return super().finish()

    def _legalise(self, node: Tensor) -> Value:
        asm = self._asm
        if node.op == "fmod":
            a, b = (to_number(asm, self._values[arg, asm.level], arg.dtype) for arg in node.args)
            if node.dtype.is_integer and asm.has("Fmod", node.dtype):
                dividend = casts.tile(asm, casts.convert(asm, a, node.dtype, node.dtype))
                return asm.instruction("Fmod", dividend, self._safe_divisor(b, node.dtype))
            # On half, TFMOD works in float32 by itself, and what it gives is exact in half.
            if (
                node.dtype.is_float
                and not node.detail
                and a.dtype == b.dtype == FLOAT16
                and asm.has("FastFmod", FLOAT16)
            ):
                return asm.instruction("FastFmod", asm.fill(a), asm.fill(b))
        return super()._legalise(node)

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

    def _refusal(self, node: Tensor, function: str, target: DType | None) -> SpecError:
        (finding,) = super()._refusal(node, function, target).findings
        hint = finding.hint
        if node.dtype.is_float and function in _EXACT_REMAINDERS:
            hint = "only ascend950 has an exact TFMOD; `fmod(a, b, precise=False)` runs on every chip"
        elif function in ("sin", "cos", "power"):
            hint = "PTO has no instruction that keeps its meaning; the Ascend C back end can compute it"
        return SpecError([finding._replace(message=f"{finding.message} with PTO", hint=hint)])
