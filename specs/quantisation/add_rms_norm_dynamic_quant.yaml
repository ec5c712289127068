op: AddRmsNormDynamicQuant
doc: Adds a residual, normalises each row, and quantises it to int8 with a scale of its own.
dtypes:
  T: [float16, bfloat16]
inputs:
  x1: T[..., D]
  x2: T[..., D]
  gamma: T[D]
outputs:
  y: int8[..., D]
  xOut: T[..., D]
  scaleOut: float32[...]
attrs:
  epsilon: float = 1e-6
require:
  - D > 0
compute: |
  xOut = x1 + x2
  normed = xOut * rsqrt(mean(square(xOut), axis=-1, keepdims=True) + epsilon) * gamma
  scaleOut = maximum(max(abs(normed), axis=-1), 1e-12) / 127
  y = rint(normed / scaleOut[..., None])
cases:
  - inputs: {x1: [[1, -3]], x2: [[1, 1]], gamma: [127, 32]}
    attrs: {epsilon: 0}
    expect: {y: [[127, -32]], xOut: [[2, -2]], scaleOut: [1]}
