"""The values for templates/pto/kernel.cpp.j2."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Iterator

from ascendgen.base.dtypes import BFLOAT16, BOOL
from ascendgen.emit import cpp
from ascendgen.emit.folder import Folder
from ascendgen.emit.parameters import Parameters
from ascendgen.emit.pto.body import BodyPrinter, Printed, unique_name
from ascendgen.emit.pto.branches import branches, shared, without
from ascendgen.emit.pto.launcher import LauncherValues
from ascendgen.emit.pto.names import check_names, kernel_names
from ascendgen.emit.pto.signature import HOST_TYPES, Declaration, Signature, device_type
from ascendgen.lower.pto import Bodies, Body, lower_kernel
from ascendgen.spec.model import Instance, Spec, Tensor
from ascendgen.targets import CHIPS


def lower_file(spec: Spec) -> Bodies | None:
    """None if the kernel is the user's own. Raises SpecError."""
    if f"op_kernel/{spec.entry.file}" in spec.keep:
        return None
    check_names(spec)
    return lower_kernel(spec, kernel_names(spec))


def add_file(spec: Spec, kernel: Bodies | None, folder: Folder) -> None:
    if kernel is not None:
        _File(spec, kernel).add_to(folder)


class _File:
    def __init__(self, spec: Spec, bodies: Bodies) -> None:
        self._spec = spec
        self._bodies = bodies
        self._signature = Signature(spec)
        self._taken = kernel_names(spec)
        fields = dict.fromkeys(field for body in bodies for field in body.scalars.values())
        self._scalars = {field: unique_name(field.name, self._taken) for field in fields}

    def add_to(self, folder: Folder) -> None:
        spec, signature, values = self._spec, self._signature, LauncherValues(self._spec)
        bodies = branches(spec, self._printed_bodies(), {name: name for name in spec.dtypes})
        start = shared([body.declarations for body in bodies])
        device_names = {name: f"Device{name}" for name in spec.dtypes}
        assertions = branches(spec, map(values.assertions, self._bodies), device_names)
        arguments = [*map(self._pointer, signature.tensors), *map(values.argument, self._scalars)]
        asserts = values.needs_runtime or any(assertions)
        folder.add(
            f"op_kernel/{spec.entry.file}",
            "pto/kernel.cpp.j2",
            spec=spec,
            signature=signature,
            # pto-inst.hpp uses the types of <cstdint> without including it.
            headers=sorted({"cstdint", "type_traits", *values.standard_headers, *["cassert"] * asserts}),
            used=set().union(*map(_identifiers, bodies)),
            needs_runtime=values.needs_runtime,
            values=values.lines,
            constants=Parameters(spec).constants,
            has_bfloat16=any(t.dtype_in(each.dtypes) == BFLOAT16 for each in spec.combinations for t in spec.tensors),
            has_bool=any(BOOL in dtypes for dtypes in spec.dtypes.values()),
            kernel_arguments=list(self._kernel_arguments(bodies)),
            start=start,
            first=next(iter(bodies)),
            branches=[(condition, without(body.declarations, start), body.steps) for body, condition in bodies.items()],
            device_types={device_names[name]: self._device_type(name) for name in spec.dtypes},
            assertions=assertions,
            template_arguments=[device_names.get(name, name) for _, name in signature.template(with_half_flags=False)],
            arguments=arguments,
            instantiations=list(self._instantiations()),
        )

    def _printed_bodies(self) -> list[Printed]:
        """A working tile may have a variable's dtype by chance. Each takes the spelling that serves more dtypes."""
        spellings = {
            variant: [
                BodyPrinter(self._spec, body, variables, self._scalars, self._taken).print()
                for variables in (body.instance.dtypes, {})
            ]
            for variant, body in {_variant(body): body for body in self._bodies}.items()
        }
        uses = Counter(text for texts in spellings.values() for text in set(texts))
        return [max(spellings[_variant(body)], key=uses.__getitem__) for body in self._bodies]

    def _kernel_arguments(self, bodies: Collection[Printed]) -> Iterator[str]:
        for tensor in self._signature.tensors:
            is_output = tensor.name in self._spec.outputs
            pointer = f"__gm__ {device_type(self._spec, tensor.dtype)} {'__out__' if is_output else '__in__'} *"
            is_used = is_output or tensor.name in self._bodies[0].layout.loaded
            yield pointer + (tensor.name if is_used else f" /* {tensor.name} */")
        for field, name in self._scalars.items():
            is_always_used = all(name in _identifiers(body) for body in bodies)
            yield f"{'' if is_always_used else '[[maybe_unused]] '}{Declaration(field.ctype, name)}"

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


def _variant(body: Body) -> int:
    """Bodies that share a layout print alike."""
    return id(body.layout)


def _identifiers(body: Printed) -> set[str]:
    lines = (*body.declarations.assignments, *body.steps)
    return cpp.identifiers(" ".join(line for line in lines if not line.lstrip().startswith("//")))
