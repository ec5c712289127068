"""Names for things in the generated code."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from ascendgen.base.naming import lower_camel
from ascendgen.spec.names import CPP_KEYWORDS


class Names:
    """Hands out C++ names that differ from each other, from keywords and from those `taken`."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {lower_camel(name) for name in taken}

    def fresh(self, wanted: str) -> str:
        stem = lower_camel(wanted)
        numbered = (f"{stem}{'_' if stem[-1].isdigit() else ''}{number}" for number in itertools.count(2))
        name = next(
            name for name in itertools.chain([stem], numbered) if name not in self._taken and name not in CPP_KEYWORDS
        )
        self._taken.add(name)
        return name
