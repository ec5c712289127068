"""The tile program: the vector instructions that compute a formula on one tile. Start at `builder`."""

from ascendgen.lower.tile.builder import TileBuilder
from ascendgen.lower.tile.program import Field, Level, Program, Tile

__all__ = ["Field", "Level", "Program", "Tile", "TileBuilder"]
