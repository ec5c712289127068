"""How tensors lie on a tile: the last axis along its columns, and all other axes along its rows."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ascendgen.base.dtypes import DType
from ascendgen.formula.scope import Axis, Run
from ascendgen.ir.buffers import MASK, Level
from ascendgen.spec.model import Instance, Spec, Tensor
from ascendgen.targets.pto import ROW_ALIGNMENT

Shape = tuple[int, ...]

# The forms of tile. An input that is broadcast is loaded into a smaller one, and TMP is an instruction's scratch.
WHOLE, ROW, COLUMN, ELEMENT, TMP = (Level(name, "") for name in ("", "Row", "Column", "Element", "Tmp"))
HAS_ROWS = (WHOLE, COLUMN)
HAS_COLUMNS = (WHOLE, ROW)

_MASK_COLUMNS = 8 * ROW_ALIGNMENT  # that one block of a mask covers


def tile_bytes(form: Level, dtype: DType, instance: Instance) -> int:
    rows, columns = instance.tile
    row_bytes = -(-columns // _MASK_COLUMNS) * ROW_ALIGNMENT if dtype is MASK else columns * dtype.size
    return (rows if form in HAS_ROWS else 1) * (row_bytes if form in HAS_COLUMNS else ROW_ALIGNMENT)


def as_matrix(shape: Sequence[int]) -> tuple[int, int]:
    return math.prod(shape[:-1]), math.prod(shape[-1:])


def form_of(spec: Spec, tensor: Tensor) -> Level:
    """An input is broadcast along an axis that it lacks and another input, or an output, has."""
    declared = [*spec.inputs.values(), *(each for each in spec.outputs.values() if each.type.shape is not None)]
    rows, columns = (_spans(tensor, axis) or not any(_spans(each, axis) for each in declared) for axis in (0, 1))
    return (WHOLE if columns else COLUMN) if rows else (ROW if columns else ELEMENT)


def _spans(tensor: Tensor, tile_axis: int) -> bool:
    shape = tensor.type.shape
    if shape is None or (shape and isinstance(shape[-1], Run)):
        return True
    return any(axis != 1 for axis in (shape[-1:] if tile_axis else shape[:-1]))


def input_shapes(spec: Spec, instance: Instance) -> dict[str, Shape]:
    """Of the simplest call that `instance` serves."""
    leaves = bind_shapes(spec, instance)
    return {name: leaves["shape", name] for name in spec.inputs}


def serves(spec: Spec, instance: Instance, shapes: Mapping[str, Sequence[int]]) -> bool:
    """Whether inputs of these shapes lie on the tile as `instance` has them."""
    return all(as_matrix(shapes[name]) == as_matrix(own) for name, own in input_shapes(spec, instance).items())


def bind_shapes(spec: Spec, instance: Instance) -> dict[tuple[str, str], Any]:
    """The host's leaves for a call that fills the valid region. Every input has a `shape` among them."""
    leaves: dict[tuple[str, str], Any] = {}
    for name, tensor in sorted(spec.inputs.items(), key=lambda item: -len(item[1].type.shape or ())):
        declared = tensor.type.shape
        leaves["shape", name] = instance.valid if declared is None else _bind(declared, instance.valid, leaves)
    return leaves


def _bind(declared: Sequence[Axis], valid: Shape, leaves: dict[tuple[str, str], Any]) -> Shape:
    shape: Shape = ()
    for axis in reversed(declared):
        unclaimed = valid[: max(len(valid) - len(shape), 0)]
        if isinstance(axis, Run):
            shape = (*leaves.setdefault(("run", axis.name), unclaimed), *shape)
        elif isinstance(axis, str):
            shape = (leaves.setdefault(("extent", axis), unclaimed[-1] if unclaimed else 1), *shape)
        else:
            assert isinstance(axis, int)
            shape = (axis, *shape)
    return shape
