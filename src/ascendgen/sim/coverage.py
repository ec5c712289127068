"""Which lines of an operator's kernel files a launch ran. `cpp/harness/coverage.h` says what a mark is."""

from __future__ import annotations

import array
import functools
import json
import posixpath
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.errors import Position
from ascendgen.sim import cache
from ascendgen.sim.compiler import find_compiler
from ascendgen.sim.tree import Tree
from ascendgen.sim.wire import Answer, ask

_SECONDS = 120
_RUNTIME_FOLDER = "op_kernel/ascendgen/"


class Line(NamedTuple):
    """One on which a block of straight code starts."""

    position: Position
    is_own: bool  # and not in a library, most of which any one operator leaves unused


def coverage_flags() -> tuple[str, ...]:
    # Clang leaves out the marks that others imply, unless it is told not to.
    return "-g1", "-fsanitize-coverage=trace-pc" + (",no-prune" if "clang" in find_compiler().version else "")


def is_own_file(path: str) -> bool:
    path = posixpath.normpath(path)
    return path.startswith("op_kernel/") and not path.startswith(_RUNTIME_FOLDER)


def lines_run(tree: Tree, program: Path, answer: Answer) -> frozenset[Line]:
    lines = lines_of(tree, program)
    return frozenset(lines[mark] for mark in _marks(answer) if mark in lines)


@functools.lru_cache(maxsize=256)
def lines_of(tree: Tree, program: Path) -> Mapping[int, Line]:
    """By mark. It is empty where binutils is missing, or the processor is neither x86-64 nor AArch64."""
    lines = {}
    for mark, path, number in _places(program):
        position = tree.position(path, number)
        if position and re.search(r"\w", position.text):
            lines[mark] = Line(position, is_own_file(path))
    return lines


def _marks(answer: Answer) -> array.array[int]:
    return array.array("I", bytes.fromhex("".join(answer.last("marks") or ())))


def _places(program: Path) -> list[tuple[int, str, int]]:
    kept = cache.place("lines", program.name)
    if not cache.is_sound(kept):
        if not (tool := shutil.which("addr2line")):
            return []
        marks = _marks(ask([program, "marks"], [], _SECONDS))
        calls = "".join(f"{mark - 1:#x}\n" for mark in marks)
        said = subprocess.run([tool, "-e", program], input=calls, capture_output=True, errors="replace").stdout
        found = zip(marks, (re.match(r"(.*):(\d+)", line) for line in said.splitlines()), strict=False)
        places = [(mark, posixpath.normpath(place[1]), int(place[2])) for mark, place in found if place]
        with cache.drafting(kept) as draft:
            draft.write_text(json.dumps([place for place in places if not posixpath.isabs(place[1])]))
            cache.seal(draft)
    return [(mark, path, number) for mark, path, number in json.loads(cache.read_sealed(kept))]
