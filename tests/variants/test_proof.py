import textwrap

import pytest

from ascendgen.base.errors import SpecError
from ascendgen.spec import parse_spec
from ascendgen.variants import prove
from ascendgen.variants.listing import list_keys

HEAD = """\
op: Demo
dtypes: {T: [float16, float32]}
inputs: {x: T}
outputs: {y: T}
attrs: {p: int = 0}
"""


def table(body, head=HEAD):
    return prove(parse_spec(head + textwrap.dedent(body), "demo.yaml"))


def refusal(body):
    with pytest.raises(SpecError) as raised:
        table(body)
    return [(finding.position.line, finding.message) for finding in raised.value.findings]


def test_a_key_that_runs_nothing_is_named():
    assert refusal("""\
        params: {MODE: {values: [A, B, C]}}
        dispatch:
          - {when: MODE == A, kernel: First}
          - {when: MODE == B, kernel: Second}
        """) == [(7, "no dispatch rule handles key 2 (MODE=C)")]


def test_a_dtype_that_runs_nothing_is_named_though_it_is_not_in_the_key():
    assert refusal("dispatch: [{when: T == half, kernel: Half}]") == [(6, "no dispatch rule handles key 0 (T=float32)")]


def test_a_key_that_enters_a_nested_rule_does_not_come_out_again():
    assert refusal("""\
        params: {a: {kind: bool}, b: {kind: bool}}
        dispatch:
          - when: a
            dispatch: [{when: b, kernel: Both}]
          - kernel: Rest
        """) == [(8, "no dispatch rule handles key 1 (a=1, b=0)")]


def test_a_rule_that_an_earlier_one_hides_is_found():
    assert refusal("""\
        params: {n: {values: [0..3]}}
        dispatch:
          - {when: n < 3, kernel: Small}
          - {when: n == 1, kernel: One}
          - empty: reserved
        """) == [(9, "no selected key reaches this rule (`n == 1`)")]


def test_a_value_that_the_host_can_choose_must_be_built():
    assert refusal("""\
        params:
          MODE: {values: [A, B], choose: {B: p == 1, A: else}}
        select: [{MODE: A}]
        dispatch: [{kernel: Any}]
        """) == [(7, "the host can choose MODE=B, but no group selects it")]


def test_a_dtype_that_no_group_selects_is_found():
    [(line, message)] = refusal("""\
        params: {T: {kind: datatype}}
        select: [{T: float16}]
        dispatch: [{kernel: Any}]
        """)
    assert line == 7
    assert "T=float32" in message


@pytest.mark.parametrize("condition", ["n - 1 < 0", "4 // n == 2", "n << 40 == 0", "n * 2000000000 > 5"])
def test_arithmetic_that_cpp_would_do_otherwise_is_refused(condition):
    [(_, message)] = refusal(f"""\
        params: {{n: {{values: [0..3]}}}}
        dispatch: [{{when: {condition}, kernel: A}}, {{kernel: B}}]
        """)
    assert "unsigned arithmetic" in message


@pytest.mark.parametrize("condition", ["p == 1", "x.size > 4", "T < float32", "T == 1"])
def test_a_condition_must_be_known_to_the_compiler(condition):
    assert [line for line, _ in refusal(f"dispatch: [{{when: {condition}, kernel: A}}, {{kernel: B}}]")] == [6]


def test_too_many_keys_are_refused_without_being_listed():
    params = ", ".join(f"p{number}: {{kind: bool}}" for number in range(60))
    [(_, message)] = refusal(f"params: {{{params}}}\ndispatch: [{{kernel: Any}}]")
    assert "limit of 200,000" in message


def test_dtypes_that_never_occur_together_get_no_key():
    head = (
        "op: Demo\ndtypes: [{T: [float16], U: [float32]}, {T: [int8], U: [int32]}]\ninputs: {x: T}\noutputs: {y: U}\n"
    )
    found = table("params: {T: {kind: datatype}, U: {kind: datatype}}\ndispatch: [{kernel: Any}]", head)
    assert [(key["key"], key["params"]) for key in list_keys(found)] == [
        (1, {"T": "float16", "U": "float32"}),
        (2 + (3 << 8), {"T": "int8", "U": "int32"}),
    ]


def test_launches_pair_each_key_with_the_dtypes_it_serves():
    found = table("""\
        params: {fast: {kind: bool}}
        dispatch:
          - {when: fast and T == float16, kernel: FastHalf}
          - kernel: Plain
        """)
    assert [(v.key, str(c.dtypes["T"]), rule.kernel) for v, c, rule in found.launches()] == [
        (0, "float16", "Plain"),
        (0, "float32", "Plain"),
        (1, "float16", "FastHalf"),
        (1, "float32", "Plain"),
    ]
