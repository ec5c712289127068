op: MoePermute
dtypes:
  T: [bfloat16]
inputs:
  x: T[N, H]
  order: int32[M]
outputs:
  y: T[M, H]
attrs:
  k: int = 8
require: [k > 0]
ranges:
  order: [0, N * k - 1]
compute: |
  y = x[order // k]
