op: SwapHalves
inputs:
  q: bfloat16[N, 128]
outputs:
  q: bfloat16[N, 128]
compute: q = concatenate([-q[:, 64:], q[:, :64]], axis=-1)
