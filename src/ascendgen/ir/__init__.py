"""The representations between a formula's graph and its C++: `stage`, `kernel` and `plan`.

They hold no C++ text, and a pass returns a new value. docs/architecture.md defines the terms.
"""
