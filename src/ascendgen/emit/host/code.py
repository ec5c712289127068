"""The body of a host function, such as tiling or shape inference, written from Host nodes.

    code = HostCode(spec.scope, nodes, reserved={"tiling"})
    with code.each_member():                 # a loop over `member` if the spec has lists, and nothing otherwise
        code.bind()                          # reads the inputs' shapes and checks them against their declarations
        code.require(condition, "p > 0")
        code.check(graph.checks)
        code.line(f"tiling.rows = {code.expression(rows)};")
        code.stop_if_failed()
    code.lines

The function has a `call` (runtime/host/call.h), and returns a `Status` or a `Launch`. It stands in `host_namespace`.
Failures are kept in its local `HostMath host`, so every node is a plain expression, whose value means nothing until
`stop_if_failed`. Every other name that it declares comes from `name`, and so meets no other.

Integers are int64_t, floats double, shapes and lists `Dims` (`.rank`,
`[i]`); `host.Axes(axes, rank)` is a bit mask. Attributes and dtype variables are read when first used. The caller gives
the `param`, `field` and `soc` leaves their C++ with `define_leaf`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ascendgen.base.naming import lower_camel
from ascendgen.emit import cpp
from ascendgen.emit.host import spelling
from ascendgen.emit.host.printer import HostPrinter
from ascendgen.emit.host.spelling import CTYPES, Code
from ascendgen.formula import host
from ascendgen.formula.graph import Host, Nodes
from ascendgen.formula.host_values import LEAVES
from ascendgen.formula.names import axis_node, input_shape
from ascendgen.formula.scope import Run, Scope
from ascendgen.spec.model import Spec

_ATTR_READERS = {
    "int": "*host.Attr<int64_t>",
    "float": "*host.Attr<float>",
    "bool": "*host.Attr<bool>",
    "str": "host.Attr<char>",
    "ints": "host.ListAttr<int64_t>",
    "floats": "host.ListAttr<double, float>",
}


def host_namespace(spec: Spec) -> str:
    return f"ascendgen::v1::host::{spec.op}Host"


class HostCode(HostPrinter):
    def __init__(self, scope: Scope, nodes: Nodes, reserved: Iterable[str] = ()) -> None:
        super().__init__(nodes, reserved)
        self.scope = scope
        self._leaves: dict[tuple[str, str], str] = {}
        self._attr_lines: dict[str, str] = {}
        self._shapes: dict[str, str] = {}
        self._member_count: str | None = None

    @property
    def lines(self) -> list[str]:
        attrs = [self._attr_lines[name] for name in self.scope.attrs if name in self._attr_lines]
        return ["HostMath host;", *attrs, *super().lines]

    def define_leaf(self, op: str, name: str, text: str) -> None:
        """`text` has the leaf's C++ type, and needs no brackets."""
        self._leaves[op, name] = text

    def stop_if_failed(self) -> None:
        with self.block("if (host.Failed())"):
            self.line("return host.Result();")

    def require(self, condition: Host, message: str) -> None:
        if host.constant(condition) is not True:
            self.line(f"host.Expect({self.expression(condition)}, {cpp.string(message)});")

    def member_count(self) -> str:
        """The length of the lists, a `size_t`. First ask for it outside any block."""
        if self._member_count is None:
            counts = [
                f"call.{side}[{index}].count"
                for side, tensors in (("inputs", self.scope.inputs), ("outputs", self.scope.outputs))
                for index, declared in enumerate(tensors.values())
                if declared.presence == "list"
            ]
            if not counts:
                return "1"
            self._member_count = self.name("memberCount")
            self.line(f"const size_t {self._member_count} = {counts[0]};")
            for other in counts[1:]:
                self.line(f'host.Expect({other} == {self._member_count}, "the tensor lists differ in length");')
            self.stop_if_failed()
        return self._member_count

    @contextmanager
    def each_member(self) -> Iterator[None]:
        if (count := self.member_count()) == "1":
            yield
            return
        with self.block(f"for (size_t member = 0; member < {count}; ++member)"):
            yield

    def bind(self, *, static: bool = True) -> None:
        """Unless shapes are `static`, an input may lack an extent that another gives."""
        for name, attr in self.scope.attrs.items():
            if attr.length is not None and attr.type != "none":
                message = cpp.string(f"{name} must have {attr.length} members")
                self.line(f"host.Expect({self._attr(name)}.rank == {attr.length}, {message});")
        for name, declared in self.scope.inputs.items():
            self._shapes[name] = local = self.name(f"{lower_camel(name)}Shape")
            reader = "OptionalShape" if declared.presence == "optional" else "Shape"
            value = f"host.{reader}({self.input(name)}, {cpp.string(name)})"
            self.line(f"{'[[maybe_unused]] ' * (declared.shape is None)}const Dims& {local} = {value};")
        bound = self._declare_axes()
        for name, declared in self.scope.inputs.items():
            if declared.shape is not None:
                axes = "".join(f", {bound.get(axis, axis)}" for axis in declared.shape)
                self.line(
                    f"host.Match({self._shapes[name]}, {cpp.string(name)}, {cpp.string(declared.shape_text)}{axes});"
                )
        if static:
            self._name_input_shapes()
        self.stop_if_failed()

    def _name_input_shapes(self) -> None:
        for name, declared in self.scope.inputs.items():
            shape = input_shape(self.nodes, name, declared)
            if shape.op == "tuple" and shape.args and declared.presence != "optional" and shape not in self._known:
                self.define(shape, self._shapes[name])

    def check_output(self, name: str, shape: Host) -> None:
        """Refuses an output tensor that does not have `shape`."""
        given = self.nodes.host("output_shape", "ints", value=name)
        self.require(self.nodes.host("equal", "bool", given, shape), f"{name} does not have its inferred shape")

    def input(self, name: str, member: str = "member") -> str:
        """A `const Tensor&`."""
        index = list(self.scope.inputs).index(name)
        return (
            f"call.Input({index}, {member})" if self.scope.inputs[name].presence == "list" else f"call.Input({index})"
        )

    def output(self, name: str, member: str = "member") -> str:
        index, is_list = list(self.scope.outputs).index(name), self.scope.outputs[name].presence == "list"
        return f"call.Output({index}, {member})" if is_list else f"call.Output({index})"

    def has_input(self, name: str) -> str:
        return f"call.HasInput({list(self.scope.inputs).index(name)})"

    def has_output(self, name: str) -> str:
        return f"call.HasOutput({list(self.scope.outputs).index(name)})"

    def _declare_axes(self) -> dict[object, str]:
        sure = {axis for each in self.scope.inputs.values() if each.presence != "optional" for axis in each.shape or ()}
        bound: dict[object, str] = {}
        for declared in self.scope.inputs.values():
            for axis in declared.shape or ():
                if isinstance(axis, (str, Run)) and axis not in bound:
                    is_run = isinstance(axis, Run)
                    bound[axis] = local = self.name(
                        (axis.name.lstrip(".") or "dims") if isinstance(axis, Run) else axis
                    )
                    self.line(f"Dims {local} = kNone;" if is_run else f"int64_t {local} = kUnknown;")
                    self.define(axis_node(self.nodes, axis), local if axis in sure else f"host.Present({local})")
        return bound

    def _attr(self, name: str) -> str:
        if ("attr", name) not in self._leaves:
            type, index = self.scope.attrs[name].type, list(self.scope.attrs).index(name)
            self._leaves["attr", name] = local = self.name(name)
            declared = "const char* const" if type == "str" else f"const {CTYPES[type]}"
            self._attr_lines[name] = f"{declared} {local} = {_ATTR_READERS[type]}(call.attributes[{index}]);"
        return self._leaves["attr", name]

    def _dtype(self, variable: str) -> str:
        inputs = sorted(self.scope.inputs.items(), key=lambda pair: pair[1].presence == "optional")
        tensors = [self.input(name, "0") for name, declared in inputs if declared.dtype == variable]
        tensors += [self.output(name, "0") for name, each in self.scope.outputs.items() if each.dtype == variable]
        return f"{tensors[0]}.dtype"

    def _is_fixed_member(self, node: Host) -> bool:
        if node.op != "item" or node.args[0].op != "attr" or node.args[1].op != "const":
            return False
        return bool(0 <= node.args[1].value < (self.scope.attrs[node.args[0].value].length or 0))

    def can_fail(self, node: Host) -> bool:
        return super().can_fail(node) and not self._is_fixed_member(node)

    def spell(self, node: Host, operands: list[Code]) -> Code:
        op, name = node.op, node.value
        if self._is_fixed_member(node):
            return Code(f"{operands[0].text}[{operands[1].text}]")
        if op == "output_shape" or (op == "shape" and name not in self.scope.inputs):
            return Code(f"host.Shape({self.output(name)}, {cpp.string(name)})")
        if op == "strides":
            return Code(f"host.Strides({self.input(name)})")
        if op not in LEAVES:
            return super().spell(node, operands)
        if (op, name) in self._leaves:
            return Code(self._leaves[op, name])
        if op == "absent":
            return spelling.negation(Code(self.has_input(name)))
        if op == "shape":
            optional = self.scope.inputs[name].presence == "optional"
            return Code(f"host.Present({self._shapes[name]})" if optional else self._shapes[name])
        return Code({"attr": self._attr, "dtype": self._dtype}[op](name))
