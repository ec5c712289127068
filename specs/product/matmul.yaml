op: Matmul
doc: A matrix product. Batches broadcast.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  a: T[...left, M, K]
  b: T[...right, K, N]
outputs:
  y: T
compute: y = a @ b
cases:
  - inputs: {a: [[1, 2], [3, 4]], b: [[5], [6]]}
    expect: {y: [[17], [39]]}
