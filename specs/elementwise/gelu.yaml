op: Gelu
doc: Gaussian error linear unit, exact or by its tanh approximation.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T[...]
outputs:
  y: T[...]
attrs:
  approximate: str = none
params:
  FORM:
    values: [EXACT, APPROXIMATE]
    choose:
      EXACT: approximate == "none"
      APPROXIMATE: approximate == "tanh"
compute: |
  if FORM == EXACT:
      y = 0.5 * x * (1 + erf(x * sqrt(0.5)))
  else:
      # (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel where u is negative.
      y = x * sigmoid(2 * sqrt(2 / pi) * (x + 0.044715 * x * x * x))
cases:
  - inputs: {x: [0, 1, -1]}
    expect: {y: [0, 0.8413447, -0.1586553]}
  - inputs: {x: [0, 1, -1]}
    attrs: {approximate: tanh}
    expect: {y: [0, 0.8411920, -0.1588080]}
