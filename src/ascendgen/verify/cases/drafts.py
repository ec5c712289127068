"""Random drafts of a call's attributes and extents, from the numbers that a spec mentions."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ascendgen.base.dtypes import DType
from ascendgen.formula import host
from ascendgen.formula.graph import Host, walk
from ascendgen.formula.host_values import Evaluator, Refusal
from ascendgen.formula.scope import MAX_RANK, Run
from ascendgen.spec.model import Attr, Case, Spec
from ascendgen.spec.params import built_values
from ascendgen.verify.binding import is_free, match_shape, traced

# By `(kind, name)`, with the kinds of the Host leaves, and `members` for the length of the lists.
Draft = dict[tuple[str, str], Any]

_EXTENTS = (2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 17, 24, 33)
_RARE_EXTENTS = (0, 0, 1, 1, 1, 32, 64, 65, 300, 1030)
_RANKS = (0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, MAX_RANK)
_INTEGERS = (-3, -2, -1, -1, 0, 0, 1, 1, 2, 2, 3, 4)
_FLOATS = (0.125, 0.3, 0.5, 0.9, 1.0, 1.5, 2.0, 3.0)
_LARGEST_EXTENT = 2**18


class Drafter:
    """The given `shapes` and `attrs` are kept as they are."""

    def __init__(
        self,
        spec: Spec,
        dtypes: Mapping[str, DType],
        rng: random.Random,
        shapes: Mapping[str, Any] | None = None,
        attrs: Mapping[str, Any] | None = None,
    ) -> None:
        self._spec = spec
        self._rng = rng
        self._shapes = shapes or {}
        self._pinned: Draft = {("attr", name): value for name, value in (attrs or {}).items()}
        self._of_members: list[Draft] = []
        self._pin_shapes()
        self._keys = [key for key in dict.fromkeys(self._all_keys()) if key not in self._pinned]
        nodes = list(walk(_roots(spec, dtypes)))
        self.conditions = [node for node in nodes if node.op in host.COMPARISONS]
        self._mentioned = _mentioned(spec, nodes)

    def _pin_shapes(self) -> None:
        for name, shape in self._shapes.items():
            tensor = self._spec.inputs[name]
            self._pinned["absent", name] = shape is None
            if shape is not None and tensor.presence == "list":
                self._pinned["members", ""] = len(shape)
                self._of_members += [{} for _ in range(len(shape) - len(self._of_members))]
                for member, leaves in zip(shape, self._of_members, strict=False):
                    match_shape(tensor.type, member, leaves)
                    leaves.update({("shape", other): member for other in self._spec.inputs if self._is_list(other)})
            elif shape is not None:
                self._pinned["shape", name] = shape
                match_shape(tensor.type, shape, self._pinned)

    def _is_list(self, name: str) -> bool:
        return self._spec.inputs[name].presence == "list"

    def _all_keys(self) -> Iterator[tuple[str, str]]:
        spec = self._spec
        for name, tensor in spec.inputs.items():
            if tensor.presence != "required":
                yield ("members", "") if tensor.presence == "list" else ("absent", name)
            if tensor.type.shape is None:
                yield "shape", name
            yield from self._axis_keys(name)
        yield from (("attr", name) for name in spec.attrs)
        read = spec.formula.names if spec.formula else set()
        yield from (("param", name) for name, param in spec.params.items() if is_free(param) and name in read)

    def _axis_keys(self, name: str) -> list[tuple[str, str]]:
        axes = [axis for axis in self._spec.inputs[name].type.shape or () if isinstance(axis, (str, Run))]
        return [("run", axis.name) if isinstance(axis, Run) else ("extent", axis) for axis in axes]

    def fresh(self, plain: bool = False) -> Draft:
        """A `plain` draft is the likeliest call: defaults, all inputs present, and one shape for those with none."""
        draft = dict(self._pinned)
        for key in self._keys:
            draft[key] = self._plain(key, draft) if plain else self._draw(key, draft)
        return draft

    def next_after(self, accepted: Draft, values: Evaluator) -> Draft:
        chance = self._rng.random()
        if chance < 0.15:
            return self.fresh()
        if chance < 0.35 and self.conditions:
            return self.repaired(accepted, (self._rng.choice(self.conditions), values))
        return self._changed(accepted, self._keys)

    def repaired(self, draft: Draft, failed: tuple[Host, Evaluator] | None) -> Draft:
        """Changes what the failed condition reads, if possible to a value that makes part of it hold."""
        if failed is None:
            return self._changed(draft, self._keys)
        condition, values = failed
        mends = [mend for node in walk([condition]) for mend in _mends(node, values) if mend[0] in self._keys]
        if mends and self._rng.random() < 0.7:
            key, value = self._rng.choice(mends)
            return draft | {key: value}
        read = host.leaves(condition)
        return self._changed(draft, [key for key in self._keys if key in read] or self._keys)

    def _changed(self, draft: Draft, keys: Sequence[tuple[str, str]]) -> Draft:
        draft = dict(draft)
        for key in self._rng.sample(keys, min(len(keys), self._rng.choice((1, 1, 2)))):
            old = draft[key]
            if isinstance(old, tuple) and old and key[0] != "attr" and self._rng.random() < 0.6:
                place, extent = self._rng.randrange(len(old)), self._extent(key, draft)
                together = self._rng.random() < 0.5  # shapes that were equal stay so
                for other in self._keys:
                    if other == key or (together and other[0] == "shape" and draft[other] == old):
                        draft[other] = (*old[:place], extent, *old[place + 1 :])
            else:
                draft[key] = self._draw(key, draft)
        return draft

    def case(self, draft: Draft) -> Case:
        count = draft.get(("members", ""), 1)
        members = [draft | self._member(draft, index) for index in range(count)]
        shapes: dict[str, Any] = {}
        for name in self._spec.inputs:
            if self._is_list(name):
                shapes[name] = tuple(self._shape_of(name, member) for member in members)
            else:
                shapes[name] = None if draft.get(("absent", name)) else self._shape_of(name, draft)
        attrs, params = ({key[1]: draft[key] for key in draft if key[0] == kind} for kind in ("attr", "param"))
        return Case(shapes=shapes | dict(self._shapes), attrs=attrs, params=params, position=self._spec.position())

    def _member(self, draft: Draft, index: int) -> Draft:
        """Later members are longer, along an axis that only lists have."""
        if self._of_members:
            return self._of_members[index]
        lists = [name for name in self._spec.inputs if self._is_list(name)]
        shared = {key for name in self._spec.inputs if name not in lists for key in self._axis_keys(name)}
        own = [key for name in lists for key in self._axis_keys(name)[:1] if key not in shared]
        own += [("shape", name) for name in lists if ("shape", name) in draft]
        grown: Draft = {}
        for key in own:
            value = draft[key]
            grown[key] = (
                value * (index + 1) if key[0] == "extent" else (*(n * (index + 1) for n in value[:1]), *value[1:])
            )
        return grown

    def _shape_of(self, name: str, draft: Draft) -> tuple[int, ...]:
        declared = self._spec.inputs[name].type.shape
        if declared is None:
            return tuple(draft["shape", name])
        shape: list[Any] = []
        for axis in declared:
            if isinstance(axis, Run):
                shape += draft["run", axis.name]
            else:
                shape.append(draft["extent", axis] if isinstance(axis, str) else axis)
        return tuple(shape)

    def _plain(self, key: tuple[str, str], draft: Draft) -> Any:
        kind, name = key
        if kind == "attr" and self._spec.attrs[name].default is not None:
            return self._spec.attrs[name].default
        if kind == "shape":
            return next((shape for (other, _), shape in draft.items() if other == "shape"), (3, 4, 10))
        choices = {"absent": False, "members": 2, "run": (3, 5), "extent": 2 * self._rng.choice(_EXTENTS[:6])}
        return choices[kind] if kind in choices else self._draw(key, draft)

    def _draw(self, key: tuple[str, str], draft: Draft) -> Any:
        rng, (kind, name) = self._rng, key
        if kind == "attr":
            return self._attr(self._spec.attrs[name], draft)
        if kind == "param":
            return rng.choice(built_values(self._spec.params[name], self._spec.select)).number
        if kind == "extent":
            return self._extent(key, draft)
        if kind in ("absent", "members"):
            return rng.random() < 0.5 if kind == "absent" else rng.randint(1, 3)
        others = [self._shape_of(each, draft) for each in self._spec.inputs if each != name and self._has(each, draft)]
        if kind == "shape" and others and rng.random() < 0.85:
            return self._related(rng.choice(others))
        rank = rng.choice(_RANKS)
        return tuple(rng.randint(1, 3) if rank > 4 else self._extent(key, draft) for _ in range(rank))

    def _has(self, name: str, draft: Draft) -> bool:
        keys = [("shape", name)] if self._spec.inputs[name].type.shape is None else self._axis_keys(name)
        return all(key in draft for key in keys)

    def _related(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        rng = self._rng
        place = rng.randint(0, len(shape))
        with_ones = tuple(1 if rng.random() < 0.4 else extent for extent in shape)
        without = shape[:place] + shape[place + 1 :]
        return rng.choice(
            [shape, shape, with_ones, with_ones[place:], shape[place:], without, shape[place : place + 1]]
        )

    def _extent(self, key: tuple[str, str], draft: Draft) -> int:
        rng, chance = self._rng, self._rng.random()
        mentioned = [number for number in self._mentioned.get(key, ()) if type(number) is int and number > 1]
        taken = [
            n for value in draft.values() for n in (value if isinstance(value, tuple) else [value]) if type(n) is int
        ]
        if chance < 0.25 and mentioned:
            number = rng.choice(mentioned)
            extent = rng.choice([number, number, number + 1, number - 1, 2 * number, 3 * number])
        elif chance < 0.45 and taken:
            a, b = abs(rng.choice(taken)), abs(rng.choice(taken + mentioned))
            extent = rng.choice([a, a, 2 * a, a // 2, a * b, a + b, a // max(b, 1), a + 1]) or 1
        else:
            extent = rng.choice(_RARE_EXTENTS if chance > 0.88 else _EXTENTS)
        return extent if extent <= _LARGEST_EXTENT else rng.choice(_EXTENTS)

    def _attr(self, attr: Attr, draft: Draft) -> Any:
        rng = self._rng
        written = [case.attrs[attr.name] for case in self._spec.cases if attr.name in case.attrs]
        written += [] if attr.default is None else [attr.default]
        if written and rng.random() < 0.3:
            return rng.choice(written)
        return self._value(attr, attr.type, draft)

    def _value(self, attr: Attr, type: str, draft: Draft) -> Any:
        rng, key = self._rng, ("attr", attr.name)
        mentioned = self._mentioned.get(key, [])
        if type.endswith("[]"):
            length = rng.choice((0, 1, 1, 2, 2, 3, 4)) if attr.length is None else attr.length
            if type == "int[]" and rng.random() < 0.4:
                return tuple(self._extent(key, draft) for _ in range(length))
            return tuple(self._value(attr._replace(length=None), type[:-2], draft) for _ in range(length))
        if type == "bool":
            return rng.random() < 0.5
        if type == "str":
            return rng.choice([*(each for each in mentioned if isinstance(each, str)), attr.default or "other"])
        numbers = [each for each in mentioned if isinstance(each, (int, float)) and not math.isnan(each)]
        if type == "int":
            near = [int(each) + step for each in numbers if abs(each) < _LARGEST_EXTENT for step in (0, 0, -1, 1)]
            return rng.choice([rng.choice(near or _INTEGERS), rng.choice(_INTEGERS), self._extent(key, draft)])
        if numbers and rng.random() < 0.6:
            a, b = float(rng.choice(numbers)), float(rng.choice(numbers))
            return rng.choice([a, a, a, *(each for each in ((a + b) / 2, a - 0.5, a + 0.5) if math.isfinite(each))])
        return rng.choice(_FLOATS)


def _mends(node: Host, values: Evaluator) -> list[tuple[tuple[str, str], Any]]:
    """Values for a leaf that make two sides equal, turn an inequality round, or make a division come out even."""
    if node.op not in (*host.COMPARISONS, "remainder", "share", "broadcast_extent"):
        return []
    if node.args[0].type not in ("int", "ints"):
        return []
    left, right = node.args[:2]
    try:
        a, b = values(left), values(right)
        if node.op in ("remainder", "share"):
            options = [(left, -(-a // b) * b)] if b > 0 and a % b else []
        elif node.op in ("equal", "not_equal", "broadcast_extent"):
            options = [(left, b), (right, a)] if a != b else []
        else:
            step = -1 if a > b else 1
            options = [(left, b + step), (right, a - step)]
        solved = [_solved(target, value, values) for target, value in options]
    except Refusal:
        return []  # it is in an arm that this call does not take
    return [((leaf.op, leaf.value), value) for leaf, value in solved if not leaf.args and _is_drawable(leaf, value)]


def _solved(target: Host, value: Any, values: Evaluator) -> tuple[Host, Any]:
    """An operand of `target`, as deep as can be undone, and what it must be for `target` to be about `value`."""
    while target.op in ("item", "add", "subtract", "multiply", "floor_divide"):
        unknown, other = target.args
        if unknown.op == "const" and target.op in ("add", "multiply"):
            unknown, other = other, unknown
        known = values(other)
        if target.op == "item":
            members = list(values(unknown))
            members[known] = value
            value = tuple(members)
        elif target.op in ("add", "subtract"):
            value += known if target.op == "subtract" else -known
        else:
            value = value * known if target.op == "floor_divide" else -(-value // (known or 1))
        target = unknown
    return target, value


def _is_drawable(leaf: Host, value: Any) -> bool:
    sizes = value if isinstance(value, tuple) else [value]
    return all((leaf.op == "attr" or size >= 0) and abs(size) <= _LARGEST_EXTENT for size in sizes)


def _roots(spec: Spec, dtypes: Mapping[str, DType]) -> Iterator[Host]:
    """The host expressions that decide what a call does."""
    tests = [test for param in spec.params.values() for _, test in param.choose if test]
    yield from (traced(spec, source, "bool") for source in (*spec.require, *tests))
    for each in spec.graphs.traces:
        if each.dtypes == dtypes:
            for tensor in walk(each.graph.outputs.values()):
                yield from (*tensor.hosts, tensor.shape)


def _mentioned(spec: Spec, nodes: list[Host]) -> dict[tuple[str, str], list[Any]]:
    """For each leaf, the constants that it is compared with or divided by."""
    found: dict[tuple[str, str], list[Any]] = {}
    for node in nodes:
        if node.op in (*host.COMPARISONS, "share"):
            constants = [each.value for each in walk([node]) if each.op == "const"]
            for leaf in sorted(host.leaves(node)):
                found.setdefault(leaf, []).extend(constants)
    return found
