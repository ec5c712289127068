"""`keep`: the files that stay the user's, found by reading back the definition that the spec would generate."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ascendgen.importer.cpp.scope import DTYPE_NUMBERS
from ascendgen.importer.definition import Definition, Member

_COLUMNS = ("DataType", "DataTypeList", "Format", "FormatList", "Follow")  # compared as whole signatures
_MINOR = ("AutoContiguous", "UnknownShapeFormat", "DynamicFormatFlag")
_NAMING = ("opFile.value", "opInterface.value")
_DEFAULTS: dict[str, list[Any]] = {"ParamType": ["REQUIRED"], "AttrType": ["REQUIRED"]}


def losses(original: Definition, generated: Definition) -> Iterator[str]:
    """What the original states and the generated definition would not."""
    if missing := [soc for soc in original.socs if soc not in generated.socs]:
        yield f"it also configures {', '.join(missing)}"
    yield from (f"it calls `{method}`" for method in original.common.options)
    for name, attr in original.common.attrs.items():
        other = generated.common.attrs.get(name)
        yield from _lost_options(attr, other) if other else [f"the spec renames `{name}`"]
    for soc in original.socs.keys() & generated.socs.keys():
        if set(original.columns(soc)) != set(generated.columns(soc)):
            yield f"its signatures for {soc} are not all built by this entry"
        for tensor, other in zip(original.tensors(soc), generated.tensors(soc), strict=True):
            yield from _lost_options(tensor, other)
        for option, value in original.socs[soc].options.items():
            if option not in (*_NAMING, *_MINOR) and generated.socs[soc].options.get(option) != value:
                yield f"it sets `{option}`"


def minor_changes(original: Definition, generated: Definition) -> list[str]:
    """Settings that would change without changing what the operator accepts."""
    changed: set[str] = set()
    for soc, config in generated.socs.items():
        before = original.socs[soc].options
        changed |= {
            f"{flag}({str(value).lower()})"
            for flag, value in config.options.items()
            if flag not in _NAMING and before.get(flag) != value
        }
        for tensor, other in zip(original.tensors(soc), generated.tensors(soc), strict=True):
            if ("AutoContiguous" in tensor.options) != (has_it := "AutoContiguous" in other.options):
                changed.add("AutoContiguous() on every input" if has_it else "no AutoContiguous() on outputs")
            if tensor.option("UnknownShapeFormat") not in (None, tensor.option("Format")):
                changed.add("UnknownShapeFormat equal to Format")
    return sorted(changed)


def _lost_options(member: Member, other: Member) -> Iterator[str]:
    for method, arguments in member.options.items():
        if method not in (*_COLUMNS, *_MINOR) and not _same((_DEFAULTS | other.options).get(method), arguments):
            yield f"it calls `{method}` on `{member.name}`"


def _same(generated: list[Any] | None, original: list[Any]) -> bool:
    return generated is not None and [DTYPE_NUMBERS.get(str(item), item) for item in original] == generated
