"""Outputs whose size comes from the data. The kernel reports their shapes in one more output, as CANN asks."""

from __future__ import annotations

from ascendgen.base.dtypes import INT32
from ascendgen.base.errors import SpecError
from ascendgen.formula import host, shapes, tensors
from ascendgen.formula.graph import Graph, Host, Nodes, Tensor
from ascendgen.formula.scope import MAX_RANK, TensorType
from ascendgen.ir.symbols import Symbols
from ascendgen.lower.rewriting import all_placed
from ascendgen.spec import model

_WORDS = 2 * (1 + MAX_RANK)  # the rank and the extents, in 64 bits each
_HAS_LONG_WORDS = -(2**31)  # a bit beside the rank


def with_shape_argument(spec: model.Spec) -> model.Spec:
    """The entry point takes that output before its workspace."""
    sized = spec.sized_by_data
    for tensor in (spec.outputs[name] for name in sized):
        if tensor.presence == "list" or tensor.name in spec.inputs:
            message = f"the size of `{tensor.name}` comes from the data, so it must be one new tensor"
            raise SpecError.at(tensor.position, message, "keep the whole tensor, and mask it with `where`")
    if not sized or len(spec.entry.trailing_args) > 2:
        return spec
    name = Symbols([*spec.entry.args, *spec.inputs, *spec.outputs]).fresh("shapes")
    return spec._replace(entry=spec.entry._replace(trailing_args=(name, *spec.entry.trailing_args)))


def with_reported_shapes(spec: model.Spec, graph: Graph) -> tuple[model.Spec, Graph]:
    """An operator with no `trim`. Each such output is dense in its true shape, at the start of its room."""
    if not spec.sized_by_data:
        return spec, graph
    nodes, outputs, reports = graph.nodes, dict(graph.outputs), []
    for name in spec.sized_by_data:
        root = outputs[name]
        extents = _extents(nodes, root.shape)
        if root.op == "trim":
            outputs[name] = _dense(nodes, root)
            axis = shapes.axis(nodes, root.hosts[0], shapes.rank(nodes, root.shape))
            is_length = tensors.elementwise(nodes, "equal", tensors.arange(nodes, _WORDS), _word_of(nodes, axis))
            extents = tensors.elementwise(nodes, "where", is_length, root.args[1], extents)
        reports.append(extents)
    name = spec.entry.trailing_args[0]
    outputs[name] = tensors.concatenate(nodes, reports, 0) if len(reports) > 1 else reports[0]
    for root in outputs.values():
        all_placed(nodes, graph.outputs[spec.sized_by_data[0]], root)
    declared = model.Tensor(name, INT32, TensorType("required", INT32.name, None, spec.position("outputs")))
    return spec._replace(outputs={**spec.outputs, name: declared}), graph._replace(outputs=outputs)


def _word_of(nodes: Nodes, axis: Host | int) -> Host:
    return host.apply(nodes, "add", host.apply(nodes, "multiply", axis, 2), 2)


def _extents(nodes: Nodes, shape: Host) -> Tensor:
    places, padded = tensors.arange(nodes, _WORDS), host.pack(nodes, shape, *[0] * MAX_RANK)
    rank = shapes.static_rank(shape)
    words = {host.const(nodes, 0): host.apply(nodes, "add", shapes.rank(nodes, shape), _HAS_LONG_WORDS)}
    words |= {_word_of(nodes, axis): shapes.item(nodes, padded, axis) for axis in range(rank or MAX_RANK)}
    result = tensors.scalar(nodes, 0, INT32)
    for place, word in words.items():
        result = tensors.elementwise(nodes, "where", tensors.elementwise(nodes, "equal", places, place), word, result)
    return result


def _dense(nodes: Nodes, trim: Tensor) -> Tensor:
    (x, length), (axis,) = trim.args, trim.hosts
    if host.constant(axis) in (0, -(shapes.static_rank(x.shape) or 0)):
        return x
    counts = tensors.elementwise(nodes, "less", tensors.positions(nodes, x.shape, axis), length)
    flat = host.pack(nodes, shapes.size(nodes, x.shape))
    elements, mask = (tensors.reshape(nodes, tensors.broadcast_to(nodes, each, x.shape), flat) for each in (x, counts))
    return tensors.reshape(nodes, tensors.compress(nodes, elements, mask, 0).args[0], x.shape)
