"""The nodes that a spec's own names stand for."""

from __future__ import annotations

from collections.abc import Mapping

from ascendgen.base.dtypes import DType, find_dtype
from ascendgen.formula import host
from ascendgen.formula.graph import FormulaError, Host, HostType, Nodes, Tensor
from ascendgen.formula.scope import Run, Scope, TensorType
from ascendgen.formula.values import Described, Value


class Names:
    """A dtype variable or a parameter that is given no value stays a leaf.

    With `fields`, the names are those of a tiling expression: earlier fields and the outputs are among them.
    """

    def __init__(
        self,
        scope: Scope,
        nodes: Nodes,
        dtypes: Mapping[str, DType],
        params: Mapping[str, int],
        *,
        elements: bool,
        fields: Mapping[str, HostType] | None = None,
    ) -> None:
        self.scope = scope
        self.nodes = nodes
        self.reads: set[str] = set()
        self.dtypes = dtypes
        self.params = params
        self._elements = elements
        self._fields = fields or {}
        self._tensors = scope.inputs if fields is None else {**scope.outputs, **scope.inputs}
        self._extents = scope.extents()

    def visible(self) -> list[str]:
        scope = self.scope
        groups = (self._tensors, scope.attrs, self._extents, scope.params, scope.constants, scope.dtype_variables)
        return [name for group in (*groups, self._fields) for name in group]

    def find(self, name: str) -> Value | None:
        scope, nodes = self.scope, self.nodes
        if name in self._tensors:
            return self._tensor(name)
        if name in self._fields:
            return nodes.host("field", self._fields[name], value=name)
        if name in scope.attrs:
            return self._attr(name)
        if name in self._extents:
            return nodes.host("extent", "int", value=name)
        if name in scope.dtype_variables:
            self.reads.add(name)
            return self.dtype(name)
        if name in scope.params:
            self.reads.add(name)
            if name not in self.params:
                return nodes.host("param", scope.params[name], value=name)
            return host.const(nodes, (bool if scope.params[name] == "bool" else int)(self.params[name]))
        if name in scope.constants:
            return nodes.host("symbol", "int", value=(name, scope.constants[name]))
        return None

    def dtype(self, spelling: str) -> Host:
        if spelling not in self.scope.dtype_variables:
            return host.const(self.nodes, find_dtype(spelling))
        if spelling in self.dtypes:
            return host.const(self.nodes, self.dtypes[spelling])
        return self.nodes.host("dtype", "dtype", value=spelling)

    def absent(self, value: Value) -> Host:
        name = value.name if isinstance(value, Described) else ""
        if isinstance(value, Tensor) and value.op == "input":
            name = str(value.detail)
        if name in self._tensors and self._tensors[name].presence == "optional":
            return self.nodes.host("absent", "bool", value=name)
        return host.const(self.nodes, False)

    def _attr(self, name: str) -> Host:
        attr, nodes = self.scope.attrs[name], self.nodes
        if attr.type == "none":
            raise FormulaError(f"expressions cannot read an attribute of the type of `{name}`")
        whole = nodes.host("attr", attr.type, value=name)
        if attr.length is None:
            return whole
        member: HostType = "int" if attr.type == "ints" else "float"
        return host.pack(nodes, *(host.build(nodes, "item", member, whole, index) for index in range(attr.length)))

    def _tensor(self, name: str) -> Value:
        declared = self._tensors[name]
        shape = input_shape(self.nodes, name, self.scope.inputs.get(name))
        dtype = self.dtype(declared.dtype)
        if not self._elements:
            return Described(name, shape, dtype)
        tensor = self.nodes.tensor("input", dtype.value, shape, detail=name)
        self.nodes.names[tensor] = name
        return tensor


def input_shape(nodes: Nodes, name: str, declared: TensorType | None) -> Host:
    if declared is None or declared.shape is None:
        return nodes.host("shape", "ints", value=name)
    return host.pack(nodes, *(axis_node(nodes, axis) for axis in declared.shape if isinstance(axis, (int, str, Run))))


def axis_node(nodes: Nodes, axis: int | str | Run) -> Host:
    if isinstance(axis, Run):
        return nodes.host("run", "ints", value=axis.name)
    return nodes.host("extent", "int", value=axis) if isinstance(axis, str) else host.const(nodes, axis)
