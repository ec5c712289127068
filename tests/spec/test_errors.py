"""One slip gives one finding, which points at it and says how to mend it."""

import pytest
from spec.spec_samples import GENERATED, HAND_WRITTEN, changed, findings_of, only_finding, pointed_at

# What is replaced, by what, where the finding points, and words of its message or hint.
GENERATED_SLIPS = [
    ("inputs:\n  x", "input:\n  x", "input:", "did you mean `inputs`"),
    ("attrs:", "atrs:", "atrs:", "did you mean `attrs`"),
    ("op: Scale\n", "", "dtypes:", "has no `op`"),
    ("op: Scale", "op: my_scale", "my_scale", "`MyScale`"),
    ("op: Scale", "op: Not", "Not", "C++ keyword"),
    ("op: Scale", "op: Scale\nop: Other", "op: Other", "repeated"),
    ("op: Scale", "op: Scale\ndoc:", "", "`doc` is empty"),
    ("op: Scale", "op: Scale\nname: ../up", "../up", "is not a name"),
    ("op: Scale", "op: Scale\nsocs: [ascend910c]", "ascend910c", "unknown chip"),
    ("op: Scale", "op: Scale\ndoc: !!python/name:os.system a", "!!python", "tag"),
    ("op: Scale", "op: Scale\nbackend: pto", "backend", "needs `instances`"),
    ("op: Scale", "op: Scale\ntiling: {struct: A}", "tiling", "hand-written"),
    ("op: Scale", "op: Scale\ntolerance: {float16: -1}", "-1", "not a tolerance"),
    ("op: Scale", "op: Scale\nreference: ref.py", "ref.py", "file.py:function"),
    ("float16]", "flaot16]", "flaot16", "did you mean `float16`"),
    ("float16]", "float16, half]", "half", "twice"),
    ("float16]", "complex64]", "T:", "cannot compute"),
    ("[float32, float16]", "[]", "[]", "at least 1"),
    ("  T: [float32, float16]", "  - {T: [float32], socs: [ascend950]}", "dtypes", "ascend910b"),
    ("  x: T[N, C]", "  x: U[N, C]", "U[", "unknown dtype"),
    ("  x: T[N, C]", "  x: T[N, C", "T[N", "closing"),
    ("  x: T[N, C]", "  x: T[N, C]\n  X: T", "X: T", "DTYPE_X"),
    ("  x: T[N, C]", "  x: T[N, C]\n  workspace: T", "workspace", "generated code"),
    ("  x: T[N, C]", "  x: T[N, C]\n  tilingData: T", "tilingData", "generated code"),
    ("  x: T[N, C]", "  x: T[N, C]\n  class: T", "class", "C++ keyword"),
    ("  x: T[N, C]", "  x: T[N, C]\n  block_idx: T", "block_idx", "is a macro"),
    ("  x: T[N, C]", "  x: T[N, C]\n  half: T", "half", "Ascend C"),
    ("  x: T[N, C]", "  x: {type: 'T[N, C]', format: NCWH}", "NCWH", "unknown format"),
    ("inputs:\n  x: T[N, C]", "inputs: {x: T[N, C]}", "[N, C]", "quotes"),
    ("  x: T[N, C]\noutputs:\n  y: T[N, C]", "  x: list T[N, C]\noutputs:\n  y: T", "T", "must be a list too"),
    ("  y: T[N, C]", "  y: list T[N, C]", "T[N", "no input is a list"),
    ("  y: T[N, C]", "  y: T[N, K]", "T[N, K]", "`K`"),
    ("  y: T[N, C]", "  y: T[N, C]\n  z: T", "", "`z`"),
    ("float = 2.0", "float = two", "two", "bad default"),
    ("float = 2.0", "float = 1e39", "1e39", "32-bit"),
    ("float = 2.0", "flaot = 2.0", "flaot", "did you mean `float`"),
    ("float = 2.0", "float = 2\n  q: int = 1.5", "1.5", "not an integer"),
    ("float = 2.0", "float = 2\n  q: int[3] = [1, 2]", "[1, 2]", "takes 3"),
    ("float = 2.0", "float = 2\n  q: bool = maybe", "maybe", "not a bool"),
    ("float = 2.0", "float = 2\n  q: int =", "", "nothing follows"),
    ("float = 2.0", "float = 2\n  x: int", "x: int", "already an input"),
    ("- p > 0", "- q > 0", "q > 0", "`q`"),
    ("- p > 0", '- "p\\t>  q"', 'q"', "`q`"),
    ("- p > 0", "- p >\n    q", "q", "`q`"),
    ("- p > 0", "- >\n    p > 0 and\n    p < q", "q", "`q`"),
    ("\n  - p > 0", " [min(p, 1) > 0]", "min(p", "quotes"),
    ("x * p", "x * q", "q", "`q`"),
    ("y = x * p", "import os", "import", "not part of"),
    ("x: [0, C]", "x: [0, K]", "K]", "`K`"),
    ("x: [0, C]", "z: [0, C]", "z:", "unknown input"),
    ("[[1, 2]]", "[[1, 2], [3]]", "[[1", "rectangular"),
    ("{x: [[1, 2]]}", "{x: null}", "null", "optional"),
    ("expect: {y:", "expect: {z:", "z:", "unknown output"),
    ("    expect:", "    attrs: {p: high}\n    expect:", "high", "not a number"),
    ("    expect:", "    dtypes: {T: int8}\n    expect:", "int8", "never int8"),
    ("    expect:", "    dtypes: int8\n    expect:", "int8", "never int8"),
    ("float16]\ninputs:", "float16]\n  B: [float32]\ninputs:\n  b: optional B", "B", "must be in the key"),
    ("op: Scale", "```yaml\nop: Scale", "```", "Markdown"),
    ("op: Scale", "op:Scale", ":Scale", "no space"),
    ("attrs:", "<<<<<<< HEAD\nattrs:", "<<<", "merge conflict"),
    ("[float32, float16]", "float32, float16", "float32", "in brackets"),
    ("|\n  if MODE == ONE:\n      y = x\n  else:\n      y = x * p", "\n  a = x\n  y = a", "y = a", "compute: |"),
    ("  x: T[N, C]", "  x: T[N, C]\n  pipe: T", "pipe", "generated code"),
    ("params:", "params:\n  ScaleTilingData: {values: 1}", "ScaleTilingData", "generated code"),
    # Half-done edits of a mode.
    ("[ONE, ANY]", "[ONE, ANY, ZERO]", "ZERO", "no entry in `choose`"),
    ("      ANY: else", "      ZERO: p == 0\n      ANY: else", "ZERO", "params.MODE.values"),
    ("      ONE: p == 1\n      ANY: else", "      ANY: else\n      ONE: p == 1", "ONE", "follows `else`"),
    ("MODE == ONE", "MODE == ZERO", "ZERO", "`ZERO`"),
    ("MODE == ONE", "MODE == 7", "7", "params.MODE.values"),
    ("  else:\n      y = x * p\n", "", "", "MODE=ANY"),
    ("[ONE, ANY]", "[ONE, ANY, 2]", "2]", "mixes"),
    # As typed with a Chinese input method.
    ("op: Scale", "op\uff1aScale", "\uff1a", "full-width"),
    ("  x: T[N, C]", "  x\uff1aT[N, C]", "\uff1a", "full-width"),
    ("float32, float16", "float32\uff0cfloat16", "\uff0c", "ASCII `,`"),
    ("[float32, float16]", "\u3010float32, float16\u3011", "\u3010", "ASCII `[`"),
    ("float = 2.0", "float \uff1d 2.0", "\uff1d", "ASCII `=`"),
    ("x * p", "\uff08x\uff09 * p", "\uff08", "ASCII `(`"),
    ("[[1, 2]]", "[[1\uff0c2]]", "\uff0c", "full-width"),
    ("  p: float", "\u3000p: float", "\u3000", "full-width space"),
    ("  p: float", "\tp: float", "\t", "tab"),
    ("      y = x * p", "\ty = x * p", "\t", "tab"),
]

HAND_WRITTEN_SLIPS = [
    ("[0..2]", "[2..0]", "2..0", "backwards"),
    ("[0..2]", "[0..2, 1]", "1]", "twice"),
    ("{values: [0..2]}", "{bits: 2}", "MODE", "no `values`"),
    ("{values: [0..2]}", "{values: [0..2], bits: 0}", "0}", "1 to 64"),
    ("{values: [0..2]}", "{kind: bool, bits: 2}", "bits", "does not apply"),
    ("{values: [0..2]}", "{kind: unit, values: [0..2]}", "unit", "did you mean `uint`"),
    ("{values: [0..2]}", "{of: U}", "U}", "unknown dtype variable"),
    ("{values: [0..2]}", "{of: T, values: [float32]}", "[float32]", "float16"),
    ("params:", "params:\n  DTYPE_X: {kind: bool}", "DTYPE_X", "macro"),
    ("params:", "params:\n  TYPE: {values: [DT_FLOAT, OTHER]}", "DT_FLOAT", "macro"),
    ("{MODE: [0, 1]}", "{MODE: [0, 3]}", "3]", "not among"),
    ("{MODE: [0, 1]}", "{MODE: 0..3}", "0..3", "holds 3"),
    ("{MODE: [0, 1]}", "{MOD: 0}", "MOD", "did you mean `MODE`"),
    ("{MODE: [0, 1]}", "{MODE: 0, kernel_type: AIV}", "AIV", "AIV_ONLY"),
    ("int64 = x.size", "int46 = x.size", "int46", "did you mean `int64`"),
    ("int64 = x.size", "int64 = later\n    later: int64 = 1", "later", "`later`"),
    ("int64 = x.size", "int64", "size", "has no value"),
    ("size: int64", "new: int64", "new", "C++ keyword"),
    ("  blocks: soc.cores\n", "", "tiling", "no `blocks`"),
    ("  blocks: soc.cores", "  blocks: soc.cores\n  header: a.h", "fields", "both"),
    ("includes: [scale.h]", "file: ../../scale.cpp", "../", "leaves the output folder"),
    ("includes: [scale.h]", "file: /tmp/scale.cpp", "/tmp", "leaves the output folder"),
    ("includes: [scale.h]", "key_header: a/../../k.h", "a/", "leaves the output folder"),
    ("includes: [scale.h]", "key_header: ..\\k.h", "..", "leaves the output folder"),
    ("includes: [scale.h]", "key_header: scale_tiling_data.h", "key_header", "both be written"),
    ("includes: [scale.h]", "args: [a]", "[a]", "2 tensors"),
    ("includes: [scale.h]", "args: [a, tiling]", "tiling", "generated code"),
    ("includes: [scale.h]", "namespace: a::new", "a::new", "C++ keyword"),
    ("MODE == 0", "MOD == 0", "MOD", "did you mean `MODE`"),
    ("Fast<T>", "Fast<T>\n    construct: &tilingData", "&tilingData", "never used"),
    ("Fast<T>", "Fast<T>\n    construct: *pipe", "*pipe", "quotes"),
    ("Fast<T>", "Fast<T>\n    empty: unused", "when", "both"),
    ("Fast<T>", "Fast<T>\n    calls: [Init(x, y), Process()]", "Init(x", "quotes"),
    ("Fast<T>", "Fast<T>\n    calls: Process", "Process", "not a call"),
    ("Fast<T>", "Fast<T\uff0cint>", "\uff0c", "full-width"),
    ("    kernel: Fast<T>\n", "", "when", "what to run"),
    ("- kernel: Slow<T>", "- {kernel: Slow<T, int>}", "Slow<T", "quotes"),
]


@pytest.mark.parametrize(
    ("spec", "old", "new", "place", "words"),
    [(GENERATED, *slip) for slip in GENERATED_SLIPS] + [(HAND_WRITTEN, *slip) for slip in HAND_WRITTEN_SLIPS],
    ids=[ascii(slip[1] or slip[0]) for slip in GENERATED_SLIPS + HAND_WRITTEN_SLIPS],
)
def test_one_slip_gives_one_located_finding(spec, old, new, place, words):
    text = changed(spec, old, new)
    finding = only_finding(text)
    assert words in f"{finding.message} {finding.hint}"
    assert finding.hint
    assert finding.position.text == text.split("\n")[finding.position.line - 1]
    assert pointed_at(finding).startswith(place)


def test_independent_errors_come_in_one_run_in_file_order():
    text = GENERATED
    for old, new in [
        ("op: Scale", "op: Scale\nsocs: [ascend999]\ncolour: red"),
        ("float16]", "float17]"),
        ("= 2.0", "= two"),
        ("- p > 0", "- limit > 0"),
        ("[ONE, ANY]", "[ONE, ANY, ZERO]"),
        ("x * p", "x * missing"),
    ]:
        text = changed(text, old, new)
    places = [pointed_at(finding)[:3] for finding in findings_of(text)]
    assert places == ["asc", "col", "flo", "two", "lim", "ZER", "mis"]


def test_a_finding_shows_the_line_with_a_caret_under_wide_characters():
    finding = only_finding(changed(GENERATED, "- p > 0", "- p > 0 and '\u4e2d\u6587' == q"))
    head, line, caret, hint = str(finding).split("\n")
    assert head.startswith("scale.yaml:11:23: error: ")
    assert caret.index("^") == line.index("q") + 2
    assert hint.strip().startswith("help: ")


@pytest.mark.parametrize("text", ["", "# only a comment\n", "---\n", "just text", "- a\n- b"])
def test_a_file_that_is_no_mapping_is_refused(text):
    assert only_finding(text).hint
