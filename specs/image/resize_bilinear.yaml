op: ResizeBilinear
doc: Bilinear resize of the two last axes, to a size or by a factor.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T[N, C, H, W]
outputs:
  y: T
attrs:
  output_size: int[] = []
  align_corners: bool = false
  scale_factor: float[] = []
require:
  - H > 0 and W > 0
  - (len(output_size), len(scale_factor)) == (2, 0) or (len(output_size), len(scale_factor)) == (0, 2)
  - min(output_size) > 0 if output_size else H * scale_factor[0] >= 1 and W * scale_factor[1] >= 1
compute: |
  def neighbours(extent, axis):
      wanted = output_size[axis] if output_size else int(extent * scale_factor[axis])
      spread = extent / wanted if output_size else 1 / scale_factor[axis]
      step = (extent - 1) / max(wanted - 1, 1) if align_corners else spread
      centre = 0.0 if align_corners else 0.5
      position = maximum((arange(wanted) + centre) * step - centre, 0)
      before = minimum(cast(position, int32), extent - 1)
      return before, minimum(before + 1, extent - 1), position - before

  top, bottom, down = neighbours(H, 0)
  left, right, across = neighbours(W, 1)

  def line(row):
      picked = take(x, row, axis=2)
      return take(picked, left, axis=3) * (1 - across) + take(picked, right, axis=3) * across

  y = line(top) * (1 - down[:, None]) + line(bottom) * down[:, None]
cases:
  - inputs: {x: [[[[0, 4], [8, 12]]]]}
    attrs: {output_size: [3, 3], align_corners: true}
    expect: {y: [[[[0, 2, 4], [4, 6, 8], [8, 10, 12]]]]}
  - shapes: {x: [2, 3, 9, 14]}
    attrs: {scale_factor: [2, 0.5]}
