"""Looks for inputs on which a formula loses its accuracy, or overflows, at working precision."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ascendgen.base.errors import CallError, Finding
from ascendgen.formula.arrays import Array
from ascendgen.spec.model import Case, Spec
from ascendgen.verify.binding import Call
from ascendgen.verify.cases.data import Flavour, make_inputs
from ascendgen.verify.cases.draw import bind_case, largest_tensor
from ascendgen.verify.cases.text import case_text, show
from ascendgen.verify.evaluate import Tensors, each_member, interpret, members_of
from ascendgen.verify.judge.outputs import THRESHOLDS

_FLAVOURS: tuple[Flavour, ...] = ("plain", "offset", "tiny", "large")
_DRAWS = 3  # each must show it, so that one unlucky cancellation or a jump does not count
_CASES_PER_VARIANT = 4
_HINT = (
    "avoid subtracting nearly equal values and `exp` of large ones (`var`, `expm1` and `log1p` help, as does taking "
    "the maximum off first), or rule such inputs out under `ranges`"
)


def find_instability(spec: Spec, drawn: Sequence[tuple[Case, Call]], seed: int) -> Iterator[Finding]:
    variants: dict[object, list[tuple[Case, Call]]] = {}
    for case, call in sorted(drawn, key=lambda pair: largest_tensor(spec, pair[1])):
        if call.graph is not None and largest_tensor(spec, call) >= 8:
            variants.setdefault(tuple(call.graph.outputs.values()), []).append((case, call))
    for pairs in variants.values():
        for case, call in pairs[:: max(len(pairs) // _CASES_PER_VARIANT, 1)]:
            for flavour in _FLAVOURS:
                draws = (make_inputs(spec, case, call, seed + draw, flavour) for draw in range(_DRAWS))
                if all(_loss(spec, call, inputs) for inputs in draws):
                    yield _finding(spec, case, call, make_inputs(spec, case, call, seed, flavour))
                    return


def _loss(spec: Spec, call: Call, inputs: Tensors) -> tuple[str, Any, Any] | None:
    """An output, with a working value and the exact one that it is far from."""
    exact, working = interpret(spec, call, inputs, "exact"), interpret(spec, call, inputs, "working")
    for name, tensor in spec.outputs.items():
        dtype = tensor.dtype_in(call.dtypes)
        if not dtype.is_float:
            continue
        for right, got in zip(members_of(tensor, exact[name]), members_of(tensor, working[name]), strict=True):
            error = _errors(got.astype(np.float64), right.astype(np.float64))
            far = error > 10 * max(spec.tolerance.get(dtype, 0), THRESHOLDS[dtype])
            if far.any() and (far.mean() >= 0.1 or np.isinf(error).any()):
                return name, got.flat[error.argmax()], right.flat[error.argmax()]
    return None


def _errors(got: Array, right: Array) -> Array:
    """Relative to the output as a whole, since any sum has some elements that happen to be near zero."""
    finite = np.isfinite(right)
    with np.errstate(all="ignore"):
        typical = np.abs(right[finite]).sum() / max(finite.sum(), 1) + 1e-30
        error = np.nan_to_num(np.abs(got - right) / (np.abs(right) + typical), nan=np.inf, posinf=np.inf)
    return np.where(finite, error, 0)


def _finding(spec: Spec, case: Case, call: Call, inputs: Tensors) -> Finding:
    for limit in (4, 3, 2, 1):
        for keep_last in (True, False):
            cut = {
                name: each_member(spec.inputs[name], x, lambda a, n=limit, k=keep_last: _corner(a, n, k))
                for name, x in inputs.items()
            }
            try:
                smaller = bind_case(spec, case._replace(shapes={}, inputs=cut), call.dtypes)
            except CallError:
                continue
            if _loss(spec, smaller, cut):
                call, inputs = smaller, cut
    loss = _loss(spec, call, inputs)
    assert loss is not None and call.graph is not None
    name, got, right = loss
    message = (
        f"the formula is numerically unstable: `{name}` is {show(got)} at working precision, "
        f"but {show(right)} exactly, for {case_text(spec, case, inputs)}"
    )
    return Finding(call.graph.nodes.origins[call.graph.outputs[name]].position, message, _HINT, "warning")


def _corner(array: Array, limit: int, keep_last: bool) -> Array:
    extents = [min(extent, limit) for extent in array.shape]
    kept = (*extents[:-1], *array.shape[-1:]) if keep_last else extents
    return np.asarray(array[tuple(map(slice, kept))])
