op: MoeReRouting
doc: Reorders tokens that are grouped by rank and then by expert, so that they are grouped by expert and then by rank.
dtypes:
  T: [float16, bfloat16, int8]
  I: [int32, int64]
inputs:
  tokens: T[A, H]
  expert_token_num_per_rank: I[N, E]
  per_token_scales: optional float32[A]
outputs:
  permute_tokens: T[A, H]
  permute_per_token_scales: float32[A]
  permute_token_idx: int32[A]
  expert_token_num: I[E]
attrs:
  expert_token_num_type: int = 1
  idx_type: int = 0
require:
  - N * E > 0 and expert_token_num_type == 1 and idx_type == 0
compute: |
  counts = cast(expert_token_num_per_rank, int32)
  ends_before = cumsum(counts, dtype=int32).reshape(N, E).T.ravel()
  ends_after = cumsum(counts.T, dtype=int32)
  group = cumsum(bincount(ends_after, minlength=A), dtype=int32)
  permute_token_idx = arange(A) + (ends_before - ends_after)[group]
  permute_tokens = tokens[permute_token_idx]
  permute_per_token_scales = 0 if per_token_scales is None else per_token_scales[permute_token_idx]
  expert_token_num = sum(counts, axis=0)
ranges:
  expert_token_num_per_rank: {sum: A}
cases:
  - inputs: {tokens: [[10], [11], [12], [13], [14]], expert_token_num_per_rank: [[1, 2], [1, 1]]}
    expect: {permute_tokens: [[10], [13], [11], [12], [14]], permute_token_idx: [0, 3, 1, 2, 4], expert_token_num: [2, 3]}
