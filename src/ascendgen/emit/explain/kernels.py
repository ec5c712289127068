"""A kernel as text, with what each statement does and none of what C++ needs around it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ascendgen.emit.device.ascendc import Printer
from ascendgen.ir.kernel import (
    ALL_CORES,
    Argument,
    Bind,
    Comment,
    Copy,
    For,
    If,
    Instr,
    Intrinsic,
    Invoke,
    Kernel,
    Let,
    RunKernel,
    Statement,
    Sync,
    While,
)
from ascendgen.ir.registers import Fence, Parameter, Register, RegisterOp, RegisterStatement, VectorFunction
from ascendgen.targets import runtime

_INDENT = "  "
_QUEUE_CALLS = (runtime.ENQUEUE, runtime.FREE, runtime.RESET)


def kernel_lines(kernel: Kernel) -> Iterator[str]:
    yield f"{_INDENT}kernel {kernel.name}"
    for method in kernel.methods:
        yield f"{_INDENT * 2}{method.name}({', '.join(name for name, _ in method.parameters)}):"
        yield from _lines(method.body, 3)


def _lines(body: Iterable[Statement], depth: int) -> Iterator[str]:
    """A `|` marks a statement that first waits for the vector work before it."""
    margin, waits = _INDENT * depth, False
    for statement in body:
        if isinstance(statement, For):
            yield f"{margin}for {statement.counter} from {_text(statement.begin)} to {_text(statement.end)}:"
            yield from _lines(statement.body, depth + 1)
        elif isinstance(statement, While):
            yield from (f"{margin}while {_text(statement.condition)}:", *_lines(statement.body, depth + 1))
        elif isinstance(statement, If):
            yield from (f"{margin}if {_text(statement.condition)}:", *_lines(statement.then, depth + 1))
            yield from (f"{margin}else:", *_lines(statement.otherwise, depth + 1)) if statement.otherwise else ()
        elif isinstance(statement, Comment):
            yield from (f"{margin}# {line}" for line in statement.text.splitlines())
        elif isinstance(statement, Sync) and statement == Sync("V", "V"):
            waits = True
        elif isinstance(statement, Intrinsic) and statement.types and isinstance(statement.types[0], VectorFunction):
            yield from (f"{margin}in registers:", *_register_lines(statement.types[0].body, depth + 1))
        elif line := _line(statement):
            yield f"{margin[:-2]}{'| ' if waits else _INDENT}{line}"
            waits = False


def _register_lines(body: Iterable[RegisterStatement], depth: int) -> Iterator[str]:
    margin = _INDENT * depth
    for statement in body:
        if isinstance(statement, RegisterOp):
            op, dst, sources, mode, note = statement
            operands = ", ".join(
                each.name if isinstance(each, (Register, Parameter)) else _text(each) for each in sources
            )
            yield from (f"{margin}# {line}" for line in note.splitlines())
            yield f"{margin}{dst.name} = {op}{f'.{mode}' * (mode not in ('', 'NONE'))}({operands})"
        elif isinstance(statement, Fence):
            yield f"{margin}each {statement.later.lower()} waits for each {statement.earlier.lower()}"
        else:
            yield from (f"{margin}for each {statement.over[:-1]}:", *_register_lines(statement.body, depth + 1))


def _line(statement: Statement) -> str:
    match statement:
        case Instr(op, dst, sources) if dst:
            mode = f".{statement.mode}" * (statement.mode not in ("", "NONE"))
            return f"{_text(dst)} = {statement.routine.name if statement.routine else op}{mode}({_text(*sources)})"
        case Bind(buffer, Intrinsic(function, arguments)) if function.pipe:
            return f"{buffer.name} = {function.name}({_text(arguments[1])})"
        case Intrinsic(function, arguments) if function not in _QUEUE_CALLS:
            dst = statement.dst
            call = _text(statement._replace(arguments=tuple(each for each in arguments if each is not dst)))
            return (f"{_text(dst)} = {call}" if dst else call) + f"  # {function.remark}" * bool(function.remark)
        case Copy(is_input, _, operands):
            return f"copy {'in' if is_input else 'out'} {_text(*operands)}"
        case Sync(source, target):
            return "wait for all cores" if statement == ALL_CORES else f"{target} waits for {source}"
        case Let(name, "Share" | "RowPart", value):
            return f"{name} = {_text(value)}"
        case Invoke(method, arguments):
            return f"{method}({_text(*arguments)})"
        case RunKernel(kernel):
            return f"run {kernel}"
    return ""


def _text(*arguments: Argument) -> str:
    return Printer().values(arguments)
