op: MoeUnpermute
doc: Undoes MoePermute, with the weighted sum of each token's K rows.
dtypes:
  T: [float16, bfloat16]
inputs:
  permuted: T[M, H]
  rows: int32[N, K]
  weights: float32[N, K]
outputs:
  tokens: T[N, H]
compute: tokens = sum(permuted[rows] * weights[..., None], axis=1)
ranges:
  rows: [0, M - 1]
cases:
  - inputs: {permuted: [[1], [2], [3], [4]], rows: [[3, 0], [1, 2]], weights: [[1, 2], [0.5, 3]]}
    expect: {tokens: [[6], [10]]}
