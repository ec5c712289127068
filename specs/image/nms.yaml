op: Nms
doc: Non-maximum suppression. From the best score down, keeps each box that overlaps no kept one too much.
inputs:
  boxes: float32[N, 4]
  scores: float32[N]
outputs:
  keep_indices: int64[<=N]
attrs:
  iou_threshold: float
compute: |
  order = argsort(scores, descending=True)
  left, top, right, bottom = boxes[order, 0], boxes[order, 1], boxes[order, 2], boxes[order, 3]
  area = (right - left) * (bottom - top)
  kept = ones(N, bool)
  for i in range(N):
      width = maximum(minimum(right, right[i]) - maximum(left, left[i]), 0)
      height = maximum(minimum(bottom, bottom[i]) - maximum(top, top[i]), 0)
      overlap = width * height / (area + area[i] - width * height + 1e-6)
      kept = kept & ((overlap <= iou_threshold) | (arange(N) <= i) | ~kept[i])
  keep_indices = order[kept]
cases:
  - inputs: {boxes: [[0, 0, 4, 4], [0, 0, 4, 5], [8, 8, 9, 9]], scores: [2, 3, 1]}
    attrs: {iou_threshold: 0.5}
    expect: {keep_indices: [1, 2]}
