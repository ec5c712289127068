"""The least that a call can cost: the bytes that it touches and the arithmetic of its formula, whatever the kernel."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple

from ascendgen.formula.graph import Tensor
from ascendgen.formula.host_values import Evaluator
from ascendgen.formula.interpret import operands, used
from ascendgen.formula.ops import Scatter, body, family
from ascendgen.sim.results import Rates
from ascendgen.spec.model import Spec
from ascendgen.verify.binding import Call

# The model runs these at the rate of Exp and Div, and each needs one such instruction at least.
_SLOW = frozenset(
    [
        "divide",
        "sqrt",
        "rsqrt",
        "exp",
        "expm1",
        "log",
        "log1p",
        "tanh",
        "sigmoid",
        "power",
        "floor_divide",
        "remainder",
        "fmod",
    ]
)
_FREE = ("input", "scalar", "bitcast", "choice")


class Work(NamedTuple):
    """Each element counts once, although a kernel may have to read it or work it out again."""

    read_bytes: int = 0
    written_bytes: int = 0
    vector_bytes: float = 0  # of the wider side of each ordinary instruction
    slow_elements: float = 0
    products: Mapping[int, int] = MappingProxyType({})  # multiplications, by the bits of their operands

    @property
    def memory_bytes(self) -> int:
        return self.read_bytes + self.written_bytes

    def vector_us(self, rates: Rates) -> float:
        return self.vector_bytes / rates.vector_bytes + self.slow_elements / rates.slow_elements

    def cube_us(self, rates: Rates) -> float:
        return sum(
            count / (rates.float32_products if bits >= 32 else rates.product_bits / bits)
            for bits, count in self.products.items()
        )


def needed_work(spec: Spec, call: Call) -> Work | None:
    """None without a formula."""
    if call.graph is None:
        return None
    moved: Counter[tuple[str, object, int]] = Counter()  # in bits
    vector_bytes, slow_elements, products = 0.0, 0.0, Counter[int]()
    for member, values in enumerate(call.members):
        demand = _Demand(spec, dict(call.graph.outputs), values)
        for name, root in call.graph.outputs.items():
            moved["writes", name, member] = round(demand.written[name] * root.dtype.bits)
        for tensor, count in demand.counts.items():
            if tensor.op == "input":
                is_list = spec.inputs[str(tensor.detail)].presence == "list"
                moved["reads", tensor.detail, member * is_list] = round(count * tensor.dtype.bits)
            elif tensor.op in _SLOW and tensor.dtype.is_float and not demand.is_by_constant(tensor):
                slow_elements += count
            elif tensor.op == "contract":
                products[tensor.args[0].dtype.bits] += round(count * values(tensor.args[0].shape)[-1])
            else:
                vector_bytes += (
                    demand.instructions(tensor) * max(each.dtype.bits for each in (tensor, *tensor.args)) / 8
                )
    read, written = (math.ceil(sum(moved[key] for key in moved if key[0] == way) / 8) for way in ("reads", "writes"))
    return Work(read, written, vector_bytes, slow_elements, products)


class _Demand:
    """How many elements of each tensor the outputs depend on, over all the trips of the loops that it is in."""

    def __init__(self, spec: Spec, roots: dict[str, Tensor], values: Evaluator) -> None:
        self._values = values
        tensors = list(used(roots, values))
        self._trips: dict[Tensor, int] = {}
        for loop in (tensor for tensor in tensors if tensor.op == "loop"):
            self._trips |= {each: self._trips.get(each, 1) * values(loop.hosts[0]) for each in body(loop)}
        self._users = Counter(arg for tensor in tensors for arg in operands(tensor, values))
        self._fused = {
            next((arg for arg in tensor.args if arg.op == "multiply" and self._users[arg] == 1), None)
            for tensor in tensors
            if tensor.op in ("add", "subtract")
        }
        self.counts: dict[Tensor, float] = {}
        self.written = {name: self._start(name if name in spec.inputs else None, root) for name, root in roots.items()}
        for tensor in reversed(tensors):
            if tensor in self.counts:
                for arg, count in self._needs(tensor, self.counts[tensor]):
                    self._want(arg, count)

    def instructions(self, tensor: Tensor) -> float:
        """Counted in elements. A product that is only added to something is part of that sum."""
        kind = family(tensor)
        if kind in ("fold", "scan", "sort"):
            return self._share(tensor, self.counts[tensor]) * self._size(tensor.args[0])
        return self.counts[tensor] if kind == "map" and tensor.op not in _FREE and tensor not in self._fused else 0

    def is_by_constant(self, tensor: Tensor) -> bool:
        """Then a multiplication can stand for a division or a power."""
        return len(tensor.args) == 2 and self._size(tensor.args[1]) < self._size(tensor)

    def _start(self, shared_input: str | None, root: Tensor) -> float:
        """How many elements of an output are written: of one that is updated in place, only those that change."""
        writes, base = [], root
        while base.op in ("update", "scatter", "choice"):
            writes += [base] if base.op != "choice" else []
            base = operands(base, self._values)[0]
        if shared_input is None or base.op != "input" or base.detail != shared_input:
            self._want(root, self._size(root))
            return self._size(root)
        for write in writes:
            for arg in write.args[2:]:
                self._want(arg, self._size(arg))
            if isinstance(write.detail, Scatter) and write.detail.combiner:
                self._want(base, self._size(write.args[-1]))
        return min(sum(self._size(write.args[-1]) for write in writes), self._size(root))

    def _needs(self, tensor: Tensor, count: float) -> Iterator[tuple[Tensor, float]]:
        kind, share = family(tensor), self._share(tensor, count)
        for place, arg in enumerate(operands(tensor, self._values)):
            if tensor.op == "loop":
                yield arg, self._size(arg) * self._trips.get(arg, 1)
            elif place == 0 and kind in ("view", "gather") and tensor.op != "concatenate":
                yield arg, min(count, share * self._size(arg)) if kind == "view" else count
            else:
                yield arg, share * self._size(arg)

    def _want(self, tensor: Tensor, count: float) -> None:
        self.counts[tensor] = min(self.counts.get(tensor, 0) + count, self._size(tensor) * self._trips.get(tensor, 1))

    def _share(self, tensor: Tensor, count: float) -> float:
        return count / max(self._size(tensor), 1)

    def _size(self, tensor: Tensor) -> int:
        return int(math.prod(self._values(tensor.shape)))
