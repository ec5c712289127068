"""Names for the C++ locals that the spec did not name."""

from __future__ import annotations

from collections.abc import Mapping

from ascendgen.base.naming import lower_camel, upper_camel
from ascendgen.formula.graph import Host, Tensor

_WORDS = {"add": "Plus", "subtract": "Minus", "multiply": "Times", "divide": "Over", "floor_divide": "Over"}
_BY_OP = {
    "size": "size",
    "reduced_size": "reducedSize",
    "axis": "axis",
    "item": "extent",
    "broadcast_extent": "extent",
    "share": "partLength",
    "slice_start": "sliceStart",
    "slice_length": "sliceLength",
    "broadcast": "broadcastShape",
    "reduced": "reducedShape",
}
_BY_TYPE = {"ints": "shape", "floats": "numbers", "axes": "axes", "bool": "holds", "str": "text", "int": "count"}


class LocalNames:
    def __init__(self, given: Mapping[Host | Tensor, str]) -> None:
        self._given = given
        self._derived: dict[Host, str] = {}
        for node, name in reversed(list(given.items())):
            if isinstance(node, Tensor):
                self._derived[node.shape] = f"{lower_camel(name)}Shape"
            held = node.hosts[0] if isinstance(node, Tensor) and node.op == "scalar" else node
            while isinstance(held, Host) and held.args:
                self._derived[held] = name
                if held.op not in ("convert", "fit", "float"):
                    break
                held = held.args[0]

    def wanted(self, node: Host) -> str:
        return self._described(node) or self.fallback(node)

    @staticmethod
    def fallback(node: Host) -> str:
        return _BY_OP.get(node.op) or _BY_TYPE.get(node.type, "value")

    def _described(self, node: Host, depth: int = 0) -> str | None:
        op, args = node.op, node.args
        if name := self._given.get(node) or self._derived.get(node):
            return name
        if op in ("attr", "extent", "field") or (op == "const" and node.type == "int" and node.value >= 0 and depth):
            return str(node.value)
        if op in ("convert", "fit", "float", "int") or (op == "maximum" and args[1].op == "const"):
            return self._described(args[0], depth)
        if op == "select" and args[0].op in ("known", "static"):
            return self._described(args[1], depth)
        if op == "size" and (shape := self._derived.get(args[0])):
            return shape.removesuffix("Shape") + "Size"
        if (op in _WORDS and not depth) or (op == "item" and args[0].op == "attr"):
            first, second = (self._described(arg, depth + 1) for arg in args)
            if first and second and not first.isdigit():
                return f"{lower_camel(first)}{_WORDS.get(op, '')}{upper_camel(second)}"
        return None
