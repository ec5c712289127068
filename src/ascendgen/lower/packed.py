"""int4 has two elements to a byte. It is int8 between its load and its store, and only dense tiles are copied."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ascendgen.base.dtypes import INT4, INT8, DType
from ascendgen.base.errors import SpecError
from ascendgen.formula import host, tensors
from ascendgen.formula.graph import Graph, Host, Nodes, Tensor, walk
from ascendgen.formula.host_values import integer_range
from ascendgen.ir.access import Access
from ascendgen.ir.values import Role
from ascendgen.lower.extents import Extents
from ascendgen.lower.jobs import Job
from ascendgen.lower.rewriting import named_like, placed_like, rewritten
from ascendgen.lower.spills import copy_of
from ascendgen.lower.writes import unshaped
from ascendgen.spec.model import Spec


def refuse_packed_strides(spec: Spec) -> None:
    for declared in spec.tensors:
        if declared.type.strided and any(declared.dtype_in(each.dtypes) == INT4 for each in spec.combinations):
            raise SpecError.at(declared.type.position, "a packed tensor cannot be `strided`", "leave the word out")


def unpacked(graph: Graph) -> Graph:
    nodes, new = graph.nodes, dict[Tensor, Tensor]()
    order = list(walk(graph.outputs.values()))
    if not any(node.dtype == INT4 for node in order):
        return graph
    for node in order:
        args = tuple(new[arg] for arg in node.args)
        made = nodes.tensor(
            node.op, INT8 if node.dtype == INT4 else node.dtype, node.shape, args, node.hosts, node.detail
        )
        if node.dtype == INT4 and node.op == "input":
            made = _cast(nodes, node, INT8, node)
        elif node.dtype == INT4 and node.op == "cast":
            least, most = integer_range(INT4)
            made = placed_like(
                nodes, node, tensors.elementwise(nodes, "maximum", _cast(nodes, args[0], INT8, node), least)
            )
            made = tensors.elementwise(nodes, "minimum", made, most)
        elif node.op == "cast" and args[0].dtype == node.dtype == INT8:
            made = args[0]
        new[node] = named_like(nodes, node, made)

    def stored(root: Tensor) -> Tensor:
        """A store saturates by itself."""
        inner = unshaped(root)
        source = new[inner.args[0] if inner.op == "cast" else inner]
        return named_like(nodes, root, tensors.reshape(nodes, _cast(nodes, source, INT4, inner), root.shape))

    outputs = {name: stored(root) if root.dtype == INT4 else new[root] for name, root in graph.outputs.items()}
    return graph._replace(outputs=outputs)


def with_unpacked_copies(
    nodes: Nodes, outputs: Mapping[str, Tensor], jobs: Iterable[Job], extents: Extents
) -> Mapping[str, Tensor]:
    """A packed tensor that a stage cannot take as it is goes through a copy in int8. Mostly there is none."""
    awkward = set()
    for job in jobs:
        accesses = [(job.store.target, job.store.over), *((load.detail, load.over) for load in job.loads)]
        for access, over in (each for each in accesses if each[0].tensor.dtype == INT4):
            if not _is_dense(job, access, over) or not _has_whole_bytes(job, access, outputs, extents):
                awkward.add((access.tensor.kind, access.tensor.name))
    if not awkward:
        return outputs

    def copied(node: Tensor) -> Tensor:
        return copy_of(nodes, node) if node.op == "cast" and (node.args[0].op, node.args[0].detail) in awkward else node

    def through_a_copy(root: Tensor) -> Tensor:
        values = tensors.reshape(nodes, _cast(nodes, unshaped(root).args[0], INT8, root), root.shape)
        return _cast(nodes, copy_of(nodes, placed_like(nodes, root, values)), INT4, root)

    new = rewritten(nodes, outputs, copied)
    return {name: through_a_copy(root) if ("output", name) in awkward else root for name, root in new.items()}


def _is_dense(job: Job, access: Access, over: Role) -> bool:
    is_whole = not access.indices and access.view.keeps_order and access.view.shape is job.space.shape
    return is_whole and over == job.space.roles and not job.space.subject


def _has_whole_bytes(job: Job, access: Access, outputs: Mapping[str, Tensor], extents: Extents) -> bool:
    """The last extent of a packed tensor is even, and that of the space has to be."""
    own: Host = outputs[access.tensor.name].shape if access.tensor.kind == "output" else access.view.dense
    last = host.parts(job.space.shape)[-1:]
    is_even = bool(last) and last[0].type == "int" and all(factor % 2 == 0 for _, factor in extents.of(last[0]))
    return is_even or last == host.parts(own)[-1:]


def _cast(nodes: Nodes, x: Tensor, dtype: DType, original: Tensor) -> Tensor:
    return x if x.dtype == dtype else placed_like(nodes, original, nodes.tensor("cast", dtype, x.shape, (x,), (), True))
