op: MoeUnpermute
dtypes:
  T: [bfloat16]
inputs:
  x: T[M, H]
  idx: int32[N, K]
  probs: float32[N, K]
outputs:
  y: T[N, H]
ranges:
  idx: [0, M - 1]
compute: |
  y = sum(x[idx] * probs[:, :, None], axis=1)
