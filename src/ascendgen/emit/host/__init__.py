"""The host code of an operator: its checks, the shapes and dtypes of its outputs, and the plan of a call."""
