op: CausalConv1dUpdate
name: causal_conv1d_update
doc: One decoding step of a causal convolution. Each sequence's last inputs are a row of `state`; row -1 marks padding.
dtypes:
  T: [float16, bfloat16]
inputs:
  x: T[B, D]
  state: T[S, PAST, D]
  weight: T[W, D]
  bias: optional T[D]
  state_indices: int32[B]
outputs:
  y: T[B, D]
  state: T[S, PAST, D]
require:
  - W == PAST + 1
compute: |
  window = concatenate([state[state_indices], x[:, None]], axis=1)
  y = silu(sum(window * weight, axis=1) + (0 if bias is None else bias))
  state[where(state_indices < 0, S, state_indices)] = window[:, 1:]
ranges:
  state_indices: {range: [-1, S - 1], unique: true}
cases:
  - inputs: {x: [[5]], state: [[[1], [2]], [[3], [4]]], weight: [[1], [2], [4]], state_indices: [1]}
    expect: {y: [[31]], state: [[[1], [2]], [[4], [5]]]}
