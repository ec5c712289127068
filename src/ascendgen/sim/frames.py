"""Names for a trace's buffers and stages, from the calls that led to each allocation."""

from __future__ import annotations

import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.errors import Position
from ascendgen.sim.coverage import is_own_file
from ascendgen.sim.results import Buffer
from ascendgen.sim.tree import Tree

_ALLOCATED = re.compile(r"\w\(\s*&?(?:this->)?([\w.\[\]]+)\s*,")
_RECEIVER = re.compile(r"(\w+)(?:\[[^\]]*\])?(?:\.|->)(?:template )?\w+[<(]")


class Frame(NamedTuple):
    position: Position
    function: str
    is_own: bool


def frames_at(tree: Tree, program: Path, returns: Iterable[int]) -> Mapping[int, Frame]:
    """Those of these return addresses that are in the operator's files, where binutils can tell."""
    addresses = sorted(set(returns))
    if not addresses or not (tool := shutil.which("addr2line")):
        return {}
    calls = "".join(f"{address - 1:#x}\n" for address in addresses)
    said = subprocess.run([tool, "-Cfe", program], input=calls, capture_output=True, errors="replace").stdout
    lines, frames = said.splitlines(), {}
    for address, function, place in zip(addresses, lines[::2], lines[1::2], strict=False):
        if (found := re.match(r"(.*):(\d+)", place)) and (position := tree.position(found[1], int(found[2]))):
            frames[address] = Frame(position, function, is_own_file(found[1]))
    return frames


def named(buffers: Sequence[Buffer], stacks: Sequence[Sequence[Frame]]) -> tuple[Buffer, ...]:
    """Within a stage, only the slots of one queue share a name. A stack starts at its innermost frame."""
    paths = [_path(buffer, stack) for buffer, stack in zip(buffers, stacks, strict=True)]
    firsts = [(buffer.stage, path) for buffer, path in zip(buffers, paths, strict=True) if buffer.slot == 0]
    seen: Counter[tuple[int, str]] = Counter()
    result = []
    for buffer, stack, path in zip(buffers, stacks, paths, strict=True):
        rivals = [other for stage, other in firsts if stage == buffer.stage and other != path]
        length = 1 + bool(stack and not stack[0].is_own)
        while length < len(path) and any(other[:length] == path[:length] for other in rivals):
            length += 1
        name = ".".join(reversed(path[:length]))
        seen[buffer.stage, name] += buffer.slot == 0
        name += f" #{seen[buffer.stage, name]}" if seen[buffer.stage, name] > 1 else ""
        own = [frame for frame in stack if frame.is_own]
        result.append(
            buffer._replace(name=name, position=own[0].position if own else buffer.position, owner=_owner(own))
        )
    return tuple(result)


def _path(buffer: Buffer, stack: Sequence[Frame]) -> list[str]:
    """The variable on the line that allocated it, and then the objects whose methods led there."""
    variable = _ALLOCATED.search(buffer.position.text)
    receivers = (_RECEIVER.search(frame.position.text) for frame in stack[1:])
    return [variable[1] if variable else buffer.kind, *(receiver[1] for receiver in receivers if receiver)]


def _owner(stack: Sequence[Frame]) -> str:
    """The outermost class that is being set up, or else the function that allocates."""
    names = [_plain(frame.function).split("::") for frame in stack]
    classes = [name[-2] for name in names if len(name) > 1 and (name[-1].startswith("Init") or name[-1] == name[-2])]
    return classes[-1] if classes else names[0][-1] if names else ""


def _plain(function: str) -> str:
    while (plainer := re.sub(r"<[^<>]*>|\([^()]*\)", "", function)) != function:
        function = plainer
    return function.removesuffix(" const").rpartition(" ")[2]
