op: Conv2d
name: conv_2d
doc: A convolution of NCHW images. The pads are top, bottom, left and right.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T[N, C, H, W]
  filter: T[F, C, KH, KW]
  bias: T[F]
outputs:
  y: T
attrs:
  strides: int[2]
  pads: int[4]
  dilations: int[2] = [1, 1]
require:
  - min(strides + dilations + (KH, KW)) > 0
compute: |
  padded = pad(x, ((0, 0), (0, 0), (pads[0], pads[1]), (pads[2], pads[3])))
  reach = ((KH - 1) * dilations[0] + 1, (KW - 1) * dilations[1] + 1)
  windows = sliding_window_view(padded, reach, axis=(2, 3))
  taps = windows[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]
  y = einsum("fcij,nchwij->nfhw", filter, taps) + bias[:, None, None]
cases:
  - inputs: {x: [[[[1, 2, 3]], [[4, 5, 6]]]], filter: [[[[1, 0]], [[0, 2]]]], bias: [10]}
    attrs: {strides: [1, 1], pads: [0, 0, 0, 1]}
    expect: {y: [[[[21, 24, 13]]]]}
  - shapes: {x: [2, 5, 9, 20], filter: [7, 5, 3, 3]}
    attrs: {strides: [2, 1], pads: [1, 1, 2, 2], dilations: [1, 2]}
