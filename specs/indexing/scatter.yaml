op: Scatter
doc: A copy of `data` with `updates` written or combined along one axis, as torch.scatter does.
dtypes:
  T: [float16, bfloat16, float32, int32, int64]
  I: [int32, int64]
inputs:
  data: T
  indices: I[...]
  updates: T[...]
outputs:
  y: T
attrs:
  dim: int
  reduce: str = update
params:
  REDUCE:
    values: [UPDATE, ADD, MULTIPLY, AMIN, AMAX]
    choose:
      UPDATE: reduce == "update"
      ADD: reduce == "add"
      MULTIPLY: reduce == "multiply"
      AMIN: reduce == "amin"
      AMAX: reduce == "amax"
compute: |
  y = data.copy()
  if REDUCE == UPDATE:
      y.scatter_(dim, indices, updates)
  elif REDUCE == ADD:
      y.scatter_add_(dim, indices, updates)
  elif REDUCE == MULTIPLY:
      y.scatter_reduce_(dim, indices, updates, "prod")
  elif REDUCE == AMIN:
      y.scatter_reduce_(dim, indices, updates, "amin")
  else:
      y.scatter_reduce_(dim, indices, updates, "amax")
cases:
  - inputs: {data: [[1, 2, 3], [4, 5, 6]], indices: [[2, 2], [0, 1]], updates: [[10, 20], [30, 40]]}
    attrs: {dim: 1, reduce: add}
    expect: {y: [[1, 2, 33], [34, 45, 6]]}
