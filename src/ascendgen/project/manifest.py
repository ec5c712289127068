"""The record, in each operator's folder, of the files that `gen` owns there and of what it last wrote to them.

    {"format": 1, "files": {"op_kernel/add_v2.cpp": "<SHA-256 of the text, with LF line ends>"}}

While files are being replaced, `"replaced"` has their earlier hashes too, so that a run that is cut short leaves
nothing that looks like a hand edit. `"adopted"` lists the files that were someone else's until `--force` replaced them.
`"banner"` is the one that the files were given, so that it is known again after a formatter has reflowed it.

Where the output folder has files of its own it has a manifest too, and `"notes"` say what they follow from: there
the form and the package, and in each operator's folder the operator's name.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from ascendgen.base.errors import Finding, FindingsError, Position
from ascendgen.project.formatting import before_formatting

NAME = ".ascendgen.json"
_FORMAT = 1


class Manifest(NamedTuple):
    files: Mapping[str, str]
    replaced: Mapping[str, str]
    notes: Mapping[str, str] = {}
    adopted: Sequence[str] = ()
    banner: str = ""

    def vouches_for(self, path: str, content: bytes) -> bool:
        recorded = (self.files.get(path), self.replaced.get(path))
        return digest(content) in recorded or any(
            digest(original) in recorded for original in before_formatting(path, content, self.banner)
        )

    def encode(self) -> bytes:
        optional = {"replaced": self.replaced, "notes": self.notes, "adopted": self.adopted, "banner": self.banner}
        document = {"format": _FORMAT, "files": self.files} | {key: part for key, part in optional.items() if part}
        return f"{json.dumps(document, indent=2)}\n".encode()


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def decode(data: bytes, path: Path) -> Manifest:
    try:
        document = json.loads(data)
        if document["format"] != _FORMAT:
            raise ValueError("a later ascendgen wrote it")
        manifest = Manifest(
            dict(document["files"]),
            dict(document.get("replaced", {})),
            dict(document.get("notes", {})),
            list(document.get("adopted", ())),
            str(document.get("banner", "")),
        )
        for name in (*manifest.files, *manifest.replaced):
            listed = PureWindowsPath(name)  # which takes both kinds of slash
            if listed.anchor or not listed.parts or ".." in listed.parts:
                raise ValueError(f"`{name}` is not a file in its folder")
    except (ValueError, KeyError, TypeError) as error:
        hint = "restore it from version control, or pass --force to write a new one"
        raise FindingsError([Finding(Position(str(path)), f"this manifest cannot be read: {error}", hint)]) from None
    return manifest
