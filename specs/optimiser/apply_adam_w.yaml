op: ApplyAdamW
doc: The weights after one step of Adam with decoupled weight decay.
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  var: T[...]
  grad: T[...]
  m: T[...]
  v: T[...]
outputs:
  y: T[...]
attrs:
  lr: float
  beta1: float
  beta2: float
  weight_decay: float
  epsilon: float = 1e-8
  step: int = 1
  maximize: bool = false
require:
  - 0 <= beta1 < 1
  - 0 <= beta2 < 1
  - step > 0
compute: |
  def debiased(average, sample, beta):
      # A float attribute has 32 bits, too few for 1 - beta. Seven decimal places give back the 0.999 that was meant.
      decay = rint(beta * 1e7) / 1e7
      weight = 1 - decay ** step
      return average * (decay / weight) + sample * ((1 - decay) / weight)

  momentum = debiased(m, grad, beta1)
  energy = debiased(v, grad * grad, beta2)
  update = momentum / (sqrt(energy) + epsilon)
  decayed = update + var * weight_decay if weight_decay != 0 else update
  rate = lr if maximize else -lr
  y = var + rate * decayed
ranges:
  v: [0, 4]
cases:
  - inputs: {var: [2], grad: [4], m: [0], v: [0]}
    attrs: {lr: 0.25, beta1: 0.5, beta2: 0.75, weight_decay: 0.5}
    expect: {y: [1.5]}
