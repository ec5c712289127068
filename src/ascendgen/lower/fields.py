"""The host scalars that tile programs read from the tiling data."""

from __future__ import annotations

import itertools

from ascendgen.lower.tile import Field, Program

_PLAN_FIELDS = ("flat", "space", "reduce", "schedule", "path", "members", "memberCount")
_PLAN_SUFFIXES = ("Reader", "Writer", "Ramp", "Taker", "Spreader", "Stage", "At")


class Fields:
    """Each program names its own scalars. In the one struct, a name has one type, and within a path one value."""

    def __init__(self, ctypes: dict[str, str]) -> None:
        """`ctypes` is shared by all paths of an operator."""
        self._ctypes = ctypes
        self.used: dict[str, Field] = {}

    def adopt(self, program: Program) -> Program:
        return program._replace(scalars={scalar: self._place(field) for scalar, field in program.scalars.items()})

    def _place(self, field: Field) -> Field:
        stem = f"{field.name}Value" if field.name in _PLAN_FIELDS or field.name.endswith(_PLAN_SUFFIXES) else field.name
        for name in itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2))):
            named = field._replace(name=name)
            if self._ctypes.setdefault(name, field.ctype) == field.ctype and self.used.setdefault(name, named) == named:
                break
        return named
