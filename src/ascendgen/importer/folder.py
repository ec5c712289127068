"""An existing operator folder: its definition, its entry points, and the builds that compile each of them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.cann import NPU_ARCHS
from ascendgen.base.errors import Position
from ascendgen.importer.cpp import syntax
from ascendgen.importer.cpp.files import Files, SourceFile, display_path, files_below
from ascendgen.importer.cpp.macro_calls import macro_calls
from ascendgen.importer.cpp.preprocess import Unit, Units
from ascendgen.importer.cpp.scope import DTYPE_NUMBERS, FORMAT_NUMBERS, Scope
from ascendgen.importer.cpp.syntax import Function
from ascendgen.importer.cpp.terms import KEY, evaluate
from ascendgen.importer.def_reader import read_definitions
from ascendgen.importer.definition import Column, Definition, Unreadable
from ascendgen.importer.key_header import KeyHeader, include_hint, read_key_header
from ascendgen.spec.model import Value
from ascendgen.spec.names import snake_case

# By `__NPU_ARCH__`: `__CCE_AICORE__` and the architecture folder, with what else the compiler defines.
_ARCHITECTURES: dict[int, tuple[str, str, tuple[str, ...]]] = {
    2201: ("220", "arch22", ("__DAV_C220_VEC__", "__DAV_C220_CUBE__")),
    3510: ("310", "arch35", ("__DAV_C310__",)),
    1001: ("100", "arch22", ("__DAV_C100__",)),
    2002: ("200", "arch22", ("__DAV_M200__",)),
    3002: ("300", "arch22", ("__DAV_M300__",)),
    3003: ("300", "arch22", ()),
    3113: ("311", "arch22", ()),
    5102: ("510", "arch35", ()),
}
_CONSTANTS = {name: str(number) for name, number in (DTYPE_NUMBERS | FORMAT_NUMBERS).items()}


def _npu_arch(soc: str) -> int:
    """A chip of which nothing is known is read as the 910B."""
    return NPU_ARCHS.get(soc, NPU_ARCHS["ascend910b"])


class View:
    """An entry file under the macros of some builds."""

    def __init__(self, unit: Unit, name: str) -> None:
        self.unit = unit
        self._name = name

    def _entry(self, functions: list[Function]) -> Function | None:
        kernels = [function for function in functions if function.is_kernel]
        named = [function for function in kernels if function.name == self._name]
        return (named or kernels)[-1] if kernels else None

    @cached_property
    def written(self) -> Function | None:
        """The entry as it is written; its offsets are the file's."""
        return self._entry(syntax.functions(syntax.parse(self.unit.active_code(self.unit.main))))

    @cached_property
    def functions(self) -> list[Function]:
        """The functions of the file, with macros expanded; their lines are the file's."""
        return syntax.functions(syntax.parse(self.unit.expanded_code(self.unit.main, keep_numbers=True)))

    @cached_property
    def entry(self) -> Function | None:
        return self._entry(self.functions)

    @property
    def position(self) -> Position:
        """Of the line that names the entry."""
        named = self.entry and syntax.field(self.entry.body.parent, "declarator")
        return self.unit.main.position(syntax.line(named) if named else 1)

    @cached_property
    def scope(self) -> Scope:
        end = self.written.body.end_byte if self.written else len(self.unit.main.text)
        return Scope(self.unit, self.unit.macros_at(self.unit.main, end - 1))

    @cached_property
    def header(self) -> KeyHeader | None:
        header = read_key_header(self.unit)
        if self.entry is None:
            return header
        position, parameters = self.position, self.entry.template_parameters
        if header is None and parameters:
            message = "the entry is a template, and includes no key header"
            raise Unreadable(position, message, include_hint(self.unit) or "include the header that declares its keys")
        if header is not None and len(header.params) != len(parameters):
            message = f"the entry has {len(parameters)} template parameters, and its key {len(header.params)} fields"
            raise Unreadable(
                position, message, include_hint(self.unit) or "the build passes one argument for each field"
            )
        return header

    @cached_property
    def tested_keys(self) -> list[Value]:
        """The keys of an untemplated entry: those that `TILING_KEY_IS` names anywhere in the translation unit."""
        keys: dict[int, Value] = {}
        for file in dict.fromkeys((*self.unit.files_using("TILING_KEY_IS"), *self.unit.files_using("TILING_KEY_LIST"))):
            scope = Scope(self.unit, self.unit.macros_at(file, len(file.text)))
            for call in macro_calls(self.unit.expanded_code(file, keep_numbers=True), "TILING_KEY_IS|TILING_KEY_LIST"):
                for argument in call.arguments:
                    number, position = evaluate(scope.read_code(argument.text), {}), file.position(call.line)
                    if not isinstance(number, int):
                        message = f"`{argument.text}` is no number that we can find, so the keys are unknown"
                        raise Unreadable(
                            position, message, include_hint(self.unit) or "use a number, or a #define of one"
                        )
                    name = argument.text if argument.text.isidentifier() else None
                    keys.setdefault(number, Value(number, name, position=position))
        return list(keys.values())


class Build(NamedTuple):
    column: Column
    view: View


class EntryFile:
    def __init__(self, operator: Operator, source: SourceFile) -> None:
        self.operator = operator
        self.source = source
        self._units = Units(operator.files, source)
        self._views: dict[Unit, View] = {}

    @property
    def relative_path(self) -> str:
        return self.source.path.relative_to(self.operator.kernel_folder).as_posix()

    @cached_property
    def socs(self) -> list[str]:
        """The chips whose build names this file. A file that none names goes by its architecture."""
        definition = self.operator.definition
        named = [soc for soc in definition.socs if self.operator.entry_for(soc) is self]
        return named or [soc for soc in definition.socs if self.fits(soc) >= 0] or list(definition.socs)

    def fits(self, soc: str) -> int:
        """1 if the file's path says that it is for this chip, -1 if for another, and 0 if it does not say."""
        path = self.relative_path.replace("_apt.", "_arch35.").replace("arch32", "arch22")
        marks = set(re.findall(r"arch\d\d", path))
        return (1 if _ARCHITECTURES[_npu_arch(soc)][1] in marks else -1) if marks else 0

    @cached_property
    def builds(self) -> list[Build]:
        """One for each chip and signature in which the file defines an entry."""
        columns = [column for soc in self.socs for column in self.operator.definition.columns(soc)]
        builds = [Build(column, view) for column in columns if (view := self.view(column)).entry]
        if not builds:
            raise Unreadable(self.source.position(), "no chip of the operator's definition compiles an entry here")
        return builds

    def view(self, column: Column, key: int | None = None) -> View:
        definition = self.operator.definition
        arch = _npu_arch(column.soc)
        core, _, flags = _ARCHITECTURES[arch]
        macros = _CONSTANTS | {"__NPU_ARCH__": str(arch), "__CCE_AICORE__": core} | dict.fromkeys(flags, "1")
        for suffix, dtype, layout in zip(definition.macro_suffixes, column.dtypes, column.formats, strict=True):
            macros[f"DTYPE_{suffix}"] = dtype.ctype
            macros[f"ORIG_DTYPE_{suffix}"] = str(dtype.number)
            macros[f"FORMAT_{suffix}"] = f"FORMAT_{layout}"
        macros[KEY.name] = "(-1)" if key is None else str(key)
        unit = self._units.under(macros)
        if unit not in self._views:
            name = definition.socs[column.soc].options.get("opInterface.value", self.operator.name)
            self._views[unit] = View(unit, name)
        return self._views[unit]


class Operator:
    def __init__(self, folder: Path, files: Files, definition: Definition, sources: Iterable[SourceFile]) -> None:
        self.folder = folder
        self.kernel_folder = folder / "op_kernel"
        self.files = files
        self.definition = definition
        self.entries = [EntryFile(self, source) for source in sources]

    def headers(self) -> Iterator[SourceFile]:
        return map(self.files.read, files_below(self.kernel_folder, (".h",)))

    @property
    def name(self) -> str:
        return snake_case(self.definition.op)

    def entry_for(self, soc: str) -> EntryFile | None:
        for path, socs in self._kernel_sources:
            for entry in self.entries:
                if soc in socs and entry.relative_path == path:
                    return entry
        stem = self.definition.socs[soc].options.get("opFile.value", self.name)
        named = [entry for entry in self.entries if entry.source.path.stem == stem]
        return max(named, key=lambda entry: entry.fits(soc), default=None)

    @cached_property
    def _kernel_sources(self) -> list[tuple[str, list[str]]]:
        """The file and the words of each `add_kernel_sources(KERNEL_SRC ... COMPUTE_UNITS ...)`."""
        return [
            (words[words.index("KERNEL_SRC") + 1], words) for words in self._cmake_calls() if "KERNEL_SRC" in words[:-1]
        ]

    def _cmake_calls(self) -> Iterator[list[str]]:
        for path in (self.folder / "CMakeLists.txt", self.kernel_folder / "CMakeLists.txt"):
            if path.is_file():
                lines = (line.partition("#")[0] for line in self.files.read(path).text.splitlines())
                for call in macro_calls("\n".join(lines), "add_kernel_sources"):
                    yield [word.strip('"') for argument in call.arguments for word in argument.text.split()]


def _entry_sources(folder: Path, files: Files) -> list[SourceFile]:
    sources = map(files.read, files_below(folder / "op_kernel", (".cpp",)))
    return [source for source in sources if "__global__" in source.words]


def operator_folders(given: Path, files: Files) -> list[Path]:
    """The folder itself, or else the folders below it that have an entry point."""
    given = given.resolve()
    if (given / "op_kernel").is_dir():
        return [given]
    parents = dict.fromkeys(parent for path in files_below(given, (".cpp",)) for parent in path.parents)
    return [each.parent for each in parents if each.name == "op_kernel" and _entry_sources(each.parent, files)]


def read_operators(folder: Path, files: Files) -> list[Operator]:
    """An ops repository has one operator in a folder, and an msopgen project has all of its own."""
    sources = _entry_sources(folder, files)
    position = Position(display_path(folder))
    if not sources:
        raise Unreadable(position, "no .cpp file in op_kernel/ defines a `__global__` function")
    hosts = files_below(folder / "op_host", (".cpp",))
    definitions = [
        definition
        for host in map(files.read, [path for path in hosts if path.stem.endswith("_def")] or hosts)
        if not host.words.isdisjoint(("OpDef", "OP_ADD"))
        for definition in read_definitions(files, host)
    ]
    if not definitions:
        raise Unreadable(position, "no file in op_host/ defines an OpDef class")
    owned: dict[int, list[SourceFile]] = {}
    for source in sources:
        likeness = [_likeness(definition, source.path.stem) for definition in definitions]
        owned.setdefault(likeness.index(max(likeness)), []).append(source)
    return [Operator(folder, files, definitions[place], members) for place, members in owned.items()]


def _likeness(definition: Definition, stem: str) -> tuple[bool, float]:
    name = snake_case(definition.op)
    is_named = any(config.options.get("opFile.value", name) == stem for config in definition.socs.values())
    return is_named, SequenceMatcher(None, name, stem).ratio()
