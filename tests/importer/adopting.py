"""Helpers for tests that import an operator and then manage it."""

import json

from click.testing import CliRunner

from ascendgen.cli import main


def binary_list(dtypes, **extra):
    """The text of `scale_binary.json`, laid out as the vendor's are."""

    def tensor(name, dtype):
        return {
            "name": name,
            "index": 0,
            "dtype": dtype,
            "format": "ND",
            "paramType": "required",
            "shape": [-2],
        } | extra

    binaries = [
        {
            "bin_filename": f"Scale_{place}f00d",
            "inputs": [tensor("x", dtype)],
            "outputs": [tensor("y", dtype)],
            "attrs": [{"name": "factor", "dtype": "float", "value": 0.0}],
        }
        for place, dtype in enumerate(dtypes)
    ]
    return json.dumps({"op_type": "Scale", "op_list": binaries}, indent=4)


def ascendgen(*arguments, expect=0):
    """The JSON report of a command."""
    result = CliRunner().invoke(main, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == expect, result.output
    return json.loads(result.output)
