op: KvCacheWrite
doc: Writes each token's key and value into its slot of a paged cache. Slot -1 marks padding, which is skipped.
dtypes:
  T: [float16, bfloat16]
inputs:
  key: strided T[N, H, D]
  value: strided T[N, H, D]
  key_cache: T[PAGES, PAGE, H, D]
  value_cache: T[PAGES, PAGE, H, D]
  slots: int32[N]
outputs:
  key_cache: T[PAGES, PAGE, H, D]
  value_cache: T[PAGES, PAGE, H, D]
compute: |
  S = PAGES * PAGE
  rows = where(slots < 0, S, slots)
  key_cache.reshape(S, H, D)[rows] = key
  value_cache.reshape(S, H, D)[rows] = value
ranges:
  slots: {range: [-1, PAGES * PAGE - 1], unique: true}
cases:
  - inputs: {key: [[[1]], [[2]]], value: [[[3]], [[4]]], slots: [-1, 2], key_cache: [[[[0]], [[0]]], [[[0]], [[0]]]],
      value_cache: [[[[9]], [[9]]], [[[9]], [[9]]]]}
    expect: {key_cache: [[[[0]], [[0]]], [[[2]], [[0]]]], value_cache: [[[[9]], [[9]]], [[[4]], [[9]]]]}
