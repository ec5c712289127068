op: Decay
inputs:
  weights: list float32[...]
  grads: list float32[...]
outputs:
  weights: list float32[...]
attrs:
  rate: float
compute: weights = weights - rate * grads
