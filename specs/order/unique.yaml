op: Unique
doc: The distinct values in order and, if asked for, where each element is among them. Otherwise `inverse` is empty.
dtypes:
  T: [float16, bfloat16, float32, int8, uint8, int32, int64]
inputs:
  x: T
outputs:
  y: T
  inverse: int64
attrs:
  return_inverse: bool = false
params:
  INVERSE:
    kind: bool
    choose: {1: return_inverse, 0: else}
compute: |
  if INVERSE:
      y, inverse = unique(x, return_inverse=True)
  else:
      y, inverse = unique(x), zeros(0, int64)
cases:
  - inputs: {x: [[5, 2], [5, 7]]}
    attrs: {return_inverse: true}
    expect: {y: [2, 5, 7], inverse: [[1, 0], [1, 2]]}
