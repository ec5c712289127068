"""Tests of shape inference and tiling, for the googletest harness of the vendor's repositories."""

from __future__ import annotations

from collections.abc import Sequence

from ascendgen.emit import cpp
from ascendgen.emit.forms.common import states_tiling
from ascendgen.emit.forms.launch.library import attr_literal
from ascendgen.emit.planned import plan
from ascendgen.emit.renderer import Renderer
from ascendgen.project.mergeable.calls import Placed, Unsuited, Worked, braced, inputs_of, outputs_of
from ascendgen.spec.model import Spec
from ascendgen.targets import CHIPS
from ascendgen.variants import Table
from ascendgen.verify.binding import Call

_CALLS = 12
_ATTR_TYPES = {"int": "int64_t", "float": "float", "bool": "bool", "str": "std::string"}
_ATTR_TYPES |= {f"{name}[]": f"std::vector<{_ATTR_TYPES[name]}>" for name in ("int", "float", "bool")}
_ATTR_TYPES |= {"int[][]": "std::vector<std::vector<int64_t>>"}


def render_inference(worked: Worked, renderer: Renderer) -> str:
    spec, tests = worked.spec, []
    for _, call, _ in worked.first(_CALLS):
        outputs = outputs_of(spec, call)
        blank = [each._replace(shapes=[()] * len(each.shapes)) for each in outputs]
        expected = ", ".join(f"Shape{braced(shape)}" for each in outputs for shape in each.shapes)
        tests.append((_arguments(spec, call, blank), f"{{{expected}}}"))
    return renderer.file("mergeable/test_infershape.cpp.j2", spec=spec, tests=tests)


def render_tiling(worked: Worked, renderer: Renderer) -> str:
    spec, planned = worked.spec, plan(worked.spec)
    if not states_tiling(planned):
        raise Unsuited("the spec does not state the kernel's tiling")
    calls = [each.call for each in worked.first(_CALLS)]
    tests = [(_arguments(spec, call, outputs_of(spec, call)), braced(_keys(planned.table, call))) for call in calls]
    misshapen = [each._replace(shapes=[(*shape, 2) for shape in each.shapes]) for each in outputs_of(spec, calls[0])]
    refused = _arguments(spec, calls[0], misshapen) if spec.outputs else None
    return renderer.file(
        "mergeable/test_tiling.cpp.j2", spec=spec, tests=tests, refused=refused, chip=CHIPS[worked.soc]
    )


def _keys(table: Table, call: Call) -> list[str]:
    """Those of the variant that the spec chooses, with any of its schedules."""
    wanted = {}
    for name, param in table.spec.params.items():
        if param.kind == "datatype" and param.of:
            wanted[name] = call.dtypes[param.of].number
        elif param.choose or param.of:
            wanted[name] = call.params[name]
    return [cpp.unsigned(variant.key) for variant in table.variants if wanted.items() <= variant.params.items()]


def _arguments(spec: Spec, call: Call, outputs: Sequence[Placed]) -> list[str]:
    """Of the harness's description of a call."""
    sides = inputs_of(spec, call), outputs
    tensors = [
        [
            f"Tensor({braced(shape)}, ge::DT_{each.dtype.cann}, ge::FORMAT_{each.format})"
            for each in side
            for shape in each.shapes
        ]
        for side in sides
    ]
    attrs = [
        f"Attr<{_ATTR_TYPES[attr.type]}>({cpp.string(name)}, {attr_literal(call.attrs[name])})"
        for name, attr in spec.attrs.items()
    ]
    counts = [f"Counts{braced([len(each.shapes) for each in side])}" for side in sides]
    return [cpp.string(spec.op), *map(braced, tensors), f"Attrs{braced(attrs)}", ", ".join(counts)]
