"""The dispatch proof: every key that is built runs exactly one rule for each dtype, and no rule or choice is idle."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.base.errors import Finding, Position, SpecError
from ascendgen.spec.model import Combination, Group, Rule, Spec
from ascendgen.variants.conditions import Condition, Conditions, Setting
from ascendgen.variants.keys import MAX_KEYS, Variant, describe, select, values_by_number

_EXAMPLES = 3


class Branch:
    """A rule with its condition read. Two branches are equal only if they are the same one."""

    __slots__ = ("children", "condition", "place", "rule")

    def __init__(self, rule: Rule, place: int, condition: Condition | None, children: Sequence[Branch]) -> None:
        self.rule = rule
        self.place = place  # among its siblings
        self.condition = condition
        self.children = children


class Route(NamedTuple):
    """The way of one key through the dispatch. `dtypes` has the variables that the key holds or a rule tests."""

    variant: Variant
    dtypes: Mapping[str, DType]
    path: tuple[Branch, ...]

    @property
    def rule(self) -> Rule:
        return self.path[-1].rule


class Launch(NamedTuple):
    variant: Variant
    combination: Combination
    rule: Rule


class Table(NamedTuple):
    """`groups` are as the key header states them: each names every parameter."""

    spec: Spec
    groups: tuple[Group, ...]
    variants: tuple[Variant, ...]
    routes: tuple[Route, ...]

    def launches(self) -> Iterator[Launch]:
        """Each key with each combination of dtypes that it serves, and the rule that then runs."""
        tensors = {tensor.name: tensor for tensor in self.spec.tensors}
        bound = {p.name: tensors[p.tensor] for p in self.spec.params.values() if p.tensor and p.kind == "datatype"}
        for route in self.routes:
            for combination in self.spec.combinations:
                numbers = {name: tensor.dtype_in(combination.dtypes).number for name, tensor in bound.items()}
                if (
                    route.dtypes.items() <= combination.dtypes.items()
                    and numbers.items() <= route.variant.params.items()
                ):
                    yield Launch(route.variant, combination, route.rule)


def prove(spec: Spec) -> Table:
    findings: list[Finding] = []
    branches = _read(spec.dispatch, Conditions(spec), findings)
    try:
        groups, variants = select(spec)
    except SpecError as error:
        findings += error.findings
    if findings:
        raise SpecError(findings)
    routes = tuple(_routes(spec, variants, branches))
    findings += _unselected_dtypes(spec, routes)
    findings += _unselected_choices(spec, groups)
    if branches:
        findings += _unhandled(spec, routes)
        findings += _unreached(branches, {branch for route in routes for branch in route.path})
    if findings:
        raise SpecError(findings)
    return Table(spec, groups, variants, routes)


def _walk(branches: Sequence[Branch]) -> Iterator[Branch]:
    for branch in branches:
        yield branch
        yield from _walk(branch.children)


def _read(rules: Sequence[Rule], conditions: Conditions, findings: list[Finding]) -> tuple[Branch, ...]:
    branches = []
    for place, rule in enumerate(rules):
        try:
            condition = conditions.read(rule.when) if rule.when else None
        except SpecError as error:
            findings += error.findings
            condition = None
        branches.append(Branch(rule, place, condition, _read(rule.dispatch, conditions, findings)))
    return tuple(branches)


def _routes(spec: Spec, variants: Sequence[Variant], branches: Sequence[Branch]) -> Iterator[Route]:
    values = values_by_number(spec)
    typed = {param.name: param.of for param in spec.params.values() if param.of}
    datatypes = [param.name for param in spec.params.values() if param.kind == "datatype"]
    tested = {name for branch in _walk(branches) if branch.condition for name in branch.condition.variables}
    visible = [name for name in spec.dtypes if name in tested or name in typed.values()]

    served: dict[tuple[DType | None, ...], dict[tuple[DType, ...], dict[str, DType]]] = {}
    for combination in spec.combinations:
        dtypes = {name: combination.dtypes[name] for name in visible}
        served.setdefault(tuple(dtypes[name] for name in typed.values()), {})[tuple(dtypes.values())] = dtypes
    if len(variants) * max(map(len, served.values())) > MAX_KEYS:
        message = f"the dispatch has more than the limit of {MAX_KEYS:,} cases, counting keys and the dtypes it tests"
        raise SpecError.at(spec.position("dispatch"), message, "list under `select` the combinations that are needed")

    router = _Router(branches)
    for variant in variants:
        held = {name: values[name][variant.params[name]].dtype for name in (*typed, *datatypes)}
        types = {name: dtype for name in datatypes if (dtype := held[name])}
        for dtypes in served[tuple(held[name] for name in typed)].values():
            yield Route(variant, dtypes, router.follow({**variant.params, **types, **dtypes}))


class _Router:
    """Finds the first rule that holds. An index by value keeps a rule for every key from costing keys x rules."""

    def __init__(self, branches: Sequence[Branch]) -> None:
        self._below = {branch: _Router(branch.children) for branch in branches if branch.children}
        self._general: list[Branch] = []
        self._by_value: dict[str, dict[int | DType, list[Branch]]] = {}
        for branch in branches:
            if branch.condition and (demand := branch.condition.demand):
                self._by_value.setdefault(demand[0], {}).setdefault(demand[1], []).append(branch)
            else:
                self._general.append(branch)

    def follow(self, setting: Setting) -> tuple[Branch, ...]:
        candidates = [branch for name, index in self._by_value.items() for branch in index.get(setting[name], ())]
        for branch in sorted(candidates + self._general, key=lambda branch: branch.place):
            if branch.condition is None or branch.condition.term.evaluate(setting):
                return (branch, *self._below[branch].follow(setting)) if branch.children else (branch,)
        return ()


def _unselected_dtypes(spec: Spec, routes: Sequence[Route]) -> Iterator[Finding]:
    keyed = [param.of for param in spec.params.values() if param.of]
    built = {tuple(route.dtypes[name] for name in keyed) for route in routes}
    for combination in spec.combinations:
        if tuple(combination.dtypes[name] for name in keyed) not in built:
            dtypes = ", ".join(f"{name}={combination.dtypes[name]}" for name in keyed)
            message = f"no group selects a key for {dtypes}, so no kernel would be built for it"
            yield Finding(spec.position("select"), message, "add it to a group under `select`")


def _unselected_choices(spec: Spec, groups: Sequence[Group]) -> Iterator[Finding]:
    for param in spec.params.values():
        if not param.choose:
            continue
        selected = {number for group in groups for number in group.values[param.name]}
        for choice in param.choose:
            if choice.number not in selected:
                position = choice.condition.position if choice.condition else param.position
                message = f"the host can choose {describe(spec, {param.name: choice.number})}, but no group selects it"
                yield Finding(position, message, "add it to a group under `select`")


def _unhandled(spec: Spec, routes: Sequence[Route]) -> Iterator[Finding]:
    """One finding for each list of rules that some keys fall out of."""
    lost: dict[Position, list[Route]] = {}
    for route in routes:
        if not route.path or route.rule.dispatch:
            lost.setdefault(route.rule.position if route.path else spec.position("dispatch"), []).append(route)
    for position, strays in lost.items():
        examples = "; ".join(_describe_route(spec, route) for route in strays[:_EXAMPLES])
        more = f"; and {len(strays) - _EXAMPLES} more" if len(strays) > _EXAMPLES else ""
        hint = "add a rule under `dispatch`, say with `empty` why nothing runs, or leave it out of `select`"
        yield Finding(position, f"no dispatch rule handles {examples}{more}", hint)


def _describe_route(spec: Spec, route: Route) -> str:
    keyed = {param.of for param in spec.params.values()}
    parts = [describe(spec, route.variant.params)] if spec.params else []
    parts += [f"{name}={dtype}" for name, dtype in route.dtypes.items() if name not in keyed]
    return f"key {route.variant.key} ({', '.join(parts)})" if parts else f"key {route.variant.key}"


def _unreached(branches: Sequence[Branch], reached: set[Branch]) -> Iterator[Finding]:
    for branch in branches:
        if branch in reached:
            yield from _unreached(branch.children, reached)
        else:
            rule = branch.rule
            message = "no selected key reaches this rule" + (f" (`{rule.when.text.strip()}`)" if rule.when else "")
            hint = "declare and select its values, put it before the rule that takes its keys, or remove it"
            yield Finding(rule.position, message, hint)
