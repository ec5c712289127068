op: LayerNorm
doc: Normalises the last axis, scales it, and shifts it if there is a bias.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T[..., D]
  weight: T[D]
  bias: optional T[D]
outputs:
  y: T[..., D]
attrs:
  epsilon: float = 1e-5
compute: |
  centred = x - mean(x, axis=-1, keepdims=True)
  scale = rsqrt(mean(centred * centred, axis=-1, keepdims=True) + epsilon)
  scaled = centred * scale * weight
  y = scaled if bias is None else scaled + bias
cases:
  - inputs: {x: [[1, 3]], weight: [2, 4], bias: [10, 10]}
    attrs: {epsilon: 0}
    expect: {y: [[8, 14]]}
  - inputs: {x: [[1, 3]], weight: [2, 4], bias: null}
    attrs: {epsilon: 0}
    expect: {y: [[-2, 4]]}
