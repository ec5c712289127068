"""The dtype of each output, from those of the inputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.emit.host import spelling
from ascendgen.spec.model import Spec, Tensor


class InferredDtype(NamedTuple):
    """An output's dtype, as C++: the first of `choices` whose test holds, or else `otherwise`."""

    name: str
    place: int
    choices: list[tuple[str, str]]
    otherwise: str
    heeds_wish: bool = False  # the tests read `wished`, the dtype that the caller has put on the output


def inferred_dtypes(
    spec: Spec, read: Callable[[int, Tensor], str], spell: Callable[[DType], str]
) -> list[InferredDtype]:
    """`read` gives the C++ for the dtype of an input at its place."""
    getters: dict[str, str] = {}
    for place, tensor in enumerate(spec.inputs.values()):
        if isinstance(tensor.dtype, str) and tensor.presence != "optional":
            getters.setdefault(tensor.dtype, read(place, tensor))
    return [_inferred(spec, place, tensor, getters, spell) for place, tensor in enumerate(spec.outputs.values())]


def _inferred(
    spec: Spec, place: int, tensor: Tensor, getters: Mapping[str, str], spell: Callable[[DType], str]
) -> InferredDtype:
    """Where the inputs leave a choice, the caller's own wish stands if it is allowed; otherwise the first is taken."""
    if isinstance(tensor.dtype, str) and tensor.dtype in getters:
        return InferredDtype(tensor.name, place, [], getters[tensor.dtype])
    allowed: dict[str, dict[str, None]] = {}
    for combination in spec.combinations:
        test = " && ".join(f"{getter} == {spell(combination.dtypes[name])}" for name, getter in getters.items())
        allowed.setdefault(test, {})[spell(tensor.dtype_in(combination.dtypes))] = None
    uniform = len({tuple(dtypes) for dtypes in allowed.values()}) == 1
    if uniform:
        allowed = {"": next(iter(allowed.values()))}
    choices = []
    for test, (first, *others) in allowed.items():
        wishes = [(f"wished == {dtype}", dtype) for dtype in others]
        choices += [(f"{test} && {wish}" if test else wish, dtype) for wish, dtype in wishes]
        choices.append((test, first))
    return InferredDtype(tensor.name, place, choices[:-1], choices[-1][1], len(choices) > len(allowed))


def dtype_lines(spec: Spec) -> list[str]:
    """The body of `InferDTypes`."""
    lines = []
    for output in inferred_dtypes(spec, lambda place, _: f"call.Input({place}).dtype", spelling.dtype):
        value = "".join(f"{test} ? {dtype} : " for test, dtype in output.choices) + output.otherwise
        store = f"call.outputs[{output.place}].SetDType({value}); // {output.name}"
        wish = f"const DType wished = call.Output({output.place}).dtype;"
        lines += ["{", f"    {wish}", f"    {store}", "}"] if output.heeds_wish else [store]
    return lines or ["(void)call;"]
