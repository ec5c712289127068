"""Parts of the device API that most kernels do not use, and so do not wait for the compiler to read.

A family is a header `cpp/include/npusim/families/NAME.h` and the sources in `cpp/runtime/NAME/`. The header's line
`// Words: A B C*` has the identifiers that call for it.
"""

from __future__ import annotations

import fnmatch
import functools
import re
from typing import NamedTuple

from ascendgen.sim.build import CPP


class _Family(NamedTuple):
    words: list[str]
    needs: list[str]


def families_in(code: str) -> list[str]:
    """Those that the code mentions, and those that they build on."""
    known, identifiers = _families(), set(re.findall(r"[A-Za-z_]\w*", code))
    names = [name for name, family in known.items() if any(fnmatch.filter(identifiers, word) for word in family.words)]
    for name in names:
        names += [other for other in known[name].needs if other in known and other not in names]
    return sorted(names)


@functools.cache
def _families() -> dict[str, _Family]:
    headers = {path.stem: path.read_text("utf-8") for path in sorted(CPP.glob("include/npusim/families/*.h"))}
    return {
        name: _Family(
            " ".join(re.findall(r"^// Words:(.*)", text, re.MULTILINE)).split(),
            re.findall(r'#include "(?:npusim/families/)?(\w+)\.h"', text),
        )
        for name, text in headers.items()
    }
