"""Functions of float32 with NumPy's meaning, built from the few instructions that are accurate on every chip.

The vendor's Tanh loses accuracy near 0, its Sign drops NaN, and its Rsqrt and Reciprocal are coarse, so none is used.
The polynomials are minimax fits, lowest power first. A routine's docstring is its comment in the maths header.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

from ascendgen.base.dtypes import FLOAT32, UINT32
from ascendgen.ir.buffers import Scalar, Tile
from ascendgen.ir.kernel import Instr
from ascendgen.lower.legalise.assembler import Assembler, Mask, Number, named

ROUNDING_MODES = {"floor": "FLOOR", "ceil": "CEIL", "rint": "RINT", "trunc": "TRUNC"}

# tanh(x) / x in x^2, for |x| <= 0.5
_TANH = (1.0, -0.33333144, 0.13325879, -0.053045493, 0.017241491)
# expm1(x) / x, for |x| <= 0.35
_EXPM1 = (1.0, 0.49999997, 0.16666539, 0.04166722, 0.008367173, 0.0013882397)
# erf(x) / x in x^2, for |x| <= 1
_ERF = (1.1283791, -0.37612325, 0.1128018, -0.026711311, 0.0049175513, -0.0005631422)
# log(erfc(x)), for 1 <= x <= 4
_LOG_ERFC = (-0.0021376999, -1.1203059, -0.64853567, -0.09485072, 0.018251449, -0.0021400023, 0.00011269922)
_MOST_MULTIPLIED = 16


def _polynomial(asm: Assembler, x: Tile, coefficients: Sequence[float]) -> Tile:
    *lower, next_highest, highest = coefficients
    total = asm.add(asm.mul(x, highest), next_highest)
    for coefficient in reversed(lower):
        total = asm.add(asm.mul(total, x), coefficient)
    return total


def _absolute(asm: Assembler, x: Number) -> Tile:
    return asm.instruction("Abs", asm.fill(x))


def _sign_bit(asm: Assembler, x: Tile) -> Tile:
    return named("signBit", asm.shift("ShiftLeft", asm.shift("ShiftRight", x.view(UINT32), 31), 31).view(FLOAT32))


def _with_sign_of(asm: Assembler, magnitude: Tile, x: Tile) -> Tile:
    return asm.bitwise("Or", magnitude, _sign_bit(asm, x))


def _is_number(asm: Assembler, x: Number) -> Mask:
    tile = asm.fill(x)
    return asm.compare("EQ", tile, tile)


def signed_floor(asm: Assembler, x: Tile) -> Tile:
    """floor(x). Cast alone loses the sign of a zero."""
    return _with_sign_of(asm, asm.cast(x, FLOAT32, "FLOOR"), x)


def signed_ceil(asm: Assembler, x: Tile) -> Tile:
    """ceil(x). Cast alone loses the sign of a zero."""
    return _with_sign_of(asm, asm.cast(x, FLOAT32, "CEIL"), x)


def signed_rint(asm: Assembler, x: Tile) -> Tile:
    """rint(x). Cast alone loses the sign of a zero."""
    return _with_sign_of(asm, asm.cast(x, FLOAT32, "RINT"), x)


def signed_trunc(asm: Assembler, x: Tile) -> Tile:
    """trunc(x). Cast alone loses the sign of a zero."""
    return _with_sign_of(asm, asm.cast(x, FLOAT32, "TRUNC"), x)


def exact_sign(asm: Assembler, x: Tile) -> Tile:
    """-1, 0, 1, or NaN for NaN. Scaling twice takes even a subnormal past 1, and adding 0 clears the sign of -0."""
    return asm.add(asm.clamp(asm.mul(asm.mul(x, 1e30), 1e30), -1, 1), 0)


def accurate_tanh(asm: Assembler, x: Tile) -> Tile:
    """tanh(x): a polynomial below 0.5, where 1 - 2 / (exp(2|x|) + 1) would cancel."""
    doubled = named("doubled", asm.mul(x, 2))
    denominator = named("denominator", asm.add(asm.instruction("Exp", _absolute(asm, doubled)), 1))
    sign = named("sign", asm.clamp(doubled, -1, 1))
    far = named("far", asm.add(asm.mul(asm.div(sign, denominator), -2), sign))
    square = named("square", asm.mul(x, x))
    is_near = asm.compare("LT", square, 0.25)
    return asm.select(is_near, named("near", asm.mul(_polynomial(asm, square, _TANH), x)), far)


def accurate_expm1(asm: Assembler, x: Tile) -> Tile:
    """exp(x) - 1: a polynomial below 0.35, where the subtraction would cancel."""
    is_near = asm.compare("LT", _absolute(asm, x), 0.35)
    near = named("near", asm.mul(_polynomial(asm, x, _EXPM1), x))
    return asm.select(is_near, near, named("far", asm.sub(asm.instruction("Exp", x), 1)))


def accurate_log1p(asm: Assembler, x: Tile) -> Tile:
    """log(1 + x), times x / ((1 + x) - 1) to undo the rounding of the sum."""
    bounded = named("bounded", asm.binary("Min", x, 2.0**30))
    seen = named("seen", asm.sub(asm.add(bounded, 1), 1))
    is_tiny = asm.compare("EQ", seen, 0)
    correction = named("correction", asm.div(bounded, seen))
    return asm.select(is_tiny, x, asm.mul(asm.instruction("Ln", asm.add(x, 1)), correction))


def accurate_erf(asm: Assembler, x: Tile) -> Tile:
    """erf(x): a polynomial below 1, and above it 1 - erfc(|x|), which rounds well as it nears 1."""
    magnitude = named("magnitude", asm.binary("Min", _absolute(asm, x), 4))
    tail = named("tail", asm.instruction("Exp", _polynomial(asm, magnitude, _LOG_ERFC)))
    sign = named("sign", asm.clamp(x, -1, 1))
    far = named("far", asm.sub(sign, asm.mul(tail, sign)))
    square = named("square", asm.mul(x, x))
    is_near = asm.compare("LT", square, 1)
    return asm.select(is_near, named("near", asm.mul(_polynomial(asm, square, _ERF), x)), far)


def real_power(asm: Assembler, x: Tile, y: Tile) -> Tile:
    """x ** y as exp(y * log|x|), with the special cases of C's pow. Powers of 1 and 2 are exact."""
    logarithm = named("logarithm", asm.instruction("Ln", _absolute(asm, x)))
    is_one = asm.either(asm.compare("EQ", logarithm, 0), asm.compare("EQ", y, 0))
    magnitude = named("magnitude", asm.instruction("Exp", asm.select(is_one, 0, asm.mul(logarithm, y))))
    is_whole = asm.compare("EQ", asm.cast(y, FLOAT32), y)
    halved = named("halved", asm.mul(y, 0.5))
    is_odd = asm.both(is_whole, ~asm.compare("EQ", asm.cast(halved, FLOAT32), halved))
    signed = named("signedPower", asm.select(is_odd, _with_sign_of(asm, magnitude, x), magnitude))
    is_negative = asm.both(asm.compare("LT", x, 0), asm.compare("GT", x, -math.inf))
    general = named("general", asm.select(asm.both(is_negative, ~is_whole), math.nan, signed))
    # The logarithm of the largest numbers rounds up, so their first power, or the square of their root, would be inf.
    return asm.select(asm.compare("EQ", y, 1), x, asm.select(asm.compare("EQ", y, 2), asm.mul(x, x), general))


def repeated_product(base: Number, exponent: int, multiply: Callable[[Number, Number], Tile]) -> Number:
    """`base ** exponent` by squaring."""
    result = base
    for bit in bin(exponent)[3:]:
        result = multiply(result, result)
        if bit == "1":
            result = multiply(result, base)
    return result


def _general_power(asm: Assembler, x: Number, y: Number) -> Tile:
    if isinstance(y, Scalar) and asm.has("ScalarPower", FLOAT32):
        return asm.instruction("ScalarPower", asm.fill(x), y)
    return asm.routine(real_power, x, y)


def power(asm: Assembler, x: Number, y: Number) -> Number:
    base = x.constant if isinstance(x, Scalar) else None
    exponent = y.constant if isinstance(y, Scalar) else None
    if base is not None and 0 < base < math.inf and base != 1:
        return asm.instruction("Exp", asm.mul(y, math.log(base)))
    if exponent is None or not math.isfinite(exponent):
        return _general_power(asm, x, y)
    if exponent == 0:
        return Scalar(FLOAT32, 1.0)
    if exponent == 0.5:  # as in NumPy, whose power then differs from C's at -0 and -inf
        return asm.instruction("Sqrt", asm.fill(x))
    if exponent != int(exponent):
        tile = asm.fill(x)  # a negative x gives NaN, unless it is infinite
        usable = asm.select(asm.compare("GT", tile, -math.inf), tile, _absolute(asm, tile))
        return asm.instruction("Exp", asm.mul(asm.instruction("Ln", usable), exponent))
    if abs(exponent) > _MOST_MULTIPLIED:
        return _general_power(asm, x, y)
    return repeated_product(x if exponent > 0 else asm.div(1, x), abs(int(exponent)), asm.mul)


def fast_fmod(asm: Assembler, a: Number, b: Number) -> Tile:
    if asm.has("FastFmod", FLOAT32):
        return asm.instruction("FastFmod", asm.fill(a), asm.fill(b))
    return asm.sub(a, asm.mul(asm.cast(asm.div(a, b), FLOAT32, "TRUNC"), b))


def _instruction(op: str, asm: Assembler, *operands: Number) -> Tile:
    return asm.instruction(op, *map(asm.fill, operands))


def _overshot(asm: Assembler, rest: Tile, b: Tile) -> Mask:
    """Where the remainder of a truncated division has the opposite sign to the divisor."""
    return asm.compare("LT", asm.mul(asm.routine(exact_sign, b), rest), 0)


def real_remainder(asm: Assembler, rest: Tile, b: Tile) -> Tile:
    """a % b, with the sign of b, where `rest` is fmod(a, b)."""
    floored = asm.select(_overshot(asm, rest, b), asm.add(rest, b), rest)
    return _with_sign_of(asm, _absolute(asm, floored), b)


def real_floor_divide(asm: Assembler, rest: Tile, a: Tile, b: Tile) -> Tile:
    """a // b as NumPy computes it, where `rest` is fmod(a, b)."""
    overshot = _overshot(asm, rest, b)
    whole = named("whole", asm.div(asm.sub(a, rest), b))
    floored = named("floored", asm.cast(asm.select(overshot, asm.sub(whole, 1), whole), FLOAT32))
    quotient = named("quotient", asm.div(a, b))
    return asm.select(asm.compare("EQ", b, 0), quotient, _with_sign_of(asm, _absolute(asm, floored), quotient))


def _reciprocal(asm: Assembler, x: Tile) -> Tile:
    result = asm.div(1, x)
    asm.known["reciprocal", result] = x
    return result


def _multiply(asm: Assembler, a: Number, b: Number) -> Tile:
    """`sigmoid` and `rsqrt` end in a division, whose numerator can be the other factor."""
    for factor, other in ((b, a), (a, b)):
        if isinstance(denominator := asm.known.get(("reciprocal", factor)), Tile):
            return asm.div(other, denominator)
    return asm.mul(a, b)


def _negative(asm: Assembler, x: Number) -> Tile:
    """Straight after a multiplication by a scalar, the scalar takes the sign."""
    last = asm.steps[-1] if asm.steps else None
    if (
        isinstance(last, Instr)
        and last.op == "Muls"
        and last.dst == x
        and isinstance(factor := last.sources[1], Scalar)
    ):
        return asm.mul(last.sources[0], factor.opposite())
    return asm.mul(x, -1)


def _remainder(asm: Assembler, a: Number, b: Number) -> Tile:
    divisor = asm.fill(b)
    return asm.routine(real_remainder, _instruction("Fmod", asm, a, divisor), divisor)


def _floor_divide(asm: Assembler, a: Number, b: Number) -> Tile:
    operands = asm.fill(a), asm.fill(b)
    return asm.routine(real_floor_divide, asm.instruction("Fmod", *operands), *operands)


def _routine(sequence: Callable[..., Tile], asm: Assembler, *operands: Number) -> Tile:
    return asm.routine(sequence, *operands)


FUNCTIONS: dict[str, Callable[..., Number | Mask]] = {
    "add": Assembler.add,
    "subtract": Assembler.sub,
    "multiply": _multiply,
    "divide": Assembler.div,
    "negative": _negative,
    "abs": _absolute,
    "maximum": lambda asm, a, b: asm.binary("Max", a, b),
    "minimum": lambda asm, a, b: asm.binary("Min", a, b),
    "sqrt": partial(_instruction, "Sqrt"),
    "rsqrt": lambda asm, x: _reciprocal(asm, _instruction("Sqrt", asm, x)),
    "exp": partial(_instruction, "Exp"),
    "log": partial(_instruction, "Ln"),
    "sin": partial(_instruction, "Sin"),
    "cos": partial(_instruction, "Cos"),
    "fmod": partial(_instruction, "Fmod"),
    "sigmoid": lambda asm, x: _reciprocal(asm, asm.add(asm.instruction("Exp", _negative(asm, x)), 1)),
    "power": power,
    "isnan": lambda asm, x: ~_is_number(asm, x),
    "isinf": lambda asm, x: asm.compare("EQ", _absolute(asm, x), math.inf),
    "isfinite": lambda asm, x: asm.compare("LT", _absolute(asm, x), math.inf),
    "sign": partial(_routine, exact_sign),
    "floor": partial(_routine, signed_floor),
    "ceil": partial(_routine, signed_ceil),
    "rint": partial(_routine, signed_rint),
    "trunc": partial(_routine, signed_trunc),
    "tanh": partial(_routine, accurate_tanh),
    "expm1": partial(_routine, accurate_expm1),
    "log1p": partial(_routine, accurate_log1p),
    "erf": partial(_routine, accurate_erf),
    "remainder": _remainder,
    "floor_divide": _floor_divide,
}
