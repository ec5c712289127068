"""`definition`, from what an operator's definition says beyond its signature."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ascendgen.base.cann import CONFIG_FLAGS, TENSOR_FLAGS
from ascendgen.emit.definition import filled_in
from ascendgen.importer.definition import Config, Definition, Member
from ascendgen.importer.draft.document import Document
from ascendgen.spec.model import ChipSettings, Spec
from ascendgen.spec.signature import tensor_labels


def common_chip(definition: Definition, socs: Sequence[str]) -> str | None:
    """The first of `socs` whose signatures are those that the operator gives outside any chip's configuration."""

    def lists(soc: str | None) -> list[object]:
        return [(tensor.option("DataType"), tensor.option("Format")) for tensor in definition.tensors(soc)]

    return next((soc for soc in socs if lists(soc) == lists(None)), None)


def settings_document(spec: Spec, definition: Definition, owns_tensors: bool) -> Document:
    """Only what differs from the generator's choice. With `owns_tensors`, the spec speaks for the whole operator."""
    labels = tensor_labels(spec.inputs, spec.outputs)
    ours = filled_in(spec, ChipSettings())
    defaults: Document = {"flags": ours.flags, "info": ours.info, "version": {}, "init_value": {}}
    defaults |= {key: list(names) for key, names in ours.marked.items()}

    def settings(config: Config, soc: str | None) -> Document:
        tensors = dict(zip(labels, definition.tensors(soc), strict=True))
        return _config(config) | _tensors(tensors)

    by_chip = {soc: settings(definition.socs[soc], soc) for soc in spec.socs}
    own = settings(definition.socs[spec.socs[0]], None if owns_tensors else spec.socs[0])
    chips: list[tuple[Document, list[str]]] = []
    for soc, stated in by_chip.items():
        if differing := _differing(stated, own):
            if all(differing != earlier for earlier, _ in chips):
                chips.append((differing, []))
            next(socs for earlier, socs in chips if earlier == differing).append(soc)
    own["version"] = own["version"] | _numbers(definition.common.attrs, "Version")
    listed: list[Document] = [{"socs": socs, **differing} for differing, socs in chips]
    return _differing(own, defaults) | ({"chips": listed} if listed else {})


def _differing(settings: Document, inherited: Document) -> Document:
    return {key: value for key, value in settings.items() if value != inherited[key]}


def _config(config: Config) -> Document:
    flags = {key: bool(config.settings[call]) for key, call in CONFIG_FLAGS.items() if call in config.settings}
    info = {key: str(value) for key, value in config.options.items() if key not in CONFIG_FLAGS.values()}
    is_bare = config.has_toolkit_flags and config.options.keys() <= info.keys()
    return {"flags": "toolkit" if is_bare else flags, "info": info}


def _tensors(tensors: Mapping[str, Member]) -> Document:
    marked: Document = {
        key: [label for label, tensor in tensors.items() if call in tensor.options]
        for key, call in TENSOR_FLAGS.items()
    }
    return marked | {"version": _numbers(tensors, "Version"), "init_value": _numbers(tensors, "InitValue")}


def _numbers(members: Mapping[str, Member], method: str) -> dict[str, int]:
    return {name: member.option(method) for name, member in members.items() if type(member.option(method)) is int}
