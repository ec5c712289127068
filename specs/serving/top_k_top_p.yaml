op: TopKTopP
doc: Keeps each row's k largest logits, and of those the fewest whose probability reaches p. The rest become -inf.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  logits: T[B, V]
  k: int32[B]
  p: float32[B]
outputs:
  filtered: T[B, V]
require:
  - V > 0
compute: |
  ranked = sort(logits, descending=True)
  top = where(ranked >= take_along_axis(ranked, k[:, None] - 1, axis=1), ranked, -inf)
  chances = softmax(top)
  kept = (cumsum(chances, axis=1) - chances < p[:, None]) & (top > -inf)
  filtered = where(logits >= min(where(kept, ranked, inf), axis=1, keepdims=True), logits, -inf)
ranges:
  k: [1, V]
  p: [0.1, 1]
cases:
  - inputs: {logits: [[1, 3, 2, 0], [1, 9, 2, 0]], k: [2, 4], p: [1, 0.5]}
    expect: {filtered: [[-inf, 3, 2, -inf], [-inf, 9, -inf, -inf]]}
