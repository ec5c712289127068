"""The C++ types and sizes of tiles."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.base.naming import upper_camel
from ascendgen.emit.pto.signature import device_type
from ascendgen.ir.buffers import MASK, Level
from ascendgen.lower.legalise import casts
from ascendgen.lower.pto.shapes import HAS_COLUMNS, HAS_ROWS, TMP
from ascendgen.spec.model import Spec
from ascendgen.targets.pto import ROW_ALIGNMENT

_MASK_COLUMNS = f"(kTCols + {8 * ROW_ALIGNMENT - 1}) / {8 * ROW_ALIGNMENT} * {ROW_ALIGNMENT}"


class Unsigned(NamedTuple):
    """The unsigned type as wide as a dtype variable."""

    variable: str


Element = DType | str | Unsigned  # a string is a dtype variable


def element_of(dtype: DType, variables: Mapping[str, DType]) -> Element:
    """`dtype` by way of a variable if it can be, so that the same text serves the variable's other dtypes."""
    for name, value in variables.items():
        if casts.stored_dtype(value) == dtype:
            return name
    for name, value in variables.items():
        if value.kind == "int" and casts.unsigned(value) == dtype:
            return Unsigned(name)
    return dtype


class Types:
    """Gives each type a name, and collects the `aliases` that declare those names."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._definitions: dict[str, str] = {}

    @property
    def aliases(self) -> tuple[str, ...]:
        return tuple(f"using {name} = {definition};" for name, definition in self._definitions.items())

    def ctype(self, element: Element) -> str:
        if isinstance(element, Unsigned):
            return f"std::make_unsigned_t<{element.variable}>"
        return device_type(self._spec, element)

    def tile(self, element: Element, form: Level) -> str:
        if form == TMP:
            return self._alias("TileTmp", f"Tile<TileType::Vec, uint8_t, 1, {ROW_ALIGNMENT}>")
        ctype = self.ctype(element)
        rows, valid_rows = ("kTRows", "vRows") if form in HAS_ROWS else ("1", "1")
        if element is MASK:
            columns, valid_columns = _MASK_COLUMNS, "(vCols + 7) / 8"
        elif form in HAS_COLUMNS:
            columns, valid_columns = "kTCols", "vCols"
        else:
            columns, valid_columns = f"{ROW_ALIGNMENT} / sizeof({ctype})", "1"
        arguments = f"TileType::Vec, {ctype}, {rows}, {columns}, BLayout::RowMajor, {valid_rows}, {valid_columns}"
        return self._alias(f"{form.elements}Tile{_stem(element)}", f"Tile<{arguments}>")

    def global_tensor(self, element: Element, form: Level) -> str:
        rows = "vRows" if form in HAS_ROWS else "1"
        columns = "vCols" if form in HAS_COLUMNS else "1"
        arguments = f"{self.ctype(element)}, Shape<1, 1, 1, {rows}, {columns}>, pto::Stride<1, 1, 1, {columns}, 1>"
        return self._alias(f"{form.elements}Global{_stem(element)}", f"GlobalTensor<{arguments}>")

    def size(self, element: Element, form: Level) -> str:
        """Of a tile, in bytes."""
        if element is MASK:
            row = f"{self.tile(element, form)}::Cols"
        else:
            row = f"kTCols * sizeof({self.ctype(element)})" if form in HAS_COLUMNS else str(ROW_ALIGNMENT)
        return f"kTRows * {row}" if form in HAS_ROWS else row

    def _alias(self, name: str, definition: str) -> str:
        self._definitions[name] = definition
        return name


def _stem(element: Element) -> str:
    if isinstance(element, DType):
        return upper_camel(casts.stored_dtype(element).name)
    return element if isinstance(element, str) else f"Unsigned{element.variable}"
