"""Which jobs must run before which. A job may overwrite what it reads only if each tile reads just what it writes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from ascendgen.formula.graph import walk
from ascendgen.ir.access import GlobalTensor
from ascendgen.ir.values import Load
from ascendgen.lower.jobs import Job
from ascendgen.lower.overlap import Overlap


class Edge(NamedTuple):
    """Jobs by their numbers. With no `distance`, the two may share a stage."""

    before: int
    after: int
    distance: int
    overwrites: bool = False  # what the first reads


def memory_of(tensor: GlobalTensor) -> Hashable:
    return tensor.name, tensor.kind == "workspace"


def _age(tensor: GlobalTensor) -> int:
    return -1 if tensor.kind == "input" else tensor.version


class Dependencies:
    def __init__(self, jobs: Sequence[Job], overlap: Overlap) -> None:
        self._jobs = jobs
        self._overlap = overlap
        self._writers: dict[Hashable, list[int]] = defaultdict(list)
        for number, job in enumerate(jobs):
            self._writers[memory_of(job.store.target.tensor)].append(number)
        self.edges = list(dict.fromkeys(edge for number in range(len(jobs)) for edge in self._edges_of(number)))

    def in_a_circle(self) -> Job | None:
        """A job that overwrites what is still needed, whatever the order."""
        followers: dict[int, list[int]] = defaultdict(list)
        for edge in self.edges:
            followers[edge.before].append(edge.after)
        overwriting = sorted((edge for edge in self.edges if edge.overwrites), key=lambda edge: -edge.distance)
        reach = {edge.after: set(walk([edge.after], followers.__getitem__)) for edge in overwriting}
        for edge in overwriting:
            circle = {each for each in reach[edge.after] if edge.after in walk([each], followers.__getitem__)}
            if edge.before in circle and any(each.distance and {*each[:2]} <= circle for each in self.edges):
                return self._jobs[edge.after]
        return None

    def depths(self, least: Sequence[int]) -> list[int]:
        """How many stages must come before each job. There is no circle."""
        depths, has_grown = list(least), True
        while has_grown:
            has_grown = False
            for before, after, distance, _ in self.edges[::-1]:
                if depths[after] < depths[before] + distance:
                    depths[after], has_grown = depths[before] + distance, True
        return depths

    def _edges_of(self, number: int) -> Iterator[Edge]:
        job = self._jobs[number]
        written = job.store.target
        for other in self._writers[memory_of(written.tensor)]:
            earlier = self._jobs[other].store.target
            if _age(earlier.tensor) < _age(written.tensor) and not self._overlap.are_apart(earlier.view, written.view):
                yield Edge(other, number, 1)
        for load in job.loads:
            writers = self._writers.get(memory_of(load.detail.tensor), [])
            twins = [other for other in writers if self._reads_in_step(job, load, self._jobs[other])]
            for other in writers:
                target = self._jobs[other].store.target
                is_later = _age(target.tensor) > _age(load.detail.tensor)
                if is_later and other in twins:
                    yield Edge(number, other, 0, overwrites=True)
                elif not any(self._are_apart(twin, other) for twin in twins):
                    yield Edge(number, other, 1, overwrites=True) if is_later else Edge(other, number, 1)

    def _reads_in_step(self, reader: Job, load: Load, writer: Job) -> bool:
        """Whether, in one stage, the load and the store would have the same elements in each tile."""
        target = writer.store.target
        if load.args or reader.space.shape is not writer.space.shape:
            return False
        if reader.space.subject is not writer.space.subject or not reader.space.stores_tiles:
            return False
        are_tiles = not reader.space.is_per_row(load.over) and not writer.space.is_per_row(writer.store.over)
        return are_tiles and self._overlap.are_same(load.detail.view, target.view)

    def _are_apart(self, first: int, second: int) -> bool:
        """The stores that make one version are its parts."""
        a, b = (self._jobs[number].store.target for number in (first, second))
        return first != second and (a.tensor == b.tensor or self._overlap.are_apart(a.view, b.view))
