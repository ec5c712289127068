"""Lowering every instance of a PTO spec, and refusing those that do not fit their chips."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.base.errors import CallError, Finding, SpecError
from ascendgen.formula import host
from ascendgen.formula.graph import Graph, Host, Tensor, walk
from ascendgen.formula.trace import trace_expression
from ascendgen.ir.buffers import MASK, Buffer, Kept, placed
from ascendgen.ir.kernel import Compute
from ascendgen.ir.plan import ScalarField
from ascendgen.ir.scalars import Variable
from ascendgen.ir.values import Held, Role, Value, Values
from ascendgen.lower.bodies import elementwise_value
from ascendgen.lower.legalise import casts
from ascendgen.lower.pto.builder import PtoBuilder
from ascendgen.lower.pto.layout import Input, Layout, lay_out
from ascendgen.lower.pto.shapes import HAS_COLUMNS, HAS_ROWS, WHOLE, as_matrix, bind_shapes, form_of, tile_bytes
from ascendgen.lower.scalar_fields import ScalarFields, field_dtype
from ascendgen.lower.spills import is_elementwise
from ascendgen.spec.model import Instance, Spec
from ascendgen.targets import CHIPS, Chip
from ascendgen.targets.pto import ROW_ALIGNMENT, target_of

_ELSEWHERE = "use `backend: ascendc`, or write the kernel by hand and name its file under `keep`"


class Body(NamedTuple):
    """What one instance runs. Instances that differ only in size share their `layout`."""

    instance: Instance
    chips: tuple[Chip, ...]
    layout: Layout
    scalars: Mapping[tuple[Host, DType], ScalarField]
    requirements: Mapping[Host, str]  # those of `require` that depend on attributes, with their text


Bodies = tuple[Body, ...]  # one for each instance


def lower_kernel(spec: Spec, reserved: Collection[str]) -> Bodies:
    """No value gets one of the `reserved` names. Raises SpecError."""
    graphs = [spec.graph(instance.dtypes, instance.params) for instance in spec.instances]
    if findings := [finding for graph in graphs for finding in _beyond_pto(spec, graph)]:
        raise SpecError(findings)
    read = {node.detail for graph in graphs for node in walk(graph.outputs.values()) if node.op == "input"}
    inputs = tuple(name for name in spec.inputs if name in read)
    shared: dict[tuple[object, ...], tuple[Layout, Mapping[tuple[Host, DType], ScalarField]]] = {}
    bodies = []
    for instance, graph in zip(spec.instances, graphs, strict=True):
        chips = chips_of(spec, instance)
        variant = (*instance.dtypes.values(), *graph.outputs.values())
        try:
            _check_shapes(spec, instance, graph)
            if variant not in shared:
                shared[variant] = _lower(spec, instance, graph, inputs, reserved)
            bodies.append(Body(instance, chips, *shared[variant], _requirements(spec, instance)))
            _check_fit(bodies[-1])
        except SpecError as error:
            findings += error.findings
    if findings:
        raise SpecError(findings)
    return tuple(bodies)


def chips_of(spec: Spec, instance: Instance) -> tuple[Chip, ...]:
    socs = (soc for each in spec.combinations if each.dtypes == instance.dtypes for soc in each.socs)
    return tuple(CHIPS[soc] for soc in dict.fromkeys(socs))


def _beyond_pto(spec: Spec, graph: Graph) -> Iterator[Finding]:
    for node in walk(graph.outputs.values()):
        origin = graph.nodes.origins.get(node)
        position = origin.position if origin else spec.position("compute")
        if node.op not in ("input", "broadcast_to") and not is_elementwise(node):
            is_new_axis = node.op == "subscript" and isinstance(node.detail, tuple) and "new" in node.detail
            hint = "to broadcast a column, declare it as in `T[R, 1]`" if is_new_axis else _ELSEWHERE
            what = "a subscript" if node.op == "subscript" else f"`{node.op.replace('narrow', 'split')}`"
            yield Finding(position, f"the PTO back end generates elementwise formulas, and {what} is not one", hint)
            return
        if node.dtype.bits == 64:
            position = spec.inputs[str(node.detail)].position if node.op == "input" else position
            hint = "keep to types of up to 32 bits, or use `backend: ascendc`"
            yield Finding(position, f"the PTO back end has no {node.dtype}", hint)
            return


def _lower(
    spec: Spec, instance: Instance, graph: Graph, inputs: Sequence[str], reserved: Collection[str]
) -> tuple[Layout, Mapping[tuple[Host, DType], ScalarField]]:
    def home(name: str, dtype: DType) -> Buffer:
        return placed(name, casts.stored_dtype(dtype), WHOLE, "", Kept())

    chips, values = chips_of(spec, instance), _values(graph)
    loads = {
        name: Input(home(f"{name}Tile", spec.inputs[name].dtype_in(instance.dtypes)), form_of(spec, spec.inputs[name]))
        for name in inputs
    }
    given = {value: loads[str(node.detail)].home for node, value in values.items() if node.op == "input"}
    stores = {
        name: home(f"{name}OutTile" if name in spec.inputs else f"{name}Tile", graph.outputs[name].dtype)
        for name in spec.outputs
    }
    results = tuple((buffer, values[graph.outputs[name]]) for name, buffer in stores.items())
    layout = lay_out(PtoBuilder(Compute(results, given, {}), chips).build(), loads, stores, target_of(chips), reserved)
    fields = ScalarFields(graph.nodes, {}, Variable(""))
    return layout, {(host, dtype): fields.field(host, field_dtype(dtype)) for host, dtype in layout.host_scalars()}


def _values(graph: Graph) -> dict[Tensor, Value]:
    """Every input is expanded to a whole tile, so shapes play no part."""
    nodes, values = graph.nodes, Values(graph.nodes)
    made: dict[Tensor, Value] = {}
    for node in walk(graph.outputs.values()):
        values.origin = nodes.origins.get(node)
        if node.op == "input":
            made[node] = values.make(Held, node.dtype, Role.PARALLEL, node).named(str(node.detail))
        elif node.op == "broadcast_to":
            made[node] = made[node.args[0]]
        else:
            made[node] = elementwise_value(values, node, [made[arg] for arg in node.args])
    return made


def _evaluate(spec: Spec, instance: Instance, node: Host) -> object:
    try:
        return host.evaluate(node, bind_shapes(spec, instance))
    except CallError as error:
        hint = "the last axis lies along the tile's columns and the others along its rows, whatever the attributes"
        raise SpecError.at(instance.position, f"the tensors do not fit this instance: {error}", hint) from None


def _check_shapes(spec: Spec, instance: Instance, graph: Graph) -> None:
    leaves = bind_shapes(spec, instance)
    rows, columns = instance.valid
    shapes = [(name, leaves["shape", name], form_of(spec, tensor)) for name, tensor in spec.inputs.items()]
    shapes += [(name, _evaluate(spec, instance, node.shape), WHOLE) for name, node in graph.outputs.items()]
    for name, shape, form in shapes:
        if as_matrix(shape) != (rows if form in HAS_ROWS else 1, columns if form in HAS_COLUMNS else 1):
            message = f"`{name}` has the shape {list(shape)}, which does not fill this instance's {rows} x {columns}"
            hint = "change `tile` or `valid`, or declare the input as in `T[R, C]`, `T[C]` or `T[R, 1]`"
            if name not in spec.inputs:
                hint = "only inputs can be a row or a column; give the output the full shape, or a spec of its own"
            raise SpecError.at(instance.position, message, hint)


def _requirements(spec: Spec, instance: Instance) -> dict[Host, str]:
    remaining = {}
    for source in spec.require:
        nodes, text = spec.graphs.nodes, " ".join(source.text.split())
        condition = trace_expression(spec.scope, source, nodes, "bool", dtypes=instance.dtypes, params=instance.params)
        if any(op == "attr" for op, _ in host.leaves(condition)):
            remaining[condition] = text
        elif not _evaluate(spec, instance, condition):
            raise SpecError.at(instance.position, f"this instance breaks the requirement `{text}`", "remove it")
    return remaining


def _bytes_needed(layout: Layout, instance: Instance) -> int:
    return sum(tile_bytes(slot.level, slot.dtype, instance) for slot in layout.slots)


def _check_fit(body: Body) -> None:
    instance, layout = body.instance, body.layout
    rows, columns = instance.tile
    dtypes = [tile.dtype for tile in layout.tiles if tile.level in HAS_COLUMNS and tile.dtype is not MASK]
    narrowest = min(dtypes, key=lambda dtype: dtype.size)
    if columns * narrowest.size % ROW_ALIGNMENT:
        unit = ROW_ALIGNMENT // narrowest.size
        message = f"a row of {columns} {narrowest} elements is not a multiple of {ROW_ALIGNMENT} bytes"
        wider = f"tile: [{rows}, {-(-columns // unit) * unit}], valid: {list(instance.valid)}"
        raise SpecError.at(instance.position, message, f"write `{wider}`")
    size = _bytes_needed(layout, instance)
    for chip in body.chips:
        if size > chip.ub_budget:
            message = f"this instance needs {size:,} bytes on chip, and {chip.name} has {chip.ub_budget:,}"
            fixed = _bytes_needed(layout, instance._replace(tile=(0, columns)))
            fitting = (chip.ub_budget - fixed) // ((size - fixed) // rows)
            hint = f"the most rows of this width that fit are {fitting:,}" if fitting > 0 else "use shorter rows"
            raise SpecError.at(instance.position, message, hint)
        if rows > (most := target_of([chip]).most_rows or rows):
            raise SpecError.at(instance.position, f"a tile has at most {most:,} rows on {chip.name}", "use longer rows")
