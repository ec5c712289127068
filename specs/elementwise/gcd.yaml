op: Gcd
doc: The greatest common divisor, with broadcasting.
dtypes:
  T: [int16, int32, int64]
inputs:
  x1: T
  x2: T
outputs:
  y: T
compute: y = gcd(x1, x2)
cases:
  - inputs: {x1: [12, -18, 0, 7], x2: [8]}
    expect: {y: [4, 2, 8, 1]}
