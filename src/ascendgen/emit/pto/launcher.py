"""Host values in a PTO launcher. One that needs nothing but C++'s own arithmetic leaves the file whole by itself."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ascendgen.base.dtypes import FLOAT32
from ascendgen.base.errors import SpecError
from ascendgen.emit import cpp
from ascendgen.emit.host import spelling
from ascendgen.emit.host.printer import HostPrinter
from ascendgen.emit.host.spelling import COMPARISON, PRODUCT, Code
from ascendgen.emit.pto.names import kernel_names
from ascendgen.formula import host
from ascendgen.formula.graph import Host, walk
from ascendgen.formula.host_values import LEAVES, integer_range
from ascendgen.formula.names import input_shape
from ascendgen.formula.scope import Run
from ascendgen.ir.plan import ScalarField
from ascendgen.lower.pto import Body
from ascendgen.lower.pto.shapes import HAS_COLUMNS, HAS_ROWS, form_of
from ascendgen.spec.model import Spec
from ascendgen.spec.names import collision

_INFIX = ("add", "subtract", "multiply", "divide", "bitwise_and", "bitwise_or", "bitwise_xor", *host.COMPARISONS)
_RUNTIME_NAMES = {"host", "HostMath", "Dims", "Minimum", "Maximum", "Saturate", "ToFloat16", "ToBfloat16", "SameText"}
_RUNTIME_NAMES |= {"Contains", "kInfinity", "kNan", "kOpen"}


class LauncherValues(HostPrinter):
    """Prints expressions with no locals, since most stand in an `assert`."""

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec.graphs.nodes, [*kernel_names(spec), *spec.attrs])
        self._spec = spec
        self._known.update(self._known_from_shapes())
        self.needs_runtime = False  # and a `HostMath host`

    def argument(self, field: ScalarField) -> str:
        """What the launcher passes for a scalar of the kernel. One that the runtime computes becomes a line."""
        node = field.host
        while node.op in ("fit", "float") or (node.op, node.value) == ("convert", FLOAT32) or _counts_a_bool(node):
            node = node.args[0]
        if node.op == "attr" and field.ctype == {"float": "float", "bool": "int32_t"}.get(node.type):
            return str(node.value)
        value = f"static_cast<{field.ctype}>({self._code(node).text})"
        if not self.needs_runtime:
            return value
        self.line(f"const {field.ctype} {(local := self.name(field.name))} = {value};")
        return local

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
            yield self.nodes.host("size", "int", input_shape(self.nodes, name, tensor.type)), size
            is_matrix = axes is not None and len(axes) == 2 and not any(isinstance(axis, Run) for axis in axes)
            for axis, extent in zip(reversed(axes or ()), ("vCols", "vRows")[: 1 + is_matrix], strict=False):
                if isinstance(axis, str):
                    yield self.nodes.host("extent", "int", value=axis), Code(f"int64_t{{{extent}}}")

    def _name_parts(self, root: Host) -> None:
        pass

    def _code(self, node: Host) -> Code:
        if node.op in ("const", "symbol") and node.type == "float" and not math.isfinite(host.constant(node)):
            self._use_runtime()
        return super()._code(node)

    def spell(self, node: Host, operands: list[Code]) -> Code:
        op, kind = node.op, node.args[0].type if node.args else None
        if op == "attr":
            return Code(f"double{{{node.value}}}" if node.type == "float" else node.value)
        if op in LEAVES:
            origin = self.nodes.origins.get(node)
            position = origin.position if origin else self._spec.position("compute")
            hint = "compute it in the caller, and pass it as an attribute"
            raise SpecError.at(position, f"a PTO launcher cannot compute this host value (`{op}`)", hint)
        if op in _INFIX and kind in host.NUMBERS:
            return spelling.infix(op, *operands)
        if op == "negative":
            return Code(f"-{operands[0].within(spelling.ATOM)}", spelling.PREFIX)
        if op == "fit":
            return operands[0]  # it has an assertion
        if (op, node.value) == ("convert", FLOAT32):
            return Code(f"double{{static_cast<float>({operands[0].text})}}")
        if op not in ("not", "float") and not _counts_a_bool(node) and not spelling.needs_cmath(node):
            self._use_runtime()
        return super().spell(node, operands)

    def _use_runtime(self) -> None:
        """The launcher's arguments keep the spec's names, so they could hide the runtime's."""
        spec, self.needs_runtime = self._spec, True
        if hiding := sorted(spec.declared.keys() & _RUNTIME_NAMES):
            raise SpecError(collision(name, spec.declared[name]) for name in hiding)


def _counts_a_bool(node: Host) -> bool:
    return node.op == "int" and node.args[0].type == "bool"


def _assertion(condition: Code, text: str) -> str:
    return f"assert({condition.within(COMPARISON)} && {cpp.string(text)});"
