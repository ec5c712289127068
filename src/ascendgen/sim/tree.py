"""An operator's files as the compiler sees them: the generated ones, and over them the hand-written ones."""

from __future__ import annotations

import functools
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ascendgen.base.errors import Position, SpecError
from ascendgen.sim import cache
from ascendgen.sim.build import digest
from ascendgen.sim.libraries import Libraries
from ascendgen.sim.neighbours import borrowed_host_folders, defining_file, installed_file, registering_files
from ascendgen.spec.model import Spec

_SOURCE_FOLDERS = ("op_kernel", "op_host")
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*(?:["<]([^">\n]+)[">]|\w)', re.MULTILINE)
# The operator's folder lies this deep in the copy, which leaves room for includes from its neighbours.
_DEPTH = ("ops", "group", "category", "operator")
# Where the vendor's repositories put their shared headers on the include path, below their root.
_SHARED_FOLDERS = ("", "common/inc", "common/inc/op_host", "common/inc/op_api")
_SEARCHED = tuple(posixpath.join(*[".."] * up, shared) for up in range(1, len(_DEPTH)) for shared in _SHARED_FOLDERS)


class Tree:
    """Paths are relative to the operator's folder, and start with `../` for a neighbour's file."""

    def __init__(self, spec: Spec, generated: Mapping[str, str], folder: str, libraries: Sequence[Path] = ()) -> None:
        self.spec = spec
        self._shown_folder = folder
        self._positions: dict[tuple[str, int, int], Position | None] = {}
        self._origins, self._library_folders = _find_sources(spec, generated, Libraries(libraries))
        self._written = {path: origin.read_bytes() for path, origin in self._origins.items()}
        self.files = {path: text.encode() for path, text in generated.items()} | self._written

    def is_hand_written(self, path: str) -> bool:
        return path in self._written

    @functools.cached_property
    def search_flags(self) -> tuple[str, ...]:
        """For the headers of the repository around the operator, and of libraries. The model's own come first."""
        used = [folder for folder in _SEARCHED if any(path.startswith(folder) for path in self._written)]
        return tuple(f"-idirafter{folder}" for folder in (*used, *self._library_folders))

    def reached_from(self, path: str) -> list[str]:
        """`path` and every file that it may include. Names are matched loosely: one too many does no harm."""
        reached = [path]
        for current in reached:
            for included in _INCLUDE.findall(self.files[current]):
                name = posixpath.basename(os.fsdecode(included))
                candidates = self._by_name.get(name, ()) if name else self.files  # a macro may name any file
                reached += [other for other in candidates if other not in reached]
        return reached

    def digest_of(self, path: str) -> str:
        return digest([(reached, self.files[reached]) for reached in self.reached_from(path)])

    def text_of(self, paths: Iterable[str]) -> str:
        """The code of these files, without its comments."""
        text = b"\n".join(self.files[path] for path in paths).decode(errors="replace")
        return re.sub(r"//[^\n]*|/\*.*?\*/", " ", text, flags=re.DOTALL)

    def position(self, path: str, line: int, column: int = 0) -> Position | None:
        """Where the user will find a line that the compiler names, if it is in one of the operator's files."""
        if (path, line, column) not in self._positions:
            self._positions[path, line, column] = self._locate(path, line, column)
        return self._positions[path, line, column]

    def _locate(self, path: str, line: int, column: int) -> Position | None:
        path = posixpath.normpath(path)
        if path not in self.files:
            return None
        lines = self.files[path].decode(errors="replace").split("\n")
        text = lines[line - 1].rstrip() if 0 < line <= len(lines) else ""
        shown = os.path.normpath(self._origins.get(path) or os.path.join(self._shown_folder, path))
        return Position(shown, line, column or len(text) - len(text.lstrip()) + 1, text)

    def add(self, path: str, text: str) -> str:
        """Puts a file of the harness beside the operator's. A path must always be given the same text."""
        cache.write(self.folder / path, text.encode())
        return path

    @functools.cached_property
    def folder(self) -> Path:
        """A copy in the cache. The compiler runs there, so no message or object holds an absolute path."""
        entry = cache.place("trees", digest(sorted(self.files.items())))
        folder = entry.joinpath(*_DEPTH)
        for path, contents in self.files.items():
            cache.write(Path(os.path.normpath(folder / path)), contents)
        cache.note_use(entry)
        return folder

    @functools.cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.files:
            found.setdefault(posixpath.basename(path), []).append(path)
        return found


def _find_sources(spec: Spec, generated: Mapping[str, str], libraries: Libraries) -> tuple[dict[str, Path], list[str]]:
    """The hand-written files, by their paths in the tree, and the folders of libraries that hold their headers."""
    root = spec.sources
    if root is None:
        return {}, []
    paths = [path for name in _SOURCE_FOLDERS for path in sorted((root / name).rglob("*")) if path.is_file()]
    if not paths:
        hint = "`sources` names the folder, relative to the spec, that holds `op_kernel/` and `op_host/`"
        raise SpecError.at(spec.position("sources"), f"{root} has no files in op_kernel/ or op_host/", hint)
    found = {path.relative_to(root).as_posix(): path for path in paths}
    found |= {_place_from(root, file): file for file in registering_files(root, spec.op)}

    pending = [(path, file.read_bytes()) for path, file in found.items()]
    pending += [(path, text.encode()) for path, text in generated.items()]
    host_code = b"".join(contents for path, contents in pending if "op_host/" in path).decode(errors="replace")

    def add(path: str, file: Path) -> None:
        if path not in found and path.count("../") < len(_DEPTH):
            found[path] = file
            pending.append((path, file.read_bytes()))

    def add_from_library(path: str) -> bool:
        if file := libraries.file(path):
            add(path, file)
            if source := libraries.source_of(path):
                add(source, libraries.file(source) or file)
        return bool(file)

    borrowed = [_place_from(root, folder) for folder in borrowed_host_folders(root)]
    searched: set[str] = set()
    installed_paths: set[str] = set()
    for including, contents in pending:
        for included in map(os.fsdecode, _INCLUDE.findall(contents)):
            for path in _places_of(included, including, borrowed):
                if path in found or path in generated or add_from_library(path):
                    break
                is_beside = included.startswith("../") or including in installed_paths
                installed = installed_file(root, path) if is_beside else None
                installed_paths.update([path] if installed else [])
                if file := root / path if (root / path).is_file() else installed:
                    add(path, file)
                    if "op_host/" in path and (source := defining_file(file, host_code)):
                        add(_place_from(root, source), source)
                    break
            else:
                if header := libraries.header(included):
                    add_from_library(header.path)
                    searched.add(header.searched)
    used = {folder for folder in borrowed if any(path.startswith(folder) for path in found)}
    return found, sorted(searched | used)


def _place_from(root: Path, file: Path) -> str:
    return Path(os.path.relpath(file.resolve(), root.resolve())).as_posix()


def _places_of(included: str, including: str, borrowed: Sequence[str]) -> Iterator[str]:
    is_searched = included.endswith(".h") and not included.startswith(".")
    searched = ("", *_SOURCE_FOLDERS, *_SEARCHED, *borrowed) if is_searched else ()
    searched += ("op_kernel",) * included.startswith("../")
    for folder in (posixpath.dirname(including), *searched):
        path = posixpath.normpath(posixpath.join(folder, included))
        if not posixpath.isabs(path) and path.count("../") < len(_DEPTH):
            yield path
