"""Past a stated limit, a spec is refused with a finding that gives the limit."""

import pytest
from spec.spec_samples import GENERATED, HAND_WRITTEN, changed, findings_of

from ascendgen.spec import limits, parse_spec

_ALIASES = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)
)
_DEEP_ALIASES = "a0: &a0 x\n" + "".join(f"a{n}: &a{n} [[[[*a{n - 1}]]]]\n" for n in range(1, 200))
_MANY_VARIABLES = "".join(f"  V{n}: [int8, int16, int32, int64]\n" for n in range(40))
_MANY_RANGES = "".join(f"  P{n}: {{values: 0..60000, bits: 16}}\n" for n in range(100))


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: GENERATED + "#" * limits.FILE_BYTES, "4 MiB"),
        (lambda: "op: " + "[" * 100_000, "64"),
        (lambda: "op:\n" + "- " * 100_000, "64"),
        (lambda: _DEEP_ALIASES, "64"),
        (lambda: _ALIASES, "200,000 items"),
        (lambda: f"a: &a {'x' * 2**20}\nb: [{'*a, ' * 100}]", "characters"),
        (lambda: changed(HAND_WRITTEN, "0..2", "0..999999999999"), "65,536"),
        (lambda: changed(HAND_WRITTEN, "[0, 1]", "0..999999999999"), "65,536"),
        (lambda: changed(HAND_WRITTEN, "params:\n", "params:\n" + _MANY_RANGES), "in the whole spec"),
        (lambda: changed(HAND_WRITTEN, "dtypes:\n", "dtypes:\n" + _MANY_VARIABLES), "4,096"),
        (lambda: HAND_WRITTEN + "attrs:\n" + "".join(f"  a{n}: int\n" for n in range(300)), "256"),
        (lambda: changed(HAND_WRITTEN, "x: T[...]", f"x: T[{'N, ' * 5000}]"), "10,000"),
        (lambda: changed(HAND_WRITTEN, "Scale", "S" * 200), "128"),
    ],
)
def test_a_spec_past_a_limit_is_refused(make, limit):
    assert any("limit" in finding.message and limit in finding.message for finding in findings_of(make()))


def test_an_alias_inside_its_own_anchor_is_refused():
    assert any("no anchor" in finding.message for finding in findings_of(GENERATED + "doc: &a [*a]\n"))


def test_reading_stops_at_the_limit_of_findings():
    assert len(findings_of(GENERATED + "".join(f"key{n}: 1\n" for n in range(1000)))) == limits.FINDINGS


def test_the_largest_real_operator_is_well_inside_the_limits():
    groups = "".join(f"  - {{MODE: {number}}}\n" for number in range(2828))
    text = changed(changed(HAND_WRITTEN, "  - {MODE: [0, 1]}\n", groups), "[0..2]", "[0..2827], bits: 12")
    assert len(parse_spec(text).select) == 2828
