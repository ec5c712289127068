op: StridedSlice
doc: |
  TensorFlow's strided slice of a tensor of rank 4 at most. Bit i of a mask belongs to item i of the subscript, which then
  has no start, has no end, is `...`, is an integer or is `None`.
dtypes:
  T: [float16, bfloat16, float32, int8, uint8, int32, int64]
inputs:
  x: T
outputs:
  y: T
attrs:
  begin: int[]
  end: int[]
  strides: int[]
  begin_mask: int = 0
  end_mask: int = 0
  ellipsis_mask: int = 0
  shrink_axis_mask: int = 0
  new_axis_mask: int = 0
require:
  - x.ndim <= 4 and len(begin) == len(end) == len(strides) <= 4
compute: |
  items = len(begin)

  def has(mask, item):
      return item < items and (mask >> item) & 1 == 1

  def added(item):
      return has(new_axis_mask, item)

  def dots(item):
      return has(ellipsis_mask, item) and not added(item)

  skipped = x.ndim - items + 1 + added(0) + added(1) + added(2) + added(3)
  y = x.reshape(x.shape + (1,) * (4 - x.ndim))
  first, last, step = (0,) * 4, y.shape, (1,) * 4
  axis, shape = 0, ()
  for item in range(4):
      cuts = item < items and not added(item) and not dots(item)
      extent = x.shape[axis] if cuts else 1
      single = cuts and has(shrink_axis_mask, item)
      by = strides[item] if cuts and not single else 1
      start = (0 if by > 0 else -1) if not cuts or has(begin_mask, item) else begin[item]
      stop = (start + 1 or extent) if single else (extent if by > 0 else -extent - 1) if not cuts or has(end_mask, item) else end[item]
      first = first[:axis] + (start,) + first[axis + 1 :] if cuts else first
      last = last[:axis] + (stop,) + last[axis + 1 :] if cuts else last
      step = step[:axis] + (by,) + step[axis + 1 :] if cuts else step
      axis = axis + (skipped if dots(item) else cuts)
  y = y[first[0] : last[0] : step[0], first[1] : last[1] : step[1], first[2] : last[2] : step[2], first[3] : last[3] : step[3]]

  axis = 0
  for item in range(4):
      width = 0 if item >= items or added(item) else skipped if dots(item) else 1
      gone = has(shrink_axis_mask, item) and not dots(item)
      shape = shape + ((1,) if added(item) else () if gone else y.shape[axis : axis + width])
      axis = axis + width
  y = y.reshape(shape + y.shape[axis : x.ndim])
cases:
  - inputs: {x: [[1, 2, 3, 4], [5, 6, 7, 8]]}
    attrs: {begin: [1, 0, 3], end: [2, 0, 0], strides: [1, 1, -2], shrink_axis_mask: 1, new_axis_mask: 2}
    expect: {y: [[8, 6]]}
