op: ApplyRotaryPosEmb
doc: |
  Rotary position embedding of a query and a key.
  Layout 0 is [batch, position, head, D] and layout 1 is [batch, head, position, D].
  The angles are [position, D / 2], with or without a batch in front.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  query: T[B, A1, A2, D]
  key: T[B, K1, K2, D]
  cos: T[..., S, H]
  sin: T[..., S, H]
outputs:
  query_out: T
  key_out: T
attrs:
  layout: int = 0
  rotaryMode: str = half
require:
  - layout in (0, 1)
  - D == 2 * H
  - (A1 == S and K1 == S) if layout == 0 else (A2 == S and K2 == S)
  - cos.ndim == 2 or (cos.ndim == 3 and cos.shape[0] in (1, B))
params:
  PAIRS:
    values: [HALVES, NEIGHBOURS]
    choose:
      HALVES: rotaryMode == "half"
      NEIGHBOURS: rotaryMode == "interleaved"
compute: |
  batch = cos.shape[0] if cos.ndim == 3 else 1
  angles = (batch, S if layout == 0 else 1, 1 if layout == 0 else S, H)
  c = reshape(cos, angles)
  s = reshape(sin, angles)

  def rotated(x):
      if PAIRS == HALVES:
          a = x[..., :H]
          b = x[..., H:]
          result = concatenate([a * c - b * s, b * c + a * s], axis=-1)
      else:
          pairs = reshape(x, x.shape[:-1] + (H, 2))
          signs = 2 * arange(2) - 1
          result = reshape(pairs * c[..., None] + pairs[..., ::-1] * signs * s[..., None], x.shape)
      return result

  query_out = rotated(query)
  key_out = rotated(key)
cases:
  - inputs: {query: [[[[1, 2, 3, 4]]]], key: [[[[5, 6, 7, 8]]]], cos: [[0, 1]], sin: [[1, 0]]}
    expect: {query_out: [[[[-3, 2, 1, 4]]]], key_out: [[[[-7, 6, 5, 8]]]]}
  - inputs: {query: [[[[1, 2, 3, 4]]]], key: [[[[5, 6, 7, 8]]]], cos: [[0, 1]], sin: [[1, 0]]}
    attrs: {rotaryMode: interleaved}
    expect: {query_out: [[[[-2, 1, 3, 4]]]], key_out: [[[[-6, 5, 7, 8]]]]}
  - shapes: {query: [2, 3, 9, 64], key: [2, 1, 9, 64], cos: [2, 9, 32], sin: [2, 9, 32]}
    attrs: {layout: 1}
