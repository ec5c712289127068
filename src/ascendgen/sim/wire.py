"""Runs a harness program. `cpp/harness/wire.h` describes the two formats."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

Word = int | str | bytes

_MARK = "\x1e"


class Answer(NamedTuple):
    """Each record starts with its name. A line that the operator printed is a record called `printed`."""

    records: list[list[Any]]
    status: int | None  # None if the time ran out

    def all(self, name: str) -> list[list[Any]]:
        return [record[1:] for record in self.records if record[0] == name]

    def last(self, name: str) -> list[Any] | None:
        found = self.all(name)
        return found[-1] if found else None

    def printed(self) -> list[str]:
        return [line for (line,) in self.all("printed")]


def ask(
    command: Sequence[str | Path],
    words: Iterable[Word],
    seconds: float,
    files: Sequence[int] = (),
    folder: Path | None = None,
) -> Answer:
    request = " ".join(map(_spell, words)).encode()
    try:
        done = subprocess.run(
            command,
            input=request,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=seconds,
            pass_fds=files,
            cwd=folder,
        )
    except subprocess.TimeoutExpired:
        return Answer([], None)
    lines = done.stdout.decode(errors="replace").split("\n")
    return Answer(json.loads(f"[{','.join(_record(line) for line in lines if line)}]"), done.returncode)


def _spell(word: Word) -> str:
    if isinstance(word, int):
        return str(int(word))
    data = word.encode() if isinstance(word, str) else word
    return f"{len(data)} x{data.hex()}"


def _record(line: str) -> str:
    return line[1:] if line.startswith(f'{_MARK}["') and line.endswith("]") else json.dumps(["printed", line])
