op: Cummin
doc: The running minimum along one axis, and the last place where it was met.
dtypes:
  T: [float16, bfloat16, float32, int32]
inputs:
  input: T
outputs:
  values: T
  indices: int64
attrs:
  dim: int
require:
  - -input.ndim <= dim < input.ndim
compute: |
  place = arange(input.shape[dim]).reshape((input.shape[dim],) + (1,) * (input.ndim - 1 - dim % input.ndim))
  values = minimum.accumulate(input, axis=dim)
  indices = maximum.accumulate(where((input == values) | (input != input), place, 0), axis=dim)
cases:
  - inputs: {input: [3, 4, 1, 1, 2]}
    attrs: {dim: 0}
    expect: {values: [3, 3, 1, 1, 1], indices: [0, 0, 2, 3, 3]}
