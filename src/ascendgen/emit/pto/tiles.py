"""The C++ types and sizes of tiles. Each is declared once, in the outermost scope that asks for it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.base.naming import upper_camel
from ascendgen.emit.pto.signature import device_type
from ascendgen.lower.pto.shapes import HAS_COLUMNS, HAS_ROWS, TMP
from ascendgen.lower.tile import casts
from ascendgen.lower.tile.program import MASK, Level
from ascendgen.spec.model import Spec
from ascendgen.targets.pto import ROW_ALIGNMENT

_MASK_COLUMNS = f"(kTCols + {8 * ROW_ALIGNMENT - 1}) / {8 * ROW_ALIGNMENT} * {ROW_ALIGNMENT}"


class Unsigned(NamedTuple):
    """The unsigned type as wide as a dtype variable."""

    variable: str


Element = DType | str | Unsigned  # a string is a dtype variable


class Types:
    def __init__(self, spec: Spec, outer: Types | None = None) -> None:
        self._spec = spec
        self._outer: Mapping[str, str] = outer.declared if outer else {}
        self.declared: dict[str, str] = {}

    @property
    def lines(self) -> list[str]:
        return sorted(self.declared.values(), key=lambda line: not line.startswith("using"))

    def element(self, dtype: DType, dtypes: Mapping[str, DType]) -> Element:
        """`dtype` by way of a variable if it can be, so that the same text serves the variable's other dtypes."""
        for name, value in dtypes.items():
            if casts.stored_dtype(value) == dtype:
                return name
        for name, value in dtypes.items():
            if value.kind == "int" and casts.unsigned(value) == dtype:
                return Unsigned(name)
        return dtype

    def ctype(self, element: Element) -> str:
        if isinstance(element, Unsigned):
            return f"std::make_unsigned_t<{element.variable}>"
        return device_type(self._spec, element)

    def tile(self, element: Element, form: Level) -> str:
        if form == TMP:
            return self._declare("using", "TmpTile", f"Tile<TileType::Vec, uint8_t, 1, {ROW_ALIGNMENT}>")
        ctype = self.ctype(element)
        rows, valid_rows = ("kTRows", "vRows") if form in HAS_ROWS else ("1", "1")
        columns, valid_columns = (
            ("kTCols", "vCols") if form in HAS_COLUMNS else (f"{ROW_ALIGNMENT} / sizeof({ctype})", "1")
        )
        if element is MASK:
            columns, valid_columns = _MASK_COLUMNS, "(vCols + 7) / 8"
        arguments = f"TileType::Vec, {ctype}, {rows}, {columns}, BLayout::RowMajor, {valid_rows}, {valid_columns}"
        return self._declare("using", f"{form.elements}Tile{_stem(element)}", f"Tile<{arguments}>")

    def global_tensor(self, element: Element, form: Level) -> str:
        rows, columns = "vRows" if form in HAS_ROWS else "1", "vCols" if form in HAS_COLUMNS else "1"
        size = " * ".join(extent for extent in (rows, columns) if extent != "1") or "1"
        shape, stride = f"Shape<1, 1, 1, {rows}, {columns}>", f"pto::Stride<{size}, {size}, {size}, {columns}, 1>"
        definition = f"GlobalTensor<{self.ctype(element)}, {shape}, {stride}>"
        return self._declare("using", f"{form.elements}Global{_stem(element)}", definition)

    def offset(self, before: Iterable[tuple[Element, Level]]) -> str:
        """The address that follows these tiles."""
        sizes = Counter(self._size(element, form) for element, form in before)
        return " + ".join(size if count == 1 else f"{count} * {size}" for size, count in sizes.items()) or "0"

    def _size(self, element: Element, form: Level) -> str:
        row_bytes = _MASK_COLUMNS if element is MASK else f"kTCols * sizeof({self.ctype(element)})"
        if form not in HAS_COLUMNS:
            return f"kTRows * {ROW_ALIGNMENT}" if form in HAS_ROWS else str(ROW_ALIGNMENT)
        size = f"{row_bytes} * kTRows" if form in HAS_ROWS else row_bytes
        return self._declare("constexpr unsigned", f"k{form.elements}Bytes{_stem(element)}", size)

    def _declare(self, kind: str, name: str, definition: str) -> str:
        if name not in self._outer:
            self.declared[name] = f"{kind} {name} = {definition};"
        return name


def _stem(element: Element) -> str:
    if isinstance(element, DType):
        return upper_camel(casts.stored_dtype(element).name)
    return element if isinstance(element, str) else f"Unsigned{element.variable}"
