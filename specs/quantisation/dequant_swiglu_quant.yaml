op: DequantSwigluQuant
doc: SwiGLU between two quantisations. An int32 input needs the two scales that dequantise it.
dtypes:
  T: [float16, bfloat16, int32]
inputs:
  x: T[N, W]
  weight_scale: optional float32[1, W]
  activation_scale: optional float32[N]
  quant_scale: optional float32[1, H]
outputs:
  y: int8[N, W // 2]
  scale: float32[N]
attrs:
  activate_left: bool = false
require:
  - W > 0 and W % 2 == 0
  - (weight_scale is not None) == (T == int32) and (activation_scale is not None) == (T == int32)
compute: |
  full = real(x)
  if T == int32 and weight_scale is not None and activation_scale is not None:
      full = full * weight_scale * activation_scale[:, None]
  gate = 0 if activate_left else W // 2
  other = W // 2 - gate
  activated = silu(full[:, gate : gate + W // 2]) * full[:, other : other + W // 2]
  if quant_scale is not None:
      activated = activated * quant_scale
  scale = maximum(max(abs(activated), axis=-1) / 127, 1e-12)
  y = rint(activated / scale[:, None])
ranges:
  x: [-100, 100]
cases:
  - dtypes: [float16, bfloat16]
    inputs: {x: [[127, -20, 64, 64]]}
    expect: {y: [[127, -20]], scale: [64]}
