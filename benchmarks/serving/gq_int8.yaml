op: GroupQuantInt8
dtypes:
  T: [bfloat16]
inputs:
  x: T[N, D]
outputs:
  y: int8[N, D]
  scale: float32[N, D // group]
attrs:
  group: int = 128
require:
  - group > 0
  - D % group == 0
compute: |
  g = x.reshape(N, D // group, group)
  s = maximum(max(abs(g), axis=-1, keepdims=True), 1e-10) / 127
  y = clip(rint(g / s), -127, 127).reshape(N, D)
  scale = s[..., 0]
