"""An operator's signature as PyTorch has it."""

from __future__ import annotations

import keyword
import math
from collections.abc import Collection
from typing import NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.base.errors import SpecError
from ascendgen.emit.forms.launch.library import READ_BY_THE_PLAN
from ascendgen.spec.model import Attr, AttrValue, Spec, Tensor

PACKED = "int4"  # PyTorch has no packed type, so a uint8 tensor holds two to a byte
_IN_TORCH = (
    *("float16", "bfloat16", "float32", "float64", "bool", "complex32", "complex64", "complex128"),
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("float8_e5m2", "float8_e4m3fn", PACKED),
)
_SUFFIXES = {"required": "", "optional": "?", "list": "[]"}
_EMPTY = ((), "")  # for which PyTorch's callers write `None`
_NO_ARGUMENT_NAMES = (*keyword.kwlist, "NoneType", "Ellipsis")


class Schema(NamedTuple):
    text: str
    unspelt: list[Attr]  # those whose default is empty or beyond a schema, so that `None` stands for it
    typed_outputs: list[int]  # for each dtype variable among the arguments, an output that has it


class _Argument(NamedTuple):
    type: str
    name: str
    default: str | None = None

    def __str__(self) -> str:
        return f"{self.type} {argument_name(self.name)}{f'={self.default}' if self.default else ''}"


def argument_name(name: str) -> str:
    return f"{name}_" if name in _NO_ARGUMENT_NAMES else name


def torch_schema(spec: Spec, sizing: Collection[str]) -> Schema:
    """The attributes in `sizing` give extents, and so may be symbolic. Raises SpecError."""
    _refuse_what_torch_lacks(spec)
    arguments = [_tensor(spec, tensor) for tensor in spec.inputs.values()]
    # A required tensor has to stay positional, which leaves no default to an optional one before it.
    last_required = max((at for at, each in enumerate(arguments) if each.default is None), default=0)
    arguments[:last_required] = [each._replace(default=None) for each in arguments[:last_required]]
    read = [attr for attr in spec.attrs.values() if attr.type in READ_BY_THE_PLAN]
    unspelt = [
        attr for attr in read if attr.default is not None and (attr.default in _EMPTY or not _default(attr.default))
    ]
    arguments += [_attribute(attr, attr.name in sizing, attr in unspelt) for attr in spec.attrs.values()]

    # After an argument with a default, only keywords may be required.
    defaults = [each.default is not None for each in arguments]
    star = next((at for at in range(len(arguments)) if not defaults[at] and any(defaults[:at])), len(arguments))
    decided = {tensor.dtype for tensor in spec.inputs.values() if tensor.presence != "optional"}
    typed: dict[str, int] = {}
    for place, output in enumerate(spec.outputs.values()):
        if isinstance(output.dtype, str) and output.dtype not in decided and _is_open(spec, output.dtype, decided):
            typed.setdefault(output.dtype, place)
    arguments += [_Argument("ScalarType?", variable, "None") for variable in typed]

    texts = list(map(str, arguments))
    texts[star:star] = ["*"] if star < len(texts) else []
    return Schema(f"{spec.name}({', '.join(texts)}) -> {_returns(spec)}", unspelt, list(typed.values()))


def _returns(spec: Spec) -> str:
    new = [tensor for name, tensor in spec.outputs.items() if name not in spec.inputs]
    results = [_Argument("Tensor[]" if tensor.presence == "list" else "Tensor", tensor.name) for tensor in new]
    return results[0].type if len(results) == 1 else f"({', '.join(map(str, results))})"


def _is_open(spec: Spec, variable: str, decided: Collection[str | DType]) -> bool:
    """Whether the dtypes of the required inputs leave a choice."""
    known = {tuple(dtype for name, dtype in each.dtypes.items() if name in decided) for each in spec.combinations}
    both = {tuple(d for name, d in each.dtypes.items() if name in (*decided, variable)) for each in spec.combinations}
    return len(both) > len(known)


def _tensor(spec: Spec, tensor: Tensor) -> _Argument:
    alias = f"(a{list(spec.inputs).index(tensor.name)}!)" if tensor.name in spec.outputs else ""
    default = "None" if tensor.presence == "optional" else None
    return _Argument(f"Tensor{alias}{_SUFFIXES[tensor.presence]}", tensor.name, default)


def _attribute(attr: Attr, is_sizing: bool, is_unspelt: bool) -> _Argument:
    type = attr.type.replace("int", "SymInt") if is_sizing else attr.type
    if type == "int[]":  # with a length, a single number stands for a list, as it does for `evaluate`
        type = type.replace("[]", f"[{attr.length or 1}]")
    if is_unspelt or (attr.default is not None and attr.type not in READ_BY_THE_PLAN):
        return _Argument(f"{type}?", attr.name, "None")
    return _Argument(type, attr.name, None if attr.default is None else _default(attr.default))


def _default(value: AttrValue) -> str | None:
    if isinstance(value, tuple):
        members = [_default(member) for member in value]
        return None if None in members else f"[{', '.join(map(str, members))}]"
    if isinstance(value, str):
        is_plain = value.isascii() and value.isprintable() and not set(value) & set('"\\')
        return f'"{value}"' if is_plain else None
    return repr(value) if math.isfinite(value) else None


def _refuse_what_torch_lacks(spec: Spec) -> None:
    if argument_name(spec.name) != spec.name or spec.name == "name":
        raise SpecError.at(spec.position(), f"PyTorch cannot name an operator `{spec.name}`", "give it another `name`")
    for name in (*spec.inputs, *spec.attrs):
        if name != argument_name(name) and argument_name(name) in spec.declared:
            message = f"PyTorch cannot name an argument `{name}`, and `{argument_name(name)}` is taken"
            raise SpecError.at(spec.declared[name], message, "rename one of the two")
    for tensor in spec.tensors:
        dtypes = dict.fromkeys(tensor.dtype_in(each.dtypes).name for each in spec.combinations)
        if missing := [name for name in dtypes if name not in _IN_TORCH]:
            message = f"`{tensor.name}` may be {missing[0]}, and the form `torch` has no dtype for that"
            raise SpecError.at(tensor.position, message, "leave that dtype out, or use the form `direct`")
        if PACKED in dtypes and "uint8" in dtypes:
            message = f"`{tensor.name}` may be int4 or uint8, and PyTorch holds both as uint8"
            raise SpecError.at(tensor.position, message, "make an operator for each")
