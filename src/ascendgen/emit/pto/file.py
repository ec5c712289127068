"""The values for templates/pto/kernel.cpp.j2."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from ascendgen.base.dtypes import BFLOAT16, BOOL, DType
from ascendgen.base.errors import Finding, SpecError
from ascendgen.emit import cpp
from ascendgen.emit.parameters import Parameters
from ascendgen.emit.pto.body import BodyPrinter, Printed, declarations, tile_name, unique_name
from ascendgen.emit.pto.launcher import LauncherValues
from ascendgen.emit.pto.signature import EXTENTS, HOST_TYPES, Declaration, Signature, device_type
from ascendgen.emit.pto.tiles import Types
from ascendgen.emit.renderer import Renderer
from ascendgen.lower.pto import Body, Kernel, lower_kernel
from ascendgen.lower.tile import Field
from ascendgen.lower.tile.program import Buffer
from ascendgen.spec.model import Instance, Spec, Tensor
from ascendgen.targets import CHIPS

_Text = TypeVar("_Text", bound=Hashable)

_OWN_NAMES = {*EXTENTS, "stream", "pto", "Tile", "TileType", "BLayout", "Shape", "Stored", "VectorBarrier", "half"}
_OWN_NAMES |= {"RoundMode", "CmpMode", "SaturationMode", "set_flag", "wait_flag", "assert", *HOST_TYPES.values()}
_OWN_PATTERN = re.compile(r"(Row|Column|Element|Tmp)?(Tile|Global)[A-Z]?\w*|k(Row)?Bytes\w+|Device\w+|isHalf\w*")
_TILE_SUFFIXES = ("Tile", "OutTile", "Row", "Column", "Element", "Global")
_HEADERS = {
    "algorithm": r"std::(min|max|clamp)<",
    "cassert": r"\bassert\(",
    "cmath": r"std::(?!strcmp)\w+\(|\bkNan\b|\bkInfinity\b",
    "cstring": r"std::strcmp\(",
}


class Transfer(NamedTuple):
    tile: str
    tensor: str


def lower_file(spec: Spec) -> Kernel | None:
    """None if the kernel is the user's own. Raises SpecError."""
    if f"op_kernel/{spec.entry.file}" in spec.keep:
        return None
    declared = {
        **dict.fromkeys(spec.dtypes, spec.position("dtypes")),
        **{each.name: each.position for each in (*spec.tensors, *spec.attrs.values(), *spec.params.values())},
    }
    derived = _derived_names(spec)
    findings = [
        Finding(
            position, f"`{name}` collides with a name in the generated code", f"rename it, to `my_{name}` for example"
        )
        for name, position in declared.items()
        if name in derived or _OWN_PATTERN.fullmatch(name)
    ]
    if findings:
        raise SpecError(findings)
    return lower_kernel(spec, {*declared, *derived})


def _derived_names(spec: Spec) -> set[str]:
    return _OWN_NAMES | {tensor.name + suffix for tensor in spec.tensors for suffix in _TILE_SUFFIXES}


def render_file(spec: Spec, kernel: Kernel | None, renderer: Renderer) -> dict[str, str]:
    return {} if kernel is None else {f"op_kernel/{spec.entry.file}": _File(spec, kernel).render(renderer)}


class _File:
    def __init__(self, spec: Spec, kernel: Kernel) -> None:
        self._spec = spec
        self._bodies = kernel.bodies
        self._inputs = [spec.inputs[name] for name in kernel.inputs]
        self._signature = Signature(spec)
        self._parameters = Parameters(spec)
        self._values = LauncherValues(spec)
        self._types = Types(spec)
        self._taken = {*_derived_names(spec), *spec.dtypes, *spec.params, *(tensor.name for tensor in spec.tensors)}
        fields = dict.fromkeys(field for body in kernel.bodies for field in body.scalars.values())
        self._arguments: dict[Field, str] = {field: unique_name(field.name, self._taken) for field in fields}

    def render(self, renderer: Renderer) -> str:
        spec, signature, first = self._spec, self._signature, self._bodies[0]
        tensors = self._tensors(first)
        tiles = [(self._types.tile(tensor.dtype, tile.level), tile_name(tile)) for tile, tensor in tensors.items()]
        globals_ = {
            tensor.name: self._types.global_tensor(tensor.dtype, tile.level) for tile, tensor in tensors.items()
        }
        addresses = [self._printer(first, self._types).assignment(tile) for tile in first.layout.loaded]
        transfers = [Transfer(tile_name(tile), tensor.name) for tile, tensor in tensors.items()]
        branches = self._branches(self._print_body, {name: name for name in spec.dtypes})
        device_names = {name: f"Device{name}" for name in spec.dtypes}
        assertions = self._branches(lambda body: tuple(dict.fromkeys(self._values.assertions(body))), device_names)
        arguments = [*map(self._pointer, signature.tensors), *map(self._values.argument, self._arguments)]
        kernel_code = "\n".join(line for _, printed in branches for line in printed.steps)
        launcher_code = "\n".join([*arguments, *(line for _, lines in assertions for line in lines)])
        dtypes = {tensor.dtype_in(each.dtypes) for each in spec.combinations for tensor in spec.tensors}
        return renderer.file(
            "pto/kernel.cpp.j2",
            spec=spec,
            signature=signature,
            headers=[header for header, use in _HEADERS.items() if re.search(use, launcher_code)],
            used=cpp.identifiers(f"{kernel_code}\n{launcher_code}"),
            constants=self._parameters.constants,
            has_bfloat16=BFLOAT16 in dtypes,
            has_bool=any(BOOL in each for each in spec.dtypes.values()),
            kernel_arguments=list(self._kernel_arguments(branches)),
            types=self._types.lines,
            globals=globals_,
            tiles=list(declarations(tiles)),
            addresses=addresses,
            loads=transfers[: len(self._inputs)],
            stores=transfers[len(self._inputs) :],
            branches=branches,
            device_types={device_names[name]: self._device_type(name) for name in spec.dtypes},
            assertions=assertions,
            template_arguments=[device_names.get(e.name, e.name) for e in signature.template(with_half_flags=False)],
            arguments=arguments,
            instantiations=list(self._instantiations()),
        )

    def _tensors(self, body: Body) -> dict[Buffer, Tensor]:
        tiles = (*body.layout.loaded, *body.layout.stored)
        return dict(zip(tiles, (*self._inputs, *self._spec.outputs.values()), strict=True))

    def _printer(self, body: Body, types: Types) -> BodyPrinter:
        elements = {tile: tensor.dtype for tile, tensor in self._tensors(body).items()}
        return BodyPrinter(body, types, elements, self._arguments, self._taken)

    def _print_body(self, body: Body) -> Printed:
        return self._printer(body, Types(self._spec, self._types)).print()

    def _kernel_arguments(self, branches: Sequence[tuple[str, Printed]]) -> Iterator[str]:
        for tensor in self._signature.tensors:
            is_output = tensor.name in self._spec.outputs
            pointer = f"__gm__ {device_type(self._spec, tensor.dtype)} {'__out__' if is_output else '__in__'} *"
            is_used = is_output or tensor in self._inputs
            yield pointer + (tensor.name if is_used else f" /* {tensor.name} */")
        for field, name in self._arguments.items():
            is_always_used = all(name in cpp.identifiers(" ".join(printed.steps)) for _, printed in branches)
            yield "[[maybe_unused]] " * (not is_always_used) + str(Declaration(field.ctype, name))

    def _device_type(self, variable: str) -> str:
        other = variable
        if BFLOAT16 in self._spec.dtypes[variable]:
            other = f"std::conditional_t<std::is_same_v<{variable}, {HOST_TYPES[BFLOAT16]}>, bfloat16_t, {variable}>"
        return f"std::conditional_t<{self._signature.half_flags[variable]}, half, {other}>"

    def _pointer(self, tensor: Tensor) -> str:
        ctype = device_type(self._spec, tensor.dtype, f"Device{tensor.dtype}")
        is_same = ctype == self._signature.host_type(tensor)
        return tensor.name if is_same else f"reinterpret_cast<{ctype} *>({tensor.name})"

    def _instantiations(self) -> Iterator[tuple[int | None, list[str]]]:
        """Runs of them, each with the one architecture that it is for, if it is not for all."""

        def only_arch(body: Body) -> int | None:
            archs = {chip.npu_arch for chip in body.chips}
            return None if archs == {CHIPS[soc].npu_arch for soc in self._spec.socs} else archs.pop()

        def declaration(instance: Instance) -> str:
            types = (argument.ctype for argument in self._signature.arguments(instance.dtypes))
            return f"{self._signature.instantiation(instance)}({', '.join(types)})"

        for arch, bodies in itertools.groupby(self._bodies, only_arch):
            yield arch, [declaration(body.instance) for body in bodies]

    def _branches(self, text_of: Callable[[Body], _Text], type_names: Mapping[str, str]) -> list[tuple[str, _Text]]:
        """Each distinct text, after the condition that tells its instances from those of the later ones."""
        texts: dict[_Text, list[Instance]] = {}
        for body in self._bodies:
            texts.setdefault(text_of(body), []).append(body.instance)
        groups = list(texts.values())
        conditions = [
            self._condition(group, [each for later in groups[index + 1 :] for each in later], type_names)
            for index, group in enumerate(groups)
        ]
        return list(zip(conditions, texts, strict=True))

    def _condition(self, these: Sequence[Instance], others: Sequence[Instance], type_names: Mapping[str, str]) -> str:
        def settings(instances: Sequence[Instance], names: Sequence[str]) -> dict[tuple[DType | int, ...], None]:
            return dict.fromkeys(tuple({**each.dtypes, **each.params}[name] for name in names) for each in instances)

        def test(name: str, value: DType | int) -> str:
            if isinstance(value, DType):
                return f"std::is_same_v<{type_names[name]}, {value.ctype}>"
            return self._parameters.among(self._spec.params[name], name, [value])[0]

        names = [*these[0].dtypes, *these[0].params]
        for name in names[::-1]:
            fewer = [each for each in names if each != name]
            if settings(these, fewer).keys().isdisjoint(settings(others, fewer)):
                names = fewer
        alternatives = [" && ".join(map(test, names, values)) for values in settings(these, names)]
        needs_brackets = len(names) > 1 and len(alternatives) > 1
        return " || ".join(f"({each})" if needs_brackets else each for each in alternatives)
