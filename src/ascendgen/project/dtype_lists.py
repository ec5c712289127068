"""The places where an operator's hand-written C++ lists or tests its dtypes, and leaves one out.

They are found in the text, so each is a place to look at: a list may be meant for another chip or tensor.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ascendgen.base.cann import NPU_ARCHS
from ascendgen.base.dtypes import DTYPES, DType
from ascendgen.base.errors import Finding
from ascendgen.emit.renderer import NOTICE
from ascendgen.importer.cpp.files import Files, SourceFile, files_below
from ascendgen.importer.definition import some

_FOLDERS = ("op_host", "op_api", "op_graph", "op_kernel")
_BY_NAME = {name: dtype for dtype in DTYPES.values() for name in (dtype.cann, dtype.ctype)}
# metadef, docs/api/ge_namespace/TensorType.md: the sets that a prototype may name in place of a list
_SIGNED, _UNSIGNED = "INT8 INT16 INT32 INT64", "UINT8 UINT16 UINT32 UINT64"
_FLOATING, _COMPLEX = "FLOAT16 FLOAT DOUBLE", "COMPLEX32 COMPLEX64 COMPLEX128"
_REAL = f"{_SIGNED} {_UNSIGNED} {_FLOATING} BF16"
_FAMILIES = {
    **dict.fromkeys(("ALL", "OrdinaryType"), f"{_REAL} {_COMPLEX} BOOL"),
    **dict.fromkeys(("BasicType", "NumberType"), f"{_REAL} {_COMPLEX}"),
    "RealNumberType": _REAL,
    "ComplexDataType": _COMPLEX,
    "IntegerDataType": f"{_SIGNED} {_UNSIGNED}",
    "SignedDataType": _SIGNED,
    "UnsignedDataType": _UNSIGNED,
    "FloatingDataType": _FLOATING,
    "IndexNumberType": "INT32 INT64",
    "UnaryDataType": f"{_FLOATING} BF16 {_COMPLEX}",
    "FLOAT": "FLOAT16 FLOAT BF16",
}
_ENUMERATOR = re.compile(r"\b(?:C_DT|DT|ACL)_(\w+)")
_TYPE_TEST = re.compile(r"\b(?:is_same|is_same_v|IsSameType|IsSame)\s*<([^<>]*)>")
_COMPARED = re.compile(r"(?:[=!]=|\bcase)\s*\(?(?:\w+::)*$")
_TYPE_FAMILY = re.compile(r"\bTensorType::(\w+)\s*\(")
_DEFINITIONS = (
    re.compile(r"\b(?:class|struct)\s+(\w+)\s*(?:final\s*)?(?:[:<][^;{()]*)?\{"),
    re.compile(r'^\w[\w \t"]*\bvoid\s+(\w+)\s*\(', re.MULTILINE),
)
_INITIALISER = re.compile(r"[{};]")
_FUNCTION_END = re.compile(r"^\}", re.MULTILINE)
_ARCH35, _OLDER = re.compile("arch35|_apt|regbase"), re.compile("arch2[02]|arch32|310p")


def hand_written_files(folders: Sequence[Path], generated: Collection[str], socs: Sequence[str]) -> list[SourceFile]:
    """Less those whose paths say that they are for other chips."""
    families = {NPU_ARCHS.get(soc, 0) >= NPU_ARCHS["ascend950"] for soc in socs}
    for_others = _OLDER if families == {True} else _ARCH35 if families == {False} else None
    found: dict[str, Path] = {}
    for folder in folders:
        for path in (path for part in _FOLDERS for path in files_below(folder / part, (".cpp", ".cc", ".h", ".hpp"))):
            found.setdefault(path.relative_to(folder).as_posix(), path)
    files = Files()
    wanted = [name for name in found if name not in generated and not (for_others and for_others.search(name))]
    return [source for name in wanted if NOTICE not in (source := files.read(found[name].resolve())).text]


def lists_without(source: SourceFile, dtype: DType, others: Collection[DType]) -> Iterator[Finding]:
    """`others` are the dtypes that the operator takes in the same place."""
    if "OpDef" in source.words and "OP_ADD" in source.words:
        return  # a definition is read properly
    for mentions in _places(source):
        named = [each for each in dict.fromkeys(each for _, each in mentions) if each in others]
        is_listed = len(named) >= min(2, len(others)) and len(mentions) > (len(others) == 1)
        is_tested = any(each in others and _is_test(source, offset) for offset, each in mentions)
        if named and (is_listed or is_tested) and all(each != dtype for _, each in mentions):
            position = source.position_at(next(offset for offset, each in mentions if each in others))
            message = f"this code names {some(named)}, and not {dtype}"
            yield Finding(position, message, "add it, unless this is for other chips or tensors")


def special_cases(source: SourceFile, dtype: DType) -> Iterator[Finding]:
    """An API that tests for a dtype which no kernel took has worked around that, often by a cast."""
    tests = (found for found in _ENUMERATOR.finditer(source.code) if _BY_NAME.get(found[1]) == dtype)
    first = next((found for found in tests if _is_test(source, found.start())), None)
    if first and "op_api" in source.path.parts:
        message = f"this code treats {dtype} apart, from before the kernel took it"
        yield Finding(source.position_at(first.start()), message, "remove what only worked around that")


def kernel_definitions(sources: Sequence[SourceFile], names: Collection[str], dtype: DType) -> Iterator[Finding]:
    """The headers that define what a dispatch names, at any remove, and the host code that instantiates it."""
    reached, defined = set(names), set[str]()
    pending = [source for source in sources if "op_kernel" in source.path.parts]
    while found := [(source, own) for source in pending if (own := _definitions(source, reached))]:
        for source, own in found:
            pending.remove(source)
            reached |= source.words
            defined.update(each[1] for each in own)
            message = f"`{own[0][1]}` has so far been given only other types than `{dtype.ctype}`"
            yield Finding(source.position_at(own[0].start(1)), message, "make it take that, or write another kernel")
    for source in (source for source in sources if "op_host" in source.path.parts):
        if first := next((each for each in re.finditer(r"\b(\w+)\s*<", source.code) if each[1] in defined), None):
            message = f"this code plans `{first[1]}`, and has so far done so only for other types than `{dtype.ctype}`"
            yield Finding(source.position_at(first.start()), message, "plan the new kernel too")


def _definitions(source: SourceFile, names: Collection[str]) -> list[re.Match[str]]:
    found = (each for pattern in _DEFINITIONS for each in pattern.finditer(source.code))
    return [each for each in found if each[1] in names and "Tiling" not in each[1]]


def _is_test(source: SourceFile, offset: int) -> bool:
    return bool(_TYPE_TEST.match(source.code, offset) or _COMPARED.search(source.code, max(offset - 40, 0), offset))


def _places(source: SourceFile) -> list[list[tuple[int, DType]]]:
    """The dtypes that each list in braces names, and those that the rest of each function does."""
    code = source.code
    named = [(found.start(), found[1]) for found in _ENUMERATOR.finditer(code)]
    named += [(found.start(), word) for found in _TYPE_TEST.finditer(code) for word in re.findall(r"\w+", found[1])]
    families = list(_TYPE_FAMILY.finditer(code))
    named += [(found.start(), name) for found in families for name in _FAMILIES.get(found[1], "").split()]
    lists = [*_lists(code), *(range(*found.span()) for found in families)]
    ends = [found.start() for found in _FUNCTION_END.finditer(code)]
    places: dict[object, list[tuple[int, DType]]] = {}
    for offset, name in sorted(named, key=lambda mention: mention[0]):
        if name in _BY_NAME:
            place = next((span for span in lists if offset in span), sum(end < offset for end in ends))
            places.setdefault(place, []).append((offset, _BY_NAME[name]))
    return list(places.values())


def _lists(code: str) -> list[range]:
    """The outermost braces that hold no statement."""
    found: list[range] = []
    opened: list[int] = []
    for mark in _INITIALISER.finditer(code):
        if mark[0] == "{":
            opened.append(mark.start())
        elif mark[0] == ";":
            opened.clear()
        elif opened:
            start = opened.pop()
            found = [*(span for span in found if span.start < start), range(start, mark.end())]
    return found
