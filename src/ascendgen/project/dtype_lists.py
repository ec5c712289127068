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
_ENUMERATOR = re.compile(r"\b(?:C_DT|DT|ACL)_(\w+)")
_TYPE_TEST = re.compile(r"\b(?:is_same|is_same_v|IsSameType|IsSame)\s*<([^<>]*)>")
_COMPARED = re.compile(r"(?:[=!]=|\bcase)\s*\(?(?:\w+::)*$")
_TYPE_FAMILY = re.compile(r"\bTensorType::(?!ALL\b)(\w+)\s*\(")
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
    if (family := _TYPE_FAMILY.search(source.code)) and f"DT_{dtype.cann}" not in source.words:
        message = f"this prototype takes the toolkit's `{family[1]}`, which may not have {dtype}"
        yield Finding(source.position_at(family.start()), message, "list the dtypes if it does not")


def declarations_of(source: SourceFile, names: Collection[str], dtype: DType) -> Iterator[Finding]:
    """The first of some kernels' classes that a header declares."""
    for found in re.finditer(r"\b(?:class|struct)\s+(\w+)[^;{()]*\{", source.code):
        if found[1] in names and "Tiling" not in found[1]:
            message = f"`{found[1]}` has so far been given only other types than `{dtype.ctype}`"
            yield Finding(source.position_at(found.start()), message, "make it take that too, or write another kernel")
            return


def _is_test(source: SourceFile, offset: int) -> bool:
    return bool(_TYPE_TEST.match(source.code, offset) or _COMPARED.search(source.code, max(offset - 40, 0), offset))


def _places(source: SourceFile) -> list[list[tuple[int, DType]]]:
    """The dtypes that each list in braces names, and those that the rest of each function does."""
    code = source.code
    named = [(found.start(), found[1]) for found in _ENUMERATOR.finditer(code)]
    named += [(found.start(), word) for found in _TYPE_TEST.finditer(code) for word in re.findall(r"\w+", found[1])]
    lists, ends = _lists(code), [found.start() for found in _FUNCTION_END.finditer(code)]
    places: dict[object, list[tuple[int, DType]]] = {}
    for offset, name in sorted(named):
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
