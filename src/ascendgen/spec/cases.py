"""`cases`, `ranges`, `tolerance` and `instances`: the parts of a spec that mention what the rest declares."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, TypeVar

from ascendgen.base.dtypes import DType
from ascendgen.formula.scope import MAX_RANK
from ascendgen.spec import scalars
from ascendgen.spec.attributes import attr_value
from ascendgen.spec.forms import Item, Refusal, convert
from ascendgen.spec.grammar import INSTANCE
from ascendgen.spec.model import ArrayLiteral, AttrValue, Case, Instance, Range, Tensor
from ascendgen.spec.nodes import Node
from ascendgen.spec.params import ParamReader
from ascendgen.spec.report import Report, listed
from ascendgen.spec.signature import Signature
from ascendgen.spec.typography import find_look_alike

_T = TypeVar("_T")


class CaseReader:
    def __init__(self, signature: Signature, params: ParamReader, report: Report) -> None:
        self._signature = signature
        self._params = params
        self._report = report

    def case(self, item: Item) -> Case:
        inputs, outputs = self._signature.inputs, self._signature.outputs
        for name, literal in item.entries("inputs").items():
            if name in item.entries("shapes"):
                self._report.error(literal.key.position, f"`{name}` is in both `shapes` and `inputs`", "keep one")
        attrs, params = self._attrs(item)
        return Case(
            shapes=self._tensors(item, "shapes", inputs, _shape),
            inputs=self._tensors(item, "inputs", inputs, _array),
            attrs=MappingProxyType(attrs),
            params=MappingProxyType(params),
            dtypes=MappingProxyType(dict(self._dtypes(item))),
            expect=self._tensors(item, "expect", outputs, _array),
            ranges=self.ranges(item),
            position=item.position,
        )

    def ranges(self, parent: Item) -> Mapping[str, Range]:
        known = self._known(parent, "ranges", "input", self._signature.inputs)
        return MappingProxyType({name: self._range(item) for name, item, _ in known if not item.damaged})

    def _range(self, item: Item) -> Range:
        if isinstance(item.value, list):
            return Range(*(end.source for end in item.value))
        low, high = [end.source for end in item.items("range")] or (None, None)
        total = item.child("sum")
        if total and item.get("unique"):
            self._report.error(total.position, "values cannot be drawn both `unique` and with a `sum`", "keep one")
        unique, is_sorted = item.get("unique", False), item.get("sorted", False)
        return Range(low, high, unique, is_sorted, total.source if total else None, item.get("axis"))

    def instance(self, item: Item) -> Instance | None:
        errors_before = len(self._report.errors)
        variables = self._signature.dtypes
        params = {name: param for name, param in self._params.params.items() if param.of is None}
        dtypes, numbers = {}, {}
        for name, child in item.value.items():
            if name in variables:
                dtypes[name] = self._dtype_of(name, child.node)
            elif name in params:
                numbers[name] = self._params.number(params[name], child.node)
            elif name not in INSTANCE.keys:
                self._report.unknown(child.key.position, "name", name, [*variables, *params, *INSTANCE.keys])
                return None
        if item.damaged or len(self._report.errors) > errors_before:
            return None
        dtypes = {name: dtypes.get(name, _only(options)) for name, options in variables.items()}
        for name, param in params.items():
            numbers.setdefault(name, 0 if param.kind == "bool" and 0 in param.numbers else _only(param.numbers))
        tile = item.values("tile")
        valid = item.values("valid") or tile
        if missing := [name for name, value in (dtypes | numbers).items() if value is None]:
            if not self._report.doubtful:
                self._report.error(item.position, f"this instance does not give {listed(missing)}", "add it")
        elif valid[0] > tile[0] or valid[1] > tile[1]:
            self._report.error(item.value["valid"].position, "`valid` is larger than `tile`", "make it fit")
        elif all(combination.dtypes != dtypes for combination in self._signature.combinations):
            self._report.error(item.position, "no group of `dtypes` has these dtypes together", "add such a group")
        else:
            return Instance(
                _given(dtypes), _given({name: numbers[name] for name in params}), tile, valid, item.position
            )
        return None

    def _known(self, parent: Item, key: str, what: str, known: Mapping[str, _T]) -> Iterator[tuple[str, Item, _T]]:
        for name, item in parent.entries(key).items():
            if name in known:
                yield name, item, known[name]
            else:
                self._report.unknown(item.key.position, what, name, known)

    def _tensors(
        self, case: Item, key: str, tensors: Mapping[str, Tensor], read: Callable[[Node], object]
    ) -> Mapping[str, Any]:
        found: dict[str, object] = {}
        for name, item, tensor in self._known(case, key, "output" if key == "expect" else "input", tensors):
            try:
                found[name] = _per_member(tensor, item.node, read)
            except Refusal as refusal:
                self._refuse(item, f"`{key}.{name}`", refusal)
        return MappingProxyType(found)

    def _attrs(self, case: Item) -> tuple[dict[str, AttrValue], dict[str, int]]:
        attrs, params = {}, {}
        free = {name: param for name, param in self._params.params.items() if not (param.choose or param.of)}
        for name, item, _ in self._known(case, "attrs", "attribute", {**self._signature.attrs, **free}):
            if name in free and isinstance(item.node.content, str):
                params[name] = self._params.number(free[name], item.node) or 0
            elif name in free:
                self._report.error(item.position, f"a case runs with one value of `{name}`", "remove the brackets")
            else:
                try:
                    attrs[name] = attr_value(self._signature.attrs[name], item.node)
                except Refusal as refusal:
                    self._refuse(item, f"`{name}`", refusal)
        return attrs, params

    def _refuse(self, item: Item, label: str, refusal: Refusal) -> None:
        slips = (find_look_alike(node.source) for node in item.node.scalars())
        if slip := next(filter(None, slips), None):
            self._report.add([slip])
        else:
            self._report.error(item.position, f"bad value for {label}: {refusal.message}", refusal.hint)

    def _dtypes(self, case: Item) -> Iterator[tuple[str, tuple[DType, ...]]]:
        variables, given = self._signature.dtypes, case.child("dtypes")
        if given is None or isinstance(given.value, dict):
            lists = [(name, item) for name, item, _ in self._known(case, "dtypes", "dtype variable", variables)]
        elif len(variables) == 1:
            lists = [(name, given) for name in variables]
        else:
            self._report.error(given.position, "this does not say which variable it is for", "write `{T: float16}`")
            return
        for name, item in lists:
            yield name, tuple(filter(None, (self._dtype_of(name, member.node) for member in item.value)))

    def _dtype_of(self, variable: str, node: Node) -> DType | None:
        dtype = convert(node, scalars.dtype, self._report)
        options = self._signature.dtypes[variable]
        if dtype is not None and dtype not in options and variable not in self._report.doubtful:
            hint = f"add it to `dtypes.{variable}`, or use one of: {listed(options)}"
            self._report.error(node.position, f"`{variable}` is never {dtype}", hint)
        return dtype


def read_tolerance(root: Item, report: Report) -> Mapping[DType, float]:
    tolerance: dict[DType, float] = {}
    for item in root.entries("tolerance").values():
        dtype = convert(item.key, scalars.dtype, report)
        if dtype in tolerance:
            report.error(item.key.position, f"`tolerance` has {dtype} twice", "remove one")
        elif dtype is not None:
            tolerance[dtype] = item.value
    return MappingProxyType(tolerance)


def _only(options: tuple[_T, ...]) -> _T | None:
    return options[0] if len(options) == 1 else None


def _given(values: Mapping[str, _T | None]) -> Mapping[str, _T]:
    return MappingProxyType({name: value for name, value in values.items() if value is not None})


def _per_member(tensor: Tensor, node: Node, read: Callable[[Node], object]) -> object:
    if node.is_null:
        if tensor.presence != "optional":
            raise Refusal("only an optional tensor can be absent", f"declare it `optional {tensor.dtype}`")
        return None
    if tensor.presence != "list":
        return read(node)
    if not isinstance(node.content, list) or (read is _shape and any(isinstance(m.content, str) for m in node.content)):
        raise Refusal("it is a list of tensors", "give one item for each member, as in `[[2, 3], [4]]`")
    return tuple(map(read, node.content))


def _shape(node: Node) -> tuple[int, ...]:
    if not isinstance(node.content, list) or not all(isinstance(extent.content, str) for extent in node.content):
        raise Refusal("a shape is a list of extents", "write one such as `[2, 3]`, or `[]` for rank 0")
    if len(node.content) > MAX_RANK:
        raise Refusal(f"a tensor has at most {MAX_RANK} axes", "merge some of them")
    return tuple(map(partial(scalars.integer, low=0), (extent.text for extent in node.content)))


def _array(node: Node) -> ArrayLiteral:
    array, shape = _nested(node)
    if len(shape) > MAX_RANK:
        raise Refusal(f"a tensor has at most {MAX_RANK} axes", "remove some brackets")
    return array


def _nested(node: Node) -> tuple[ArrayLiteral, tuple[int, ...]]:
    if isinstance(node.content, str):
        return _element(node.content), ()
    if isinstance(node.content, dict):
        raise Refusal("a tensor is a number, or nested lists of numbers", "write one such as `[[1, 2], [3, 4]]`")
    rows = [_nested(member) for member in node.content]
    shapes = {shape for _, shape in rows}
    if len(shapes) > 1:
        raise Refusal("its rows have different lengths", "make it rectangular")
    return tuple(row for row, _ in rows), (len(rows), *next(iter(shapes), ()))


def _element(text: str) -> bool | int | float:
    if text.lower() in ("true", "false"):
        return scalars.boolean(text)
    if scalars.is_integer(text) and text != "-0":
        return scalars.integer(text, -(10**31), 10**31)
    return scalars.real(text)
