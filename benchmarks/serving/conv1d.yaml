op: CausalConvUpdate
dtypes:
  T: [bfloat16]
inputs:
  x: T[B, D]
  state: T[B, D, 3]
  weight: T[D, 4]
  bias: optional T[D]
outputs:
  y: T[B, D]
  state: T[B, D, 3]
compute: |
  win = concatenate([state, x[:, :, None]], axis=-1)
  o = sum(win * weight, axis=-1)
  if bias is not None:
      o = o + bias
  y = o * sigmoid(o)
  state = win[:, :, 1:]
