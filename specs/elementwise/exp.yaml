op: Exp
doc: base ** (scale * x + shift), where a base that is not positive stands for e.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T[...]
outputs:
  y: T[...]
attrs:
  base: float = -1.0
  scale: float = 1.0
  shift: float = 0.0
compute: |
  logBase = log(base) if base > 0 else 1.0
  y = exp((scale * x + shift) * logBase)
cases:
  - inputs: {x: [0, 1, 3]}
    attrs: {base: 2, shift: 1}
    expect: {y: [2, 4, 16]}
