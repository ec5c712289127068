"""A stage: one iteration space, and what is read, computed and written for each of its tiles.

A stage's values are Tensor nodes over leaves and steps of its own. In place of a shape, each has its level: it is a
whole tile, or one value for each row that the stage reduces.

| op | args | detail |
|---|---|---|
| `load` | | an Access |
| `ramp` (each element is its own index) | | a View |
| `pick` | an int32 index for each axis that the view sets aside | a Pick |
| `fold` (a tile to its rows) | x | `sum`, `max` or `min` |
| `fold`, relative to a pivot | x, the pivot | `squares` and `drift` (sums), or `index` (the least) |
| `spread` (rows to their tile) | x | |
| `state` (kept from tile to tile) | | what it stands for |
| `tally` (adds the tile's length) | a state | |
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from ascendgen.formula.graph import Host, Nodes, Tensor, walk
from ascendgen.lower.views import Buffer, View


class Schedule(IntEnum):
    """These numbers are in tiling keys, so they never change, and a new schedule takes the next."""

    FLAT = 0  # tensors of one shape, from end to end
    BROADCAST = 1  # any strides
    ROWS = 2  # a reduction whose rows fit in a tile
    STREAM = 3  # a core takes each of its rows in several tiles
    SPLIT = 4  # several cores share a row
    GATHER = 5
    COPY = 6
    MIXED = 7  # the schedules travel in the tiling data

    @property
    def constant(self) -> str:
        return f"SCH_{self.name}"


class Access(NamedTuple):
    buffer: Buffer
    view: View


class Index(NamedTuple):
    """Where the indices along one axis lie in the space. `ordered`: they are computed from positions alone."""

    view: View
    ordered: bool


class Pick(NamedTuple):
    source: Access
    indices: tuple[Index, ...]
    by_rows: bool  # whether one index can stand for a whole row of the source
    shared: bool  # whether the indices are computed from positions, and the same along the source's other axes


class Store(NamedTuple):
    target: Access
    value: Tensor
    per_row: bool


class Space(NamedTuple):
    shape: Host
    axes: Host | None = None  # those that are reduced


class Identity(NamedTuple):
    """A stage is a plain copy if each of its indices, of `length` elements, counts 0, 1, 2... up to `extent`."""

    picked: Host  # in terms of `schedules.position`
    length: Host
    extent: Host


class Stage(NamedTuple):
    name: str  # empty for a path's main stage
    space: Space
    stores: tuple[Store, ...]
    schedules: tuple[Schedule, ...]
    waits: bool  # for what other cores did in earlier stages
    identities: tuple[Identity, ...] = ()

    def all_nodes(self) -> Iterator[Tensor]:
        return walk(store.value for store in self.stores)

    def nodes(self, *ops: str) -> list[Tensor]:
        return [node for node in self.all_nodes() if node.op in ops]

    @property
    def twin_loads(self) -> list[list[Tensor]]:
        """Sets of slices of one tensor, which a single copy can serve if they lie close together."""
        by_buffer: dict[Buffer, list[Tensor]] = {}
        for load in self.nodes("load"):
            if not is_per_row(load) and any(step.method in ("Slice", "Pick") for step in access_of(load).view.steps):
                by_buffer.setdefault(access_of(load).buffer, []).append(load)
        return [loads for loads in by_buffer.values() if len(loads) > 1]

    @property
    def repeats_indices(self) -> bool:
        """Whether tiles can have the same indices, which are then worth working out only once."""
        picks = [node.detail for node in self.all_nodes() if isinstance(node.detail, Pick)]
        return bool(picks) and self.space.axes is None and all(pick.shared for pick in picks)


def row_level(nodes: Nodes) -> Host:
    return nodes.host("level", "ints", value="rows")


def tile_level(nodes: Nodes) -> Host:
    return nodes.host("level", "ints", value="tile")


def is_per_row(node: Tensor) -> bool:
    return node.shape.op == "level" and node.shape.value == "rows"


def access_of(node: Tensor) -> Access:
    """What a `load` or a `pick` reads."""
    assert isinstance(node.detail, Access | Pick)
    return node.detail.source if isinstance(node.detail, Pick) else node.detail
