op: GridSampler3d
name: grid_sampler_3d
doc: Samples a volume at the places in a grid, which run from -1 to 1, as torch.nn.functional.grid_sample does.
dtypes:
  T: [float16, float32]
inputs:
  x: T[N, C, D, H, W]
  grid: T[N, P, Q, R, 3]
outputs:
  y: T[N, C, P, Q, R]
attrs:
  interpolation_mode: str = bilinear
  padding_mode: str = zeros
  align_corners: bool = false
require:
  - D * H * W > 0
params:
  INTERPOLATION:
    values: [LINEAR, NEAREST]
    choose:
      LINEAR: interpolation_mode == "bilinear"
      NEAREST: interpolation_mode == "nearest"
  PADDING:
    values: [ZEROS, BORDER, REFLECTION]
    choose:
      ZEROS: padding_mode == "zeros"
      BORDER: padding_mode == "border"
      REFLECTION: padding_mode == "reflection"
compute: |
  def coordinate(axis, extent):
      span = extent - 1 if align_corners else extent
      margin = 0.0 if align_corners else 0.5
      place = (grid[..., axis] + 1) * span / 2 - margin
      if PADDING == REFLECTION:
          folded = fmod(abs(place + margin), 2 * max(span, 1))
          place = minimum(folded, 2 * span - folded) - margin
      if PADDING != ZEROS:
          place = clip(place, 0, extent - 1)
      return place

  def sampled(d, h, w):
      inside = (d >= 0) & (d < D) & (h >= 0) & (h < H) & (w >= 0) & (w < W)
      voxel = where(inside, (cast(d, int32) * H + cast(h, int32)) * W + cast(w, int32), 0)
      return where(inside[..., None], channels_last[batch * (D * H * W) + voxel], 0)

  channels_last = moveaxis(x, 1, -1).reshape(N * D * H * W, C)
  batch = arange(N)[:, None, None, None]
  w, h, d = coordinate(0, W), coordinate(1, H), coordinate(2, D)
  if INTERPOLATION == NEAREST:
      total = sampled(rint(d), rint(h), rint(w))
  else:
      total = 0
      for corner in range(8):
          cd, ch, cw = floor(d) + corner // 4, floor(h) + corner // 2 % 2, floor(w) + corner % 2
          weight = (1 - abs(d - cd)) * (1 - abs(h - ch)) * (1 - abs(w - cw))
          total = total + sampled(cd, ch, cw) * weight[..., None]
  y = moveaxis(total, -1, 1)
ranges:
  grid: [-1.5, 1.5]
cases:
  - inputs: {x: [[[[[0, 1], [2, 3]], [[4, 5], [6, 7]]]]], grid: [[[[[0, 0, 0], [1, -1, 1], [3, 3, 3]]]]]}
    attrs: {align_corners: true}
    expect: {y: [[[[[3.5, 5, 0]]]]]}
