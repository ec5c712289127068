"""A program that calls the operator through aclnn, and compares the result with the interpreter's."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ascendgen.base.dtypes import BFLOAT16, BOOL, FLOAT16, DType
from ascendgen.emit.forms.launch.library import attr_literal
from ascendgen.emit.renderer import Renderer
from ascendgen.project.mergeable.calls import Placed, Unsuited, Worked, braced, inputs_of, outputs_of
from ascendgen.spec.model import Spec
from ascendgen.spec.names import snake_case
from ascendgen.verify.evaluate import interpret, members_of
from ascendgen.verify.run.built import Sample

_GOOD_SIZE = 32  # elements in all: enough to show something, and few enough to read
_STORED_AS = {FLOAT16: "Half", BFLOAT16: "Bfloat16", BOOL: "uint8_t"}
# Of the largest expected value. Two units in the last place for 16-bit floats.
_TOLERANCES = {"float16": 2**-9, "bfloat16": 2**-6, "float32": 2**-13, "float64": 2**-13}
_ARRAYS = {"int[]": ("Int", "int64_t"), "float[]": ("Float", "float"), "bool[]": ("Bool", "bool")}


class Argument(NamedTuple):
    """`members` are the C++ that makes each tensor. `expected` has the values of each, for an output."""

    name: str
    local: str
    presence: str
    members: list[str]
    expected: list[str]
    tolerance: float


def is_wanted(spec: Spec) -> bool:
    """Otherwise the build makes no public function of the definition."""
    return spec.build.aclnn == "aclnn"


def path(spec: Spec) -> str:
    return f"examples/test_aclnn_{spec.name}.cpp"


def render(worked: Worked, renderer: Renderer) -> str:
    spec = worked.spec
    if any(tensor.value_depend for tensor in spec.inputs.values()):
        raise Unsuited("aclnn takes an input with `value_depend` in another way")
    (_, call, inputs), results = _clearest(worked)
    tensors = {}
    for each in (*inputs_of(spec, call), *outputs_of(spec, call)):
        name = each.tensor.name
        given = members_of(each.tensor, inputs[name]) if name in spec.inputs else [()] * len(each.shapes)
        expected = members_of(spec.outputs[name], results[name]) if name in spec.outputs else []
        members, tolerance = list(_made(each, given)), _TOLERANCES.get(each.dtype.name, 0)
        local = f"{name}Tensor"  # no other name in the program ends so
        tensors[name] = Argument(name, local, each.tensor.presence, members, list(map(_values, expected)), tolerance)
    return renderer.file(
        "mergeable/example.cpp.j2",
        spec=spec,
        header=f"aclnn_{snake_case(spec.op)}.h",
        inputs=[tensors[name] for name in spec.inputs],
        outputs=[tensors[name] for name in spec.outputs if name not in spec.inputs],
        attrs=[(name, _attr(attr.type, call.attrs[name])) for name, attr in spec.attrs.items()],
    )


def _clearest(worked: Worked) -> tuple[Sample, dict[str, Any]]:
    """A small call with finite results, whose integers do not hang on how floats are rounded."""
    spec = worked.spec
    if spec.formula is None:
        raise Unsuited("the spec has no `compute`")

    def awkwardness(sample: Sample) -> tuple[bool, float]:
        size = sum(math.prod(shape) for each in inputs_of(spec, sample.call) for shape in each.shapes)
        return not sample.case.expect, abs(math.log((size + 0.01) / _GOOD_SIZE))

    for sample in sorted(worked.first(len(worked.samples)), key=awkwardness):
        dtypes = [tensor.dtype_in(sample.call.dtypes) for tensor in spec.tensors]
        if sample.call.graph is None or any((each.bits < 16 and each.is_float) or each.bits < 8 for each in dtypes):
            continue
        exact, working = (interpret(spec, sample.call, sample.inputs, each) for each in ("exact", "working"))
        arrays = [a for name, x in spec.inputs.items() for a in members_of(x, sample.inputs[name])]
        pairs = [
            pair
            for name, y in spec.outputs.items()
            for pair in zip(members_of(y, exact[name]), members_of(y, working[name]), strict=True)
        ]
        if all(map(_fits_a_double, arrays)) and all(a.size and _fits_a_double(a) and _agree(a, b) for a, b in pairs):
            return sample, exact
    raise Unsuited("no small call in ordinary dtypes has finite results that rounding leaves alone")


def _fits_a_double(array: Any) -> bool:
    return bool(np.all(np.abs(array.astype(np.float64)) < (2**53 if array.dtype.kind in "iu" else np.inf)))


def _agree(exact: Any, working: Any) -> bool:
    wide, tolerance = exact.astype(np.float64), _TOLERANCES.get(exact.dtype.name, 0) / 4
    return exact.shape == working.shape and bool(
        np.all(np.abs(wide - working.astype(np.float64)) <= tolerance * np.abs(wide).max())
    )


def _made(placed: Placed, given: list[Any]) -> Iterator[str]:
    for shape, values in zip(placed.shapes, given, strict=True):
        kind = f"ACL_{placed.dtype.cann}, ACL_FORMAT_{placed.format}"
        yield f"Upload<{_stored_as(placed.dtype)}>({kind}, {braced(shape)}, {_values(np.asarray(values))})"


def _stored_as(dtype: DType) -> str:
    return _STORED_AS.get(dtype, dtype.ctype)


def _values(array: Any) -> str:
    """Each float has the fewest digits that give it back."""
    if array.dtype.kind in "iub":
        return braced([int(each) for each in array.flat])
    return braced([str(each) for each in array.astype(np.float64 if array.itemsize == 8 else np.float32).flat])


def _attr(type: str, value: Any) -> str:
    if type == "str":
        return f"const_cast<char*>({attr_literal(value)})"
    if type in _ARRAYS:
        name, ctype = _ARRAYS[type]
        return f"Array<{ctype}>(aclCreate{name}Array, {attr_literal(value)})"
    if type.endswith("[]"):
        raise Unsuited(f"aclnn has no attribute of the type `{type}`")
    return attr_literal(value)
