op: RotaryEmbedding
doc: |
  Rotates the first R elements of each head in place, by the angles of the token's position. A row of the cache holds
  cosines and then sines. GPT-NeoX pairs the two halves, and GPT-J pairs neighbours.
dtypes:
  T: [float16, bfloat16]
inputs:
  positions: int64[N]
  query: strided T[N, HQ, D]
  key: strided T[N, HK, D]
  cos_sin_cache: T[P, R]
outputs:
  query: strided T[N, HQ, D]
  key: strided T[N, HK, D]
attrs:
  is_neox: bool = true
require:
  - R <= D and R % 2 == 0
params:
  PAIRS:
    values: [HALVES, NEIGHBOURS]
    choose: {HALVES: is_neox, NEIGHBOURS: else}
compute: |
  cos, sin = split(cos_sin_cache[positions][:, None], 2, axis=-1)

  def rotated(x):
      if PAIRS == HALVES:
          a, b = split(x, 2, axis=-1)
          result = concatenate([a * cos - b * sin, b * cos + a * sin], axis=-1)
      else:
          a, b = x[..., 0::2], x[..., 1::2]
          result = stack([a * cos - b * sin, b * cos + a * sin], axis=-1).reshape(x.shape)
      return result

  query[..., :R] = rotated(query[..., :R])
  key[..., :R] = rotated(key[..., :R])
ranges:
  positions: [0, P - 1]
cases:
  - inputs: {positions: [1], query: [[[1, 2, 3, 4, 9]]], key: [[[5, 6, 7, 8, 9]]], cos_sin_cache: [[1, 1, 0, 0], [0, 1, 1, 0]]}
    expect: {query: [[[-3, 2, 1, 4, 9]]], key: [[[-7, 6, 5, 8, 9]]]}
  - inputs: {positions: [0], query: [[[1, 2, 3, 4]]], key: [[[5, 6, 7, 8]]], cos_sin_cache: [[0, 1, 1, 0]]}
    attrs: {is_neox: false}
    expect: {query: [[[-2, 1, 3, 4]]], key: [[[-6, 5, 7, 8]]]}
