"""A job's loops as a vector function, with its registers, parameters and fences."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence

from ascendgen.base.dtypes import DTYPES
from ascendgen.formula.graph import Host, Nodes
from ascendgen.ir.buffers import MASK, ROWS, Buffer, Scalar, Tile, whole
from ascendgen.ir.combiner import start
from ascendgen.ir.kernel import Instr
from ascendgen.ir.registers import (
    OWN_NAMES,
    Fence,
    Parameter,
    Register,
    RegisterLoop,
    RegisterOp,
    RegisterStatement,
    VectorFunction,
)
from ascendgen.ir.scalars import Converted, Part
from ascendgen.ir.symbols import Symbols, camel, describe_host, describe_number
from ascendgen.lower.registers.forms import BITWISE, STORES
from ascendgen.lower.registers.loops import KEPT_CONSTANTS, Job, Loop
from ascendgen.lower.registers.variables import Wish, with_variables

_COMBINES = {"sum": "Add", "max": "Max", "min": "Min", "index": "Min"}
# The other instructions clear the lanes that the mask leaves out.
_UNMASKED = ("Load", "Select", "Duplicate", "Spread")
_LONGEST_NAME = 24


class FunctionBuilder:
    """Until the end, each register holds one value and has a number for its name."""

    def __init__(self, job: Job, by_rows: bool, nodes: Nodes) -> None:
        self._nodes = nodes
        self._symbols = Symbols(OWN_NAMES)
        self._wishes: dict[str, Wish] = {}
        self._written: dict[Buffer, Parameter] = {}
        self._pointers: dict[Buffer, Parameter] = {}
        self._scalars: dict[Scalar, Parameter] = {}
        self._constants: dict[Hashable, RegisterOp] = {}
        self._loads: dict[Buffer, set[str]] = {}
        self._comes_from: dict[str, set[str]] = {}  # the loads that a register depends on
        self._cleared: set[str] = set()
        self._note = ""
        body: list[RegisterStatement] = []
        for loop in job.loops:
            body += [Fence("STORE", "LOAD")] * bool(body)
            body.append(self._loop(loop, {}))
        pointers = self._written | self._pointers
        self.arguments: tuple[Tile | Scalar, ...] = (*map(whole, pointers), *self._scalars)
        self.effects = "".join("u" if buffer in self._written else "r" for buffer in pointers)
        types = dict.fromkeys(buffer.ctype for buffer in pointers if buffer.is_generic)
        subject = next((each for each in self._written if each.place is not None), next(iter(self._written)))
        stem = camel("compute", _label(subject), "rows" * by_rows)
        operands = [buffer for buffer in self._pointers if buffer not in self._written]
        integers = [buffer.dtype.name for buffer in operands if not buffer.dtype.is_float]
        source = camel("from", *map(_label, operands[:1]))
        self.function = VectorFunction(
            (camel(stem, "vf"), camel(stem, *integers[:1], "vf"), camel(stem, source, "vf")),
            by_rows,
            tuple(types),
            (*pointers.values(), *self._scalars.values()),
            with_variables((*self._constants.values(), *body), self._wishes, self._symbols),
        )

    def _register(self, buffer: Buffer, note: str, is_named: bool = False) -> Register:
        number = str(len(self._wishes))
        self._wishes[number] = Wish(_label(buffer), buffer.named or is_named, note)
        return Register(number, _ctype(buffer))

    def _pointer(self, buffer: Buffer) -> Parameter:
        if buffer not in self._pointers:
            name = self._symbols.fresh(camel(_label(buffer), "local"))
            self._pointers[buffer] = Parameter(name, _ctype(buffer), "row" if buffer.level == ROWS else "element")
        return self._pointers[buffer]

    def _scalar(self, scalar: Scalar) -> Scalar | Parameter:
        if scalar.constant is not None:
            return scalar
        if scalar not in self._scalars:
            value = scalar.value.operand if isinstance(scalar.value, Converted) else scalar.value
            stem = camel("tile", value.name) if isinstance(value, Part) else "number"
            stem = describe_host(value, self._nodes)[:_LONGEST_NAME] if isinstance(value, Host) else stem
            name = self._symbols.fresh(camel("minus" * scalar.negated, stem))
            self._scalars[scalar] = Parameter(name, scalar.dtype.ctype)
        return self._scalars[scalar]

    def _op(self, op: RegisterOp) -> RegisterOp:
        """A statement of the formula is quoted where it starts."""
        if isinstance(op.dst, Register):
            sources = (self._comes_from.get(each.name, ()) for each in op.sources if isinstance(each, Register))
            self._comes_from.setdefault(op.dst.name, set()).update(*sources)
        is_new, self._note = op.note not in ("", self._note), op.note or self._note
        return op if is_new else op._replace(note="")

    def _loop(self, loop: Loop, outer: Mapping[Buffer, Register]) -> RegisterLoop:
        registers = dict(outer)
        body: list[RegisterStatement] = []
        for each in _with_loads_noted(loop.body):
            if isinstance(each, Loop):
                body += self._along_the_row(each, registers)
                made = [step.writes()[0] for step in each.reductions]
            else:
                body += self._step(each, registers)
                made = each.writes() * (each.op != "Reduce")
            for value in made:
                if value in loop.saves:
                    body += self._store(loop.saves[value], registers[value])
        return RegisterLoop("rows" if loop.level == ROWS else "steps", tuple(body))

    def _along_the_row(self, loop: Loop, registers: dict[Buffer, Register]) -> Iterator[RegisterStatement]:
        first_note = next((step.note for step in loop.instructions() if step.note), "")
        for step in loop.reductions:
            total = step.writes()[0]
            registers[total] = self._register(total, step.note)
            empty = Scalar(total.dtype, start(step.mode, total.dtype))  # type: ignore[arg-type]
            yield self._op(RegisterOp("Duplicate", registers[total], (empty,), note=first_note))
        yield self._loop(loop, registers)
        for step in loop.reductions:
            lanes = registers[step.writes()[0]]
            yield RegisterOp("Reduce", lanes, (lanes,), _COMBINES[step.mode])

    def _step(self, step: Instr, registers: dict[Buffer, Register]) -> Iterator[RegisterStatement]:
        def operand(each: Tile | Scalar) -> Register | Parameter | Scalar:
            return _viewed(registers[each.buffer], each, step.op) if isinstance(each, Tile) else self._scalar(each)

        assert step.dst is not None
        value, source = step.dst.buffer, step.sources[0]
        if step.op in STORES and isinstance(source, Tile):
            yield from self._store(value, registers[source.buffer], step.mode == "narrow")
        elif step.op == "Spread" and isinstance(source, Tile):
            registers[value] = registers[source.buffer]
        elif step.op == "Reduce" and isinstance(source, Tile):
            op = "Total" if step.mode == "sum" and registers[source.buffer].name in self._cleared else "Merge"
            total = registers[value]
            yield self._op(RegisterOp(op, total, (total, operand(source)), _COMBINES[step.mode], step.note))
        elif step.op == "Load" and isinstance(source, Tile):
            lanes = registers[value] = self._register(value, step.note, is_named=True)
            pointer = self._pointer(source.buffer)
            self._loads.setdefault(source.buffer, set()).add(lanes.name)
            self._comes_from[lanes.name] = {lanes.name}
            yield self._op(
                RegisterOp("Load", lanes if step.mode else _as(lanes, pointer.ctype), (pointer,), "", step.note)
            )
        elif isinstance(source, Scalar) and (constant := self._constant(source)):
            registers[value] = _as(constant, _ctype(value))
        else:
            sources = tuple(map(operand, step.sources))
            registers[value] = self._register(value, step.note)
            if step.op not in _UNMASKED and step.level != ROWS:
                self._cleared.add(registers[value].name)
            yield self._op(
                RegisterOp(step.op, _viewed(registers[value], step.dst, step.op), sources, step.mode, step.note)
            )

    def _constant(self, scalar: Scalar) -> Register | None:
        """Filled before the loops, while registers last."""
        key = scalar, repr(scalar.constant)  # 0.0 equals -0.0
        if key not in self._constants:
            if len(self._constants) == KEPT_CONSTANTS:
                return None
            source = self._scalar(scalar)
            number = describe_number(scalar.constant)
            name = {"0": "zeros", "1": "ones"}.get(number, f"all_{number}")
            name = f"{source.name}Lanes" if isinstance(source, Parameter) else name
            lanes = self._register(Buffer(name, scalar.dtype, ROWS), "", is_named=True)
            self._constants[key] = RegisterOp("Duplicate", lanes, (source,))
        register = self._constants[key].dst
        assert isinstance(register, Register)
        return register

    def _store(self, target: Buffer, lanes: Register, narrows: bool = False) -> Sequence[RegisterStatement]:
        """It follows the loads that its value comes from, and needs a fence for any other load of its target."""
        pointer = self._written[target] = self._pointer(target)
        overtakes = not self._loads.get(target, set()) <= self._comes_from.get(lanes.name, set())
        store = RegisterOp("Store", pointer, (lanes if narrows else _as(lanes, pointer.ctype),))
        if not overtakes:
            return [store]
        self._loads.clear()
        return [Fence("LOAD", "STORE"), store]


def _with_loads_noted(body: Sequence[Instr | Loop]) -> list[Instr | Loop]:
    """A load belongs to the statement that it is for."""
    noted, note = list(body), ""
    for place, step in reversed(list(enumerate(body))):
        if isinstance(step, Instr) and step.op == "Load":
            noted[place] = step._replace(note=note)
        else:
            note = step.note if isinstance(step, Instr) else ""
    return noted


def _label(buffer: Buffer) -> str:
    return buffer.name.removesuffix("Local") or "value"


def _ctype(buffer: Buffer) -> str:
    return "" if buffer.dtype is MASK else buffer.ctype if buffer.is_generic else buffer.dtype.ctype


def _as(lanes: Register, ctype: str) -> Register:
    return lanes._replace(view=ctype * (ctype != lanes.ctype))


def _viewed(lanes: Register, tile: Tile, op: str) -> Register:
    """Bits are combined at their own width, and not in the 16-bit lanes that memory may have needed."""
    if not lanes.ctype:
        return lanes
    return _as(lanes, (DTYPES[f"uint{tile.buffer.dtype.bits}"] if op in BITWISE else tile.dtype).ctype)
