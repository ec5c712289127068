op: UnsortedSegmentSum
doc: Adds up the rows that share a segment. A row whose segment is negative is left out.
dtypes:
  T: [float16, bfloat16, float32, int32, int64]
  I: [int32, int64]
inputs:
  data: T[N, ...]
  segment_ids: I[N]
outputs:
  y: T[num_segments, ...]
attrs:
  num_segments: int
require:
  - 0 <= num_segments < 2**31
compute: |
  y = zeros((num_segments,) + data.shape[1:], T)
  add.at(y, where(segment_ids < 0, num_segments, segment_ids), data)
cases:
  - inputs: {data: [[1, 2], [3, 4], [5, 6], [7, 8]], segment_ids: [2, 0, 2, -1]}
    attrs: {num_segments: 3}
    expect: {y: [[3, 4], [0, 0], [6, 8]]}
