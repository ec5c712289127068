"""Which specs a command line means, and the output folder of each."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ascendgen.base.errors import Finding, FindingsError, Position, SetupError
from ascendgen.project import manifest
from ascendgen.project.settings import Settings


class SpecFile(NamedTuple):
    path: Path
    folder: str  # below the output folder, with `/` between its parts


class Mirror(NamedTuple):
    """A folder of specs, and the part of the output folder that mirrors it."""

    specs: Path
    below: PurePosixPath

    def place(self, relative: str) -> SpecFile:
        return SpecFile(self.specs / relative, str(self.below / os.path.splitext(relative)[0]))


def is_spec(relative: str) -> bool:
    hidden = any(part.startswith(".") for part in relative.split("/"))
    return relative.lower().endswith((".yaml", ".yml")) and not hidden


def find_specs(paths: Sequence[Path], settings: Settings, *, allow_none: bool = False) -> list[SpecFile]:
    found = [
        mirror.place(name) for mirror in mirrors(paths, settings) for name in _files(mirror.specs) if is_spec(name)
    ]
    found += _single_files([path for path in paths if not path.is_dir()], settings)
    by_folder: dict[str, SpecFile] = {}
    findings = []
    for spec_file in found:
        other = by_folder.setdefault(spec_file.folder, spec_file)
        if other is not spec_file and not other.path.samefile(spec_file.path):
            message = f"this spec and {other.path} would both be generated into `{other.folder}`"
            findings.append(Finding(Position(str(spec_file.path)), message, "rename one of the two files"))
    if findings:
        raise FindingsError(findings)
    if not found and not allow_none:
        raise no_specs(paths, settings)
    return list(by_folder.values())


def no_specs(paths: Sequence[Path], settings: Settings) -> SetupError:
    places = ", ".join(map(str, paths or [settings.specs]))
    return SetupError(f"there is no spec in {places}; name a .yaml file, or start one with `ascendgen new NAME`")


def mirrors(paths: Sequence[Path], settings: Settings) -> list[Mirror]:
    if not paths and not settings.specs.is_dir():
        raise no_specs(paths, settings)
    folders = [path for path in paths if path.is_dir()] if paths else [settings.specs]
    return [Mirror(folder, _in_project(folder, settings) or PurePosixPath()) for folder in folders]


def orphans(paths: Sequence[Path], settings: Settings, specs: Sequence[SpecFile]) -> list[str]:
    """The generated folders that a mirror holds and that neither `specs` nor the project's own specs account for."""
    wanted = {spec_file.folder for spec_file in specs}
    owned = {folder for mirror in mirrors(paths, settings) for folder in generated_folders(settings.out, mirror.below)}
    strays = owned - wanted
    if strays and settings.out_is_the_projects:
        own = Mirror(settings.specs, PurePosixPath())
        strays -= {own.place(name).folder for name in _files(own.specs) if is_spec(name)}
    return sorted(strays)


def generated_folders(out: Path, below: PurePosixPath) -> list[str]:
    return [str((below / name).parent) for name in _files(out / below) if name.endswith(f"/{manifest.NAME}")]


def is_the_projects(spec_file: SpecFile, settings: Settings) -> bool:
    """Whether the project's own layout says that this spec, and no other, goes to its folder."""
    return settings.out_is_the_projects and _in_project(spec_file.path.parent, settings) is not None


def _in_project(folder: Path, settings: Settings) -> PurePosixPath | None:
    """A spec in the project's own folder has one place in the project's output, however it is named.

    So it has in any other output that already has its category, such as `math/` in an ops repository.
    """
    inner, outer = folder.resolve(), settings.specs.resolve()
    if not inner.is_relative_to(outer):
        return None
    below = PurePosixPath(inner.relative_to(outer).as_posix())
    category = settings.out / below
    has_category = bool(below.parts) and category.is_dir() and not (category / "op_kernel").exists()
    return below if settings.out_is_the_projects or has_category else None


def _single_files(files: Sequence[Path], settings: Settings) -> Iterator[SpecFile]:
    """Files that share a name are told apart by their paths below the folder that holds them all."""
    parents: dict[str, set[Path]] = {}
    for path in files:
        parents.setdefault(path.stem, set()).add(path.parent.resolve())
    for path in files:
        below = path.parent.resolve().relative_to(os.path.commonpath(list(parents[path.stem])))
        yield Mirror(path.parent, _in_project(path.parent, settings) or PurePosixPath(below.as_posix())).place(
            path.name
        )


def _files(root: Path, below: str = "") -> Iterator[str]:
    """Every file below `root`, in sorted order, leaving out hidden folders."""
    try:
        with os.scandir(os.path.join(root, below)) as listing:
            entries = sorted((entry.is_dir(follow_symlinks=False), entry.name) for entry in listing)
    except FileNotFoundError:
        return
    for is_folder, name in entries:
        if not is_folder:
            yield below + name
        elif not name.startswith("."):
            yield from _files(root, f"{below}{name}/")
