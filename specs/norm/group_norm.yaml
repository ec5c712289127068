op: GroupNorm
doc: Normalises each group of channels, then scales and shifts each channel.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T[N, C, ...]
  gamma: T[C]
  beta: T[C]
outputs:
  y: T[N, C, ...]
attrs:
  num_groups: int
  epsilon: float = 1e-5
require:
  - num_groups > 0 and C % num_groups == 0
  - N > 0 and C > 0
compute: |
  channels, places = C // num_groups, x.size // (N * C)
  groups = x.reshape(N, num_groups, 1, channels * places)
  slope = gamma.reshape(num_groups, channels, 1) * rsqrt(var(groups, axis=3, keepdims=True) + epsilon)
  offset = beta.reshape(num_groups, channels, 1) - mean(groups, axis=3, keepdims=True) * slope
  y = (x.reshape(N * C, places) * slope.reshape(N * C, 1) + offset.reshape(N * C, 1)).reshape(x.shape)
cases:
  - inputs: {x: [[1, 3, 10, 30]], gamma: [1, 2, 3, 4], beta: [0, 0, 1, 1]}
    attrs: {num_groups: 2, epsilon: 0}
    expect: {y: [[-1, 2, -2, 5]]}
  - shapes: {x: [2, 6, 5, 7]}
    attrs: {num_groups: 3}
