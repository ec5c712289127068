"""Turning a kernel's `Compute` statements into the instructions of one chip family. Start at `builder`."""

from __future__ import annotations

from collections.abc import Sequence

from ascendgen.ir.kernel import Compute, Kernel, Statement, rewritten
from ascendgen.lower.legalise.builder import BlockBuilder
from ascendgen.targets import Chip, InstructionSet


def legalise(kernel: Kernel, chips: Sequence[Chip], instructions: InstructionSet) -> Kernel:
    """Raises SpecError for what the `instructions` of `chips` cannot compute."""

    def change(statement: Statement) -> list[Statement]:
        if isinstance(statement, Compute):
            return [BlockBuilder(statement, chips, instructions).build()]
        return [statement]

    return kernel.with_bodies(lambda method: rewritten(method.body, change))
