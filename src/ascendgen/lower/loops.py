"""A formula with loops as stages, some of which run once for each trip.

A loop's body is an operator whose inputs and outputs are the carried tensors. One that the body only writes parts of
stays where it is, and any other is a pair that take turns, so that no trip copies anything. What is the same on every
trip is computed before the loop.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from ascendgen.base.dtypes import INT32
from ascendgen.formula import host, ops, tensors
from ascendgen.formula.graph import Graph, Tensor, walk
from ascendgen.formula.ops import family
from ascendgen.ir.loop import Loop
from ascendgen.ir.stage import Stages
from ascendgen.ir.symbols import camel
from ascendgen.ir.values import Values
from ascendgen.lower.order import stage_formula
from ascendgen.lower.segments import Results, Segments
from ascendgen.lower.spills import is_elementwise
from ascendgen.lower.trips import counter_of
from ascendgen.lower.views import VIEWS
from ascendgen.lower.writes import WRITES, unshaped
from ascendgen.spec.model import Spec
from ascendgen.targets import Chip


def stage_loops(spec: Spec, graph: Graph, values: Values, chips: Sequence[Chip]) -> Stages:
    if _next_loop(graph.outputs.values()) is None:
        return stage_formula(spec, graph, values, chips)
    segments = Segments(spec, graph, values, chips)
    updated = {name for name in spec.outputs if name in spec.inputs and not spec.inputs[name].type.strided}
    unset = {name for name in spec.outputs if name not in spec.inputs}
    _Block(segments, dict(graph.outputs), (), updated, unset).stage()
    return segments.staged()


class _Block:
    """The formula, or the body of the last of `loops`.

    Nothing beyond it needs what the tensors in `own` hold, and the `unset` results hold nothing yet.
    """

    def __init__(
        self,
        segments: Segments,
        results: Results,
        loops: tuple[Loop, ...],
        own: set[str],
        unset: Collection[str] = (),
    ) -> None:
        self._segments = segments
        self._nodes = segments.nodes
        self._results = results
        self._loops = loops
        self._own = own
        self._unset = unset

    def stage(self) -> None:
        while loop := _next_loop(self._results.values()):
            places, hoisted = _live(loop, self._results.values()), _hoisted(loop)
            if shared := self._shared(hoisted, loop):
                self._replace(self._store(shared, {}, "it is needed both before a loop and later"))
            else:
                self._stage_loop(loop, places, hoisted)
        self._segments.add(self._results, self._loops, "it ends a trip" if self._loops else "it follows a loop")

    def _shared(self, hoisted: Collection[Tensor], loop: Tensor) -> list[Tensor]:
        """The first of the costly nodes that both the segment before the loop and a later one would compute."""
        starts = _starts(loop)

        def later_operands(node: Tensor) -> Sequence[Tensor]:
            return () if node in hoisted else node.args[len(starts) :] if node is loop else node.args

        later = set(walk(self._results.values(), later_operands))
        earlier = walk([*starts, *(arg for node in hoisted for arg in node.args)])
        shared = [node for node in earlier if node in later and family(node) not in ("map", "view", "loop")]
        return [node for node in shared if not any(each in shared for each in walk(node.args))]

    def _store(self, nodes: Iterable[Tensor], others: Results, reason: str) -> dict[Tensor, Tensor]:
        """Returns what stands for each of `nodes` from here on."""
        names = {node: self._segments.reserve(node, *self._wishes(node, "term")) for node in nodes}
        self._segments.add({name: node for node, name in names.items()} | others, self._loops, reason)
        self._own.update(names.values())
        return {node: self._segments.read(name, node) for node, name in names.items()}

    def _wishes(self, node: Tensor, kind: str) -> tuple[str, str]:
        name = self._nodes.names.get(node, "")
        inputs = (str(each.detail) for each in walk([node]) if each.op == "input")
        return name, camel(name or next(inputs, "loop"), kind)

    def _replace(self, stand_ins: Mapping[Tensor, Tensor]) -> None:
        roots = self._segments.rewritten(self._results.values(), stand_ins.get)
        self._results = dict(zip(self._results, roots, strict=True))

    def _stage_loop(self, node: Tensor, places: Sequence[int], hoisted: Collection[Tensor]) -> None:
        segments, nodes, starts = self._segments, self._nodes, _starts(node)
        loop = segments.loop(node.hosts[0], len(self._loops))
        first: Results = {}
        nexts: Results = {}
        assert isinstance(node.detail, ops.Loop)
        leaves = tensors.carried(nodes, node.detail.number, starts)
        inside = {
            nodes.tensor("counter", INT32, host.pack(nodes), detail=(node.detail.number, 0)): counter_of(nodes, loop)
        }
        finals, in_place = {}, set()
        for place in places:
            start, carried = starts[place], leaves[place]
            final = nodes.tensor("final", start.dtype, start.shape, (node,), detail=place)
            wishes = self._wishes(carried, "state")
            if _only_writes_to(carried, node.args[len(starts) + place]):
                names = [self._home(start, final) or segments.reserve(start, *wishes)] * 4
                in_place.add(names[0])
            else:
                names = segments.reserve_pair(start, loop, *wishes)
            first[names[0]], nexts[names[2]] = start, node.args[len(starts) + place]
            inside[carried], finals[final] = segments.read(names[1], carried), segments.read(names[3], final)
        stored = self._store(hoisted, first, "it comes before a loop")
        body = dict(zip(nexts, segments.rewritten(nexts.values(), (stored | inside).get), strict=True))
        _Block(segments, body, (*self._loops, loop), set(in_place)).stage()
        self._own |= in_place - set(self._unset)
        self._replace(stored | finals)

    def _home(self, start: Tensor, final: Tensor) -> str:
        """A tensor that the loop can work in: its start if nothing else reads that, or the output that it ends as."""
        uses = Counter(arg for node in walk(self._results.values()) for arg in node.args)
        uses.update(self._results.values())
        if start.op == "input" and start.detail in self._own and uses[start] == 1:
            return str(start.detail)
        name = next((name for name in self._unset if self._results[name] is final), "")
        if name:
            self._segments.keep_output(name, final)
        return name


def _starts(loop: Tensor) -> tuple[Tensor, ...]:
    assert isinstance(loop.detail, ops.Loop)
    return loop.args[: loop.detail.carried]


def _next_loop(roots: Iterable[Tensor]) -> Tensor | None:
    """The first that needs nothing of a loop around it which has not been entered."""
    return next((node for node, numbers in _open_loops(roots).items() if node.op == "loop" and not numbers), None)


def _open_loops(roots: Iterable[Tensor]) -> dict[Tensor, frozenset[int]]:
    """For each node, the loops that it lies in and that have not been entered."""
    within: dict[Tensor, frozenset[int]] = {}
    for node in walk(roots):
        within[node] = frozenset[int]().union(*(within[arg] for arg in node.args))
        if node.op in ("carried", "counter") and isinstance(node.detail, tuple):
            within[node] = frozenset([node.detail[0]])
        elif isinstance(node.detail, ops.Loop):
            within[node] -= {node.detail.number}
    return within


def _live(loop: Tensor, roots: Iterable[Tensor]) -> list[int]:
    """The places of the carried tensors that the results depend on."""
    assert isinstance(loop.detail, ops.Loop)
    number, count = loop.detail
    places = [node.detail for node in walk(roots) if node.op == "final" and node.args[0] is loop]
    for place in places:
        assert isinstance(place, int)
        leaves = (node.detail for node in walk([loop.args[count + place]]) if node.op == "carried")
        places += [
            each[1] for each in leaves if isinstance(each, tuple) and each[0] == number and each[1] not in places
        ]
    return [place for place in range(count) if place in places]


def _hoisted(loop: Tensor) -> dict[Tensor, None]:
    """What the body reads that is the same on every trip, and costs more than a view of memory."""
    body = dict.fromkeys(ops.body(loop))
    pending = [*loop.args[len(_starts(loop)) :]]
    pending += [arg for node in body for arg in node.args]
    hoisted: dict[Tensor, None] = {}
    sliced = {node.args[0] for node in body if node.op == "take" and node.args[1].shape.args == ()}
    unentered = _open_loops(loop.args)
    for node in pending:
        if node in body or unshaped(node).op == "input":
            continue
        if unentered[node]:  # it belongs to an inner loop
            pending += [arg for arg in node.args if arg not in pending]
        elif node in sliced and node.op != "reshape":
            hoisted[node] = None
        elif _is_a_way_of_reading(node):
            pending.append(node.args[0])
        elif not all(family(each) in ("map", "view", "loop") and each.op != "input" for each in walk([node])):
            hoisted[node] = None
    return hoisted


def _is_a_way_of_reading(node: Tensor) -> bool:
    if node.op == "reshape":
        return node.args[0].op not in VIEWS or node.args[0].op == "reshape"
    widens = node.op == "cast" and node.dtype.bits >= node.args[0].dtype.bits
    return node.op in VIEWS or (widens and not is_elementwise(node.args[0]))


def _only_writes_to(carried: Tensor, node: Tensor) -> bool:
    while node is not carried:
        if node.op in WRITES:
            node = node.args[0]
        elif node.op == "final" and isinstance(node.detail, int):
            node = node.args[0].args[node.detail]
        else:
            return False
    return True
