"""The functions that are written in the formula language itself. They are inlined, as a user's are."""

from __future__ import annotations

import ast
from functools import cache

from ascendgen.base.source import Source
from ascendgen.formula.syntax import Formula, parse_formula

_TEXT = """
def reciprocal(x):
    return 1 / x

def exp2(x):
    return 2.0 ** x

def logaddexp(x1, x2):
    a, b = real(x1), real(x2)
    return maximum(a, b) + log1p(exp(where(a == b, 0, -abs(a - b))))

def copysign(x1, x2):
    return abs(real(x1)) * where(signbit(x2), -1.0, 1.0)

def nan_to_num(x, copy=True, nan=0.0, posinf=None, neginf=None):
    if x.dtype in (float16, bfloat16, float32, float8_e4m3fn, float8_e5m2):
        high = finfo(x.dtype).max if posinf is None else posinf
        low = finfo(x.dtype).min if neginf is None else neginf
        return where(isnan(x), nan, where(x == inf, high, where(x == -inf, low, x)))
    return x

def lcm(x1, x2):
    divisor = gcd(x1, x2)
    return abs(x1 // where(divisor == 0, 1, divisor)) * abs(x2)

def relu(x):
    return maximum(x, 0)

def silu(x):
    return x * sigmoid(x)

def gelu(x, approximate="none"):
    if approximate == "tanh":
        return x * sigmoid(2 * sqrt(2 / pi) * (x + 0.044715 * x * x * x))
    return 0.5 * x * (1 + erf(x * sqrt(0.5)))

def softmax(x, axis=-1):
    weights = exp(real(x) - max(real(x), axis, keepdims=True))
    return weights / sum(weights, axis, keepdims=True)

def log_softmax(x, axis=-1):
    shifted = real(x) - max(real(x), axis, keepdims=True)
    return shifted - log(sum(exp(shifted), axis, keepdims=True))

def logsumexp(x, axis=None, keepdims=False):
    peak = max(real(x), axis, keepdims=True)
    level = where(isfinite(peak), peak, 0)
    total = log(sum(exp(x - level), axis, keepdims=True)) + level
    return total if keepdims else squeeze(total, axis) if axis is not None else total.reshape(())

def outer(a, b):
    return ravel(a)[:, None] * ravel(b)

def clamp_min(x, min):
    return clip(x, min, None)

def clamp_max(x, max):
    return clip(x, None, max)

def masked_fill(x, mask, value):
    return where(mask, value, x)

def index_select(x, axis, index):
    return take(x, index, axis)

def type_as(x, other):
    return cast(x, other.dtype)

def chunk(x, chunks, axis=0):
    return split(x, chunks, axis)

def numel(x):
    return x.size

def dim(x):
    return x.ndim

def size(x, axis=None):
    return x.size if axis is None else x.shape[axis]

def searchsorted(a, v, side="left"):
    count = a.shape[-1]
    low = zeros_like(v, int32)
    steps = int(log(max(count, 1)) / log(2) + 1.000001) if count > 0 else 0
    for trip in range(steps):
        probe = low + (1 << (steps - 1 - trip))
        member = a.reshape(count)[probe - 1]
        if side == "left":
            is_before = (member < v) | (isnan(v) & ~isnan(member))
        else:
            is_before = (member <= v) | isnan(v)
        low = where(is_before & (probe <= count), probe, low)
    return low

def unique(x, return_index=False, return_inverse=False, return_counts=False):
    flat = ravel(x)
    ordered, order = sort(flat), argsort(flat)
    places = arange(len(flat))
    previous = roll(ordered, 1)
    is_first = (places == 0) | ((ordered != previous) & ~isnan(previous))
    group = cumsum(is_first, dtype=int32) - 1
    inverse = zeros(len(flat), int32)
    inverse[order] = group
    counts = bincount(group, minlength=len(flat))[group]
    results = (ordered[is_first],)
    if return_index:
        results += (order[is_first],)
    if return_inverse:
        results += (inverse.reshape(x.shape),)
    if return_counts:
        results += (counts[is_first],)
    return results if len(results) > 1 else results[0]
"""
# The strings that an argument may be, since a shorthand would take any other for its last case.
CHOICES = {("gelu", "approximate"): ("none", "tanh"), ("searchsorted", "side"): ("left", "right")}
NAMES = frozenset(line[4 : line.index("(")] for line in _TEXT.splitlines() if line.startswith("def "))


@cache
def definition(name: str) -> tuple[Formula, ast.FunctionDef]:
    start = _TEXT.index(f"def {name}(")
    formula = parse_formula(Source(_TEXT[start:].partition("\n\n")[0]))
    (tree,) = formula.body
    assert isinstance(tree, ast.FunctionDef)
    return formula, tree
