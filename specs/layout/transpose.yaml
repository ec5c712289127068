op: Transpose
doc: Permutes the axes.
dtypes:
  T: [float16, bfloat16, float32, int8, int16, int32, int64]
inputs:
  x: T
outputs:
  y: T
attrs:
  perm: int[]
compute: y = transpose(x, perm)
cases:
  - inputs: {x: [[1, 2, 3], [4, 5, 6]]}
    attrs: {perm: [1, 0]}
    expect: {y: [[1, 4], [2, 5], [3, 6]]}
  - shapes: {x: [3, 40, 5, 33]}
    attrs: {perm: [0, 3, 1, 2]}
