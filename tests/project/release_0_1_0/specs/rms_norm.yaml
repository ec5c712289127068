op: RmsNorm
doc: Scales each row to a root mean square of one, and then by gamma.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T[..., D]
  gamma: T[D]
outputs:
  y: T[..., D]
attrs:
  epsilon: float = 1e-6
compute: |
  scale = rsqrt(mean(x * x, axis=-1, keepdims=True) + epsilon)
  y = x * scale * gamma
cases:
  - inputs: {x: [[1, 7]], gamma: [5, 10]}
    attrs: {epsilon: 0}
    expect: {y: [[1, 14]]}
