"""The shape inference of an operator."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

from ascendgen.emit import cpp
from ascendgen.emit.folder import Folder
from ascendgen.emit.host.code import HostCode, host_namespace
from ascendgen.emit.host.output_dtypes import dtype_lines
from ascendgen.emit.host.unknown import Unknowns, is_never_known
from ascendgen.formula import host
from ascendgen.formula.graph import Host, Nodes, walk
from ascendgen.formula.trace import Trace, declared_shape, trace_expression
from ascendgen.spec.model import Param, Spec


def add_shapes(spec: Spec, folder: Folder, *, dtypes: bool = False) -> bool:
    """Adds `op_host/<name>_shapes.h`, unless the spec leaves an output without a shape."""
    code, file = _inference(spec), f"{spec.name}_shapes.h"
    if code is not None:
        folder.add(
            f"op_host/{file}",
            "op_host/output_shapes.h.j2",
            spec=spec,
            guard=cpp.include_guard(spec.name, file),
            namespace=host_namespace(spec),
            standard_headers=sorted(code.standard_headers),
            lines=code.lines,
            dtypes=dtype_lines(spec) if dtypes else [],
        )
    return code is not None


def resolved_shapes(spec: Spec) -> tuple[list[Host], dict[str, Host]]:
    """The checks of a call, and the shape of each output that has one, with parameters spelt out."""
    unknowns = Unknowns(spec.graphs.nodes, {}, functools.partial(_parameter, spec))
    steps = [unknowns.resolved(step) for step in (*_requirements(spec), *_common_checks(spec.graphs.traces))]
    return steps, {name: unknowns.resolved(shape) for name, shape in _shapes(spec).items()}


def _shapes(spec: Spec) -> dict[str, Host]:
    nodes, traces = spec.graphs.nodes, spec.graphs.traces
    shapes = {
        name: _by_variant(nodes, traces, name) if traces else declared_shape(spec.scope, name, nodes)
        for name in spec.outputs
    }
    return {name: shape for name, shape in shapes.items() if shape is not None}


def _inference(spec: Spec) -> HostCode | None:
    nodes, traces, shapes = spec.graphs.nodes, spec.graphs.traces, _shapes(spec)
    if len(shapes) < len(spec.outputs):
        return None

    code = HostCode(spec.scope, nodes)
    unknowns = Unknowns(nodes, code.names, functools.partial(_parameter, spec))
    steps = [unknowns.resolved(step) for step in (*_requirements(spec), *_common_checks(traces))]
    code.line("host.AllowUnknown();")
    with code.each_member():
        code.bind(static=False)
        code.line()
        for step in filter(unknowns.is_tolerant, steps):
            code.check(step)
        if strict := [step for step in steps if not unknowns.is_tolerant(step) and not is_never_known(step)]:
            with code.block("if (host.Static())"):
                code.check(nodes.host("checks", "bool", *strict))
        for name, shape in shapes.items():
            value = code.expression(unknowns.tolerant(unknowns.resolved(shape)))
            member = ", member" if spec.outputs[name].presence == "list" else ""
            store = f"host.Store(call.outputs[{list(spec.outputs).index(name)}], {value}{member}); // {name}"
            if spec.outputs[name].presence == "optional":
                with code.block(f"if ({code.has_output(name)})"):
                    code.line(store)
            else:
                code.line(store)
    code.line("return host.Result();")
    return code


def _requirements(spec: Spec) -> Iterable[Host]:
    nodes = spec.graphs.nodes
    for source in spec.require:
        condition = trace_expression(spec.scope, source, nodes, "bool")
        if host.constant(condition) is not True:
            yield nodes.host("expect", "bool", condition, value=f"requires {source.text.strip()}")


def _common_checks(traces: Sequence[Trace]) -> Iterable[Host]:
    """Those of every variant that bear on shapes. The tiling function makes the rest."""
    if not traces:
        return []
    common = set.intersection(*(set(each.graph.checks.args) for each in traces))
    return [step for step in traces[0].graph.checks.args if step in common and _bears_on_shapes(step)]


def _bears_on_shapes(step: Host) -> bool:
    return step.type in ("int", "ints", "bool") and not any(
        node.op in ("fit", "convert", "or") for node in walk([step])
    )


def _by_variant(nodes: Nodes, traces: Sequence[Trace], output: str) -> Host:
    """An output's shape, chosen by parameters and dtypes where it depends on them."""
    shapes = [each.graph.outputs[output].shape for each in traces]
    by_params = {tuple(each.params.items()): shape for each, shape in zip(traces, shapes, strict=True)}
    needs_dtypes = any(by_params[tuple(t.params.items())] is not shape for t, shape in zip(traces, shapes, strict=True))
    result = shapes[-1]
    tested: set[Host] = set()
    for each, shape in zip(traces, shapes, strict=True):
        if shape is shapes[-1]:
            continue
        leaves = [(nodes.host("param", "int", value=name), number) for name, number in each.params.items()]
        tests = [host.apply(nodes, "equal", leaf, number) for leaf, number in leaves]
        if needs_dtypes:
            tests += [_has_dtype(nodes, variable, dtype) for variable, dtype in each.dtypes.items()]
        condition = functools.reduce(functools.partial(host.apply, nodes, "and"), tests)
        if condition not in tested:
            tested.add(condition)
            result = host.select(nodes, condition, shape, result)
    return result


def _has_dtype(nodes: Nodes, variable: str, dtype: object) -> Host:
    return host.apply(nodes, "equal", nodes.host("dtype", "dtype", value=variable), host.const(nodes, dtype))


def _parameter(spec: Spec, name: str) -> Host | None:
    """A parameter's number, where the call alone decides it."""
    nodes = spec.graphs.nodes
    param: Param = spec.params[name]
    if param.of:
        cases = [(_has_dtype(nodes, param.of, value.dtype), value.number) for value in param.values]
    else:
        always = host.const(nodes, True)
        cases = [
            (trace_expression(spec.scope, condition, nodes, "bool") if condition else always, number)
            for number, condition in param.choose
        ]
    if not cases:
        return host.const(nodes, param.numbers[0]) if len(param.numbers) == 1 else None
    result = host.const(nodes, cases[-1][1])
    for test, number in reversed(cases[:-1]):
        result = host.select(nodes, test, number, result)
    return result
