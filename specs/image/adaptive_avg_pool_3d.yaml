op: AdaptiveAvgPool3d
name: adaptive_avg_pool_3d
doc: The means of the windows that divide the three last axes into `output_size`.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T[N, C, D, H, W]
outputs:
  y: T
attrs:
  output_size: int[3]
require:
  - D * H * W > 0 and min(output_size) > 0
compute: |
  def pooled(t, axis):
      extent, wanted = x.shape[axis], output_size[axis - 2]
      widest = extent // wanted + (2 if extent % wanted else 0)
      first = arange(wanted) * extent // wanted
      count = ((arange(wanted) + 1) * extent + wanted - 1) // wanted - first
      step = arange(widest)[:, None]
      behind = (1,) * (4 - axis)
      inside = (step < count).reshape((widest, wanted) + behind)
      return sum(where(inside, take(t, first + step, axis), 0), axis) / count.reshape((wanted,) + behind)

  y = pooled(pooled(pooled(x, 2), 3), 4)
cases:
  - inputs: {x: [[[[[1, 2, 6], [3, 4, 8]]]]]}
    attrs: {output_size: [1, 1, 2]}
    expect: {y: [[[[[2.5, 5]]]]]}
