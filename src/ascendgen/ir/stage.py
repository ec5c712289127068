"""A stage: one iteration space, and what is read, computed and written for each of its tiles."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple, TypeVar

from ascendgen.formula.graph import Host, Tensor
from ascendgen.ir.access import Access, GlobalTensor
from ascendgen.ir.loop import Loop, Place
from ascendgen.ir.values import Role, Value, below

_Value = TypeVar("_Value", bound=Value)


class AxisGroup(NamedTuple):
    role: Role
    axes: Host | None = None  # None where the host finds them from the strides


class Space(NamedTuple):
    """Axes that are in none of the `groups` are parallel. The host merges each group's axes into runs.

    One with a `subject` is for that product, sort, write or loop alone.
    """

    shape: Host
    groups: tuple[AxisGroup, ...] = ()
    subject: Tensor | None = None

    @property
    def roles(self) -> Role:
        roles = Role.PARALLEL
        for group in self.groups:
            roles |= group.role
        return roles

    @property
    def stores_tiles(self) -> bool:
        """Whether each tile stores just its own elements, or those of its rows."""
        return self.subject is None or Role.REPEATED in self.roles

    def axes(self, role: Role) -> Host | None:
        return next((group.axes for group in self.groups if group.role == role), None)

    def is_per_row(self, over: Role) -> bool:
        return over == Role.PARALLEL and Role.FOLDED in self.roles


class Store(NamedTuple):
    name: str
    target: Access
    value: Value
    over: Role  # the groups that the target has
    column: tuple[int, int] | None = None  # its view's last step picks this place of that many along the last axis


class Identity(NamedTuple):
    """An index of `length` elements, which gathers nothing if it counts 0, 1, 2... up to `extent`."""

    indices: Host  # in terms of `plan.position`
    length: Host
    extent: Host


class Relay(NamedTuple):
    """`tensor` passes between a product and a vector stage while it is being written.

    The vector stage has `elements` in its space, in as many `rows` as read only their own part of the tensor.
    """

    tensor: GlobalTensor
    product: str  # the name of that stage
    rows: Host
    elements: Host


class Stage(NamedTuple):
    name: str  # empty for the main stage, whose schedule the tiling key names
    space: Space
    stores: tuple[Store, ...]
    waits: bool = False  # for what other cores did in earlier stages
    reasons: tuple[str, ...] = ()  # why it is not part of another
    identities: tuple[Identity, ...] = ()  # if all hold, the stage is a plain copy
    loops: tuple[Loop, ...] = ()  # around it, the outermost first
    takes: Relay | None = None
    gives: Relay | None = None

    @property
    def multiplies(self) -> bool:
        return Role.CONTRACTED in self.space.roles

    def all_values(self) -> Iterator[Value]:
        return below(store.value for store in self.stores)

    def values(self, kind: type[_Value]) -> list[_Value]:
        return [value for value in self.all_values() if isinstance(value, kind)]


class Stages(NamedTuple):
    """A formula's stages, in the order in which they run."""

    stages: tuple[Stage, ...]
    workspace: Mapping[GlobalTensor, Host]  # with each one's shape
    checks: Host  # what the host must make sure of, beyond the formula's own preconditions
    # Of what loops and the stages around them call inputs or outputs.
    places: Mapping[str, Place] = MappingProxyType({})
