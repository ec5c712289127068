op: GroupedMatmul
doc: |
  Multiplies each group of rows by its own weight. `group_list` has the row at which each group ends.
  The groups stay in one tensor whatever `split_item` says; a caller who wants a list takes views of it.
dtypes:
  - {T: float16, S: float16}
  - {T: float32, S: float32}
  - {T: bfloat16, S: [bfloat16, float32]}
inputs:
  x: T[M, K]
  weight: T[E, W1, W2]
  bias: optional S[E, N]
outputs:
  y: T
attrs:
  group_list: int[]
  split_item: int = 0
  transpose_weight: bool = false
require:
  - len(group_list) == E > 0 and min(group_list) >= 0 and max(group_list) == group_list[-1] == M
params:
  S: {kind: datatype}
  TRANSPOSED:
    kind: bool
    choose: {1: transpose_weight, 0: else}
compute: |
  ends = asarray(group_list, int32)
  y = ragged_dot(x, weight.mT if TRANSPOSED else weight, ends - pad(ends[:-1], (1, 0)))
  if bias is not None:
      y = y + bias[cast(sum(arange(M)[:, None] >= ends, axis=1), int32)]
cases:
  - inputs: {x: [[1, 2], [3, 4], [5, 6]], weight: [[[1], [1]], [[2], [0]]], bias: [[10], [20]]}
    attrs: {group_list: [1, 3]}
    expect: {y: [[13], [26], [30]]}
  - shapes: {x: [70, 40], weight: [3, 24, 40], bias: null}
    attrs: {group_list: [33, 33, 70], transpose_weight: true}
