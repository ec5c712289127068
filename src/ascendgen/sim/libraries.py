"""Libraries that a user names with `-I`, such as opbase with its atvoss."""

from __future__ import annotations

import functools
import os
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.errors import SetupError
from ascendgen.sim.build import CPP

FOLDER = "library"  # of an operator's tree
HOST_FOLDERS = tuple(CPP / "host" / folder for folder in ("", "tiling", "op_common", "op_common/op_host"))
_NOT_RUN = ("opdev/", "aclnn")  # the aclnn framework, which tiling code includes without using
_TOOLKITS = ("kernel_utils.h", "kernel_operator")  # a library may have files of its own by these names
_SKIPPED = {"tests", "test", "examples", "build"}  # their stubs have the names of real headers


class Header(NamedTuple):
    path: str  # in the tree
    searched: str  # the folder of the tree in which the compiler has to look for it


class Libraries:
    def __init__(self, folders: Sequence[Path]) -> None:
        for folder in folders:
            if not folder.is_dir():
                raise SetupError(f"the library {folder} is not a folder")
        self._folders = folders

    def header(self, included: str) -> Header | None:
        """It may lie at any depth. The model's own headers come first."""
        if not self._folders or included.startswith(_NOT_RUN) or included.startswith(_TOOLKITS):
            return None
        if any((folder / included).is_file() for folder in (CPP / "include", *HOST_FOLDERS)):
            return None
        paths = (path for path in self._by_name.get(posixpath.basename(included), ()) if path.endswith(f"/{included}"))
        return next((Header(path, path.removesuffix(f"/{included}")) for path in paths), None)

    def source_of(self, header: str) -> str | None:
        """The library's file of the same stem, in `src/` or a folder of the same name, which a build would link."""
        library = "/".join(header.split("/")[:2]) + "/"
        sources = self._by_name.get(Path(header).stem + ".cpp", ())
        folders = (Path(header).parent.name, "src")
        return next((path for path in sources if path.startswith(library) and Path(path).parent.name in folders), None)

    def file(self, path: str) -> Path | None:
        return self._files.get(path)

    @functools.cached_property
    def _files(self) -> dict[str, Path]:
        return {
            f"{FOLDER}/{number}/{file.relative_to(folder).as_posix()}": file
            for number, folder in enumerate(self._folders)
            for file in sorted(_files_below(folder), key=lambda file: (len(file.parts), file))
        }

    @functools.cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._files:
            found.setdefault(posixpath.basename(path), []).append(path)
        return found


def _files_below(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _SKIPPED and not name.startswith(".")]
        yield from (Path(parent, name) for name in names)
