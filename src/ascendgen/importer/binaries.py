"""An operator's `op_host/config/<chip>/`. Where it has a list of binaries, the vendor's build compiles just those."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ascendgen.base.dtypes import DType, find_dtype
from ascendgen.base.errors import Finding, Position
from ascendgen.emit.binaries import binaries_path, simplified_key_path
from ascendgen.importer.cpp.files import Files, SourceFile
from ascendgen.importer.definition import Definition, Unreadable, some


class Binary(NamedTuple):
    name: str
    tensors: list[dict[str, Any]]  # inputs, then outputs; empty for one that is absent
    position: Position

    @property
    def dtypes(self) -> tuple[DType | None, ...]:
        return tuple(find_dtype(str(tensor.get("dtype"))) for tensor in self.tensors)

    def serves(self, dtypes: Sequence[DType]) -> bool:
        """With `DtypeByte`, a binary runs for every dtype of its width."""
        return len(dtypes) == len(self.tensors) and all(
            not tensor
            or dtype in (own, find_dtype(str(tensor.get("dtypeForBinQuery"))))
            or (tensor.get("dtype_match_mode") == "DtypeByte" and own is not None and own.bits == dtype.bits)
            for tensor, own, dtype in zip(self.tensors, self.dtypes, dtypes, strict=True)
        )


class BinaryList(NamedTuple):
    document: dict[str, Any]
    binaries: list[Binary]
    position: Position  # of `op_list`

    def serves(self, dtypes: Sequence[DType]) -> bool:
        return any(binary.serves(dtypes) for binary in self.binaries)


def read_binary_list(source: SourceFile) -> BinaryList:
    try:
        document = json.loads(source.text)
        starts = [found.start() for found in re.finditer('"bin_filename"', source.text)]
        binaries = [
            Binary(
                str(each["bin_filename"]),
                [_described(tensor) for side in ("inputs", "outputs") for tensor in each.get(side) or ()],
                source.position_at(start),
            )
            for each, start in zip(document["op_list"], starts, strict=False)
        ]
    except json.JSONDecodeError as error:
        raise Unreadable(source.position(error.lineno), f"this is not JSON: {error.msg}") from error
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        hint = "give it an `op_list` whose items have `bin_filename`, `inputs` and `outputs`"
        raise Unreadable(source.position(), "this is no list of binaries", hint) from error
    return BinaryList(document, binaries, source.position_at(max(source.text.find('"op_list"'), 0)))


def _described(tensor: Any) -> dict[str, Any]:
    """A list of tensors is described by its first member."""
    return dict((tensor[0] if isinstance(tensor, list) else tensor) or {})


def read_key_modes(source: SourceFile) -> dict[str, dict[str, str]]:
    """The settings of each section of a `*_simplified_key.ini`."""
    sections: dict[str, dict[str, str]] = {}
    current: dict[str, str] = {}
    for line in (line.strip() for line in source.text.splitlines()):
        if line.startswith("["):
            current = sections.setdefault(line.strip("[]"), {})
        elif line and not line.startswith((";", "#")):
            key, _, value = line.partition("=")
            current[key.strip()] = value.strip()
    return sections


def audit_binaries(folder: Path, definition: Definition, files: Files) -> Iterator[Finding]:
    """The build looks the files up by the name of the operator's folder."""
    for soc in definition.socs:
        if (path := folder / binaries_path(folder.name, soc)).is_file():
            try:
                yield from _disagreements(read_binary_list(files.read(path)), definition, soc)
            except Unreadable as error:
                yield from error.findings
        if (path := folder / simplified_key_path(folder.name, soc)).is_file():
            sections = read_key_modes(files.read(path))
            modes = {mode for section in sections.values() for mode in section.values()}
            if definition.op not in sections and modes - {"0"}:
                message = f"no section is for {definition.op}, so the build takes the mode 0"
                yield Finding(files.read(path).position(), message, f"name it `[{definition.op}]`", "warning")


def _disagreements(listed: BinaryList, definition: Definition, soc: str) -> Iterator[Finding]:
    names = [tensor.name for tensor in definition.tensors(soc)]
    if (op := listed.document.get("op_type")) != definition.op:
        yield Finding(listed.position, f"`op_type` is {op}, and the definition is of {definition.op}", "correct it")
    if odd := next((binary for binary in listed.binaries if len(binary.tensors) != len(names)), None):
        message = f"this binary has {len(odd.tensors)} inputs and outputs, and the definition {len(names)}"
        yield Finding(odd.position, message, "list every tensor, with `null` for one that is absent")
        return
    accepted = list(dict.fromkeys(column.dtypes for column in definition.columns(soc)))
    if missing := [describe(names, dtypes) for dtypes in accepted if not listed.serves(dtypes)]:
        message = f"the definition accepts {some(missing)} on {soc}, and this file builds no binary for it"
        hint = "add one, or delete the file: the build then follows the definition"
        if any("simplified_key" in each for each in listed.document["op_list"]):
            yield Finding(listed.position, message, "its own `simplified_key`s may map it to another binary", "note")
        else:
            yield Finding(listed.position, message, hint)
    if idle := [binary for binary in listed.binaries if not any(map(binary.serves, accepted))]:
        signatures = some(describe(names, binary.dtypes) for binary in idle)
        message = f"this file builds {signatures}, which the definition does not accept on {soc}"
        yield Finding(idle[0].position, message, "add it to the definition, or remove the binary", "warning")


def describe(names: Sequence[str], dtypes: Sequence[DType | None]) -> str:
    if len(set(dtypes)) == 1:
        return str(dtypes[0])
    return f"({', '.join(f'{name}={dtype}' for name, dtype in zip(names, dtypes, strict=True) if dtype)})"
