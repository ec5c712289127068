op: Mha
doc: Multi-head attention. A scale of 0 or less means 1 / sqrt(D). The causal mask lets the last query see every key.
dtypes:
  T: [float16, bfloat16]
inputs:
  query: T[B, S, N, D]
  key: T[B, L, N, D]
  value: T[B, L, N, D]
outputs:
  y: T[B, S, N, D]
attrs:
  scaleValue: float = -1.0
  is_causal: bool = false
require:
  - L > 0 and D > 0
  - S <= L or not is_causal
params:
  CAUSAL:
    kind: bool
    choose: {1: is_causal, 0: else}
compute: |
  scores = einsum("bsnd,blnd->bnsl", query, key) * (scaleValue if scaleValue > 0 else D**-0.5)
  if CAUSAL:
      scores = where(arange(L) <= arange(S)[:, None] + (L - S), scores, -inf)
  y = einsum("bnsl,blnd->bsnd", cast(softmax(scores), T), value)
cases:
  - inputs: {query: [[[[0]], [[0]]]], key: [[[[1]], [[2]]]], value: [[[[4]], [[8]]]]}
    attrs: {is_causal: true}
    expect: {y: [[[[4]], [[6]]]]}
