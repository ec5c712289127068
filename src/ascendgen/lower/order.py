"""Putting a formula's stores into stages, and the stages in an order in which every update is safe."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ascendgen.formula.graph import Graph, walk
from ascendgen.ir.access import Access, GlobalTensor
from ascendgen.ir.stage import Space, Stage, Stages, Store
from ascendgen.ir.symbols import Symbols
from ascendgen.ir.values import Load, Position, Value, Values
from ascendgen.lower.decompose import decompose
from ascendgen.lower.fuse import varies_over
from ascendgen.lower.identities import identities
from ascendgen.lower.jobs import Job, Jobs
from ascendgen.lower.pieces import with_readable_pieces
from ascendgen.lower.spills import MOST_OPERANDS
from ascendgen.spec.model import Spec
from ascendgen.targets import Chip


class _Batch(NamedTuple):
    """The jobs of one stage. `depth` stages have to come before it."""

    depth: int
    space: Space
    jobs: list[Job]
    accesses: set[Access]


def stage_formula(spec: Spec, graph: Graph, values: Values, chips: Sequence[Chip]) -> Stages:
    """`graph` has no choice left but those between elementwise values."""
    outputs = decompose(graph.nodes, with_readable_pieces(graph.nodes, graph.outputs), chips)
    deferred: set[str] = set()
    while True:
        jobs = Jobs(spec, values, outputs, chips, deferred)
        batches = _batches(jobs.jobs, _depths(jobs.jobs, deferred))
        if not (unsafe := set(_unsafe_updates(spec, batches)) - deferred):
            break
        deferred |= unsafe
    writes_output = [any(job.store.target.tensor.kind == "output" for job in batch.jobs) for batch in batches]
    main = max(range(len(batches)), key=lambda place: (writes_output[place], place))
    symbols, stages = Symbols(), []
    for place, batch in enumerate(batches):
        stores = tuple(_stored_in(batch.space, job, values) for job in batch.jobs)
        is_one_whole = len(stores) == 1 and stores[0].target.view.keeps_order
        stages.append(
            Stage(
                "" if place == main else symbols.fresh(stores[0].name),
                batch.space,
                stores,
                waits=place > 0 and batch.depth > batches[place - 1].depth,
                reasons=() if place == main else tuple(dict.fromkeys(_reasons(batch, batches[main], jobs))),
                identities=identities(graph.nodes, batch.jobs[0].original) if is_one_whole else (),
            )
        )
    workspace = {tensor: node.shape for node, tensor in jobs.spilled.items()}
    return Stages(tuple(stages), workspace, graph.nodes.host("checks", "bool", *jobs.folds.checks))


def _depths(jobs: Sequence[Job], deferred: Collection[str]) -> list[int]:
    """How many stages must come before each job. One that nothing waits for is as late as others of its space."""
    writers: dict[GlobalTensor, list[int]] = {}
    for number, job in enumerate(jobs):
        writers.setdefault(job.store.target.tensor, []).append(number)
    needs = [[each for load in job.loads for each in writers.get(load.detail.tensor, ())] for job in jobs]
    depths = [0] * len(jobs)
    for number in walk(range(len(jobs)), needs.__getitem__):
        depths[number] = max((depths[each] + 1 for each in needs[number]), default=0)
    latest: dict[Space, int] = {}
    for job, depth in zip(jobs, depths, strict=True):
        latest[job.space] = max(depth, latest.get(job.space, 0))
    last = max(depths)
    for number, job in enumerate(jobs):
        tensor = job.store.target.tensor
        if tensor.kind == "output":
            depths[number] = last + 1 if tensor.name in deferred else latest[job.space]
    return depths


def _batches(jobs: Sequence[Job], depths: Sequence[int]) -> list[_Batch]:
    """A job that only maps joins a stage of its shape that does more."""
    placed = list(zip(depths, jobs, strict=True))
    hosts = {(depth, job.space.shape): job.space for depth, job in placed[::-1] if job.space.groups}
    groups: dict[tuple[int, Space], list[_Batch]] = {}
    for depth, job in placed:
        space = job.space if job.space.groups else hosts.get((depth, job.space.shape), job.space)
        accesses = {load.detail for load in job.loads}
        batches = groups.setdefault((depth, space), [])
        if not batches or len(batches[-1].jobs) + len(accesses | batches[-1].accesses) > MOST_OPERANDS:
            batches.append(_Batch(depth, space, [], set()))
        batches[-1].jobs.append(job)
        batches[-1].accesses.update(accesses)
    return sorted((batch for batches in groups.values() for batch in batches), key=lambda batch: batch.depth)


def _unsafe_updates(spec: Spec, batches: Sequence[_Batch]) -> Iterator[str]:
    """Outputs that would overwrite an element of their input before its last reader has it."""
    readers: dict[str, list[tuple[_Batch, Job, Load]]] = {name: [] for name in spec.inputs if name in spec.outputs}
    for batch in batches:
        for job in batch.jobs:
            for load in job.loads:
                readers.get(load.detail.tensor.name, []).append((batch, job, load))
    for batch in batches:
        for job in batch.jobs:
            tensor, view, _ = job.store.target
            is_in_order = view.keeps_order and not job.space.is_per_row(job.store.over)
            for other, reader, load in readers.get(tensor.name, ()) if tensor.kind == "output" else ():
                read = load.detail.view
                aligned = read.keeps_order and read.shape is view.shape and not reader.space.is_per_row(load.over)
                if other.depth >= batch.depth and not (other is batch and is_in_order and aligned and not load.args):
                    yield tensor.name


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
            yield f"`{tensor.name}` goes through the workspace: {jobs.reasons[tensor]}"
        elif job.space.shape is not main.space.shape:
            yield f"`{job.store.name}` is computed over another shape than the main stage"
        elif batch.space != main.space:
            yield f"`{job.store.name}` does not reduce the same axes as the main stage"
        elif batch.depth != main.depth:
            yield f"`{job.store.name}` and the main stage must not run together, as one updates an input in place"
        else:
            yield f"one stage takes at most {MOST_OPERANDS} tensors"
