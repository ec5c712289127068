"""An operator before it is printed."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ascendgen.base.errors import SpecError
from ascendgen.spec.model import Spec
from ascendgen.spec.names import collision
from ascendgen.variants import Table, prove
from ascendgen.variants.keys import check_key_count

if TYPE_CHECKING:
    from ascendgen.lower.operator import Lowered
    from ascendgen.lower.pto import Bodies


class Plan(NamedTuple):
    """For a generated kernel, `table.spec` is the equivalent hand-written spec."""

    table: Table
    lowered: Lowered | None
    pto: Bodies | None = None


def plan(spec: Spec) -> Plan:
    """Lowers the formula if the kernel is generated, and proves the dispatch. Raises SpecError."""
    if spec.backend == "pto":
        from ascendgen.emit.pto import list_instances, lower_file

        table = list_instances(spec)
        return Plan(table, None, lower_file(table.spec))
    if not spec.generates_kernel:
        return Plan(prove(spec), None)
    from ascendgen.lower.operator import lower

    check_key_count(spec)
    lowered = lower(spec)
    _refuse_schedule_names(spec, lowered.spec)
    return Plan(prove(lowered.spec), lowered)


def _refuse_schedule_names(spec: Spec, lowered: Spec) -> None:
    """The schedules' names stand beside the spec's own in the entry's tests."""
    schedules = [value for param in lowered.params.values() if param.kind == "schedule" for value in param.values]
    printed = {*spec.scope.constants, *spec.params, *spec.dtypes}
    names = [
        each.name for each in schedules if each.name in printed and spec.scope.constants.get(each.name) != each.number
    ]
    if names:
        raise SpecError(collision(name, spec.declared[name]) for name in names)
