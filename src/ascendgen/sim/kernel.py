"""Builds an operator's kernel as the vendor's build does: the entry file inside a wrapper that instantiates it."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ascendgen.base.cann import KERNEL_TYPES
from ascendgen.base.errors import SpecError
from ascendgen.sim.build import CPP, Binary, Unit, digest, own_digest
from ascendgen.sim.chips import Chip
from ascendgen.sim.coverage import coverage_flags
from ascendgen.sim.diagnostics import explain_build
from ascendgen.sim.families import families_in
from ascendgen.sim.runtime import coverage_units, harness_units, runtime_units
from ascendgen.sim.tree import Tree
from ascendgen.spec.model import Combination, Spec
from ascendgen.variants import Variant

# The model sees accesses through raw pointers by supplying the thread sanitizer's hooks itself.
KERNEL_FLAGS = (
    "-w",
    "-O0",
    "-fwrapv",
    "-fno-exceptions",
    "-fno-threadsafe-statics",
    "-fsanitize=thread",
    *(f"-I{CPP / name}" for name in ("include", "host", "harness")),
)
_FROM_ENTRY = -1
# An `extern "C"` entry called `exp` or `read` must not replace the C library's, which the model calls.
_NO_ENTRY_SYMBOL = "#undef __global__\n#define __global__ inline __attribute__((gnu_inline, always_inline))"
# The vendor's headers for parts of its API. The model has all that it covers in one place.
VENDOR_PART = re.compile(
    r'#\s*include\s*["<]((?:(?:acl|adv_api|basic_api|impl|lib|simt_api)/[\w/]+|kernel_\w+)\.h)[">]'
)


class Wrapper(NamedTuple):
    """What one binary is built for. Keys that agree in all of it can share one."""

    chip: Chip
    macros: tuple[str, ...]  # each as it follows `#define`
    declarations: str


class Kernel:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._spec = tree.spec
        self._entry = f"op_kernel/{tree.spec.entry.file}"
        if self._entry not in tree.files:
            message = f"{self._entry} is kept from being generated, and is not under `sources`"
            raise SpecError.at(self._spec.position("keep"), message, "set `sources` to the folder that has it")
        self._contents = tree.digest_of(self._entry) + own_digest("**/*.h")
        self.code = tree.text_of(tree.reached_from(self._entry))
        self._families = families_in(self.code)
        # A kernel that registers no struct gets the classes that its host declares with BEGIN_TILING_DATA_DEF.
        is_unregistered = tree.spec.tiling.style == "manual" and "REGISTER_TILING_DEFAULT" not in self.code
        self.uses_host_classes = is_unregistered or tree.spec.tiling.style == "host_macros"

    def default_struct(self, variant: Variant) -> str | None:
        registered = re.search(r"REGISTER_TILING_DEFAULT\s*\(([^)]+)\)", self.code)
        return variant.group.tiling_struct or (registered[1].strip() if registered else None)

    def wrapper(
        self, chip: Chip, combination: Combination, variant: Variant, struct: str | None, structs: str
    ) -> Wrapper:
        macros = list(_tensor_macros(self._spec, combination))
        if struct and re.search(r"\bGET_TILING_DATA\s*\(", self.code):
            macros.append(f"NPUSIM_TILING_STRUCT {struct}")
        if "TILING_KEY_VAR" in self.code:  # the preprocessor may test it
            macros.append(f"TILING_KEY_VAR {variant.key}ULL")
        if re.search(
            r"[\w>]\s*<<<", self.code
        ):  # sources hide this syntax from the vendor's own CPU build behind these
            macros += ["ASCENDC_CPU_DEBUG 1", "__CCE_KT_TEST__ 1"]
        return Wrapper(chip, tuple(macros), structs)

    def binary(self, wrapper: Wrapper, variants: Sequence[Variant]) -> Binary:
        count = len(self._spec.tensors) + len(self._spec.entry.trailing_args)
        arguments = ", ".join(f"arguments[{index}]" for index in range(count))
        cases = [
            f"    case {variant.key}ULL: return {self._instantiation(variant)}({arguments});" for variant in variants
        ]
        function = ["void ascendgen::enter(uint64_t key, uint8_t* const* arguments)", "{", "    switch (key) {"]
        harness = harness_units()
        return self.program(wrapper, ['#include "enter.h"', *function, *cases, "    }", "}"], harness)

    def program(self, wrapper: Wrapper, lines: Sequence[str], harness: Sequence[Unit] = ()) -> Binary:
        """A program in which `lines` follow the entry file."""
        chip = wrapper.chip
        macros = ["ASCENDC_TPL_KERNEL", f"__NPU_ARCH__ {chip.arch}", f"__CCE_AICORE__ {chip.aicore}", *wrapper.macros]
        prologue = [f"#define {macro}" for macro in macros]
        prologue += [
            '#include "kernel_operator.h"',
            *(f'#include "npusim/families/{name}.h"' for name in self._families),
        ]
        prologue += [_NO_ENTRY_SYMBOL, wrapper.declarations]
        prologue.append(f'#include "../{self._entry}"')
        source = self._tree.add(f"harness/kernel_{digest(prologue, lines)}.cpp", "\n".join([*prologue, *lines, ""]))
        for header in VENDOR_PART.findall(self.code):
            self._tree.add(f"vendor/{header}", "#include <kernel_operator_list_tensor_intf.h>\n")
        # The vendor's build searches a folder beside the operator's, so `../other/x.h` is found from any depth.
        beside = "-idirafterharness"
        flags = (*KERNEL_FLAGS, *coverage_flags(), *self._tree.search_flags, beside, "-idiraftervendor")
        unit = Unit(source, flags, self._contents, self._tree.folder)
        return Binary(
            (unit, *runtime_units(self._families), *coverage_units(), *harness),
            functools.partial(explain_build, self._tree),
        )

    def kernel_type(self, variant: Variant) -> int:
        for param in self._spec.params.values():
            if param.kind == "kernel_type":
                return variant.params[param.name]
        return KERNEL_TYPES[variant.group.kernel_type] if variant.group.kernel_type else _FROM_ENTRY

    def _instantiation(self, variant: Variant) -> str:
        params = [param for param in self._spec.params.values() if param.kind != "key"]
        arguments = [
            f"TypeFromId<{variant.params[param.name]}>::type"
            if param.kind == "datatype"
            else f"{variant.params[param.name]}ULL"
            for param in params
        ]
        return f"::{self._spec.name}" + (f"<{', '.join(arguments)}>" if arguments else "")


def _tensor_macros(spec: Spec, combination: Combination) -> Iterator[str]:
    for tensors in (spec.inputs, spec.outputs):
        for tensor in tensors.values():
            name = tensor.name.upper() + ("_REF" if tensors is spec.outputs and tensor.name in spec.inputs else "")
            dtype = tensor.dtype_in(combination.dtypes)
            yield f"DTYPE_{name} {dtype.ctype}"
            yield f"ORIG_DTYPE_{name} DT_{dtype.cann}"
            yield f"FORMAT_{name} FORMAT_{tensor.format_in(combination)}"
