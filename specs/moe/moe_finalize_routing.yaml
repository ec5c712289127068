op: MoeFinalizeRouting
doc: |
  Brings each token's rows back from its experts, and adds them up with their biases, scales and two residuals.
  A row of -1 was dropped. Modes 0 and 1 list the rows choice by choice, and modes 2 and 3 token by token.
dtypes:
  - {T: float16, S: float16}
  - {T: float32, S: float32}
  - {T: bfloat16, S: [bfloat16, float32]}
inputs:
  expanded_permuted_rows: T[..., H]
  expanded_src_to_dst_row: int32[CHOSEN]
  skip1: optional T[ROWS1, H]
  skip2: optional T[ROWS2, H]
  bias: optional T[E, H]
  scales: optional S[ROWS, CHOICES]
  expert_for_source_row: optional int32[ROWS3, CHOICES3]
outputs:
  out: T
attrs:
  drop_pad_mode: int = 0
require:
  - 0 <= drop_pad_mode <= 3 and H > 0
  - scales is None or (CHOICES > 0 and CHOSEN == ROWS * CHOICES)
  - (bias is None) == (expert_for_source_row is None)
params:
  S: {kind: datatype}
compute: |
  K = 1 if scales is None else CHOICES
  N = CHOSEN // K
  token, choice = arange(N)[:, None], arange(K)
  row = expanded_src_to_dst_row[token * (1 if drop_pad_mode < 2 else K) + choice * (N if drop_pad_mode < 2 else 1)]
  terms = real(expanded_permuted_rows.reshape(-1, H)[row])
  if bias is not None and expert_for_source_row is not None:
      expert = expert_for_source_row.reshape(N, K)
      terms = terms + where(((expert >= 0) & (expert < E))[..., None], bias[expert], 0)
  terms = where(row[..., None] == -1, 0, terms)
  if scales is not None:
      terms = terms * scales[..., None]
  out = sum(terms, axis=1)
  if skip1 is not None:
      out = out + skip1.reshape(N, H)
  if skip2 is not None:
      out = out + skip2.reshape(N, H)
cases:
  - inputs: {expanded_permuted_rows: [[1, 2], [3, 4], [5, 6]], expanded_src_to_dst_row: [2, 0, 1, -1],
      skip1: [[10, 10], [20, 20]], scales: [[1, 2], [3, 4]]}
    expect: {out: [[21, 24], [23, 26]]}
  - shapes: {expanded_permuted_rows: [12, 40], expanded_src_to_dst_row: [12], skip1: [4, 40], skip2: [4, 40],
      bias: [5, 40], scales: [4, 3], expert_for_source_row: [4, 3]}
    attrs: {drop_pad_mode: 2}
