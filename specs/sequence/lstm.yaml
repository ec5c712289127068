op: Lstm
doc: |
  One layer of torch.nn.LSTM, with a projection if `weight_hr` is given. The weights of its one or two directions are
  stacked; the second runs backwards. A deeper network calls it once for each layer.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T[X0, X1, I]
  weight_ih: T[R, GATES, I]
  weight_hh: T[R, GATES, P]
  bias_ih: T[R, GATES]
  bias_hh: T[R, GATES]
  h0: T[R, B, P]
  c0: T[R, B, H]
  weight_hr: optional T[R, P, H]
outputs:
  y: T[X0, X1, R * P]
  hn: T[R, B, P]
  cn: T[R, B, H]
attrs:
  batchFirst: bool = false
require:
  - R in (1, 2) and GATES == 4 * H and min(H, P) > 0
  - P == H or weight_hr is not None
  - B == (X0 if batchFirst else X1)
compute: |
  def time_first(t):
      return swapaxes(t, 0, 1 if batchFirst else 0)

  L = time_first(x).shape[0]
  direction = arange(R)
  moment = where(direction == 0, arange(L)[:, None], L - 1 - arange(L)[:, None])
  fed = einsum("lbi,rgi->lrbg", time_first(x).reshape(L, B, I), weight_ih) + (bias_ih + bias_hh)[:, None]
  fed = fed[moment, direction]

  hn, cn = real(h0), real(c0)
  states = zeros((L, R, B, P), T)
  for t in range(L):
      enter, forget, candidate, leave = split(fed[t] + hn @ weight_hh.mT, 4, axis=-1)
      cn = sigmoid(forget) * cn + sigmoid(enter) * tanh(candidate)
      hidden = sigmoid(leave) * tanh(cn)
      hn = hidden.reshape(R, B, P) if weight_hr is None else hidden @ weight_hr.mT
      states[t] = hn
  y = time_first(swapaxes(states[moment, direction], 1, 2).reshape(L, B, R * P))
ranges:
  weight_hh: [-0.2, 0.2]
cases:
  - inputs: {x: [[[0]], [[0]]], weight_ih: [[[0], [0], [0], [0]]], weight_hh: [[[0], [0], [0], [0]]],
      bias_ih: [[0, 0, 0, 0]], bias_hh: [[0, 0, 0, 0]], h0: [[[0]]], c0: [[[80]]]}
    expect: {y: [[[0.5]], [[0.5]]], hn: [[[0.5]]], cn: [[[20]]]}
  - shapes: {x: [3, 5, 20], weight_ih: [2, 72, 20], weight_hh: [2, 72, 7], weight_hr: [2, 7, 18], h0: [2, 5, 7], c0: [2, 5, 18]}
