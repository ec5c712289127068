"""The PTO back end: one file with the kernel template, its launcher and an explicit instantiation per instance.

`signature` is what callers see. `body` prints one instance with the types from `tiles`, `branches` joins the instances,
`launcher` prints host arithmetic, and `file` puts them together.
"""

from ascendgen.emit.pto.file import add_file, lower_file
from ascendgen.emit.pto.signature import list_instances

__all__ = ["add_file", "list_instances", "lower_file"]
