op: CrossEntropyLoss
doc: The negative log-probability of each target class. The classes are on axis 1.
dtypes:
  T: [float16, bfloat16, float32]
  I: [int32, int64]
inputs:
  input: T[N, C, ...places]
  target: I[N, ...places]
outputs:
  loss: T
attrs:
  reduction: str = mean
  ignore_index: int = -100
require:
  - C > 0 and abs(ignore_index) < 2**31
params:
  REDUCTION:
    values: [MEAN, SUM, NONE]
    choose:
      MEAN: reduction == "mean"
      SUM: reduction == "sum"
      NONE: reduction == "none"
compute: |
  counted = target != ignore_index
  picked = take_along_axis(input, target[:, None], axis=1)[:, 0]
  peak = max(input, axis=1)
  losses = where(counted, peak - picked + log(sum(exp(input - peak[:, None]), axis=1)), 0)
  if REDUCTION == MEAN:
      loss = sum(losses) / sum(real(counted))
  elif REDUCTION == SUM:
      loss = sum(losses)
  else:
      loss = losses
ranges:
  target: [0, C - 1]
cases:
  - inputs: {input: [[1, 1], [5, 0]], target: [0, -100]}
    expect: {loss: 0.6931472}
