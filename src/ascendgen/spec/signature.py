"""`socs`, `dtypes`, `inputs`, `outputs` and `attrs`: what a caller of the operator sees."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from itertools import product
from math import prod
from types import MappingProxyType
from typing import NamedTuple

from ascendgen.base.cann import FORMATS, SOCS
from ascendgen.base.dtypes import DTYPES, FLOAT32, DType, find_dtype
from ascendgen.base.errors import Position, SpecError
from ascendgen.formula.scope import TensorType, parse_tensor_type
from ascendgen.spec import limits, scalars
from ascendgen.spec.attributes import read_attrs
from ascendgen.spec.forms import Item, convert
from ascendgen.spec.model import Attr, Combination, Tensor
from ascendgen.spec.names import Namespace
from ascendgen.spec.report import Report, listed

DEFAULT_SOCS = ("ascend910b", "ascend950")


class Signature(NamedTuple):
    socs: tuple[str, ...]
    dtypes: Mapping[str, tuple[DType, ...]]
    combinations: tuple[Combination, ...]
    inputs: Mapping[str, Tensor]
    outputs: Mapping[str, Tensor]
    attrs: Mapping[str, Attr]


class _Group(NamedTuple):
    options: dict[str, tuple[DType | str, ...]]  # a format is a str
    socs: tuple[str, ...]
    item: Item


def read_signature(root: Item, names: Namespace, report: Report) -> Signature:
    socs = _distinct(root.items("socs"), report) or DEFAULT_SOCS
    _refuse_other_chips(root, report)
    _limit_combinations(root, report)
    groups = [_group(item, socs, root, report) for item in dtype_groups(root)]
    variables = _variables(groups, names, report)
    dtypes = {name: _dtypes_among(options) for name, options in variables.items() if isinstance(options[0], DType)}
    tensors = _TensorReader(root, dtypes, variables.keys() - dtypes.keys(), names, report)
    inputs = tensors.read("inputs", {})
    outputs = tensors.read("outputs", inputs)
    tensors.declare_extents(inputs)
    combinations = _combinations(groups, variables) or (Combination(MappingProxyType({}), socs, root.position),)
    for soc in socs:
        if root.intact("dtypes") and not report.errors and all(soc not in each.socs for each in combinations):
            hint = f"give it a group, or list only the others under `socs`: {listed(socs)}"
            report.error(root.value["dtypes"].key.position, f"no group of `dtypes` is for {soc}", hint)
    attrs = read_attrs(root, names, report)
    return Signature(socs, MappingProxyType(dtypes), combinations, inputs, outputs, MappingProxyType(attrs))


def tensor_labels(inputs: Collection[str], outputs: Collection[str]) -> list[str]:
    """Each input's name, then each output's. As in the vendor's build, one that is updated in place is `<name>_ref`."""
    return [*inputs, *(f"{name}_ref" if name in inputs else name for name in outputs)]


def own_socs(item: Item, socs: tuple[str, ...], taken: Collection[str], report: Report) -> tuple[str, ...]:
    """The chips of one in a list of blocks, no two of which may share a chip."""
    own = _distinct(item.items("socs"), report) if item.wrote("socs") else socs
    for soc in own:
        if soc not in socs and not report.errors:
            report.error(item.position, f"{soc} is not one of this operator's chips", f"name some of: {listed(socs)}")
        elif soc in taken:
            report.error(item.position, f"an earlier item of this list is already for {soc}", "name each chip once")
    return own


def written_combinations(root: Item, signature: Signature) -> tuple[Combination, ...]:
    """Those of each group in turn, with none merged."""
    again = Report()
    groups = [_group(item, signature.socs, root, again) for item in dtype_groups(root)]
    variables = _variables(groups, Namespace(again), again)
    return tuple(each for group in groups for each in _combinations([group], variables))


def _refuse_other_chips(root: Item, report: Report) -> None:
    for soc in root.items("socs"):
        if soc.value not in SOCS and not root.wrote("dispatch"):
            hint = f"kernels are generated for {listed(SOCS)}; other chips need hand-written ones, under `dispatch`"
            report.error(soc.position, f"no kernel can be generated for the chip `{soc.value}`", hint)


def dtype_groups(root: Item) -> list[Item]:
    given = root.child("dtypes")
    if given is None:
        return []
    return list(given.value) if isinstance(given.value, list) else [given]


def _limit_combinations(root: Item, report: Report) -> None:
    count = 0
    for group in dtype_groups(root):
        count += prod(len(child.value) or 1 for name, child in group.value.items() if name != "socs")
        if count > limits.COMBINATIONS:
            message = f"`dtypes` passes the limit of {limits.COMBINATIONS:,} combinations"
            report.stop(group.position, message, "write a list of groups, with only the combinations in use")


def _dtypes_among(options: tuple[DType | str, ...]) -> tuple[DType, ...]:
    return tuple(option for option in options if isinstance(option, DType))


def _distinct(items: list[Item], report: Report) -> tuple[str, ...]:
    seen: dict[str, Item] = {}
    for item in items:
        if seen.setdefault(item.value, item) is not item:
            report.error(item.position, f"{item.value} is listed twice", "remove the later one")
    return tuple(seen)


def _group(item: Item, socs: tuple[str, ...], root: Item, report: Report) -> _Group:
    own = _distinct(item.items("socs"), report)
    for soc in item.items("socs"):
        if soc.value not in socs and root.intact("socs"):
            hint = f"add it to the top-level list, as in `socs: [{listed([*socs, soc.value])}]`"
            report.error(soc.position, f"{soc.value} is not one of this operator's chips", hint)
    options: dict[str, tuple[DType | str, ...]] = {}
    for name, child in item.value.items():
        if name != "socs" and child.damaged:
            report.doubt(name)
        if name != "socs" and child.value:
            options[name] = _distinct(child.value, report)
    return _Group(options, tuple(soc for soc in socs if not own or soc in own), item)


def _variables(groups: list[_Group], names: Namespace, report: Report) -> dict[str, tuple[DType | str, ...]]:
    """What each variable can be, by first appearance."""
    variables: dict[str, dict[DType | str, None]] = {}
    for group in groups:
        for name, options in group.options.items():
            position = group.item.value[name].key.position
            if name not in variables and (name in DTYPES or name in FORMATS or name in ("optional", "list")):
                report.error(position, f"`{name}` already has a meaning in a declaration", "call the variable `T`")
            elif name not in variables:
                names.declare(name, "a dtype variable", position)
            known = variables.setdefault(name, {})
            known |= dict.fromkeys(options)
            if len({type(option) for option in known}) > 1:
                report.error(position, f"`{name}` mixes dtypes and formats", "give each kind its own variable")
    for group in groups:
        if missing := [name for name in variables if not group.item.wrote(name)]:
            hint = "every group gives every variable"
            report.error(group.item.position, f"this group of `dtypes` does not give {listed(missing)}", hint)
    return {name: tuple(options) for name, options in variables.items()}


def _combinations(groups: list[_Group], variables: Mapping[str, tuple[DType | str, ...]]) -> tuple[Combination, ...]:
    """One that several groups have is built for the chips of all of them."""
    found: dict[tuple[DType | str, ...], Combination] = {}
    for group in groups:
        columns = [group.options.get(name, options[:1]) for name, options in variables.items()]
        position = group.item.position
        for choice in product(*columns):
            if earlier := found.get(choice):
                found[choice] = earlier._replace(socs=tuple(dict.fromkeys(earlier.socs + group.socs)))
                continue
            named = list(zip(variables, choice, strict=True))
            dtypes = {name: option for name, option in named if isinstance(option, DType)}
            formats = {name: option for name, option in named if isinstance(option, str)}
            found[choice] = Combination(MappingProxyType(dtypes), group.socs, position, MappingProxyType(formats))
    return tuple(found.values())


class _TensorReader:
    def __init__(
        self,
        root: Item,
        dtypes: Mapping[str, tuple[DType, ...]],
        format_variables: set[str],
        names: Namespace,
        report: Report,
    ) -> None:
        self._root = root
        self._dtypes = dtypes
        self._format_variables = format_variables
        self._names = names
        self._report = report
        self._by_macro: dict[str, str] = {}
        entry = root.child("entry")
        self._names_are_arguments = entry is None or not entry.wrote("args")

    def read(self, key: str, inputs: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
        return MappingProxyType({tensor.name: tensor for tensor in self._tensors(key, inputs)})

    def declare_extents(self, inputs: Mapping[str, Tensor]) -> None:
        seen = set()
        for tensor in inputs.values():
            for axis in tensor.type.shape or ():
                if isinstance(axis, str) and axis not in seen:
                    seen.add(axis)
                    self._names.declare(axis, "an extent", tensor.type.position)

    def _tensors(self, key: str, inputs: Mapping[str, Tensor]) -> Iterator[Tensor]:
        for name, item in self._root.entries(key).items():
            if name in inputs or self._declare(name, f"an {key[:-1]}", item.key.position):
                tensor = self._tensor(name, item, key == "outputs")
                if name in inputs:
                    self._check_in_place(inputs[name], tensor)
                yield tensor

    def _declare(self, name: str, role: str, position: Position) -> bool:
        if not self._names.declare(name, role, position, is_local=self._names_are_arguments):
            return False
        if (other := self._by_macro.setdefault(name.upper(), name)) != name:
            message = f"`{name}` and `{other}` would collide in the build's macro DTYPE_{name.upper()}"
            self._report.error(position, message, "make them differ in more than letter case")
        return True

    def _tensor(self, name: str, item: Item, output: bool) -> Tensor:
        is_long = isinstance(item.value, dict)
        declared = self._type(item.child("type") if is_long else item, output)
        if declared is None:
            self._report.doubt(f"{name} {item.node.words}")
            declared = TensorType("required", FLOAT32.name, None, item.position)
        dtype: str | DType = declared.dtype
        if declared.dtype not in self._dtypes:
            fixed = find_dtype(declared.dtype)
            if fixed is None:
                self._report.unknown(declared.position, "dtype", declared.dtype, [*self._dtypes, *DTYPES])
                self._report.doubt(name)
            dtype = fixed or FLOAT32
            declared = declared._replace(dtype=dtype.name)
        tensor = Tensor(name, dtype, declared, position=item.key.position)
        if not is_long:
            return tensor
        if output and (depend := item.child("value_depend")):
            self._report.error(depend.key.position, "`value_depend` applies only to inputs", "remove it")
        return tensor._replace(format=self._format(item.child("format")), value_depend=item.get("value_depend") or None)

    def _type(self, item: Item | None, output: bool) -> TensorType | None:
        try:
            return None if item is None else parse_tensor_type(item.source, output=output)
        except SpecError as error:
            self._report.add(error.findings)
            return None

    def _format(self, item: Item | None) -> str:
        if item is None or item.value in self._report.doubtful:
            return "ND"
        if item.value in self._format_variables:
            return str(item.value)
        return convert(item.node, scalars.memory_format, self._report) or "ND"

    def _check_in_place(self, source: Tensor, target: Tensor) -> None:
        differs = (source.dtype, source.presence == "list") != (target.dtype, target.presence == "list")
        if differs and source.name not in self._report.doubtful:
            message = f"`{target.name}` is updated in place, so it must be declared as its input is"
            self._report.error(target.type.position, message, f"write `{source.type}`, or give the output another name")
