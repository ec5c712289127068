"""The classes of an operator: one for each stage and way of walking it, and one that runs several stages."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.naming import upper_camel
from ascendgen.formula.graph import Nodes
from ascendgen.ir.access import GlobalTensor
from ascendgen.ir.kernel import (
    ALL_CORES,
    ALL_PIPES,
    Argument,
    Assign,
    Body,
    For,
    If,
    Intrinsic,
    Kernel,
    Let,
    Member,
    Method,
    RunKernel,
    Schedule,
    Statement,
    TypeArgument,
    Use,
)
from ascendgen.ir.plan import stage_field, workspace_field
from ascendgen.ir.scalars import Arithmetic, Expr, Part, Variable, address
from ascendgen.ir.stage import Stage
from ascendgen.ir.symbols import Symbols, camel, describe_host
from ascendgen.lower.addresses import Addresses, with_counters
from ascendgen.lower.merge import merged
from ascendgen.lower.mixed import for_both_kinds
from ascendgen.lower.paths import Decisions
from ascendgen.lower.schedule.operands import KEPT_TILING, PIPE, TILING, WORKSPACE
from ascendgen.lower.variants import Mode, Path, Variant, has_lists
from ascendgen.spec.model import Param, Spec
from ascendgen.targets import runtime

_KEPT_PIPE = Variable("pipe_", is_pointer=True)
_MEMBER = Variable("member")
_SCHEDULE = Variable("SCHEDULE")


class Classes(NamedTuple):
    """Those of variants that are alike. Without a `driver`, the entry point runs the only stage itself."""

    variants: tuple[Variant, ...]
    kernels: tuple[tuple[tuple[Kernel, ...], ...], ...]  # by path and stage
    driver: Kernel | None

    def all(self) -> Iterator[Kernel]:
        yield from (kernel for path in self.kernels for stage in path for kernel in stage)
        yield from filter(None, [self.driver])


def kernel_namespace(spec: Spec) -> str:
    """Apart from the spec's own, so that no name of a mode can hide anything that a kernel uses."""
    return f"{spec.namespace}Kernels"


def classes_of(spec: Spec, mode: Mode, runs: Mapping[str, int], symbols: Symbols) -> tuple[Classes, ...]:
    """`symbols` has the names of all the operator's classes."""
    stem = "".join(_value_name(spec.params[name], number) for name, number in mode.params.items())

    def name(*words: str) -> str:
        return spec.op + symbols.fresh(camel("op", stem, *words)).removeprefix("op")

    found: list[Classes] = []
    for variants in mode.alike:
        dtypes = [dtype.name for dtype in variants[0].combination.dtypes.values()] if found else []
        paths = variants[0].paths
        kernels = tuple(
            tuple(
                tuple(
                    with_counters(_merged(variants, number, place, which), each.stage)._replace(
                        name=name(*dtypes, *_path_words(path.decisions, mode.nodes), each.stage.name, kernel.name),
                        runs=kernel.runs and runs[each.stage.name],
                    )
                    for which, kernel in enumerate(each.scheduled.kernels)
                )
                for place, each in enumerate(path.stages)
            )
            for number, path in enumerate(paths)
        )
        driver, has_several_steps = None, len(paths[0].stages) > 1 or bool(paths[0].stages[0].stage.loops)
        has_several_steps |= mode.multiplies and not paths[0].main.stage.multiplies  # the cube cores must skip it
        if len(paths) > 1 or has_several_steps or has_lists(spec) or mode.schedules == (Schedule.MIXED,):
            driver = _Driver(spec, mode).kernel(name(*dtypes, "stages"), paths, kernels)
        found.append(Classes(variants, kernels, driver))
    return tuple(found)


def _merged(variants: Sequence[Variant], path: int, stage: int, kernel: int) -> Kernel:
    compiled = [(each.combination, each.paths[path].stages[stage].compiled[kernel]) for each in variants]
    return merged([(each, {arch: own.kernel for arch, own in by_arch.items()}) for each, by_arch in compiled])


def _value_name(param: Param, number: int) -> str:
    name = next(value.name for value in param.values if value.number == number)
    return upper_camel(name or f"{param.name}_{number}")


def _path_words(decisions: Decisions, nodes: Nodes) -> Iterator[str]:
    for condition, holds in decisions.items():
        while condition.op == "not":
            condition, holds = condition.args[0], not holds
        if condition.op == "absent":
            yield camel("without" if holds else "with", condition.value)
        else:
            yield camel("if" if holds else "unless", describe_host(condition, nodes, depth=1))


def entry_argument(spec: Spec, tensor: GlobalTensor | None) -> str:
    if tensor is None:
        return WORKSPACE.name
    if tensor.kind == "input":
        return spec.entry.args[[*spec.inputs].index(tensor.name)]
    if tensor.name not in spec.outputs:  # the shapes that it reports
        return tensor.name
    return spec.entry.args[len(spec.inputs) + [*spec.outputs].index(tensor.name)]


def entry_addresses(spec: Spec) -> tuple[str, ...]:
    return (*spec.entry.args, *spec.entry.trailing_args[:-2], WORKSPACE.name)


def type_arguments(spec: Spec, use: Use) -> tuple[TypeArgument, ...]:
    return (*spec.dtypes, *use.options)


class _Driver:
    def __init__(self, spec: Spec, mode: Mode) -> None:
        self._spec = spec
        self._mode = mode
        self._tiling = TILING if has_lists(spec) else KEPT_TILING
        symbols = Symbols([TILING.name, PIPE.name])
        self._arguments = {name: symbols.fresh(name) for name in entry_addresses(spec)[:-1]} | {
            WORKSPACE.name: WORKSPACE.name
        }

    def kernel(self, name: str, paths: Sequence[Path], kernels: Sequence[Sequence[Sequence[Kernel]]]) -> Kernel:
        arms = [(self._test("path", number), self._path(path, kernels[number])) for number, path in enumerate(paths)]
        body = _chain(arms)
        if self._mode.multiplies:
            own_kernels = (zip(path.stages, own, strict=True) for path, own in zip(paths, kernels, strict=True))
            on_both = [
                kernel.name for pairs in own_kernels for each, own in pairs if each.stage.multiplies for kernel in own
            ]
            body = for_both_kinds(body, on_both)
        if has_lists(self._spec):
            own = address(Arithmetic("item", (Part(KEPT_TILING, "members"), _MEMBER)))
            trip = (Let(TILING.name, "pointer", own), *body, ALL_PIPES, Intrinsic(runtime.RESET, (), _KEPT_PIPE))
            body = (For(_MEMBER.name, 0, Part(KEPT_TILING, "memberCount"), trip),)
        arguments = [self._arguments[each] for each in entry_addresses(self._spec)]
        sources = [(_kept(each), runtime.ADDRESS, Variable(each)) for each in arguments]
        sources += [(KEPT_TILING, runtime.TILING_POINTER, TILING), (_KEPT_PIPE, runtime.PIPE_POINTER, PIPE)]
        members = tuple(Member(kept.name, component, (), (Assign(kept, given),)) for kept, component, given in sources)
        doc = "Runs the stages that the host planned. SCHEDULE is that of the main one, where the key names it."
        tensors = tuple((each, None) for each in arguments)
        return Kernel(name, doc, (), tensors, (), members, (Method("Process", body),), ((_SCHEDULE.name, "uint32_t"),))

    def _test(self, field: str, value: Expr, stage: str = "") -> Expr:
        return Arithmetic(
            "equal", (Part(Part(self._tiling, stage_field(stage)) if stage else self._tiling, field), value)
        )

    def _path(self, path: Path, kernels: Sequence[Sequence[Kernel]]) -> Body:
        steps: list[tuple[Stage, Body]] = []
        addresses = Addresses(self._tiling, path.numbers)

        def located(tensor: GlobalTensor | None) -> Argument:
            place = path.staged.places.get(tensor.name) if tensor and tensor.kind != "workspace" else None
            return addresses.of(place, self._address) if place else self._address(tensor)

        for each, own in zip(path.stages, kernels, strict=True):
            body: list[Statement] = []
            if steps or each.stage.loops:
                body += [ALL_CORES if each.stage.waits else ALL_PIPES, Intrinsic(runtime.RESET, (), _KEPT_PIPE)]
            is_keyed = not each.stage.name and self._mode.schedules != (Schedule.MIXED,)
            arms: list[tuple[Expr, Body]] = []
            by_use = {use: kernel for kernel in own for use in kernel.uses}
            for use, kernel in sorted(by_use.items()):
                constant = Variable(f"{self._spec.namespace}::{use.schedule.constant}")
                test = (
                    Arithmetic("equal", (_SCHEDULE, constant))
                    if is_keyed
                    else self._test("schedule", constant, each.stage.name)
                )
                tensors = (located(tensor) for _, tensor in kernel.tensors)
                arguments = (*tensors, *map(Variable, kernel.counters), self._tiling, _KEPT_PIPE)
                arms.append((test, (RunKernel(kernel.name, type_arguments(self._spec, use), arguments),)))
            steps.append((each.stage, (*body, *_chain(arms, is_keyed))))
        return addresses.in_loops(steps)

    def _address(self, tensor: GlobalTensor | None) -> Argument:
        if tensor and tensor.kind == "workspace":
            return Arithmetic("add", (_kept(WORKSPACE.name), Part(self._tiling, workspace_field(tensor))))
        kept = _kept(self._arguments[entry_argument(self._spec, tensor)])
        declared = tensor and (self._spec.inputs if tensor.kind == "input" else self._spec.outputs).get(tensor.name)
        return Intrinsic(runtime.MEMBER_OF, (kept, _MEMBER)) if declared and declared.presence == "list" else kept


def _kept(argument: str) -> Variable:
    return Variable(f"{argument}Gm_")


def _chain(arms: Sequence[tuple[Expr, Body]], is_static: bool = False) -> Body:
    """The last arm is not tested."""
    body = arms[-1][1]
    for condition, then in arms[-2::-1]:
        body = (If(condition, then, body, "instantiating" if is_static else "running"),)
    return body
