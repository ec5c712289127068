"""A matrix product within a stage."""

from __future__ import annotations

from typing import NamedTuple

from ascendgen.formula.graph import Host
from ascendgen.ir.access import View
from ascendgen.ir.values import Value


class Matrices(NamedTuple):
    """The last axes of `view` have the extents `rows` and then `columns`. Those before them are the batch."""

    view: View
    rows: Host
    columns: Host


class Contraction(NamedTuple):
    """How a product sees its operands, and the dense tensor that it fills.

    Two sides that meet have the same axes, unless one of them has a single axis for all of the other's.
    """

    left: Matrices
    right: Matrices
    result: Matrices


class Product(Value):
    """Of two loads. A third is the sizes of a ragged product. It is rounded to its dtype as it is stored."""

    __slots__ = ()
    detail: Contraction


class Attention(NamedTuple):
    """A product whose left operand is a softmax, along the last axis, of work on the product `scores`."""

    scores: Contraction
    value: Matrices
    result: Matrices
    batches: tuple[Host, Host]  # the shape of each product's batch


class Scores(Value):
    """The first product of an `Attention`, as the cube core hands it over."""

    __slots__ = ()


class Masked(Value):
    """Its operand, or minus infinity where the stage's bounds on positions rule that out."""

    __slots__ = ()


class Attended(Value):
    """Of the logits, their scores, and loads of the query, the key and the value. Only ever stored."""

    __slots__ = ()
    detail: Attention
