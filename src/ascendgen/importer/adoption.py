"""Which of an operator's host files its specs take over.

Each is described in the specs, generated, and read back. One that would mean anything else stays the user's.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import NamedTuple

from ascendgen.base.errors import Finding, FindingsError, Position
from ascendgen.emit.binaries import binaries_path, binary_files, simplified_key_path
from ascendgen.emit.build_rule import render_build_rule
from ascendgen.emit.entries import join_entries
from ascendgen.emit.renderer import Renderer
from ascendgen.importer.binaries import read_binary_list, read_key_modes
from ascendgen.importer.cpp.files import SourceFile
from ascendgen.importer.def_reader import read_definitions
from ascendgen.importer.differences import differences
from ascendgen.importer.draft.binaries import binaries_document
from ascendgen.importer.draft.build import Unsayable, build_document, read_build_rule
from ascendgen.importer.draft.document import Document, to_yaml
from ascendgen.importer.draft.settings import common_chip, settings_document
from ascendgen.importer.folder import Operator
from ascendgen.spec import Spec, parse_spec

RENDERER = Renderer()
_CMAKE = "CMakeLists.txt"
_SIGNATURE = ("op", "name", "socs", "dtypes", "inputs", "outputs", "attrs", "entries")


class Part(NamedTuple):
    """The spec of one entry point, while it is being written."""

    document: Document
    spec: Spec
    files: list[str]  # those that it would generate
    notes: list[Finding]


def adopt(operator: Operator, parts: Sequence[Part]) -> None:
    """Adds `definition`, `build`, `binaries` and `keep` to the documents."""
    adopted = set()
    definition = f"op_host/{parts[0].spec.name}_def.cpp"
    for key, path, describe in (("definition", definition, _definition), ("build", _CMAKE, _build)):
        if path == _CMAKE and not (operator.folder / path).is_file():
            continue
        try:
            documents = describe(operator, parts)
            adopted.add(path)
        except (Unsayable, FindingsError) as error:
            documents = [{} for _ in parts]
            if path == definition:
                note = _stays("the definition", operator.definition.position, error)
            else:
                note = _stays("this file", operator.files.read(operator.folder / path).position(), error)
            for part in parts:
                part.notes.append(note)
        for part, document in zip(parts, documents, strict=True):
            part.document.pop(key, None)
            part.document.update({key: document} if document else {})
    claimed: set[str] = set()
    for part in parts:
        _binaries(operator, part, [soc for soc in part.spec.socs if soc not in claimed])
        claimed.update(part.spec.socs)
        part.document["keep"] = [
            path for path in part.files if not path.startswith("op_kernel/") and path not in adopted
        ]


def _stays(what: str, position: Position, error: Exception) -> Finding:
    reason = error.findings[0].message if isinstance(error, FindingsError) else str(error)
    return Finding(position, f"{what} stays yours: {reason}", severity="note")


def _with(part: Part, key: str, value: object) -> Spec:
    """Just the signature with one more key, which is far quicker to load than the whole spec."""
    document: Document = {name: part.document[name] for name in _SIGNATURE if name in part.document}
    entry = {"file": part.spec.entry.file, "args": [*part.spec.entry.args, *part.spec.entry.trailing_args]}
    document |= {"entry": entry, "dispatch": [{"empty": "left out"}]}
    return parse_spec(to_yaml(document | ({key: value} if value else {})))


def _definition(operator: Operator, parts: Sequence[Part]) -> list[Document]:
    original, path = operator.definition, f"op_host/{parts[0].spec.name}_def.cpp"
    if original.path != operator.folder / path:
        raise Unsayable(f"it is not in {path}")
    socs = [soc for part in parts for soc in part.spec.socs]
    common = common_chip(original, socs) or socs[0]
    owner = next(part for part in parts if common in part.spec.socs)
    documents = []
    for part in parts:
        document = settings_document(part.spec, original, part is owner) | part.document.get("definition", {})
        documents.append(document | ({"common": common} if part is owner and common != socs[0] else {}))
    specs = [_with(part, "definition", document) for part, document in zip(parts, documents, strict=True)]
    text = join_entries(specs, [{path: ""}] * len(specs), RENDERER)[path]
    generated = read_definitions(operator.files, SourceFile(original.path, text))[0]
    if reason := next(differences(original, generated), None):
        raise Unsayable(reason)
    return documents


def _build(operator: Operator, parts: Sequence[Part]) -> list[Document]:
    plain = [part.spec for part in parts]
    original = read_build_rule(operator.files.read(operator.folder / _CMAKE).text, plain)
    documents = [build_document(original, part.spec, part is parts[0]) for part in parts]
    specs = [_with(part, "build", document) for part, document in zip(parts, documents, strict=True)]
    generated = read_build_rule(render_build_rule(specs, RENDERER), plain)
    if generated != original:
        command = "add_kernel_sources" if generated.module == original.module else "add_all_modules_sources"
        raise Unsayable(f"a spec cannot say its call of `{command}`")
    return documents


def _binaries(operator: Operator, part: Part, socs: Sequence[str]) -> None:
    blocks: dict[str, Document] = {}
    for soc in socs:
        block: Document = {}
        for path_of, describe in ((simplified_key_path, _key_mode), (binaries_path, _binary_list)):
            if (path := operator.folder / path_of(operator.folder.name, soc)).is_file():
                source = operator.files.read(path)
                try:
                    if operator.folder.name != part.spec.name:
                        raise Unsayable("the spec's `name` is not the folder's")
                    block |= describe(part, soc, source)
                except (Unsayable, FindingsError) as error:
                    part.notes.append(_stays("this file", source.position(), error))
        if block:
            blocks.setdefault(json.dumps(block), {"socs": [], **block})["socs"].append(soc)
    if blocks:
        part.document["binaries"] = list(blocks.values())


def _generated(part: Part, soc: str, block: Document) -> str:
    (text,) = binary_files(_with(part, "binaries", [{"socs": [soc], **block}]), RENDERER).values()
    return text


def _key_mode(part: Part, soc: str, source: SourceFile) -> Document:
    original = read_key_modes(source)
    block: Document = {"simplified_key": original.get(part.spec.op, {}).get("default", "0")}
    if read_key_modes(SourceFile(source.path, _generated(part, soc, block))) != original:
        raise Unsayable(f"it says more than `default` for {part.spec.op}")
    return block


def _binary_list(part: Part, soc: str, source: SourceFile) -> Document:
    listed = read_binary_list(source)
    block = binaries_document(part.spec, soc, listed)
    if block is None:
        raise Unsayable("it lists other signatures than the definition's")
    if _canonical(json.loads(_generated(part, soc, block))) != _canonical(listed.document):
        raise Unsayable("its binaries differ in more than their dtypes, or from the definition")
    return block


def _canonical(document: object) -> str:
    """As text, in which `1`, `1.0` and `true` differ."""
    return json.dumps(document, sort_keys=True)
