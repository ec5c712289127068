op: RoiAlign
doc: |
  Pools each box, given as image, left, top, right and bottom, into a grid of bins, by the mean of bilinear samples.
  With a `sampling_ratio` of 0 or less, a bin has about one sample for each pixel; boxes are then at most an image large.
dtypes:
  T: [float16, float32]
inputs:
  x: T[B, C, H, W]
  boxes: T[K, 5]
outputs:
  y: T[K, C, outputHeight, outputWidth]
attrs:
  outputHeight: int
  outputWidth: int
  spatial_scale: float
  sampling_ratio: int = -1
  aligned: bool = false
require:
  - min(B, H, W, outputHeight, outputWidth) > 0
compute: |
  def taps(column, extent, bins):
      """The pixels that each bin reads along one axis, and their weights: [box, bin, tap]."""
      start = boxes[:, column, None, None] * spatial_scale - (0.5 if aligned else 0.0)
      end = boxes[:, column + 2, None, None] * spatial_scale - (0.5 if aligned else 0.0)
      size = maximum(end - start, -inf if aligned else 1.0) / bins
      samples = full_like(size, sampling_ratio) if sampling_ratio > 0 else ceil(size)
      tap = arange(2 * (sampling_ratio if sampling_ratio > 0 else ceil_div(extent, bins)))
      place = start + arange(bins)[:, None] * size + (tap // 2 + 0.5) * (size / samples)
      inside = clip(place, 0, extent - 1)
      pixel = floor(inside) + tap % 2
      counted = (tap // 2 < samples) & (place >= -1) & (place <= extent)
      return cast(minimum(pixel, extent - 1), int32), where(counted, (1 - abs(inside - pixel)) / samples, 0)

  rows, down = taps(2, H, outputHeight)
  columns, across = taps(1, W, outputWidth)
  image = cast(boxes[:, 0], int32)[:, None, None, None, None]
  pixels = (image * H + rows[:, :, None, :, None]) * W + columns[:, None, :, None, :]
  weights = down[:, :, None, :, None] * across[:, None, :, None, :]
  channels_last = moveaxis(x, 1, -1).reshape(B * H * W, C)
  y = moveaxis(sum(channels_last[pixels] * weights[..., None], axis=(3, 4)), -1, 1)
ranges:
  boxes: [0, 8]
cases:
  - inputs: {x: [[[[0, 2, 4], [6, 8, 10]]]], boxes: [[0, 0, 0, 2, 1]]}
    attrs: {outputHeight: 1, outputWidth: 2, spatial_scale: 1, sampling_ratio: 1}
    expect: {y: [[[[4, 6]]]]}
