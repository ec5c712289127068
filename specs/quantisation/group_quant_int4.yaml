op: GroupQuantInt4
doc: Quantises each group of neighbouring elements to packed int4, with a scale of its own.
dtypes:
  T: [float16, bfloat16]
inputs:
  x: T[N, D]
outputs:
  y: int4[N, D]
  scales: float32[N, D // group_size]
attrs:
  group_size: int = 128
require:
  - group_size > 0 and D % group_size == 0
compute: |
  groups = x.reshape(N, D // group_size, group_size)
  scales = maximum(max(abs(groups), axis=-1), 1e-10) / 7
  y = rint(groups / scales[..., None]).reshape(N, D)
cases:
  - inputs: {x: [[14, -4, 1, -7]]}
    attrs: {group_size: 2}
    expect: {y: [[7, -2, 1, -7]], scales: [[2, 1]]}
