"""What the vendor's build would see change, if one definition took the place of another."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any

from ascendgen.importer.cpp.scope import DTYPE_NUMBERS
from ascendgen.importer.definition import Definition, Member


def differences(original: Definition, generated: Definition) -> Iterator[str]:
    """Each is a clause about the original."""
    if original.other_code:
        yield f"its file holds other code, on line {original.other_code.line}"
    if original.names_tensors_in_chips:
        yield "it names its tensors only in the configurations of its chips"
    if missing := [soc for soc in original.socs if soc not in generated.socs]:
        yield f"it also configures {', '.join(missing)}"
    yield from (f"it calls `{method}`" for method in original.common.options)
    if list(original.common.attrs) != list(generated.common.attrs):
        yield "the spec renames an attribute"
    for attr, other in zip(original.common.attrs.values(), generated.common.attrs.values(), strict=True):
        yield from _members(attr, other, "")
    for soc in (None, *(soc for soc in original.socs if soc in generated.socs)):
        where = f" for {soc}" if soc else ""
        for tensor, other in zip(original.tensors(soc), generated.tensors(soc), strict=True):
            yield from _members(tensor, other, where)
        if soc:
            config, before, after = original.socs[soc], original.socs[soc].settings, generated.socs[soc].settings
            yield from (f"it sets `{key}`{where}" for key in {**before, **after} if before.get(key) != after.get(key))
            if (
                config.attrs
                or config.inputs.keys() - original.common.inputs
                or config.outputs.keys() - original.common.outputs
            ):
                yield f"it has tensors or attributes that are only for {soc}"


def _members(original: Member, generated: Member, where: str) -> Iterator[str]:
    before, after = _calls(original), _calls(generated)
    for method in {**before, **after}:
        if before.get(method) != after.get(method):
            yield f"a spec cannot say its `{method}` on `{original.name}`{where}"


def _calls(member: Member) -> dict[str, list[Any]]:
    """With the toolkit's defaults, and values as C++ converts them."""
    calls: dict[str, list[Any]] = {"ParamType": ["REQUIRED"], "AttrType": ["REQUIRED"]}
    if isinstance(dtypes := member.option("DataType"), list):
        calls["Format"] = [["FORMAT_ND"] * len(dtypes)]
    return calls | {method: _converted(given, "Float" in method) for method, given in member.options.items()}


def _converted(value: Any, is_float: bool) -> Any:
    if isinstance(value, list):
        return [_converted(item, is_float) for item in value]
    if is_float and isinstance(value, int | float):
        return struct.pack("f", value) if abs(value) < 2.0**128 - 2.0**103 else value
    return DTYPE_NUMBERS.get(value, value) if isinstance(value, str) else value
