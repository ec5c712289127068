"""Refusing the operations of the graph that have no kernels."""

from __future__ import annotations

from ascendgen.base.dtypes import DType
from ascendgen.base.errors import Finding, Position, SpecError
from ascendgen.formula.elementwise import ELEMENTWISE
from ascendgen.formula.graph import walk
from ascendgen.formula.ops import Family, family
from ascendgen.lower.views import VIEWS
from ascendgen.spec.model import Spec

HAVE_KERNELS: dict[Family, tuple[str, ...]] = {
    "map": ("input", "scalar", "arange", "cast", "bitcast", "choice", *ELEMENTWISE),
    "view": (*VIEWS, "concatenate", "pad"),
    "fold": ("sum", "prod", "mean", "var", "max", "min", "argmax", "argmin", "any", "all"),
    "scan": ("scan",),
    "sort": ("sort", "argsort"),
    "gather": ("take", "take_along_axis", "gather"),
    "scatter": ("update", "scatter", "compress"),
    "contract": ("contract",),
    "loop": ("loop", "carried", "counter", "final"),
}
NARROW_WITH_KERNELS: tuple[DType, ...] = ()
_HINT = "`evaluate` takes this formula; to generate it, say it another way or write the kernel by hand"


def refuse_unsupported(spec: Spec) -> None:
    """Raises SpecError, with one finding for each place in the formula."""
    origins = spec.graphs.nodes.origins
    findings: dict[Position, Finding] = {}
    for tensor in walk(root for trace in spec.graphs.traces for root in trace.graph.outputs.values()):
        if tensor.op not in HAVE_KERNELS[family(tensor)]:
            position = origins[tensor].position if tensor in origins else spec.position("compute")
            what = "a loop" if family(tensor) == "loop" else f"`{tensor.op}`"
            findings.setdefault(position, Finding(position, f"no kernel can be generated for {what}", _HINT))
        elif tensor.dtype.is_narrow and tensor.dtype not in NARROW_WITH_KERNELS:
            position = (
                spec.inputs[str(tensor.detail)].type.position if tensor.op == "input" else origins[tensor].position
            )
            findings.setdefault(position, Finding(position, f"no kernel can be generated for {tensor.dtype}", _HINT))
    for declared in spec.tensors:
        if declared.type.strided and any(declared.dtype_in(each.dtypes).bits < 8 for each in spec.combinations):
            position = declared.type.position
            findings[position] = Finding(position, "a packed tensor cannot be `strided`", "leave the word out")
    if findings:
        raise SpecError(findings[position] for position in sorted(findings))
