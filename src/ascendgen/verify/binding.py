"""What the host makes of a call before it sees any element: attributes, extents, parameters and output shapes.

`bind` raises CallError for whatever the generated host code would refuse. It needs no data, and no NumPy.
"""

from __future__ import annotations

import itertools
import numbers
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ascendgen.base.cann import SOCS
from ascendgen.base.dtypes import FLOAT32, DType
from ascendgen.base.errors import CallError
from ascendgen.base.source import Source
from ascendgen.formula import host_values
from ascendgen.formula.graph import Graph, Host, HostType, Nodes
from ascendgen.formula.host_values import MAX_OUTPUT_RANK, Evaluator, Refusal, Shape
from ascendgen.formula.scope import MAX_RANK, Run, TensorType
from ascendgen.formula.trace import declared_shape, trace_expression
from ascendgen.lower.pto.shapes import serves
from ascendgen.spec.model import Attr, AttrValue, Instance, Param, Spec
from ascendgen.targets.chips import CHIPS

# By tensor: a shape, None for an absent tensor, or a tuple of shapes for a list.
Shapes = Mapping[str, Any]
_Leaves = dict[tuple[str, str], Any]

_TRACED: WeakKeyDictionary[Nodes, dict[object, Any]] = WeakKeyDictionary()


class Call(NamedTuple):
    dtypes: Mapping[str, DType]
    attrs: Mapping[str, AttrValue]  # all of them; a float is rounded to 32 bits
    params: Mapping[str, int]  # all but schedules and `datatype`s; one that nothing decides has its first value
    shapes: Shapes
    output_shapes: Shapes  # leaves out what neither the formula nor a declaration gives
    members: tuple[Evaluator, ...]  # the host's values, for each member of the lists; one, if there are no lists
    graph: Graph | None


class Rejected(CallError):
    """For a search that wants to do better: how many conditions had `passed`, and the one that then `failed`."""

    def __init__(self, message: str, passed: int = 0, failed: tuple[Host, Evaluator] | None = None) -> None:
        super().__init__(message)
        self.passed = passed
        self.failed = failed


def traced(spec: Spec, source: Source, type: HostType) -> Host:
    known = _TRACED.setdefault(spec.graphs.nodes, {})
    if (source, type) not in known:
        known[source, type] = trace_expression(spec.scope, source, spec.graphs.nodes, type)
    node: Host = known[source, type]
    return node


def _declared(spec: Spec, name: str) -> Host | None:
    known = _TRACED.setdefault(spec.graphs.nodes, {})
    if name not in known:
        known[name] = declared_shape(spec.scope, name, spec.graphs.nodes)
    node: Host | None = known[name]
    return node


def bind(
    spec: Spec,
    dtypes: Mapping[str, DType],
    shapes: Shapes,
    attrs: Mapping[str, Any],
    params: Mapping[str, Any] | None = None,
    soc: str | None = None,
) -> Call:
    """`attrs` may also hold the parameters that have no `choose`. An optional input that is left out is absent."""
    given = {**attrs, **(params or {})}
    values = _attrs(spec, given)
    chip = next((CHIPS[name] for name in (soc, *spec.socs) if name in CHIPS), CHIPS[SOCS[0]])
    common: _Leaves = {("attr", name): value for name, value in values.items()}
    common |= {("dtype", name): dtype for name, dtype in dtypes.items()}
    common |= {("soc", "cores"): chip.cores, ("soc", "ub_bytes"): chip.ub_bytes}
    shapes = {name: shapes.get(name) for name in spec.inputs}
    members = [common | _extents(spec, member) for member in member_views(spec, shapes)]

    numbers = {name: _number(spec.params[name], value) for name, value in given.items() if name not in spec.attrs}
    instance = _instance(spec, dtypes, shapes, numbers)
    numbers = {**(instance.params if instance else {}), **numbers}
    progress = _Progress(spec)
    with progress.explaining():
        chosen = [_decide(spec, dtypes, numbers, leaves) for leaves in members]
        hosts = tuple(map(Evaluator, members))
        for host, source in itertools.product(hosts, spec.require):
            progress.test(host, traced(spec, source, "bool"), f"{spec.op} requires `{source.text.strip()}`")
        if isinstance(decided := chosen[0], str) or any(each != decided for each in chosen):
            problem = decided if isinstance(decided, str) else "the members of the lists choose different variants"
            raise Rejected(problem, progress.passed)
        computable = spec.formula is not None and all(dtype.kind != "opaque" for dtype in dtypes.values())
        graph = spec.graph(dtypes, decided) if computable else None
        for host, step in itertools.product(hosts, graph.checks.args if graph else ()):
            progress.test(host, step)
        outputs = dict(_output_shapes(spec, graph, hosts))
    return Call(dtypes, values, decided, shapes, outputs, hosts, graph)


class _Progress:
    def __init__(self, spec: Spec) -> None:
        self.passed = 0
        self._origins = spec.graphs.nodes.origins
        self._host: Evaluator | None = None

    def test(self, host: Evaluator, node: Host, message_if_false: str = "") -> None:
        self._host = host
        if not host(node) and message_if_false:
            raise Rejected(message_if_false, self.passed, (node, host))
        self.passed += 1

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            node = refusal.node
            message = f"{refusal}, in `{self._origins[node].statement}`" if node in self._origins else str(refusal)
            raise Rejected(message, self.passed, (node, self._host) if node and self._host else None) from None


def member_views(spec: Spec, tensors: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The inputs as each run of the formula sees them: with one member in place of each list."""
    lists = [name for name, tensor in spec.inputs.items() if tensor.presence == "list"]
    for name, tensor in spec.inputs.items():
        if tensors.get(name) is None and tensor.presence != "optional":
            raise Rejected(f"the input `{name}` is missing")
    lengths = {len(tensors[name]) for name in lists}
    if len(lengths) > 1 or 0 in lengths:
        counts = ", ".join(f"`{name}` has {len(tensors[name])}" for name in lists)
        raise Rejected(f"the lists must have one length, of at least 1, but {counts}")
    return [{**tensors, **{name: tensors[name][at] for name in lists}} for at in range(max(lengths, default=1))]


def _extents(spec: Spec, shapes: Mapping[str, Shape | None]) -> _Leaves:
    leaves: _Leaves = {}
    for name, tensor in spec.inputs.items():
        shape = shapes[name]
        leaves["absent", name] = shape is None
        if shape is None:
            continue
        if len(shape) > MAX_RANK:
            raise Rejected(f"`{name}` has {len(shape)} axes, and the limit is {MAX_RANK}")
        leaves["shape", name] = shape = tuple(shape)
        if problem := match_shape(tensor.type, shape, leaves):
            declared = tensor.type.shape_text
            raise Rejected(f"`{name}` has shape {list(shape)}, which does not match {declared}: {problem}", -1)
    return leaves


def match_shape(declared: TensorType, shape: Shape, leaves: _Leaves) -> str | None:
    """Adds the extents and runs that `shape` gives to `leaves`, or says why it cannot."""
    if declared.shape is None:
        return None
    has_run = any(isinstance(axis, Run) for axis in declared.shape)
    fixed = len(declared.shape) - has_run
    if len(shape) < fixed or (len(shape) > fixed and not has_run):
        return f"it needs {'at least ' * has_run}{fixed} axes"
    at = 0
    for axis in declared.shape:
        if isinstance(axis, Run):
            run = shape[at : at + len(shape) - fixed]
            if leaves.setdefault(("run", axis.name), run) != run:
                return f"`{axis.name}` is already {list(leaves['run', axis.name])}"
            at += len(run)
            continue
        wanted = leaves.setdefault(("extent", axis), shape[at]) if isinstance(axis, str) else axis
        if shape[at] != wanted:
            return f"`{axis}` is already {wanted}" if isinstance(axis, str) else f"axis {at} must be {wanted}"
        at += 1
    return None


def _attrs(spec: Spec, given: Mapping[str, Any]) -> dict[str, AttrValue]:
    free = [name for name, param in spec.params.items() if is_free(param)]
    for name in given:
        if name not in spec.attrs and name not in free:
            reason = "is decided by the call" if name in spec.params else f"is not an attribute of {spec.op}"
            raise Rejected(f"`{name}` {reason}; it takes {', '.join([*spec.attrs, *free]) or 'none'}")
    values = {}
    for name, attr in spec.attrs.items():
        value = attr.default if given.get(name) is None else given[name]
        if value is None:
            raise Rejected(f"the attribute `{name}` is missing, and has no default")
        values[name] = _typed(attr, attr.type, value.tolist() if hasattr(value, "tolist") else value)
    return values


def _typed(attr: Attr, type: str, value: Any) -> AttrValue:
    if type.endswith("[]"):
        members = value if isinstance(value, Sequence) and not isinstance(value, str) else [value]
        if attr.length not in (None, len(members)):
            raise Rejected(f"`{attr.name}` must have {attr.length} members, not {len(members)}")
        return tuple(_typed(attr._replace(length=None), type[:-2], member) for member in members)
    if type == "float" and isinstance(value, numbers.Real):
        return host_values.convert(float(value), FLOAT32)
    if type == "int" and isinstance(value, numbers.Integral) and -(2**63) <= int(value) < 2**63:
        return int(value)
    if type == "bool" and value in (False, True):
        return bool(value)
    if type == "str" and isinstance(value, str):
        return value
    raise Rejected(f"`{attr.name}` is declared `{attr.type}`, and cannot be {value!r}")


def is_free(param: Param) -> bool:
    """Whether neither the call's dtypes nor a `choose` decides it."""
    return not (param.choose or param.of) and param.kind not in ("datatype", "schedule")


def _number(param: Param, given: Any) -> int:
    for value in param.values:
        if given == (value.name if isinstance(given, str) else value.number):
            return value.number
    raise Rejected(f"`{param.name}` has no value {given!r}")


def _instance(spec: Spec, dtypes: Mapping[str, DType], shapes: Shapes, params: Mapping[str, int]) -> Instance | None:
    for instance in spec.instances:
        agrees = instance.dtypes == dtypes and all(instance.params.get(name) == params[name] for name in params)
        if agrees and None not in shapes.values() and serves(spec, instance, shapes):
            return instance
    return None


def _decide(spec: Spec, dtypes: Mapping[str, DType], given: Mapping[str, int], leaves: _Leaves) -> dict[str, int] | str:
    """Every parameter's number, which is also added to `leaves`; or else why there is no such variant."""
    params = [spec.params[name] for name in spec.scope.params if spec.params[name].values]
    decided = dict(given)
    for param in params:
        if param.of:
            decided[param.name] = next(value.number for value in param.values if value.dtype == dtypes[param.of])
        leaves["param", param.name] = decided.get(param.name, param.numbers[0])
    for param in params:
        if param.choose:
            host = Evaluator(leaves)
            holding = (number for number, test in param.choose if test is None or host(traced(spec, test, "bool")))
            if (number := next(holding, None)) is None:
                return f"no condition under `choose` of `{param.name}` holds"
            leaves["param", param.name] = decided[param.name] = number
    for group in spec.select:
        if all(decided[param.name] in group.numbers(param) for param in params if param.name in decided):
            numbers = {param.name: decided.get(param.name, min(group.numbers(param))) for param in params}
            leaves.update({("param", name): number for name, number in numbers.items()})
            return numbers
    return f"no variant is built for {', '.join(f'{name} = {number}' for name, number in decided.items())}"


def _output_shapes(spec: Spec, graph: Graph | None, hosts: Sequence[Evaluator]) -> Iterator[tuple[str, Any]]:
    for name, tensor in spec.outputs.items():
        if node := graph.outputs[name].shape if graph else _declared(spec, name):
            shapes = tuple(host(node) for host in hosts)
            for shape in shapes:
                host_values.compute("size", None, [shape])
                if len(shape) > MAX_OUTPUT_RANK:
                    raise Refusal(f"`{name}` would have more than {MAX_OUTPUT_RANK} axes")
            yield name, shapes if tensor.presence == "list" else shapes[0]
