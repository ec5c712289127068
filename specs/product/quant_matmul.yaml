op: QuantMatmul
doc: An int8 product, dequantised by column and perhaps by row. An int32 bias is added before that, and any other after.
dtypes:
  - {T: float16, S: float32, B: [int32, float16, float32]}
  - {T: bfloat16, S: [float32, bfloat16], B: [int32, bfloat16, float32]}
inputs:
  x1: int8[...left, M, K]
  x2: int8[...right, K, N]
  scale: S[SCALES]
  offset: optional float32[SCALES]
  pertoken_scale: optional float32[M]
  bias: optional B[N]
outputs:
  out: T
attrs:
  output_dtype: str = float16
require:
  - output_dtype == ("float16" if T == float16 else "bfloat16")
  - SCALES in (1, N)
params:
  B: {kind: datatype}
compute: |
  out = cast(x1, int32) @ cast(x2, int32)
  if B == int32 and bias is not None:
      out = out + bias
  out = out * scale
  if offset is not None:
      out = out + offset
  if pertoken_scale is not None:
      out = out * pertoken_scale[:, None]
  if B != int32 and bias is not None:
      out = out + bias
ranges:
  scale: [0.001, 0.01]
cases:
  - dtypes: {T: float16, B: int32}
    inputs: {x1: [[1, 2]], x2: [[3, 4], [5, 6]], scale: [0.5, 2], pertoken_scale: [3], bias: [1, -1]}
    expect: {out: [[21, 90]]}
