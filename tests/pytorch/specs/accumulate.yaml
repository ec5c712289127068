op: Accumulate
dtypes:
  U: [float32, float16]
inputs:
  total: float32[...]
  x: float32
outputs:
  total: float32[...]
  before: U[...]
attrs:
  sign: str = add
  weight: int
compute: |
  before = total
  total = total + (weight if sign == "add" else -weight) * x
