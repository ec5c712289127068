op: MhcSinkhorn
doc: Makes each small matrix doubly stochastic, by a softmax and then normalising columns and rows in turn.
inputs:
  comb: float32[B, M, M]
outputs:
  comb_out: float32[B, M, M]
attrs:
  iter_step: int = 20
  eps: float = 1e-6
require:
  - M > 0 and 0 < iter_step <= 100
compute: |
  def normalised(t, axis):
      return t / (sum(t, axis, keepdims=True) + eps)

  comb_out = normalised(softmax(comb) + eps, 1)
  for step in range(iter_step - 1):
      comb_out = normalised(normalised(comb_out, 2), 1)
cases:
  - inputs: {comb: [[[0, 7], [0, 7]]]}
    attrs: {eps: 0}
    expect: {comb_out: [[[0.5, 0.5], [0.5, 0.5]]]}
