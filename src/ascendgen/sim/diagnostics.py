"""Turns what a compiler, a linker or a crashed program says into findings in the operator's own files."""

from __future__ import annotations

import difflib
import posixpath
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from ascendgen.base.errors import Finding, KernelError, Position
from ascendgen.sim.results import NotModelledError
from ascendgen.sim.tree import Tree

_SHOWN_ERRORS = 5
_LOCATED = re.compile(r"(?P<path>[^\s:][^:]*):(?P<line>\d+):(?:(?P<column>\d+):)? +(?P<text>.*)")
_ERROR = re.compile(r"(?:fatal )?error: (.*)")
_MISSING_HEADER = re.compile(r"([^\s']+): No such file|'([^']+)' file not found")
_UNKNOWN_NAME = re.compile(
    r"is not a member of|has no member named|was not declared|has not been declared|does not name a|"
    r"there are no arguments to|no member named|undeclared identifier|unknown type name|no (template|type) named"
)
_VENDOR_SCOPE = re.compile(r"'(?:const |class |struct )*(AscendC|gert|ge|fe|ops|Ops|platform_ascendc|pto)\b")
_USES_VENDOR_NAMES = re.compile(r"using namespace (AscendC|pto)\b")
_VENDOR_FOLDERS = re.compile(
    r"(lib|adv_api|basic_api|simt_api|c_api|atvoss|tiling|register|graph|exe_graph|platform|op_common|op_host|util|"
    r"op_kernel|utils|pto|acl)/|kernel_\w+\.h$|infershape_\w+_util\.h$"
)


def explain_build(tree: Tree, messages: str) -> KernelError:
    """Later errors often follow from the first, so the first decides whether the model is what falls short."""
    findings = list(dict.fromkeys(_compile_errors(tree, messages)))[:_SHOWN_ERRORS]
    if not findings:
        lines = [line.rpartition("): ")[2] for line in messages.splitlines() if "collect2" not in line]
        detail = "; ".join([line for line in lines if "undefined" in line or "multiple" in line][:3] or lines[-3:])
        return KernelError([Finding(tree.spec.position("sources"), f"the C++ does not build: {detail}")])
    if _is_vendor_api(tree, findings[0].message):
        return NotModelledError(findings[:1])
    return KernelError(finding._replace(message=f"the C++ does not compile: {finding.message}") for finding in findings)


def locate_stack(tree: Tree, program: Path, addresses: Iterable[int]) -> Position | None:
    """The innermost frame that is in the operator's files, where binutils can tell."""
    if not (tool := shutil.which("addr2line")):
        return None
    asked = subprocess.run([tool, "-i", "-e", program, *map(hex, addresses)], capture_output=True, errors="replace")
    for path, line in re.findall(r"^(.*):(\d+)", asked.stdout, flags=re.MULTILINE):
        if position := tree.position(path, int(line)):
            return position
    return None


def _compile_errors(tree: Tree, messages: str) -> Iterator[Finding]:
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
        yield Finding(position or tree.spec.entry.position, error[1])


def _is_vendor_api(tree: Tree, message: str) -> bool:
    if header := _MISSING_HEADER.search(message):
        return bool(_VENDOR_FOLDERS.match(posixpath.normpath(header[1] or header[2])))
    if "not modelled" in message:
        return True
    if not _UNKNOWN_NAME.search(message):
        return False
    complaint = message.partition("; did you mean")[0]
    if _VENDOR_SCOPE.search(complaint):
        return True
    # A bare name may come from `using namespace AscendC`, unless it looks like one of the operator's own.
    names = re.findall(r"'(\w+)'", complaint)
    code = tree.text_of(filter(tree.is_hand_written, tree.files))
    if not names or not names[0][0].isupper() or "member" in complaint or not _USES_VENDOR_NAMES.search(code):
        return False
    own = re.findall(r"(?:class|struct|namespace|void|using|constexpr \w+|define)\s+(?:[\w<>, ]+::)?(\w+)", code)
    return names[0] in code and not difflib.get_close_matches(names[0], own, cutoff=0.8)
