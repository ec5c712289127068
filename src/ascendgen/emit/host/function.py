"""The host tiling function: it checks a call, chooses its variant, fills the tiling data and sets the key.

What fills the tiling data is either the spec's own expressions or the kernel generator's plan. Either is given a
`TilingFunction`, and writes:

    ...                                      # whatever comes before a loop over the members of lists
    with function.checked_call():            # that loop, if there is one. Dtypes, shapes and `require` hold from here,
        ...                                  # and `function.locals` has a `uint64_t` or `bool` for each parameter
    function.code.line(f"{function.locals['SCH_MODE']} = ...;")
    function.launch(blocks, workspace_bytes)

In scope are `context`, `platform`, `tiling` (zeroed), and the `socCores`, `socUbBytes` and `isAscend950` of the chip.
"""

from __future__ import annotations

import graphlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ascendgen.base.errors import SpecError
from ascendgen.base.naming import lower_camel
from ascendgen.base.source import Source
from ascendgen.emit import cpp
from ascendgen.emit.host.code import HostCode, host_namespace
from ascendgen.emit.host.dtypes import IS_950, CallDtypes, any_of
from ascendgen.emit.host.spelling import CTYPES
from ascendgen.emit.parameters import Parameters, key_param
from ascendgen.emit.renderer import Renderer
from ascendgen.formula.graph import Host, HostType, walk
from ascendgen.formula.trace import declared_shape, trace_expression
from ascendgen.spec.model import Field, Param, Spec
from ascendgen.variants import Table

if TYPE_CHECKING:
    from ascendgen.lower import Lowered

_SOC_LOCALS = {"cores": "socCores", "ub_bytes": "socUbBytes"}
_RESERVED = ("platform", "platformUbBytes", "tiling", "tilingKey", "workspaceSizes", "i", IS_950, *_SOC_LOCALS.values())
_MAX_BLOCKS = 65535

_Step = tuple[Host, str]  # the shape that an output must have, or with no name, a precondition of the formula


def render_tiling_function(table: Table, parameters: Parameters, lowered: Lowered | None, renderer: Renderer) -> str:
    spec = table.spec
    if lowered:
        from ascendgen.emit.kernel import write_plan
        from ascendgen.emit.kernel.host_plan import PLAN_NAMES

        function = TilingFunction(table, parameters, PLAN_NAMES)
        write_plan(lowered, function)
    else:
        function = TilingFunction(table, parameters)
        _write_fields(spec, function)
    lines = function.code.lines
    return renderer.file(
        "op_host/tiling.cpp.j2",
        spec=spec,
        includes=function.includes,
        namespaces=function.namespaces,
        lines=lines,
        uses=cpp.identifiers("\n".join(lines)),
    )


class TilingFunction:
    def __init__(self, table: Table, parameters: Parameters, reserved: Sequence[str] = ()) -> None:
        self._table = table
        self._spec = spec = table.spec
        self._parameters = parameters
        self._nodes = spec.graphs.nodes
        self._has_lists = any(tensor.presence == "list" for tensor in spec.tensors)
        self._selected = {
            name: sorted({number for group in table.groups for number in group.values[name]}) for name in spec.params
        }
        headers = [spec.tiling.header, *([spec.entry.key_header] if parameters.has_header else [])]
        self.includes = [f"../op_kernel/{header}" for header in headers] + [f"{spec.name}_shapes.h"]
        self.namespaces = [host_namespace(spec)]
        constants = [constant.name for each in parameters.constants.values() for constant in each]
        self.code = code = HostCode(spec.scope, self._nodes, [*_RESERVED, *reserved, *constants])
        for name, local in _SOC_LOCALS.items():
            code.define_leaf("soc", name, local)
        self.dtypes = CallDtypes(spec, code)
        code.line()
        self.locals = {name: code.name(lower_camel(name), "parameter") for name in spec.params}
        for name, local in self.locals.items():
            is_bool = spec.params[name].kind == "bool"
            code.define_leaf("param", name, local if is_bool else f"static_cast<int64_t>({local})")
            self._declare(spec.params[name])

    @contextmanager
    def checked_call(self) -> Iterator[None]:
        code = self.code
        code.line()
        with code.each_member():
            self.dtypes.check_tensors()
            code.bind()
            code.line()
            conditions = [(self._condition(source), " ".join(source.text.split())) for source in self._spec.require]
            for reads_params in (False, True):
                for condition, text in conditions:
                    if bool(_params_in([condition])) == reads_params:
                        code.require(condition, f"requires {text}")
                if not reads_params:
                    self._choose_all()
            self._check_formula()
            code.stop_if_failed()
            code.line()
            yield

    def assign(self, target: str, value: str, what: str) -> None:
        """Sets what a launch has only one of, so that all members of the lists must agree on it."""
        if self._has_lists:
            message = cpp.string(f"the members of the lists differ in {what}")
            self.code.line(f"host.Expect(member == 0 || {target} == {value}, {message});")
        self.code.line(f"{target} = {value};")

    def launch(self, blocks: str, workspace_bytes: str = "") -> None:
        """Ends the function. Both are `int64_t` expressions; the workspace is the kernel's own part."""
        code, spec = self.code, self._spec
        code.line()
        self._check_built()
        arguments = ", ".join(self.locals.values())
        if spec.params and not key_param(spec):
            code.line(f"const uint64_t tilingKey = GET_TPL_TILING_KEY({arguments});")
            code.line('host.Expect(tilingKey != UINT64_MAX, "the key header does not declare this variant");')
        else:
            code.line(f"const uint64_t tilingKey = {arguments or 0};")
        code.stop_if_failed()
        code.line("context->SetTilingKey(tilingKey);")
        code.line(f"context->SetBlockDim(static_cast<uint32_t>({blocks}));")
        own_part = f" + static_cast<size_t>({workspace_bytes})" if workspace_bytes else ""
        code.line(f"workspaceSizes[0] = platform.GetLibApiWorkSpaceSize(){own_part};")

    def _condition(self, source: Source) -> Host:
        return trace_expression(self._spec.scope, source, self._nodes, "bool")

    def _declare(self, param: Param) -> None:
        code, local = self.code, self.locals[param.name]
        declared = f"{'bool' if param.kind == 'bool' else 'uint64_t'} {local}"
        selected = self._selected[param.name]
        first = self._parameters.value(param, selected[0])
        if param.choose or param.kind == "schedule":
            code.line(f"{declared} = {first};")
        elif param.kind == "datatype" and (param.of or param.tensor):
            dtype = self.dtypes.locals[param.of] if param.of else self.dtypes.of_tensor(str(param.tensor))
            code.line(f"const {declared} = static_cast<uint64_t>({dtype});")
        elif param.of:
            code.line(f"{declared} = {first};")
            others = [value for value in param.values if value.number in selected[1:] and value.dtype]
            for place, value in enumerate(others):
                test = self.dtypes.tests({param.of: value.dtype})[0] if value.dtype else ""
                with code.block(f"{'else ' if place else ''}if ({test})"):
                    code.line(f"{local} = {cpp.unsigned(value.number)};")
        elif len(selected) == 1:
            code.line(f"const {declared} = {first};")
        else:
            message = f"the host tiling function cannot tell which value of `{param.name}` a call needs"
            raise SpecError.at(param.position, message, "add `choose`, with a condition for each value")

    def _choose_all(self) -> None:
        """A parameter comes after those that its conditions read."""
        chosen = {
            param.name: [(number, source and self._condition(source)) for number, source in param.choose]
            for param in self._spec.params.values()
            if param.choose
        }
        needs = {name: _params_in([test for _, test in choices if test]) for name, choices in chosen.items()}
        try:
            order = [name for name in graphlib.TopologicalSorter(needs).static_order() if name in chosen]
        except graphlib.CycleError as error:
            circle = error.args[1]
            message = f"the choice of `{circle[0]}` depends on itself: {' -> '.join(circle)}"
            raise SpecError.at(self._spec.params[circle[0]].position, message, "test shapes or attributes") from None
        for name in order:
            self._choose(self._spec.params[name], chosen[name])

    def _choose(self, param: Param, choices: Sequence[tuple[int, Host | None]]) -> None:
        """A condition is computed only once those before it are false."""
        code, local = self.code, self.locals[param.name]
        if not choices:
            code.line(f'host.Expect(false, "no value of {param.name} suits this call");')
            return
        tested = 0
        for number, test in choices:
            text = test and (code.inline(test) if tested else code.expression(test))
            if not text:
                break
            with code.block(f"{'else ' if tested else ''}if ({text})"):
                self.assign(local, self._parameters.value(param, number), param.name)
            tested += 1
        if not tested:
            self.assign(local, self._parameters.value(param, choices[0][0]), param.name)
            return
        with code.block("else"):
            self._choose(param, choices[tested:])

    def _check_formula(self) -> None:
        """What all variants need comes first, and then what only some do, behind a test for them."""
        variants = self._steps_by_variant()
        common = set.intersection(*(set(steps) for _, _, steps in variants))
        self._write_steps([step for step in variants[0][2] if step in common])
        rest = [(params, dtypes, tuple(s for s in steps if s not in common)) for params, dtypes, steps in variants]
        by_params = {params: steps for params, _, steps in rest}
        by_dtypes = {dtypes: steps for _, dtypes, steps in rest}
        params_decide = all(by_params[params] == steps for params, _, steps in rest)
        dtypes_decide = not params_decide and all(by_dtypes[dtypes] == steps for _, dtypes, steps in rest)
        alternatives: dict[tuple[_Step, ...], list[tuple[str, ...]]] = {}
        for params, dtypes, steps in rest:
            if steps:
                alternatives.setdefault(steps, []).append(
                    (() if dtypes_decide else params) + (() if params_decide else dtypes)
                )
        for steps, tests in alternatives.items():
            with self.code.block(f"if ({any_of(tests)})"):
                self._write_steps(steps)

    def _steps_by_variant(self) -> list[tuple[tuple[str, ...], tuple[str, ...], list[_Step]]]:
        """For each graph of the formula: the tests of its parameters, those of its dtypes, and its steps."""
        spec = self._spec
        if spec.formula is None:
            shapes = {name: declared_shape(spec.scope, name, self._nodes) for name in spec.outputs}
            return [((), (), [(shape, name) for name, shape in shapes.items() if shape])]
        found = {}
        for variant, combination, _ in self._table.launches():
            graph = spec.graph(combination.dtypes, {name: variant.params[name] for name in spec.scope.params})
            if id(graph) not in found:
                read = [param for name, param in spec.params.items() if name in graph.reads and not param.of]
                params = [self._among(param, [variant.params[param.name]]) for param in read]
                steps = [(check, "") for check in graph.checks.args]
                steps += [(tensor.shape, name) for name, tensor in graph.outputs.items()]
                found[id(graph)] = (
                    tuple(itertools.chain(*params)),
                    tuple(self.dtypes.tests(combination.dtypes)),
                    steps,
                )
        return list(found.values())

    def _write_steps(self, steps: Sequence[_Step]) -> None:
        for node, output in steps:
            if not output:
                self.code.check(node)
            elif self._spec.outputs[output].presence == "optional":
                with self.code.block(f"if ({self.code.has_output(output)})"):
                    self.code.check_output(output, node)
            else:
                self.code.check_output(output, node)

    def _among(self, param: Param, numbers: Sequence[int]) -> list[str]:
        """No test is needed for `numbers` that hold every value that the parameter's local can take."""
        open_ended = param.kind == "schedule" or param.tensor is not None
        if not open_ended and set(numbers).issuperset(self._selected[param.name]):
            return []
        return self._parameters.among(param, self.locals[param.name], numbers)

    def _check_built(self) -> None:
        """The vendor's encoder gives a plausible key for a variant that is not built."""
        tests = self._parameters.in_groups(self._spec.select, self._among)
        if "true" in tests:
            return
        built = self.code.name("isBuilt")
        self.code.line(f"{'const ' if len(tests) == 1 else ''}bool {built} = {tests[0]};")
        for test in tests[1:]:
            self.code.line(f"{built} = {built} || ({test});")
        self.code.line(f'host.Expect({built}, "no kernel is built for the variant that this call needs");')


def _params_in(conditions: Sequence[Host]) -> list[str]:
    return [node.value for node in walk(conditions) if node.op == "param"]


def _write_fields(spec: Spec, function: TilingFunction) -> None:
    """The tiling data, block count and workspace of a hand-written kernel, from the spec's expressions."""
    code, nodes, tiling = function.code, spec.graphs.nodes, spec.tiling
    counts = {"blocks": tiling.blocks, "workspace": tiling.workspace}
    names = {key: code.name(f"{key}Wanted") for key, source in counts.items() if source}
    for local in names.values():
        code.line(f"int64_t {local} = 0;")
    earlier: dict[str, HostType] = {}
    with function.checked_call():
        for field in tiling.fields:
            _write_field(spec, function, field, earlier)
            earlier[field.name] = field.host_type
        for key, source in counts.items():
            if source:
                node = trace_expression(spec.scope, source, nodes, "int", fields=earlier)
                function.assign(names[key], code.expression(node), key)
    blocks, workspace = names["blocks"], names.get("workspace", "")
    code.line(f'host.Expect({blocks} >= 0 && {blocks} <= {_MAX_BLOCKS}, "blocks must be from 0 to {_MAX_BLOCKS}");')
    if workspace:
        code.line(f'host.Expect({workspace} >= 0, "workspace must not be negative");')
    function.launch(f"{blocks} > 0 ? {blocks} : 1", workspace)


def _write_field(spec: Spec, function: TilingFunction, field: Field, earlier: Mapping[str, HostType]) -> None:
    assert field.value is not None and field.dtype is not None
    code, nodes = function.code, spec.graphs.nodes
    if len(field.extents) > 1:
        raise SpecError.at(field.position, "an array of arrays cannot be given a value", "make it one array")
    node = trace_expression(spec.scope, field.value, nodes, field.host_type, fields=earlier)
    value = code.expression(node)
    local = code.name(field.name)
    code.line(f"const {CTYPES[field.host_type]} {local} = {value};")
    code.define_leaf("field", field.name, local)
    if not field.extents:
        _store(function, field, f"tiling->{field.name}", local)
        return
    length = field.extents[0]
    code.line(f'host.Expect({local}.rank <= {length}, "{field.name} has more than {length} members");')
    with code.block(f"for (int64_t i = 0; i < {local}.rank && i < {length}; ++i)"):
        _store(function, field, f"tiling->{field.name}[i]", f"{local}[i]")


def _store(function: TilingFunction, field: Field, target: str, value: str) -> None:
    """An integer that its field cannot hold is refused, never wrapped."""
    assert field.dtype is not None
    if field.dtype.is_integer and field.ctype != "int64_t":
        limit = field.ctype.removesuffix("_t").upper()
        tests = [f"{value} >= {f'{limit}_MIN' if field.dtype.kind == 'int' else 0}"]
        tests += [f"{value} <= {limit}_MAX"] if field.dtype.bits < 64 else []
        function.code.line(f'host.Expect({" && ".join(tests)}, "{field.name} does not fit {field.ctype}");')
    is_exact = field.ctype in ("int64_t", "double") or (field.ctype == "bool" and not field.extents)
    function.assign(target, value if is_exact else f"static_cast<{field.ctype}>({value})", field.name)
