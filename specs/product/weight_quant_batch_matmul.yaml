op: WeightQuantBatchMatmul
doc: A product with an int8 weight, which is dequantised by column on its way to the cube unit.
dtypes:
  - {T: float16, B: float16}
  - {T: bfloat16, B: float32}
inputs:
  x: T[M, K]
  weight: int8[K, N]
  antiquantScale: T[N]
  antiquantOffset: optional T[N]
  bias: optional B[N]
outputs:
  y: T[M, N]
params:
  B: {kind: datatype}
compute: |
  shifted = cast(weight + (0.0 if antiquantOffset is None else antiquantOffset), T)
  y = x @ cast(shifted * antiquantScale, T)
  if bias is not None:
      y = y + bias
ranges:
  antiquantScale: [0.001, 0.01]
cases:
  - inputs: {x: [[1, 2]], weight: [[3], [5]], antiquantScale: [0.5], antiquantOffset: [1], bias: [10]}
    expect: {y: [[18]]}
