"""The spec that `ascendgen new` writes."""

from __future__ import annotations

import re

from ascendgen.base.errors import Error
from ascendgen.spec import limits
from ascendgen.spec.names import function_name_problem, snake_case
from ascendgen.spec.report import quoted

_BODY = """\
doc: Adds a multiple of one tensor to another.

# The chips to build for. There is also ascend910_93.
socs: [ascend910b, ascend950]

# Every dtype is built. `ascendgen add-dtype bfloat16 SPEC` adds one.
dtypes:
  T: [float16, float32]

# [optional|list] DTYPE[SHAPE]. `...` is any run of axes, and a name such as N is one extent.
# Each means the same throughout the spec. A tensor with no [SHAPE] may have any.
inputs:
  x1: T[...]
  x2: T[...]
outputs:
  y: T[...]

# TYPE or TYPE = DEFAULT, with int, float, bool, str, int[], float[] or int[3].
attrs:
  alpha: float = 1.0

# The host refuses a call that breaks one of these.
require:
  - abs(alpha) < inf

# NumPy, with or without `np.`. The kernel and its tiling are generated from this.
compute: |
  y = x1 + alpha * x2

# `check` and `verify` run these in every dtype, beside the cases that they draw.
cases:
  - inputs: {x1: [1, 2, 3], x2: [10, 20, 30]}
    attrs: {alpha: 0.5}
    expect: {y: [6, 12, 18]}
  - shapes: {x1: [3, 1000], x2: [3, 1000]}
"""


def names_for(name: str) -> tuple[str, str]:
    """The operator type and the file stem, from `MyOp`, `my_op` or `my-op`."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(?:[-_ ][A-Za-z0-9]+)*", name) or len(name) > limits.NAME_LENGTH // 2:
        raise Error(f"{quoted(name)} cannot name an operator; use ASCII letters and digits, as in MyOp or my_op")
    words = re.split("[-_ ]", name)
    op = "".join(word[0].upper() + word[1:] for word in words)
    return op, "_".join(words) if name.islower() else snake_case(op)


def starter_spec(op: str, stem: str) -> str:
    name = f"{stem}_op" if function_name_problem(stem) else stem
    head = f"# `ascendgen schema` prints a JSON Schema of every key, for your editor.\nop: {op}\n"
    return head + ("" if name == snake_case(op) else f"name: {name}\n") + _BODY
