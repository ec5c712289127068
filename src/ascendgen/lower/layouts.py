"""Where the axes of a dense tensor end up in a view, as far as that is known before the call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ascendgen.formula import host
from ascendgen.formula.graph import Host
from ascendgen.ir.access import View, ViewStep

_AXES_OF_A_RUN = 2  # any number would do


class Source(NamedTuple):
    """An axis of a view steps along this `axis` of the dense tensor, counted from the end."""

    axis: int
    is_dense: bool = True  # it takes every element, forwards
    in_window: bool = False


def assumed_rank(shape: Host) -> int:
    return sum(1 if part.type == "int" else _AXES_OF_A_RUN for part in host.parts(shape))


def since_reshape(view: View) -> View:
    """The same view, of the tensor in the last shape in which it was still dense."""
    for place in reversed(range(len(view.steps))):
        method, arguments = view.steps[place]
        is_dense = view._replace(steps=view.steps[:place]).keeps_order
        if method in ("Reshape", "Split") and is_dense and isinstance(arguments[0], Host):
            return View(arguments[0], view.steps[place + 1 :], view.shape)
    return view


def sources(view: View) -> list[Source | None] | None:
    """For each axis of a view that has no `Reshape`. None if that depends on the call."""
    axes: list[Source | None] | None = [Source(axis) for axis in range(-assumed_rank(view.dense), 0)]
    for step in view.steps:
        axes = None if axes is None else _after(axes, step)
    return axes


def _after(axes: list[Source | None], step: ViewStep) -> list[Source | None] | None:
    arguments = [each for each in step.arguments if isinstance(each, Host)]
    if step.method == "BroadcastTo":
        return [*[None] * (assumed_rank(arguments[0]) - len(axes)), *axes]
    if step.method == "Diagonal":
        return [*axes[:-2], None]
    if step.method == "Split":
        return [*[None] * (assumed_rank(arguments[0]) - 1), *axes[-1:]]
    if step.method in ("Transpose", "Untranspose"):
        if (order := _order(arguments[0], len(axes))) is None:
            return None
        return [axes[order[place] if step.method == "Transpose" else order.index(place)] for place in range(len(axes))]
    at = host.constant(arguments[0]) if arguments else None
    if step.method == "NewAxis" and isinstance(at, int):
        at %= len(axes) + 1
        return [*axes[:at], None, *axes[at:]]
    if not isinstance(at, int) or not -len(axes) <= at < len(axes):
        return None
    before, own, after = axes[: at % len(axes)], axes[at], axes[at % len(axes) + 1 :]
    if step.method == "At":
        return before + after
    if step.method == "Slice":
        return axes if host.constant(arguments[3]) == 1 else [*before, own and own._replace(is_dense=False), *after]
    if step.method == "Window":
        own = own and own._replace(in_window=True)
        return [*before, own, *after, own]
    return None


def _order(order: Host, rank: int) -> Sequence[int] | None:
    if isinstance(known := host.constant(order), tuple):
        return known if len(known) == rank else None
    if order.op != "axis_order":
        return None
    moved, places = (host.constant(each) for each in order.args[1:])
    if not isinstance(moved, tuple) or not isinstance(places, tuple):
        return None
    result = [axis for axis in range(rank) if axis not in [each % rank for each in moved]]
    for place, axis in sorted((place % rank, axis % rank) for place, axis in zip(places, moved, strict=True)):
        result.insert(place, axis)
    return result
