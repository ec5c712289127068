"""The kernel of one instance as PTO: its declarations, and its instructions between the loads and the stores."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

from ascendgen.base.dtypes import FLOAT32, DType
from ascendgen.emit import cpp
from ascendgen.emit.device.literals import literal
from ascendgen.emit.pto.tiles import Element, Types, element_of
from ascendgen.formula.graph import Host
from ascendgen.ir.buffers import Buffer, Scalar, Tile
from ascendgen.ir.kernel import Comment, If, Instr, Statement, statements
from ascendgen.ir.plan import ScalarField
from ascendgen.ir.symbols import camel
from ascendgen.lower.pto import Body
from ascendgen.lower.pto.shapes import WHOLE
from ascendgen.lower.scalar_fields import field_dtype
from ascendgen.spec.model import Spec, Tensor

_MNEMONICS = {
    "Ln": "TLOG", "Duplicate": "TEXPANDS", "Copy": "TMOV", "Cast": "TCVT", "Compare": "TCMP", "Select": "TSEL",
    "ShiftLeft": "TSHLS", "ShiftRight": "TSHRS", "FastFmod": "TFMOD",
}  # fmt: skip
_INDENT = "    "


class Declarations(NamedTuple):
    """Lines of C++, in the order in which they depend on each other."""

    aliases: tuple[str, ...]
    addresses: tuple[str, ...]
    variables: tuple[tuple[str, str], ...]  # each a type and a declarator
    assignments: tuple[str, ...]

    @property
    def statements(self) -> list[str]:
        """The variables, with one statement for each type."""
        ctypes = dict.fromkeys(ctype for ctype, _ in self.variables)
        return [f"{ctype} {', '.join(name for own, name in self.variables if own == ctype)};" for ctype in ctypes]


class Printed(NamedTuple):
    declarations: Declarations
    loads: tuple[str, ...]
    steps: tuple[str, ...]
    stores: tuple[str, ...]


class BodyPrinter:
    """Working tiles get their types by way of `variables`. No name is one of `taken`."""

    def __init__(
        self,
        spec: Spec,
        body: Body,
        variables: Mapping[str, DType],
        arguments: Mapping[ScalarField, str],
        taken: set[str],
    ) -> None:
        self._body = body
        self._variables = variables
        self._arguments = arguments
        self._taken = set(taken)
        self._types = Types(spec)
        self._inputs = {tile: spec.inputs[name] for name, tile in body.layout.loaded.items()}
        self._outputs = {tile: spec.outputs[name] for name, tile in body.layout.stored.items()}
        self._tensors: dict[str, Tensor] = {tile.name: each for tile, each in (self._inputs | self._outputs).items()}
        self._names: dict[Tile, str] = {}

    def print(self) -> Printed:
        tiles = self._body.layout.tiles
        variables = [self._declare(Tile(tile, tile.dtype), self._tile_name(tile)) for tile in tiles]
        assignments = [f"TASSIGN({self._name(tile)}, ADDR_{tile.cells[0]});" for tile in tiles]
        for view in self._views():
            variables.append(self._declare(view, self._unique(self._name(view.buffer).removesuffix("Tile"), "bits")))
            assignments.append(self._bind_view(view))
        tensors = {
            f"{tensor.name}Global({tensor.name})": self._types.global_tensor(tensor.dtype, tile.level)
            for tile, tensor in (self._inputs | self._outputs).items()
        }
        variables[:0] = [(ctype, declarator) for declarator, ctype in tensors.items()]
        addresses = tuple(self._addresses())
        return Printed(
            Declarations(self._types.aliases, addresses, tuple(variables), tuple(assignments)),
            tuple(f"TLOAD({self._name(tile)}, {tensor.name}Global);" for tile, tensor in self._inputs.items()),
            tuple(self._steps(self._body.layout.body)),
            tuple(f"TSTORE({tensor.name}Global, {self._name(tile)});" for tile, tensor in self._outputs.items()),
        )

    def _tile_name(self, tile: Buffer) -> str:
        """A tensor `x` has `xTile`, and `xRow` if it is a row. Its value in another type is as in `xFloat32`."""
        if tile.name in self._tensors:
            return tile.name if tile.level == WHOLE else tile.name.removesuffix("Tile") + tile.level.elements
        return unique_name(tile.name, self._taken)

    def _unique(self, *phrases: str) -> str:
        return unique_name(camel(*phrases), self._taken)

    def _element(self, tile: Tile) -> Element:
        if tile.buffer.name in self._tensors and tile.dtype == tile.buffer.dtype:
            return self._tensors[tile.buffer.name].dtype
        return element_of(tile.dtype, self._variables)

    def _name(self, tile: Buffer) -> str:
        return self._names[Tile(tile, tile.dtype)]

    def _declare(self, tile: Tile, name: str) -> tuple[str, str]:
        self._names[tile] = name
        return self._types.tile(self._element(tile), tile.buffer.level), name

    def _views(self) -> list[Tile]:
        steps = (each for each in statements(self._body.layout.body) if isinstance(each, Instr))
        operands = (each for step in steps for each in (*step.sources, step.dst))
        return list(dict.fromkeys(each for each in operands if isinstance(each, Tile) and each not in self._names))

    def _bind_view(self, view: Tile) -> str:
        tiles = f"{self._names[view]}, {self._name(view.buffer)}"
        if view.dtype.is_float == view.buffer.dtype.is_float:
            return f"TRESHAPE({tiles});"
        return f"ViewBits({tiles}, ADDR_{view.buffer.cells[0]});"

    def _addresses(self) -> Iterator[str]:
        address = "0"
        for index, slot in enumerate(self._body.layout.slots):
            yield f"constexpr unsigned ADDR_{index} = {address};"
            address = f"ADDR_{index} + {self._types.size(self._element(Tile(slot, slot.dtype)), slot.level)}"

    def _steps(self, body: Sequence[Statement]) -> Iterator[str]:
        for statement in body:
            if isinstance(statement, Comment):
                yield from cpp.comment(statement.text).splitlines()
            elif isinstance(statement, If) and isinstance(statement.condition, Scalar):
                yield f"if ({self._operand(statement.condition)}) {{"
                yield from (_INDENT + line for line in self._steps(statement.then))
                yield "} else {"
                yield from (_INDENT + line for line in self._steps(statement.otherwise))
                yield "}"
            else:
                yield self._step(statement) if isinstance(statement, Instr) else "VectorBarrier();"

    def _step(self, step: Instr) -> str:
        assert step.dst is not None
        operands = [self._operand(each) for each in step.sources]
        name = _MNEMONICS.get(step.op, f"T{step.op.upper()}")
        takes_scalar = isinstance(step.sources[-1], Scalar)
        if takes_scalar and step.op in ("Compare", "Select"):
            name += "S"
        if step.op == "Cast":
            operands += [f"RoundMode::CAST_{step.mode}", *_saturation(step.sources[0].dtype, step.dst.dtype)]
        elif step.op == "Compare":
            operands.append(f"CmpMode::{step.mode}")
        elif step.op == "Select":
            operands.insert(-1 if takes_scalar else len(operands), self._names[step.scratch[0]])
        elif step.op == "Fmod" and step.dst.dtype.is_float:
            name += "<FmodAlgorithm::HIGH_PRECISION>"
        return f"{name}({', '.join([self._names[step.dst], *operands])});"

    def _operand(self, operand: Tile | Scalar) -> str:
        if isinstance(operand, Tile):
            return self._names[operand]
        dtype = operand.dtype
        if isinstance(operand.value, Host):
            text = "-" * operand.negated + self._arguments[self._body.scalars[operand.value, dtype]]
        elif dtype.is_float and operand.constant is not None:
            text = literal(operand.constant, FLOAT32)
        else:
            return str(int(operand.constant or 0))
        if dtype == field_dtype(dtype) or dtype.kind == "bool":
            return text
        return f"static_cast<{self._types.ctype(element_of(dtype, self._variables))}>({text})"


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
