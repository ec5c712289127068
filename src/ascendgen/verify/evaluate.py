"""A call with its data, and what the formula makes of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ascendgen.base.dtypes import DTYPES, DType, find_dtype
from ascendgen.base.errors import CallError
from ascendgen.formula import arrays
from ascendgen.formula.arrays import Array
from ascendgen.formula.interpret import Interpreter, Precision
from ascendgen.spec.model import Combination, Spec, Tensor
from ascendgen.verify.binding import Call, bind, member_views

# By tensor: an array, None for an absent tensor, or a list of arrays for a list.
Tensors = Mapping[str, Any]


def evaluate(
    spec: Spec, inputs: Tensors, attrs: Mapping[str, Any] | None = None, precision: str = "exact"
) -> dict[str, Any]:
    """Raises CallError."""
    if precision not in ("exact", "working"):
        raise CallError(f'`precision` is "exact" or "working", not {precision!r}')
    call, given = bind_arrays(spec, inputs, attrs or {})
    return interpret(spec, call, given, "exact" if precision == "exact" else "working")


def bind_arrays(
    spec: Spec, inputs: Tensors, attrs: Mapping[str, Any], soc: str | None = None
) -> tuple[Call, dict[str, Any]]:
    """The call, and its inputs as arrays. Their dtypes pick the variant; plain lists of numbers take any that fits.

    A dtype variable that no input decides may be given among `attrs`.
    """
    for name, value in inputs.items():
        if name not in spec.inputs:
            raise CallError(f"`{name}` is not an input of {spec.op}, whose inputs are {', '.join(spec.inputs)}")
        if spec.inputs[name].presence == "list" and not isinstance(value, (list, tuple)):
            raise CallError(f"`{name}` is a list of tensors, so give a list of arrays")
    wanted = {name: _named_dtype(attrs[name]) for name in spec.dtypes if name in attrs}
    dtypes = _combination(spec, inputs, wanted, soc).dtypes
    given = {
        name: each_member(tensor, inputs.get(name), lambda value, tensor=tensor: to_array(tensor, value, dtypes))
        for name, tensor in spec.inputs.items()
    }
    attrs = {name: value for name, value in attrs.items() if name not in wanted}
    return bind(spec, dtypes, shapes_of(spec, given), attrs, soc=soc), given


def each_member(tensor: Tensor, value: Any, function: Callable[..., Any]) -> Any:
    if value is None:
        return None
    return [function(member) for member in value] if tensor.presence == "list" else function(value)


def members_of(tensor: Tensor, value: Any) -> list[Any]:
    return [] if value is None else list(value) if tensor.presence == "list" else [value]


def shapes_of(spec: Spec, inputs: Tensors) -> dict[str, Any]:
    shapes = {name: each_member(spec.inputs[name], value, np.shape) for name, value in inputs.items()}
    return {name: tuple(shape) if isinstance(shape, list) else shape for name, shape in shapes.items()}


def _named_dtype(value: Any) -> str:
    return str(find_dtype(value)) if isinstance(value, str) else np.dtype(value).name


def _combination(spec: Spec, inputs: Tensors, wanted: Mapping[str, str], soc: str | None) -> Combination:
    members = [
        (spec.inputs[name], each) for name, value in inputs.items() for each in members_of(spec.inputs[name], value)
    ]
    typed = [(tensor, each.dtype.name) for tensor, each in members if isinstance(each, (np.ndarray, np.generic))]
    untyped = [(tensor, each) for tensor, each in members if not isinstance(each, (np.ndarray, np.generic))]
    built = [each for each in spec.combinations if soc is None or soc in each.socs]
    matching = [
        each
        for each in built
        if all(tensor.dtype_in(each.dtypes).name == name for tensor, name in typed)
        and all(each.dtypes[variable].name == name for variable, name in wanted.items())
    ]
    if not matching:
        got = ", ".join(dict.fromkeys([*(f"{t.name}: {name}" for t, name in typed), *map(" = ".join, wanted.items())]))
        takes = "; ".join(
            f"{name}: {' or '.join(dict.fromkeys(tensor.dtype_in(each.dtypes).name for each in built))}"
            for name, tensor in spec.inputs.items()
        )
        raise CallError(f"{spec.op} has no variant{f' on {soc}' if soc else ''} for {got}. It takes {takes}")

    def loses(combination: Combination) -> int:
        """How badly it would hold the plain numbers. float32 is what a user means by a Python float."""
        dtypes = [(tensor.dtype_in(combination.dtypes), _plain(tensor, each)) for tensor, each in untyped]
        return sum(2 * (each.dtype.kind == "f" and not dtype.is_float) + (dtype.bits != 32) for dtype, each in dtypes)

    return min(matching, key=loses)


def _plain(tensor: Tensor, value: Any) -> Array:
    try:
        array = np.asarray(value)
    except (ValueError, TypeError) as error:
        raise CallError(f"`{tensor.name}` is not an array: {error}") from None
    if array.dtype.name not in DTYPES:
        raise CallError(f"`{tensor.name}` does not hold numbers that a dtype can take")
    return array


def to_array(tensor: Tensor, value: Any, dtypes: Mapping[str, DType]) -> Array:
    """Floats are rounded to the tensor's dtype. A number that an integer dtype cannot hold is refused."""
    dtype, plain = tensor.dtype_in(dtypes), _plain(tensor, value)
    array = arrays.cast(plain, dtype)
    if not dtype.is_float and (lost := plain[array != plain]).size:
        raise CallError(f"`{tensor.name}` is {dtype}, which cannot hold {lost[0]}")
    return array


def interpret(spec: Spec, call: Call, inputs: Tensors, precision: Precision) -> dict[str, Any]:
    """Each output in its dtype, in memory of its own."""
    if call.graph is None:
        raise CallError(f"{spec.op} has no `compute` for these dtypes, so there is nothing to evaluate")
    runs = [
        Interpreter(member, host, precision).run(call.graph.outputs)
        for member, host in zip(member_views(spec, inputs), call.members, strict=True)
    ]
    outputs = {}
    for name, tensor in spec.outputs.items():
        members = [np.array(arrays.cast(run[name], tensor.dtype_in(call.dtypes)), order="C") for run in runs]
        outputs[name] = members if tensor.presence == "list" else members[0]
    return outputs
