"""Putting a formula's stores into stages, and the stages in an order in which every update is safe."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import FLOAT32
from ascendgen.formula.graph import Graph, Tensor, walk
from ascendgen.formula.trace import trace_expression
from ascendgen.ir.access import Access
from ascendgen.ir.stage import Space, Stage, Stages, Store
from ascendgen.ir.symbols import Symbols
from ascendgen.ir.values import Load, Position, Role, Value, Values
from ascendgen.lower.decompose import decompose
from ascendgen.lower.dependencies import Dependencies, memory_of
from ascendgen.lower.extents import Extents
from ascendgen.lower.identities import identities
from ascendgen.lower.jobs import Job, Jobs
from ascendgen.lower.overlap import Overlap
from ascendgen.lower.own_strides import OwnStrides
from ascendgen.lower.packed import with_unpacked_copies
from ascendgen.lower.pieces import with_readable_pieces
from ascendgen.lower.products import with_cube_products
from ascendgen.lower.spaces import varies_over
from ascendgen.lower.spills import MOST_OPERANDS
from ascendgen.lower.writes import WRITES, Chains, with_strided_regions
from ascendgen.spec.model import Spec
from ascendgen.targets import Chip

_TAKE_MAPS = (Role.PARALLEL | Role.FOLDED, Role.PARALLEL | Role.SCANNED)


class _Batch(NamedTuple):
    """The jobs of one stage. `depth` stages have to come before it."""

    depth: int
    space: Space
    jobs: list[Job]
    accesses: set[Access]


def stage_formula(spec: Spec, graph: Graph, values: Values, chips: Sequence[Chip]) -> Stages:
    """`graph` has no choice left but those between elementwise values."""
    nodes = graph.nodes
    outputs = decompose(nodes, with_readable_pieces(nodes, with_strided_regions(nodes, graph.outputs)), chips)
    required = (trace_expression(spec.scope, each, nodes, "bool") for each in spec.require)
    extents = Extents(nodes, required, walk(outputs.values()))
    strided = [name for name, tensor in spec.inputs.items() if tensor.type.strided]
    outputs, overlap = with_cube_products(nodes, extents.unified(outputs), strided), Overlap(extents)
    strides = OwnStrides(spec, nodes, extents)
    deferred: set[Tensor] = set()
    isolated: set[Tensor] = set()
    while True:
        jobs = Jobs(spec, values, outputs, chips, Chains(outputs, spec.inputs, isolated), overlap, deferred)
        accesses = (each for job in jobs.jobs for each in (job.store.target, *(load.detail for load in job.loads)))
        copied = with_unpacked_copies(nodes, strides.with_dense_copies(outputs, accesses), jobs.jobs, extents)
        if copied is not outputs:
            outputs, deferred, isolated = copied, set(), set()
            continue
        batches = _in_order([job for job in jobs.jobs if not _changes_nothing(job, overlap)] or jobs.jobs, overlap)
        if not isinstance(batches, Job):
            break
        # A copy of what it stores is the cheaper remedy, and then a copy of the tensor that it stores into.
        assert batches.cause not in deferred & isolated
        isolated |= deferred & {batches.cause}
        deferred ^= {batches.cause}
    writes_output = [any(job.store.target.tensor.kind == "output" for job in batch.jobs) for batch in batches]
    main = max(range(len(batches)), key=lambda place: (writes_output[place], place))
    symbols, stages = Symbols(), []
    for place, (batch, waits) in enumerate(zip(batches, _waits(batches), strict=True)):
        stores = tuple(_stored_in(batch.space, job, values) for job in batch.jobs)
        is_one_whole = len(stores) == 1 and stores[0].target.view.keeps_order
        stages.append(
            Stage(
                "" if place == main else symbols.fresh(stores[0].name),
                batch.space,
                stores,
                waits=waits,
                reasons=() if place == main else tuple(dict.fromkeys(_reasons(batch, batches[main], jobs))),
                identities=identities(graph.nodes, batch.jobs[0].original) if is_one_whole else (),
            )
        )
    return Stages(
        tuple(strides.applied(stage, values) for stage in stages),
        jobs.workspace,
        graph.nodes.host("checks", "bool", *jobs.folds.checks),
    )


def _changes_nothing(job: Job, overlap: Overlap) -> bool:
    """Whether it stores part of an input where that already is."""
    value, target = job.store.value, job.store.target
    if value.op == "cast" and value.args[0].op == "cast" and value.dtype.is_float and value.args[0].dtype == FLOAT32:
        value = value.args[0].args[0]
    if not isinstance(value, Load) or value.args or value.detail.tensor.kind != "input":
        return False
    source = value.detail
    is_whole = job.cause.op not in WRITES and memory_of(source.tensor) == memory_of(target.tensor)
    return is_whole and overlap.are_same(source.view, target.view)


def _in_order(jobs: Sequence[Job], overlap: Overlap) -> list[_Batch] | Job:
    """Or a job that would overwrite an element before its last reader has it."""
    dependencies = Dependencies(jobs, overlap)
    while (culprit := dependencies.in_a_circle()) is None:
        depths = dependencies.depths([0] * len(jobs))
        latest: dict[Space, int] = {}
        for job, depth in zip(jobs, depths, strict=True):
            latest[job.space] = max(depth, latest.get(job.space, 0))
        # One that nothing waits for is as late as others of its space.
        awaited = {edge.before for edge in dependencies.edges if edge.distance}
        depths = dependencies.depths([0 if at in awaited else latest[job.space] for at, job in enumerate(jobs)])
        batches = _batches(jobs, depths)
        homes = {id(job): batch for batch in batches for job in batch.jobs}
        racing = [
            edge
            for edge in dependencies.edges
            if depths[edge.before] == depths[edge.after]
            and homes[id(jobs[edge.before])] is not homes[id(jobs[edge.after])]
        ]
        if not racing:
            return batches
        dependencies.edges = [edge._replace(distance=1) if edge in racing else edge for edge in dependencies.edges]
    return culprit


def _waits(batches: Sequence[_Batch]) -> Iterator[bool]:
    """A load may take in the gaps between its elements, so it does not run beside another stage's stores either."""
    read: set[Hashable] = set()
    written: set[Hashable] = set()
    for place, batch in enumerate(batches):
        reads = {memory_of(access.tensor) for access in batch.accesses}
        writes = {memory_of(job.store.target.tensor) for job in batch.jobs}
        waits = place > 0 and (batch.depth > batches[place - 1].depth or bool(reads & written or writes & read))
        read, written = (reads, writes) if waits else (read | reads, written | writes)
        yield waits


def _batches(jobs: Sequence[Job], depths: Sequence[int]) -> list[_Batch]:
    """A job that only maps joins a stage of its shape that does more."""
    placed = list(zip(depths, jobs, strict=True))
    hosts = {(depth, job.space.shape): job.space for depth, job in placed[::-1] if job.space.roles in _TAKE_MAPS}
    groups: dict[tuple[int, Space], list[_Batch]] = {}
    for depth, job in placed:
        space = job.space if job.space.groups else hosts.get((depth, job.space.shape), job.space)
        accesses = {load.detail for load in job.loads}
        batches = groups.setdefault((depth, space), [])
        is_alone = space.subject and not (Role.SORTED | Role.REPEATED) & space.roles
        if not batches or is_alone or len(batches[-1].jobs) + len(accesses | batches[-1].accesses) > MOST_OPERANDS:
            batches.append(_Batch(depth, space, [], set()))
        batches[-1].jobs.append(job)
        batches[-1].accesses.update(accesses)
    return sorted((batch for batches in groups.values() for batch in batches), key=lambda batch: batch.depth)


def _stored_in(space: Space, job: Job, values: Values) -> Store:
    if job.space == space:
        return job.store

    def moved(value: Value, operands: Sequence[Value]) -> Value | None:
        if isinstance(value, Position):
            return values.make(Position, value.dtype, varies_over(space, value.detail.shape), value.detail)
        if isinstance(value, Load):
            over = space.roles if operands else varies_over(space, value.detail.view.shape)
            return values.make(Load, value.dtype, over, value.detail, *operands, op=value.op)
        return values.apply(value.op, value.dtype, *operands, detail=value.detail) if operands else value

    return job.store._replace(value=values.rebuilt([job.store.value], moved)[job.store.value], over=space.roles)


def _reasons(batch: _Batch, main: _Batch, jobs: Jobs) -> Iterator[str]:
    for job in batch.jobs:
        tensor = job.store.target.tensor
        if tensor.kind == "workspace":
            yield f"`{tensor.name}` goes through the workspace: {jobs.reasons[tensor.name]}"
        elif batch.space.subject or main.space.subject:
            yield "a product, a sort, a selection, a loop or a write by index has a stage to itself"
        elif job.space.shape is not main.space.shape:
            yield f"`{job.store.name}` is computed over another shape than the main stage"
        elif batch.space != main.space:
            yield f"`{job.store.name}` does not go along the same axes as the main stage"
        elif batch.depth != main.depth:
            yield f"`{job.store.name}` and the main stage must not run together, as one overwrites what the other uses"
        else:
            yield f"one stage takes at most {MOST_OPERANDS} tensors"
