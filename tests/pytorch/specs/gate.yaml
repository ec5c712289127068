op: Gate
dtypes:
  T: [float32]
inputs:
  x: T[..., D]
outputs:
  y: T[..., D // 2]
require:
  - D % 2 == 0
compute: |
  a = x[..., : D // 2]
  y = a * sigmoid(a) * x[..., D // 2 :]
