"""A kernel's statements as Ascend C. Long lines are broken with the rest of the file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ascendgen.emit import cpp
from ascendgen.emit.device.literals import literal
from ascendgen.emit.device.registers import VectorFunctions
from ascendgen.ir.buffers import MASK, Cells, Scalar, Tile
from ascendgen.ir.kernel import (
    ALL_CORES,
    Argument,
    Assign,
    Bind,
    Body,
    Comment,
    Copy,
    For,
    If,
    Instr,
    Intrinsic,
    Invoke,
    Let,
    Member,
    Return,
    Routine,
    RunKernel,
    Statement,
    Sync,
    TypeArgument,
    While,
    slot_storage,
)
from ascendgen.ir.registers import VectorFunction
from ascendgen.ir.scalars import Arithmetic, Converted, IsChip, IsCore, IsDType, Part, Variable
from ascendgen.targets import runtime

_INDENT = "    "
# With how tightly each binds.
_INFIX = {
    "or": ("||", 1), "and": ("&&", 2), "equal": ("==", 3), "less": ("<", 3), "add": ("+", 4), "multiply": ("*", 5),
    "divide": ("/", 5),
}  # fmt: skip
_PREFIX = {"negative": "-", "not": "!", "address": "&"}
_TYPES = {"bytes": "LocalTensor<uint8_t>", "reference": "const auto&", "pointer": "const auto*"}
_BRANCHES = {"running": "if ({})", "instantiating": "if constexpr ({})", "splitting": "if {}"}
_BITWISE = ("And", "Or", "Not")
# Spellings that nothing of the toolkit's or the runtime's has.
_OWN_TYPE_NAME = re.compile(r"[A-Z][0-9]*(_\w+)?|T(?!Pipe|Que|Buf|Position|ABLE_)[A-Z]\w*")


def type_parameter(variable: str) -> str:
    """The name of a dtype variable within a class, where it must hide nothing."""
    return variable if _OWN_TYPE_NAME.fullmatch(variable) else f"T_{variable}"


class Printer:
    """It notes the runtime's `headers`, the `routines` and the `vector_functions` that what it has printed needs."""

    def __init__(self, variables: Iterable[str] = ()) -> None:
        self.headers: set[str] = set()
        self.routines: dict[str, Routine] = {}
        self._type_names = {variable: type_parameter(variable) for variable in variables}
        self.vector_functions = VectorFunctions(self._type)

    def lines(self, body: Body) -> list[str]:
        return [line for statement in body for line in self._statement(statement)]

    def member_type(self, member: Member, tiling: str) -> str:
        self.headers.add(member.component.header)
        pointers = {runtime.TILING_POINTER: f"const {tiling}*", runtime.PIPE_POINTER: "TPipe*"}
        return pointers.get(member.component) or member.component.name + self._types(member.types)

    def _types(self, types: Iterable[TypeArgument | VectorFunction]) -> str:
        spelled = list(map(self._type_argument, types))
        return f"<{', '.join(spelled)}>" if spelled else ""

    def _type_argument(self, argument: TypeArgument | VectorFunction) -> str:
        if isinstance(argument, VectorFunction):
            return self.vector_functions.name(argument) + self._types(argument.types)
        return str(argument).lower() if isinstance(argument, int) else self._type(argument)

    def _type(self, ctype: str) -> str:
        return self._type_names.get(ctype, ctype)

    def _indented(self, body: Body) -> list[str]:
        return [line if line.startswith("#") else _INDENT + line for line in self.lines(body)]

    def _statement(self, statement: Statement) -> Iterable[str]:
        match statement:
            case Instr():
                return [self._instruction(statement)]
            case Sync(source, target):
                if statement == ALL_CORES:
                    return ["SyncAll();"]
                return [
                    f"PipeBarrier<PIPE_{source}>();" if source == target else f"Order<HardEvent::{source}_{target}>();"
                ]
            case Bind(buffer, storage, again):
                declared = "" if again else f"LocalTensor<{self._type(buffer.ctype)}> "
                return [f"{declared}{buffer.name} = {self._value(storage)};"]
            case Comment(text):
                return cpp.comment(text).splitlines()
            case Intrinsic():
                return [f"{self._value(statement)};"]
            case Let(name, type, value):
                return [f"{_TYPES.get(type) or f'const {type}'} {name} = {self._value(value)};"]
            case Assign(target_, value):
                return [f"{self._value(target_)} = {self._value(value)};"]
            case Copy(is_input, queue, operands):
                return [f"Copy{'In' if is_input else 'Out'}({self.values([queue, *operands])});"]
            case Invoke(method, arguments):
                return [f"{method}({self.values(arguments)});"]
            case RunKernel(kernel, types, arguments):
                return [f"RunStage<{kernel}{self._types(types)}>({self.values(arguments)});"]
            case For(counter, begin, end, body):
                head = f"for (int64_t {counter} = {self._value(begin)}; {counter} < {self._value(end)}; ++{counter}) {{"
                return [head, *self._indented(body), "}"]
            case While(condition, body):
                return [f"while ({self._value(condition)}) {{", *self._indented(body), "}"]
            case Return():
                return ["return;"]
            case If():
                return self._branches(statement)
        raise AssertionError(f"a {type_of(statement)} is left in a kernel")

    def _branches(self, branch: If) -> Iterator[str]:
        if branch.known == "compiling":
            yield from (f"#if {self._value(branch.condition)}", *self.lines(branch.then))
            yield from ("#else", *self.lines(branch.otherwise), "#endif") if branch.otherwise else ("#endif",)
            return
        opening = ""
        while True:
            head = _BRANCHES[branch.known].format(self._value(branch.condition))
            yield from (f"{opening}{head} {{", *self._indented(branch.then))
            rest = branch.otherwise
            if len(rest) != 1 or not isinstance(rest[0], If) or rest[0].known == "compiling":
                break
            branch, opening = rest[0], "} else "
        yield from ("} else {", *self._indented(rest), "}") if rest else ("}",)

    def _instruction(self, step: Instr) -> str:
        assert step.dst is not None
        name, modes = step.op, []
        lanes = step.level.elements if step.lanes is None else self._value(step.lanes)
        takes_scalar = isinstance(step.sources[-1], Scalar)
        if step.routine:
            name = step.routine.name
            self.routines[name] = step.routine
        elif function := runtime.INSTRUCTIONS.get(name):
            name = function.name + {"dense": "<true>", "padded": "<false>"}.get(step.mode, "")
            self.headers.add(function.header)
        elif name == "Cast":
            modes = [f"RoundMode::CAST_{step.mode}"]
        elif name == "Select":
            modes = [f"SELMODE::VSEL_TENSOR_{'SCALAR' if takes_scalar else 'TENSOR'}_MODE"]
        elif step.dst.buffer.dtype is MASK:
            self.headers.add(runtime.MASKS_HEADER)
            if name in _BITWISE:
                name = f"Mask{name}"
            else:
                name, modes = "CompareScalar" if takes_scalar else "Compare", [f"CMPMODE::{step.mode}"]
                lanes = f"WholeRepeats<{self._type(step.sources[0].dtype.ctype)}>({lanes})"
        return f"{name}({', '.join([self.values([step.dst, *step.sources, *step.scratch]), *modes, lanes])});"

    def values(self, arguments: Iterable[Argument]) -> str:
        return ", ".join(map(self._value, arguments))

    def _value(self, value: Argument, binding: int = 0) -> str:
        match value:
            case Tile(buffer, dtype):
                text = buffer.name
                if not text and isinstance(buffer.place, Cells):
                    text = self._value(slot_storage(buffer, buffer.place.slot))
                return text if buffer.dtype in (dtype, MASK) else f"As<{dtype.ctype}>({text})"
            case Variable(name):
                return name
            case Scalar(dtype, number):
                return literal(number, dtype) if isinstance(number, (int, float)) else self._value(number)  # type: ignore[arg-type]
            case int():
                return str(value)
            case Intrinsic(function, arguments, on, types):
                self.headers.add(function.header)
                callee = function.name if on is None else self._value(Part(on, function.name))
                return f"{callee}{self._types(types)}({self.values(arguments)})"
            case Part(owner, name):
                return f"{self._value(owner)}{'->' if isinstance(owner, Variable) and owner.is_pointer else '.'}{name}"
            case Converted(dtype, operand):
                return f"static_cast<{dtype.ctype}>({self._value(operand)})"
            case IsDType(variable, dtype):
                return f"IsSameType<{self._type(variable)}, {dtype.ctype}>::value"
            case IsChip(arch):
                return f"__NPU_ARCH__ == {arch}"
            case IsCore(kind):
                return f"ASCEND_IS_{kind}"
            case Arithmetic("not", (IsChip(arch),)):
                return f"__NPU_ARCH__ != {arch}"
            case Arithmetic("item", (array, index)):
                return f"{self._value(array)}[{self._value(index)}]"
            case Arithmetic(op, (operand,)):
                return _PREFIX[op] + self._value(operand, len(_INFIX))
            case Arithmetic(op, operands):
                symbol, own = _INFIX[op]
                # Compilers ask for brackets around `&&` within `||`.
                text = f" {symbol} ".join(self._value(each, own + (op == "or")) for each in operands)
                return f"({text})" if own <= binding else text
        raise AssertionError(f"a {type_of(value)} is left in a kernel")


def type_of(node: object) -> str:
    return type(node).__name__
