"""The tiles and instructions of one instance as PTO."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

from ascendgen.base.dtypes import FLOAT32, DType
from ascendgen.emit import cpp
from ascendgen.emit.pto.tiles import Element, Types
from ascendgen.emit.tile_ascendc import literal
from ascendgen.formula.graph import Host
from ascendgen.lower.pto import Body
from ascendgen.lower.pto.shapes import WHOLE
from ascendgen.lower.tile import Field
from ascendgen.lower.tile.naming import camel, field_dtype
from ascendgen.lower.tile.program import Buffer, Scalar, Step, Tile

BARRIER = "VectorBarrier();"

_MNEMONICS = {
    "Ln": "TLOG", "Duplicate": "TEXPANDS", "Copy": "TMOV", "Cast": "TCVT", "Compare": "TCMP", "Select": "TSEL",
    "ShiftLeft": "TSHLS", "ShiftRight": "TSHRS", "FastFmod": "TFMOD",
}  # fmt: skip
_INDENT = "    "


class Printed(NamedTuple):
    types: tuple[str, ...]
    tiles: tuple[str, ...]
    addresses: tuple[str, ...]
    steps: tuple[str, ...]


class BodyPrinter:
    """`tensors` has the declared element types of the loaded and stored tiles, which the caller declares."""

    def __init__(
        self,
        body: Body,
        types: Types,
        tensors: Mapping[Buffer, Element],
        arguments: Mapping[Field, str],
        taken: set[str],
    ) -> None:
        self._body = body
        self._types = types
        self._tensors = tensors
        self._arguments = arguments
        self._taken = taken | {tile_name(tile) for tile in tensors}
        self._names = {Tile(tile, tile.dtype): tile_name(tile) for tile in tensors}

    def print(self) -> Printed:
        layout = self._body.layout
        tiles = [self._declare(Tile(tile, tile.dtype), tile_name(tile)) for tile in layout.others]
        addresses = [self.assignment(tile) for tile in (*layout.others, *layout.stored)]
        for view in self._views():
            tiles.append(self._declare(view, camel(view.buffer.name.removesuffix("Tile"), "bits")))
            addresses.append(f"TRESHAPE({self._names[view]}, {self._name(view.buffer)});")
        steps = tuple(self._steps())
        return Printed(tuple(self._types.lines), tuple(declarations(tiles)), tuple(addresses), steps)

    def assignment(self, tile: Buffer) -> str:
        before = self._body.layout.slots[: tile.slot]
        elements = ((self._tensors.get(slot) or self._element(slot.dtype), slot.level) for slot in before)
        return f"TASSIGN({self._name(tile)}, {self._types.offset(elements)});"

    def _element(self, dtype: DType) -> Element:
        return self._types.element(dtype, self._body.instance.dtypes)

    def _name(self, tile: Buffer) -> str:
        return self._names[Tile(tile, tile.dtype)]

    def _declare(self, tile: Tile, wanted: str) -> tuple[str, str]:
        self._names[tile] = unique_name(wanted, self._taken)
        return self._types.tile(self._element(tile.dtype), tile.buffer.level), self._names[tile]

    def _views(self) -> list[Tile]:
        operands = (each for step in self._body.layout.steps for each in (*step.sources, step.dst))
        return list(dict.fromkeys(each for each in operands if isinstance(each, Tile) and each not in self._names))

    def _steps(self) -> Iterator[str]:
        statement, depth = "", 0
        for step in self._body.layout.steps:
            depth -= step.op in ("Else", "End")
            lines = [BARRIER] if step.barrier else []
            if step.statement not in ("", statement) and step.op not in ("Else", "End"):
                statement = step.statement
                lines += cpp.comment(statement).splitlines()
            yield from (_INDENT * depth + line for line in (*lines, self._step(step)))
            depth += step.op in ("If", "Else")

    def _step(self, step: Step) -> str:
        operands = [self._operand(each) for each in step.sources]
        if step.op == "If":
            return f"if ({operands[0]}) {{"
        if step.dst is None:
            return "} else {" if step.op == "Else" else "}"
        name = _MNEMONICS.get(step.op, f"T{step.op.upper()}")
        takes_scalar = isinstance(step.sources[-1], Scalar)
        if step.op == "Cast":
            operands += [f"RoundMode::CAST_{step.mode}", *_saturation(step.sources[0].dtype, step.dst.dtype)]
        elif step.op == "Compare":
            operands.append(f"CmpMode::{step.mode}")
        elif step.op == "Select":
            operands.insert(len(operands) - takes_scalar, self._names[step.scratch[0]])
        elif step.op == "Fmod" and step.dst.dtype.is_float:
            name += "<FmodAlgorithm::HIGH_PRECISION>"
        name += "S" * (takes_scalar and step.op in ("Compare", "Select"))
        return f"{name}({', '.join([self._names[step.dst], *operands])});"

    def _operand(self, operand: Tile | Scalar) -> str:
        if isinstance(operand, Tile):
            return self._names[operand]
        dtype = operand.dtype
        if isinstance(operand.value, Host):
            text = "-" * operand.negated + self._arguments[self._body.scalars[operand.value, dtype]]
        elif dtype.is_float:
            text = literal(operand.value, FLOAT32)
        else:
            return str(int(operand.value))
        if dtype == field_dtype(dtype) or dtype.kind == "bool":
            return text
        return f"static_cast<{self._types.ctype(self._element(dtype))}>({text})"


def tile_name(tile: Buffer) -> str:
    """An input `x` that is broadcast is loaded into `xRow`, say, and expanded into `xTile`."""
    return tile.name if tile.level == WHOLE or not tile.name.endswith("Tile") else tile.name[:-4] + tile.level.elements


def declarations(tiles: Sequence[tuple[str, str]]) -> Iterator[str]:
    """One statement for the names of each type."""
    for ctype in dict.fromkeys(ctype for ctype, _ in tiles):
        yield f"{ctype} {', '.join(name for own, name in tiles if own == ctype)};"


def _saturation(source: DType, target: DType) -> list[str]:
    """The defaults are the other way round: several casts to integers wrap, and on a5 a float stops short of inf."""
    if target.is_float:
        return ["SaturationMode::OFF"] if source.is_float and target.bits < source.bits else []
    return ["SaturationMode::ON"] if source.is_float or target.bits < source.bits else []


def unique_name(wanted: str, taken: set[str]) -> str:
    """Adds the name to `taken`."""
    name = next(name for name in chain([wanted], (f"{wanted}_{number}" for number in count(2))) if name not in taken)
    taken.add(name)
    return name
