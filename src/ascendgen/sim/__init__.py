"""The CPU model: builds an operator's C++ files unchanged, and runs them with no NPU and no toolkit.

`backends.open_model(table, files)` gives a `Model`. Its `plan` runs the host side, which needs no data, and its
`launch` runs the kernel that the host chose. A host's refusal is a `CallError`, a fault in the C++ a `KernelError`,
and the lack of a compiler a `SetupError`.
"""
