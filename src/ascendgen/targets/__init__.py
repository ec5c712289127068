"""Chips as data: their sizes, and the dtypes that each vector instruction takes."""

from ascendgen.targets.chips import CHIPS, Chip, instruction_set
from ascendgen.targets.instructions import InstructionSet

__all__ = ["CHIPS", "Chip", "InstructionSet", "instruction_set"]
