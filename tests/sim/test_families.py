import pytest

from ascendgen.base.errors import CallError
from ascendgen.spec import define_spec
from ascendgen.spec.model import Case
from ascendgen.verify.cases.draw import bind_case, largest_tensor
from ascendgen.verify.cases.families import find_family


def family_of(seed, **keys):
    spec = define_spec(op="Sample", outputs={"y": "float32"}, **keys)

    def measure(case):
        try:
            return largest_tensor(spec, bind_case(spec, case, {}))
        except CallError:
            return None

    return find_family(seed, measure)


@pytest.mark.parametrize(
    ("keys", "seed", "lengths", "expected"),
    [
        (  # equal by chance, not by rule
            {"inputs": {"x": "float32[R, C]", "g": "float32[C]"}, "compute": "y = x * g"},
            {"x": (3, 3), "g": (3,)},
            [5, 7],
            {"x": (5, 7), "g": (7,)},
        ),
        (  # a broadcast column stays one
            {"inputs": {"a": "float32", "b": "float32"}, "compute": "y = a + b"},
            {"a": (4, 6), "b": (4, 1)},
            [5, 7],
            {"a": (5, 7), "b": (5, 1)},
        ),
        (  # a fixed extent, and one that must be a multiple
            {"inputs": {"x": "float32[3, N]"}, "require": ["N % 4 == 0"], "compute": "y = x"},
            {"x": (3, 8)},
            [101],
            {"x": (3, 104)},
        ),
        (  # extents in a ratio
            {"inputs": {"x": "float32[N]", "h": "float32[M]"}, "compute": "y = x[::2] * h", "require": ["N == 2 * M"]},
            {"x": (6,), "h": (3,)},
            [11],
            {"x": (22,), "h": (11,)},
        ),
    ],
)
def test_extents_that_move_together(keys, seed, lengths, expected):
    assert family_of(Case(shapes=seed), **keys).case(lengths).shapes == expected


def test_an_attribute_that_sizes_the_output_is_an_axis_and_an_axis_number_is_not():
    keys = {"inputs": {"x": "float32[R, C]"}, "attrs": {"n": "int", "axis": "int"}}
    seed = Case(shapes={"x": (2, 3)}, attrs={"n": 4, "axis": 1})
    family = family_of(seed, **keys, compute="y = take(x, arange(n), axis=axis)")
    assert family.case([5, 6, 7]).attrs == {"n": 7, "axis": 1}
