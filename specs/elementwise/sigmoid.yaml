op: Sigmoid
doc: The logistic function.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T[...]
outputs:
  y: T[...]
compute: y = sigmoid(x)
cases:
  - inputs: {x: [0, 2, -inf, inf]}
    expect: {y: [0.5, 0.8807971, 0, 1]}
