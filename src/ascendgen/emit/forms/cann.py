"""What makes an operator one of CANN's: its definition, and the adapters that register its host code."""

from __future__ import annotations

from ascendgen.emit import definition
from ascendgen.emit.folder import Folder
from ascendgen.spec.model import Spec

_ATTR_TYPES = {"int": "int64_t", "float": "float", "bool": "bool", "str": "char"}
_ATTR_TYPES |= {"ints": "int64_t[]", "floats": "float[]"}


def add_definition(spec: Spec, folder: Folder) -> None:
    if (path := f"op_host/{spec.name}_def.cpp") not in spec.keep:
        folder.files[path] = definition.render_definition([spec], folder.renderer)
    if (path := f"op_graph/{spec.name}_graph_infer.cpp") not in spec.keep:
        folder.files[path] = definition.render_dtype_inference(spec, folder.renderer)


def add_tiling_adapter(spec: Spec, folder: Folder) -> None:
    strided = [place for place, tensor in enumerate(spec.inputs.values()) if tensor.type.strided]
    values = {"spec": spec, "call": _call_type(spec), "strided": strided}
    folder.add(f"op_host/{spec.name}_tiling.cpp", "op_host/tiling.cpp.j2", **values)


def add_shape_adapter(spec: Spec, folder: Folder) -> None:
    folder.add(f"op_host/{spec.name}_infershape.cpp", "op_host/infershape.cpp.j2", spec=spec, call=_call_type(spec))


def _call_type(spec: Spec) -> str:
    """An attribute of a type that no expression can read is `void`."""
    attrs = [_ATTR_TYPES.get(attr.type, "void") for attr in spec.scope.attrs.values()]
    return f"CannCall<{', '.join([str(len(spec.inputs)), str(len(spec.outputs)), *attrs])}>"
