op: Mla
doc: Latent attention, whose queries and keys have a plain and a rotary part; otherwise as Gqa. The layout is BSND or BNSD.
dtypes:
  T: [float16, bfloat16]
inputs:
  q_nope: T[B, Q1, Q2, D]
  q_rope: T[B, Q1, Q2, R]
  k_nope: T[B, K1, K2, D]
  k_rope: T[B, K1, K2, R]
  v: T[B, K1, K2, D]
outputs:
  y: T[B, Q1, Q2, D]
attrs:
  numKVHeads: int = 1
  scaleValue: float = -1.0
  inputLayout: str = BSND
  is_causal: bool = false
require:
  - inputLayout in ("BSND", "BNSD") and min(K1, K2, D) > 0
  - numKVHeads == (K2 if inputLayout == "BSND" else K1)
  - (Q2 if inputLayout == "BSND" else Q1) % numKVHeads == 0
  - (Q1 <= K1 if inputLayout == "BSND" else Q2 <= K2) or not is_causal
params:
  CAUSAL:
    kind: bool
    choose: {1: is_causal, 0: else}
compute: |
  def swapped(t):
      return swapaxes(t, 1, 1 if inputLayout == "BSND" else 2)

  query = swapped(concatenate([q_nope, q_rope], axis=-1))
  key = swapped(concatenate([k_nope, k_rope], axis=-1))
  S, N, L = query.shape[1], query.shape[2], key.shape[1]
  grouped = query.reshape(B, S, numKVHeads, N // numKVHeads, D + R)
  scores = einsum("bskgd,blkd->bksgl", grouped, key) * (scaleValue if scaleValue > 0 else (D + R) ** -0.5)
  if CAUSAL:
      scores = where(arange(L) <= arange(S)[:, None, None] + (L - S), scores, -inf)
  y = swapped(einsum("bksgl,blkd->bskgd", cast(softmax(scores), T), swapped(v)).reshape(B, S, N, D))
cases:
  - inputs: {q_nope: [[[[0], [0]]]], q_rope: [[[[0], [9]]]], k_nope: [[[[1]], [[2]]]], k_rope: [[[[1]], [[9]]]],
      v: [[[[4]], [[8]]]]}
    expect: {y: [[[[6], [8]]]]}
