op: RotaryEmbeddingGptj
dtypes:
  T: [bfloat16]
inputs:
  positions: int64[N]
  query: T[N, HQ, HS]
  cache: T[P, R]
outputs:
  query: T[N, HQ, HS]
require:
  - R % 2 == 0
  - R <= HS
ranges:
  positions: [0, P - 1]
compute: |
  cs = cache[positions]
  c = cs[:, None, :R // 2]
  s = cs[:, None, R // 2:]
  a = query[..., 0:R:2]
  b = query[..., 1:R:2]
  r = stack([a * c - b * s, b * c + a * s], axis=-1).reshape(N, HQ, R)
  query = concatenate([r, query[..., R:]], axis=-1)
