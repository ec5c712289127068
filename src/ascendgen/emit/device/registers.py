"""A vector function as Ascend C's register code."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ascendgen.emit import cpp
from ascendgen.emit.device.literals import literal
from ascendgen.ir.buffers import Scalar
from ascendgen.ir.registers import (
    Fence,
    Parameter,
    Register,
    RegisterOp,
    RegisterStatement,
    VectorFunction,
    register_ops,
)
from ascendgen.ir.symbols import Symbols, capitalised

_INDENT = "    "
_EXTENTS = {
    False: ["uint32_t count", "uint16_t steps"],
    True: ["uint16_t rows", "uint32_t pitch", "uint32_t length", "uint16_t steps"],
}
_REDUCE_TYPES = {"Add": "SUM", "Max": "MAX", "Min": "MIN"}


class Definition(NamedTuple):
    template: tuple[str, ...]
    parameters: tuple[str, ...]
    lines: tuple[str, ...]


class VectorFunctions:
    """Those that an operator's kernels start, each once. `spell` gives a type's name in the kernel."""

    def __init__(self, spell: Callable[[str], str]) -> None:
        self.names: dict[Definition, str] = {}
        self._spell = spell
        self._symbols = Symbols()

    def name(self, function: VectorFunction) -> str:
        printer = _Printer(function, self._spell)
        definition = Definition(tuple(printer.template()), tuple(printer.parameters()), tuple(printer.lines()))
        if definition not in self.names:
            self.names[definition] = capitalised(self._symbols.fresh(*function.wishes))
        return self.names[definition]


class _Printer:
    def __init__(self, function: VectorFunction, spell: Callable[[str], str]) -> None:
        self._function = function
        self._spell = spell

    def template(self) -> list[str]:
        return [f"typename {self._spell(each)}" for each in self._function.types]

    def parameters(self) -> list[str]:
        own = [
            f"__ubuf__ {self._spell(ctype)}* {name}" if each else f"{ctype} {name}"
            for name, ctype, each in self._function.parameters
        ]
        return own + _EXTENTS[self._function.by_rows]

    def lines(self) -> list[str]:
        by_type: dict[str, dict[str, None]] = {}
        for op in register_ops(self._function.body):
            if isinstance(op.dst, Register):
                by_type.setdefault(op.dst.ctype, {})[op.dst.name] = None
        masks = ["mask", *by_type.pop("", ()), *["all = Reg::CreateMask<float>()"] * self._function.by_rows]
        return [
            *(f"RegTensor<{self._spell(ctype)}> {', '.join(names)};" for ctype, names in by_type.items()),
            f"MaskReg {', '.join(masks)};",
            *self._body(self._function.body, "all"),
        ]

    def _body(self, body: Iterable[RegisterStatement], mask: str) -> Iterator[str]:
        has_left = False
        for statement in body:
            if isinstance(statement, RegisterOp):
                yield from cpp.comment(statement.note).splitlines() if statement.note else ()
                yield f"{self._op(statement, mask)};"
            elif isinstance(statement, Fence):
                yield f"Reg::LocalMemBar<Reg::MemType::VEC_{statement.earlier}, Reg::MemType::VEC_{statement.later}>();"
            elif statement.over == "rows":
                yield "for (uint16_t row = 0; row < rows; ++row) {"
                yield from (*(_INDENT + line for line in self._body(statement.body, mask)), "}")
            else:
                if self._function.by_rows:
                    yield f"{'' if has_left else 'uint32_t '}left = length;"
                    has_left = True
                yield "for (uint16_t step = 0; step < steps; ++step) {"
                yield f"{_INDENT}mask = Reg::UpdateMask<float>({'left' if has_left else 'count'});"
                yield from (*(_INDENT + line for line in self._body(statement.body, "mask")), "}")

    def _op(self, op: RegisterOp, mask: str) -> str:
        name, operands = f"Reg::{op.op}", [self._operand(each) for each in (op.dst, *op.sources)]
        first, last = op.sources[0], op.sources[-1]
        ctype = self._spell(first.view or first.ctype) if isinstance(first, Register) else ""
        match op.op:
            case "Load" | "Store":
                pointer = first if op.op == "Load" else op.dst
                name = op.op + ("One" if isinstance(pointer, Parameter) and pointer.each == "row" else "Lanes")
            case "Duplicate":
                return f"{name}({', '.join(operands)})"
            case "Select":
                mask = operands.pop(1)
            case "Cast":
                name = "CastLanes" + f"<RoundMode::CAST_{op.mode}>" * (op.mode != "NONE")
            case "Compare":
                name += f"{'' if isinstance(last, Register) else 's'}<{ctype}, CMPMODE::{op.mode}>"
            case "ShiftLeft" | "ShiftRight" if isinstance(last, Scalar):
                name, operands[-1] = f"{name}s", f"static_cast<int16_t>({last.constant})"
            case "Total":
                name, mask = f"Reg::{op.mode}", "all"
            case "Merge":
                name = f"Reg::{op.mode}<{ctype}, Reg::MaskMergeMode::MERGING>"
            case "Reduce":
                name, operands = f"ReduceLanes<Reg::ReduceType::{_REDUCE_TYPES[op.mode]}>", operands[:1]
        return f"{name}({', '.join([*operands, mask])})"

    def _operand(self, operand: Register | Parameter | Scalar) -> str:
        if isinstance(operand, Register):
            return f"As<{self._spell(operand.view)}>({operand.name})" if operand.view else operand.name
        if isinstance(operand, Scalar):
            assert operand.constant is not None
            return literal(operand.constant, operand.dtype)
        element = " + row * pitch" * self._function.by_rows + " + step * LANES"
        return operand.name + {"element": element, "row": " + row", "": ""}[operand.each]
