op: DynamicQuant
doc: Symmetric int8 quantisation with one scale for each row.
dtypes:
  T: [float16, bfloat16]
inputs:
  x: T[..., D]
outputs:
  y: int8[..., D]
  scale: float32[...]
compute: |
  scale = maximum(max(abs(x), axis=-1), 1e-12) / 127
  y = rint(x / scale[..., None])
tolerance:
  int8: 1
cases:
  - inputs: {x: [[254, -100, 7]]}
    expect: {y: [[127, -50, 4]], scale: [2]}
