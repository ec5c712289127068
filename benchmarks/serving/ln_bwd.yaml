op: LayerNormBwd
dtypes:
  T: [bfloat16]
inputs:
  dy: T[N, D]
  x: T[N, D]
  mu: float32[N, 1]
  rstd: float32[N, 1]
  gamma: T[D]
outputs:
  dx: T[N, D]
  dgamma: float32[D]
  dbeta: float32[D]
compute: |
  xh = (x - mu) * rstd
  g = dy * gamma
  dx = (g - xh * mean(g * xh, axis=-1, keepdims=True) - mean(g, axis=-1, keepdims=True)) * rstd
  dgamma = sum(dy * xh, axis=0)
  dbeta = sum(dy, axis=0)
