"""`build` and `entries`: what the operator's CMake file says, and which specs share its folder."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from types import MappingProxyType

from ascendgen.spec import scalars
from ascendgen.spec.forms import Item, Key, ListOf, Record, Refusal, Scalar, Vocabulary, Word, convert
from ascendgen.spec.model import Build
from ascendgen.spec.report import Report, quoted

_BOOL = Scalar("true", scalars.boolean)


def _word(example: str, what: str) -> Scalar:
    return Scalar(example, partial(scalars.build_word, what=what))


def _option(text: str) -> str:
    """One option may be several words, as `-mllvm` and its argument are."""
    return " ".join(scalars.build_word(word, "option") for word in text.split())


def _impl_mode(text: str) -> str:
    return ",".join(scalars.build_word(word, "mode") for word in text.split(","))


def _spec_beside(text: str) -> str:
    name = scalars.file_with_suffix(".yaml", ".yml")(text)
    if "/" in name:
        raise Refusal(f"{quoted(text)} is in another folder", "keep the specs of one operator side by side")
    return name


BUILD = Record(
    "aclnn: aclnn_exclude",
    {
        "aclnn": Key(
            Word(Vocabulary.of("ACLNNTYPE", ["aclnn", "aclnn_inner", "aclnn_exclude"])),
            "Whether the build generates a public C API, an inner one or none. Default: aclnn.",
        ),
        "tiling_folders": Key(
            Record("ascend950: arch35", others=_word("arch35", "folder")), "Chip to its folder below op_host/."
        ),
        "dependencies": Key(ListOf(_word("add", "operator"), single=True), "Operators that are built with this one."),
        "disable_in_opp": Key(_BOOL, "DISABLE_IN_OPP."),
        "host_cpu": Key(_BOOL, "HOSTCPU."),
        "auto_sync": Key(_BOOL, "The compiler's automatic synchronisation. Default: off for a generated kernel."),
        "options": Key(ListOf(Scalar("-O2", _option), single=True), "Options for the kernel's compiler."),
        "simplified_key": Key(Scalar("0", scalars.simplified_key), "SIMPLIFIED_KEY: a number, or None."),
        "impl_mode": Key(Scalar("high_precision", _impl_mode), "IMPL_MODE."),
    },
)
ENTRIES = ListOf(Scalar("my_op.yaml", _spec_beside, {"type": "string"}), least=2)


def read_build(root: Item, report: Report) -> Build:
    item = root.child("build")
    if item is None:
        return Build()
    given = {key: child.value for key, child in item.value.items()}
    given |= {key: item.values(key) for key in ("dependencies", "options")}
    folders = item.entries("tiling_folders")
    for folder in folders.values():
        convert(folder.key, partial(scalars.build_word, what="chip"), report)
    given["tiling_folders"] = MappingProxyType({soc: folder.value for soc, folder in folders.items()})
    return Build(**given)


def read_entries(root: Item, path: Path | None, report: Report) -> tuple[str, ...]:
    names, item = root.values("entries"), root.child("entries")
    if item and not item.damaged and len(set(names)) < len(names):
        report.error(item.position, "`entries` lists a spec twice", "remove the later one")
    elif item and not item.damaged and path is not None and path.name not in names:
        hint = "give every spec of the operator the same list, with the one that names the folder first"
        report.error(item.position, f"`entries` does not list this spec, {path.name}", hint)
    return names
