op: Maximum
doc: The greater of two tensors, which broadcast. NaN wins.
dtypes:
  T: [float16, bfloat16, float32, int8, int32, int64]
inputs:
  x1: T
  x2: T
outputs:
  y: T
compute: y = maximum(x1, x2)
cases:
  - inputs: {x1: [[1], [5]], x2: [2, 7]}
    expect: {y: [[2, 7], [5, 7]]}
