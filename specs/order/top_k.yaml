op: TopK
doc: The k largest or smallest elements along one axis, in order, and their places.
dtypes:
  T: [float16, bfloat16, float32, int8, uint8, int32, int64]
inputs:
  x: T
outputs:
  y: T
  idx: int64
attrs:
  k: int
  dim: int = -1
  largest: bool = true
compute: y, idx = topk(x, k, axis=dim, largest=largest)
cases:
  - inputs: {x: [3, 9, 1, 9, 4]}
    attrs: {k: 3}
    expect: {y: [9, 9, 4], idx: [1, 3, 4]}
