"""What the device compiler refuses and the host's accepts. docs/cpu-model.md lists these limits.

Types and calls are read from g++'s own account of the functions that it instantiated, so with clang only the shape of
vector functions is checked.
"""

from __future__ import annotations

import functools
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ascendgen.base.errors import Finding, Position
from ascendgen.sim import cache
from ascendgen.sim.build import Unit, digest
from ascendgen.sim.compiler import find_compiler
from ascendgen.sim.tree import Tree
from ascendgen.sim.vector_functions import faults_in, vector_lines

RULE = "device-compiler"
# A literal such as 0.5 is no fault on the chip, and -flto stops before the code generator.
_FLAGS = ("-std=c++17", "-fsingle-precision-constant", "-flto", "-fdump-tree-ssa-lineno-asmname=stderr", "-S", "-o-")
_FUNCTION = re.compile(r"^;; Function .* \((\w+), funcdef_no", re.MULTILINE)
_STATEMENT = re.compile(r"^  \[([^\]:]+):(\d+):(\d+)[^\]]*\] (.*)", re.MULTILINE)
_DECLARED = re.compile(r"(?:^  |[(,] ?)(?:const )?([a-z][\w ]*?) ([\w.]+)(?=[;,)])", re.MULTILINE)
_CALL = re.compile(r"(?:^|= )(\w+) \((.*)\)")
_CONVERSION = re.compile(r"(\S+) = \([\w ]+\) (\S+);")
_ARITHMETIC = re.compile(r"(\S+) = \S+ [-+*/] \S+;")
_WRITTEN_CAST = re.compile(
    r"(?:return\s+|\w*\s*=\s*)?(?:static_cast<[\w: ]+>\(|\(\w+\)\s*[A-Za-z_(]|(?:float|double|\w+_t)\()"
)
_UNSIGNED = re.compile(r"unsigned|^uint|^size_t")
_BY_CALLEE = {
    r"_Zn[wa]|(m|c|re)alloc$": "it has no dynamic allocation; take a buffer from the TPipe",
    r"_ZNK?St(7__cxx11)?\d+(vector|map|set|list|deque|basic_string|unordered_|function)": (
        "it has no containers of the standard library; use an array"
    ),
}


class _Statement(NamedTuple):
    path: str
    position: Position
    text: str


class _Function(NamedTuple):
    types: Mapping[str, str]
    statements: list[_Statement]

    def type_of(self, name: str) -> str:
        name = name.removesuffix("(D)")
        return self.types.get(name) or self.types.get(name.rpartition("_")[0], "")

    def calls(self) -> Iterator[tuple[str, _Statement]]:
        return ((call[1], each) for each in self.statements if (call := _CALL.search(each.text)))


@functools.lru_cache(maxsize=256)
def refusals(tree: Tree, unit: Unit, arch: int) -> tuple[Finding, ...]:
    """Of a kernel that the host's compiler has built."""
    functions = _functions(tree, unit)
    paths = {each.path for function in functions.values() for each in function.statements}
    paths = paths or {path for path in tree.files if path.startswith("op_kernel/")}
    code = {path: tree.files[path].decode(errors="replace") for path in sorted(paths)}
    found = [
        *(fault for function in functions.values() for fault in _faults_in(function, arch)),
        *_recursion(functions),
        *_stray_register_calls(functions, {path: vector_lines(text) for path, text in code.items()}),
        *((tree.position(path, line), why) for path, text in code.items() for line, why in faults_in(text)),
    ]
    by_line = {(at.path, at.line): (at, why) for at, why in reversed(found) if at}
    return tuple(
        Finding(at, f"[{RULE}] the device compiler refuses this: {why}") for _, (at, why) in sorted(by_line.items())
    )


def _functions(tree: Tree, unit: Unit) -> dict[str, _Function]:
    _, *parts = _FUNCTION.split(_dump(unit))
    functions = {}
    for name, body in zip(parts[::2], parts[1::2], strict=True):
        statements = [
            _Statement(posixpath.normpath(path), position, re.sub(r"\[[^\]]*:\d+[^\]]*\] ", "", text))
            for path, line, column, text in _STATEMENT.findall(body)
            if (position := tree.position(path, int(line), int(column)))
        ]
        if statements:
            functions[name] = _Function({variable: kind for kind, variable in _DECLARED.findall(body)}, statements)
    return functions


def _dump(unit: Unit) -> str:
    compiler = find_compiler()
    if "clang" in compiler.version:
        return ""
    kept = cache.place("lines", digest(compiler, _FLAGS, unit.source, unit.flags, unit.contents))
    if not cache.is_sound(kept):
        flags = [flag for flag in unit.flags if not flag.startswith(("-fsanitize", "-g"))]
        dump = compiler.run([*_FLAGS, *flags, unit.source], unit.folder).stderr
        with cache.drafting(kept) as draft:
            draft.write_text(dump, "utf-8")
            cache.seal(draft)
    return cache.read_sealed(kept).decode()


def _faults_in(function: _Function, arch: int) -> Iterator[tuple[Position, str]]:
    literals = {each.text.partition(" = ")[0] for each in function.statements if re.search(r"= [-\d]\S*;", each.text)}
    for _, position, text in function.statements:
        if (arithmetic := _ARITHMETIC.fullmatch(text)) and function.type_of(arithmetic[1]) == "double":
            yield position, "it has no arithmetic in double; use float, or compute the value on the host"
        elif (conversion := _CONVERSION.fullmatch(text)) and _WRITTEN_CAST.match(position.text, position.column - 1):
            types = {function.type_of(name) for name in conversion.groups()}
            if "double" in types and len(types) > 1:
                yield position, "it has no casts to or from double; use float, or compute the value on the host"
            elif arch == 2201 and "float" in types and any(map(_UNSIGNED.search, types)):
                yield (
                    position,
                    "the 910B has no cast between float and an unsigned variable; go through int32_t or int64_t",
                )
        elif "OBJ_TYPE_REF" in text:
            yield position, "it has no virtual calls; use a template"
        elif call := _CALL.search(text):
            yield from ((position, why) for pattern, why in _BY_CALLEE.items() if re.match(pattern, call[1]))
            value = call[2].rpartition(", ")[2]
            is_cast = re.search(r"^_ZNK?6npusim10ShortFloat\w*FloatToBfloat\w*(cvfEv|C[12]I(?!v))", call[1])
            if arch == 2201 and is_cast and value not in literals and not re.match(r"[-\d]| ?(Inf|Nan)$", value):
                yield position, "the 910B has no plain cast of a bfloat16_t variable; use ToFloat or ToBfloat16"


def _recursion(functions: Mapping[str, _Function]) -> Iterator[tuple[Position, str]]:
    done: set[str] = set()

    def visit(name: str, callers: tuple[str, ...]) -> Iterator[tuple[Position, str]]:
        for callee, statement in functions[name].calls():
            if callee in (*callers, name):
                yield statement.position, "it has no recursion at run time; use a loop"
            elif callee in functions and callee not in done:
                yield from visit(callee, (*callers, name))
        done.add(name)

    for name in functions:
        yield from visit(name, ())


def _stray_register_calls(
    functions: Mapping[str, _Function], vector: Mapping[str, frozenset[int]]
) -> Iterator[tuple[Position, str]]:
    """Those that plain code reaches. A helper may have them, if only vector functions call it."""
    called = {callee for function in functions.values() for callee, _ in function.calls()}
    plain = [name for name in functions if name not in called]
    for name in plain:
        for callee, statement in functions[name].calls():
            if statement.position.line in vector[statement.path]:
                continue
            if re.match(r"_ZN7AscendC3Reg(?!9RegTensor|7MaskReg|10UnalignReg|7AddrReg|8ClearSpr)", callee):
                yield statement.position, "a register call belongs in a __simd_vf__ function or a __VEC_SCOPE__"
            elif callee in functions and callee not in plain:
                plain.append(callee)
