op: SparseFlashAttention
doc: Attention of each query to the keys that its indices name; otherwise as Gqa. A query that sees no key gives 0.
dtypes:
  T: [float16, bfloat16]
inputs:
  query: T[B, Q1, Q2, D]
  key: T[B, K1, K2, D]
  value: T[B, K1, K2, DV]
  sparseIndices: int32[B, I1, I2, CHOSEN]
outputs:
  y: T[B, Q1, Q2, DV]
attrs:
  scaleValue: float
  inputLayout: str = BSND
  is_causal: bool = false
require:
  - inputLayout in ("BSND", "BNSD") and min(K1, K2) > 0
  - (I1, I2, Q2 % K2) == (Q1, K2, 0) if inputLayout == "BSND" else (I1, I2, Q1 % K1) == (K1, Q2, 0)
compute: |
  def swapped(t):
      return swapaxes(t, 1, 1 if inputLayout == "BSND" else 2)

  S, N = swapped(query).shape[1], swapped(query).shape[2]
  L, KV = swapped(key).shape[1], swapped(key).shape[2]
  named = zeros((B, KV, S, L), bool)
  put_along_axis(named, swapaxes(swapped(sparseIndices), 1, 2), True, axis=3)
  seen = named & (arange(L) <= arange(S)[:, None] + (L - S if is_causal else L))
  scores = einsum("bskgd,blkd->bksgl", swapped(query).reshape(B, S, KV, N // KV, D), swapped(key)) * scaleValue
  chances = softmax(where(seen[:, :, :, None], scores, -inf))
  mixed = einsum("bksgl,blkd->bskgd", cast(chances, T), swapped(value))
  y = swapped(where(swapaxes(any(seen, axis=3), 1, 2)[..., None, None], mixed, 0).reshape(B, S, N, DV))
ranges:
  sparseIndices: [0, (K1 if inputLayout == "BSND" else K2) - 1]
cases:
  - inputs: {query: [[[[0]]]], key: [[[[1]], [[2]], [[3]]]], value: [[[[4]], [[99]], [[8]]]], sparseIndices: [[[[2, 0]]]]}
    attrs: {scaleValue: 1}
    expect: {y: [[[[6]]]]}
