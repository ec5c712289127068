"""Turns what a compiler, a linker or a crashed program says into findings in the operator's own files."""

from __future__ import annotations

import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.errors import Finding, KernelError, Position
from ascendgen.sim.lacking import LIBRARY_HINT, is_lacking, missing_header
from ascendgen.sim.results import NotModelledError
from ascendgen.sim.tree import Tree

_SHOWN_ERRORS = 5
_LOCATED = re.compile(r"(?P<path>[^\s:][^:]*):(?P<line>\d+):(?:(?P<column>\d+):)? +(?P<text>.*)")
_ERROR = re.compile(r"(?:fatal )?error: (.*)")
_LINK_ERROR = re.compile("undefined|multiple")


class _CompileError(NamedTuple):
    finding: Finding
    notes: str
    is_in_model: bool


def explain_build(tree: Tree, messages: str) -> KernelError:
    """Later errors often follow from the first, so the first decides whether the model is what falls short."""
    if "internal compiler error" in messages:
        hint = (
            "set CXX to clang++ or a later g++; g++ 12 fails on a template's own static constant as a template argument"
        )
        return NotModelledError(
            [Finding(tree.spec.position("sources"), "the host's C++ compiler crashes on this", hint)]
        )
    errors = list(_compile_errors(tree, messages))
    if not errors:
        return _explain_link(tree, messages)
    first, notes, is_in_model = errors[0]
    if is_lacking(tree, first.message, first.position.text, notes, is_in_model):
        return NotModelledError([first._replace(hint=LIBRARY_HINT if missing_header(first.message) else "")])
    findings = list(dict.fromkeys(error.finding for error in errors))[:_SHOWN_ERRORS]
    return KernelError(finding._replace(message=_as_fault(finding.message)) for finding in findings)


def _as_fault(message: str) -> str:
    """The model's headers name the rule where they refuse what the device compiler would."""
    named = re.search(r"(?:^|[:'\"] ?)(\[[a-z-]+\] [^\"]*)", message)
    return named[1] if named else f"the C++ does not compile: {message}"


def _explain_link(tree: Tree, messages: str) -> KernelError:
    lines = [line.rpartition("): ")[2] for line in messages.splitlines() if "collect2" not in line]
    causes = list(dict.fromkeys(line[match.start() :] for line in lines if (match := _LINK_ERROR.search(line))))
    finding = Finding(tree.spec.position("sources"), "; ".join(causes[:3] or lines[-3:]))
    if causes and is_lacking(tree, causes[0], "", "", is_in_model=False):
        return NotModelledError([finding])
    return KernelError([finding._replace(message=f"the C++ does not build: {finding.message}")])


def locate_stack(tree: Tree, program: Path, addresses: Iterable[int]) -> Position | None:
    """The innermost frame that is in the operator's files, where binutils can tell."""
    if not (tool := shutil.which("addr2line")):
        return None
    asked = subprocess.run([tool, "-i", "-e", program, *map(hex, addresses)], capture_output=True, errors="replace")
    for path, line in re.findall(r"^(.*):(\d+)", asked.stdout, flags=re.MULTILINE):
        if position := tree.position(path, int(line)):
            return position
    return None


def _compile_errors(tree: Tree, messages: str) -> Iterator[_CompileError]:
    """An error inside the model's headers is put at the operator's line that led there."""
    lines = [match for match in map(_LOCATED.match, messages.splitlines()) if match]
    places = [tree.position(line["path"], int(line["line"]), int(line["column"] or 0)) for line in lines]
    for index, line in enumerate(lines):
        if not (error := _ERROR.match(line["text"])):
            continue
        before, after = index, index + 1
        while before > 0 and "required " in lines[before - 1]["text"]:  # g++ lists the callers first
            before -= 1
        while after < len(lines) and lines[after]["text"].startswith("note:"):  # clang, and macros, come after
            after += 1
        position = next(filter(None, [places[index], *places[before:after]]), None)
        notes = "\n".join(each[0] for each in lines[index + 1 : after])
        is_in_model = places[index] is None and not line["path"].startswith(("harness/", "/usr/"))
        yield _CompileError(Finding(position or tree.spec.entry.position, error[1]), notes, is_in_model)
