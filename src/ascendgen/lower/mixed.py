"""Kernels that run on cube cores and vector cores at once. Both kinds run one program, and each skips the other's."""

from __future__ import annotations

from collections.abc import Collection

from ascendgen.ir.kernel import ALL_CORES, Body, If, Intrinsic, RunKernel, Statement, rewritten
from ascendgen.ir.scalars import IsCore
from ascendgen.targets import products


def for_both_kinds(body: Body, on_both: Collection[str]) -> Body:
    """`body` runs stages, of which only those named in `on_both` have work for the cube cores."""

    def change(statement: Statement) -> Body:
        if isinstance(statement, RunKernel) and statement.kernel not in on_both:
            return (If(IsCore("AIV"), (statement,), (), "splitting"),)
        return (Intrinsic(products.SYNC_BOTH_KINDS),) if statement == ALL_CORES else (statement,)

    return rewritten(body, change)
