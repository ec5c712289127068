op: Gqa
doc: Attention in which each group of query heads shares one head of keys and values; otherwise as Mha.
dtypes:
  T: [float16, bfloat16]
inputs:
  query: T[B, S, N, D]
  key: T[B, L, KV, D]
  value: T[B, L, KV, D]
outputs:
  y: T[B, S, N, D]
attrs:
  scaleValue: float = -1.0
  is_causal: bool = false
require:
  - min(L, D, KV) > 0 and N % KV == 0
  - S <= L or not is_causal
params:
  CAUSAL:
    kind: bool
    choose: {1: is_causal, 0: else}
compute: |
  grouped = query.reshape(B, S, KV, N // KV, D)
  scores = einsum("bskgd,blkd->bksgl", grouped, key) * (scaleValue if scaleValue > 0 else D**-0.5)
  if CAUSAL:
      scores = where(arange(L) <= arange(S)[:, None, None] + (L - S), scores, -inf)
  y = einsum("bksgl,blkd->bskgd", cast(softmax(scores), T), value).reshape(B, S, N, D)
cases:
  - inputs: {query: [[[[0], [9]]]], key: [[[[1]], [[9]]]], value: [[[[4]], [[8]]]]}
    expect: {y: [[[[6], [8]]]]}
