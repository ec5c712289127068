op: MoeGatingTopKSoftmax
doc: The k likeliest experts of each token. A finished token goes to expert E, which does not exist.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T[..., E]
  finished: optional bool[...]
outputs:
  y: T[..., k]
  expert_idx: int32[..., k]
  row_idx: int32[..., k]
attrs:
  k: int = 1
require:
  - 0 < k <= E
compute: |
  best, experts = topk(x, k)
  y = exp(best - logsumexp(x, keepdims=True, axis=-1))
  expert_idx = experts if finished is None else where(finished[..., None], E, experts)
  tokens = x.size // E
  row_idx = (arange(tokens)[:, None] + arange(k) * tokens).reshape(x.shape[:-1] + (k,))
cases:
  - inputs: {x: [[1, 1, -99], [-99, -99, 5]], finished: [false, true]}
    expect: {y: [[0.5], [1]], expert_idx: [[0], [3]], row_idx: [[0], [1]]}
