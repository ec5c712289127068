"""Small valid specs, and ways to spoil them."""

from pathlib import Path

import pytest

from ascendgen.base.errors import SpecError
from ascendgen.spec import parse_spec

SPECS = Path(__file__).parents[2] / "specs"

GENERATED = """\
op: Scale
dtypes:
  T: [float32, float16]
inputs:
  x: T[N, C]
outputs:
  y: T[N, C]
attrs:
  p: float = 2.0
require:
  - p > 0
params:
  MODE:
    values: [ONE, ANY]
    choose:
      ONE: p == 1
      ANY: else
compute: |
  if MODE == ONE:
      y = x
  else:
      y = x * p
ranges:
  x: [0, C]
cases:
  - inputs: {x: [[1, 2]]}
    expect: {y: [[2, 4]]}
"""

HAND_WRITTEN = """\
op: Scale
dtypes:
  T: [float32, float16]
inputs:
  x: T[...]
outputs:
  y: T[...]
params:
  MODE: {values: [0..2]}
select:
  - {MODE: [0, 1]}
tiling:
  fields:
    size: int64 = x.size
  blocks: soc.cores
entry:
  includes: [scale.h]
dispatch:
  - when: MODE == 0
    kernel: Fast<T>
  - kernel: Slow<T>
"""


def changed(text, old, new):
    assert text.count(old) == 1, old
    return text.replace(old, new)


def findings_of(data):
    with pytest.raises(SpecError) as caught:
        parse_spec(data, "scale.yaml")
    return caught.value.findings


def only_finding(data):
    findings = findings_of(data)
    assert len(findings) == 1, "\n".join(map(str, findings))
    return findings[0]


def pointed_at(finding):
    """The rest of the line, from the finding's column."""
    return finding.position.text[finding.position.column - 1 :]
