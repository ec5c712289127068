op: Softmax
doc: Softmax along any axis.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T
outputs:
  y: T
attrs:
  dim: int = -1
compute: |
  peak = max(x, axis=dim, keepdims=True)
  e = exp(x - peak)
  total = sum(e, axis=dim, keepdims=True)
  y = e / total
cases:
  - inputs: {x: [[1000, 1000], [0, -inf]]}
    expect: {y: [[0.5, 0.5], [1, 0]]}
  - shapes: {x: [3, 70, 5]}
    attrs: {dim: 1}
