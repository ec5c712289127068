op: MergeAttnStates
dtypes:
  T: [bfloat16]
inputs:
  p_out: T[N, H, D]
  p_lse: float32[H, N]
  s_out: T[N, H, D]
  s_lse: float32[H, N]
outputs:
  out: T[N, H, D]
  out_lse: optional float32[H, N]
compute: |
  a = where(isinf(p_lse), -inf, p_lse)
  b = where(isinf(s_lse), -inf, s_lse)
  m = maximum(a, b)
  ea = exp(a - m)
  eb = exp(b - m)
  def tr(t):
      return t.ravel()[arange(H)[None, :] * N + arange(N)[:, None]][..., None]
  out = p_out * tr(ea / (ea + eb)) + s_out * tr(eb / (ea + eb))
  out_lse = log(ea + eb) + m
