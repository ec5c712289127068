op: EngramGateFusion
doc: |
  Gates a value by how well keys and hidden states agree, then adds a causal, dilated convolution of the result.
  The state holds the convolution's last inputs.
dtypes:
  T: [bfloat16]
inputs:
  keys: T[B, L, HC, D]
  hidden_states: T[B, L, HC, D]
  value: T[B, L, D]
  norm1_weight: float32[HC, D]
  norm2_weight: float32[HC, D]
  conv_norm_weight: float32[HC, D]
  conv_weight: float32[CHANNELS, 1, K]
  conv_state: optional T[B, CHANNELS, PAST]
outputs:
  output: T[B, L, HC, D]
  conv_state_out: T[B, CHANNELS, (K - 1) * dilation]
attrs:
  hc_mult: int = 4
  hidden_size: int = 1024
  kernel_size: int = 4
  dilation: int = 3
  norm_eps: float = 1e-5
require:
  - (hc_mult, hidden_size, kernel_size, CHANNELS) == (HC, D, K, HC * D)
  - min(L, K, dilation) > 0
  - conv_state is None or PAST == (K - 1) * dilation
compute: |
  def normed(t, weight):
      return t * rsqrt(mean(square(t), axis=-1, keepdims=True) + norm_eps) * weight

  agreement = sum(normed(keys, norm1_weight) * normed(hidden_states, norm2_weight), axis=-1, keepdims=True) / sqrt(D)
  gated = sigmoid(sqrt(maximum(abs(agreement), 1e-6)) * sign(agreement)) * value[:, :, None]

  past = (K - 1) * dilation
  before = zeros((B, past, CHANNELS)) if conv_state is None else real(conv_state.mT)
  history = concatenate([before, normed(gated, conv_norm_weight).reshape(B, L, CHANNELS)], axis=1)
  taps = sliding_window_view(history, past + 1, axis=1)[..., ::dilation].mT
  output = gated + silu(sum(taps * conv_weight[:, 0].T, axis=2)).reshape(B, L, HC, D)
  conv_state_out = history[:, L:].mT
cases:
  - shapes: {keys: [2, 5, 2, 24], conv_weight: [48, 1, 3], conv_state: [2, 48, 4]}
    attrs: {hc_mult: 2, hidden_size: 24, kernel_size: 3, dilation: 2}
  - inputs: {keys: [[[[0]]]], hidden_states: [[[[1]]]], value: [[[4]]], norm1_weight: [[1]], norm2_weight: [[1]],
      conv_norm_weight: [[3]], conv_weight: [[[8, 8]]], conv_state: [[[1]]]}
    attrs: {hc_mult: 1, hidden_size: 1, kernel_size: 2, dilation: 1}
    expect: {output: [[[[34]]]], conv_state_out: [[[3]]]}
