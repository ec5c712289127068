"""A tile program as Ascend C, and the values for templates/kernel/math.h.j2, which has the helpers that it calls."""

from __future__ import annotations

import functools
import math
import struct
from collections.abc import Iterable
from typing import NamedTuple

from ascendgen.base.dtypes import FLOAT32, INT32, UINT32, DType
from ascendgen.emit import cpp
from ascendgen.formula.graph import Host
from ascendgen.lower.tile.naming import field_dtype
from ascendgen.lower.tile.program import MASK, Buffer, Call, Program, Routine, Scalar, Step, Tile

_HELPER_NAMES = {"Copy": "CopyTile", "Sin": "Sine", "Cos": "Cosine", "Fmod": "ExactFmod"}
_HELPERS_NEEDED = {
    "Compare": ("Mask",),
    "WidenInto": ("Copy",),
    "Sin": ("ShiftedSine", "AnySet", "Mask"),
    "Cos": ("ShiftedSine", "AnySet", "Mask"),
    "Fmod": ("AnySet", "Mask"),
    "IntegerPower": ("Mask",),
    "ScalarPower": ("Mask", "NonFinite"),
}
_INDENT = "    "


class Function(NamedTuple):
    name: str
    doc: str
    parameters: str
    body: str


def print_program(program: Program) -> list[str]:
    """Unindented lines. Long ones are broken with the rest of the file."""
    lines: list[str] = []
    statement, depth = "", 0
    for step in program.steps:
        depth -= step.op in ("Else", "End")
        own = ["PipeBarrier<PIPE_V>();"] if step.barrier else []
        if step.statement not in ("", statement) and step.op not in ("Else", "End"):
            statement = step.statement
            own += cpp.comment(statement).splitlines()
        lines += [_INDENT * depth + line for line in own + _step(step, program)]
        depth += step.op in ("If", "Else")
    return lines


def math_context(programs: Iterable[Program]) -> dict[str, object]:
    """The helpers that `programs` use, and their routines in order of name."""
    helpers: set[str] = set()
    routines: dict[str, Routine] = {}
    for program in programs:
        for step in program.all_steps():
            helpers.update((f"Mask{step.op}" if _is_mask_logic(step) else step.op, *_HELPERS_NEEDED.get(step.op, ())))
            if isinstance(step.detail, Routine):
                routines[step.detail.name] = step.detail
            if any(isinstance(each, Scalar) and not math.isfinite(each.constant or 0) for each in step.sources):
                helpers.add("NonFinite")
    return {"helpers": helpers, "routines": [_function(routines[name]) for name in sorted(routines)]}


@functools.cache
def _function(routine: Routine) -> Function:
    tensors = {tile.buffer.home: tile.dtype for tile in (routine.result, *routine.parameters)} | routine.scratch
    parameters = [f"const LocalTensor<{dtype.ctype}>& {name}" for name, dtype in tensors.items()]
    body = "\n".join(print_program(routine.program))
    return Function(routine.name, routine.doc, ", ".join([*parameters, "uint32_t count"]), body)


def _is_mask_logic(step: Step) -> bool:
    return step.op in ("And", "Or", "Not") and step.dst is not None and step.dst.buffer.dtype is MASK


def _step(step: Step, program: Program) -> list[str]:
    sources = [_operand(source, program) for source in step.sources]
    scratch = [_storage(tile.buffer) for tile in step.scratch]
    dst = [_operand(step.dst, program)] if step.dst else []
    if step.op == "Widen":
        assert step.dst is not None
        return _declaration(
            step, f"{step.level.work}.Widen({step.dst.buffer.slot}, {sources[0]}, {step.level.elements})"
        )
    lines = _declaration(step, _storage(step.dst.buffer)) if step.dst else []
    if step.op == "If":
        return [*lines, f"if ({sources[0]}) {{"]
    if step.op in ("Else", "End"):
        return ["} else {" if step.op == "Else" else "}"]
    if isinstance(step.detail, Call):
        names = (*["dst"] * len(dst), *step.detail.sources, *step.detail.scratch)
        return lines + step.detail.text.format(**dict(zip(names, dst + sources + scratch, strict=True))).splitlines()
    name, modes = _instruction(step)
    if "AnySet" in _HELPERS_NEEDED.get(step.op, ()):
        name += "<true>" if program.dense else "<false>"
    return [*lines, f"{name}({', '.join([*dst, *sources, *scratch, *modes, _count(step)])});"]


def _instruction(step: Step) -> tuple[str, list[str]]:
    takes_scalar = isinstance(step.sources[-1], Scalar)
    if isinstance(step.detail, Routine):
        return step.detail.name, []
    if _is_mask_logic(step):
        return f"Mask{step.op}", []
    if step.op == "Cast":
        return "Cast", [f"RoundMode::CAST_{step.mode}"]
    if step.op == "Compare":
        return "CompareScalar" if takes_scalar else "Compare", [f"CMPMODE::{step.mode}"]
    if step.op == "Select":
        return "Select", [f"SELMODE::VSEL_TENSOR_{'SCALAR' if takes_scalar else 'TENSOR'}_MODE"]
    return _HELPER_NAMES.get(step.op, step.op), []


def _count(step: Step) -> str:
    assert step.dst is not None
    count = step.level.elements
    if step.op == "Compare":
        return f"WholeRepeats<{step.sources[0].dtype.ctype}>({count})"
    element, lane = step.dst.buffer.dtype.bits, step.dst.dtype.bits
    if element == lane or _is_mask_logic(step):
        return count
    count = count if count.isidentifier() else f"({count})"
    if element > lane:
        return f"{count} * {element // lane}"
    return f"({count} + {lane // element - 1}) / {lane // element}"


def _declaration(step: Step, storage: str) -> list[str]:
    if not step.declares or step.dst is None:
        return []
    buffer = step.dst.buffer
    type_name = f"LocalTensor<{buffer.ctype}> " if step.declares == "new" else ""
    return [f"{type_name}{buffer.variable} = {storage};"]


def _storage(buffer: Buffer) -> str:
    work = buffer.level.work
    if buffer.role == "bound":
        return buffer.home
    if buffer.role == "result":
        return f"{work}.Result({buffer.slot}, {buffer.home})"
    if buffer.dtype is MASK:
        return f"{work}.Mask({buffer.slot})" if work else f"mask{buffer.slot}"
    if work:
        return f"{work}.Slot<{buffer.ctype}>({buffer.slot})"
    return f"work{buffer.slot}" if buffer.dtype == FLOAT32 else f"As<{buffer.ctype}>(work{buffer.slot})"


def _operand(operand: Tile | Scalar, program: Program) -> str:
    if isinstance(operand, Tile):
        variable = operand.buffer.variable
        is_view = operand.buffer.dtype not in (operand.dtype, MASK)
        return f"As<{operand.dtype.ctype}>({variable})" if is_view else variable
    if not isinstance(operand.value, Host):
        return literal(operand.value, operand.dtype)
    field = "-" * operand.negated + program.field_prefix + program.scalars[operand.value, operand.dtype].name
    is_as_passed = operand.dtype == field_dtype(operand.dtype) or operand.dtype.kind == "bool"
    return field if is_as_passed else f"static_cast<{operand.dtype.ctype}>({field})"


def literal(number: float, dtype: DType) -> str:
    """A scalar operand must have the tensor's very type."""
    if dtype.is_float:
        text = _float_literal(float(number).hex())
    elif dtype == UINT32:
        return f"{int(number)}U"
    elif number == -(2 ** (dtype.bits - 1)) and dtype.bits >= 32:
        text = f"{int(number) + 1} - 1"
    else:
        text = cpp.unsigned(int(number)) if number > 0 else str(int(number))
    return text if dtype in (FLOAT32, INT32) else f"static_cast<{dtype.ctype}>({text})"


@functools.cache
def _float_literal(exact: str) -> str:
    """The shortest text that gives the same float32. It is cached by text, since 0.0 and -0.0 are equal keys."""
    number = float.fromhex(exact)
    if math.isnan(number):
        return "FLOAT_NAN"
    if math.isinf(number):
        return "FLOAT_INF" if number > 0 else "-FLOAT_INF"
    bits = struct.pack("<f", number)
    (single,) = struct.unpack("<f", bits)
    candidates = (float(f"{single:.{digits}g}") for digits in range(1, 10))
    shortest = next(
        each for each in candidates if abs(each) < 3.4028235677973366e38 and struct.pack("<f", each) == bits
    )
    return f"{single if single.is_integer() and abs(single) < 1e10 else shortest!r}f"
