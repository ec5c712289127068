"""How large a spec may be. Each limit is far above any real operator's, and docs/spec.md lists them."""

FILE_BYTES = 4 * 2**20
DEPTH = 64
ITEMS = 200_000  # keys and values, with aliases expanded
CHARACTERS = 2 * FILE_BYTES  # in keys and values, with aliases expanded
PARAM_VALUES = 65_536  # of one parameter
LISTED_VALUES = 500_000  # in `params` and `select` together, with ranges expanded
COMBINATIONS = 4_096  # of dtypes and formats
DECLARATIONS = 256  # inputs; outputs; attributes; parameters; dtype variables
NAMED_ITEMS = 4_096  # named values or choices of one parameter; tiling fields
SCALAR_LENGTH = 10_000  # but for `compute`, `doc` and C++
NAME_LENGTH = 128
FINDINGS = 100  # reading stops after this many
