op: ArgMax
doc: The index of the first greatest element along an axis.
dtypes:
  - T: [float16, bfloat16, float32, int32]
  - T: [int64]
    socs: [ascend950]
  - T: [int64]  # by halves, which would only slow the 950 down
    socs: [ascend910b]
inputs:
  input: T
outputs:
  indices: int64
attrs:
  dim: int
  keepdim: bool = false
compute: indices = argmax(input, axis=dim, keepdims=keepdim)
cases:
  - inputs: {input: [[1, 5, 5], [9, 2, 3]]}
    attrs: {dim: 1}
    expect: {indices: [1, 0]}
