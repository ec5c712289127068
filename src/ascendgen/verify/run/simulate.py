"""One call on the CPU model, and the translation between a bound call and the model's terms."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from ascendgen.base.cann import SOCS
from ascendgen.base.errors import CallError, Error, Finding
from ascendgen.sim.backends import open_model
from ascendgen.sim.model import Model, Operand, Operands, Options, Plan, Request, patience_with
from ascendgen.sim.results import NotModelledError, Run
from ascendgen.sim.waivers import check_waivers
from ascendgen.spec.model import Combination, Spec
from ascendgen.variants import Table
from ascendgen.verify.binding import Call
from ascendgen.verify.evaluate import Tensors, bind_arrays, members_of


def simulate(
    table: Table, files: Mapping[str, str], inputs: Tensors, attrs: Mapping[str, Any], soc: str | None, auto_sync: bool
) -> Run:
    """With no `soc`, the call runs on the first chip that has its dtypes."""
    spec = table.spec
    check_soc(spec, soc)
    check_waivers(spec)
    call, arrays = bind_arrays(spec, inputs, attrs, soc)
    combination = next(each for each in spec.combinations if each.dtypes == call.dtypes and soc in (None, *each.socs))
    request = make_request(spec, call, combination, soc or first_modelled(spec, combination), arrays)
    model = open_model(table, files)
    plan = plan_one(model, request)
    outcome = model.launch(request, plan, Options(auto_sync=auto_sync, patience=patience_with(spec)))
    stats = outcome.stats.timed_by(functools.partial(model.time_host, request))
    return Run(output_arrays(spec, outcome.outputs), plan.variant.key, stats)


def check_soc(spec: Spec, soc: str | None) -> None:
    if soc is not None and soc not in spec.socs:
        raise CallError(f"{spec.op} is not built for {soc!r}; its `socs` are {', '.join(spec.socs)}")
    if soc is not None and soc not in SOCS:
        raise NotModelledError([Finding(spec.position("socs"), f"the chip {soc}", f"the model has {', '.join(SOCS)}")])


def first_modelled(spec: Spec, combination: Combination) -> str:
    soc = next((soc for soc in combination.socs if soc in SOCS), combination.socs[0])
    check_soc(spec, soc)
    return soc


def plan_one(model: Model, request: Request) -> Plan:
    (plan,) = model.plan([request])
    if isinstance(plan, Error):
        raise plan
    return plan


def make_request(spec: Spec, call: Call, combination: Combination, soc: str, arrays: Tensors | None = None) -> Request:
    inputs = {}
    for name, tensor in spec.inputs.items():
        shapes = members_of(tensor, call.shapes[name])
        data = members_of(tensor, arrays[name] if arrays else None) or [None] * len(shapes)
        dtype = tensor.dtype_in(call.dtypes)
        inputs[name] = tuple(
            Operand(dtype, tuple(shape), each, _strides(spec, name, each))
            for shape, each in zip(shapes, data, strict=True)
        )
    outputs = {}
    for name, tensor in spec.outputs.items():
        unknown = [()] * (len(call.members) if tensor.presence == "list" else 1)
        shapes = members_of(tensor, call.output_shapes.get(name)) or unknown
        outputs[name] = tuple(Operand(tensor.dtype_in(call.dtypes), shape) for shape in shapes)
    unshaped = frozenset(spec.outputs).difference(call.output_shapes)
    return Request(soc, combination, inputs, outputs, call.attrs, call.params, unshaped)


def _strides(spec: Spec, name: str, array: Any) -> tuple[int, ...] | None:
    """None for an array that is dense, or has to be made so: no framework passes strides that go backwards."""
    if not spec.inputs[name].type.strided or array is None or array.flags.c_contiguous:
        return None
    if any(stride < 0 or stride % array.itemsize for stride in array.strides):
        return None
    if name in spec.outputs and any(n > 1 and not stride for n, stride in zip(array.shape, array.strides, strict=True)):
        raise CallError(f"`{name}` is updated in place, so it cannot be a broadcast view")
    return tuple(stride // array.itemsize for stride in array.strides)


def output_arrays(spec: Spec, outputs: Operands) -> dict[str, Any]:
    return {
        name: [operand.data for operand in operands] if spec.outputs[name].presence == "list" else operands[0].data
        for name, operands in outputs.items()
    }
