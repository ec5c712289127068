"""The template parameters and arguments of a PTO launcher, as in the vendor's tests, and the table of its instances."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ascendgen.base.dtypes import BFLOAT16, BOOL, FLOAT16, DType
from ascendgen.base.errors import Finding, SpecError
from ascendgen.base.naming import upper_camel
from ascendgen.emit import cpp
from ascendgen.spec.model import Group, Instance, Param, Rule, Spec, Tensor
from ascendgen.variants import Branch, Route, Table, Variant
from ascendgen.variants.keys import template_type

EXTENTS = ("kTRows", "kTCols", "vRows", "vCols")
# An ordinary host compiler has neither 16-bit float, and must be able to name every instantiation.
HOST_TYPES = {FLOAT16: "aclFloat16", BFLOAT16: "HostBfloat16"}
ATTR_TYPES = {"int": "int64_t", "float": "float", "bool": "bool", "str": "const char *"}


class Declaration(NamedTuple):
    ctype: str
    name: str

    def __str__(self) -> str:
        return f"{self.ctype}{'' if self.ctype.endswith('*') else ' '}{self.name}"


class Signature:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self.kernel = f"run{spec.op}"
        self.launcher = f"Launch{spec.op}"
        self.params: list[Param] = [param for param in spec.params.values() if not param.of]
        # Outputs come first. A tensor that is updated in place is there once.
        self.tensors: list[Tensor] = list({**spec.outputs, **spec.inputs}.values())
        self.half_flags = {name: f"isHalf{upper_camel(name) * (len(spec.dtypes) > 1)}" for name in spec.dtypes}

    def template(self, *, with_half_flags: bool) -> list[Declaration]:
        return [
            *(Declaration("typename", name) for name in self._spec.dtypes),
            *(Declaration("int", name) for name in EXTENTS),
            *(Declaration("bool", name) for name in self.half_flags.values() if with_half_flags),
            *(Declaration(template_type(param), param.name) for param in self.params),
        ]

    def arguments(self, dtypes: Mapping[str, DType] | None = None) -> list[Declaration]:
        """Of the launcher's template, or with `dtypes` of one instantiation."""
        return [
            *(Declaration(f"{self.host_type(tensor, dtypes)} *", tensor.name) for tensor in self.tensors),
            *(Declaration(ATTR_TYPES[attr.type], attr.name) for attr in self._spec.attrs.values()),
            Declaration("void *", "stream"),
        ]

    def host_type(self, tensor: Tensor, dtypes: Mapping[str, DType] | None = None) -> str:
        dtype = tensor.dtype if dtypes is None else tensor.dtype_in(dtypes)
        return dtype if isinstance(dtype, str) else HOST_TYPES.get(dtype, dtype.ctype)

    def instantiation(self, instance: Instance) -> str:
        dtypes = [instance.dtypes[name] for name in self._spec.dtypes]
        arguments = [
            *(HOST_TYPES.get(dtype, dtype.ctype) for dtype in dtypes),
            *map(str, (*instance.tile, *instance.valid)),
            *(str(dtype == FLOAT16).lower() for dtype in dtypes),
            *(_number(param, instance.params[param.name]) for param in self.params),
        ]
        return f"{self.launcher}<{', '.join(arguments)}>"


def _number(param: Param, number: int) -> str:
    return str(bool(number)).lower() if param.kind == "bool" else cpp.unsigned(number)


def device_type(spec: Spec, dtype: str | DType, variable: str | None = None) -> str:
    """The elements of a tile, in which a bool is a byte. `variable` stands for a dtype variable's own name."""
    if isinstance(dtype, DType):
        return "uint8_t" if dtype == BOOL else dtype.ctype
    return f"Stored<{variable or dtype}>" if BOOL in spec.dtypes[dtype] else variable or dtype


def list_instances(spec: Spec) -> Table:
    """PTO has no tiling key, so a variant's key is its place in `instances`. Raises SpecError."""
    if findings := list(_unpassable(spec)):
        raise SpecError(findings)
    if spec.entry.file == f"{spec.name}.cpp":
        spec = spec._replace(entry=spec.entry._replace(file=f"{spec.name}_kernel.cpp"))
    signature = Signature(spec)
    routes = []
    for key, instance in enumerate(spec.instances):
        numbers = {param.name: _value(param, instance) for param in spec.params.values()}
        rule = Rule(kernel=signature.instantiation(instance), position=instance.position)
        variant = Variant(key, numbers, Group(position=instance.position))
        routes.append(Route(variant, instance.dtypes, (Branch(rule, key, None, ()),)))
    return Table(spec, (), tuple(route.variant for route in routes), tuple(routes))


def _value(param: Param, instance: Instance) -> int:
    if not param.of:
        return instance.params[param.name]
    return next(value.number for value in param.values if value.dtype == instance.dtypes[param.of])


def _unpassable(spec: Spec) -> Iterator[Finding]:
    for tensor in spec.tensors:
        if tensor.presence != "required":
            hint = "make it an ordinary tensor, or use `backend: ascendc`"
            yield Finding(tensor.position, f"a PTO launcher takes no `{tensor.presence}` tensor", hint)
    for attr in spec.attrs.values():
        if attr.type not in ATTR_TYPES:
            yield Finding(attr.position, "a PTO launcher takes no list", "give each member an attribute of its own")
