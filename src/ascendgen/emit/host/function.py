"""The function `Plan`: it checks a call, chooses its variant, fills the tiling data and sets the key.

What fills the tiling data is either the spec's own expressions or the kernel generator's plan. Either is given a
`TilingFunction`, and writes:

    ...                                      # whatever comes before a loop over the members of lists
    with function.checked_call():            # that loop, if there is one. Dtypes, shapes and `require` hold from here,
        ...                                  # and `function.locals` has a `uint64_t` or `bool` for each parameter
    function.code.line(f"{function.locals['SCH_MODE']} = ...;")
    function.launch(blocks, workspace_bytes)

In scope are `call`, `machine`, `tiling` (zeroed) and `launch`, whose types are in runtime/host/call.h.
"""

from __future__ import annotations

import graphlib
import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ascendgen.base.errors import SpecError
from ascendgen.base.naming import lower_camel
from ascendgen.base.source import Source
from ascendgen.emit import cpp
from ascendgen.emit.folder import Folder
from ascendgen.emit.host.code import HostCode, host_namespace
from ascendgen.emit.host.dtypes import CallDtypes, any_of
from ascendgen.emit.host.key import HostParameters
from ascendgen.formula.graph import Host, walk
from ascendgen.formula.trace import declared_shape, trace_expression
from ascendgen.spec.model import Param
from ascendgen.variants import Table

_SOC = {"cores": "machine.cores", "ub_bytes": "machine.ubBytes"}
_RESERVED = ("machine", "tiling", "launch", "i")

_Step = tuple[Host, str]  # the shape that an output must have, or with no name, a precondition of the formula


class TilingFunction:
    def __init__(self, table: Table, reserved: Sequence[str] = ()) -> None:
        self._table = table
        self._spec = spec = table.spec
        self._nodes = spec.graphs.nodes
        self._has_lists = any(tensor.presence == "list" for tensor in spec.tensors)
        self._selected = {
            name: sorted({number for group in table.groups for number in group.values[name]}) for name in spec.params
        }
        self.runtime_headers = ["host/host_math.h"]
        self.includes = [f"../op_kernel/{spec.tiling.header}"]
        self.code = code = HostCode(spec.scope, self._nodes, [*_RESERVED, *reserved])
        self._parameters = HostParameters(spec, code)
        for name, text in _SOC.items():
            code.define_leaf("soc", name, text)
        self.dtypes = CallDtypes(spec, code)
        code.line()
        self.locals = {name: code.name(lower_camel(name), "parameter") for name in spec.params}
        for name, local in self.locals.items():
            is_bool = spec.params[name].kind == "bool"
            code.define_leaf("param", name, local if is_bool else f"static_cast<int64_t>({local})")
            self._declare(spec.params[name])

    def add_to(self, folder: Folder) -> None:
        """After `launch`."""
        spec, file = self._spec, f"{self._spec.name}_plan.h"
        folder.add(
            f"op_host/{file}",
            "op_host/plan.h.j2",
            spec=spec,
            guard=cpp.include_guard(spec.name, file),
            namespace=host_namespace(spec),
            standard_headers=sorted(self.code.standard_headers),
            runtime_headers=sorted(set(self.runtime_headers)),
            includes=self.includes,
            may_ignore_machine=spec.tiling.blocks is not None,
            lines=[*self._parameters.declarations, "tiling = {};", "Launch launch;", *self.code.lines],
        )

    def value(self, parameter: str, number: int) -> str:
        """One value of a parameter, to assign to its local or to compare with it."""
        return self._parameters.value(self._spec.params[parameter], number)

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

    def launch(self, blocks: str = "", workspace_bytes: str = "") -> None:
        """Ends the function. Both are `int64_t` expressions, for members of `launch` that are not yet set."""
        code = self.code
        code.line()
        self._check_built()
        code.stop_if_failed()
        key = self._parameters.key(self.locals, self._selected)
        for member, value in (("key", key), ("blocks", blocks), ("workspaceBytes", workspace_bytes)):
            if value:
                code.line(f"launch.{member} = {value};")
        code.line("return launch;")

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
        """A variant that is not built has a key too."""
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
