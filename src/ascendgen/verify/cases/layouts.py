"""How the `strided` inputs of a drawn case lie in memory."""

from __future__ import annotations

import random

from ascendgen.sim.model import Operand, Request
from ascendgen.spec.model import Spec


def with_drawn_strides(spec: Spec, request: Request, seed: int) -> Request:
    inputs = {
        name: tuple(_drawn(each, random.Random(f"{seed} {name} {each.shape}")) for each in given)
        for name, given in request.inputs.items()
        if spec.inputs[name].type.strided
    }
    return request._replace(inputs={**request.inputs, **inputs})


def _drawn(operand: Operand, rng: random.Random) -> Operand:
    """Dense, or any mix of: part of a wider tensor, every other element, and axes in another order."""
    shape = operand.shape
    if not shape or not operand.bytes or rng.random() < 0.2:
        return operand
    order = list(range(len(shape)))
    if rng.random() < 0.3:
        rng.shuffle(order)
    strides, step = [0] * len(shape), 2 if rng.random() < 0.2 else 1
    widened = rng.choice(order[1:] or order)
    for axis in reversed(order):
        strides[axis] = step
        step *= shape[axis] + (rng.choice((1, 16, shape[axis])) if axis == widened else 0)
    return operand._replace(strides=tuple(strides))
