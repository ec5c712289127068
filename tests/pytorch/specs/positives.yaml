op: Positives
doc: Hand-written in the vendor's older style, with the build's dtype macros and the system's workspace.
dtypes:
  T: [float32, int16]
inputs:
  x: T[N]
outputs:
  y: T[<=N]
sources: positives
entry:
  args: [x, y, shapes, workspace, tiling]
  includes: [positives.h]
dispatch:
  - {kernel: Positives, calls: "Run(x, y, shapes, AscendC::GetUserWorkspace(workspace), tilingData.length)"}
tiling:
  fields:
    length: int64 = N
  blocks: 1
  workspace: 8
compute: y = x[x > 0]
