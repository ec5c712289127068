"""Small cases drawn from a spec, and the rest of a case that a user gave in part. All of it is seeded.

A draft of attributes and extents is changed at random, with the numbers that the spec mentions, and repaired where
`bind` refuses it. A case is kept if it shows something new. If `require` lets few drafts through, it is solved.
"""

from __future__ import annotations

import math
import random
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from ascendgen.base.dtypes import DType
from ascendgen.formula.graph import Host, walk
from ascendgen.formula.host_values import Refusal
from ascendgen.formula.interpret import used
from ascendgen.lower.pto.shapes import input_shapes
from ascendgen.spec.model import Case, Param, Spec
from ascendgen.spec.params import built_values
from ascendgen.verify.binding import Call, Rejected, bind
from ascendgen.verify.cases.drafts import Draft, Drafter
from ascendgen.verify.cases.families import Measure, find_family
from ascendgen.verify.cases.ranges import with_room
from ascendgen.verify.cases.sizes import LARGE
from ascendgen.verify.cases.solve import Solver, without_conditions
from ascendgen.verify.evaluate import each_member

MAX_ELEMENTS = 300_000  # of any tensor in a drawn case
_ENOUGH_ACCEPTED = 150
_STEPS = 1_500
_MOST_STEPS = 6_000  # while a mode has not been reached
_REPAIRS = 25  # of one draft, before another is drawn
_MOST_CASES = 40
_FEW_CASES = 3


def bind_case(spec: Spec, case: Case, dtypes: Mapping[str, DType], soc: str | None = None) -> Call:
    """For a case that gives every input. Raises CallError."""
    return bind(with_room(spec, case), dtypes, case_shapes(spec, case), case.attrs, case.params, soc)


def case_shapes(spec: Spec, case: Case) -> dict[str, Any]:
    literal = {name: each_member(spec.inputs[name], value, np.shape) for name, value in case.inputs.items()}
    return {**case.shapes, **{name: tuple(each) if isinstance(each, list) else each for name, each in literal.items()}}


def runs_in(case: Case, dtypes: Mapping[str, DType]) -> bool:
    return all(dtypes[variable] in allowed for variable, allowed in case.dtypes.items())


def largest_tensor(spec: Spec, call: Call) -> int:
    """The number of elements in the largest tensor that the call reads, computes or writes."""
    sides = ((spec.inputs, call.shapes), (spec.outputs, call.output_shapes))
    shapes = [
        member
        for tensors, given in sides
        for name, shape in given.items()
        if shape is not None
        for member in (shape if tensors[name].presence == "list" else [shape])
    ]
    for host in call.members if call.graph else ():
        assert call.graph is not None
        shapes += map(host, {tensor.shape for tensor in used(call.graph.outputs, host)})
    return max(map(math.prod, shapes), default=1)


def measurer(spec: Spec, dtypes: Mapping[str, DType], soc: str | None = None) -> Measure:
    def measure(case: Case) -> int | None:
        try:
            return largest_tensor(spec, bind_case(spec, case, dtypes, soc))
        except Rejected:
            return None

    return measure


def complete_case(spec: Spec, case: Case, dtypes: Mapping[str, DType]) -> Case:
    """`case`, with a shape for each input and a value for each attribute that needs one. Raises CallError."""
    spec, shapes = with_room(spec, case), case_shapes(spec, case)
    if case.expect:  # nobody can expect a result from an optional input that is drawn
        shapes = {name: None for name, tensor in spec.inputs.items() if tensor.presence == "optional"} | shapes
    attrs = {name: attr.default for name, attr in spec.attrs.items() if attr.default is not None} | dict(case.attrs)
    drafter = Drafter(spec, dtypes, random.Random(0), shapes, attrs)
    is_whole = len(shapes) == len(spec.inputs) and len(attrs) == len(spec.attrs)
    errors: list[Rejected] = []
    for drawn, outcome in _search(spec, dtypes, drafter, 1 if is_whole else _STEPS, case.params):
        if isinstance(outcome, Call):
            missing = {name: shape for name, shape in drawn.shapes.items() if name not in case.inputs}
            needed = {name: value for name, value in drawn.attrs.items() if name not in attrs}
            return case._replace(shapes=missing, attrs={**case.attrs, **needed})
        errors.append(outcome)
    raise max(errors, key=lambda error: error.passed)


def draw_cases(spec: Spec, dtypes: Mapping[str, DType], seed: int = 0) -> list[Case]:
    """Cases with shapes, not data, that between them reach all that the search could."""
    rng = random.Random(seed)
    named = {variable: (dtype,) for variable, dtype in dtypes.items()}
    if spec.instances:
        return [case._replace(dtypes=named) for case in _instance_cases(spec, dtypes)]
    spec = with_room(spec, Case())
    drafter = Drafter(spec, dtypes, rng)
    wanted = {("mode", param.name, number) for param, number in modes(spec)}
    seen: set[Hashable] = set()
    cases: list[Case] = []
    accepted = 0
    for step, (case, call) in enumerate(_search(spec, dtypes, drafter, _MOST_STEPS)):
        if (step >= _STEPS or accepted >= _ENOUGH_ACCEPTED) and cases and wanted <= seen:
            break
        if isinstance(call, Call):
            accepted += 1
            features = set(_features(spec, call, drafter.conditions)) - seen
            worthwhile = features & wanted or (features and len(cases) < _MOST_CASES)
            if worthwhile and largest_tensor(spec, call) <= MAX_ELEMENTS:
                seen |= features
                cases.append(case._replace(dtypes=named))
    if spec.require and (len(cases) < _FEW_CASES or not wanted <= seen):
        known = {repr((case.shapes, case.attrs)): case for case in (*cases, *_solved(spec, dtypes, rng))}
        return list(known.values())
    return cases


def _solved(spec: Spec, dtypes: Mapping[str, DType], rng: random.Random) -> Iterator[Case]:
    """The nearest to each of the cases that would be drawn if nothing were required."""
    free = without_conditions(spec)
    measure = measurer(spec, dtypes)
    solver = Solver(spec, dtypes, measure, rng)
    for case in draw_cases(free, dtypes, rng.getrandbits(32)):
        family = find_family(case, measurer(free, dtypes))
        if (solved := solver.nearest(family, family.lengths)) and (measure(solved[0]) or 0) <= LARGE:
            yield solved[0]


def modes(spec: Spec) -> list[tuple[Param, int]]:
    """The parameter values that cases must reach: those that are chosen, or that the formula reads."""
    read = spec.formula.names if spec.formula else set()
    params = [param for param in spec.params.values() if param.choose or (param.name in read and not param.of)]
    return [
        (param, value.number)
        for param in params
        for value in built_values(param, spec.select)
        if param.name in spec.scope.params and (not param.choose or any(value.number == n for n, _ in param.choose))
    ]


def _instance_cases(spec: Spec, dtypes: Mapping[str, DType]) -> Iterator[Case]:
    for instance in spec.instances:
        if instance.dtypes == dtypes:
            params = {name: number for name, number in instance.params.items() if not spec.params[name].choose}
            case = Case(shapes=input_shapes(spec, instance), params=params, position=instance.position)
            yield complete_case(spec, case, dtypes)


def _search(
    spec: Spec, dtypes: Mapping[str, DType], drafter: Drafter, steps: int, params: Mapping[str, int] | None = None
) -> Iterator[tuple[Case, Call | Rejected]]:
    draft = drafter.fresh(plain=True)
    closest: tuple[Draft, Rejected] | None = None
    attempts = 0
    for _ in range(steps):
        case = drafter.case(draft)
        if params is not None:
            case = case._replace(params=params)
        try:
            call = bind(spec, dtypes, case.shapes, case.attrs, case.params)
        except Rejected as error:
            yield case, error
            attempts += 1
            # Mending one condition may break an earlier one, which can then be mended in turn.
            if closest is None or error.passed >= closest[1].passed or attempts % 3 == 0:
                closest = draft, error
            if attempts < _REPAIRS:
                draft = drafter.repaired(closest[0], closest[1].failed)
                continue
            draft = drafter.fresh()
        else:
            yield case, call
            draft = drafter.next_after(draft, call.members[0])
        closest, attempts = None, 0


def _features(spec: Spec, call: Call, conditions: list[Host]) -> Iterator[Hashable]:
    """What a call shows. Modes count only with data to work on."""
    host = call.members[0]
    shapes = {
        name: shape[0] if spec.inputs[name].presence == "list" else shape
        for name, shape in call.shapes.items()
        if shape is not None
    }
    largest = max(shapes.values(), key=lambda shape: (math.prod(shape), len(shape)), default=())
    outputs = [each[0] if spec.outputs[name].presence == "list" else each for name, each in call.output_shapes.items()]
    if any(0 in shape for shape in (*shapes.values(), *outputs)):
        yield "empty", tuple(0 in shape for shape in (*shapes.values(), *outputs))
        return
    if math.prod(largest) == 1:
        yield "one element", len(largest) == 0
    yield "rank", min(len(largest), 5)
    yield "long row", math.prod(largest[-1:]) > 256
    yield "members", min(len(call.members), 3)
    if math.prod(largest) < 8:
        yield from (("small mode", name, number) for name, number in call.params.items() if spec.params[name].choose)
        return
    yield from (("mode", name, number) for name, number in call.params.items())
    yield "variant", tuple(call.params.values()), tuple(shape is None for shape in call.shapes.values())
    for name, shape in shapes.items():
        if spec.inputs[name].type.shape is None and len(shapes) > 1:
            yield "broadcast", name, _broadcast_kind(shape, largest)
    yield from (("attr", name, _kind(value, len(largest))) for name, value in call.attrs.items())
    for condition in conditions:
        try:
            yield condition.serial, host(condition)
        except Refusal:
            continue  # it is in an arm that this call does not take
    if call.graph is not None:
        for tensor in used(call.graph.outputs, host):
            if any(node.op == "attr" for node in walk(tensor.hosts[:1])) and tensor.args and tensor.op != "choice":
                yield "axes", tensor.op, _axes_kind(host(tensor.hosts[0]), host(tensor.args[0].shape))


def _broadcast_kind(shape: tuple[int, ...], full: tuple[int, ...]) -> Hashable:
    if shape == full or math.prod(shape) == 1:
        return shape == full
    return len(shape) < len(full), shape[-1] == 1


def _kind(value: Any, rank: int) -> Hashable:
    if isinstance(value, tuple):
        return min(len(value), 2)
    if isinstance(value, (bool, str)):
        return value
    return (value > 0) - (value < 0), abs(value) > 1


def _axes_kind(axes: Any, shape: tuple[int, ...]) -> Hashable:
    """Which of the first, the middle and the last axes are named."""
    if not isinstance(axes, (int, tuple)) or not shape:
        return None
    places = {axis % len(shape) for axis in (axes if isinstance(axes, tuple) else [axes])}
    return 0 in places, bool(places - {0, len(shape) - 1}), len(shape) - 1 in places
