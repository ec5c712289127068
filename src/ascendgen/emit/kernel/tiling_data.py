"""The tiling struct of a generated kernel. It has every field that any variant needs."""

from __future__ import annotations

from collections.abc import Iterator

from ascendgen.base.errors import SpecError
from ascendgen.base.naming import upper_camel
from ascendgen.emit.kernel.features import FLAT_SCHEDULES, is_tiled
from ascendgen.lower import Lowered
from ascendgen.lower.kernels import Mode, has_lists
from ascendgen.lower.programs import Compiled
from ascendgen.lower.stage import Schedule, Stage
from ascendgen.lower.views import Buffer
from ascendgen.spec.model import Spec

_PLAN_TYPES = {"Taker": "TakeTiling", "Spreader": "ArrangeTiling"}
_SHORT_TYPES = ("float", "int32_t", "uint32_t")
_LONG_TYPES = ("int64_t", "uint64_t")
# The struct is copied to each core's stack, which has 32 KiB.
_MOST_BYTES = 24 * 1024
_MOST_MEMBERS = 64
# The most that each struct of plan_types.h.j2 takes. The header asserts the total.
_PLAN_BYTES = {
    "FlatTiling": 32, "SpaceTiling": 232, "ArrangeTiling": 72, "OperandTiling": 200, "ReduceTiling": 80,
    "TakeTiling": 288,
}  # fmt: skip


def member_struct(spec: Spec) -> str:
    """The struct with the plan for one call, or for one member of the lists."""
    return "MemberTiling" if has_lists(spec) else spec.tiling.struct


def plan_prefix(stage: Stage) -> str:
    return f"{stage.name}Stage." if stage.name else ""


def workspace_field(buffer: Buffer) -> str:
    return f"{buffer.name}At"


def schedule_travels(mode: Mode, stage: Stage) -> bool:
    """Whether the tiling data says which schedule a stage has."""
    return len(stage.schedules) > 1 and (bool(stage.name) or mode.schedules == (Schedule.MIXED,))


def tiling_structs(lowered: Lowered) -> dict[str, object]:
    """`structs` inside the operator's namespace, and the `fields` of the registered struct."""
    structs: dict[str, dict[str, str]] = {}
    fields: dict[str, str] = {}
    for mode in lowered.modes:
        for path in (path for kernel in mode.kernels for variant in kernel.variants for path in variant.paths):
            for compiled in path.stages:
                owner = fields
                if name := compiled.stage.name:
                    fields[f"{name}Stage"] = struct = f"{upper_camel(name)}StageTiling"
                    owner = structs.setdefault(struct, {})
                owner.update(_stage_fields(mode, compiled))
            fields |= {workspace_field(buffer): "int64_t" for buffer in path.workspace}
            fields |= {field.name: field.ctype for field in path.fields}
            fields |= {"path": "int32_t"} if path.decisions else {}
    sizes = dict(_PLAN_BYTES)
    for struct, members in (*structs.items(), ("", fields)):
        sizes[struct] = sum(sizes.get(ctype, 8) for ctype in members.values())
    fitting = (_MOST_BYTES - 8) // sizes[""]
    if not fitting:
        message = f"this formula's plans take {sizes['']:,} bytes, and a kernel's stack has room for {_MOST_BYTES:,}"
        raise SpecError.at(lowered.spec.position("compute"), message, "split it into two operators")
    if has_lists(lowered.spec):
        structs["MemberTiling"] = fields
        fields = {f"members[{lowered.spec.namespace}::MAX_MEMBERS]": "MemberTiling", "memberCount": "int32_t"}
    scope = f"{lowered.spec.namespace}::"
    return {
        "structs": {name: _in_order(members, "") for name, members in structs.items()},
        "fields": _in_order(fields, scope),
        "most_members": min(fitting, _MOST_MEMBERS),
        "most_bytes": _MOST_BYTES if structs else None,
    }


def _stage_fields(mode: Mode, compiled: Compiled) -> Iterator[tuple[str, str]]:
    if any(schedule in FLAT_SCHEDULES for schedule in compiled.stage.schedules):
        yield "flat", "FlatTiling"
    if is_tiled(compiled):
        yield "space", "SpaceTiling"
        yield from ((each.field, _PLAN_TYPES.get(each.role, "OperandTiling")) for each in compiled.members.operands)
    if compiled.members.totals:
        yield "reduce", "ReduceTiling"
    if schedule_travels(mode, compiled.stage):
        yield "schedule", "int32_t"


def _in_order(fields: dict[str, str], scope: str) -> dict[str, str]:
    """Widest first, which leaves no padding between fields."""
    ordered = sorted(fields.items(), key=lambda field: field[1] in (*_SHORT_TYPES, "ArrangeTiling"))
    return {name: ctype if ctype in _SHORT_TYPES + _LONG_TYPES else scope + ctype for name, ctype in ordered}
