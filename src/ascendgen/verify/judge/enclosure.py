"""The least and greatest result that a correct float32 kernel can give, by interval arithmetic over the graph.

This is the allowance for the error of working precision. It is wide only where the formula is unstable or jumps: sums
may run in any order, and division and the real functions may be a few units in the last place off.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from ascendgen.base.dtypes import FLOAT32
from ascendgen.formula import arrays
from ascendgen.formula.arrays import Array
from ascendgen.formula.graph import Host, Tensor, walk
from ascendgen.formula.host_values import Evaluator, float_limits
from ascendgen.formula.interpret import TAKES, VIEWS, Evaluation, Interpreter, operands, used
from ascendgen.formula.ops import Scatter
from ascendgen.verify.judge import intervals
from ascendgen.verify.judge.intervals import EPSILON, LARGEST, SMALLEST_NORMAL, Interval, hull, unbounded, widened

# Relative errors, in multiples of EPSILON. Other operations are correctly rounded.
_ERRORS = {
    **dict.fromkeys(("divide", "sqrt"), 2),
    **dict.fromkeys(("rsqrt", "exp", "log"), 4),
    **dict.fromkeys(("expm1", "log1p", "tanh", "erf", "sigmoid", "sin", "cos", "power"), 8),
}
_NOT_MONOTONE = ("bitwise_and", "bitwise_or", "bitwise_xor", "left_shift", "right_shift", "fmod", "remainder")
# Their operands are rounded to nearest, not outwards, since any doubt about those would let anything pass.
_DECIDING = ("equal", "not_equal", "argmax", "argmin", "argsort", "bitcast")
_COMBINERS = {"sum": "add", "prod": "multiply"}
_EXACT_IF_CERTAIN = ("argmax", "argmin", "argsort", "compress", "bitcast")
_SCALES = (*VIEWS, "multiply", "divide", "where")


def enclose(roots: Mapping[str, Tensor], inputs: Mapping[str, Array], host: Evaluator) -> dict[str, Interval]:
    return _Enclosure(roots, inputs, host).run(roots)


class _Enclosure(Evaluation[Interval]):
    def __init__(self, roots: Mapping[str, Tensor], inputs: Mapping[str, Array], host: Evaluator) -> None:
        super().__init__(host)
        self._exact = Interpreter(inputs, host, "exact")
        self._working = Interpreter(inputs, host, "working")
        tensors = list(used(roots, host))
        deciding = [arg for tensor in tensors if tensor.op in _DECIDING for arg in tensor.args]
        deciding += [tensor.args[2] for tensor in tensors if tensor.op == "scatter"]
        self._nearest = set(walk([*deciding, *(tensor.args[1] for tensor in tensors if tensor.op in TAKES)]))
        self._weights = {each for tensor in tensors if tensor.op == "contract" for each in _rounded_weights(tensor)}

    def constant(self, value: Array) -> Interval:
        return Interval(value, value)

    def has_settled(self, flags: Interval) -> bool:
        return bool(flags.low.all())

    def repeat(self, loop: Tensor, starts: list[Interval], around: Mapping[Tensor, Interval]) -> list[Interval]:
        """Intervals that went round a loop would grow until they allowed anything. So three runs each go on from one
        end of every trip's enclosure: the low, the high, and either at random. Their spread, tripled, is the result."""
        rng = np.random.default_rng(0)
        picks: tuple[Callable[[Interval], Array], ...] = (
            lambda x: x.low,
            lambda x: x.high,
            lambda x: np.where(rng.random(x.low.shape) < 0.5, x.low, x.high),
        )
        runs, is_exact = [], all(each.is_point.all() for each in starts)
        for pick in picks:
            state = starts
            for count in range(self._host(loop.hosts[0])):
                results = self.trip(loop, count, [self.constant(pick(each)) for each in state], around)
                state = results[: len(starts)]
                is_exact = is_exact and all(each.is_point.all() for each in state)
                if any(map(self.has_settled, results[len(starts) :])):
                    break
            if is_exact:
                return state
            runs.append(state)
        return [_tripled(hull([end for each in ends for end in each])) for ends in zip(*runs, strict=True)]

    def step(self, tensor: Tensor, args: list[Interval]) -> Interval:
        op = tensor.op
        if not args:
            value = self._working.step(tensor, [])
            vague = isinstance(tensor.detail, Host) and op == "scalar" and tensor not in self._nearest
            return hull([value, self._exact.step(tensor, [])]) if vague else Interval(value, value)
        combiner = tensor.detail.combiner if isinstance(tensor.detail, Scatter) else _COMBINERS.get(op, tensor.detail)
        accumulates = op in ("sum", "prod", "scan", "scatter") and combiner in ("add", "multiply")
        if accumulates and tensor.dtype.is_float:
            result = self._accumulated(tensor, args, combiner == "add")
        elif op in (*TAKES, "scatter"):
            return self._indexed(tensor, args)
        elif op in (*VIEWS, "max", "min", "any", "all", "sum", "prod", "scan", "sort", "update"):
            return self._monotone(tensor, args, combiner != "multiply")
        elif op in _EXACT_IF_CERTAIN:
            return self._decided(tensor, args)
        elif op == "contract":
            result = self._contract(tensor, args)
        elif tensor in self._weights:
            return self._weight(tensor, args[0])
        elif op in ("mean", "var"):
            result = self._variance(tensor, args[0]) if op == "var" else self._mean(tensor, args[0])
        else:
            result = self._elementwise(tensor, args)
        if op == "scatter" and tensor.dtype != FLOAT32:
            return Interval(*(arrays.cast(end, tensor.dtype) for end in result))
        return self._rounded(tensor, result) if tensor.dtype == FLOAT32 else result

    def _monotone(self, tensor: Tensor, args: Sequence[Interval], is_monotone: bool) -> Interval:
        result = self._ends(tensor, args)
        if is_monotone or all(arg.is_point.all() for arg in args):
            return result
        return unbounded(tensor.dtype, result, result.low != result.high)

    def _ends(self, tensor: Tensor, args: Sequence[Interval]) -> Interval:
        low = self._exact.step(tensor, [arg.low for arg in args])
        same = all(arg.low is arg.high for arg in args)
        return Interval(low, low if same else self._exact.step(tensor, [arg.high for arg in args]))

    def _indexed(self, tensor: Tensor, args: Sequence[Interval]) -> Interval:
        x, indices, *values = args
        results = [self._ends(tensor, [x, self.constant(end), *values]) for end in _distinct(indices)]
        return results[0] if len(results) == 1 else hull([*results[0], *results[1]])

    def _decided(self, tensor: Tensor, args: Sequence[Interval]) -> Interval:
        x, hosts = args[0], [self._host(each) for each in tensor.hosts]
        if tensor.op == "compress":  # from the first doubt on, the places may be shifted
            mask = args[1]
            sure = np.sum(mask.low[: np.argmin(np.append(mask.is_point, False))])
            shifted = np.arange(len(mask.low)) >= (len(mask.low) if mask.is_point.all() else sure)
            along = shifted.reshape(-1, *[1] * (x.low.ndim - 1 - hosts[0] % x.low.ndim))
            return unbounded(tensor.dtype, self._ends(tensor, [x, self.constant(mask.low)]), along)
        sure = self._ends(tensor, args)
        if tensor.op == "bitcast":
            source = tensor.args[0]
            is_computed = source.dtype.is_float and not is_moved(source, self._host)
            unsigned = ((x.low == 0) & (x.high == 0)) | (x.low != x.low)  # the sign of a computed zero or NaN is open
            return unbounded(tensor.dtype, hull(sure), ((x.low < 0) != (x.high < 0)) | (unsigned & is_computed))
        if x.is_point.all():
            return sure
        if tensor.op == "argsort":
            return intervals.sorting_order(x, str(tensor.detail), *hosts)
        return self._position(tensor, x, sure)

    def _position(self, tensor: Tensor, x: Interval, sure: Interval) -> Interval:
        """From the first to the last element that could win."""
        axes, keepdims = map(self._host, tensor.hosts)
        axis = None if axes is None else axes[0]
        if tensor.op == "argmax":
            possible = x.high >= x.low.max(axis, keepdims=True)
        else:
            possible = x.low <= x.high.min(axis, keepdims=True)
        count = x.low.size if axis is None else x.low.shape[axis]
        first, last = (each.argmax(axis, keepdims=keepdims) for each in (possible, np.flip(possible, axis)))
        doubtful = (possible & ~x.is_point).any(axis, keepdims=keepdims)
        return hull([*sure, *(np.where(doubtful, end, sure.low).astype(np.int32) for end in (first, count - 1 - last))])

    def _elementwise(self, tensor: Tensor, args: Sequence[Interval]) -> Interval:
        op, first = tensor.op, args[0]
        evaluate = self._working if op == "fmod" and not tensor.detail else self._exact
        ends = [[arg.low] if arg.low is arg.high else list(arg) for arg in args]
        if op == "fmod" and not tensor.detail:
            ends = [[end.astype(np.float32) for end in each] for each in ends]
        corners = [evaluate.step(tensor, list(corner)) for corner in itertools.product(*ends)]
        if all(arg.low is arg.high for arg in args):
            return _with_error(tensor, Interval(corners[0], corners[0]), args, tensor in self._nearest)
        is_square = op == "multiply" and tensor.args[0] is tensor.args[1]
        if is_square:
            corners = [corners[0], corners[-1]]
        if is_square or op in ("abs", "power") or (op == "cast" and tensor.dtype.kind == "bool"):
            nearest_zero = np.clip(np.zeros_like(first.low), first.low, first.high)
            corners.append(
                self._exact.step(
                    tensor, [nearest_zero, *([nearest_zero] if is_square else ends[1][:1] if ends[1:] else [])]
                )
            )
        elif op in ("equal", "not_equal"):
            overlap = (first.low <= args[1].high) & (args[1].low <= first.high)
            corners.append(np.where(overlap, op == "equal", corners[0]))
        elif op in ("sin", "cos"):
            reach = (first.high - first.low) ** 2  # bounds how far a peak between the ends rises above them
            corners += [corners[0] - reach, corners[0] + reach]
        result = hull(corners)
        if op in ("divide", "floor_divide"):
            result = unbounded(tensor.dtype, result, (args[1].low <= 0) & (args[1].high >= 0) & ~args[1].is_point)
        elif op in _NOT_MONOTONE and tensor.dtype.kind != "bool":
            result = unbounded(tensor.dtype, result, _may_jump(op, *args))
        return _with_error(tensor, result, args, tensor in self._nearest)

    def _accumulated(self, tensor: Tensor, args: Sequence[Interval], adds: bool) -> Interval:
        """A sum or a product of floats: over axes, running along one, or into the places that indices give."""
        hosts = [self._host(each) for each in tensor.hosts]

        def enclosed(x: Interval, combine: Callable[[np.ufunc, Array], Array]) -> Interval:
            add, multiply = functools.partial(combine, np.add), functools.partial(combine, np.multiply)
            return intervals.total(FLOAT32, x, add) if adds else intervals.product(FLOAT32, x, add, multiply)

        if tensor.op == "scan":
            return enclosed(args[0], lambda ufunc, x: ufunc.accumulate(x, hosts[0]))
        if tensor.op != "scatter":
            return enclosed(args[0], lambda ufunc, x: np.asarray(ufunc.reduce(x, hosts[0], keepdims=hosts[1])))
        x, indices, values = args
        terms = Interval(*(np.append(a.astype(np.float64), b) for a, b in zip(x, values, strict=True)))
        places = [np.append(np.arange(x.low.size), self._exact.places(tensor, end)) for end in _distinct(indices)]
        if len(places) == 2:  # a value whose place is in doubt may go to either, so it may be missing from each
            doubt = places[0] != places[1]
            terms = hull([*terms, np.where(doubt, float(not adds), terms.low)])
            terms = Interval(*(np.append(end, end[doubt]) for end in terms))
            places = [np.append(places[0], places[1][doubt])]

        def into_places(ufunc: np.ufunc, each: Array) -> Array:
            totals = np.full(x.low.size + 1, float(ufunc.identity))  # the last is for those that are dropped
            ufunc.at(totals, places[0], each)
            return totals[:-1].reshape(x.low.shape)

        return enclosed(terms, into_places)

    def _mean(self, tensor: Tensor, x: Interval) -> Interval:
        total = self._accumulated(tensor, [x], adds=True)
        count = x.low.size // max(total.low.size, 1)
        return widened(Interval(total.low / count, total.high / count), 2 * EPSILON * (count > 1))

    def _contract(self, tensor: Tensor, args: Sequence[Interval]) -> Interval:
        if not tensor.dtype.is_float and all(arg.is_point.all() for arg in args):
            return self._ends(tensor, args)
        return intervals.matrix_product(tensor.dtype, args[0], args[1], *(sizes.low for sizes in args[2:]))

    def _weight(self, tensor: Tensor, x: Interval) -> Interval:
        """An online softmax rounds its weights at another scale, so they may be half a unit off in any direction."""
        limits = float_limits(tensor.dtype)
        low, high = widened(x, limits["eps"] / 2)
        subnormal = limits["tiny"] * limits["eps"] / 2 * (x.size > 0)
        return Interval(low - subnormal, high + subnormal)

    def _variance(self, tensor: Tensor, x: Interval) -> Interval:
        axes, keepdims, ddof = map(self._host, tensor.hosts)
        middle = x.low.astype(np.float64) / 2 + x.high / 2
        value = self._exact.step(tensor, [middle])
        count = middle.size // max(value.size, 1)
        if count == 0:
            return Interval(value, value)
        level = np.abs(middle).max(axes, keepdims=keepdims)
        shift = (x.high - x.low).max(axes, keepdims=keepdims) + 2 * EPSILON * level  # of each deviation
        spread = middle.std(axes, keepdims=keepdims)
        error = (2 * spread * shift + (4 * shift) ** 2) * count / np.float64(max(count - ddof, 0))
        error = np.nan_to_num(error + value * EPSILON * (8 + 2 * count**0.5), posinf=0) * (count > 1)
        result = Interval(np.maximum(value - error, 0), value + error)
        # With no degrees of freedom, constant data gives NaN or infinity by how its mean was rounded.
        doubtful = (spread <= shift) & (1 < count <= ddof)
        return unbounded(tensor.dtype, result, doubtful | (np.isfinite(value) & (spread * spread * count > LARGEST)))

    def _rounded(self, tensor: Tensor, x: Interval) -> Interval:
        low, high = (arrays.cast(np.asarray(end), FLOAT32) for end in x)
        if tensor in self._nearest:
            return Interval(low, low if x.low is x.high else high)
        low = np.where(low > x.low, np.nextafter(low, np.float32(-np.inf)), low)
        high = np.where(high < x.high, np.nextafter(high, np.float32(np.inf)), high)
        # A chip may flush subnormal results to zero.
        low = np.where((low > 0) & (low < SMALLEST_NORMAL), 0, low)
        high = np.where((high < 0) & (high > -SMALLEST_NORMAL), 0, high)
        return Interval(low, low if np.array_equal(low, high, equal_nan=True) else high)


def is_moved(root: Tensor, host: Evaluator) -> bool:
    """Whether each element has the bits of an element of an input, or of a constant that fills a gap."""
    pending, seen = [root], {root}
    while pending:
        tensor = pending.pop()
        is_plain_write = tensor.op == "update" or (isinstance(tensor.detail, Scatter) and not tensor.detail.combiner)
        if is_plain_write:
            sources: Sequence[Tensor] = (tensor.args[0], tensor.args[-1])
        elif tensor.op in (*TAKES, "sort", "compress", "pad", "trim", "bitcast"):
            sources = tensor.args[:1]
        elif tensor.op in (*VIEWS, "input"):
            sources = operands(tensor, host)
        else:
            return False
        fresh = set(sources) - seen
        seen |= fresh
        pending += fresh
    return True


def _distinct(x: Interval) -> Sequence[Array]:
    return x[:1] if x.is_point.all() else x


def _tripled(x: Interval) -> Interval:
    if x.low.dtype.kind in "iub":
        return x
    width = np.nan_to_num(2 * x.radius, posinf=0)
    return Interval((x.low - width).astype(x.low.dtype), (x.high + width).astype(x.high.dtype))


def _rounded_weights(product: Tensor) -> Iterator[Tensor]:
    """The operands of a product that are exponentials, perhaps scaled, and then cast to 16 bits."""
    for operand in product.args[:2]:
        while operand.op in VIEWS and operand.op != "choice":
            operand = operand.args[0]
        if operand.op == "cast" and operand.dtype.is_float and operand.dtype.bits == 16:
            sources = walk(operand.args, lambda each: each.args if each.op in _SCALES else ())
            if any(each.op == "exp" for each in sources):
                yield operand


def _may_jump(op: str, a: Interval, b: Interval) -> Array:
    doubtful = ~(a.is_point & b.is_point)
    if op not in ("fmod", "remainder"):
        return doubtful
    quotients = hull([np.floor(top / bottom.astype(np.float64)) for top in a for bottom in b])
    return np.asarray(doubtful & ~quotients.is_point)


def _with_error(tensor: Tensor, x: Interval, args: Sequence[Interval], nearest: bool) -> Interval:
    op = tensor.op
    if op not in _ERRORS or tensor.dtype != FLOAT32 or (nearest and op in ("divide", "sqrt")):
        return x
    relative: Array | float = _ERRORS[op] * EPSILON
    if op == "power":  # by exp and log, whose error grows with the size of the logarithm
        relative = relative * (1 + np.nan_to_num(np.abs(np.log(np.abs(x.high))), posinf=0))
    low, high = widened(x, relative)
    if op in ("sin", "cos"):  # reducing the argument leaves an absolute error
        absolute = 2 * EPSILON * np.minimum(np.abs(args[0].high), 1)
        return Interval(low - absolute, high + absolute)
    return Interval(low, high)
