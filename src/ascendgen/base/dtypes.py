"""Element types, with their names in NumPy, Ascend C and CANN's graph engine."""

from __future__ import annotations

from typing import Literal, NamedTuple


class DType(NamedTuple):
    name: str
    kind: Literal["float", "int", "uint", "bool", "opaque"]  # opaque: only hand-written kernels can take it
    bits: int
    ctype: str
    cann: str  # follows `DT_` and `C_DT_`
    number: int  # in ge::DataType, and in tiling keys

    @property
    def size(self) -> int:
        return (self.bits + 7) // 8

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def is_integer(self) -> bool:
        return self.kind in ("int", "uint")

    @property
    def is_narrow(self) -> bool:
        """Whether it is only for storage: a load widens it, and a store rounds to it."""
        return self in _NARROW

    def __str__(self) -> str:
        return self.name


FLOAT32 = DType("float32", "float", 32, "float", "FLOAT", 0)
FLOAT16 = DType("float16", "float", 16, "half", "FLOAT16", 1)
BFLOAT16 = DType("bfloat16", "float", 16, "bfloat16_t", "BF16", 27)
FLOAT64 = DType("float64", "float", 64, "double", "DOUBLE", 11)
INT8 = DType("int8", "int", 8, "int8_t", "INT8", 2)
INT16 = DType("int16", "int", 16, "int16_t", "INT16", 6)
INT32 = DType("int32", "int", 32, "int32_t", "INT32", 3)
INT64 = DType("int64", "int", 64, "int64_t", "INT64", 9)
UINT8 = DType("uint8", "uint", 8, "uint8_t", "UINT8", 4)
UINT16 = DType("uint16", "uint", 16, "uint16_t", "UINT16", 7)
UINT32 = DType("uint32", "uint", 32, "uint32_t", "UINT32", 8)
UINT64 = DType("uint64", "uint", 64, "uint64_t", "UINT64", 10)
BOOL = DType("bool", "bool", 8, "bool", "BOOL", 12)
INT4 = DType("int4", "int", 4, "int4b_t", "INT4", 29)
FLOAT8_E5M2 = DType("float8_e5m2", "float", 8, "fp8_e5m2_t", "FLOAT8_E5M2", 35)
FLOAT8_E4M3FN = DType("float8_e4m3fn", "float", 8, "fp8_e4m3fn_t", "FLOAT8_E4M3FN", 36)

_NARROW = (INT4, FLOAT8_E5M2, FLOAT8_E4M3FN)
_COMPUTED = (FLOAT32, FLOAT16, BFLOAT16, FLOAT64, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, BOOL)
_OPAQUE = (
    DType("complex32", "opaque", 32, "complex32", "COMPLEX32", 33),
    DType("complex64", "opaque", 64, "complex64", "COMPLEX64", 16),
    DType("complex128", "opaque", 128, "complex128", "COMPLEX128", 17),
    DType("uint1", "opaque", 1, "uint1b_t", "UINT1", 30),
    DType("int2", "opaque", 2, "int2b_t", "INT2", 31),
    DType("hifloat8", "opaque", 8, "hifloat8_t", "HIFLOAT8", 34),
    DType("float8_e8m0", "opaque", 8, "fp8_e8m0_t", "FLOAT8_E8M0", 37),
    DType("float4_e2m1", "opaque", 4, "fp4x2_e2m1_t", "FLOAT4_E2M1", 40),
    DType("float4_e1m2", "opaque", 4, "fp4x2_e1m2_t", "FLOAT4_E1M2", 41),
)
DTYPES = {dtype.name: dtype for dtype in _COMPUTED + _NARROW + _OPAQUE}

SPELLINGS = {
    spelling.lower(): dtype
    for dtype in DTYPES.values()
    for spelling in (dtype.name, dtype.ctype, dtype.cann, f"DT_{dtype.cann}", f"C_DT_{dtype.cann}")
} | {"fp16": FLOAT16, "fp32": FLOAT32, "fp64": FLOAT64, "f16": FLOAT16, "f32": FLOAT32, "bool_": BOOL}
SPELLING_PREFIXES = ("ge::", "np.", "torch.")


def find_dtype(spelling: str) -> DType | None:
    """The dtype that a NumPy or CANN user means by `spelling`, in any letter case."""
    spelled = spelling.lower()
    for prefix in SPELLING_PREFIXES:
        spelled = spelled.removeprefix(prefix)
    return SPELLINGS.get(spelled)
