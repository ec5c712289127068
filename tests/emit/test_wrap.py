import random
import re

from ascendgen.emit.wrap import WIDTH, wrap

ARGUMENTS = ", ".join(f"GM_ADDR argument{number}" for number in range(8))


def test_arguments_align_with_their_bracket():
    assert wrap(f"void entry({ARGUMENTS})").split("\n") == [
        "void entry(GM_ADDR argument0, GM_ADDR argument1, GM_ADDR argument2, GM_ADDR argument3, GM_ADDR argument4,",
        "           GM_ADDR argument5, GM_ADDR argument6, GM_ADDR argument7)",
    ]


def test_a_condition_breaks_at_its_loosest_operator():
    alternatives = [f"(pattern == {number} && loops >= 10 && loops <= 20)" for number in range(3)]
    first, second = wrap(f"    if ({' || '.join(alternatives)}) {{").split("\n")
    assert first.endswith(") ||")
    assert second == f"        {alternatives[2]}) {{"


def test_directives_and_continued_lines_are_left_alone():
    source = f'#define CALL f({ARGUMENTS})\n#define TWO \\\n    f({ARGUMENTS})\nauto s = R"(\nf({ARGUMENTS})\n)";'
    assert wrap(source) == source


def test_a_long_comment_stays_a_comment():
    lines = wrap("    // " + "word \\ " * 60 + "end").split("\n")
    assert all(line.startswith("    // ") and len(line) <= WIDTH + 2 and not line.endswith("\\") for line in lines)


def test_wrapping_changes_no_token():
    def tokens(source):
        return re.findall(r'"(?:[^"\\]|\\.)*"|\w+|\S', re.sub(r'"\n *"', "", source))

    def expression(depth):
        if depth == 0:
            return draw.choice(["count", "Type<half, 3>::value", "p->x", "','", '"a, (b \\" // c ' + "d e " * 9 + '"'])
        if draw.random() < 0.5:
            return f"Function({', '.join(expression(depth - 1) for _ in range(draw.randint(1, 3)))})"
        return f"({expression(depth - 1)} {draw.choice(['+', '<', '&&', '>>', '=='])} {expression(depth - 1)})"

    draw = random.Random(0)
    for _ in range(200):
        line = f"    const auto value = {expression(4)};"
        wrapped = wrap(line)
        assert tokens(wrapped) == tokens(line)
        assert max(map(len, wrapped.split("\n"))) <= WIDTH
