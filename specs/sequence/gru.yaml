op: Gru
doc: |
  One layer of torch.nn.GRU. The weights of its one or two directions are stacked; the second runs backwards.
  A deeper network calls it once for each layer.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T[X0, X1, I]
  weight_ih: T[R, GATES, I]
  weight_hh: T[R, GATES, H]
  bias_ih: T[R, GATES]
  bias_hh: T[R, GATES]
  h0: T[R, B, H]
outputs:
  y: T[X0, X1, R * H]
  hn: T[R, B, H]
attrs:
  batchFirst: bool = false
require:
  - R in (1, 2) and GATES == 3 * H and H > 0
  - B == (X0 if batchFirst else X1)
compute: |
  def time_first(t):
      return swapaxes(t, 0, 1 if batchFirst else 0)

  L = time_first(x).shape[0]
  direction = arange(R)
  moment = where(direction == 0, arange(L)[:, None], L - 1 - arange(L)[:, None])
  fed = einsum("lbi,rgi->lrbg", time_first(x).reshape(L, B, I), weight_ih) + bias_ih[:, None]
  fed = fed[moment, direction]

  hn = real(h0)
  states = zeros((L, R, B, H), T)
  for t in range(L):
      x_reset, x_update, x_new = split(fed[t], 3, axis=-1)
      h_reset, h_update, h_new = split(cast(hn, T) @ weight_hh.mT + bias_hh[:, None], 3, axis=-1)
      new = tanh(x_new + sigmoid(x_reset + h_reset) * h_new)
      hn = new + sigmoid(x_update + h_update) * (hn - new)
      states[t] = hn
  y = time_first(swapaxes(states[moment, direction], 1, 2).reshape(L, B, R * H))
ranges:
  weight_hh: [-0.2, 0.2]
cases:
  - inputs: {x: [[[0]], [[0]]], weight_ih: [[[0], [0], [0]], [[0], [0], [0]]], weight_hh: [[[0], [0], [0]], [[0], [0], [0]]],
      bias_ih: [[0, 0, 0], [0, 0, 0]], bias_hh: [[0, 0, 0], [0, 0, 0]], h0: [[[8]], [[4]]]}
    expect: {y: [[[4, 1]], [[2, 2]]], hn: [[[2]], [[1]]]}
  - shapes: {x: [3, 5, 20], weight_ih: [2, 54, 20], weight_hh: [2, 54, 18], h0: [2, 3, 18]}
    attrs: {batchFirst: true}
