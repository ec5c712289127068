"""A Python project, whose operators are `torch.ops.<package>.<name>`."""

from __future__ import annotations

from collections.abc import Mapping

from ascendgen.base.errors import SetupError
from ascendgen.emit.folder import Folder
from ascendgen.emit.forms.launch.library import (
    add_library_part,
    add_runtime,
    attr_literal,
    spec_copy,
)
from ascendgen.emit.forms.launch.meta import meta_function, python
from ascendgen.emit.forms.launch.schema import Schema, argument_name, torch_schema
from ascendgen.emit.planned import Plan
from ascendgen.spec.model import Spec

_TAKEN = ("torch", "torch_npu", "ascendgen", "aten", "prim", "prims", "npu", "higher_order", "std")
_MEMBER_TYPES = {"float": "float", "float[]": "float", "str": "char"}


def add_operator(planned: Plan, folder: Folder) -> None:
    spec = planned.table.spec
    source = f"op_host/{spec.name}_torch.cpp"
    description = add_library_part(planned, folder, source)
    schema = add_meta(spec, folder)
    defaults = {
        attr.name: (_MEMBER_TYPES[attr.type], attr_literal(attr.default if "[" in attr.type else (attr.default,)))
        for attr in schema.unspelt
        if attr.default not in (None, ())
    }
    folder.add(source, "torch/operator.cpp.j2", schema=schema, defaults=defaults, **description)


def add_meta(spec: Spec, folder: Folder) -> Schema:
    """Adds the Meta function, and returns the schema that goes with it."""
    meta = meta_function(spec)
    schema = torch_schema(spec, meta.sizing)
    tables = {
        "inputs": {argument_name(name): tensor.dtype for name, tensor in spec.inputs.items()},
        "outputs": {name: tensor.dtype for name, tensor in spec.outputs.items() if name not in spec.inputs},
        "defaults": {argument_name(attr.name): attr.default for attr in schema.unspelt},
    }
    folder.add(
        f"{spec.name}_meta.py",
        "torch/meta.py.j2",
        spec=spec,
        package=folder.output.package,
        lines=meta.lines,
        tables={name: python(table) for name, table in tables.items() if table or name == "outputs"},
        combinations=[python(dict(each.dtypes)) for each in spec.combinations],
    )
    return schema


def add_project(operators: Mapping[str, str], folder: Folder) -> None:
    package = folder.output.package
    if package in _TAKEN:
        raise SetupError(f"`{package}` already means something to PyTorch; name another package with --package")
    add_runtime(folder, "torch/binding.cpp", "torch/meta.py", "torch/build.py")
    values = {"package": package, "operators": operators, "spec_copy": spec_copy, "python": python}
    for path in ("CMakeLists.txt", "pyproject.toml", "setup.py", "MANIFEST.in", "register.cpp"):
        folder.add(path, f"torch/{path}.j2", **values)
    folder.add(f"python/{package}/__init__.py", "torch/__init__.py.j2", **values)
    folder.add(f"tests/test_{package}.py", "torch/test.py.j2", **values)
