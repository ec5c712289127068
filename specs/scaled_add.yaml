op: ScaledAdd
doc: Adds a multiple of one tensor to another. The kernel is hand-written; everything around it is generated.
dtypes:
  T: [float32, float16]
inputs:
  x1: T[...]
  x2: T[...]
outputs:
  y: T[...]
attrs:
  alpha: float = 1.0
params:
  MODE:
    values: [PLAIN, SCALED]
    choose:
      PLAIN: alpha == 1
      SCALED: else
sources: scaled_add
entry:
  includes: [scaled_add.h]
dispatch:
  - {when: MODE == PLAIN, kernel: "NsScaledAdd::ScaledAdd<T, false>"}
  - {when: MODE == SCALED, kernel: "NsScaledAdd::ScaledAdd<T, true>"}
tiling:
  fields:
    total: int64 = x1.size
    perCore: int64 = align_up(ceil_div(max(total, 1), soc.cores), 512)
    tileLength: int32 = min(perCore, 4096)
    scale: float32 = alpha
  blocks: max(ceil_div(total, perCore), 1)
compute: y = x1 + alpha * x2
cases:
  - inputs: {x1: [1, 2, 3], x2: [10, 20, 30]}
    attrs: {alpha: 0.5}
    expect: {y: [6, 12, 18]}
