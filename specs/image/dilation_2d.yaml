op: Dilation2d
name: dilation_2d
doc: Grey-scale dilation, the largest of each window plus the filter. Strides and rates are those of all four axes.
dtypes:
  T: [float16]
inputs:
  x: T[N, H, W, C]
  filter: T[KH, KW, C]
outputs:
  y: T
attrs:
  strides: int[4]
  rates: int[4]
  padding_mode: str = SAME
  pads: int[4] = [0, 0, 0, 0]
  ceil_mode: bool = false
  data_format: str = NHWC
require:
  - data_format == "NHWC" and padding_mode in ("SAME", "VALID", "CALCULATED")
  - min(strides + rates + (KH, KW)) > 0
compute: |
  reach = ((KH - 1) * rates[1] + 1, (KW - 1) * rates[2] + 1)

  def margins(axis):
      extent, stride, before, after = x.shape[axis], strides[axis], pads[2 * axis - 2], pads[2 * axis - 1]
      same = max((ceil_div(extent, stride) - 1) * stride + reach[axis - 1] - extent, 0)
      more = stride - 1 if ceil_mode and padding_mode == "CALCULATED" else 0
      return (same // 2 if padding_mode == "SAME" else before, same - same // 2 if padding_mode == "SAME" else after + more)

  padded = pad(x, ((0, 0), margins(1), margins(2), (0, 0)), constant_values=-inf)
  windows = sliding_window_view(padded, reach, axis=(1, 2))[:, :: strides[1], :: strides[2], :, :: rates[1], :: rates[2]]
  y = max(moveaxis(windows, 3, -1) + filter, axis=(3, 4))
cases:
  - inputs: {x: [[[[1], [5], [2]]]], filter: [[[0], [1]]]}
    attrs: {strides: [1, 1, 1, 1], rates: [1, 1, 1, 1]}
    expect: {y: [[[[6], [5], [2]]]]}
  - shapes: {x: [2, 9, 8, 17], filter: [3, 2, 17]}
    attrs: {strides: [1, 2, 1, 1], rates: [1, 1, 3, 1], padding_mode: VALID}
