"""What is known of a Host node before any call: the range of an integer, and whether evaluating it can fail."""

from __future__ import annotations

from ascendgen.formula.graph import Host
from ascendgen.formula.host_values import INT64_MAX, INT64_MIN, MAX_LENGTH, MAX_SIZE, integer_range

MAX_TRIPS = 2**30  # so that a counter plus a little still has 32 bits
_ANY = (INT64_MIN, INT64_MAX)
_EXTENT = (0, MAX_SIZE)
_REFUSING = {
    *("int", "fit", "ceil_div", "align_up", "left_shift", "right_shift", "share", "expect"),
    *("size", "sum", "min", "max", "item", "axis", "axis_order", "repeat", "gcd"),
    *("broadcast", "broadcast_extent", "reshaped", "reduced", "reduced_size", "spliced"),
}


def bounds(node: Host) -> tuple[int, int]:
    """The least and greatest value of an integer, or of a tuple's members, where evaluating it does not fail."""
    if node.bounds is None:
        low, high = _unlimited(node)
        node.bounds = max(low, INT64_MIN), min(high, INT64_MAX)
    return node.bounds


def is_natural(node: Host) -> bool:
    return bounds(node)[0] >= 0


def may_fail(node: Host) -> bool:
    """Whether `node` can refuse a call, though its operands do not."""
    if node.op in ("divide", "floor_divide", "remainder") or (node.op == "fmod" and node.type == "int"):
        divisor = node.args[1]
        return not (divisor.value != 0 if divisor.op == "const" else divisor.type == "int" and bounds(divisor)[0] > 0)
    if node.type == "int" and node.op in ("add", "subtract", "multiply", "negative", "abs"):
        low, high = _unlimited(node)
        return low < INT64_MIN or high > INT64_MAX
    if node.op in ("slice", "slice_start", "slice_length"):
        return node.args[3].op != "const" or node.args[3].value == 0
    return node.op in _REFUSING or (node.op == "power" and node.type == "int")


def _unlimited(node: Host) -> tuple[int, int]:
    op = node.op
    if node.type == "bool":
        return 0, 1
    if node.type not in ("int", "ints"):
        return _ANY
    if op in ("const", "symbol"):
        number = node.value if op == "const" else node.value[1]
        return number, number
    if op in ("extent", "run", "shape", "size", "reduced_size", "reshaped"):
        return _EXTENT
    if op in ("len", "axis", "axis_order"):
        return 0, MAX_LENGTH
    if op == "counter":
        return 0, MAX_TRIPS
    if op in ("soc", "itemsize"):
        return 1, 2**31
    if op in ("convert", "fit"):
        return integer_range(node.value)
    return _from_operands(op, [bounds(arg) for arg in node.args])


def _from_operands(op: str, ranges: list[tuple[int, int]]) -> tuple[int, int]:
    if op in ("item", "repeat", "slice", "permuted", "min", "max", "int"):
        return ranges[0]
    if op in ("slice_start", "slice_length", "share"):
        return min(ranges[0][0], 0), ranges[0][1]
    if op in ("tuple", "broadcast", "broadcast_extent", "select", "spliced", "reduced"):
        members = {"select": ranges[1:], "spliced": ranges[::2], "reduced": [*ranges[:1], (1, 1)]}.get(op, ranges)
        return min((low for low, _ in members), default=0), max((high for _, high in members), default=0)
    if op in ("negative", "abs"):
        low, high = ranges[0]
        return (-high, -low) if op == "negative" else (0, max(-low, high))
    if len(ranges) != 2:
        return _ANY
    (a_low, a_high), (b_low, b_high) = ranges
    if op == "add":
        return a_low + b_low, a_high + b_high
    if op == "subtract":
        return a_low - b_high, a_high - b_low
    if op == "multiply":
        corners = [a * b for a in ranges[0] for b in ranges[1]]
        return min(corners), max(corners)
    if op in ("minimum", "maximum"):
        pick = min if op == "minimum" else max
        return pick(a_low, b_low), pick(a_high, b_high)
    if op == "remainder" and b_low >= 0:
        return 0, b_high
    if op in ("floor_divide", "ceil_div", "align_up") and a_low >= 0 and b_low >= 0:
        return 0, a_high + (b_high if op == "align_up" else 0)
    return _ANY
