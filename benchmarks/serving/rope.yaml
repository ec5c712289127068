op: RotaryEmbeddingNeox
dtypes:
  T: [bfloat16]
inputs:
  positions: int64[N]
  query: T[N, HQ, HS]
  key: T[N, HK, HS]
  cache: T[P, R]
outputs:
  query: T[N, HQ, HS]
  key: T[N, HK, HS]
require:
  - R % 2 == 0
  - R <= HS
ranges:
  positions: [0, P - 1]
compute: |
  cs = cache[positions]
  cos = cs[:, None, :R // 2]
  sin = cs[:, None, R // 2:]
  def rot(t):
      a = t[..., :R // 2]
      b = t[..., R // 2:R]
      return concatenate([a * cos - b * sin, b * cos + a * sin, t[..., R:]], axis=-1)
  query = rot(query)
  key = rot(key)
