"""Numbers as the operands of instructions."""

from __future__ import annotations

import functools
import math
import struct

from ascendgen.base.dtypes import FLOAT32, INT32, UINT32, DType
from ascendgen.emit import cpp


def literal(number: float, dtype: DType) -> str:
    """A scalar operand must have the tensor's very type."""
    if dtype.is_float:
        text = _float_literal(float(number).hex())
    elif dtype == UINT32:
        return f"{int(number)}U"
    elif number == -(2 ** (dtype.bits - 1)) and dtype.bits >= 32:
        text = f"{int(number) + 1} - 1"
    else:
        text = cpp.unsigned(int(number)) if number > 0 else str(int(number))
    return text if dtype in (FLOAT32, INT32) else f"static_cast<{dtype.ctype}>({text})"


@functools.cache
def _float_literal(exact: str) -> str:
    """The shortest text that gives the same float32. It is cached by text, since 0.0 and -0.0 are equal keys."""
    number = float.fromhex(exact)
    if math.isnan(number):
        return "FLOAT_NAN"
    if math.isinf(number):
        return "FLOAT_INF" if number > 0 else "-FLOAT_INF"
    bits = struct.pack("<f", number)
    (single,) = struct.unpack("<f", bits)
    candidates = (float(f"{single:.{digits}g}") for digits in range(1, 10))
    shortest = next(
        each for each in candidates if abs(each) < 3.4028235677973366e38 and struct.pack("<f", each) == bits
    )
    return f"{single if single.is_integer() and abs(single) < 1e10 else shortest!r}f"
