op: LinearGelu
doc: A linear layer and its activation, which the vector cores work out while the cube unit is on the next tile.
dtypes:
  T: [float16, bfloat16]
inputs:
  x: T[M, K]
  weight: T[N, K]
  bias: T[N]
outputs:
  y: T[M, N]
compute: y = gelu(x @ weight.T + bias, approximate="tanh")
cases:
  - inputs: {x: [[1, 2]], weight: [[3, 4], [1, 1]], bias: [1, -3]}
    expect: {y: [[12, 0]]}
