"""`binaries`: the files in `op_host/config/<chip>/`, which tell the vendor's build what to compile."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from functools import partial
from types import MappingProxyType

from ascendgen.base.dtypes import DType
from ascendgen.spec import limits, scalars
from ascendgen.spec.forms import Either, Item, Key, ListOf, Record, Refusal, Scalar, Vocabulary, Word, convert
from ascendgen.spec.model import Binaries, Combination
from ascendgen.spec.report import Report, listed, quoted
from ascendgen.spec.signature import Signature, own_socs, tensor_labels

_MATCH_MODES = {
    "format_match_mode": ["FormatAgnostic", "FormatDefault", "FormatFixed"],
    "dtype_match_mode": ["DtypeByte"],
}
_MODES = ("optional_input_mode", "optional_output_mode")
_VALUE = Word(scalars.dtype_or_format)


def _match_mode(key: str) -> Key:
    word = Word(Vocabulary.of("mode", _MATCH_MODES[key]))
    return Key(Either(word, Record(f"x: {word.example}", others=word)), "For every tensor, or by tensor.")


def _attr(text: str) -> tuple[str, object]:
    kind, equals, value = text.partition("=")
    try:
        return scalars.identifier(kind), json.loads(value) if equals else None
    except ValueError:
        raise Refusal(f"{quoted(value.strip())} is not JSON", 'write a value such as `0`, `"mean"` or `[1]`') from None


_BINARIES = Record(
    "{socs: [ascend950], files: {}}",
    {
        "socs": Key(ListOf(Word(scalars.soc), single=True, least=1), "The chips. Default: all."),
        "simplified_key": Key(Scalar("0", scalars.simplified_key), "The mode in <name>_simplified_key.ini."),
        "files": Key(
            Record("MyOp_half: {T: float16}", others=Record("{T: float16}", others=_VALUE), most=limits.COMBINATIONS),
            "The signature of each bin_filename in <name>_binary.json. Other signatures are appended.",
        ),
        "without": Key(
            ListOf(Record("{T: [uint8]}", others=ListOf(_VALUE, single=True, least=1))),
            "Signatures that get no binary of their own.",
        ),
        "attrs": Key(
            Record("axis: int = 0", others=Scalar("int = 0", _attr, language=None)),
            "Attribute to TYPE or TYPE = JSON value. Default: its own type, and null.",
        ),
        **{key: _match_mode(key) for key in _MATCH_MODES},
        **{key: Key(Scalar("gen_placeholder", scalars.identifier), "As in the JSON.") for key in _MODES},
    },
)
BINARIES = ListOf(_BINARIES)


def read_binaries(root: Item, signature: Signature, report: Report) -> Mapping[str, Binaries]:
    """By chip."""
    found: dict[str, Binaries] = {}
    for item in root.items("binaries"):
        socs = own_socs(item, signature.socs, found, report)
        found |= dict.fromkeys(socs, _Reader(item, signature, report).read(socs, root.intact("dtypes")))
    return MappingProxyType(found)


class _Reader:
    def __init__(self, item: Item, signature: Signature, report: Report) -> None:
        self._item = item
        self._signature = signature
        self._report = report
        self._variables = list(signature.combinations[0].values)

    def read(self, socs: tuple[str, ...], has_dtypes: bool) -> Binaries:
        item, report = self._item, self._report
        if not item.wrote("files"):
            for key in item.value.keys() - {"socs", "simplified_key"}:
                report.error(item.value[key].key.position, f"`{key}` needs `files`", "add `files: {}`, or remove it")
        for name, attr in item.entries("attrs").items():
            if name not in self._signature.attrs:
                report.unknown(attr.key.position, "attribute", name, self._signature.attrs)
        attrs = {name: attr.value for name, attr in item.entries("attrs").items()}
        built = [each for each in self._signature.combinations if not set(socs).isdisjoint(each.socs)]
        return Binaries(
            files=MappingProxyType(dict(self._files(built))) if item.wrote("files") and has_dtypes else None,
            without=tuple(self._pattern(each) for each in item.items("without")),
            match_modes=MappingProxyType({key: self._by_tensor(key) for key in _MATCH_MODES}),
            attrs=MappingProxyType(attrs) if item.child("attrs") else None,
            modes=MappingProxyType({key: item.get(key) for key in _MODES if item.child(key)}),
            simplified_key=item.get("simplified_key"),
        )

    def _files(self, built: list[Combination]) -> Iterator[tuple[str, Combination]]:
        """A variable that a row leaves out takes its first value, so that the rows outlive a new variable."""
        signatures = [(each.values.items(), each) for each in built]
        for name, row in self._item.entries("files").items():
            convert(row.key, partial(scalars.build_word, what="file name"), self._report)
            given = {key: each.value for key, each in row.value.items()}.items()
            if combination := next((each for values, each in signatures if given <= values), None):
                yield name, combination
            elif built and not row.damaged:
                hint = f"give values of {listed(self._variables)}; if the signature is gone, remove the line"
                self._report.warn(row.position, "`dtypes` has no such signature here, so it gets no binary", hint)

    def _pattern(self, item: Item) -> Mapping[str, tuple[DType | str, ...]]:
        for name, values in item.value.items():
            if name not in self._variables:
                self._report.unknown(values.key.position, "variable", name, self._variables)
        return MappingProxyType({name: item.values(name) for name in item.value})

    def _by_tensor(self, key: str) -> Mapping[str, str]:
        labels, given = tensor_labels(self._signature.inputs, self._signature.outputs), self._item.get(key, {})
        if isinstance(given, str):
            return MappingProxyType(dict.fromkeys(labels, given))
        for name, mode in given.items():
            if name not in labels:
                self._report.unknown(mode.key.position, "tensor", name, labels)
        return MappingProxyType({name: mode.value for name, mode in given.items()})
