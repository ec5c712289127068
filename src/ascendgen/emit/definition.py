"""What tells CANN about the operator: its definition, graph prototype, dtype inference and build rule."""

from __future__ import annotations

import math
import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.base.errors import SpecError
from ascendgen.emit import cpp
from ascendgen.emit.renderer import Renderer
from ascendgen.spec.model import Attr, AttrValue, Combination, Spec, Tensor

_PARAM_TYPES = {"required": "REQUIRED", "optional": "OPTIONAL", "list": "DYNAMIC"}
_PROTOTYPE_INPUTS = {"required": "INPUT", "optional": "OPTIONAL_INPUT", "list": "DYNAMIC_INPUT"}
_PROTOTYPE_OUTPUTS = {"required": "OUTPUT", "optional": "OUTPUT", "list": "DYNAMIC_OUTPUT"}
# Each type's name in CANN, and the default of an optional attribute that states none.
_ATTR_TYPES: dict[str, tuple[str, AttrValue]] = {
    "int": ("Int", 0),
    "float": ("Float", 0.0),
    "bool": ("Bool", False),
    "str": ("String", ""),
    "int[]": ("ListInt", ()),
    "float[]": ("ListFloat", ()),
    "bool[]": ("ListBool", ()),
    "str[]": ("ListString", ()),
    "int[][]": ("ListListInt", ()),
}


class TensorDefinition(NamedTuple):
    """`dtypes` and `formats` are columns: item i of every tensor's lists makes one signature."""

    direction: str
    name: str
    param_type: str
    dtypes: str
    formats: str
    options: list[str]


class ChipDefinition(NamedTuple):
    soc: str
    config: str
    tensors: list[TensorDefinition]  # none where the chip takes the operator's own


class AttrDefinition(NamedTuple):
    name: str
    type: str
    required: bool
    default: str


class InferredDtype(NamedTuple):
    """An output's dtype: the first of `choices` whose test holds, or else `otherwise`."""

    name: str
    place: int
    choices: list[tuple[str, str]]
    otherwise: str
    heeds_wish: bool = False  # the tests read `wished`, the dtype that the graph has put on the output


def render_definition(spec: Spec, renderer: Renderer) -> str:
    for attr in spec.attrs.values():
        if attr.type == "str[]":
            hint = f"use one `str`, or write the definition yourself and list op_host/{spec.name}_def.cpp under `keep`"
            raise SpecError.at(attr.position, "an op definition cannot hold a list of strings", hint)
    columns = {soc: [each for each in spec.combinations if soc in each.socs] for soc in spec.socs}
    columns = {soc: combinations for soc, combinations in columns.items() if combinations}
    common = next(iter(columns.values()))
    chips = [
        ChipDefinition(soc, "config", [])
        if combinations == common
        else ChipDefinition(soc, f"config{soc.removeprefix('ascend')}", _tensors(spec, combinations))
        for soc, combinations in columns.items()
    ]
    attrs = [_attr(attr, attr.default) for attr in spec.attrs.values()]
    return renderer.file(
        "op_host/def.cpp.j2",
        spec=spec,
        tensors=_tensors(spec, common),
        attrs=attrs,
        needs_limits=_needs_limits(attrs),
        chips=chips,
        entry_stem=posixpath.splitext(posixpath.basename(spec.entry.file))[0],
    )


def render_prototype(spec: Spec, renderer: Renderer) -> str:
    tensors = [
        (macros[tensor.presence], tensor.name, ", ".join(f"DT_{dtype.cann}" for dtype in _dtypes(spec, tensor)))
        for macros, declared in ((_PROTOTYPE_INPUTS, spec.inputs), (_PROTOTYPE_OUTPUTS, spec.outputs))
        for tensor in declared.values()
    ]
    attrs = [
        _attr(attr, _ATTR_TYPES[attr.type][1] if attr.default is None else attr.default) for attr in spec.attrs.values()
    ]
    guard = cpp.include_guard(spec.name, "proto.h")
    return renderer.file(
        "op_graph/proto.h.j2", spec=spec, guard=guard, tensors=tensors, attrs=attrs, needs_limits=_needs_limits(attrs)
    )


def render_dtype_inference(spec: Spec, renderer: Renderer) -> str:
    getters: dict[str, str] = {}
    for place, tensor in enumerate(spec.inputs.values()):
        if isinstance(tensor.dtype, str) and tensor.presence != "optional":
            getter = f"GetDynamicInputDataType({place}, 0)" if tensor.presence == "list" else None
            getters.setdefault(tensor.dtype, f"context->{getter or f'GetRequiredInputDataType({place})'}")
    outputs = [_inferred(spec, place, tensor, getters) for place, tensor in enumerate(spec.outputs.values())]
    places_vary = any(tensor.presence != "required" for tensor in spec.outputs.values())
    return renderer.file("op_graph/graph_infer.cpp.j2", spec=spec, outputs=outputs, places_vary=places_vary)


def render_build_rule(spec: Spec, renderer: Renderer) -> str:
    return renderer.file("CMakeLists.txt.j2", spec=spec, entry_in_subfolder="/" in spec.entry.file)


def _dtypes(spec: Spec, tensor: Tensor) -> Sequence[DType]:
    return spec.dtypes[tensor.dtype] if isinstance(tensor.dtype, str) else (tensor.dtype,)


def _tensors(spec: Spec, columns: Sequence[Combination]) -> list[TensorDefinition]:
    definitions = []
    for direction, tensors in (("Input", spec.inputs), ("Output", spec.outputs)):
        for tensor in tensors.values():
            dtypes = ", ".join(f"ge::DT_{tensor.dtype_in(column.dtypes).cann}" for column in columns)
            formats = ", ".join(f"ge::FORMAT_{tensor.format_in(column)}" for column in columns)
            options = [f"ValueDepend({tensor.value_depend.upper()})"] if tensor.value_depend else []
            options += ["AutoContiguous()"] if direction == "Input" else []
            param_type = _PARAM_TYPES[tensor.presence]
            definitions.append(TensorDefinition(direction, tensor.name, param_type, dtypes, formats, options))
    return definitions


def _inferred(spec: Spec, place: int, tensor: Tensor, getters: dict[str, str]) -> InferredDtype:
    """Where the inputs leave a choice, the graph's own wish stands if it is allowed; otherwise the first is taken."""
    if isinstance(tensor.dtype, str) and tensor.dtype in getters:
        return InferredDtype(tensor.name, place, [], getters[tensor.dtype])
    allowed: dict[str, dict[str, None]] = {}
    for combination in spec.combinations:
        test = " && ".join(f"{getter} == ge::DT_{combination.dtypes[name].cann}" for name, getter in getters.items())
        allowed.setdefault(test, {})[f"ge::DT_{tensor.dtype_in(combination.dtypes).cann}"] = None
    uniform = len({tuple(dtypes) for dtypes in allowed.values()}) == 1
    if uniform:
        allowed = {"": next(iter(allowed.values()))}
    choices = []
    for test, (first, *others) in allowed.items():
        wishes = [(f"wished == {dtype}", dtype) for dtype in others]
        choices += [(f"{test} && {wish}" if test else wish, dtype) for wish, dtype in wishes]
        choices.append((test, first))
    return InferredDtype(tensor.name, place, choices[:-1], choices[-1][1], len(choices) > len(allowed))


def _attr(attr: Attr, default: AttrValue | None) -> AttrDefinition:
    literal = "" if default is None else _literal(default, attr.type.startswith("float"))
    if default == ((),):
        literal = "{std::vector<int64_t>{}}"
    return AttrDefinition(attr.name, _ATTR_TYPES[attr.type][0], attr.required, literal)


def _needs_limits(attrs: Sequence[AttrDefinition]) -> bool:
    return any("std::numeric_limits" in attr.default for attr in attrs)


def _literal(value: AttrValue, is_float: bool) -> str:
    if isinstance(value, tuple):
        return f"{{{', '.join(_literal(item, is_float) for item in value)}}}"
    if isinstance(value, str):
        return cpp.string(value).replace("OP_ADD", 'OP_" "ADD')  # the vendor's CMake greps the definition for it
    if isinstance(value, bool):
        return str(value).lower()
    if not is_float:
        return "std::numeric_limits<int64_t>::min()" if value == -(2**63) else str(value)
    if math.isnan(value):
        return "std::numeric_limits<float>::quiet_NaN()"
    if math.isinf(value):
        return f"{'-' if value < 0 else ''}std::numeric_limits<float>::infinity()"
    return f"{float(value)!r}f"
