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
  channels = C // num_groups
  grouped = reshape(x, (N, num_groups, channels, x.size // (N * C)))
  centre = mean(grouped, axis=(2, 3), keepdims=True)
  scale = rsqrt(mean(square(grouped - centre), axis=(2, 3), keepdims=True) + epsilon)
  weight = reshape(gamma, (num_groups, channels, 1))
  shift = reshape(beta, (num_groups, channels, 1))
  # Weighting before centring gives NaN where PyTorch does, should gamma be infinite.
  y = reshape((grouped * weight - centre * weight) * scale + shift, x.shape)
cases:
  - inputs: {x: [[1, 3, 10, 30]], gamma: [1, 2, 3, 4], beta: [0, 0, 1, 1]}
    attrs: {num_groups: 2, epsilon: 0}
    expect: {y: [[-1, 2, -2, 5]]}
  - shapes: {x: [2, 6, 5, 7]}
    attrs: {num_groups: 3}
