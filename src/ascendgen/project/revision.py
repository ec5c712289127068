"""A project as git has it at an earlier revision."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ascendgen.base.errors import Finding, FindingsError, Position, SetupError
from ascendgen.project import git, selection
from ascendgen.project.selection import SpecFile
from ascendgen.project.settings import Settings, places, table_in


class Revision:
    """Where the checked-out branch left `name`, so that what others have added there since is no loss here."""

    def __init__(self, name: str, is_exact: bool = False) -> None:
        self.name = name
        self.warnings: list[Finding] = []
        self._is_exact = is_exact
        self._commits: dict[str | None, str | None] = {}

    def specs(
        self, paths: Sequence[Path], settings: Settings, present: Sequence[SpecFile]
    ) -> Iterator[tuple[SpecFile, bytes]]:
        for mirror in selection.mirrors(paths, settings):
            blobs = {name: blob for name, blob in self._tree(mirror.specs, ".").items() if selection.is_spec(name)}
            yield from zip(map(mirror.place, blobs), git.contents(mirror.specs, list(blobs.values())), strict=True)
        named = set(paths)
        for spec_file in present:
            if spec_file.path in named:
                yield from (
                    (spec_file, data) for data in self._files(spec_file.path.parent, spec_file.path.name).values()
                )

    def overrides(self, settings: Settings, scratch: Path) -> Path | None:
        """The template overrides of that time: today's folder if they are the same, or else a copy in `scratch`."""
        try:
            earlier = self._overrides()
        except SetupError:
            return settings.templates  # they lie outside the repository
        folder = settings.templates
        paths = [path for path in folder.rglob("*") if path.is_file()] if folder else []
        present = {path.relative_to(folder or "").as_posix(): path.read_bytes() for path in paths}
        if earlier == present:
            return folder
        for name, data in earlier.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_bytes(data)
        return scratch if earlier else None

    def changed_files(self, folder: Path) -> list[str]:
        """Those below `folder` that differ from that time, if git knows it."""
        with contextlib.suppress(SetupError):
            if folder.is_dir() and (commit := self._commit(folder)):
                listing = git.run(folder, "diff", "--name-only", "--relative", "-z", "--end-of-options", commit, "--")
                return [os.fsdecode(name) for name in listing.split(b"\0") if name]
        return []

    def _overrides(self) -> dict[str, bytes]:
        for path in places():
            for data in self._files(path.parent, path.name).values():
                with contextlib.suppress(FindingsError):
                    if (table := table_in(path, data)) is None:
                        continue
                    if not isinstance(table.get("templates"), str):
                        return {}
                    below = os.path.relpath(path.parent / table["templates"], path.parent)
                    files = self._files(path.parent, below)
                    return {Path(os.path.relpath(name, below)).as_posix(): data for name, data in files.items()}
        return {}

    def _files(self, folder: Path, below: str) -> dict[str, bytes]:
        blobs = self._tree(folder, below)
        return dict(zip(blobs, git.contents(folder, list(blobs.values())), strict=True)) if blobs else {}

    def _tree(self, folder: Path, below: str) -> dict[str, bytes]:
        commit = self._commit(folder)
        return git.tree(folder, commit, below) if commit else {}

    def _commit(self, folder: Path) -> str | None:
        """None before a repository's first commit."""
        repository = os.fsdecode(git.run(folder, "rev-parse", "--absolute-git-dir"))
        if repository not in self._commits:
            self._commits[repository] = self._find(folder)
        return self._commits[repository]

    def _find(self, folder: Path) -> str | None:
        head = git.object_id(folder, "HEAD")
        if head is None and self.name in ("HEAD", "@"):
            return None
        commit = git.object_id(folder, f"{self.name}^{{commit}}")
        if self._is_exact or head is None or commit is None:
            return self.name  # which git refuses, if it is no tree either
        # While a merge is being committed, the working tree has what both parents have.
        base = git.answer(folder, "merge-base", commit, head, *filter(None, [git.object_id(folder, "MERGE_HEAD")]))
        if base is None:
            message = f"git has no commit that {self.name} and HEAD share, so this compares with {self.name} itself"
            hint = "in a shallow clone, fetch more of the history"
            self.warnings.append(Finding(Position(str(folder)), message, hint, "warning"))
        return base or commit
