op: ShortRows
inputs:
  table: bfloat16[P, R]
  i: int32[N]
outputs:
  y: bfloat16[N, R]
ranges:
  i: [0, P - 1]
compute: y = table[i]
