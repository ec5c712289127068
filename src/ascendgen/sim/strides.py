"""The memory of a tensor that has strides of its own. What lies between its elements is someone else's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ascendgen.formula.arrays import numpy_dtype
from ascendgen.sim.model import Operand

if TYPE_CHECKING:
    from numpy.typing import NDArray

_BETWEEN = 0xFF  # NaN in every float type that has one


def _elements(operand: Operand, memory: NDArray[np.uint8]) -> NDArray[Any]:
    assert operand.strides is not None
    strides = [stride * operand.dtype.size for stride in operand.strides]
    return np.lib.stride_tricks.as_strided(memory.view(numpy_dtype(operand.dtype)), operand.shape, strides)


def laid_out(operand: Operand) -> NDArray[np.uint8]:
    """From its first element to its last."""
    memory = np.full(operand.span, _BETWEEN, np.uint8)
    _elements(operand, memory)[...] = operand.data
    return memory


def taken_from(operand: Operand, memory: NDArray[np.uint8]) -> Operand:
    return operand._replace(data=np.array(_elements(operand, memory), order="C"))


def first_stray_write(operand: Operand, memory: NDArray[np.uint8]) -> int | None:
    """The first byte between the elements that is no longer as `laid_out` left it."""
    changed = np.flatnonzero(memory != laid_out(taken_from(operand, memory)))
    return int(changed[0]) if changed.size else None
