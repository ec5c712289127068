"""Existing operators: reading their C++, auditing their dispatch, and writing specs for them.

`cpp/` reads C++; `definition`, `key_header` and `folder` say what an operator is; `audit` judges it; `draft/` and
`convert` write its specs. Every module needs the `import` extra, so call `require_parsers` before importing one.
"""

from importlib.util import find_spec

from ascendgen.base.errors import SetupError


def require_parsers() -> None:
    if missing := [name for name in ("tree_sitter", "tree_sitter_cpp", "pcpp") if find_spec(name) is None]:
        install = 'pip install "ascendgen[import]", or in a checkout pip install ".[import]"'
        raise SetupError(f"reading C++ needs {', '.join(missing)}; install the `import` extra: {install}")
