"""Which variants of an operator are built, under which tiling keys, and which kernel each one runs.

`prove(spec)` gives the `Table` of a spec that has a `dispatch`, or raises `SpecError` with everything that is wrong.
"""

from ascendgen.variants.keys import Variant
from ascendgen.variants.proof import Branch, Launch, Route, Table, prove

__all__ = ["Branch", "Launch", "Route", "Table", "Variant", "prove"]
