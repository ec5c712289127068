"""Everything that a formula has to store, each fused into its own iteration space."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import BOOL
from ascendgen.base.errors import SpecError
from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Tensor, walk
from ascendgen.formula.ops import family
from ascendgen.ir.access import Access, GlobalTensor, TensorKind, View, ViewStep
from ascendgen.ir.stage import Space, Store
from ascendgen.ir.symbols import ORDINALS, Symbols, camel
from ascendgen.ir.values import Load, Role, Value, Values, below
from ascendgen.lower.bodies import Result
from ascendgen.lower.folds import Folds
from ascendgen.lower.fuse import Fuser
from ascendgen.lower.overlap import Overlap
from ascendgen.lower.pieces import Pieces
from ascendgen.lower.reshapes import only_splits
from ascendgen.lower.rewriting import named_like
from ascendgen.lower.scatters import Scatters
from ascendgen.lower.spills import is_elementwise, spills
from ascendgen.lower.writes import WRITES, Chains, region_view, unshaped
from ascendgen.spec.model import Spec
from ascendgen.targets import Chip

# Each store has a plan in the tiling data, which could not hold this many.
_MOST_STORES = 500

_KINDS = {"view": "slice", "map": "term", "contract": "product", "scatter": "part"}


class Job(NamedTuple):
    """One store, before it is put in a stage."""

    space: Space
    store: Store
    loads: tuple[Load, ...]
    original: Tensor
    cause: Tensor  # the write, or the whole tensor, that it stores for


class _Pending(NamedTuple):
    name: str
    target: Access
    node: Tensor
    cause: Tensor
    is_by_index: bool = False  # `node` is then the write, and `target` its region
    column: tuple[int, int] | None = None


class Jobs:
    """What a `deferred` write or output stores is computed into the workspace first, as it overwrites what it reads."""

    def __init__(
        self,
        spec: Spec,
        values: Values,
        outputs: Mapping[str, Tensor],
        chips: Sequence[Chip],
        chains: Chains,
        overlap: Overlap,
        deferred: Collection[Tensor],
    ) -> None:
        self.jobs: list[Job] = []
        self.spilled: dict[Tensor, GlobalTensor] = {}
        self.reasons: dict[str, str] = {}  # for each tensor in the workspace
        self.folds = Folds(values, chips)
        self._spec = spec
        self._nodes = values.nodes
        self._symbols = Symbols(map(camel, [*spec.inputs, *spec.outputs]))
        self._pending: deque[_Pending] = deque()
        self._values = values
        self._chains = chains
        self._deferred = deferred
        self._versions: dict[Tensor, GlobalTensor] = {}
        self.workspace: dict[GlobalTensor, Host] = {}
        self._uses = Counter(arg for node in walk(outputs.values()) for arg in node.args)
        spilled = spills(outputs.values())
        self._pieces = Pieces(values.nodes, spilled)
        self._fuser = Fuser(values, self.folds, overlap, spilled, self._tensor_of)
        self._strided = [name for name, tensor in spec.inputs.items() if tensor.type.strided]
        self._scatters = Scatters(values, self._fuser, self._strided, self._spill_copy)
        for name, node in outputs.items():
            if chains.outputs.get(unshaped(node)) == name:
                self._version(unshaped(node))
            else:
                target = Access(self._tensor(name, "output", node), View.of(node.shape))
                self._store(_Pending(name, target, node, node))
        while self._pending:
            self._fuse(self._pending.popleft())

    def _tensor(self, name: str, kind: TensorKind, node: Tensor) -> GlobalTensor:
        declared = self._spec.outputs[name] if kind == "output" else None
        source = node
        while family(source) in ("view", "gather", "scatter") or source.op == "sort":
            source = source.args[0]
        if declared is None and source.op == "input":
            declared = self._spec.inputs[str(source.detail)]
        ctype = declared.dtype if declared and isinstance(declared.dtype, str) else node.dtype.ctype
        return GlobalTensor(name, kind, node.dtype, "uint8_t" if node.dtype == BOOL else ctype)

    def _tensor_of(self, node: Tensor, reason: str) -> GlobalTensor:
        if node.op == "input":
            return self._tensor(str(node.detail), "input", node)
        if node.op in WRITES:
            return self._version(node)
        return self._spill(node, reason, self._nodes.names.get(node, ""))

    def _spill(self, node: Tensor, reason: str, name: str, ctype: str = "") -> GlobalTensor:
        if node not in self.spilled:
            wishes = (name, camel("new", name)) if name else (self._described(node),)
            tensor = self._tensor(self._symbols.fresh(*wishes), "workspace", node)
            tensor = self.spilled[node] = tensor._replace(ctype=ctype or tensor.ctype)
            self.reasons[tensor.name], self.workspace[tensor] = reason, node.shape
            self._pending.append(_Pending(tensor.name, Access(tensor, View.of(node.shape)), node, node))
        return self.spilled[node]

    def _spill_copy(self, node: Tensor, reason: str) -> GlobalTensor:
        """Even of a tensor that is in memory already."""
        return self._spill(node, reason, "" if node.op == "input" else self._nodes.names.get(node, ""))

    def _version(self, write: Tensor) -> GlobalTensor:
        """The tensor that holds what a write gives."""
        if write in self._versions:
            return self._versions[write]
        first, *_ = chain = self._chains.chains[write]
        start = first.args[0]
        if output := self._chains.outputs.get(chain[-1]):
            home = self._tensor(output, "output", first)
        else:
            name = self._nodes.names.get(chain[-1]) or self._described(first)
            home = self._tensor(self._symbols.fresh(name, camel("new", name)), "workspace", first)
            self.reasons[home.name], self.workspace[home] = "parts of it are written by themselves", first.shape
        self._versions |= {each: home._replace(version=place) for place, each in enumerate(chain, 1)}
        if (unshaped(start).op, unshaped(start).detail) != ("input", output):
            self._pending.append(_Pending(home.name, Access(home, View.of(start.shape)), start, first))
        for each in chain:
            target = Access(self._versions[each], region_view(self._nodes, each))
            if each.op == "scatter":
                self._pending.append(_Pending(camel(home.name, "part"), target, each, each, is_by_index=True))
            else:
                self._store(_Pending(camel(home.name, "part"), target, each.args[-1], each))
        return self._versions[write]

    def _store(self, pending: _Pending) -> None:
        if pending.cause in self._deferred:
            load = self._computed_first(pending.node, pending.target.tensor, View.of(pending.node.shape))
            self._add(pending, Space(pending.node.shape), load, Role.PARALLEL)
        else:
            self._pending.append(pending)

    def _computed_first(self, node: Tensor, target: GlobalTensor, view: View) -> Load:
        reason = f"`{target.name}` is updated in place, and its old value is still to be read elsewhere"
        ctype = target.ctype if node.dtype == target.dtype else ""
        source = self._spill(node, reason, camel("new", target.name), ctype)
        return self._values.make(Load, node.dtype, Role.PARALLEL, Access(source, view))

    def _described(self, node: Tensor) -> str:
        """By what it does, and to what."""
        while node.op == "cast":
            node = node.args[0]
        names = (str(each.detail) if each.op == "input" else self._nodes.names.get(each) for each in _firsts(node))
        operand = next(filter(None, names), "")
        if family(node) == "gather" or node.op == "concatenate":
            return camel("gathered" if family(node) == "gather" else "joined", operand)
        return camel(operand, _KINDS.get(family(node), node.op))

    def _fuse(self, pending: _Pending) -> None:
        inner, casts = _below_casts(pending.node)
        target = pending.target
        if pending.is_by_index:
            space, value, target = self._scatters.fused(pending.node, target, pending.node in self._deferred)
            self._add(pending._replace(target=target), space, value, space.roles)
        elif view := self._undoing(inner, target.view):
            node = self._recast(inner.args[0], casts)
            self._pending.appendleft(pending._replace(target=target._replace(view=view), node=node))
        elif columns := self._pieces.columns(pending.node):
            self._pending.extendleft(reversed(list(self._columns(pending, columns))))
        elif inner.op == "concatenate" and (not target.view.steps or self._uses[inner] <= 1):
            self._pending.extendleft(reversed(list(self._parts(pending, inner, casts))))
        elif inner.op != "reshape" and (node := self._pieces.for_storing(pending.node)) is not pending.node:
            self._pending.appendleft(pending._replace(node=node))
        else:
            has_strides = target.tensor.kind != "workspace" and target.tensor.name in self._strided
            space, value, over = self._fuser.fuse(pending.node, is_dense=not (target.view.steps or has_strides))
            if Role.REPEATED in space.roles:
                outcomes = (
                    each.detail for each in walk([pending.node], lambda node: node.args if is_elementwise(node) else ())
                )
                result = next(each for each in outcomes if isinstance(each, Result))
                pending = pending._replace(target=target._replace(view=result.view))
            self._add(pending, space, value, over)

    def _undoing(self, node: Tensor, target: View) -> View | None:
        """Where to store the operand of a view, in place of reading it through that view."""
        if node.op == "reshape" and not target.steps:  # dense memory has no shape
            return View.of(node.args[0].shape)
        if node.op == "reshape" and only_splits(target.shape, node.args[0].shape):
            return target.then(node.args[0].shape, ViewStep("Split", (node.args[0].shape,)))
        if node.op == "transpose" and self._pieces.minds_its_order(node.args[0]):
            return target.then(node.args[0].shape, ViewStep("Untranspose", node.hosts))
        return None

    def _add(self, pending: _Pending, space: Space, value: Value, over: Role) -> None:
        loads = tuple(each for each in below([value]) if isinstance(each, Load))
        column = (
            pending.column if pending.target.view.steps[-1:] and pending.target.view.steps[-1].method == "At" else None
        )
        store = Store(pending.name, pending.target, value, over, column)
        self.jobs.append(Job(space, store, loads, pending.node, pending.cause))
        if len(self.jobs) + len(self._pending) > _MOST_STORES:
            message = f"this formula stores more than {_MOST_STORES} results and parts, and their plans would not fit"
            raise SpecError.at(self._spec.position("compute"), message, "split it into several operators")

    def _recast(self, node: Tensor, casts: Sequence[Tensor]) -> Tensor:
        for cast in casts:
            node = named_like(self._nodes, cast, self._nodes.tensor("cast", cast.dtype, node.shape, (node,), (), True))
        return node

    def _parts(self, pending: _Pending, joined: Tensor, casts: Sequence[Tensor]) -> Iterator[_Pending]:
        """The parts of a concatenation are stored one by one, each in its slice of the target."""
        nodes, axis, target = self._nodes, joined.hosts[0], pending.target
        start = host.const(nodes, 0)
        for place, part in enumerate(joined.args):
            length = shapes.item(nodes, part.shape, axis)
            view = target.view.then(part.shape, ViewStep("Slice", (axis, start, length, host.const(nodes, 1))))
            name = _part_name(target, place, "part")
            yield _Pending(name, target._replace(view=view), self._recast(part, casts), pending.cause)
            start = host.apply(nodes, "add", start, length)

    def _columns(self, pending: _Pending, columns: Sequence[Tensor]) -> Iterator[_Pending]:
        nodes, target = self._nodes, pending.target
        for place, column in enumerate(columns):
            view = target.view.then(column.shape, ViewStep("At", (host.const(nodes, -1), host.const(nodes, place))))
            name, own = _part_name(target, place, "column"), target._replace(view=view)
            yield _Pending(name, own, column, pending.cause, column=(place, len(columns)))


def _part_name(target: Access, place: int, kind: str) -> str:
    return camel(target.tensor.name, ORDINALS[place] if place < len(ORDINALS) else "later", kind)


def _below_casts(node: Tensor) -> tuple[Tensor, list[Tensor]]:
    casts: list[Tensor] = []
    while node.op == "cast":
        casts.insert(0, node)
        node = node.args[0]
    return node, casts


def _firsts(node: Tensor) -> Iterator[Tensor]:
    """Its first operand that is a tensor, and that one's, and so on."""
    while operand := next((arg for arg in node.args if arg.op != "scalar"), None):
        yield (node := operand)
