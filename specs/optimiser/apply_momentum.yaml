op: ApplyMomentum
doc: One step of gradient descent with momentum. Updates the weights and the velocity in place.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  weights: T[...]
  velocity: T[...]
  grad: T[...]
outputs:
  weights: T[...]
  velocity: T[...]
attrs:
  lr: float
  momentum: float = 0.9
compute: |
  velocity = momentum * velocity + grad
  weights = weights - lr * velocity
cases:
  - inputs: {weights: [10], velocity: [4], grad: [2]}
    attrs: {lr: 0.5, momentum: 0.5}
    expect: {weights: [8], velocity: [4]}
