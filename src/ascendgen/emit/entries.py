"""One folder for an operator that has several entry points, each with a spec of its own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ascendgen.base.errors import SpecError
from ascendgen.emit.build_rule import render_build_rule
from ascendgen.emit.definition import render_definition
from ascendgen.emit.renderer import Renderer
from ascendgen.spec.model import Spec


def join_entries(specs: Sequence[Spec], folders: Sequence[Mapping[str, str]], renderer: Renderer) -> dict[str, str]:
    """`folders` are what each spec would generate alone. A joint file is generated only if no spec keeps it."""
    definition = f"op_host/{specs[0].name}_def.cpp"
    joint = {definition: render_definition, "CMakeLists.txt": render_build_rule}
    files = {path: render(specs, renderer) for path, render in joint.items() if all(path in each for each in folders)}
    for spec, folder in zip(specs, folders, strict=True):
        if spec.op != specs[0].op or (definition in files and _interface(spec) != _interface(specs[0])):
            message = f"this spec and {spec.entries[0]} share a definition, and differ in what callers see"
            hint = "give both the same `op`, `name`, tensors and attributes"
            raise SpecError.at(spec.position("entries"), message, hint)
        for path, text in folder.items():
            if path not in joint and files.setdefault(path, text) != text:
                message = f"another of these specs generates {path} too, and differently"
                hint = "make them agree, or list it under `keep` in all but one"
                raise SpecError.at(spec.position("entries"), message, hint)
    return dict(sorted(files.items()))


def _interface(spec: Spec) -> object:
    tensors = [(tensor.name, tensor.presence, tensor.value_depend) for tensor in spec.tensors]
    attrs = [(attr.name, attr.type, attr.required, repr(attr.default)) for attr in spec.attrs.values()]
    return spec.name, len(spec.inputs), tensors, attrs
