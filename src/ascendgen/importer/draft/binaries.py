"""`binaries`, from the files in `op_host/config/`. Each is a guess until it has been generated and compared."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ascendgen.emit.binaries import attr_type
from ascendgen.importer.binaries import BinaryList
from ascendgen.importer.draft.document import Document
from ascendgen.importer.draft.signature import as_products
from ascendgen.spec.model import Spec
from ascendgen.spec.signature import tensor_labels

Row = tuple[str, ...]  # the value of each dtype variable and format variable


def binaries_document(spec: Spec, soc: str, listed: BinaryList) -> Document | None:
    """None unless each binary is for one of the spec's signatures. The first binary speaks for the form of all."""
    variables = list(spec.combinations[0].values)
    rows: dict[object, Row] = {
        tuple((tensor.dtype_in(each.dtypes), tensor.format_in(each)) for tensor in spec.tensors): tuple(
            map(str, each.values.values())
        )
        for each in spec.combinations
        if soc in each.socs
    }
    files: dict[str, Row] = {}
    for binary in listed.binaries:
        signature = tuple(zip(binary.dtypes, (str(tensor.get("format")) for tensor in binary.tensors), strict=True))
        if signature not in rows:
            return None
        files[binary.name] = rows[signature]
    if not files:
        return None
    document: Document = {key: value for key, value in listed.document.items() if key.endswith("put_mode")}
    for key in ("format_match_mode", "dtype_match_mode"):
        tensors = zip(tensor_labels(spec.inputs, spec.outputs), listed.binaries[0].tensors, strict=True)
        if modes := {label: tensor[key] for label, tensor in tensors if key in tensor}:
            is_uniform = list(modes.values()) == [next(iter(modes.values()))] * len(spec.tensors)
            document[key] = next(iter(modes.values())) if is_uniform else modes
    described = listed.document["op_list"][0].get("attrs")
    if (attrs := _attrs(spec, described or [])) or described == []:
        document["attrs"] = attrs
    document["files"] = {name: dict(zip(variables, row, strict=True)) for name, row in files.items()}
    if without := _left_out(variables, list(rows.values()), set(files.values())):
        document["without"] = without
    return document


def _attrs(spec: Spec, described: Sequence[Mapping[str, Any] | None]) -> Document:
    """Those that differ from the default."""
    found: Document = {}
    for attr, each in zip(spec.attrs.values(), described, strict=False):
        kind, value = (each or {}).get("dtype"), (each or {}).get("value")
        if (kind, value) != (attr_type(attr.type), None):
            found[attr.name] = str(kind) if value is None else f"{kind} = {json.dumps(value, ensure_ascii=False)}"
    return found


def _left_out(variables: Sequence[str], rows: Sequence[Row], built: set[Row]) -> list[Document]:
    """A value that no binary has is left out whatever it is combined with, also in signatures that are added later."""
    rest = [row for row in rows if row not in built]
    patterns: list[Document] = []
    for place, variable in enumerate(variables):
        if unused := list(dict.fromkeys(row[place] for row in rest if all(row[place] != b[place] for b in built))):
            patterns.append({variable: unused})
            rest = [row for row in rest if row[place] not in unused]
    for product in as_products(rest) if rest else ():
        patterns.append({variable: list(values) for variable, values in zip(variables, product, strict=True)})
    return patterns
