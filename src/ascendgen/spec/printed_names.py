"""Refusing the names of a spec that would break its C++, once all of them are known.

Attributes, extents and a formula's own names are renamed in C++ where need be. The others are printed as they are.
"""

from __future__ import annotations

from collections.abc import Iterator

from ascendgen.base.errors import Finding, Position
from ascendgen.spec.model import Spec, Tensor
from ascendgen.spec.names import collision
from ascendgen.spec.owned_names import IN_DEFINITION, is_macro


def name_findings(spec: Spec) -> Iterator[Finding]:
    yield from _macros(spec)
    yield from _shared_macros(spec)
    yield from _operator(spec)
    yield from _fields(spec)
    in_template = {*spec.params, *spec.dtypes}
    in_entry = {spec.tiling.struct, spec.namespace, *(["pipe"] if spec.generates_kernel else [])}
    taken = in_entry & {*in_template, *spec.entry.args}
    taken |= (in_template & {spec.name}) | (spec.scope.constants.keys() & {spec.tiling.struct})
    yield from (collision(name, spec.declared[name]) for name in sorted(taken & spec.declared.keys()))


def _macro_stem(spec: Spec, tensor: Tensor) -> str:
    """The build's macros for an output that is also an input end in `_REF`."""
    is_updated = tensor.name in spec.inputs and tensor is spec.outputs.get(tensor.name)
    return tensor.name.upper() + "_REF" * is_updated


def _macros(spec: Spec) -> Iterator[Finding]:
    built = {f"{kind}_{_macro_stem(spec, each)}" for each in spec.tensors for kind in ("DTYPE", "ORIG_DTYPE", "FORMAT")}
    are_constants = not spec.entry.macros and not spec.entry.borrows_key_header
    names = [*spec.dtypes, *spec.params, *spec.entry.args, *(spec.scope.constants if are_constants else ())]
    printed: dict[str, Position] = {name: spec.declared.get(name, spec.entry.position) for name in names}
    printed |= {field.name: field.position for field in spec.tiling.fields}
    for name, position in printed.items():
        if name in built or is_macro(name) or _is_include_guard(spec, name):
            hint = f"rename it, to `{'MY' if name[0].isupper() else 'my'}_{name}` for example"
            yield Finding(position, f"`{name}` is a macro, or reserved for one, in the build", hint)


def _is_include_guard(spec: Spec, name: str) -> bool:
    return name.startswith(f"{spec.name.upper()}_") and name.endswith("_H")


def _shared_macros(spec: Spec) -> Iterator[Finding]:
    """Two tensors may share their macros as long as those say the same."""
    for updated in (spec.outputs[name] for name in spec.outputs if name in spec.inputs and spec.backend != "pto"):
        stem = _macro_stem(spec, updated)
        for other in (tensor for tensor in spec.tensors if tensor is not updated and _macro_stem(spec, tensor) == stem):
            if any(
                (other.dtype_in(each.dtypes), other.format_in(each))
                != (updated.dtype_in(each.dtypes), updated.format_in(each))
                for each in spec.combinations
            ):
                message = (
                    f"`{other.name}` and the output `{updated.name}` would collide in the build's macro DTYPE_{stem}"
                )
                yield Finding(other.position, message, f"rename `{other.name}`")


def _operator(spec: Spec) -> Iterator[Finding]:
    is_defined_here = spec.backend == "ascendc" and f"op_host/{spec.name}_def.cpp" not in spec.keep
    if is_defined_here and (spec.op in IN_DEFINITION or is_macro(spec.op) or (spec.op == "Attr" and spec.attrs)):
        message = (
            f"`{spec.op}` is already a name in the toolkit's headers, where the definition is a class of that name"
        )
        yield Finding(spec.position(), message, f"rename the operator, to `{spec.op}Op` for example")


def _fields(spec: Spec) -> Iterator[Finding]:
    """A member would hide the type of that name from the others."""
    types = {field.ctype for field in spec.tiling.fields}
    yield from (collision(field.name, field.position) for field in spec.tiling.fields if field.name in types)
