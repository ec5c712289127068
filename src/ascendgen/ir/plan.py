"""The host's plan: what it works out for each call, and hands to the runtime's planners."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, Union

from ascendgen.base.dtypes import DType
from ascendgen.formula.graph import Host, Nodes
from ascendgen.ir.access import AxisSet, GlobalTensor, View
from ascendgen.ir.kernel import Schedule, TypeArgument
from ascendgen.ir.stage import Identity
from ascendgen.targets.runtime import Component, Struct

# Alternatives, each a dtype for some of the variables. No alternative means "otherwise".
DTypeTest = tuple[tuple[tuple[str, DType], ...], ...]


class ScalarField(NamedTuple):
    """A member of the tiling data, which the host sets to `static_cast<ctype>(host)`."""

    name: str
    ctype: str
    host: Host


class PlanField(NamedTuple):
    """A member of a stage's part of the tiling data, which a planner fills."""

    name: str
    struct: Struct
    axes: tuple[int, ...] = ()  # the struct's arguments after the stage's runs


class ElementBytes(NamedTuple):
    """The sum of the sizes of these types, some of which may be dtype variables."""

    ctypes: tuple[str, ...]


class Record(NamedTuple):
    struct: str
    fields: tuple[tuple[str, PlanArgument], ...]


class WorkOf(NamedTuple):
    """The `Work` of the kernel for a schedule, which is known once that is allocated."""

    schedule: Schedule


class Either(NamedTuple):
    """`then` for these dtypes or, with no test, on the 950."""

    test: DTypeTest
    then: PlanArgument
    otherwise: PlanArgument


PlanArgument = Union[int, Host, View, AxisSet, PlanField, ElementBytes, Record, WorkOf, Either]  # noqa: UP007


class Request(NamedTuple):
    """A call of one of the planner's methods."""

    method: str
    arguments: tuple[PlanArgument, ...]
    types: tuple[TypeArgument, ...] = ()


class Option(NamedTuple):
    """One way to plan a stage. The host takes the first whose conditions hold.

    The planner is made from its `field`, the launch's resources and its `arguments`. After `Finish`, the stage has the
    first of the `outcomes` whose method of the planner returns true; the last has none.
    """

    conditions: tuple[Host | Identity, ...]
    planner: Component
    types: tuple[TypeArgument, ...]
    field: PlanField
    arguments: tuple[PlanArgument, ...]
    requests: tuple[Request, ...]
    outcomes: tuple[tuple[str, Schedule], ...]
    uses_threads: bool = False  # where the chip has SIMT

    @property
    def fields(self) -> list[PlanField]:
        arguments = [argument for request in self.requests for argument in request.arguments]
        return [self.field, *(each for each in arguments if isinstance(each, PlanField))]


class StagePlan(NamedTuple):
    name: str
    shape: Host
    runs: int
    options: tuple[Option, ...]
    travels: bool = False  # its schedule is in the tiling data, and not in the key


class PathPlan(NamedTuple):
    """For calls in which the host's conditions come out as `decisions` says."""

    decisions: tuple[tuple[Host, bool], ...]
    checks: Host
    scalars: tuple[ScalarField, ...]
    workspace: tuple[tuple[GlobalTensor, Host], ...]
    stages: tuple[StagePlan, ...]


class ModePlan(NamedTuple):
    params: Mapping[str, int]
    nodes: Nodes  # with the names that this mode's statements give
    by_dtypes: tuple[tuple[DTypeTest, tuple[PathPlan, ...]], ...]
    schedules: tuple[Schedule, ...]  # that its keys name
    waiting: tuple[Schedule, ...]  # those of them under which cores wait for each other
    multiplies: bool = False  # a block is then a cube core and two vector cores


class TilingStruct(NamedTuple):
    """A field's type is a dtype's ctype, a struct of the runtime, or another of these."""

    name: str
    runs: int
    fields: tuple[tuple[str, str | PlanField | TilingStruct], ...]


class HostPlan(NamedTuple):
    modes: tuple[ModePlan, ...]
    tiling: TilingStruct  # for a call, or for one member of the lists
    most_members: int | None  # None if the operator takes no lists
    most_bytes: int


def position(nodes: Nodes) -> Host:
    """The place in an index, as the host walks along it."""
    return nodes.host("field", "int", value="position")


def stage_field(stage: str) -> str:
    """The member of the tiling data that holds a stage's fields. The main stage has them at the top."""
    return f"{stage}Stage" if stage else ""


def workspace_field(tensor: GlobalTensor) -> str:
    return f"{tensor.name}At"
