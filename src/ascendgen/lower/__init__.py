"""From a formula's graph to the kernels that compute it, and the host's plan for them.

| Module | Takes | Gives |
|---|---|---|
| `paths`, `decompose` | A graph | One for each outcome of the host's choices, of what the chips can compute |
| `pieces`, `products`, `softmaxes`, `resident`, `loops` | That | The same, in the units that a stage can hold |
| `fuse`, `jobs`, `order` | That | Stages in order, with workspace and safe updates |
| `schedule` | A stage | Kernels, and how the host plans them |
| `compile`: `legalise`, `constants`, `registers`, `allocate`, `sync` | A kernel | One to print, for each chip family |
| `variants`, `merge`, `classes` | A spec | One class for the variants that are alike |
| `plan`, `dispatch` | Those | The host's plan, and the hand-written spec that would dispatch to the classes |
"""
