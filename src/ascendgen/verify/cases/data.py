"""The elements of a case's inputs: its literals, and seeded draws for the rest."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import Any, Literal

import numpy as np

from ascendgen.base.dtypes import BOOL, DType
from ascendgen.formula import arrays, host
from ascendgen.formula.arrays import Array
from ascendgen.formula.graph import Tensor
from ascendgen.formula.host_values import Evaluator, Shape, integer_range
from ascendgen.formula.interpret import TAKES, VIEWS, used
from ascendgen.formula.tensors import REDUCTIONS
from ascendgen.spec.model import Case, Range, Spec
from ascendgen.verify.binding import Call, member_views, traced
from ascendgen.verify.cases.ranges import Wanted, scatter, uniform, within
from ascendgen.verify.evaluate import each_member, to_array

# special: NaN, infinities, signed zero, integer extremes and indices out of range. ties: few distinct values.
# extreme: drawn as plain, for `run.extremes` to strain. The last three strain float32.
# An input that has a range stays within it in every flavour.
Flavour = Literal["plain", "special", "ties", "extreme", "offset", "tiny", "large"]

_SPECIAL_FLOATS = (math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0, 0.5, 2.5, 1e-3, 30.0, -100.0)
_STRAINS = {"offset": (999.0, 1001.0), "tiny": (-1e-6, 1e-6), "large": (-100.0, 100.0)}
_KEEPS_SIGN = (*VIEWS, "cast", "add", "multiply", "divide", "sum", "mean")


def make_inputs(
    spec: Spec, case: Case, call: Call, seed: int = 0, flavour: Flavour = "plain", undrawn: Collection[str] = ()
) -> dict[str, Any]:
    """Those in `undrawn` are None. Raises CallError if a literal or a range does not suit its dtype."""
    rng = np.random.default_rng(seed)
    ranges = {**spec.ranges, **case.ranges}
    members = [
        (shapes, values, _Uses(call.graph.outputs if call.graph else {}, values))
        for shapes, values in zip(member_views(spec, call.shapes), call.members, strict=True)
    ]
    inputs: dict[str, Any] = {}
    for name, tensor in spec.inputs.items():
        if name in case.inputs or call.shapes[name] is None or name in undrawn:
            inputs[name] = each_member(tensor, case.inputs.get(name), lambda x, t=tensor: to_array(t, x, call.dtypes))
            continue
        dtype, drawn = tensor.dtype_in(call.dtypes), []
        for shapes, values, uses in members if tensor.presence == "list" else members[:1]:
            if name in ranges:
                wanted = _wanted(spec, name, ranges[name], dtype, values, uses)
                drawn.append(within(rng, shapes[name], dtype, wanted, on_edges=flavour in ("special", "ties")))
            else:
                drawn.append(_unlimited(rng, name, shapes[name], dtype, uses, flavour))
        inputs[name] = drawn if tensor.presence == "list" else drawn[0]
    return inputs


class _Uses:
    """What the formula does with each input, as far as it limits the values worth drawing."""

    def __init__(self, outputs: Mapping[str, Tensor], values: Evaluator) -> None:
        self.limits: dict[str, tuple[float, float]] = {}
        self.reduces = False
        for tensor in used(outputs, values):
            op, args = tensor.op, tensor.args
            self.reduces |= op in REDUCTIONS
            if op in TAKES:
                extent = values(args[0].shape)[values(tensor.hosts[0])]
                self._limit(args[1], (*VIEWS, "cast"), 0, max(extent - 1, 0))
            elif op in ("left_shift", "right_shift") or (op == "power" and tensor.dtype.is_integer):
                self._limit(args[1], (*VIEWS, "cast"), 0, 7)
            elif op in ("sqrt", "rsqrt", "log", "log1p") or (op == "power" and not _is_whole(args[1])):
                self._limit(args[0], _KEEPS_SIGN, 0.05, 5)

    def usual(self, name: str, dtype: DType) -> tuple[float, float]:
        return self.limits.get(name, (-5, 5) if dtype.is_float else (-100, 100))

    def _limit(self, root: Tensor, through: tuple[str, ...], low: float, high: float) -> None:
        pending, seen = [root], {root}
        while pending:
            tensor = pending.pop()
            if tensor.op == "input":
                self.limits.setdefault(str(tensor.detail), (low, high))
            elif tensor.op in through and (len(set(tensor.args)) == len(tensor.args) or tensor.op != "multiply"):
                pending += [arg for arg in tensor.args if arg not in seen]
                seen.update(tensor.args)


def _is_whole(exponent: Tensor) -> bool:
    known = host.constant(exponent.hosts[0]) if exponent.op == "scalar" else None
    return isinstance(known, float) and known.is_integer()


def _wanted(spec: Spec, name: str, declared: Range, dtype: DType, values: Evaluator, uses: _Uses) -> Wanted:
    low, high, total = (
        each and values(traced(spec, each, "float")) for each in (declared.low, declared.high, declared.sum)
    )
    if low is None or high is None:
        if total is not None:
            low, high = sorted((0, total))
        elif declared.unique and not dtype.is_float:
            low, high = uses.limits.get(name, (0, math.inf))
        else:
            low, high = uses.usual(name, dtype)
    return Wanted(name, declared, low, high, total)


def _unlimited(rng: np.random.Generator, name: str, shape: Shape, dtype: DType, uses: _Uses, flavour: Flavour) -> Array:
    if dtype == BOOL:
        return uniform(rng, shape, dtype, 0, 1)
    low, high = uses.usual(name, dtype)
    if flavour == "ties":
        return arrays.cast(np.asarray(rng.integers(max(math.ceil(low), -2), min(int(high), 2) + 1, shape)), dtype)
    if flavour in _STRAINS and dtype.is_float:
        array = uniform(rng, shape, dtype, *_STRAINS[flavour])
        return np.asarray(np.abs(array)) if low > 0 else array
    array = uniform(rng, shape, dtype, low, high)
    if flavour == "special":
        least, most = (0, 0) if dtype.is_float else integer_range(dtype)
        edges = (least, least + 1, most - 1, most, 0, 1, -1, -int(high) - 2, -int(high) - 1, int(high) + 1)
        values = _SPECIAL_FLOATS if dtype.is_float else [edge for edge in edges if least <= edge <= most]
        # One NaN spoils a whole reduction, so most rows are spared.
        share = min(0.1, 8 / max(array.size, 1)) if uses.reduces and dtype.is_float else 0.5
        scatter(rng, array, np.array(values, array.dtype), share)
    return array
