op: AddRmsNormDynQuant
dtypes:
  T: [bfloat16]
inputs:
  x: T[N, D]
  residual: T[N, D]
  weight: T[D]
  smooth: optional T[D]
outputs:
  y: int8[N, D]
  scale: float32[N]
  residual: T[N, D]
attrs:
  eps: float = 1e-6
compute: |
  h = x + residual
  residual = h
  n = h * rsqrt(mean(h * h, axis=-1, keepdims=True) + eps) * weight
  if smooth is not None:
      n = n * smooth
  s = maximum(max(abs(n), axis=-1, keepdims=True), 1e-10) / 127
  y = clip(rint(n / s), -128, 127)
  scale = s[:, 0]
