op: TokenLogprob
dtypes:
  T: [bfloat16]
inputs:
  logits: T[B, V]
  target: int64[B]
outputs:
  loss: float32[B]
  rank: int32[B]
ranges:
  target: [0, V - 1]
compute: |
  m = max(logits, axis=-1, keepdims=True)
  lse = log(sum(exp(logits - m), axis=-1, keepdims=True)) + m
  t = take_along_axis(logits, target[:, None], axis=-1)
  loss = where(target == -100, 0, (lse - t)[:, 0])
  rank = sum(logits >= t, axis=-1)
