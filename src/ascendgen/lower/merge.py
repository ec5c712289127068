"""One class for the kernels of many variants. They are compared as data, and what differs goes into branches."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence

from ascendgen.ir.buffers import Queued
from ascendgen.ir.kernel import (
    Bind,
    Body,
    Comment,
    If,
    Instr,
    Intrinsic,
    Kernel,
    Let,
    Method,
    Return,
    Statement,
    Sync,
    statements,
    variables_in,
)
from ascendgen.ir.plan import DTypeTest
from ascendgen.ir.scalars import Arithmetic, Expr, IsChip, IsCore, IsDType, joined
from ascendgen.lower.registers import function_of
from ascendgen.spec.model import Combination
from ascendgen.targets.registers import IN_REGISTERS


def dtype_test(wanted: Sequence[Combination], others: Sequence[Combination]) -> DTypeTest:
    """One that holds for `wanted` and not for `others`, on as few dtype variables as will do."""
    variables = list(wanted[0].dtypes)
    for count in range(len(variables) + 1):
        for names in itertools.combinations(variables, count):
            ours = dict.fromkeys(tuple(each.dtypes[name] for name in names) for each in wanted)
            if not any(tuple(each.dtypes[name] for name in names) in ours for each in others):
                return tuple(tuple(zip(names, dtypes, strict=True)) for dtypes in ours)
    raise AssertionError("a combination of dtypes is in two groups")


def merged(variants: Sequence[tuple[Combination, Mapping[int, Kernel]]]) -> Kernel:
    """Each variant has a kernel for each `__NPU_ARCH__` that it is built for."""
    kernels = list({id(kernel): kernel for _, by_arch in variants for kernel in by_arch.values()}.values())
    kernel = kernels[0]
    if len(kernels) > 1 or kernel.register_methods:
        bodies = [(combination, _for_all_chips(_completed(by_arch, variants))) for combination, by_arch in variants]
        methods = _in_order(each.methods for each in kernels)
        kernel = kernel._replace(
            methods=tuple(
                method._replace(body=_for_all_dtypes([(each, own[name]) for each, own in bodies if name in own]))
                for name, method in methods.items()
            ),
            register_methods=(),
        )
    if kernel.on_cubes:
        process, *others = kernel.methods
        diverted = If(IsCore("AIC"), (*kernel.on_cubes, Return()), (), "splitting")
        kernel = kernel._replace(methods=(process._replace(body=(diverted, *process.body)), *others))
    return without_idle_members(kernel)


def without_idle_members(kernel: Kernel) -> Kernel:
    used = variables_in(statement for method in kernel.methods for statement in method.body)
    for member in kernel.members[::-1]:
        used |= variables_in(member.setup) if member.name in used else set()
    return kernel._replace(members=tuple(member for member in kernel.members if member.name in used))


def _in_order(lists: Iterable[Sequence[Method]]) -> dict[str, Method]:
    """One that only some kernels have comes before the one that it precedes there."""
    merged: list[Method] = []
    for methods in lists:
        place = len(merged)
        for method in methods[::-1]:
            names = [each.name for each in merged]
            if method.name in names:
                place = names.index(method.name)
            else:
                merged.insert(place, method)
    return {method.name: method for method in merged}


def _completed(
    own: Mapping[int, Kernel], variants: Sequence[tuple[Combination, Mapping[int, Kernel]]]
) -> Mapping[int, Kernel]:
    """Every chip parses the whole class, and only one knows vector functions. So a variant that is built for that one
    alone takes the other chips' code from a variant that is like it, or has none there."""
    fuller = [other for _, other in variants if other.keys() > own.keys()]
    bodies = (method.body for kernel in own.values() for method in (*kernel.methods, *kernel.register_methods))
    if not fuller or not any(function_of(each) for body in bodies for each in statements(body)):
        return own
    for other in fuller:
        if all(
            (kernel.methods, kernel.register_methods) == (other[arch].methods, other[arch].register_methods)
            for arch, kernel in own.items()
        ):
            return other
    return {**{arch: kernel._replace(methods=(), register_methods=()) for arch, kernel in fuller[0].items()}, **own}


def _for_all_chips(by_arch: Mapping[int, Kernel]) -> dict[str, Body]:
    bodies = {arch: {method.name: method.body for method in kernel.methods} for arch, kernel in by_arch.items()}
    oldest, *newer = sorted(bodies)
    result = bodies[oldest]
    for arch in newer:
        result = {
            name: _branched([(IsChip(arch), bodies[arch].get(name, ()))], result.get(name, ()))
            for name in {**result, **bodies[arch]}
        }
    for arch, kernel in by_arch.items():
        for name, body, *_ in kernel.register_methods:
            if body != bodies[arch][name]:
                in_registers = Intrinsic(IN_REGISTERS, (), kernel.reducer)
                result[name] = _branched([(in_registers, body)], result[name], IsChip(arch) if newer else None)
    return result


def _for_all_dtypes(bodies: Sequence[tuple[Combination, Body]]) -> Body:
    """What most of the floats share comes last and untested, so that another can join it freely."""
    groups: list[tuple[Body, list[Combination]]] = []
    for combination, body in bodies:
        group = next((members for other, members in groups if other is body or other == body), None)
        if group is None:
            groups.append((body, [combination]))
        else:
            group.append(combination)
    usual = max(groups, key=lambda group: sum(dtype.is_float for each in group[1] for dtype in each.dtypes.values()))
    arms = []
    for body, members in groups:
        if members is not usual[1]:
            test = dtype_test(members, [each for each, _ in bodies if each not in members])
            arms.append((joined("or", [joined("and", [IsDType(*pair) for pair in each]) for each in test]), body))
    return _branched(arms, usual[0])


def _branched(arms: Sequence[tuple[Expr | Intrinsic, Body]], usual: Body, chip: IsChip | None = None) -> Body:
    """What all of them start or end with stays outside, but the formula's own instructions are not split up.

    With a `chip`, the arms compile only for that one.
    """
    bodies = [body for _, body in arms if body != usual] + [usual]
    if len(bodies) == 1:
        return usual
    start = _shared_length(bodies)
    end = _shared_length([body[start:][::-1] for body in bodies])
    declared = {_declared(each) for body in bodies for each in body[start : len(body) - end]}
    if not declared.isdisjoint(variables_in(usual[len(usual) - end :])):
        end = 0
    chain = usual[start : len(usual) - end]
    for condition, body in arms[::-1]:
        own = body[start : len(body) - end]
        chain = (_branch(condition, (_branch(chip, own, ()),) if chip and own else own, chain),)
    return (*usual[:start], *chain, *usual[len(usual) - end :])


def _branch(condition: Expr | Intrinsic, then: Body, otherwise: Body) -> If:
    branch = If(condition, then, otherwise)
    if not then and isinstance(condition, (IsChip, Intrinsic)):
        branch = If(Arithmetic("not", (condition,)), otherwise)  # type: ignore[arg-type]
    if isinstance(condition, Intrinsic):
        return branch
    return branch._replace(known="compiling" if isinstance(condition, IsChip) else "instantiating")


def _shared_length(bodies: Sequence[Body]) -> int:
    for length, (first, *others) in enumerate(zip(*bodies, strict=False)):
        if _is_formula(first) or any(other != first for other in others):
            return length
    return min(map(len, bodies))


def _is_formula(statement: Statement) -> bool:
    if isinstance(statement, Bind):
        return not isinstance(statement.buffer.place, Queued)
    if isinstance(statement, Intrinsic):
        return bool(statement.pipe)
    return isinstance(statement, (Instr, Comment, Sync)) or (isinstance(statement, If) and statement.known != "running")


def _declared(statement: Statement) -> str:
    return (
        statement.buffer.name if isinstance(statement, Bind) else statement.name if isinstance(statement, Let) else ""
    )
