"""From an elementwise formula to a PTO kernel that works on one tile.

`shapes` says how each tensor lies on the tile, `builder` makes the tile program, `layout` gives its tiles their
addresses, and `kernel` does that for every instance.
"""

from ascendgen.lower.pto.kernel import Bodies, Body, lower_kernel

__all__ = ["Bodies", "Body", "lower_kernel"]
