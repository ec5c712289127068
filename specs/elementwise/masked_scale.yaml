op: MaskedScale
doc: Multiplies by a mask and a scale.
dtypes:
  T: [float16, bfloat16, float32]
  M: [int8, uint8, float16, bfloat16, float32]
inputs:
  x: T[...]
  mask: M[...]
outputs:
  y: T[...]
attrs:
  scale: float = 1.0
compute: y = x * mask * scale
cases:
  - inputs: {x: [1, 2, 3], mask: [1, 0, 2]}
    attrs: {scale: 0.5}
    expect: {y: [0.5, 0, 3]}
