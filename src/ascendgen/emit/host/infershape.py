"""The shape inference of an operator, and the header that all of its generated host code shares."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence

from ascendgen.emit import cpp
from ascendgen.emit.host.code import HostCode, host_namespace
from ascendgen.emit.host.unknown import Unknowns, is_never_known
from ascendgen.emit.renderer import Renderer
from ascendgen.formula import host
from ascendgen.formula.graph import Host, Nodes, walk
from ascendgen.formula.host_values import MAX_LENGTH, MAX_OUTPUT_RANK, MAX_SIZE
from ascendgen.formula.scope import MAX_RANK
from ascendgen.formula.trace import Trace, declared_shape, trace_expression
from ascendgen.spec.model import Param, Spec

_HEADER = "op_host/shapes.h.j2"
_LIMITS = {
    "max_rank": MAX_RANK,
    "max_output_rank": MAX_OUTPUT_RANK,
    "max_length": MAX_LENGTH,
    "max_size": f"int64_t{{1}} << {MAX_SIZE.bit_length() - 1}",
}


def shape_files(spec: Spec, renderer: Renderer, others: Mapping[str, str]) -> dict[str, str]:
    """`others` are the operator's other files. The header has only the functions that some file calls."""
    files: dict[str, str] = {}
    names = {"op": spec.op, "name": spec.name, "namespace": host_namespace(spec)}
    inference, header = f"op_host/{spec.name}_infershape.cpp", f"{spec.name}_shapes.h"
    if inference not in spec.keep and (lines := _inference(spec)):
        files[inference] = renderer.file("op_host/infershape.cpp.j2", lines=lines, **names)
    callers = [text for path, text in (files | dict(others)).items() if path.startswith("op_host/")]
    if any(header in text for text in callers):
        uses = _with_callees(renderer, _offered(renderer).intersection(cpp.identifiers("\n".join(callers))))
        guard = cpp.include_guard(spec.name, header)
        files[f"op_host/{header}"] = renderer.file(_HEADER, uses=uses, guard=guard, **_LIMITS, **names)
    return files


class _Everything:
    def __init__(self) -> None:
        self.asked: set[str] = set()

    def __contains__(self, name: str) -> bool:
        self.asked.add(name)
        return True


def _header_text(renderer: Renderer, uses: object) -> str:
    return renderer.text(_HEADER, uses=uses, guard="", op="", name="", namespace="", **_LIMITS)


@functools.lru_cache(maxsize=4)
def _offered(renderer: Renderer) -> frozenset[str]:
    """The names that the header defines only on demand."""
    everything = _Everything()
    _header_text(renderer, everything)
    return frozenset(everything.asked)


@functools.lru_cache(maxsize=256)
def _with_callees(renderer: Renderer, uses: frozenset[str]) -> frozenset[str]:
    code = "\n".join(line.partition("//")[0] for line in _header_text(renderer, uses).splitlines())
    more = uses | _offered(renderer).intersection(cpp.identifiers(code.replace("gert::Shape", "")))
    return uses if more == uses else _with_callees(renderer, more)


def _inference(spec: Spec) -> list[str]:
    """The body of the function. It is empty if the spec does not give every output a shape."""
    nodes = spec.graphs.nodes
    traces = spec.graphs.traces
    shapes: dict[str, Host] = {}
    for name in spec.outputs:
        shape = _by_variant(nodes, traces, name) if traces else declared_shape(spec.scope, name, nodes)
        if shape is None:
            return []
        shapes[name] = shape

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
            output = f"context->GetOutputShape({code.output_index(name)})"
            store = f"host.Store({output}, {code.expression(unknowns.tolerant(unknowns.resolved(shape)))}); // {name}"
            if spec.outputs[name].presence == "optional":
                with code.block(f"if ({code.has_output(name)})"):
                    code.line(store)
            else:
                code.line(store)
    code.stop_if_failed()
    return code.lines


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
