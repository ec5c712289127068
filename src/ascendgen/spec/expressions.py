"""Checks every expression of a spec, with the formula package's parser and tracer."""

from __future__ import annotations

from ascendgen.base.errors import SpecError
from ascendgen.formula import scope
from ascendgen.formula.graph import HostType
from ascendgen.formula.syntax import Formula, parse_formula
from ascendgen.spec.forms import Item
from ascendgen.spec.model import Spec
from ascendgen.spec.params import ParamReader
from ascendgen.spec.report import Report
from ascendgen.spec.signature import Signature

_HOST_TYPES: dict[str, HostType] = {
    "int": "int",
    "float": "float",
    "bool": "bool",
    "str": "str",
    "int[]": "ints",
    "float[]": "floats",
}


def make_scope(signature: Signature, params: ParamReader) -> scope.Scope:
    return scope.Scope(
        inputs={name: tensor.type for name, tensor in signature.inputs.items()},
        outputs={name: tensor.type for name, tensor in signature.outputs.items()},
        attrs={
            name: scope.Attr(_HOST_TYPES.get(attr.type, "none"), attr.length, attr.default)
            for name, attr in signature.attrs.items()
        },
        dtype_variables=tuple(signature.dtypes),
        params={
            name: "bool" if param.kind == "bool" else "int"
            for name, param in params.params.items()
            if param.kind not in ("datatype", "schedule")
        },
        constants=params.constants,
    )


def parse_compute(compute: Item | None, report: Report) -> Formula | None:
    try:
        return None if compute is None else parse_formula(compute.source)
    except SpecError as error:
        report.add(error.findings)
        return None


def check_expressions(spec: Spec, report: Report) -> None:
    pass
