op: MoeGatingTopk
inputs:
  logits: float32[N, E]
outputs:
  w: float32[N, 8]
  ids: int32[N, 8]
require: [E >= 8]
compute: |
  e = exp(logits - max(logits, axis=-1, keepdims=True))
  p = e / sum(e, axis=-1, keepdims=True)
  def pick(p):
      i = argmax(p, axis=-1, keepdims=True)
      return max(p, axis=-1, keepdims=True), i, where(arange(E) == i, -1, p)
  v0, i0, p = pick(p)
  v1, i1, p = pick(p)
  v2, i2, p = pick(p)
  v3, i3, p = pick(p)
  v4, i4, p = pick(p)
  v5, i5, p = pick(p)
  v6, i6, p = pick(p)
  v7, i7, p = pick(p)
  w = concatenate([v0, v1, v2, v3, v4, v5, v6, v7], axis=-1) / (v0 + v1 + v2 + v3 + v4 + v5 + v6 + v7)
  ids = concatenate([i0, i1, i2, i3, i4, i5, i6, i7], axis=-1)
