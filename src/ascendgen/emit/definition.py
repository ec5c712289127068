"""What tells CANN about the operator: its definition, graph prototype and dtype inference."""

from __future__ import annotations

import math
import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from ascendgen.base.cann import CONFIG_FLAGS, TENSOR_FLAGS
from ascendgen.base.dtypes import DType
from ascendgen.base.errors import SpecError
from ascendgen.emit import cpp
from ascendgen.emit.host.output_dtypes import inferred_dtypes
from ascendgen.emit.renderer import Renderer
from ascendgen.spec.model import Attr, AttrValue, ChipSettings, Combination, Spec, Tensor
from ascendgen.spec.signature import tensor_labels

_PARAM_TYPES = {"required": "REQUIRED", "optional": "OPTIONAL", "list": "DYNAMIC"}
_PROTOTYPE_INPUTS = {"required": "INPUT", "optional": "OPTIONAL_INPUT", "list": "DYNAMIC_INPUT"}
_PROTOTYPE_OUTPUTS = {"required": "OUTPUT", "optional": "OUTPUT", "list": "DYNAMIC_OUTPUT"}
_OUR_FLAGS = dict.fromkeys(CONFIG_FLAGS, True) | {"dynamic_format": False, "need_check_support": False}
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
    has_unknown_shape_format: bool


class ChipDefinition(NamedTuple):
    """`config` is a C++ variable, or empty for the toolkit's own. The first chip that has it says what it holds."""

    soc: str
    config: str
    declaration: str
    calls: Sequence[str]
    tensors: Sequence[TensorDefinition]  # none where the chip takes the operator's own


class _Config(NamedTuple):
    is_toolkits: bool
    calls: list[str]
    tensors: list[TensorDefinition]


class AttrDefinition(NamedTuple):
    name: str
    type: str
    required: bool
    default: str
    version: int | None = None


def render_definition(specs: Sequence[Spec], renderer: Renderer) -> str:
    """`specs` are the operator's entries. Of several for one chip, the first speaks for it."""
    spec = next((each for each in specs if each.definition.common), specs[0])
    for attr in spec.attrs.values():
        if attr.type == "str[]":
            hint = f"use one `str`, or write the definition yourself and list op_host/{spec.name}_def.cpp under `keep`"
            raise SpecError.at(attr.position, "an op definition cannot hold a list of strings", hint)
    own = spec.definition.own
    common = spec.definition.common or next(soc for soc in spec.socs if columns(spec, soc))
    tensors = _tensors(spec, columns(spec, common), own)
    configs: dict[str, _Config] = {}
    for each in specs:
        for soc in each.socs:
            if soc not in configs and columns(each, soc):
                configs[soc] = _config(each, soc, tensors)
    common_calls = next((config.calls for config in configs.values() if not config.is_toolkits), None)
    chips = _chips(configs, common_calls)
    attrs = [_attr(attr, attr.default)._replace(version=own.version.get(name)) for name, attr in spec.attrs.items()]
    return renderer.file(
        "op_host/def.cpp.j2",
        spec=spec,
        tensors=tensors,
        attrs=attrs,
        needs_limits=_needs_limits(attrs),
        chips=chips,
        common_calls=common_calls,
        entry_stem=_entry_stem(spec),
    )


def columns(spec: Spec, soc: str) -> list[Combination]:
    """A chip's signatures, in the definition's order."""
    return [each for each in spec.definition.written or spec.combinations if soc in each.socs]


def filled_in(spec: Spec, settings: ChipSettings) -> ChipSettings:
    """With the generator's own choice wherever the spec makes none."""
    labels = tuple(tensor_labels(spec.inputs, spec.outputs))
    outputs = dict(zip(spec.outputs, labels[len(spec.inputs) :], strict=True))
    strided = tuple(name for name, tensor in spec.inputs.items() if tensor.type.strided)
    marked = dict.fromkeys(TENSOR_FLAGS, ()) | {
        "unknown_shape_format": labels,
        "auto_contiguous": tuple(name for name in spec.inputs if name not in strided),
        "ignore_contiguous": strided,
        "shape_depends_on_compute": tuple(label for name, label in outputs.items() if name in spec.sized_by_data),
    }
    info = {"opFile.value": _entry_stem(spec), "opInterface.value": spec.name}
    return settings._replace(
        flags=_OUR_FLAGS if settings.flags is None else settings.flags,
        info=info if settings.info is None else settings.info,
        marked={**marked, **settings.marked},
    )


def _entry_stem(spec: Spec) -> str:
    return posixpath.splitext(posixpath.basename(spec.entry.file))[0]


def _config(spec: Spec, soc: str, common: list[TensorDefinition]) -> _Config:
    settings = filled_in(spec, spec.definition.chips.get(soc, spec.definition.own))
    flags = {} if settings.flags is None or isinstance(settings.flags, str) else settings.flags
    calls = [f"{CONFIG_FLAGS[key]}({str(value).lower()})" for key, value in flags.items()]
    for key, value in (settings.info or {}).items():
        calls.append(f"ExtendCfgInfo({_literal(key, False)}, {_literal(value, False)})")
    tensors = _tensors(spec, columns(spec, soc), settings)
    return _Config(settings.flags == "toolkit", calls, [] if tensors == common else tensors)


def _chips(configs: dict[str, _Config], common_calls: list[str] | None) -> list[ChipDefinition]:
    chips: list[ChipDefinition] = []
    for soc, config in configs.items():
        is_common = not config.is_toolkits and config.calls == common_calls
        name = "config" if is_common and not config.tensors else f"config{soc.removeprefix('ascend').capitalize()}"
        if earlier := next((chip for chip in chips if configs[chip.soc] == config), None):
            chips.append(ChipDefinition(soc, earlier.config, "", [], []))
        elif config == (True, [], []):
            chips.append(ChipDefinition(soc, "", "", [], []))
        elif is_common:
            chips.append(ChipDefinition(soc, name, f"{name} = CommonConfig()", [], config.tensors))
        else:
            declaration = f'{name}("{soc}")' if config.is_toolkits else name
            chips.append(ChipDefinition(soc, name, declaration, config.calls, config.tensors))
    return chips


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
    def read(place: int, tensor: Tensor) -> str:
        is_list = tensor.presence == "list"
        return f"context->{f'GetDynamicInputDataType({place}, 0)' if is_list else f'GetRequiredInputDataType({place})'}"

    outputs = inferred_dtypes(spec, read, lambda dtype: f"ge::DT_{dtype.cann}")
    places_vary = any(tensor.presence != "required" for tensor in spec.outputs.values())
    return renderer.file("op_graph/graph_infer.cpp.j2", spec=spec, outputs=outputs, places_vary=places_vary)


def _dtypes(spec: Spec, tensor: Tensor) -> Sequence[DType]:
    return spec.dtypes[tensor.dtype] if isinstance(tensor.dtype, str) else (tensor.dtype,)


def _tensors(spec: Spec, signatures: Sequence[Combination], settings: ChipSettings) -> list[TensorDefinition]:
    marked = filled_in(spec, settings).marked
    definitions = []
    for place, (label, tensor) in enumerate(zip(tensor_labels(spec.inputs, spec.outputs), spec.tensors, strict=True)):
        flags = [call for key, call in TENSOR_FLAGS.items() if label in marked[key]]
        options = [f"ValueDepend({tensor.value_depend.upper()})"] if tensor.value_depend else []
        options += [f"{call}()" for call in flags if call != "UnknownShapeFormat"]
        options += [f"Version({settings.version[label]})"] if label in settings.version else []
        options += [f"InitValue({cpp.unsigned(settings.init_value[label])})"] if label in settings.init_value else []
        definitions.append(
            TensorDefinition(
                "Input" if place < len(spec.inputs) else "Output",
                tensor.name,
                _PARAM_TYPES[tensor.presence],
                ", ".join(f"ge::DT_{tensor.dtype_in(each.dtypes).cann}" for each in signatures),
                ", ".join(f"ge::FORMAT_{tensor.format_in(each)}" for each in signatures),
                options,
                "UnknownShapeFormat" in flags,
            )
        )
    return definitions


def _attr(attr: Attr, default: AttrValue | None) -> AttrDefinition:
    literal = "" if default is None else _literal(default, attr.type.startswith("float"))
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
