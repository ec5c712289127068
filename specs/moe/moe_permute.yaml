op: MoePermute
doc: Copies each token once for each of its K experts, grouped by expert. `rows` says where each copy went.
dtypes:
  T: [float16, bfloat16]
inputs:
  tokens: T[N, H]
  experts: int32[N, K]
outputs:
  permuted: T[N * K, H]
  rows: int32[N, K]
  counts: int32[num_experts]
attrs:
  num_experts: int
require:
  - K > 0 and num_experts > 0
compute: |
  order = argsort(experts.ravel())
  permuted = tokens[order // K]
  rows = argsort(order).reshape(N, K)
  counts = bincount(experts.ravel(), minlength=num_experts)
ranges:
  experts: [0, num_experts - 1]
cases:
  - inputs: {tokens: [[10], [20]], experts: [[2, 0], [0, 1]]}
    attrs: {num_experts: 3}
    expect: {permuted: [[10], [20], [20], [10]], rows: [[3, 0], [1, 2]], counts: [2, 1, 1]}
