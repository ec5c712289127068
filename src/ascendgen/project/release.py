"""Handing an operator's generated files back to their owner."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ascendgen.base.errors import Finding, FindingsError, Position, SetupError
from ascendgen.emit.renderer import FORMAT_OFF, NOTICE
from ascendgen.project import manifest, selection
from ascendgen.project.entries import operator_folder
from ascendgen.project.files import write_atomically
from ascendgen.project.merges import read_manifest
from ascendgen.project.settings import Settings
from ascendgen.spec import load_spec

RETIRED = ".released"  # follows the name of a spec that no command is to find again

# The notice, also as a formatter may have broken it, with the empty comment line that parts it from a banner.
_MARKER = r"(?://|#|;)"
_WORDS = rf"\s+(?:{_MARKER} )?".join(map(re.escape, NOTICE.split()))
_HEAD = re.compile(
    rf"(?:^{_MARKER}\r?\n)?^{_MARKER} {_WORDS}\r?\n(?:{re.escape(FORMAT_OFF)}\r?\n)?".encode(), re.MULTILINE
)


class Released(NamedTuple):
    folder: Path
    files: Sequence[str]
    specs: Sequence[Path]  # as they are named now


def release(paths: Sequence[Path], settings: Settings) -> list[Released]:
    """Each path is a spec, a folder of specs, or a generated folder. Nothing changes unless all can be released."""
    folders: dict[Path, list[Path]] = {path: [] for path in paths if (path / manifest.NAME).is_file()}
    named = [path for path in paths if path not in folders]
    for spec_file in selection.find_specs(named, settings) if named else ():
        spec = load_spec(spec_file.path)
        folder = settings.out / operator_folder(spec, spec_file.folder, settings)
        folders[folder] = [spec_file.path.with_name(name) for name in spec.entries] or [spec_file.path]
    planned = [_plan(folder, specs or _specs_of(folder, settings)) for folder, specs in folders.items()]
    for folder, files, specs in planned:
        for path in filter(Path.is_file, (folder / name for name in files)):
            content = path.read_bytes()
            if (plain := _HEAD.sub(b"", content, count=1)) != content:
                write_atomically(path, plain.lstrip(b"\r\n"))
        (folder / manifest.NAME).unlink()
        for retired in specs:
            retired.with_suffix("").rename(retired)
    return planned


def _specs_of(folder: Path, settings: Settings) -> list[Path]:
    """The project's own, if they have not been deleted."""
    for spec_file in (
        selection.find_specs([settings.specs], settings, allow_none=True) if settings.specs.is_dir() else ()
    ):
        if (settings.out / spec_file.folder).resolve() == folder.resolve():
            return [spec_file.path.with_name(name) for name in load_spec(spec_file.path).entries] or [spec_file.path]
    return []


def _plan(folder: Path, specs: Sequence[Path]) -> Released:
    path = folder / manifest.NAME
    if not path.is_file():
        raise SetupError(f"nothing was generated into {folder}; name the output folder with --out")
    recorded, _ = read_manifest(path.read_bytes(), path)
    if recorded.notes or selection.generated_folders(folder, PurePosixPath()):
        message = "this folder is built together with other generated ones, so it cannot be released alone"
        raise FindingsError([Finding(Position(str(path)), message, "release operators of the form `ops` one by one")])
    retired = [spec.with_name(spec.name + RETIRED) for spec in specs if spec.exists()]
    if taken := next(filter(Path.exists, retired), None):
        raise FindingsError([Finding(Position(str(taken)), "the spec would be renamed to this file", "move it away")])
    return Released(folder, sorted({*recorded.files, *recorded.replaced}), retired)
