"""Host values in a PTO launcher. It has no tiling function behind it, so they are plain C++ expressions."""

from __future__ import annotations

from collections.abc import Iterator

from ascendgen.base.dtypes import BFLOAT16, FLOAT16, FLOAT32
from ascendgen.base.errors import SpecError
from ascendgen.emit import cpp
from ascendgen.emit.host import spelling
from ascendgen.emit.host.spelling import CHOICE, COMPARISON, LOGICAL, PRODUCT, Code
from ascendgen.formula import host
from ascendgen.formula.graph import Host, walk
from ascendgen.formula.host_values import integer_range
from ascendgen.formula.names import input_shape
from ascendgen.formula.scope import Run
from ascendgen.lower.pto import Body
from ascendgen.lower.pto.shapes import HAS_COLUMNS, HAS_ROWS, form_of
from ascendgen.lower.tile import Field
from ascendgen.spec.model import Spec

_WIDE = {"int": "int64_t", "float": "double"}
_INFIX = ("add", "subtract", "multiply", "divide", "bitwise_and", "bitwise_or", "bitwise_xor", "and", "or")
_ON_FLOATS = (*host.REAL_FUNCTIONS, *host.REAL_TESTS, "fmod", "abs", "power")
# Significant bits, least exponent and largest value.
_NARROW_FLOATS = {FLOAT16: "11, -13, 65504.0", BFLOAT16: "8, -125, 0x1.fep127"}


class LauncherValues:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._nodes = spec.graphs.nodes
        self._shape_values = dict(self._known_from_shapes())

    def argument(self, field: Field) -> str:
        """What the launcher passes for a scalar of the kernel."""
        node = field.host
        while node.op in ("fit", "float") or (node.op, node.value) == ("convert", FLOAT32) or _counts_a_bool(node):
            node = node.args[0]
        if node.op == "attr" and field.ctype == {"float": "float", "bool": "int32_t"}.get(node.type):
            return str(node.value)
        return f"static_cast<{field.ctype}>({self._code(node).text})"

    def assertions(self, body: Body) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._assertions(body)))

    def _assertions(self, body: Body) -> Iterator[str]:
        for condition, text in body.requirements.items():
            yield _assertion(self._code(condition), text)
        for node in walk(field.host for field in body.scalars.values()):
            if node.op == "fit" and any(op == "attr" for op, _ in host.leaves(node)):
                value = self._code(node.args[0])
                low, high = map(spelling.literal, integer_range(node.value))
                bounds = spelling.infix("less_equal", low, value), spelling.infix("less_equal", value, high)
                yield _assertion(spelling.infix("and", *bounds), f"{value.text} must fit {node.value}")

    def _known_from_shapes(self) -> Iterator[tuple[Host, Code]]:
        for name, tensor in self._spec.inputs.items():
            form, axes = form_of(self._spec, tensor), tensor.type.shape
            extents = ["vRows"] * (form in HAS_ROWS) + ["vCols"] * (form in HAS_COLUMNS)
            size = Code(" * ".join(["int64_t{1}", *extents]), PRODUCT)
            yield self._nodes.host("size", "int", input_shape(self._nodes, name, tensor.type)), size
            is_matrix = axes is not None and len(axes) == 2 and not any(isinstance(axis, Run) for axis in axes)
            for axis, extent in zip(reversed(axes or ()), ("vCols", "vRows")[: 1 + is_matrix], strict=False):
                if isinstance(axis, str):
                    yield self._nodes.host("extent", "int", value=axis), Code(f"int64_t{{{extent}}}")

    def _code(self, node: Host) -> Code:
        if node in self._shape_values:
            return self._shape_values[node]
        if node.op in ("const", "symbol") and node.type in (*host.NUMBERS, "str"):
            return spelling.literal(host.constant(node))
        if node.op == "attr":
            return Code(f"double{{{node.value}}}" if node.type == "float" else node.value)
        if node.type not in (*host.NUMBERS, "str") or not (code := self._operation(node, *map(self._code, node.args))):
            origin = self._nodes.origins.get(node)
            position = origin.position if origin else self._spec.position("compute")
            hint = "compute it in the caller, and pass it as an attribute"
            raise SpecError.at(position, f"a PTO launcher cannot compute this host value (`{node.op}`)", hint)
        return code

    def _operation(self, node: Host, *operands: Code) -> Code | None:
        op, kind = node.op, node.args[0].type if node.args else None
        if op == "select":
            return _choice(*operands)
        if kind == "str":
            return spelling.infix(op, spelling.call("std::strcmp", *operands), Code("0"))
        if op in _INFIX or op in host.COMPARISONS:
            return spelling.infix(op, *operands)
        if op in ("not", "float") or (kind == "float" and op in _ON_FLOATS) or _counts_a_bool(node):
            return spelling.spell(node, operands)
        if op == "negative":
            return Code(f"-{operands[0].within(spelling.ATOM)}", spelling.PREFIX)
        if op == "abs":
            return spelling.call("std::abs", *operands)
        if op in ("minimum", "maximum"):
            extreme = spelling.call(f"std::{op[:3]}<{_WIDE[node.type]}>", *operands)
            second = operands[1]  # the standard functions keep a NaN only if it comes first
            return extreme if kind == "int" else _choice(spelling.call("std::isnan", second), second, extreme)
        if op == "fit":
            return operands[0]
        if (op, node.value) == ("convert", FLOAT32):
            return Code(f"double{{static_cast<float>({operands[0].text})}}")
        if op == "convert" and node.value in _NARROW_FLOATS:
            return spelling.call("RoundTo", *operands, Code(_NARROW_FLOATS[node.value]))
        if (op, kind) == ("convert", "int") and node.value.is_integer:
            return spelling.call("std::clamp<int64_t>", *operands, *map(spelling.literal, integer_range(node.value)))
        return None


def _counts_a_bool(node: Host) -> bool:
    return node.op == "int" and node.args[0].type == "bool"


def _choice(condition: Code, if_true: Code, if_false: Code) -> Code:
    return Code(f"{condition.within(LOGICAL)} ? {if_true.within(LOGICAL)} : {if_false.text}", CHOICE)


def _assertion(condition: Code, text: str) -> str:
    return f"assert({condition.within(COMPARISON)} && {cpp.string(text)});"
