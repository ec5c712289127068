"""The host's scalars that kernels read from the tiling data."""

from __future__ import annotations

import itertools

from ascendgen.base.dtypes import BOOL, FLOAT32, INT32, DType
from ascendgen.formula.graph import Host, Nodes
from ascendgen.formula.host import fit
from ascendgen.ir.buffers import Scalar
from ascendgen.ir.plan import ScalarField
from ascendgen.ir.scalars import Arithmetic, Converted, Expr, Part, Variable
from ascendgen.ir.symbols import alternatives, camel, describe_host, spelled

_LONGEST = 32
_PLAN_FIELDS = (
    "flat", "space", "fold", "sort", "compress", "window", "pick", "loop", "product", "attention", "schedule", "path",
    "members", "memberCount",
)  # fmt: skip
_PLAN_SUFFIXES = (
    "Reader",
    "Writer",
    "Positions",
    "Gatherer",
    "Spreader",
    "Scanner",
    "Folder",
    "Rows",
    "Stage",
    "Plan",
    "At",
)


def field_dtype(dtype: DType) -> DType:
    """The type in which the host passes a scalar of `dtype`."""
    if dtype.is_float:
        return FLOAT32
    return INT32 if dtype == BOOL or dtype.bits < 32 else dtype


class ScalarFields:
    """In an operator's one struct a name has one type, and within a path one value."""

    def __init__(self, nodes: Nodes, ctypes: dict[str, str], tiling: Expr) -> None:
        """`ctypes` is shared by all paths of the operator."""
        self._nodes = nodes
        self._ctypes = ctypes
        self._tiling = tiling
        self._by_name: dict[str, ScalarField] = {}
        self._by_host: dict[tuple[Host, DType], ScalarField] = {}

    @property
    def used(self) -> tuple[ScalarField, ...]:
        return tuple(self._by_name.values())

    def read(self, scalar: Scalar) -> Scalar:
        """`scalar` as the kernel has it."""
        value: Expr
        if isinstance(scalar.value, Host):
            dtype = field_dtype(scalar.dtype)
            value = Part(self._tiling, self.field(scalar.value, dtype).name)
        elif isinstance(scalar.value, Variable):  # a counter
            dtype, value = INT32, scalar.value
        else:
            return scalar
        value = Arithmetic("negative", (value,)) if scalar.negated else value
        return Scalar(scalar.dtype, value if scalar.dtype in (dtype, BOOL) else Converted(scalar.dtype, value))

    def field(self, host: Host, dtype: DType) -> ScalarField:
        if (host, dtype) not in self._by_host:
            described = describe_host(host, self._nodes)[:_LONGEST]
            stem = spelled(described if described[0].islower() else camel(described))
            if dtype != (FLOAT32 if host.type == "float" else INT32):
                stem = camel(stem, dtype.name)
            stem += "Value" * (stem in _PLAN_FIELDS or stem.endswith(_PLAN_SUFFIXES))
            passed = fit(self._nodes, host, INT32) if dtype == INT32 else host
            for name in itertools.chain([stem], alternatives(stem)):
                field = self._by_host[host, dtype] = ScalarField(name, dtype.ctype, passed)
                is_typed_alike = self._ctypes.setdefault(name, field.ctype) == field.ctype
                if is_typed_alike and self._by_name.setdefault(name, field) == field:
                    break
        return self._by_host[host, dtype]
