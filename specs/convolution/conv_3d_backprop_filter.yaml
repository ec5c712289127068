op: Conv3dBackpropFilter
name: conv_3d_backprop_filter
doc: The gradient of a grouped 3D convolution with respect to its filter.
dtypes:
  T: [float16, bfloat16]
inputs:
  x: T[N, C, D, H, W]
  grad: T[N, F, OD, OH, OW]
outputs:
  y: T
attrs:
  strides: int[3]
  pads: int[6]
  dilations: int[3]
  groups: int
  filter_size: int[5]
require:
  - min(strides + dilations + filter_size + (groups,)) > 0
  - F % groups == 0 and filter_size[0] == F and filter_size[1] * groups == C
compute: |
  def reach(axis):
      return (filter_size[axis + 2] - 1) * dilations[axis] + 1

  padded = pad(x, ((0, 0), (0, 0), (pads[0], pads[1]), (pads[2], pads[3]), (pads[4], pads[5])))
  grouped = padded.reshape((N, groups, C // groups) + padded.shape[2:])
  windows = sliding_window_view(grouped, (reach(0), reach(1), reach(2)), axis=(3, 4, 5))
  taps = windows[..., :: strides[0], :: strides[1], :: strides[2], :: dilations[0], :: dilations[1], :: dilations[2]]
  y = einsum("ngfdhw,ngcdhwijk->gfcijk", grad.reshape(N, groups, F // groups, OD, OH, OW), taps).reshape(filter_size)
cases:
  - inputs: {x: [[[[[1, 2, 3]]]]], grad: [[[[[10, 1]]]]]}
    attrs: {strides: [1, 1, 1], pads: [0, 0, 0, 0, 0, 0], dilations: [1, 1, 1], groups: 1, filter_size: [1, 1, 1, 1, 2]}
    expect: {y: [[[[[12, 23]]]]]}
  - shapes: {x: [2, 4, 3, 6, 9], grad: [2, 6, 3, 3, 5]}
    attrs: {strides: [1, 2, 1], pads: [1, 1, 1, 1, 0, 0], dilations: [1, 1, 2], groups: 2, filter_size: [6, 2, 3, 3, 3]}
