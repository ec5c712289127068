"""Tiling keys: how parameter values pack into 64 bits, and which combinations of them are built.

The rules are those of asc-devkit's `template_argument.h` and `template_tiling.py`. Those two accept several
declarations on which they then disagree, so everything here is checked first.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ascendgen.base.errors import Finding, SpecError
from ascendgen.spec.model import Group, Param, Spec, Value

KEY_BITS = 64
MAX_KEYS = 200_000
FAILURE_KEY = 2**KEY_BITS - 1  # what the host's encoder returns when it fails

# The dtype numbers that the kernel side can turn into types. It only logs any other, and builds no kernel for it.
_KEYABLE_DTYPES = frozenset((0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12, 16, 27, 29, 30, 31, 33, 34, 35, 36, 40, 41))
_CTYPE_BITS = {"bool": 1, "int": 31, "unsigned": 32, "unsigned int": 32}
_CTYPE_BITS |= {f"int{bits}_t": bits - 1 for bits in (8, 16, 32, 64)} | {f"uint{bits}_t": bits for bits in (8, 16, 32)}


class Variant(NamedTuple):
    """One key that is built. `params` has the number that each parameter passes to the template."""

    key: int
    params: Mapping[str, int]
    group: Group


class Binding(NamedTuple):
    """The tensor that a dtype or format is tied to, so that each binary keeps only the keys that match it."""

    is_output: bool
    place: int


def stores_position(param: Param) -> bool:
    """Whether the key holds a value's place in the declaration, rather than the value."""
    return param.kind in ("uint", "schedule")


def template_type(param: Param) -> str:
    """The default type grows with the values."""
    return "uint64_t" if param.ctype == "uint32_t" and max(param.numbers, default=0) >> 32 else param.ctype


def values_by_number(spec: Spec) -> dict[str, dict[int, Value]]:
    return {param.name: {value.number: value for value in param.values} for param in spec.params.values()}


def describe(spec: Spec, params: Mapping[str, int]) -> str:
    """Parameter values as the spec names them, as in `D_T=float16, P_MODE=P2`."""
    values = values_by_number(spec)
    return ", ".join(f"{name}={values[name][number]}" for name, number in params.items())


def decode(spec: Spec, key: int) -> dict[str, int] | None:
    """The parameter values that `key` holds, whether or not it is built. None if they are not declared ones."""
    params = {}
    for param in spec.params.values():
        key, stored = divmod(key, 1 << param.bits)
        numbers = dict(enumerate(param.numbers)) if stores_position(param) else {n: n for n in param.numbers}
        if stored not in numbers:
            return None
        params[param.name] = numbers[stored]
    return None if key else params


def bindings(spec: Spec) -> dict[str, Binding]:
    """The build matches inputs first, so an output is bound only after the last parameter that an input binds."""
    found: dict[str, Binding] = {}
    for param in spec.params.values():
        if binding := _binding(spec, param):
            if not binding.is_output:
                found = {name: earlier for name, earlier in found.items() if not earlier.is_output}
            found[param.name] = binding
    return found


def _binding(spec: Spec, param: Param) -> Binding | None:
    variable = param.of if param.kind == "datatype" else None
    for is_output, tensors in enumerate((spec.inputs, spec.outputs)):
        for place, tensor in enumerate(tensors.values()):
            if tensor.name == param.tensor or (tensor.presence == "required" and tensor.dtype == variable):
                return Binding(bool(is_output), place)
    return None


def select(spec: Spec) -> tuple[tuple[Group, ...], tuple[Variant, ...]]:
    """The groups as the key header states them, each naming every parameter, and their variants."""
    if findings := [*_check_params(spec), *_check_bindings(spec), *_check_kernel_types(spec)]:
        raise SpecError(findings)
    check_key_count(spec)
    groups: list[Group] = []
    by_number = values_by_number(spec)
    default_type = spec.entry.kernel_type if any(group.kernel_type for group in spec.select) else None
    for written in spec.select:
        parts = list(_split(spec, written._replace(kernel_type=written.kernel_type or default_type), by_number))
        if not parts:
            message = "this group selects no combination of dtypes that `dtypes` declares"
            findings.append(Finding(written.position, message, "add the combination to `dtypes`, or remove the group"))
        groups += parts
    variants = _enumerate(spec, groups, findings)
    if findings:
        raise SpecError(findings)
    return tuple(groups), variants


def _check_params(spec: Spec) -> Iterator[Finding]:
    total = 0
    for param in spec.params.values():
        yield from _check_values(param)
        if total <= KEY_BITS < total + param.bits:
            needed = sum(other.bits for other in spec.params.values())
            message = f"the parameters take {needed} bits, and a tiling key has {KEY_BITS}"
            yield Finding(param.position, message, "give smaller `bits` to parameters that have few values")
        total += param.bits


def _check_values(param: Param) -> Iterator[Finding]:
    if stores_position(param) and (needed := max((len(param.values) - 1).bit_length(), 1)) > param.bits:
        message = f"`{param.name}` has {len(param.values)} values, too many for `bits: {param.bits}`"
        hint = f"write `bits: {needed}`; the keys of any parameters after it will move"
        yield Finding(param.position, message, hint)
    ctype = template_type(param)
    for value in param.values:
        if param.kind == "datatype":
            if value.number not in _KEYABLE_DTYPES:
                message = f"the vendor's build cannot make a type of {value} in a `datatype` parameter"
                yield Finding(param.position, message, "number the dtypes instead, with a `uint` that has `of`")
        elif not stores_position(param) and value.number >> param.bits:
            message = f"{value.number} does not fit the {param.bits} bits that `{param.name}` has in the key"
            yield Finding(value.position, message, "use smaller numbers, or a `uint`, which stores their position")
        elif value.number >> _CTYPE_BITS.get(ctype, KEY_BITS):
            message = f"{value.number} does not fit `{param.name}`, whose type is {ctype}"
            yield Finding(value.position, message, "use a smaller number, or a wider `ctype`")


def _check_bindings(spec: Spec) -> Iterator[Finding]:
    taken: dict[tuple[str, Binding], str] = {}
    for name, binding in bindings(spec).items():
        param = spec.params[name]
        if (earlier := taken.setdefault((param.kind, binding), name)) != name:
            yield Finding(param.position, f"`{name}` and `{earlier}` are bound to one tensor", "remove a `tensor`")


def _check_kernel_types(spec: Spec) -> Iterator[Finding]:
    typed = [group for group in spec.select if group.kernel_type]
    if not typed:
        return
    for param in spec.params.values():
        if param.kind == "kernel_type":
            message = f"this group has a `kernel_type`, but the parameter `{param.name}` already sets it"
            yield Finding(typed[0].position, message, "keep one of the two")
    for group in spec.select:
        if not group.kernel_type and not spec.entry.kernel_type:
            message = "this group has no `kernel_type`, but others do, and the vendor's build needs all or none"
            yield Finding(group.position, message, "add `kernel_type` here, or a default under `entry`")


def check_key_count(spec: Spec) -> None:
    """Counts without listing, so it can come before any work that grows with the keys. Raises SpecError."""
    sizes = {name: len(param.values) or 1 for name, param in spec.params.items()}
    count = 0
    for group in spec.select:
        count += math.prod(len(group.values.get(name, ())) or size for name, size in sizes.items())
        if count > MAX_KEYS:
            position = spec.positions.get("select") or spec.position("params")
            message = f"this selects more than the limit of {MAX_KEYS:,} tiling keys"
            raise SpecError.at(position, message, "list under `select` the combinations that are needed")


def _split(spec: Spec, group: Group, by_number: Mapping[str, Mapping[int, Value]]) -> Iterator[Group]:
    """Leaves out dtypes that never occur together. The build needs a group for each value of a bound parameter."""
    values = {param.name: group.numbers(param) for param in spec.params.values()}
    typed = {param.name: param.of for param in spec.params.values() if param.of}
    declared = {tuple(each.dtypes[variable] for variable in typed.values()) for each in spec.combinations}
    bound = bindings(spec)
    apart = [*typed, *(name for name in bound if name not in typed)]
    wanted = [dict(zip(apart, choice, strict=True)) for choice in itertools.product(*(values[name] for name in apart))]
    built = [choice for choice in wanted if tuple(by_number[name][choice[name]].dtype for name in typed) in declared]
    if len(built) == len(wanted) and all(len(values[name]) == 1 for name in bound):
        yield group._replace(values=values)
        return
    for choice in built:
        yield group._replace(values=values | {name: (number,) for name, number in choice.items()})


def _enumerate(spec: Spec, groups: list[Group], findings: list[Finding]) -> tuple[Variant, ...]:
    fields = list(key_fields(spec.params.values()))
    variants: dict[int, Variant] = {}
    for group in groups:
        for numbers in itertools.product(*group.values.values()):
            key = sum(field[number] for field, number in zip(fields, numbers, strict=True))
            variant = Variant(key, dict(zip(spec.params, numbers, strict=True)), group)
            earlier = variants.setdefault(key, variant)
            if earlier is not variant:
                message = f"this group and the one on line {earlier.group.position.line} both select"
                hint = "leave it out of one of them: the vendor's build refuses groups that overlap"
                findings.append(Finding(group.position, f"{message} {describe(spec, variant.params)}", hint))
                break
    if FAILURE_KEY in variants:
        message = f"{describe(spec, variants[FAILURE_KEY].params)} sets all 64 bits, which is the host's failure value"
        findings.append(Finding(spec.position("params"), message, "renumber one of the values"))
    return tuple(variants.values())


def key_fields(params: Iterable[Param]) -> Iterator[dict[int, int]]:
    """For each parameter, what each value adds to the key. The first parameter takes the lowest bits."""
    shift = 0
    for param in params:
        by_position = stores_position(param)
        yield {number: (place if by_position else number) << shift for place, number in enumerate(param.numbers)}
        shift += param.bits
