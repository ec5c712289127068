"""Other names for the functions, mostly PyTorch's, and what to tell someone who calls one that does not exist."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping

from ascendgen.formula.graph import FormulaError
from ascendgen.formula.values import Value

SYNONYMS = {
    **{"absolute": "abs", "amax": "max", "amin": "min", "mod": "remainder", "pow": "power", "around": "round"},
    **{"astype": "cast", "to": "cast", "list": "tuple", "true_divide": "divide", "clamp": "clip"},
    **{"concat": "concatenate", "cat": "concatenate", "unsqueeze": "expand_dims", "repeat_interleave": "repeat"},
    **{"permute_dims": "permute", "movedim": "moveaxis", "take_along_dim": "take_along_axis"},
    **{"clone": "copy", "contiguous": "copy", "ascontiguousarray": "copy", "array": "copy"},
    **{"empty": "zeros", "empty_like": "zeros_like", "mm": "matmul", "bmm": "matmul", "bitwise_not": "invert"},
    **{"neg": "negative", "sub": "subtract", "mul": "multiply", "div": "divide", "expit": "sigmoid"},
    **{"eq": "equal", "ne": "not_equal", "lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal"},
}
# Methods that convert a tensor. As functions, `float`, `int` and `bool` are Python's.
CONVERSIONS = {"float": "float32", "half": "float16", "int": "int32", "long": "int64", "short": "int16", "bool": "bool"}

_KEYWORDS = {
    **{"dim": "axis", "dims": "axis", "keepdim": "keepdims", "correction": "ddof", "diagonal": "k"},
    **{"shifts": "shift", "a_min": "min", "a_max": "max", "newshape": "shape"},
}
# With `dim`, PyTorch's function of this name means something else, so to accept it would hide a mistake.
_DIFFERENT_IN_TORCH = {
    "max": "`max` gives only the values, and `argmax` their places",
    "min": "`min` gives only the values, and `argmin` their places",
    "sort": "`sort` gives only the values, and `argsort` their places",
    "var": "PyTorch's default is `ddof=1`",
    "std": "PyTorch's default is `ddof=1`",
    "split": "`split` takes the number of parts or the places to cut, not their lengths",
    "unique": "`unique` flattens its tensor",
}
_INSTEAD = {
    "tan": "sin(x) / cos(x)",
    "sinh": "(expm1(x) - expm1(-x)) / 2",
    "cosh": "(exp(x) + exp(-x)) / 2",
    "arctanh atanh": "(log1p(x) - log1p(-x)) / 2",
    "erfc": "1 - erf(x)",
    "cbrt": "sign(x) * abs(x) ** (1 / 3)",
    "hypot": "sqrt(a * a + b * b)",
    "fabs": "abs(x)",
    "fmax": "where(isnan(a) | (b > a), b, a)",
    "fmin": "where(isnan(a) | (b < a), b, a)",
    "softplus": "logaddexp(x, 0)",
    "logsigmoid log_sigmoid": "-logaddexp(-x, 0)",
    "leaky_relu prelu": "where(x > 0, x, slope * x)",
    "elu selu celu": "where(x > 0, x, alpha * expm1(x))",
    "relu6 hardtanh": "clip(x, low, high)",
    "swish": "silu(x)",
    "lerp": "a + weight * (b - a)",
    "norm vector_norm": "sqrt(sum(x * x, axis))",
    "average": "sum(x * weights, axis) / sum(weights, axis)",
    "nansum": "sum(where(isnan(x), 0, x), axis)",
    "nanmax": "max(where(isnan(x), -inf, x), axis)",
    "nanmin": "min(where(isnan(x), inf, x), axis)",
    "count_nonzero": "sum(x != 0, axis)",
    "median quantile percentile kthvalue": "sort(x)[..., k]",
    "partition argpartition": "values, indices = topk(x, k)",
    "cummax": "maximum.accumulate(x, axis)",
    "cummin": "minimum.accumulate(x, axis)",
    "diff": "x[..., 1:] - x[..., :-1]",
    "digitize bucketize": "searchsorted(edges, x, side='right')",
    "histogram histc": "bincount(bins, minlength=count)",
    "one_hot": "indices[..., None] == arange(count)",
    "linspace": "start + arange(count) * ((stop - start) / (count - 1))",
    "identity": "eye(n)",
    "diag": "diagonal(x)",
    "trace": "sum(diagonal(x), -1)",
    "inner tensordot vdot": "einsum('ik,jk->ij', a, b)",
    "linear": "x @ weight.T + bias",
    "hstack vstack dstack append column_stack": "concatenate([a, b], axis)",
    "unbind unstack array_split tensor_split": "split(x, count, axis)",
    "narrow select": "x[start:stop]",
    "unflatten": "reshape(x, shape)",
    "unfold as_strided convolve correlate conv1d conv2d": "sliding_window_view(x, size, axis)",
    "masked_select extract compress": "x[mask]",
    "argwhere": "stack(nonzero(x), -1)",
    "scatter put": "put_along_axis(y, indices, values, axis)",
    "scatter_add index_add scatter_reduce segment_sum": "add.at(y, indices, values)",
    "index_put index_copy fill copy_ putmask": "y[indices] = values",
    "embedding": "table[indices]",
    "t": "x.T",
    "range": "arange(n)",
}
_ADVICE = {name: f"write `{instead}`" for names, instead in _INSTEAD.items() for name in names.split()}
_ADVICE |= dict.fromkeys(("item", "tolist"), "the host cannot read elements; go on with the tensor")
_ABSENT = ("asin", "acos", "atan", "arcsin", "arccos", "arctan", "atan2", "arctan2", "sinc", "rand", "randn", "fft")


def renamed(name: str, keywords: Mapping[str, Value], parameters: Container[str]) -> dict[str, Value]:
    """The keywords, by the names that the function has for them."""
    if "dim" in keywords and name in _DIFFERENT_IN_TORCH:
        raise FormulaError(f"`{name}` is NumPy's: {_DIFFERENT_IN_TORCH[name]}", "write `axis`, not `dim`")
    ours = {key: _KEYWORDS[key] for key in keywords if key not in parameters and key in _KEYWORDS}
    return {key if ours.get(key, key) in keywords else ours[key]: value for key, value in keywords.items()}


def unknown(name: str, known: Iterable[str]) -> FormulaError:
    """Only a slip of one letter is taken for a misspelling, since `sort` is no kind of `sqrt`."""
    plain = name.lower().rstrip("_")
    near = sorted((each != plain, len(each) != len(plain), each) for each in known if _one_slip_apart(plain, each))
    if name in _ADVICE or (plain in _ADVICE and (not near or near[0][0])):
        hint = _ADVICE.get(name) or _ADVICE[plain]
    elif near and plain not in _ABSENT:
        hint = f"did you mean `{near[0][2]}`?"
    else:
        hint = "docs/formulas.md lists the functions; `def` makes others from them"
    return FormulaError(f"unknown function `{name}`", hint)


def _one_slip_apart(a: str, b: str) -> bool:
    """A letter is wrong, missing or extra, or two have changed places."""
    if a == b or min(len(a), len(b)) < 3:
        return a == b
    at = next((place for place, pair in enumerate(zip(a, b, strict=False)) if pair[0] != pair[1]), min(len(a), len(b)))
    a, b = a[at:], b[at:]
    return a[1:] in (b, b[1:]) or a == b[1:] or a[1::-1] + a[2:] == b
