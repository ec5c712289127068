"""From a file, or its text, to a `Spec`."""

from __future__ import annotations

import os
from pathlib import Path
from types import MappingProxyType

from ascendgen.base.errors import SetupError
from ascendgen.spec import limits
from ascendgen.spec.binaries import read_binaries
from ascendgen.spec.build import read_build, read_entries
from ascendgen.spec.cases import CaseReader, read_tolerance
from ascendgen.spec.consistency import check_consistency, check_generated_names
from ascendgen.spec.definition import read_definition
from ascendgen.spec.expressions import check_expressions, make_scope, parse_compute
from ascendgen.spec.forms import Item
from ascendgen.spec.grammar import SPEC
from ascendgen.spec.graphs import Graphs
from ascendgen.spec.hand_written import read_entry, read_rules, read_tiling
from ascendgen.spec.model import Reference, Spec
from ascendgen.spec.names import Namespace, function_name_problem, snake_case
from ascendgen.spec.nodes import Node
from ascendgen.spec.params import ParamReader
from ascendgen.spec.report import Report
from ascendgen.spec.signature import read_signature
from ascendgen.spec.yaml_reader import read_yaml


def load_spec(path: str | os.PathLike[str]) -> Spec:
    """Raises SpecError with every error in the file, or SetupError if it cannot be read."""
    return parse_spec(read_spec_file(path), path)


def read_spec_file(path: str | os.PathLike[str]) -> bytes:
    """Reads no more than it takes to see that a file is too large."""
    try:
        with open(path, "rb") as file:
            return file.read(min(os.fstat(file.fileno()).st_size or limits.FILE_BYTES, limits.FILE_BYTES) + 1)
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from error


def parse_spec(data: str | bytes, path: str | os.PathLike[str] | None = None) -> Spec:
    """`path` names the text in findings and anchors its relative paths. It is not opened."""
    report = Report()
    node = read_yaml(data, "<spec>" if path is None else os.fspath(path), report)
    return build_spec(node, None if path is None else Path(path), report)


def read_root(node: Node, report: Report) -> Item:
    root = SPEC.read(node, "the spec", report)
    if root is None:
        report.raise_errors()
    assert root is not None
    return root


def build_spec(node: Node, path: Path | None, report: Report) -> Spec:
    root = read_root(node, report)
    names = Namespace(report)
    spec = _assemble(root, path, names, report)
    spec = spec._replace(declared=MappingProxyType({name: each.position for name, each in names.declared.items()}))
    check_generated_names(spec, names)
    check_consistency(spec, root, report)
    check_expressions(spec, report)
    report.raise_errors()
    return spec._replace(warnings=tuple(report.warnings))


def _assemble(root: Item, path: Path | None, names: Namespace, report: Report) -> Spec:
    """Stands something in for each part that was refused, so that the other parts can still be checked."""
    op = root.get("op", "Op")
    name = _name(root, op, report)
    signature = read_signature(root, names, report)
    params = ParamReader(signature.dtypes, root.get("backend") == "pto", names, report)
    select = params.read(root)
    cases = CaseReader(signature, params, report)
    tensors = [*signature.inputs.values(), *signature.outputs.values()]
    folder = Path() if path is None else path.parent
    compute, sources, reference = root.child("compute"), root.get("sources"), root.child("reference")
    scope, formula = make_scope(signature, params), parse_compute(compute, report)
    return Spec(
        op=op,
        name=name,
        doc=root.get("doc", ""),
        backend=root.get("backend", "ascendc"),
        **signature._asdict(),
        require=tuple(item.source for item in root.items("require")),
        params=MappingProxyType(params.params),
        select=select,
        compute=compute.source if compute else None,
        entry=read_entry(root, name, tensors, names, report),
        dispatch=read_rules(root, report),
        tiling=read_tiling(root, op, name, report),
        sources=folder / sources if sources else None,
        instances=tuple(filter(None, map(cases.instance, root.items("instances")))),
        cases=tuple(map(cases.case, root.items("cases"))),
        ranges=cases.ranges(root),
        reference=Reference(folder / reference.value[0], reference.value[1], reference.position) if reference else None,
        tolerance=read_tolerance(root, report),
        path=path,
        positions=MappingProxyType(
            {"op": root.position} | {key: item.key.position for key, item in root.value.items()}
        ),
        scope=scope,
        formula=formula,
        graphs=Graphs(scope, formula),
        document=root.node,
        keep=root.values("keep"),
        waive=MappingProxyType({item.value: item.position for item in root.items("waive")}),
        definition=read_definition(root, signature, report),
        build=read_build(root, report),
        binaries=read_binaries(root, signature, report),
        entries=read_entries(root, path, report),
        origin=folder / root.get("origin") if root.get("origin") else None,
    )


def _name(root: Item, op: str, report: Report) -> str:
    name: str = root.get("name") or snake_case(op)
    if problem := function_name_problem(name):
        position = (root.child("name") or root.value["op"]).position
        report.error(position, f"the entry function cannot be named so: {problem}", f"write `name: {name}_op`")
    return name
