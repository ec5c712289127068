"""The model of a PTO operator. It has no host program: a call picks an instance, and the launcher runs the kernel."""

from __future__ import annotations

import functools
import re
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ascendgen.base.cann import KERNEL_TYPES
from ascendgen.base.errors import CallError, Error, KernelError, SpecError
from ascendgen.emit.pto.signature import ATTR_TYPES, Signature
from ascendgen.lower.pto.shapes import input_shapes, serves
from ascendgen.sim.build import CPP, Binary, Unit, build, digest, own_digest, own_units
from ascendgen.sim.chips import CHIPS, MAX_BLOCKS, Chip
from ascendgen.sim.coverage import coverage_flags
from ascendgen.sim.diagnostics import explain_build
from ascendgen.sim.kernel import KERNEL_FLAGS
from ascendgen.sim.launch import launch
from ascendgen.sim.model import Options, Outcome, Plan, Request
from ascendgen.sim.runtime import RUNTIME_FLAGS, coverage_units, harness_units, runtime_units
from ascendgen.sim.tree import Tree
from ascendgen.spec.model import Combination
from ascendgen.variants import Table, Variant
from ascendgen.variants.keys import describe

_CHEVRONS = re.compile(r"<<<((?:(?!<<<)[^;])*?)>>>(?=\s*\()")
_BLOCKS = re.compile(r"\[blocks\] the launcher starts (\d+) blocks")
_SLOT_BYTES = 8
_ATTR_FORMATS = {"int": "q", "float": "f", "bool": "?", "str": "q"}  # a string's slot holds its offset


def without_chevrons(source: str) -> str:
    """`source` as a host compiler can parse it, line for line. `cpp/pto/include/pto/model/launch.hpp` does the rest."""
    return _CHEVRONS.sub(r" << npusim::tiles::Chevrons(\1)", source)


def _in_pto_terms(message: str) -> str:
    """The runtime names Ascend C's calls when it says how to mend a hazard."""
    message = re.sub(r"PipeBarrier<(\w+)>\(\)", r"pipe_barrier(\1)", message)
    return re.sub(
        r"SetFlag and WaitFlag on HardEvent::(\w+)_(\w+)", r"set_flag and wait_flag on PIPE_\1, PIPE_\2", message
    )


class PtoModel:
    def __init__(self, table: Table, tree: Tree) -> None:
        self._spec = spec = table.spec
        self._tree = tree
        self._variants = table.variants
        self._signature = Signature(spec)
        self._entry = f"op_kernel/{spec.entry.file}"
        self._binaries: dict[Chip, Binary] = {}
        if self._entry not in tree.files:
            hint = "name the folder that holds it under `sources`"
            raise SpecError.at(spec.position("keep"), f"{self._entry} is not generated, and was not found", hint)

    def variants(self, combination: Combination) -> Sequence[Variant]:
        return [variant for variant in self._variants if self._spec.instances[variant.key].dtypes == combination.dtypes]

    def binaries(self, targets: Iterable[tuple[str, Combination]]) -> Sequence[Binary]:
        return [self._binary(chip) for chip in dict.fromkeys(CHIPS[soc] for soc, _ in targets)]

    def plan(self, requests: Sequence[Request]) -> Sequence[Plan | Error]:
        return [self._plan(request) for request in requests]

    def launch(self, request: Request, plan: Plan, options: Options) -> Outcome:
        try:
            return self._launch(request, plan, options)
        except KernelError as error:
            error.findings = tuple(each._replace(message=_in_pto_terms(each.message)) for each in error.findings)
            raise

    def _launch(self, request: Request, plan: Plan, options: Options) -> Outcome:
        """Only the launcher knows how many blocks it starts. If that is not the plan's number, it stops to say so."""
        program = build(self._binary(CHIPS[request.soc]))
        run = functools.partial(launch, program, self._tree, request)
        try:
            return run(plan, options, KERNEL_TYPES["AIV_ONLY"], ())
        except KernelError as error:
            asked = _BLOCKS.match(error.findings[0].message)
            if not asked or not 0 < int(asked[1]) <= MAX_BLOCKS:
                raise
            return run(plan._replace(blocks=int(asked[1])), options, KERNEL_TYPES["AIV_ONLY"], ())

    def time_host(self, request: Request) -> float:
        return 0.0  # a launcher has no tiling function

    def tiling_values(self, request: Request, plan: Plan) -> Mapping[str, Any]:
        instance = self._spec.instances[plan.variant.key]
        return {"tile": list(instance.tile), "valid": list(instance.valid)}

    def _plan(self, request: Request) -> Plan | Error:
        spec, variants = self._spec, self.variants(request.combination)
        shapes = {name: operand.shape for name, (operand,) in request.inputs.items()}
        for variant in variants:
            instance = spec.instances[variant.key]
            if serves(spec, instance, shapes) and instance.params.items() <= request.params.items():
                return Plan(variant, request.outputs, blocks=1, tiling=self._packed_attrs(request))
        call = self._describe(shapes, request.params)
        built = (spec.instances[variant.key] for variant in variants)
        offered = "; ".join(dict.fromkeys(self._describe(input_shapes(spec, each), each.params) for each in built))
        return CallError(f"no instance of {spec.op} takes {call}; those of these dtypes take {offered or 'nothing'}")

    def _describe(self, shapes: Mapping[str, Sequence[int]], params: Mapping[str, int]) -> str:
        settings = describe(self._spec, {param.name: params[param.name] for param in self._signature.params})
        extents = ", ".join(dict.fromkeys(str(list(shape)) for shape in shapes.values()))
        return f"{extents} with {settings}" if settings else extents

    def _packed_attrs(self, request: Request) -> bytes:
        slots, texts = b"", b""
        for name, attr in self._spec.attrs.items():
            value = request.attrs[name]
            if isinstance(value, str):
                text = value.encode() + b"\0"
                value = _SLOT_BYTES * len(self._spec.attrs) + len(texts)
                texts += text
            slots += struct.pack(_ATTR_FORMATS[attr.type], value).ljust(_SLOT_BYTES, b"\0")
        return slots + texts

    def _binary(self, chip: Chip) -> Binary:
        if chip not in self._binaries:
            tree = self._tree
            lines = [
                f"#define __NPU_ARCH__ {chip.arch}",
                f'#line 1 "{self._entry}"',
                without_chevrons(tree.files[self._entry].decode("utf-8-sig", errors="replace")),
                '#line 1 "the harness"',
                *self._enter(chip),
            ]
            flags = (*KERNEL_FLAGS, *coverage_flags(), f"-I{CPP / 'pto' / 'include'}", "-I.", "-Iop_kernel")
            contents = tree.digest_of(self._entry) + own_digest("**/*.h", "pto/**/*.hpp")
            units = (
                Unit(
                    tree.add(f"harness/kernel_{digest(lines)}.cpp", "\n".join([*lines, ""])),
                    flags,
                    contents,
                    tree.folder,
                ),
                *own_units("pto/runtime/*.cpp", RUNTIME_FLAGS, ("runtime/*.h", "pto/runtime/*.h")),
                *runtime_units(),
                *coverage_units(),
                *harness_units(),
            )
            self._binaries[chip] = Binary(units, functools.partial(explain_build, tree))
        return self._binaries[chip]

    def _enter(self, chip: Chip) -> Iterator[str]:
        spec, signature = self._spec, self._signature
        places = {tensor.name: place for place, tensor in enumerate(spec.tensors)}
        yield from ('#include "enter.h"', "void ascendgen::enter(uint64_t key, uint8_t* const* arguments)", "{")
        yield f"    const uint8_t* const attributes = arguments[{len(spec.tensors) + 1}];"
        yield "    switch (key) {"
        for combination in spec.combinations:
            ctypes = {tensor.name: signature.host_type(tensor, combination.dtypes) for tensor in signature.tensors}
            pointers = [f"reinterpret_cast<{ctype}*>(arguments[{places[name]}])" for name, ctype in ctypes.items()]
            arguments = ", ".join([*pointers, *self._attr_arguments(), "nullptr"])
            for variant in self.variants(combination) if chip in map(CHIPS.get, combination.socs) else ():
                launcher = signature.instantiation(spec.instances[variant.key])
                yield f"    case {variant.key}: return ::{launcher}({arguments});"
        yield from ("    }", "}")

    def _attr_arguments(self) -> Iterator[str]:
        for place, attr in enumerate(self._spec.attrs.values()):
            ctype = ATTR_TYPES["int" if attr.type == "str" else attr.type]
            value = f"npusim::tiles::Attribute<{ctype}>(attributes, {place * _SLOT_BYTES})"
            yield f"reinterpret_cast<const char*>(attributes + {value})" if attr.type == "str" else value
