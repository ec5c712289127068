op: GroupedMatmulSwigluQuant
doc: An expert layer in int8, from the grouped product to the next quantisation. `group_list` has where each group ends.
inputs:
  x: int8[M, K]
  weight: int8[E, K, N]
  weight_scale: float32[E, N]
  x_scale: float32[M]
  group_list: int64[E]
outputs:
  y: int8[M, N // 2]
  y_scale: float32[M]
require:
  - E > 0 and N > 0 and N % 2 == 0
compute: |
  ends = cast(group_list, int32)
  product = ragged_dot(cast(x, int32), cast(weight, int32), ends - pad(ends[:-1], (1, 0)))
  expert = cast(sum(arange(M)[:, None] >= ends, axis=1), int32)
  gate, up = split(product * x_scale[:, None] * weight_scale[expert], 2, axis=1)
  activated = silu(gate) * up
  y_scale = maximum(max(abs(activated), axis=1), finfo(float32).tiny) / 127
  y = rint(activated / y_scale[:, None])
ranges:
  group_list: {range: [0, M], sorted: true}
  weight_scale: [0.001, 0.01]
  x_scale: [0.001, 0.01]
cases:
  - inputs: {x: [[2]], weight: [[[32, 32, 127, -20]]], weight_scale: [[1, 1, 0.5, 0.5]], x_scale: [1], group_list: [1]}
    expect: {y: [[127, -20]], y_scale: [64]}
