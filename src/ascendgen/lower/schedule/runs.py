"""How many runs a stage's space can have. Its plan holds no more than that."""

from __future__ import annotations

from collections.abc import Sequence

from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Nodes
from ascendgen.ir.access import AxisSet, View
from ascendgen.ir.stage import Stage
from ascendgen.ir.values import Load, Position, Role
from ascendgen.targets import runtime


def most_runs(stage: Stage, nodes: Nodes) -> int:
    """Into how many runs the axes of any call merge, as far as the declared shapes tell."""
    shape, axes = stage.space.shape, next((group.axes for group in stage.space.groups), None)
    parts = host.parts(shape)
    most = min(runtime.MAX_RUNS, max(len(parts), 1)) if shapes.static_rank(shape) is not None else runtime.MAX_RUNS
    if (Role.SCATTERED | Role.REPEATED | Role.CONTRACTED) & stage.space.roles:
        return most
    if axes is None or axes.type == "none":
        named: Sequence[Host] = ()
    elif all(axis.type == "int" for axis in host.parts(axes)):
        named = host.parts(axes)
    else:
        return most
    rows = [shapes.reduced(nodes, shape, axes, keep) for keep in (True, False)] if axes else []
    views = [(store.target.view, store.over) for store in stage.stores if not stage.space.subject]
    for value in stage.all_values():
        if isinstance(value, Position):
            views.append((value.detail, value.over))
        elif isinstance(value, Load):
            views += [(view, value.over) for view in (value.detail.view, *(each.view for each in value.detail.indices))]
    uneven = [
        (view, over)
        for view, over in views
        if not (view.keeps_order and (view.shape in rows if stage.space.is_per_row(over) else view.shape is shape))
        and [step.method for step in view.steps] != ["WithinRows"]
    ]
    fixed = next((place for place, part in enumerate(parts[::-1]) if part.type != "int"), len(parts))
    inside_runs = [axis for axis in named if not _is_among_last(axis, fixed)]
    if not uneven:  # each folded axis can cut a run in three, but the last only in two
        most = min(most, 2 * len(named) + 1 - any(host.constant(axis) == -1 for axis in named))
    if all(_keeps_runs(view, parts, fixed) and not stage.space.is_per_row(over) for view, over in uneven):
        most = min(most, max(len(parts), 1) + 2 * len(inside_runs))
    return most


def _is_among_last(axis: Host | AxisSet, count: int) -> bool:
    return isinstance(axis, Host) and axis.op == "const" and -count <= axis.value < 0


def _keeps_runs(view: View, parts: Sequence[Host], fixed: int) -> bool:
    """Whether it has each `...` of the space whole and dense, or not at all. The last `fixed` parts are single axes."""
    shapes_seen = [view.dense]
    for step in view.steps:
        if step.method == "BroadcastTo" and isinstance(wide := step.arguments[0], Host):
            shapes_seen.append(wide)
        elif not (step.method == "Slice" and _is_among_last(step.arguments[0], fixed)):
            return False
    return all(
        len(host.parts(each)) <= len(parts)
        and all(
            own is part or own.type == part.type == "int"
            for own, part in zip(host.parts(each)[::-1], parts[::-1], strict=False)
        )
        for each in shapes_seen
    )
