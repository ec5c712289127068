"""The sizes at which kernels go wrong, as lengths for the axes of a family."""

from __future__ import annotations

import math
import random
from collections.abc import Iterable

from ascendgen.verify.cases.families import Family

# Lengths for one, two or three axes, outer first.
Pattern = tuple[int, ...]

SMALL, MEDIUM, LARGE = 2**14, 2**18, 2**22  # limits on the elements that a case touches
BEYOND_32_BITS = 2**32

_BLOCK_BYTES, _REPEAT_BYTES = 32, 256
_SMALL_PATTERNS = ((1000,), (4097,), (8, 64), (37, 2), (700, 7), (65, 33), (3, 3001), (5, 67, 33))
_MEDIUM_PATTERNS = ((20011, 5), (5, 20011), (70001,), (257, 513), (2, 100003), (3, 1301, 35), (67, 5, 259))
LARGE_PATTERNS = ((53, 20011), (2_000_003,), (400_009, 3), (2, 700_001), (1031, 1027), (131, 20023), (130, 67, 131))


def standard_patterns(item_sizes: Iterable[int]) -> list[Pattern]:
    """Empty, one element, either side of a block and of a repeat; then many short rows, and few long ones."""
    edges = {
        unit // size + step for size in item_sizes for unit in (_BLOCK_BYTES, _REPEAT_BYTES) for step in (-1, 0, 1)
    }
    rows = [(3, edge) for edge in sorted(edges)[:: len(edges) - 1]]
    singles = [(length,) for length in sorted({0, 1, *edges})]
    return [*singles, (0, 3), (3, 0), (1, 1, 1), *rows, *_SMALL_PATTERNS, *_MEDIUM_PATTERNS, *LARGE_PATTERNS]


def tile_patterns(tile: int, blocks: int) -> list[Pattern]:
    """Either side of one tile and of one tile on every core, and enough tiles to use each buffer twice."""
    edges = [length + step for length in (tile, tile * blocks) for step in (-1, 0, 1)]
    return [(length,) for length in (*edges, 5 * tile * blocks + 3)]


def huge_patterns(blocks: int) -> list[Pattern]:
    """Sized so that the last core starts just past 2^32, where a wrapped offset meets the first core's."""
    size = BEYOND_32_BITS * blocks // max(blocks - 1, 1) + blocks + 1
    return [(size,), *((size // row + 1, row) for row in (4099, 2**17 + 1, size // 3, 7))]


def cut_down(huge: Pattern) -> Pattern:
    """Its rows stay longer than any constant that a formula is likely to slice them at."""
    return (*(min(length, 7) for length in huge[:-1]), min(huge[-1], 300_007))


def random_pattern(rng: random.Random, axes: int, limit: int) -> Pattern:
    """Its product is anywhere up to `limit`, and often comes mostly from one axis."""
    shares = [rng.random() ** 3 for _ in range(axes)]
    exponent = rng.uniform(0, math.log(limit)) / (sum(shares) or 1)
    return tuple(round(math.exp(exponent * share)) for share in shares)


def innermost(family: Family, pattern: Pattern) -> list[int]:
    """The pattern on the family's last axes, with 1 on the others. Too few axes take its product."""
    count = len(family.axes)
    if count >= len(pattern):
        return [1] * (count - len(pattern)) + list(pattern)
    return [math.prod(pattern[: len(pattern) - count + 1]), *pattern[len(pattern) - count + 1 :]] if count else []


def anywhere(family: Family, pattern: Pattern, rng: random.Random) -> list[int]:
    """The pattern on any of the family's axes, in any order. The others are short."""
    count = len(family.axes)
    lengths = [rng.choice((1, 1, 2, 3)) if math.prod(pattern) < MEDIUM else 1 for _ in range(count)]
    for axis, length in zip(rng.sample(range(count), min(count, len(pattern))), pattern, strict=False):
        lengths[axis] = length
    return lengths
