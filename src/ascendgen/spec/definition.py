"""`definition`: what the op definition says beyond the signature."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any

from ascendgen.base.cann import CONFIG_FLAGS, TENSOR_FLAGS
from ascendgen.spec import scalars
from ascendgen.spec.forms import Either, Item, Key, ListOf, Record, Refusal, Scalar, Vocabulary, Word, convert
from ascendgen.spec.model import ChipSettings, Definition
from ascendgen.spec.report import Report, listed, quoted
from ascendgen.spec.signature import Signature, own_socs, tensor_labels, written_combinations

_BOOL = Scalar("true", scalars.boolean)
_NAMES = ListOf(Scalar("x", scalars.identifier), single=True)
_NUMBERS = {"version": 2**32 - 1, "init_value": 2**64 - 1}


def _info_text(text: str) -> str:
    """The build copies it into a line of an INI file."""
    if not text.isprintable():
        raise Refusal(f"{quoted(text)} is not one line of text", "write it on one line")
    return text.strip()


def _numbers(key: str, example: str) -> Record:
    return Record(example, others=Scalar("0", partial(scalars.integer, low=0, high=_NUMBERS[key])))


_SETTINGS = {
    "flags": Key(
        Either(
            Record("dynamic_format: true", {key: Key(_BOOL, f"{call}.") for key, call in CONFIG_FLAGS.items()}),
            Word(Vocabulary.of("set of flags", ["toolkit"])),
        ),
        "The flags that are set; or `toolkit`, for those of an AddConfig that is given no configuration.",
    ),
    "info": Key(Record("opFile.value: my_op", others=Scalar("my_op", _info_text)), "Each ExtendCfgInfo."),
    **{key: Key(_NAMES, f"The tensors with {call}.") for key, call in TENSOR_FLAGS.items()},
    "version": Key(_numbers("version", "bias: 2"), "Tensor or attribute to the version that added it."),
    "init_value": Key(_numbers("init_value", "y: 0"), "Output to what the runtime fills it with before the launch."),
}
_SOC = Word(scalars.soc)
_CHIP = Record(
    "{socs: [ascend950], auto_contiguous: []}",
    {"socs": Key(ListOf(_SOC, single=True, least=1), "The chips that differ.", required=True), **_SETTINGS},
)
DEFINITION = Record(
    "auto_contiguous: [x]",
    {
        **_SETTINGS,
        "chips": Key(ListOf(_CHIP), "Settings that replace the others on some chips."),
        "common": Key(_SOC, "The chip whose signatures are the operator's own. Default: the first."),
        "exact_order": Key(_BOOL, "List each chip's signatures just as its groups give them, repeats included."),
    },
)


def read_definition(root: Item, signature: Signature, report: Report) -> Definition:
    item = root.child("definition")
    if item is None:
        return Definition()
    reader = _SettingsReader(signature, report)
    own, chips = reader.read(item, ChipSettings()), dict[str, ChipSettings]()
    for chip in item.items("chips"):
        settings = reader.read(chip, own)
        chips |= dict.fromkeys(own_socs(chip, signature.socs, chips, report), settings)
        for name, number in chip.entries("version").items():
            if name in signature.attrs:
                report.error(number.key.position, "an attribute is the same on every chip", "move it out of `chips`")
    common = item.child("common")
    if common and common.value not in signature.socs:
        hint = f"name one of: {listed(signature.socs)}"
        report.error(common.position, f"{common.value} is not one of this operator's chips", hint)
    written = written_combinations(root, signature) if item.get("exact_order") else ()
    return Definition(own, MappingProxyType(chips), item.get("common"), written)


class _SettingsReader:
    def __init__(self, signature: Signature, report: Report) -> None:
        self._report = report
        self._tensors = tensor_labels(signature.inputs, signature.outputs)
        self._takers = {
            "version": [*self._tensors, *signature.attrs],
            "init_value": self._tensors[len(signature.inputs) :],
        }

    def read(self, item: Item, inherited: ChipSettings) -> ChipSettings:
        given: dict[str, Any] = {}
        if flags := item.child("flags"):
            given["flags"] = flags.value if isinstance(flags.value, str) else _plain(flags.value)
        if item.child("info"):
            given["info"] = _plain(item.entries("info"))
            for entry in item.entries("info").values():
                convert(entry.key, partial(scalars.build_word, what="key"), self._report)
        for key in _NUMBERS.keys() & item.value.keys():
            given[key] = _plain(item.entries(key))
            self._check([entry.key.text for entry in item.entries(key).values()], item.value[key], self._takers[key])
        marked = {key: item.values(key) for key in TENSOR_FLAGS if item.child(key)}
        for key, names in marked.items():
            self._check(names, item.value[key], self._tensors)
        return inherited._replace(marked=MappingProxyType({**inherited.marked, **marked}), **given)

    def _check(self, names: Collection[str], item: Item, known: list[str]) -> None:
        for name in names:
            if name not in known:
                self._report.unknown(item.position, f"name for `{item.key.text}`", name, known)


def _plain(entries: Mapping[str, Item]) -> Mapping[str, Any]:
    return MappingProxyType({key: entry.value for key, entry in entries.items()})
