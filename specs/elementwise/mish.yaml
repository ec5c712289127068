op: Mish
doc: x * tanh(softplus(x)).
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T[...]
outputs:
  y: T[...]
compute: |
  # With e = exp(x), tanh(log(1 + e)) is n / (n + 2) for n = e * (e + 2). It rounds to 1 well before x is 20.
  e = exp(minimum(x, 20))
  n = e * (e + 2)
  y = x * (n / (n + 2))
cases:
  - inputs: {x: [0, 1, -1, 30]}
    expect: {y: [0, 0.8650984, -0.3034015, 30]}
