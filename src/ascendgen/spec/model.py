"""A spec after loading: immutable, with every default filled in and every name resolved.

Expressions are kept as `Source`, which knows its place in the file. The loader has parsed and checked each of them.
Everything is a NamedTuple, so a changed spec is made with `_replace`, as in
`spec._replace(dispatch=(Rule(when=Source("SCH_MODE == 0"), kernel="Flat<T>"),))`.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.base.errors import Finding, Position
from ascendgen.base.source import GENERATED, Source
from ascendgen.formula.graph import Graph, Host, HostType
from ascendgen.formula.scope import Scope, TensorType
from ascendgen.formula.syntax import Formula
from ascendgen.spec.graphs import Graphs
from ascendgen.spec.nodes import Node

Backend = Literal["ascendc", "pto"]
Presence = Literal["required", "optional", "list"]
AttrType = Literal["int", "float", "bool", "str", "int[]", "float[]", "bool[]", "str[]", "int[][]"]
ParamKind = Literal["uint", "bool", "datatype", "dtype", "format", "kernel_type", "schedule", "key"]
AttrValue = bool | int | float | str | tuple["AttrValue", ...]
ArrayLiteral = bool | int | float | tuple["ArrayLiteral", ...]  # rectangular

_NOTHING: Mapping[Any, Any] = MappingProxyType({})


class Combination(NamedTuple):
    """One dtype for each dtype variable, and the chips that it is built for: a column of the op definition."""

    dtypes: Mapping[str, DType]
    socs: tuple[str, ...]
    position: Position = GENERATED
    formats: Mapping[str, str] = _NOTHING  # by format variable

    @property
    def values(self) -> dict[str, DType | str]:
        return {**self.dtypes, **self.formats}


class Tensor(NamedTuple):
    name: str
    dtype: str | DType  # a dtype variable, or a fixed dtype
    type: TensorType  # the declaration, with its shape
    format: str = "ND"  # a key of `base.cann.FORMATS`, or a format variable
    value_depend: Literal["required", "optional"] | None = None
    position: Position = GENERATED

    @property
    def presence(self) -> Presence:
        return self.type.presence

    def dtype_in(self, dtypes: Mapping[str, DType]) -> DType:
        return dtypes[self.dtype] if isinstance(self.dtype, str) else self.dtype

    def format_in(self, combination: Combination) -> str:
        return combination.formats.get(self.format, self.format)


class Attr(NamedTuple):
    name: str
    type: AttrType
    default: AttrValue | None = None  # a float is as written, not yet rounded to 32 bits
    length: int | None = None  # the 3 of `int[3]`
    required: bool = True  # false where there is a default, unless the spec says otherwise
    position: Position = GENERATED


class Value(NamedTuple):
    """One value of a parameter.

    `number` is the template argument, and what groups, instances and choices refer to. `name` is the user's constant,
    or else the vendor's name without its prefix (`ND`, `AIV_ONLY`) for a format or a kernel type. A value of a
    `datatype` parameter, or of one with `of`, has a `dtype` and no name.
    """

    number: int
    name: str | None = None
    dtype: DType | None = None
    position: Position = GENERATED

    def __str__(self) -> str:
        return str(self.name or self.dtype or self.number)


class Choice(NamedTuple):
    number: int
    condition: Source | None  # None is `else`


class Param(NamedTuple):
    name: str
    kind: ParamKind = "uint"
    values: tuple[Value, ...] = ()  # in declared order; empty for a `schedule`, until it is lowered
    bits: int = 8  # 1 for a bool, 64 for a key
    ctype: str = "uint32_t"  # `bool` for a bool, `typename` for a datatype
    of: str | None = None  # the dtype variable that it stands for, if any; for a `datatype`, its own name
    choose: tuple[Choice, ...] = ()
    position: Position = GENERATED
    tensor: str | None = None  # what a `datatype` with no `of`, or a native `format`, is bound to
    native: bool = False  # a `format` whose values are the vendor's formats, not the user's numbers

    @property
    def numbers(self) -> tuple[int, ...]:
        return tuple(value.number for value in self.values)


class Group(NamedTuple):
    """The product of some parameter values. A parameter that is not in `values` takes all its values."""

    values: Mapping[str, tuple[int, ...]] = _NOTHING
    kernel_type: str | None = None  # a key of `base.cann.KERNEL_TYPES`
    tiling_struct: str | None = None
    position: Position = GENERATED
    deterministic: bool | None = None

    def numbers(self, param: Param) -> tuple[int, ...]:
        return self.values.get(param.name) or param.numbers


class Rule(NamedTuple):
    """One branch of the dispatch. Exactly one of `kernel`, `code`, `dispatch` and `empty` is set."""

    when: Source | None = None
    setup: str = ""
    kernel: str | None = None
    construct: str = ""  # the constructor's arguments
    calls: tuple[str, ...] | None = None  # as in `Process()`; None for the default calls
    code: str | None = None
    dispatch: tuple[Rule, ...] = ()
    empty: str | None = None
    position: Position = GENERATED


class Entry(NamedTuple):
    """The entry point. Paths are below `op_kernel/`."""

    file: str
    key_header: str
    args: tuple[str, ...]  # one for each input, then each output
    borrows_key_header: bool = False
    includes: tuple[str, ...] = ()  # as written: `a/b.h` or `<cmath>`
    using: tuple[str, ...] = ()
    namespace: str | None = None
    kernel_type: str | None = None
    setup: str = ""
    position: Position = GENERATED
    trailing_args: tuple[str, ...] = ("workspace", "tiling")  # a shape buffer may come first
    before_includes: str = ""
    before: str = ""  # C++ at file scope, between `using` and the entry
    after: str = ""
    key_preamble: str = ""  # C++ in the key header, before the declaration
    macros: bool = False  # value names are `#define`s, not constants in a namespace


class Field(NamedTuple):
    name: str
    ctype: str  # `int64_t`, `float`, `bool`, or the name of a struct
    dtype: DType | None  # None for a struct
    extents: tuple[int, ...] = ()  # of an array
    value: Source | None = None
    position: Position = GENERATED

    @property
    def host_type(self) -> HostType:
        if self.dtype is not None and self.dtype.is_float:
            return "floats" if self.extents else "float"
        if self.extents:
            return "ints"
        return "bool" if self.ctype == "bool" else "int"


class Tiling(NamedTuple):
    """`style` says where the struct comes from.

    `fields`: generated into `header`. `header`: the user's `header`. `included`: the entry's includes. `host_macros`:
    the older form. `manual`: the user's C++ also registers and fetches it. `none`: the spec does not say.
    """

    struct: str
    style: Literal["fields", "header", "included", "host_macros", "manual", "none"] = "none"
    fields: tuple[Field, ...] = ()
    header: str | None = None  # below `op_kernel/`, for `fields` and `header`
    blocks: Source | None = None  # if set, every field has a value
    workspace: Source | None = None
    position: Position = GENERATED


class Instance(NamedTuple):
    """One explicit instantiation of a PTO kernel."""

    dtypes: Mapping[str, DType]
    params: Mapping[str, int]  # every parameter that is not a dtype's
    tile: tuple[int, int]
    valid: tuple[int, int]
    position: Position = GENERATED


class Range(NamedTuple):
    """Without an `axis`, `unique` and `sum` are of the whole tensor, and `sorted` is of each row, as in NumPy."""

    low: Source | None
    high: Source | None
    unique: bool = False
    sorted: bool = False
    sum: Source | None = None
    axis: int | None = None


class Case(NamedTuple):
    """An input is in `shapes`, in `inputs` or in neither. None is an absent tensor.

    For a `list` tensor, each of `shapes`, `inputs` and `expect` holds a tuple with one item for each member.
    """

    shapes: Mapping[str, tuple[Any, ...] | None] = _NOTHING
    inputs: Mapping[str, ArrayLiteral | None] = _NOTHING
    attrs: Mapping[str, AttrValue] = _NOTHING
    params: Mapping[str, int] = _NOTHING  # those that the spec gave among `attrs`
    dtypes: Mapping[str, tuple[DType, ...]] = _NOTHING  # a variable that is left out takes all its dtypes
    expect: Mapping[str, ArrayLiteral] = _NOTHING
    ranges: Mapping[str, Range] = _NOTHING
    position: Position = GENERATED


class Reference(NamedTuple):
    file: Path  # already joined to the spec's folder
    function: str
    position: Position = GENERATED


class ChipSettings(NamedTuple):
    """What the op definition says for a chip. None, and a key that `marked` lacks, are the generator's own choice.

    Tensors go by their `signature.tensor_labels`.
    """

    flags: Mapping[str, bool] | Literal["toolkit"] | None = None  # by the keys of `base.cann.CONFIG_FLAGS`
    info: Mapping[str, str] | None = None
    marked: Mapping[str, tuple[str, ...]] = _NOTHING  # the tensors with each of `base.cann.TENSOR_FLAGS`
    version: Mapping[str, int] = _NOTHING
    init_value: Mapping[str, int] = _NOTHING


class Definition(NamedTuple):
    own: ChipSettings = ChipSettings()
    chips: Mapping[str, ChipSettings] = _NOTHING  # those that differ
    common: str | None = None  # the chip whose signatures are the operator's own
    written: tuple[Combination, ...] = ()  # with `exact_order`: those of each group in turn, unmerged


class Build(NamedTuple):
    aclnn: str = "aclnn"
    tiling_folders: Mapping[str, str] = _NOTHING
    dependencies: tuple[str, ...] = ()
    disable_in_opp: bool = False
    host_cpu: bool = False
    auto_sync: bool | None = None
    options: tuple[str, ...] = ()
    simplified_key: str | None = None
    impl_mode: str | None = None


class Binaries(NamedTuple):
    """The files in one chip's `op_host/config/`. With no `files` there is no JSON, and with no mode no INI file."""

    files: Mapping[str, Combination] | None
    without: tuple[Mapping[str, tuple[DType | str, ...]], ...]
    match_modes: Mapping[str, Mapping[str, str]]  # by the JSON's key, then by tensor
    attrs: Mapping[str, tuple[str, object]] | None  # the JSON's type and value; with None, an empty list is left out
    modes: Mapping[str, str]
    simplified_key: str | None


class Spec(NamedTuple):
    """Mappings keep the order of the file."""

    op: str
    name: str
    doc: str
    socs: tuple[str, ...]
    backend: Backend
    dtypes: Mapping[str, tuple[DType, ...]]  # each variable's dtypes, by first appearance
    combinations: tuple[Combination, ...]  # at least one, even with no variable
    inputs: Mapping[str, Tensor]
    outputs: Mapping[str, Tensor]
    attrs: Mapping[str, Attr]
    require: tuple[Source, ...]
    params: Mapping[str, Param]
    select: tuple[Group, ...]  # at least one; `Group()` is every combination
    compute: Source | None
    entry: Entry
    dispatch: tuple[Rule, ...]
    tiling: Tiling
    sources: Path | None  # already joined to the spec's folder
    instances: tuple[Instance, ...]
    cases: tuple[Case, ...]
    ranges: Mapping[str, Range]
    reference: Reference | None
    tolerance: Mapping[DType, float]
    path: Path | None  # None for a spec that is in no file
    positions: Mapping[str, Position]  # of the top-level keys that were written
    scope: Scope
    formula: Formula | None  # `compute`, parsed
    graphs: Graphs
    document: Node  # as it was read
    declared: Mapping[str, Position] = _NOTHING  # where each of the spec's own names is first given
    keep: tuple[str, ...] = ()  # files of the operator's folder that are not to be generated
    warnings: tuple[Finding, ...] = ()
    waive: Mapping[str, Position] = _NOTHING  # rules of the CPU model that a hand-written kernel may break
    definition: Definition = Definition()
    build: Build = Build()
    binaries: Mapping[str, Binaries] = _NOTHING  # by chip
    entries: tuple[str, ...] = ()  # the files, beside this one, of all the specs that share the operator's folder
    origin: Path | None = None  # the folder that it was imported from, already joined to the spec's

    @property
    def generates_kernel(self) -> bool:
        return self.compute is not None and not self.dispatch

    @property
    def namespace(self) -> str:
        return self.entry.namespace or f"Ns{self.op}"

    @property
    def tensors(self) -> tuple[Tensor, ...]:
        """Inputs, then outputs. A tensor that is updated in place is there twice."""
        return (*self.inputs.values(), *self.outputs.values())

    @property
    def sized_by_data(self) -> tuple[str, ...]:
        """The outputs that have such an extent."""
        trimmed = {
            name for each in self.graphs.traces for name, root in each.graph.outputs.items() if root.op == "trim"
        }
        return tuple(
            name for name, tensor in self.outputs.items() if name in trimmed or tensor.type.bounded is not None
        )

    def graph(
        self,
        dtypes: Mapping[str, DType],
        params: Mapping[str, int] = _NOTHING,
        decisions: Mapping[Host, bool] = _NOTHING,
    ) -> Graph:
        """`formula.trace.trace`, cached. Every graph of a spec is made of the nodes in `graphs.nodes`."""
        return self.graphs.get(dtypes, params, decisions)

    def position(self, key: str = "op") -> Position:
        return self.positions.get(key) or self.positions["op"]
