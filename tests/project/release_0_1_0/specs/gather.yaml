op: Gather
doc: Picks an element along one axis for each index, as torch.gather does.
dtypes:
  T: [float16, bfloat16, float32, int8, int32, int64]
  I: [int8, int32, int64]
inputs:
  x: T
  index: I
outputs:
  y: T
attrs:
  dim: int = 0
compute: y = gather(x, dim, index)
cases:
  - inputs: {x: [[1, 2], [3, 4]], index: [[0, 0], [1, 0]]}
    attrs: {dim: 1}
    expect: {y: [[1, 1], [4, 3]]}
