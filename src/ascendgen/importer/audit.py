"""The dispatch proof, made on an operator's own C++."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.base.errors import Finding
from ascendgen.importer.cases import Key, build_macros, compatible, entry_scope, keys_of, required_values
from ascendgen.importer.cpp import syntax
from ascendgen.importer.cpp.files import SourceFile, display_path, words
from ascendgen.importer.cpp.terms import KEY, Value, evaluate, variables
from ascendgen.importer.definition import Column, Unreadable
from ascendgen.importer.flow import Arm, Fork, Step, Trace, conditions, has_work, read_flow
from ascendgen.importer.folder import Build, EntryFile, Operator, View

_EXAMPLES = 4


def audit(operator: Operator) -> list[Finding]:
    findings: list[Finding] = []
    for entry in operator.entries:
        try:
            findings += _Audit(entry).findings()
        except Unreadable as error:
            findings += error.findings
    return list(dict.fromkeys(findings))


def shared_guards(operators: Iterable[Operator]) -> Iterator[Finding]:
    """A guard that two operators share does no harm until one file includes both headers."""
    owners: dict[str, tuple[Operator, SourceFile]] = {}
    for operator in operators:
        for header in operator.headers():
            if header.guard:
                name = header.guard[0].argument
                first, original = owners.setdefault(name, (operator, header))
                if first.folder.name != operator.folder.name and original.code != header.code:
                    message = f"the include guard `{name}` is also that of {display_path(original.path)}"
                    position = header.position_at(header.guard[0].span.start)
                    yield Finding(position, message, "name the guard after this file", "note")


def _some(items: Iterable[object]) -> str:
    texts = list(dict.fromkeys(map(str, items)))
    return ", ".join(texts[:_EXAMPLES]) + (f" and {len(texts) - _EXAMPLES} more" if len(texts) > _EXAMPLES else "")


class _Flow(NamedTuple):
    steps: tuple[Step, ...]
    variables: frozenset[str]


class _Audit:
    def __init__(self, entry: EntryFile) -> None:
        self._entry = entry
        self._definition = entry.operator.definition
        self._flows: dict[View, _Flow] = {}
        self._works: dict[tuple[View, frozenset[tuple[str, Value]]], bool] = {}
        self._taken: set[tuple[int, bool]] = set()
        self._passed: dict[tuple[int, bool], tuple[Arm, Fork]] = {}

    def findings(self) -> Iterator[Finding]:
        builds = self._entry.builds
        keys = {view: keys_of(view) for view in dict.fromkeys(build.view for build in builds)}
        for view in keys:
            yield from view.header.findings if view.header else ()
            yield from self._check_signature(view)
            yield from self._check_guards(view)
        working: set[int] = set()
        idle: dict[int, Key] = {}
        unserved: list[Build] = []
        for build in builds:
            macros = build_macros(self._definition, build.column)
            served = False
            for key in compatible(keys[build.view], required_values(self._definition, build)):
                if self._runs(build, key, macros):
                    working.add(key.number)
                    served = True
                else:
                    idle.setdefault(key.number, key)
            if not served:
                unserved.append(build)
        if len(unserved) < len(builds):
            yield from self._unserved_dtypes(unserved)
            idle = {number: key for number, key in idle.items() if self._is_selected(key, keys)}
        yield from self._idle_keys([key for number, key in idle.items() if number not in working], len(working))
        yield from self._unreached_arms()
        if not unserved:
            yield from self._unnamed_dtypes()

    @staticmethod
    def _is_selected(key: Key, keys: dict[View, list[Key]]) -> bool:
        """Not the key 0 of a build whose `#if`s hide every key."""
        return all(key.position != view.position for view in keys)

    def _flow(self, view: View) -> _Flow:
        if view not in self._flows:
            steps = read_flow(view.entry, view.functions, entry_scope(view)) if view.entry else ()
            self._flows[view] = _Flow(steps, frozenset().union(*map(variables, conditions(steps))))
        return self._flows[view]

    def _runs(self, build: Build, key: Key, macros: dict[str, Value]) -> bool:
        view = self._entry.view(build.column, key.number) if KEY.name in build.view.unit.tested else build.view
        flow = self._flow(view)
        values = {
            name: value for name in flow.variables if (value := key.values.get(name, macros.get(name))) is not None
        }
        setting = (view, frozenset(values.items()))
        if setting not in self._works:
            trace = Trace(flow.steps, values)
            self._works[setting] = trace.works
            self._taken.update(arm.place for arm in trace.taken)
            self._passed.update((arm.place, (arm, fork)) for arm, fork in trace.passed)
        return self._works[setting]

    def _idle_keys(self, keys: Sequence[Key], working: int) -> Iterator[Finding]:
        if keys:
            subject = f"key {keys[0]} runs" if len(keys) == 1 else f"{len(keys)} of {len(keys) + working} keys run"
            message = f"{subject} no kernel" + (f": {_some(keys)}" if len(keys) > 1 else "")
            selected = f"{keys[0].position.path}:{keys[0].position.line}"
            yield Finding(self._entry.builds[0].view.position, message, f"add a branch, or drop the key at {selected}")

    def _unserved_dtypes(self, unserved: Sequence[Build]) -> Iterator[Finding]:
        if unserved:
            served = [build.column for build in self._entry.builds if build not in unserved]
            socs = ", ".join(dict.fromkeys(build.column.soc for build in unserved))
            signatures = _some(self._describe(build.column, served) for build in unserved)
            message = f"the definition accepts {signatures} on {socs}, and no key runs a kernel for it"
            hint = f"add a branch, or remove the dtype from {display_path(self._definition.path)}"
            yield Finding(unserved[0].view.position, message, hint)

    def _describe(self, column: Column, served: Sequence[Column]) -> str:
        """The first dtype that sets a signature apart, or else all of them."""
        pairs = [
            f"{tensor.name}={dtype}" for tensor, dtype in zip(self._definition.tensors(), column.dtypes, strict=True)
        ]
        for place, pair in enumerate(pairs):
            if all(other.dtypes[place] != column.dtypes[place] for other in served if other.soc == column.soc):
                return pair
        return f"({', '.join(pairs)})"

    def _unreached_arms(self) -> Iterator[Finding]:
        for place, (arm, fork) in sorted(self._passed.items(), key=lambda item: item[0]):
            if place in self._taken or not has_work(arm.steps):
                continue
            position = self._entry.source.position(arm.line)
            tested = variables(fork.condition)
            if tested and all(name.startswith(("DTYPE_", "FORMAT_")) for name in tested):
                message = "no dtype that the definition accepts reaches this branch"
                yield Finding(position, message, "add its dtype to the definition, or remove it", "warning")
            elif tested:
                hint = "select its key in the key header, or remove it"
                yield Finding(
                    position, "no selected key reaches this branch", hint, "warning" if arm.is_else else "error"
                )

    def _unnamed_dtypes(self) -> Iterator[Finding]:
        """Where kernels are given literal types and nothing asks the build for one, each dtype needs its own branch."""
        builds = self._entry.builds
        views = list(dict.fromkeys(build.view for build in builds))
        for view in views:
            used = set().union(*(file.words for file in view.unit.chunks))
            typed = view.header and any(param.kind == "datatype" for param in view.header.params)
            if typed or view.unit.missing or any(word.startswith(("DTYPE_", "ORIG_DTYPE_")) for word in used):
                return
        named = {dtype for view in views for dtype in _named_dtypes(view)}
        accepted: dict[int, dict[DType, None]] = defaultdict(dict)
        for build in builds:
            for place, dtype in enumerate(build.column.dtypes):
                accepted[place][dtype] = None
        for place, dtypes in accepted.items():
            # Data that is only moved is often given to one kernel for each width.
            widths = {dtype.bits for dtype in named if not dtype.is_float or dtype not in dtypes}
            missing = [dtype for dtype in dtypes if dtype not in named and dtype.bits not in widths]
            if len(dtypes) > 1:
                if missing and named & dtypes.keys() and all(dtype.is_float for dtype in missing):
                    tensor = self._definition.tensors()[place].name
                    message = f"the definition accepts {_some(missing)} for `{tensor}`, and no branch names it"
                    hint = "add a branch for it, unless a kernel of another type handles it"
                    yield Finding(views[0].position, message, hint, "warning")
                return

    def _check_signature(self, view: View) -> Iterator[Finding]:
        tensors = self._definition.tensors()
        wanted = len(tensors) + 2 + any("OutputShapeDependOnCompute" in tensor.options for tensor in tensors)
        if view.entry and len(view.entry.parameters) != wanted:
            message = f"the entry takes {len(view.entry.parameters)} arguments, and the build passes {wanted}"
            yield Finding(view.position, message, "take each input, each output, the workspace and the tiling data")

    @staticmethod
    def _check_guards(view: View) -> Iterator[Finding]:
        for header, owner in view.unit.shadowed:
            message = f"this header is skipped, since {display_path(owner.path)} has defined its include guard"
            position = header.position_at(header.guard[0].span.start)
            yield Finding(position, message, "name the guard after this file", "warning")


def _named_dtypes(view: View) -> set[DType]:
    """The dtypes that the functions of the entry's file pass to templates or give an alias."""
    names: set[str] = set()
    for function, kind in product(view.functions, ("template_argument_list", "alias_declaration")):
        for node in syntax.descendants(function.body, kind):
            if syntax.last_name(node.parent) != "static_cast":
                names |= words(syntax.text(node))
    values = (evaluate(view.scope.read_code(name), {}) for name in names)
    return {value for value in values if isinstance(value, DType)}
