op: ForeachAddcdivScalar
doc: x1 + x2 / x3 * scalar, for each member of three tensor lists.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x1: list T[...]
  x2: list T[...]
  x3: list T[...]
outputs:
  y: list T[...]
attrs:
  scalar: float
compute: y = x1 + x2 / x3 * scalar
cases:
  - inputs: {x1: [[1, 2], [3]], x2: [[4, 6], [1]], x3: [[2, 2], [4]]}
    attrs: {scalar: 2}
    expect: {y: [[5, 8], [3.5]]}
