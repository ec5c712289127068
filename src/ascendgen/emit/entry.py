"""The kernel's entry point.

Its body is a tree of blocks. The outermost test settles whatever the user's C++ takes as given: the key of an
untemplated entry, the dtype behind a parameter with `of`, and the type of `tilingData`. The spec's rules follow
inside each of its arms, less those that the arm's keys never reach.
"""

from __future__ import annotations

import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ascendgen.base.cann import NPU_ARCHS
from ascendgen.base.dtypes import DType
from ascendgen.base.naming import upper_camel
from ascendgen.emit import cpp
from ascendgen.emit.parameters import Parameters, key_param
from ascendgen.emit.renderer import Renderer
from ascendgen.spec.model import Param, Rule
from ascendgen.variants import Branch, Route, Table
from ascendgen.variants.keys import template_type, values_by_number

_TILING_DATA = "tilingData"
_COMMENT_LINE = re.compile(r"^//.*", re.MULTILINE)
_TEMPLATE_CALL = re.compile(r"\w+\s*<")


class Arm(NamedTuple):
    test: str  # `if constexpr (...)`; empty for a final `else`
    block: Block
    only_if: str = ""  # a test for the preprocessor


class Block(NamedTuple):
    statements: list[str]
    arms: list[Arm]

    def pieces(self) -> Iterator[str]:
        yield from self.statements
        for arm in self.arms:
            yield arm.test
            yield from arm.block.pieces()

    def mentions(self) -> set[str]:
        return cpp.identifiers(_COMMENT_LINE.sub("", "\n".join(self.pieces())))

    def after(self, statements: Sequence[str]) -> Block:
        return Block([*filter(None, statements), *self.statements], self.arms)


class Enumeration(NamedTuple):
    name: str
    ctype: str
    members: dict[str, int]


class _Case(NamedTuple):
    """What one arm of the outermost test settles."""

    key: int | None
    numbers: tuple[int, ...]  # of the parameters with `of`
    struct: str


def render_entry(table: Table, parameters: Parameters, renderer: Renderer) -> str:
    return renderer.file("op_kernel/entry.cpp.j2", **EntryPoint(table, parameters).template_values())


class EntryPoint:
    def __init__(self, table: Table, parameters: Parameters) -> None:
        self._table = table
        self._spec = spec = table.spec
        self._parameters = parameters
        self._values = values_by_number(spec)
        self._numbered = [param for param in spec.params.values() if param.of and param.kind != "datatype"]
        self._key = key_param(spec)
        self._written = cpp.identifiers(" ".join([spec.entry.before, spec.entry.setup, *_texts(spec.dispatch)]))
        self._tests_keys = self._key is not None and "TILING_KEY_IS" not in self._written
        self._cases: dict[_Case, list[Route]] = {}
        for route in table.routes:
            self._cases.setdefault(self._case(route), []).append(route)
        self._several_structs = len({case.struct for case in self._cases}) > 1
        self._has_arms = self._tests_keys or bool(self._numbered) or self._several_structs

    def template_values(self) -> dict[str, object]:
        spec, entry = self._spec, self._spec.entry
        body = self._body()
        mentioned = body.mentions()
        arguments = self._arguments()
        idle = [f"(void){name};" for name in arguments if name not in mentioned]
        templated = [] if self._key else list(spec.params.values())
        return {
            "spec": spec,
            "includes": self._includes("is_same_v" in mentioned),
            "macros": [] if self._parameters.has_header else self._parameters.constants.values(),
            "usings": [*entry.using, *([spec.namespace] if self._opens_namespace() else [])],
            "enumerations": [self._enumeration(param) for param in self._numbered if not self._key],
            "template_parameters": [f"{template_type(param)} {param.name}" for param in templated],
            "arguments": arguments,
            "body": body.after([*idle, *self._markers(mentioned)]),
        }

    def _arguments(self) -> list[str]:
        return [*self._spec.entry.args, *self._spec.entry.trailing_args]

    def _opens_namespace(self) -> bool:
        """Whether the user's C++ should see the names of the parameters' values unqualified."""
        entry = self._spec.entry
        if entry.macros or not self._parameters.constants or self._spec.namespace in entry.using:
            return False
        return entry.namespace is not None or self._parameters.mentions_constants(self._written)

    def _includes(self, compares_types: bool) -> list[str]:
        """Ours first, since the user's headers may rely on them, unless the spec gives one a place of its own."""
        spec, entry = self._spec, self._spec.entry
        headers = [spec.tiling.header] if spec.tiling.header and spec.tiling.style != "manual" else []
        headers += [entry.key_header] if self._parameters.has_header else []
        folder = posixpath.dirname(entry.file) or "."
        ours = ["<type_traits>"] if compares_types else []
        ours += ["kernel_operator.h", *(posixpath.relpath(header, folder) for header in headers)]
        listed = set(map(posixpath.normpath, entry.includes))
        system = list(itertools.takewhile(lambda path: path.startswith("<"), entry.includes))
        paths = [*system, *(path for path in ours if path not in listed), *entry.includes[len(system) :]]
        return [path if path.startswith(("<", '"')) else f'"{path}"' for path in paths]

    def _markers(self, mentioned: set[str]) -> Iterator[str]:
        """What the vendor's build looks for in the entry's text."""
        spec = self._spec
        if spec.entry.kernel_type:
            yield f"KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_{spec.entry.kernel_type});"
        keyed = self._table.variants if self._key else ()
        for variant in keyed:
            if variant.group.kernel_type not in (None, spec.entry.kernel_type):
                yield f"KERNEL_TASK_TYPE({variant.key}, KERNEL_TYPE_{variant.group.kernel_type});"
        if spec.tiling.style in ("host_macros", "manual") or _TILING_DATA not in mentioned:
            return
        yield f"REGISTER_TILING_DEFAULT({spec.tiling.struct});"
        for variant in keyed:
            if struct := variant.group.tiling_struct:
                yield f'REGISTER_TILING_FOR_TILINGKEY("TILING_KEY_VAR == {variant.key}", {struct});'

    def _body(self) -> Block:
        spec = self._spec
        setup = spec.entry.setup
        if self._has_arms:
            settled = {str(param.of) for param in self._numbered} | ({_TILING_DATA} if self._several_structs else set())
            settled |= {self._key.name} if self._key else set()
            setup, inner_setup = (setup, "") if settled.isdisjoint(cpp.identifiers(setup)) else ("", setup)
            arms = [self._arm(case, routes, inner_setup) for case, routes in self._cases.items()]
            body = Block([], arms)
        else:
            body = self._dispatch(self._table.routes)
        body = body.after([setup])
        body = body.after(self._macro_aliases(body.mentions() | self._written))
        return body if self._several_structs else body.after([self._fetch(next(iter(self._cases)).struct, body)])

    def _case(self, route: Route) -> _Case:
        variant, tiling = route.variant, self._spec.tiling
        numbers = tuple(variant.params[param.name] for param in self._numbered)
        struct = variant.group.tiling_struct if tiling.style != "manual" else None
        return _Case(variant.key if self._tests_keys else None, numbers, struct or tiling.struct)

    def _arm(self, case: _Case, routes: Sequence[Route], setup: str) -> Arm:
        block = self._dispatch(routes).after([setup])
        declarations, tests = {}, []
        for param, number in zip(self._numbered, case.numbers, strict=True):
            dtype = self._values[param.name][number].dtype
            assert dtype is not None
            declarations[str(param.of)] = f"using {param.of} = {dtype.ctype};"
            member = f"{self._enumeration_name(param)}::{_member(dtype)}"
            tests.append(f"{param.name} == static_cast<{template_type(param)}>({member})")
        if self._key and case.key is not None:
            value = self._parameters.value(self._key, case.key)
            declarations[self._key.name] = f"constexpr uint64_t {self._key.name} = {value};"
        mentioned = block.mentions() | cpp.identifiers(self._spec.entry.before)
        block = block.after([line for name, line in declarations.items() if name in mentioned])
        if self._several_structs:
            block = block.after([self._fetch(case.struct, block)])
        if self._key and case.key is not None:
            # The build finds the keys by scanning for digits, so a name can only be a comment.
            name = self._values[self._key.name][case.key].name
            return Arm(f"if (TILING_KEY_IS({cpp.unsigned(case.key)}))", block.after([f"// {name}" if name else ""]))
        if self._several_structs:
            test = self._in_groups(routes)
            tests.append(f"({test})" if tests and "||" in test else test)
        return Arm(f"if constexpr ({' && '.join(tests)})", block, self._chip_test(routes))

    def _chip_test(self, routes: Sequence[Route]) -> str:
        """The build compiles every key for every chip, even one whose dtype that chip was not meant to take."""
        spec = self._spec
        held = {param.of: routes[0].dtypes[param.of] for param in self._numbered if param.of}
        served = {soc for each in spec.combinations if held.items() <= each.dtypes.items() for soc in each.socs}
        others = {NPU_ARCHS[soc] for soc in spec.socs if soc in NPU_ARCHS} - {NPU_ARCHS.get(soc) for soc in served}
        return " && ".join(f"__NPU_ARCH__ != {arch}" for arch in sorted(others))

    def _in_groups(self, routes: Sequence[Route]) -> str:
        groups = {id(route.variant.group): route.variant.group for route in routes}.values()
        tests = self._parameters.in_groups(groups, self._among)
        return tests[0] if len(tests) == 1 else " || ".join(f"({test})" if "&&" in test else test for test in tests)

    def _among(self, param: Param, numbers: Sequence[int]) -> list[str]:
        if len(numbers) == len(param.values) or param in self._numbered:
            return []
        if param.kind != "datatype":
            return self._parameters.among(param, param.name, numbers)
        dtypes = [self._values[param.name][number].dtype for number in numbers]
        return [f"std::is_same_v<{param.name}, {dtype.ctype}>" for dtype in dtypes if dtype]

    def _fetch(self, struct: str, user: Block) -> str:
        tiling, pointer = self._spec.tiling, self._spec.entry.trailing_args[-1]
        if tiling.style == "manual" or (tiling.style == "none" and _TILING_DATA not in user.mentions()):
            return ""
        if tiling.style == "host_macros" and struct == tiling.struct:
            return f"GET_TILING_DATA({_TILING_DATA}, {pointer});"
        return f"GET_TILING_DATA_WITH_STRUCT({struct}, {_TILING_DATA}, {pointer});"

    def _macro_aliases(self, mentioned: set[str]) -> list[str]:
        """A dtype variable that is not in the key is the build's macro for a tensor, one that is always there."""
        keyed = {param.of for param in self._spec.params.values()}
        macros: dict[str | DType, str] = {}
        for tensor in sorted(self._spec.tensors, key=lambda tensor: tensor.presence == "optional"):
            macros.setdefault(tensor.dtype, f"DTYPE_{tensor.name.upper()}")
        wanted = [name for name in self._spec.dtypes if name in mentioned and name not in keyed]
        return [f"using {name} = {macros[name]};" for name in wanted if name in macros]

    def _dispatch(self, routes: Sequence[Route], depth: int = 0) -> Block:
        """The rules that `routes` reach. Within an arm of the outermost test, one that is alone needs no test."""
        by_branch: dict[Branch, list[Route]] = {}
        for route in sorted(routes, key=lambda route: route.path[depth].place):
            by_branch.setdefault(route.path[depth], []).append(route)
        arms = [Arm(self._test(branch), self._rule(branch, own, depth)) for branch, own in by_branch.items()]
        return arms[0].block if len(arms) == 1 and (self._has_arms or not arms[0].test) else Block([], arms)

    def _test(self, branch: Branch) -> str:
        return f"if constexpr ({self._parameters.condition(branch.condition.term)})" if branch.condition else ""

    def _rule(self, branch: Branch, routes: Sequence[Route], depth: int) -> Block:
        rule = branch.rule
        if branch.children:
            return self._dispatch(routes, depth + 1).after([rule.setup])
        if rule.kernel:
            return Block(self._kernel(rule), []).after([rule.setup])
        return Block([], []).after([rule.setup, rule.code or cpp.comment(f"Nothing runs: {rule.empty}")])

    def _kernel(self, rule: Rule) -> list[str]:
        calls = rule.calls
        if calls is None:
            calls = (f"Init({', '.join([*self._spec.entry.args, f'&{_TILING_DATA}'])})", "Process()")
        op = "op"
        while op in (*self._spec.entry.args, *self._spec.params, *self._spec.dtypes):
            op += "Kernel"
        construction = f"{rule.kernel} {op}({rule.construct});" if rule.construct else f"{rule.kernel} {op};"
        return [construction, *(f"{op}.{'template ' if _TEMPLATE_CALL.match(call) else ''}{call};" for call in calls)]

    def _enumeration_name(self, param: Param) -> str:
        return f"{self._spec.op}{upper_camel(param.name)}"

    def _enumeration(self, param: Param) -> Enumeration:
        members = {_member(value.dtype): value.number for value in param.values if value.dtype}
        return Enumeration(self._enumeration_name(param), template_type(param), members)


def _member(dtype: DType) -> str:
    return f"KEY_{dtype.name.upper()}"


def _texts(rules: Sequence[Rule]) -> Iterator[str]:
    """All the C++ that the user wrote in `rules`."""
    for rule in rules:
        yield from (rule.setup, rule.kernel or "", rule.construct, rule.code or "", *(rule.calls or ()))
        yield from _texts(rule.dispatch)
