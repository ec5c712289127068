op: SqueezeStage
inputs:
  x: float32[N, D]
outputs:
  y: float32[N, D]
  s: float32[N]
compute: |
  m = max(x, axis=-1, keepdims=True)
  y = x - m
  s = m[:, 0]
