op: Normalise
dtypes:
  T: [float32, bfloat16]
inputs:
  x: T[..., D]
  gamma: T[D]
  residual: optional T[..., D]
outputs:
  y: T[..., D]
  scale: float32[...]
attrs:
  epsilon: float = 1e-6
  limit: float = inf
require:
  - epsilon > 0
compute: |
  h = x if residual is None else x + residual
  scale = minimum(rsqrt(mean(h * h, axis=-1) + epsilon), limit)
  y = h * scale[..., None] * gamma
