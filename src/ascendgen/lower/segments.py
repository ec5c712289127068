"""The parts of a formula that lie between loops or in them. Each is staged as an operator of its own.

What one segment stores, the next reads as an input. `places` says where these tensors really are.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence

from ascendgen.base.dtypes import BOOL
from ascendgen.formula import host, shapes, tensors
from ascendgen.formula.graph import Graph, Host, Tensor, walk
from ascendgen.formula.ops import family
from ascendgen.formula.scope import TensorType
from ascendgen.ir.access import GlobalTensor, TensorKind
from ascendgen.ir.loop import Loop, Place, TripIndex, Turn, memory_at
from ascendgen.ir.stage import Stage, Stages
from ascendgen.ir.symbols import Symbols, camel
from ascendgen.ir.values import Values
from ascendgen.lower.order import stage_formula
from ascendgen.lower.rewriting import named_like, placed_like
from ascendgen.lower.trips import slice_of, slicing, stays_within
from ascendgen.lower.writes import unshaped
from ascendgen.spec import model
from ascendgen.targets import Chip

Results = dict[str, Tensor]  # by the name of the tensor that each is stored in
_TURN_STEP = 512  # elements, so that both tensors of a pair start on a cache line


class Segments:
    def __init__(self, spec: model.Spec, graph: Graph, values: Values, chips: Sequence[Chip]) -> None:
        self.nodes = graph.nodes
        self._spec = spec
        self._graph = graph
        self._values = values
        self._chips = chips
        self._stages: list[Stage] = []
        self._counters: list[str] = []
        self._numbers = itertools.count()
        self._checks: list[Host] = []
        self._workspace: dict[GlobalTensor, Host] = {}
        self._places: dict[str, Place] = {}
        self._symbols = Symbols(map(camel, [*spec.inputs, *spec.outputs]))

    def staged(self) -> Stages:
        """The main stage is the last that writes an output."""
        writes_output = [
            any(self._memory(store.target.tensor).kind == "output" for store in stage.stores) for stage in self._stages
        ]
        main = max(range(len(self._stages)), key=lambda place: (writes_output[place], place))
        symbols = Symbols()
        stages = [
            stage._replace(name="", reasons=()) if place == main else stage._replace(name=symbols.fresh(stage.name))
            for place, stage in enumerate(self._stages)
        ]
        checks = self.nodes.host("checks", "bool", *dict.fromkeys(self._checks))
        return Stages(tuple(stages), self._workspace, checks, self._places)

    def loop(self, trips: Host, depth: int) -> Loop:
        """The next, which lies within `depth` others."""
        if depth == len(self._counters):
            self._counters.append(self._symbols.fresh("innerTrip" if depth else "trip"))
        if trips.args:
            self.nodes.names.setdefault(trips, "trips")
        return Loop(self._counters[depth], trips, next(self._numbers))

    def read(self, name: str, like: Tensor, shape: Host | None = None) -> Tensor:
        return placed_like(self.nodes, like, self.nodes.tensor("input", like.dtype, shape or like.shape, detail=name))

    def reserve(self, node: Tensor, *wishes: str) -> str:
        """Room in the workspace for a tensor like `node`."""
        name = self._symbols.fresh(*wishes)
        self._places[name] = tensor = GlobalTensor(name, "workspace", node.dtype, self._ctype(node))
        self._workspace[tensor] = node.shape
        return name

    def reserve_pair(self, node: Tensor, loop: Loop, *wishes: str) -> list[str]:
        """Two that take turns. The names are of the start, of what a trip reads and writes, and of the end."""
        nodes, name = self.nodes, self.reserve(node, *wishes)
        pair = memory_at(self._places[name])
        stride = host.apply(nodes, "align_up", shapes.size(nodes, node.shape), _TURN_STEP)
        nodes.names.setdefault(stride, camel(name, "stride"))
        self._workspace[pair] = host.pack(nodes, 2, stride)
        zero, one = host.const(nodes, 0), host.const(nodes, 1)
        self._places[name] = Turn(pair, TripIndex(zero, ((loop.counter, one),)), stride)
        return [
            self._alias(pair, "first", name),
            name,
            self._alias(Turn(pair, TripIndex(one, ((loop.counter, one),)), stride), "new", name),
            self._alias(Turn(pair, TripIndex(loop.trips), stride), "last", name),
        ]

    def keep_output(self, name: str, node: Tensor) -> None:
        """Later segments read `name` from the output."""
        self._places[name] = self._declared(name, "output", node)

    def add(self, results: Results, loops: tuple[Loop, ...], reason: str) -> None:
        """Stages that store `results`, which no loop is left in."""
        results = {name: node for name, node in results.items() if (node.op, node.detail) != ("input", name)}
        late: Results = {}
        for name, node in list(results.items()):
            if self.writes_a_slice(name, results, loops):
                whole, values = node.args[0], node.args[-1]
                if is_read(whole, (*(each for each in results.values() if each is not node), values)):
                    aside = self.reserve(values, camel(name, "slice"))
                    results[aside], values = values, self.read(aside, values)
                    late |= self._slice_written(node, values)
                else:
                    results |= self._slice_written(node, values)
                del results[name]
        for part in filter(None, (results, late)):
            outputs = dict(zip(part, self.rewritten(part.values(), self.slice_read), strict=True))
            graph = self._graph._replace(outputs=outputs)
            self.append(stage_formula(self.operator(outputs), graph, self._values, self._chips), loops, reason)

    def append(self, staged: Stages, loops: tuple[Loop, ...], reason: str) -> None:
        for place, stage in enumerate(staged.stages):
            waits = stage.waits or (place == 0 and bool(self._stages or loops))
            name, reasons = stage.name or stage.stores[0].name, stage.reasons or (reason,)
            self._stages.append(stage._replace(name=name, waits=waits, reasons=reasons, loops=loops))
        self._workspace |= staged.workspace
        self._checks += staged.checks.args
        for tensor in staged.workspace:
            self._symbols.fresh(tensor.name)

    def operator(self, outputs: Results) -> model.Spec:
        """One that has these outputs, and every other tensor so far as an input, so that no name is used twice."""
        spec = self._spec
        declared = {**spec.outputs, **spec.inputs}
        for name, place in ({tensor.name: tensor for tensor in self._workspace} | self._places).items():
            declared.setdefault(name, self._declaration(name, memory_at(place)))
        read = {node.detail for node in walk(outputs.values()) if node.op == "input"}
        return spec._replace(
            inputs={name: each for name, each in declared.items() if name in read or name not in outputs},
            outputs={name: spec.outputs.get(name) or declared[name] for name in outputs},
        )

    def rewritten(self, roots: Iterable[Tensor], change: Callable[[Tensor], Tensor | None]) -> list[Tensor]:
        """`change` sees each node before its operands, and what it gives is not looked into."""
        roots, new = list(roots), dict[Tensor, Tensor]()

        def operands(node: Tensor) -> Sequence[Tensor]:
            if (changed := change(node)) is None:
                return node.args
            new[node] = changed
            return ()

        for node in walk(roots, operands):
            if node not in new:
                args = tuple(new[arg] for arg in node.args)
                made = self.nodes.tensor(node.op, node.dtype, node.shape, args, node.hosts, node.detail)
                new[node] = named_like(self.nodes, node, made)
        return [new[root] for root in roots]

    def writes_a_slice(self, name: str, results: Mapping[str, Tensor], loops: Sequence[Loop]) -> bool:
        """Whether a result is `name[i] = ...`, and nothing else needs what that gives."""
        node = results[name]
        if node.op != "scatter" or (node.args[0].op, node.args[0].detail) != ("input", name):
            return False
        index, extent = slicing(self.nodes, node), shapes.item(self.nodes, node.args[1].shape, node.hosts[0])
        others = (each for other, each in results.items() if other != name)
        return index is not None and stays_within(index, extent, loops) and not is_read(node, others)

    def slice_read(self, node: Tensor) -> Tensor | None:
        """`x[i]`, where x is dense memory, as a view of a tensor that starts at the slice."""
        if node.op != "take" or not slicing(self.nodes, node) or (source := unshaped(node.args[0])).op != "input":
            return None
        declared = self._spec.inputs.get(str(source.detail))
        return None if declared and declared.type.strided else self._slice(node)[1]

    def _slice_written(self, write: Tensor, values: Tensor) -> Results:
        moved, region = self._slice(write)
        if region is not moved:
            update = self.nodes.tensor("update", moved.dtype, moved.shape, (moved, region, values))
            values = placed_like(self.nodes, write, update)
        return {str(moved.detail): values}

    def _slice(self, node: Tensor) -> tuple[Tensor, Tensor]:
        """A tensor that starts at the slice that `node` reads or writes, and the slice as a view of it."""
        nodes, (axis,), shape, source = self.nodes, node.hosts, node.args[0].shape, unshaped(node.args[0])
        index, name = slicing(nodes, node), str(source.detail)
        assert index is not None
        whole = self._places.get(name) or self._declared(name, "input" if node.op == "take" else "output", source)
        place = slice_of(nodes, whole, shape, axis, index)
        known = (other for other, each in self._places.items() if each == place and node.op == "take")
        name = next(known, "") or self._alias(place, name, "slice")
        nodes.names.setdefault(place.stride, camel(name, "stride"))
        if axis.value == 0 or shapes.static_rank(shape) == -axis.value:
            moved = self.read(name, node, shapes.spliced(nodes, shape, axis, host.pack(nodes)))
            return moved, moved
        # The host plans it also for a loop of no trips, along an empty axis.
        extent = host.pack(nodes, host.apply(nodes, "maximum", place.extent, 1))
        moved = self.read(name, node, shapes.spliced(nodes, shape, axis, extent))
        return moved, named_like(nodes, node, tensors.along(nodes, moved, axis.value, "int", 0))

    def _alias(self, place: Place, *words: str) -> str:
        name = self._symbols.fresh(camel(*words))
        self._places[name] = place
        return name

    def _memory(self, tensor: GlobalTensor) -> GlobalTensor:
        return tensor if tensor.kind == "workspace" else memory_at(self._places.get(tensor.name, tensor))

    def _declared(self, name: str, kind: TensorKind, node: Tensor) -> GlobalTensor:
        dtype = (self._spec.inputs if kind == "input" else self._spec.outputs)[name].dtype
        ctype = dtype if isinstance(dtype, str) else dtype.ctype
        return GlobalTensor(name, kind, node.dtype, "uint8_t" if node.dtype == BOOL else ctype)

    def _ctype(self, node: Tensor) -> str:
        """What is only moved keeps its dtype variable."""
        source = node
        while family(source) in ("view", "gather", "scatter"):
            source = source.args[0]
        if source.op == "input":
            name = str(source.detail)
            return memory_at(self._places.get(name) or self._declared(name, "input", source)).ctype
        return "uint8_t" if node.dtype == BOOL else node.dtype.ctype

    def _declaration(self, name: str, tensor: GlobalTensor) -> model.Tensor:
        dtype = tensor.ctype if tensor.ctype in self._spec.dtypes else tensor.dtype
        return model.Tensor(name, dtype, TensorType("required", str(dtype), None, self._spec.position("compute")))


def is_read(node: Tensor, roots: Iterable[Tensor]) -> bool:
    return any(each is node for each in walk(roots))
