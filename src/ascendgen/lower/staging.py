"""Cutting a formula into stages, and putting them in order."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import BOOL
from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Graph, Host, Tensor, walk
from ascendgen.formula.tensors import REDUCTIONS
from ascendgen.lower.fusion import TAKES, Fuser, stencils
from ascendgen.lower.local import LocalNodes
from ascendgen.lower.names import Names
from ascendgen.lower.schedules import identities, schedules_for
from ascendgen.lower.stage import Access, Space, Stage, Store, access_of
from ascendgen.lower.views import VIEWS, Buffer, BufferKind, Step, View
from ascendgen.spec.model import Spec
from ascendgen.targets import Chip

# Past this many tensors in one expression, part of it is spilled, so that a tile still fits on the chip.
_MOST_OPERANDS = 24


class Staged(NamedTuple):
    stages: tuple[Stage, ...]
    workspace: Mapping[Buffer, Host]  # with each one's shape
    checks: Host


class _Job(NamedTuple):
    """One store, before it is put in a stage."""

    space: Space
    store: Store
    reads: frozenset[Access]
    original: Tensor


def stage_formula(spec: Spec, graph: Graph, chips: Sequence[Chip]) -> Staged:
    """`graph` has no choice left but those between elementwise values."""
    unsafe: set[str] = set()
    while True:
        staging = _Staging(spec, graph, chips, unsafe)
        if not (found := staging.unsafe_updates()):
            return staging.finish()
        unsafe |= found


class _Staging:
    def __init__(self, spec: Spec, graph: Graph, chips: Sequence[Chip], deferred: set[str]) -> None:
        """`deferred` outputs are updated in place only after everything else has read their inputs."""
        self._spec = spec
        self._graph = graph
        self._nodes = graph.nodes
        self._local = LocalNodes(graph.nodes, chips)
        self._names = Names([*spec.inputs, *spec.outputs])
        self._spills: dict[Tensor, Buffer] = {}
        self._pending: list[tuple[Access, Tensor]] = []
        self._jobs: list[_Job] = []
        self._deferred = deferred

        outputs = self._local.without_long_folds(graph.outputs)
        inputs = {
            str(node.detail): self._buffer(str(node.detail), "input", node)
            for node in walk(outputs.values())
            if node.op == "input"
        }
        self._fuser = Fuser(self._local, inputs, stencils(outputs.values()) | _crowded(outputs), self._spill)
        for name, value in outputs.items():
            target = Access(self._buffer(name, "output", value), View.of(value.shape))
            if name in deferred:
                load = self._local.leaf(
                    "load", value.dtype, self._local.tile, target._replace(buffer=self._spill(value))
                )
                self._add(Space(value.shape), Store(target, load, False), value)
            else:
                self._pending.append((target, value))
        while self._pending:
            self._fuse(*self._pending.pop(0))
        self._groups = self._grouped()

    def _buffer(self, name: str, kind: BufferKind, node: Tensor) -> Buffer:
        declared = self._spec.outputs[name] if kind == "output" else None
        source = node
        while source.op in (*VIEWS, *TAKES, "concatenate"):
            source = source.args[0]
        if declared is None and source.op == "input":
            declared = self._spec.inputs[str(source.detail)]
        ctype = declared.dtype if declared and isinstance(declared.dtype, str) else node.dtype.ctype
        return Buffer(name, kind, node.dtype, "uint8_t" if node.dtype == BOOL else ctype)

    def _spill(self, node: Tensor) -> Buffer:
        if node not in self._spills:
            name = self._names.fresh(self._nodes.names.get(node) or _DESCRIPTIONS.get(node.op, "spilled"))
            self._spills[node] = self._buffer(name, "workspace", node)
            self._pending.append((Access(self._spills[node], View.of(node.shape)), node))
        return self._spills[node]

    def _fuse(self, target: Access, value: Tensor) -> None:
        if not target.view.steps and (inner := self._without_reshape(value)):
            self._pending.insert(0, (target._replace(view=View.of(inner.shape)), inner))
        elif pieces := list(self._pieces(target, value)):
            self._pending[:0] = pieces
        else:
            space, fused, per_row = self._fuser.fuse(value)
            self._add(space, Store(target, fused, per_row), value)

    def _add(self, space: Space, store: Store, original: Tensor) -> None:
        reads = frozenset(access_of(node) for node in walk([store.value]) if node.op in ("load", "pick"))
        self._jobs.append(_Job(space, store, reads, original))

    def _below_casts(self, value: Tensor) -> tuple[Tensor, list[Tensor]]:
        casts: list[Tensor] = []
        while value.op == "cast":
            casts.insert(0, value)
            value = value.args[0]
        return value, casts

    def _recast(self, value: Tensor, casts: Sequence[Tensor]) -> Tensor:
        for cast in casts:
            value = self._local.named_like(
                cast, self._nodes.tensor("cast", cast.dtype, value.shape, (value,), (), True)
            )
        return value

    def _without_reshape(self, value: Tensor) -> Tensor | None:
        """Dense memory has no shape, so a reshape just before a store does nothing."""
        inner, casts = self._below_casts(value)
        return self._recast(inner.args[0], casts) if inner.op == "reshape" else None

    def _pieces(self, target: Access, value: Tensor) -> Iterator[tuple[Access, Tensor]]:
        """The parts of a concatenation are stored one by one, each in its slice of the target."""
        inner, casts = self._below_casts(value)
        start = host.const(self._nodes, 0)
        for piece in inner.args if inner.op == "concatenate" else ():
            length = shapes.item(self._nodes, piece.shape, inner.hosts[0])
            step = Step("Slice", (inner.hosts[0], start, length, host.const(self._nodes, 1)))
            yield target._replace(view=target.view.then(piece.shape, step)), self._recast(piece, casts)
            start = host.apply(self._nodes, "add", start, length)

    def _depths(self) -> list[int]:
        """How many stages must come before each job. One that nothing waits for is as late as others of its space."""
        writers: dict[Buffer, list[int]] = {}
        for number, job in enumerate(self._jobs):
            writers.setdefault(job.store.target.buffer, []).append(number)
        needs = [[each for read in job.reads for each in writers.get(read.buffer, ())] for job in self._jobs]
        depths = [0] * len(self._jobs)
        changed = True
        while changed:
            deeper = [max((depths[each] + 1 for each in needed), default=0) for needed in needs]
            changed, depths = deeper != depths, deeper
        latest: dict[Space, int] = {}
        for job, depth in zip(self._jobs, depths, strict=True):
            latest[job.space] = max(depth, latest.get(job.space, 0))
        last = max(depths)
        for number, job in enumerate(self._jobs):
            buffer = job.store.target.buffer
            if buffer.kind == "output":
                depths[number] = last + 1 if buffer.name in self._deferred else latest[job.space]
        return depths

    def _grouped(self) -> list[tuple[int, Space, list[_Job]]]:
        placed = list(zip(self._depths(), self._jobs, strict=True))
        reducing = {(depth, job.space.shape): job.space for depth, job in placed[::-1] if job.space.axes}
        groups: dict[tuple[int, Space], list[list[_Job]]] = {}
        for depth, job in placed:
            space = job.space if job.space.axes else reducing.get((depth, job.space.shape), job.space)
            batches = groups.setdefault((depth, space), [[]])
            if (
                batches[-1]
                and len(batches[-1]) + len(job.reads.union(*(j.reads for j in batches[-1]))) > _MOST_OPERANDS
            ):
                batches.append([])
            batches[-1].append(job)
        ordered = sorted(groups.items(), key=lambda group: group[0][0])
        return [(depth, space, jobs) for (depth, space), batches in ordered for jobs in batches]

    def unsafe_updates(self) -> set[str]:
        """Outputs that would overwrite an element of their input before its last reader has it."""
        unsafe = set()
        for depth, _, jobs in self._groups:
            for store in (job.store for job in jobs):
                name, view = store.target.buffer.name, store.target.view
                if store.target.buffer.kind != "output" or name not in self._spec.inputs or name in self._deferred:
                    continue
                for other_depth, _, others in self._groups:
                    readers = [node for job in others for node in walk([job.store.value]) if _reads(node, name)]
                    same_tile = others is jobs and not store.per_row and view.keeps_order
                    aligned = all(_reads_in_order(node, view.shape, self._local.tile) for node in readers)
                    if readers and other_depth >= depth and not (same_tile and aligned):
                        unsafe.add(name)
        return unsafe

    def finish(self) -> Staged:
        names = Names([])
        main = max(range(len(self._groups)), key=lambda place: (self._writes_output(place), place))
        stages = []
        for place, (depth, space, jobs) in enumerate(self._groups):
            stores = tuple(job.store for job in jobs)
            name = "" if place == main else names.fresh(stores[0].target.buffer.name)
            waits = place > 0 and depth > self._groups[place - 1][0]
            found = identities(self._nodes, jobs[0].original) if len(jobs) == 1 else ()
            stage = Stage(name, space, stores, (), waits, found if stores[0].target.view.keeps_order else ())
            stages.append(stage._replace(schedules=schedules_for(self._nodes, stage)))
        checks = self._nodes.host("checks", "bool", *self._local.checks)
        return Staged(tuple(stages), {buffer: node.shape for node, buffer in self._spills.items()}, checks)

    def _writes_output(self, place: int) -> bool:
        return any(job.store.target.buffer.kind == "output" for job in self._groups[place][2])


_DESCRIPTIONS = {op: f"{op}_result" for op in REDUCTIONS} | {"concatenate": "joined"} | dict.fromkeys(TAKES, "taken")


def _reads(node: Tensor, name: str) -> bool:
    return node.op in ("load", "pick") and access_of(node).buffer.name == name


def _reads_in_order(node: Tensor, shape: Host, level: Host) -> bool:
    view = access_of(node).view
    return node.op == "load" and node.shape is level and view.keeps_order and view.shape is shape


def _crowded(outputs: Mapping[str, Tensor]) -> set[Tensor]:
    """Nodes to spill so that no expression reads too many tensors."""
    crowded: set[Tensor] = set()
    reads: dict[Tensor, frozenset[Tensor]] = {}
    for node in walk(outputs.values()):
        below = frozenset[Tensor]().union(*(reads[arg] for arg in node.args))
        if node.op == "input" or (len(below) == 1 and node.op in (*VIEWS, *TAKES)):
            below = frozenset([node])
        elif len(below) > _MOST_OPERANDS // 2:
            widest = max(node.args, key=lambda arg: len(reads[arg]))
            crowded.add(widest)
            reads[widest] = frozenset([widest])
            below = frozenset[Tensor]().union(*(reads[arg] for arg in node.args))
        reads[node] = below
    return crowded
