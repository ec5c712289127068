"""`params` and `select`: the template parameters, and which of their values are built."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from types import MappingProxyType

from ascendgen.base.cann import FORMATS, KERNEL_TYPES
from ascendgen.base.dtypes import DType, find_dtype
from ascendgen.spec import limits, scalars
from ascendgen.spec.forms import Item, Refusal, convert
from ascendgen.spec.grammar import GROUP, INSTANCE
from ascendgen.spec.model import Choice, Group, Param, ParamKind, Value
from ascendgen.spec.names import Namespace
from ascendgen.spec.nodes import Node
from ascendgen.spec.report import Report, listed, quoted, suggest

_RANGE = re.compile(r"\s*(\w+)\s*\.\.\s*(\w+)\s*")
_KEYS: dict[ParamKind, tuple[str, ...]] = {
    "uint": ("values", "bits", "ctype", "of", "choose"),
    "bool": ("values", "ctype", "choose"),
    "datatype": ("values", "tensor", "choose"),
    "dtype": ("values", "ctype", "of", "choose"),
    "format": ("values", "ctype", "tensor", "choose"),
    "kernel_type": ("values", "ctype", "choose"),
    "schedule": ("bits", "ctype"),
    "key": ("values", "ctype", "of", "choose"),
}
_BITS = {"bool": 1, "key": 64}
_CTYPES = {"bool": "bool", "datatype": "typename", "key": "uint64_t"}
_number = partial(scalars.integer, low=0, high=2**64 - 1)


class ParamReader:
    """Reads the parameters, and then any mention of one of their values."""

    def __init__(self, dtypes: Mapping[str, tuple[DType, ...]], is_pto: bool, names: Namespace, report: Report) -> None:
        self._row_keys = (INSTANCE if is_pto else GROUP).keys
        self._dtypes = dtypes
        self._names = names
        self._report = report
        self._listed = 0
        self._numbers: dict[str, dict[str | int | DType, int]] = {}  # by every way to mention a value
        self._incomplete: set[str] = set()
        self.params: dict[str, Param] = {}
        self.constants: dict[str, int] = {}

    def read(self, root: Item) -> tuple[Group, ...]:
        """Fills `params` and `constants`, and returns the groups of `select`."""
        items = root.entries("params")
        for name, item in items.items():
            self._add_param(name, item)
        groups = tuple(self._group(item) for item in root.items("select")) or (Group(position=root.position),)
        for name, param in self.params.items():
            if choose := items[name].child("choose"):
                self.params[name] = param._replace(choose=self._choices(param, choose, groups))
        return groups

    def number(self, param: Param, node: Node) -> int | None:
        """The number of the value that `node` mentions, or None after reporting that there is none."""
        number = self._numbers[param.name].get(_mention(param, node.text.strip()))
        if number is None and param.name not in self._incomplete:
            hint = f"add it to the end of `params.{param.name}.values`; {suggest(node.text, map(str, param.values))}"
            if param.kind == "schedule":
                hint = "remove it: the generator chooses the schedule"
            elif param.of:
                hint = f"add it to `dtypes.{param.of}`; {suggest(node.text, map(str, param.values))}"
            self._report.error(node.position, f"{quoted(node.text)} is not among the `values` of `{param.name}`", hint)
        return number

    def _add_param(self, name: str, item: Item) -> None:
        errors_before = len(self._report.errors)
        kind: ParamKind = item.get("kind", "uint")
        is_variable = kind == "datatype" and name in self._dtypes
        if not item.intact("kind") or not (is_variable or self._declare(name, kind, item)):
            self._report.doubt(f"{name} {item.node.words}")
            return
        for key, child in item.value.items():
            if key != "kind" and key not in _KEYS[kind]:
                hint = f"remove it; a `{kind}` takes {listed(_KEYS[kind])}"
                self._report.error(child.key.position, f"`{key}` does not apply to a `{kind}` parameter", hint)
        param = Param(
            name,
            kind,
            bits=item.get("bits", _BITS.get(kind, 8)),
            ctype=item.get("ctype", _CTYPES.get(kind, "uint32_t")),
            of=name if is_variable else item.get("of"),
            position=item.key.position,
            tensor=item.get("tensor"),
        )
        if param.of and not self._can_stand_for(param, item):
            self._report.doubt(name)
            return
        values = tuple(self._distinct(param, self._values(param, item)))
        native = kind == "format" and all(FORMATS.get(value.name or "") == value.number for value in values)
        self.params[name] = param = param._replace(values=values, native=native)
        if kind != "kernel_type" and not native:
            self._declare_constants(param)
        self._numbers[name] = {
            mention: value.number
            for value in values
            for mention in (value.number, value.name, value.dtype)
            if mention is not None
        }
        if item.damaged or len(self._report.errors) > errors_before:
            self._incomplete.add(name)

    def _declare(self, name: str, kind: ParamKind, item: Item) -> bool:
        if name in self._row_keys:
            self._report.error(
                item.key.position, f"`{name}` is also a key of the rows that give parameters their values", "rename it"
            )
            return False
        if name in self._dtypes:
            hint = f"write `kind: datatype`, or give it another name and `of: {name}`"
            self._report.error(item.key.position, f"`{name}` is a dtype variable, so it cannot be a `{kind}`", hint)
            return False
        return self._names.declare(name, "a parameter", item.key.position)

    def _can_stand_for(self, param: Param, item: Item) -> bool:
        assert param.of
        position = (item.child("of") or item).position
        if param.of not in self._dtypes:
            self._report.unknown(position, "dtype variable", param.of, self._dtypes)
            return False
        for other in self.params.values():
            if other.of == param.of:
                self._report.error(position, f"`{other.name}` already puts `{param.of}` in the key", "keep one of them")
                return False
        for key in ("choose", "tensor"):
            if child := item.child(key):
                message = f"`{param.name}` follows the dtype of the tensors that use `{param.of}`"
                self._report.error(child.key.position, message, f"remove `{key}`")
                return False
        return True

    def _values(self, param: Param, item: Item) -> Iterable[Value]:
        given = item.child("values")
        if param.of:
            return self._dtype_values(param, given, self._dtypes[param.of])
        if given is not None and given.value:
            return self._named(param, given) if isinstance(given.value, dict) else self._listed_values(param, given)
        if param.kind == "bool":
            return [Value(number, position=param.position) for number in (0, 1)]
        if param.kind != "schedule" and not item.damaged:
            hint = "list them, as in `values: [FAST, EXACT]`"
            if param.kind == "datatype":
                hint = f"name it after a dtype variable ({listed(self._dtypes) or 'there is none'}), or list its dtypes"
            self._report.error(param.position, f"the parameter `{param.name}` has no `values`", hint)
        return []

    def _named(self, param: Param, given: Item) -> Iterator[Value]:
        if param.kind in ("datatype", "kernel_type"):
            self._report.error(given.position, f"the numbers of a `{param.kind}` are fixed", "write a list of names")
            return
        for name, item in given.value.items():
            number = convert(item.node, _bit if param.kind == "bool" else _number, self._report)
            if number is None:
                self._report.doubt(name)
            else:
                yield Value(number, name, position=item.key.position)

    def _listed_values(self, param: Param, given: Item) -> Iterator[Value]:
        numeric = given.value[0].value[0] in "+-0123456789"
        for index, item in enumerate(given.value):
            try:
                if param.kind == "bool":
                    yield Value(_bit(item.value), position=item.position)
                elif param.kind in ("datatype", "kernel_type") or (param.kind == "format" and not numeric):
                    yield _vendor_value(param.kind, item)
                elif numeric != (item.value[0] in "+-0123456789"):
                    raise Refusal("`values` mixes names and numbers", "use one or the other, or map `NAME: NUMBER`")
                elif numeric:
                    position = item.position
                    yield from (Value(number, None, None, position) for number in self._expand(item))
                else:
                    yield Value(index, item.value, position=item.position)
            except Refusal as refusal:
                self._report.error(item.position, refusal.message, refusal.hint)
                self._report.doubt(item.value)

    def _dtype_values(self, param: Param, given: Item | None, dtypes: tuple[DType, ...]) -> Iterator[Value]:
        """`values` may order the dtypes, number them in their order, or map each to its number."""
        if given is None:
            for index, dtype in enumerate(dtypes):
                yield Value(dtype.number if param.kind == "datatype" else index, None, dtype, param.position)
            return
        errors_before = len(self._report.errors)
        values = list(self._given_dtype_values(param, given, dtypes))
        yield from values
        missing = [dtype for dtype in dtypes if all(value.dtype != dtype for value in values)]
        if missing and not given.damaged and len(self._report.errors) == errors_before:
            message = f"`{param.of}` can be {listed(missing)}, which the `values` of `{param.name}` do not number"
            self._report.error(given.position, message, "add it at their end, so that no key moves")

    def _given_dtype_values(self, param: Param, given: Item, dtypes: tuple[DType, ...]) -> Iterator[Value]:
        if isinstance(given.value, dict):
            for value, item in zip(self._named(param, given), given.value.values(), strict=False):
                if dtype := convert(item.key, scalars.dtype, self._report):
                    yield value._replace(name=None, dtype=dtype)
        elif param.kind != "datatype" and given.value and given.value[0].value[0].isdigit():
            values = list(self._listed_values(param, given))
            yield from (value._replace(dtype=dtype) for value, dtype in zip(values, dtypes, strict=False))
            if len(values) > len(dtypes) and param.of not in self._report.doubtful:
                message = f"`{param.name}` has {len(values)} values, and `{param.of}` only {len(dtypes)} dtypes"
                self._report.error(given.position, message, "map each dtype to its number, as in `{float16: 10}`")
        else:
            for index, item in enumerate(given.value):
                if dtype := convert(item.node, scalars.dtype, self._report):
                    yield Value(dtype.number if param.kind == "datatype" else index, None, dtype, item.position)

    def _expand(self, item: Item) -> range:
        """A number or `LO..HI`. Raises Refusal."""
        match = _RANGE.fullmatch(item.value)
        low, high = map(_number, match.groups() if match else (item.value, item.value))
        if low > high:
            raise Refusal(f"the range {low}..{high} runs backwards", f"write `{high}..{low}`")
        self._listed += high - low + 1
        if high - low >= limits.PARAM_VALUES or self._listed > limits.LISTED_VALUES:
            limit = f"{limits.PARAM_VALUES:,} values for a parameter, or {limits.LISTED_VALUES:,} in the whole spec"
            self._report.stop(item.position, f"this passes the limit of {limit}", "list only the values in use")
        return range(low, high + 1)

    def _distinct(self, param: Param, values: Iterable[Value]) -> Iterator[Value]:
        seen: set[object] = set()
        for value in values:
            label = value.name or value.dtype
            if value.number in seen or label in seen:
                shown = label if label in seen else value.number
                self._report.error(
                    value.position, f"`{param.name}` has the value {shown} twice", "remove the later one"
                )
            elif len(seen) >= limits.PARAM_VALUES * (2 if label else 1):
                message = f"`{param.name}` passes the limit of {limits.PARAM_VALUES:,} values"
                self._report.stop(value.position, message, "list only the values in use")
            else:
                seen.update((value.number, label or value.number))
                yield value

    def _declare_constants(self, param: Param) -> None:
        """Parameters may share a name that has one number."""
        for value in param.values:
            if value.name is None or self.constants.get(value.name) == value.number:
                continue
            if self._names.declare(value.name, f"the value {value.number} of `{param.name}`", value.position):
                self.constants[value.name] = value.number

    def _group(self, item: Item) -> Group:
        values = {}
        for name, child in item.value.items():
            if name in self.params:
                values[name] = self._selected(self.params[name], child)
            elif name not in GROUP.keys:
                self._report.unknown(child.key.position, "parameter", name, [*self.params, *GROUP.keys])
        annotations = (item.get("kernel_type"), item.get("tiling_struct"))
        return Group(MappingProxyType(values), *annotations, item.position, item.get("deterministic"))

    def _selected(self, param: Param, given: Item) -> tuple[int, ...]:
        numbers: dict[int, None] = {}
        for item in given.value:
            try:
                mentioned = self._range_of(param, item) if ".." in item.value else [self.number(param, item.node)]
            except Refusal as refusal:
                self._report.error(item.position, refusal.message, refusal.hint)
                continue
            if any(number in numbers for number in mentioned):
                self._report.error(item.position, f"{quoted(item.value)} repeats a value of this list", "remove it")
            numbers |= {number: None for number in mentioned if number is not None}
        return tuple(numbers)

    def _range_of(self, param: Param, item: Item) -> list[int | None]:
        numbers = self._expand(item)
        missing = next((number for number in numbers if number not in self._numbers[param.name]), None)
        if missing is not None and param.name not in self._incomplete:
            message = f"this range holds {missing}, which is not among the `values` of `{param.name}`"
            raise Refusal(message, f"narrow it, or add {missing} to the end of `params.{param.name}.values`")
        return list(numbers)

    def _choices(self, param: Param, choose: Item, groups: tuple[Group, ...]) -> tuple[Choice, ...]:
        errors_before = len(self._report.errors)
        choices: dict[int, Choice] = {}
        fallback: Item | None = None
        for item in choose.value.values():
            if fallback is not None:
                message = f"{quoted(item.key.text)} is never chosen, because it follows `else`"
                self._report.error(item.key.position, message, f"move it above {quoted(fallback.key.text)}")
            elif item.value == "else":
                fallback = item
            number = self.number(param, item.key)
            if number in choices:
                self._report.error(item.key.position, "`choose` has this value twice", "join its conditions with `or`")
            elif number is not None:
                choices[number] = Choice(number, None if item.value == "else" else item.source)
        if not choose.damaged:
            misspelt = [key for key in choose.value if _mention(param, key) not in self._numbers[param.name]]
            if not misspelt or len(self._report.errors) == errors_before:
                self._require_choices(param, choices, groups)
        return tuple(choices.values())

    def _require_choices(self, param: Param, choices: Mapping[int, Choice], groups: tuple[Group, ...]) -> None:
        for value in built_values(param, groups):
            if value.number not in choices:
                message = f"the value `{value}` of `{param.name}` has no entry in `choose`, so the host never picks it"
                hint = f"add `{value}: <condition>` to `params.{param.name}.choose`, above any `else`"
                self._report.error(value.position, message, hint)


def built_values(param: Param, groups: Sequence[Group]) -> Sequence[Value]:
    if not all(group.values.get(param.name) for group in groups):
        return param.values
    built = {number for group in groups for number in group.values[param.name]}
    return [value for value in param.values if value.number in built]


def _bit(text: str) -> int:
    return int(scalars.boolean(text))


def _vendor_value(kind: ParamKind, item: Item) -> Value:
    if kind == "datatype":
        dtype = scalars.dtype(item.value)
        return Value(dtype.number, None, dtype, item.position)
    name = scalars.memory_format(item.value) if kind == "format" else scalars.kernel_type(item.value)
    return Value((FORMATS if kind == "format" else KERNEL_TYPES)[name], name, None, item.position)


def _mention(param: Param, text: str) -> str | int | DType:
    """What `text` stands for, whichever way it is spelled."""
    try:
        if scalars.is_integer(text):
            return _number(text)
        if param.of or param.kind == "datatype":
            return find_dtype(text) or text
        if param.native:
            return scalars.memory_format(text)
        if param.kind == "kernel_type":
            return scalars.kernel_type(text)
        return _bit(text) if param.kind == "bool" and not any(value.name == text for value in param.values) else text
    except Refusal:
        return text
