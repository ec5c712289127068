op: MlaProlog
doc: The projections, norms and rotations that make latent attention's queries and its compressed keys.
dtypes:
  T: [bfloat16]
inputs:
  token_x: T[B, S, HE]
  w_dq: T[HE, CQ]
  w_uq_qr: T[CQ, WQ]
  w_uk: T[N, D, CKV]
  w_dkv_kr: T[HE, WK]
  rmsnorm_gamma_cq: T[CQ]
  rmsnorm_gamma_ckv: T[CKV]
  rope_sin: T[B, S, R]
  rope_cos: T[B, S, R]
outputs:
  query: T[B, S, N, CKV]
  query_rope: T[B, S, N, R]
  c_kv: T[B, S, CKV]
  k_rope: T[B, S, R]
attrs:
  n_heads: int
  rmsnorm_epsilon_cq: float = 1e-5
  rmsnorm_epsilon_ckv: float = 1e-5
require:
  - n_heads == N and WQ == N * (D + R) and WK == CKV + R and R % 2 == 0
compute: |
  def normed(t, gamma, epsilon):
      return t * rsqrt(mean(square(t), axis=-1, keepdims=True) + epsilon) * gamma

  def rotated(t, cos, sin):
      a, b = split(t, 2, axis=-1)
      return t * cos + concatenate([-b, a], axis=-1) * sin

  c_q = normed(token_x @ w_dq, rmsnorm_gamma_cq, rmsnorm_epsilon_cq)
  heads = (c_q @ w_uq_qr).reshape(B, S, N, D + R)
  query = einsum("bsnd,ndh->bsnh", heads[..., :D], w_uk)
  query_rope = rotated(heads[..., D:], rope_cos[:, :, None], rope_sin[:, :, None])
  compressed = token_x @ w_dkv_kr
  c_kv = normed(compressed[..., :CKV], rmsnorm_gamma_ckv, rmsnorm_epsilon_ckv)
  k_rope = rotated(compressed[..., CKV:], rope_cos, rope_sin)
cases:
  - inputs: {token_x: [[[2]]], w_dq: [[5]], w_uq_qr: [[1, 2, 3]], w_uk: [[[4]]], w_dkv_kr: [[-1, 1, 2]],
      rmsnorm_gamma_cq: [2], rmsnorm_gamma_ckv: [3], rope_sin: [[[1, 1]]], rope_cos: [[[0, 0]]]}
    attrs: {n_heads: 1}
    expect: {query: [[[[8]]]], query_rope: [[[[-6, 4]]]], c_kv: [[[-3]]], k_rope: [[[-4, 2]]]}
  - shapes: {token_x: [2, 3, 40], w_dq: [40, 24], w_uq_qr: [24, 72], w_uk: [3, 16, 20], w_dkv_kr: [40, 28], rope_sin: [2, 3, 8]}
    attrs: {n_heads: 3}
