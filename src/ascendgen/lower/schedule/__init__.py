"""The ways in which a stage can be walked. The host chooses among them from the shapes of a call.

A schedule's module builds kernels and says how the host plans them. Adding one is such a module, its runtime headers,
and a row here.
"""

from __future__ import annotations

from collections.abc import Callable

from ascendgen.ir.stage import Stage
from ascendgen.ir.values import Role, Values
from ascendgen.lower.schedule import attend, compress, contract, fold, map, repeat, scan, scatter, sort
from ascendgen.lower.schedule.operands import Scheduled
from ascendgen.lower.schedule.relayed import with_relay

_BY_ROLES: dict[Role, Callable[[Stage, Values], Scheduled]] = {
    Role.PARALLEL: map.schedule,
    Role.PARALLEL | Role.FOLDED: fold.schedule,
    Role.PARALLEL | Role.SCANNED: scan.schedule,
    Role.PARALLEL | Role.SORTED: sort.schedule,
    Role.PARALLEL | Role.COMPRESSED: compress.schedule,
    Role.PARALLEL | Role.SCATTERED: scatter.schedule,
    Role.PARALLEL | Role.CONTRACTED: contract.schedule,
    Role.PARALLEL | Role.FOLDED | Role.CONTRACTED: attend.schedule,
    Role.PARALLEL | Role.REPEATED: repeat.schedule,
    Role.PARALLEL | Role.FOLDED | Role.REPEATED: repeat.schedule,
}


def schedule(stage: Stage, values: Values) -> Scheduled:
    return with_relay(stage, _BY_ROLES[stage.space.roles](stage, values))
