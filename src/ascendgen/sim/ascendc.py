"""The model of an Ascend C operator: its host program plans a call, and one of its kernel programs runs it."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ascendgen.base.errors import Error, Finding, KernelError
from ascendgen.sim import language
from ascendgen.sim.build import Binary, build
from ascendgen.sim.chips import CHIPS, SYSTEM_WORKSPACE_BYTES, Chip
from ascendgen.sim.fields import read_fields
from ascendgen.sim.host import Host
from ascendgen.sim.kernel import Kernel, Wrapper
from ascendgen.sim.launch import launch, skipped
from ascendgen.sim.model import Options, Outcome, Plan, Request
from ascendgen.sim.tree import Tree
from ascendgen.spec.model import Combination
from ascendgen.variants import Table, Variant
from ascendgen.variants.keys import describe

_KEYS_PER_BINARY = 32  # beyond that, a call would wait for many instantiations that it does not run


class AscendCModel:
    def __init__(self, table: Table, tree: Tree) -> None:
        self._spec = table.spec
        self._tree = tree
        self._kernel = Kernel(tree)
        self._hosts = {
            chip: Host(table, tree, chip) for chip in {CHIPS[soc] for soc in table.spec.socs if soc in CHIPS}
        }
        self._variants: dict[str, list[Variant]] = {}
        for variant, combination, _ in table.launches():
            self._variants.setdefault(_column(combination), []).append(variant)
        self._binaries: dict[tuple[Chip, str], dict[int, Binary]] = {}

    def variants(self, combination: Combination) -> Sequence[Variant]:
        return self._variants[_column(combination)]

    def binaries(self, targets: Iterable[tuple[str, Combination]]) -> Sequence[Binary]:
        columns = [(CHIPS[soc], combination) for soc, combination in targets]
        binaries = [self._hosts[chip].binary for chip, _ in columns]
        for chip, combination in columns:
            with contextlib.suppress(KernelError):  # the first call reports it
                binaries += self._binaries_by_key(chip, combination).values()
        return list({binary.units: binary for binary in binaries}.values())

    def plan(self, requests: Sequence[Request]) -> Sequence[Plan | Error]:
        plans: dict[int, Plan | Error] = {}
        for chip, host in self._hosts.items():
            if chosen := {index: request for index, request in enumerate(requests) if CHIPS[request.soc] == chip}:
                plans |= zip(chosen, host.plan(list(chosen.values())), strict=True)
        return [self._checked(request, plans[index]) for index, request in enumerate(requests)]

    def launch(self, request: Request, plan: Plan, options: Options) -> Outcome:
        chip = CHIPS[request.soc]
        definition = self._hosts[chip].definition
        if self._is_skipped(request, plan):
            return _with_plan(skipped(plan), plan)
        binary = self._binaries_by_key(chip, self._column_of(request, plan) or request.combination)[plan.variant.key]
        program = build(binary)
        is_checked = self._spec.sources is not None and language.RULE not in self._spec.waive
        if is_checked and (refused := language.refusals(self._tree, binary.units[0], chip.arch)):
            raise KernelError(refused)
        kernel_type = self._kernel.kernel_type(plan.variant)
        zeroed = definition.zeroed_outputs(request.soc)
        return _with_plan(launch(program, self._tree, request, plan, options, kernel_type, zeroed), plan)

    def time_host(self, request: Request) -> float:
        return self._hosts[CHIPS[request.soc]].time(request)

    def tiling_values(self, request: Request, plan: Plan) -> Mapping[str, Any]:
        chip = CHIPS[request.soc]
        wrapper = self._wrapper(chip, request.combination, plan.variant)
        return read_fields(self._kernel, wrapper, plan.tiling_struct or self._struct(chip, plan.variant), plan.tiling)

    def _is_skipped(self, request: Request, plan: Plan) -> bool:
        is_empty = all(0 in operand.shape for operands in plan.outputs.values() for operand in operands)
        if self._spec.sized_by_data:  # the kernel still has to report them
            is_empty &= all(0 in operand.shape for operands in request.inputs.values() for operand in operands)
        return is_empty and not self._hosts[CHIPS[request.soc]].definition.launches_empty

    def _column_of(self, request: Request, plan: Plan) -> Combination | None:
        """The dtypes that the host's key is built for, if they suit the call. An absent tensor suits any."""
        given = request.combination
        present = [tensor for tensor in self._spec.tensors if request.inputs.get(tensor.name, True)]
        for each in (given, *self._spec.combinations):
            suits = request.soc in each.socs and each.formats == given.formats
            suits = suits and all(tensor.dtype_in(each.dtypes) == tensor.dtype_in(given.dtypes) for tensor in present)
            if suits and any(variant.key == plan.variant.key for variant in self.variants(each)):
                return each
        return None

    def _checked(self, request: Request, plan: Plan | Error) -> Plan | Error:
        """On a chip, the kernel for another dtype would misread the data, or the launch would fail."""
        if isinstance(plan, Error) or self._is_skipped(request, plan):
            return plan
        if self._column_of(request, plan):
            return plan
        dtypes = ", ".join(f"{name}={dtype}" for name, dtype in request.combination.dtypes.items())
        meaning = describe(self._spec, plan.variant.params)
        message = f"the host sets the tiling key {plan.variant.key} ({meaning}) for a call with {dtypes}"
        return KernelError([Finding(plan.key_position or self._spec.position("params"), message)])

    def _binaries_by_key(self, chip: Chip, combination: Combination) -> dict[int, Binary]:
        column = (chip, _column(combination))
        if column not in self._binaries:
            sharing: dict[Wrapper, list[Variant]] = {}
            for variant in self.variants(combination):
                sharing.setdefault(self._wrapper(chip, combination, variant), []).append(variant)
            binaries: dict[int, Binary] = {}
            for wrapper, variants in sharing.items():
                for start in range(0, len(variants), _KEYS_PER_BINARY):
                    held = variants[start : start + _KEYS_PER_BINARY]
                    binaries |= dict.fromkeys((variant.key for variant in held), self._kernel.binary(wrapper, held))
            self._binaries[column] = binaries
        return self._binaries[column]

    def _wrapper(self, chip: Chip, combination: Combination, variant: Variant) -> Wrapper:
        structs = self._hosts[chip].definition.tiling_structs() if self._kernel.uses_host_classes else ""
        return self._kernel.wrapper(chip, combination, variant, self._struct(chip, variant), structs)

    def _struct(self, chip: Chip, variant: Variant) -> str | None:
        if self._kernel.uses_host_classes:
            return self._hosts[chip].definition.tiling_class(variant.key)
        return self._kernel.default_struct(variant)


def _with_plan(outcome: Outcome, plan: Plan) -> Outcome:
    own_workspace = max(plan.workspace - SYSTEM_WORKSPACE_BYTES, 0)
    stats = dataclasses.replace(outcome.stats, workspace_bytes=own_workspace, tiling_bytes=len(plan.tiling))
    return outcome._replace(stats=stats)


def _column(combination: Combination) -> str:
    return " ".join(map(str, [*combination.dtypes.values(), *combination.formats.values()]))
