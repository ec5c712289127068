op: Rules
doc: Hand-written scenarios for the model's tests. `scenario` names one, and `broken` puts its fault in.
backend: pto
inputs:
  x: float32[16, 64]
outputs:
  y: float32[16, 64]
attrs:
  scenario: str
  broken: bool = false
compute: y = x
sources: rules
instances:
  - {tile: [16, 64]}
