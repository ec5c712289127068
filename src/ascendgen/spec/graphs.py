"""The traced formula of one spec. Each variant is traced once, and all share their nodes."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

from ascendgen.base.dtypes import DType
from ascendgen.formula.graph import Graph, Host, Nodes
from ascendgen.formula.scope import Scope
from ascendgen.formula.syntax import Formula
from ascendgen.formula.trace import Trace, trace, trace_all

_ByValues = dict[tuple[int | None, ...], Graph]


class Graphs:
    """A graph serves every call that agrees on the parameters that its trace read."""

    def __init__(self, scope: Scope, formula: Formula | None) -> None:
        self.nodes = Nodes()
        self.traces: list[Trace] = []  # of every combination of dtypes and every mode
        self._scope = scope
        self._formula = formula
        self._traced: dict[Hashable, dict[tuple[str, ...], _ByValues]] = {}

    def trace_all(self, combinations: Sequence[Mapping[str, DType]], values: Mapping[str, Sequence[int]]) -> None:
        """Raises SpecError."""
        assert self._formula is not None
        self.traces = trace_all(self._scope, self._formula, combinations, values, self.nodes)
        for dtypes, params, graph in self.traces:
            self._remember(self._family(dtypes, {}), params, graph)

    def get(self, dtypes: Mapping[str, DType], params: Mapping[str, int], decisions: Mapping[Host, bool]) -> Graph:
        assert self._formula is not None
        family = self._family(dtypes, decisions)
        for names, by_values in family.items():
            if graph := by_values.get(tuple(map(params.get, names))):
                return graph
        graph = trace(self._scope, self._formula, dtypes, params, self.nodes, decisions)
        self._remember(family, params, graph)
        return graph

    def _family(self, dtypes: Mapping[str, DType], decisions: Mapping[Host, bool]) -> dict[tuple[str, ...], _ByValues]:
        key = (tuple(map(dtypes.get, self._scope.dtype_variables)), frozenset(decisions.items()))
        return self._traced.setdefault(key, {})

    def _remember(self, family: dict[tuple[str, ...], _ByValues], params: Mapping[str, int], graph: Graph) -> None:
        names = tuple(name for name in self._scope.params if name in graph.reads)
        family.setdefault(names, {})[tuple(map(params.get, names))] = graph
