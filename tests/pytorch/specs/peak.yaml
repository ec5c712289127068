op: Peak
inputs:
  x: float32
outputs:
  y: float32
attrs:
  axes: int[] = [-1]
  keepdims: bool = false
compute: y = max(x, axis=axes, keepdims=keepdims)
