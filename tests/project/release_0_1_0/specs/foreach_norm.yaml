op: ForeachNorm
doc: The p-norm of each member of a tensor list, where p is `scalar`.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: list T
outputs:
  y: list T[]
attrs:
  scalar: float
params:
  ORDER:
    values: [L1, L2, LARGEST, SMALLEST, NONZERO, GENERAL]
    choose:
      L1: scalar == 1
      L2: scalar == 2
      LARGEST: scalar == inf
      SMALLEST: scalar == -inf
      NONZERO: scalar == 0
      GENERAL: else
compute: |
  if ORDER == L1:
      y = sum(abs(x))
  elif ORDER == L2:
      y = sqrt(sum(x * x))
  elif ORDER == LARGEST:
      y = max(abs(x))
  elif ORDER == SMALLEST:
      y = min(abs(x))
  elif ORDER == NONZERO:
      y = sum(cast(x != 0, float32))
  else:
      y = sum(abs(x) ** scalar) ** (1 / scalar)
cases:
  - inputs: {x: [[3, -4], [[1, 2], [2, 4]]]}
    attrs: {scalar: 2}
    expect: {y: [5, 5]}
