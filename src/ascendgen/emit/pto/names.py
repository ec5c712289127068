"""The names that a PTO file uses for itself, which a spec's names must keep clear of."""

from __future__ import annotations

import re

from ascendgen.base.errors import Finding, SpecError
from ascendgen.emit.pto.signature import EXTENTS, HOST_TYPES, Signature
from ascendgen.spec.model import Spec

_FIXED = """
    stream pto half set_flag wait_flag Tile TileType BLayout Shape RoundMode CmpMode SaturationMode Stored VectorBarrier
    ViewBits FmodAlgorithm GlobalTensor AICORE PIPE_V PIPE_MTE2 PIPE_MTE3 EVENT_ID0 FLOAT_INF FLOAT_NAN
    block_idx block_num
"""
_TENSOR_SUFFIXES = ("Tile", "OutTile", "Row", "Column", "Element", "Global")
_FAMILIES = re.compile(
    r"(Row|Column|Element)?(Tile|Global)[A-Z]\w*|ADDR_\d+|Device\w+|isHalf\w*|"
    r"T(ADD|SUB|MUL|DIV|MAX|MIN|CMP|SEL)S?|T(ABS|AND|OR|NOT|EXP|LOG|SQRT|CVT|MOV|FMOD|LOAD|STORE|ASSIGN)|"
    r"T(SHLS|SHRS|EXPANDS|ROWEXPAND|COLEXPAND|RESHAPE)"
)


def own_names(spec: Spec) -> set[str]:
    derived = (tensor.name + suffix for tensor in spec.tensors for suffix in _TENSOR_SUFFIXES)
    return {*_FIXED.split(), Signature(spec).kernel, *EXTENTS, *HOST_TYPES.values(), *derived}


def kernel_names(spec: Spec) -> set[str]:
    """All that are in scope in the kernel, apart from its scalars and working tiles."""
    return own_names(spec) | {*spec.dtypes, *spec.params, *spec.inputs, *spec.outputs}


def check_names(spec: Spec) -> None:
    declared = dict.fromkeys(spec.dtypes, spec.position("dtypes"))
    declared |= {tensor.name: tensor.position for tensor in spec.tensors}
    declared |= {name: attr.position for name, attr in spec.attrs.items()}
    declared |= {name: param.position for name, param in spec.params.items()}
    own = own_names(spec)
    findings = [
        Finding(position, f"`{name}` collides with a name in the generated code", f"rename it, to `my_{name}` say")
        for name, position in declared.items()
        if name in own or _FAMILIES.fullmatch(name)
    ]
    if findings:
        raise SpecError(findings)
