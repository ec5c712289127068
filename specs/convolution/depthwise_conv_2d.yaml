op: DepthwiseConv2d
name: depthwise_conv_2d
doc: Convolves each channel with a filter of its own.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T[N, C, H, W]
  weight: T[C, KH, KW]
  bias: T[C]
outputs:
  y: T
attrs:
  kernelSize: int[2]
  stride: int[2]
  padding: int[2]
  dilation: int[2]
  groups: int
require:
  - kernelSize == (KH, KW) and groups == C
  - min(kernelSize + stride + dilation) > 0
compute: |
  padded = pad(x, ((0, 0), (0, 0), (padding[0], padding[0]), (padding[1], padding[1])))
  reach = ((KH - 1) * dilation[0] + 1, (KW - 1) * dilation[1] + 1)
  windows = sliding_window_view(padded, reach, axis=(2, 3))
  taps = windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
  y = sum(taps * weight[:, None, None], axis=(4, 5)) + bias[:, None, None]
cases:
  - inputs: {x: [[[[1, 2, 3], [4, 5, 6]]]], weight: [[[1, -2]]], bias: [10]}
    attrs: {kernelSize: [1, 2], stride: [1, 2], padding: [0, 1], dilation: [1, 1], groups: 1}
    expect: {y: [[[[8, 6], [2, 3]]]]}
  - shapes: {x: [2, 3, 9, 20], weight: [3, 3, 3]}
    attrs: {kernelSize: [3, 3], stride: [1, 1], padding: [2, 1], dilation: [2, 1], groups: 3}
