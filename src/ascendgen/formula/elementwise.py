"""The elementwise operations of the graph, and the types that they work in."""

from __future__ import annotations

from typing import Literal, NamedTuple

# real: always float32. number: float32 or an integer type. any: bool too. bits: an integer type or bool.
Domain = Literal["real", "number", "any", "bits"]


class Elementwise(NamedTuple):
    arity: int
    domain: Domain
    gives_bool: bool = False


def _family(names: str, arity: int, domain: Domain, gives_bool: bool = False) -> dict[str, Elementwise]:
    return dict.fromkeys(names.split(), Elementwise(arity, domain, gives_bool))


# `clip` becomes `maximum` then `minimum`. On bool, `invert` and `bitwise_*` are the logical operations, and `add`,
# `multiply`, `minimum` and `maximum` become them. The first operand of `where` is bool. Rounding an integer, or asking
# whether it is finite, makes no such node.
ELEMENTWISE = {
    **_family("sqrt rsqrt exp expm1 log log1p tanh erf sigmoid sin cos floor ceil rint trunc", 1, "real"),
    **_family("isnan isinf isfinite", 1, "real", gives_bool=True),
    **_family("negative abs sign", 1, "number"),
    **_family("invert", 1, "bits"),
    **_family("divide", 2, "real"),
    **_family("add subtract multiply floor_divide remainder fmod power minimum maximum", 2, "number"),
    **_family("bitwise_and bitwise_or bitwise_xor left_shift right_shift", 2, "bits"),
    **_family("equal not_equal less less_equal greater greater_equal", 2, "any", gives_bool=True),
    **_family("where", 3, "any"),
}
