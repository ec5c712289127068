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
  bias_ih: optional T[R, GATES]
  bias_hh: optional T[R, GATES]
  weight_hr: optional T[R, P, HR]
  h0: optional T[R, B0, P]
  c0: optional T[R, B1, HC]
outputs:
  y: T[X0, X1, R * P]
  hn: T
  cn: T
attrs:
  batchFirst: bool = false
require:
  - R in (1, 2) and P > 0 and GATES == 4 * (P if weight_hr is None else HR) > 0
params:
  PROJECTED:
    kind: bool
    choose: {1: weight_hr is not None, 0: else}
compute: |
  def time_first(t):
      return swapaxes(t, 0, 1 if batchFirst else 0)

  L, B, H = time_first(x).shape[0], time_first(x).shape[1], GATES // 4
  direction = arange(R)
  moment = where(direction == 0, arange(L)[:, None], L - 1 - arange(L)[:, None])
  fed = einsum("lbi,rgi->lrbg", time_first(x), weight_ih)
  fed = fed + (0 if bias_ih is None else bias_ih[:, None]) + (0 if bias_hh is None else bias_hh[:, None])
  fed = fed[moment, direction]

  hn = zeros((R, B, P)) if h0 is None else real(h0.reshape(R, B, P))
  cn = zeros((R, B, H)) if c0 is None else real(c0.reshape(R, B, H))
  states = zeros((L, R, B, P), T)
  for t in range(L):
      enter, forget, candidate, leave = split(fed[t] + cast(hn, T) @ weight_hh.mT, 4, axis=-1)
      cn = sigmoid(forget) * cn + sigmoid(enter) * tanh(candidate)
      hidden = sigmoid(leave) * tanh(cn)
      hn = cast(hidden, T) @ weight_hr.mT if PROJECTED and weight_hr is not None else hidden
      states[t] = hn
  y = time_first(swapaxes(states[moment, direction], 1, 2).reshape(L, B, R * P))
ranges:
  weight_hh: [-0.2, 0.2]
cases:
  - inputs: {x: [[[0]], [[0]]], weight_ih: [[[0], [0], [0], [0]]], weight_hh: [[[0], [0], [0], [0]]], c0: [[[80]]]}
    expect: {y: [[[0.5]], [[0.5]]], hn: [[[0.5]]], cn: [[[20]]]}
  - shapes: {x: [3, 5, 20], weight_ih: [2, 72, 20], weight_hh: [2, 72, 7], weight_hr: [2, 7, 18], h0: [2, 5, 7], c0: [2, 5, 18]}
