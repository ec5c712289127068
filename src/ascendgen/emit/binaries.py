"""`op_host/config/<chip>/`: the list of binaries, which the vendor's build takes in place of the definition's."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from ascendgen.base.dtypes import FLOAT64
from ascendgen.emit.renderer import Renderer
from ascendgen.spec.model import Binaries, Combination, Spec, Tensor
from ascendgen.spec.signature import tensor_labels

_PARAM_TYPES = {"required": "required", "optional": "optional", "list": "dynamic"}
_ANY_RANK = [-2]


def binaries_path(name: str, soc: str) -> str:
    return f"op_host/config/{soc}/{name}_binary.json"


def simplified_key_path(name: str, soc: str) -> str:
    return f"op_host/config/{soc}/{name}_simplified_key.ini"


def binary_files(spec: Spec, renderer: Renderer) -> dict[str, str]:
    files = {}
    for soc, binaries in spec.binaries.items():
        if binaries.files is not None:
            listed = [_binary(spec, binaries, name, each) for name, each in _named(spec, binaries, soc)]
            document = {"op_type": spec.op, **binaries.modes, "op_list": listed}
            files[binaries_path(spec.name, soc)] = f"{json.dumps(document, indent=2, ensure_ascii=False)}\n"
        if binaries.simplified_key is not None:
            text = f"{renderer.head(';')}\n[{spec.op}]\ndefault={binaries.simplified_key}\n"
            files[simplified_key_path(spec.name, soc)] = text
    return files


def attr_type(declared: str) -> str:
    """The JSON's name for a type such as `int[]`."""
    return "list_" * declared.count("[]") + {"str": "string"}.get(declared.rstrip("[]"), declared.rstrip("[]"))


def _named(spec: Spec, binaries: Binaries, soc: str) -> Iterator[tuple[str, Combination]]:
    """The listed binaries, and then one for each signature that is neither listed nor left out on purpose."""
    files = binaries.files or {}
    yield from ((name, each) for name, each in files.items() if soc in each.socs)
    listed, taken = {frozenset(each.values.items()) for each in files.values()}, set(files)
    for each in spec.combinations:
        values = each.values
        left_out = any(all(values[key] in among for key, among in rule.items()) for rule in binaries.without)
        if soc in each.socs and not left_out and frozenset(values.items()) not in listed:
            name = "_".join([spec.op, *map(str, values.values())])
            while name in taken:
                name += "_"
            taken.add(name)
            yield name, each


def _binary(spec: Spec, binaries: Binaries, name: str, combination: Combination) -> dict[str, Any]:
    labels = iter(tensor_labels(spec.inputs, spec.outputs))
    binary: dict[str, Any] = {"bin_filename": name}
    for side, tensors in (("inputs", spec.inputs), ("outputs", spec.outputs)):
        binary[side] = [
            _tensor(tensor, index, combination, binaries, next(labels)) for index, tensor in enumerate(tensors.values())
        ]
    if spec.attrs or binaries.attrs is not None:
        stated = {name: (attr_type(attr.type), None) for name, attr in spec.attrs.items()} | dict(binaries.attrs or {})
        binary["attrs"] = [{"name": name, "dtype": kind, "value": value} for name, (kind, value) in stated.items()]
    return binary


def _tensor(tensor: Tensor, index: int, combination: Combination, binaries: Binaries, label: str) -> object:
    dtype = tensor.dtype_in(combination.dtypes)
    described = {
        "name": tensor.name,
        "index": index,
        "dtype": "double" if dtype == FLOAT64 else dtype.name,
        "format": tensor.format_in(combination),
        "paramType": _PARAM_TYPES[tensor.presence],
        "shape": _ANY_RANK,
        **{key: modes[label] for key, modes in binaries.match_modes.items() if label in modes},
    }
    return [described] if tensor.presence == "list" else described
