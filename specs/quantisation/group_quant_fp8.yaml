op: GroupQuantFp8
doc: Quantises each group of neighbouring elements to fp8, with a scale of its own.
socs: [ascend950]
dtypes:
  T: [float16, bfloat16]
inputs:
  x: T[N, D]
outputs:
  y: float8_e4m3fn[N, D]
  scales: float32[N, D // group_size]
attrs:
  group_size: int = 128
require:
  - group_size > 0 and D % group_size == 0
compute: |
  groups = x.reshape(N, D // group_size, group_size)
  scales = maximum(max(abs(groups), axis=-1), 1e-10) / 448
  y = clip(groups / scales[..., None], -448, 448).reshape(N, D)
cases:
  - inputs: {x: [[896, -32, 7, 14]]}
    attrs: {group_size: 2}
    expect: {y: [[448, -16, 224, 448]], scales: [[2, 0.03125]]}
