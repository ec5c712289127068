op: SwiGlu
doc: Halves an axis, and gates the second half with the SiLU of the first.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  input: T
outputs:
  output: T
attrs:
  dim: int = -1
compute: |
  gate, value = split(input, 2, axis=dim)
  output = gate * sigmoid(gate) * value
cases:
  - inputs: {input: [[0, 2, 5, 3]]}
    expect: {output: [[0, 5.284782]]}
  - shapes: {input: [3, 10, 7]}
    attrs: {dim: 1}
