"""The dispatch proof, made on an operator's own C++."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from ascendgen.base.dtypes import BFLOAT16, DType
from ascendgen.base.errors import Finding
from ascendgen.importer.binaries import audit_binaries
from ascendgen.importer.cases import Key, build_macros, compatible, entry_scope, keys_of, required_values
from ascendgen.importer.cpp import syntax
from ascendgen.importer.cpp.files import SourceFile, display_path, words
from ascendgen.importer.cpp.terms import KEY, Value, evaluate, variables
from ascendgen.importer.definition import Column, Unreadable, some
from ascendgen.importer.flow import Arm, Fork, Step, Trace, conditions, has_work, read_flow, tests_only_tensors
from ascendgen.importer.folder import Build, EntryFile, Operator, View


def audit(operator: Operator) -> list[Finding]:
    findings: list[Finding] = []
    for entry in operator.entries:
        try:
            findings += _Audit(entry).findings()
        except Unreadable as error:
            findings += error.findings
    findings += audit_binaries(operator.folder, operator.definition, operator.files)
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


class _Flow(NamedTuple):
    steps: tuple[Step, ...]
    variables: frozenset[str]


class _Audit:
    def __init__(self, entry: EntryFile) -> None:
        self._entry = entry
        self._definition = entry.operator.definition
        self._flows: dict[View, _Flow] = {}
        self._traces: dict[tuple[View, frozenset[tuple[str, Value]]], Trace] = {}
        self._taken: set[tuple[int, bool]] = set()
        self._passed: dict[tuple[int, bool], tuple[Arm, Fork]] = {}

    def findings(self) -> Iterator[Finding]:
        builds = self._entry.builds
        keys = {view: keys_of(view) for view in dict.fromkeys(build.view for build in builds)}
        for view in keys:
            yield from view.header.findings if view.header else ()
            yield from self._check_signature(view)
            yield from self._check_guards(view)
        guesses = sorted({name for view in keys for name in view.unit.guessed})
        for finding in self._dispatch_findings(keys):
            if guesses and finding.severity == "error":
                hint = f"this takes {some(guesses)} to be undefined; {finding.hint}"
                finding = finding._replace(hint=hint, severity="warning")
            yield finding

    def _dispatch_findings(self, keys: Mapping[View, list[Key]]) -> Iterator[Finding]:
        builds = self._entry.builds
        working: set[int] = set()
        idle: dict[int, tuple[Key, Arm | None]] = {}
        unserved: list[Build] = []
        for build in builds:
            macros = build_macros(self._definition, build.column)
            built = list(compatible(keys[build.view], required_values(self._definition, build)))
            traces = [(key, self._trace(build, key, macros)) for key in built]
            working |= {key.number for key, trace in traces if trace.works}
            if build.view.header or build.view.tested_keys or len(keys) == 1:
                idle |= {key.number: (key, trace.empty_arm) for key, trace in traces if not trace.works}
            if not any(trace.works for _, trace in traces):
                unserved.append(build)
        if working or not idle:
            yield from self._unserved_dtypes(unserved)
        by_arm: dict[int | None, list[Key]] = defaultdict(list)
        for number in idle.keys() - working:
            key, arm = idle[number]
            by_arm[arm.line if arm and working else None].append(key)
        for line in sorted(by_arm, key=lambda line: line or 0):
            yield self._idle_keys(sorted(by_arm[line], key=lambda key: key.number), len(working | idle.keys()), line)
        yield from self._unreached_arms()
        if not unserved:
            yield from _unnamed_dtypes(self._entry)

    def _flow(self, view: View) -> _Flow:
        if view not in self._flows:
            steps = read_flow(view.entry, view.functions, entry_scope(view)) if view.entry else ()
            self._flows[view] = _Flow(steps, frozenset().union(*map(variables, conditions(steps))))
        return self._flows[view]

    def _trace(self, build: Build, key: Key, macros: dict[str, Value]) -> Trace:
        view = self._entry.view(build.column, key.number) if KEY.name in build.view.unit.tested else build.view
        flow = self._flow(view)
        values = {
            name: value for name in flow.variables if (value := key.values.get(name, macros.get(name))) is not None
        }
        setting = (view, frozenset(values.items()))
        if setting not in self._traces:
            self._traces[setting] = trace = Trace(flow.steps, values)
            self._taken.update(arm.place for arm in trace.taken)
            self._passed.update((arm.place, (arm, fork)) for arm, fork in trace.passed)
        return self._traces[setting]

    def _idle_keys(self, keys: Sequence[Key], total: int, empty_arm: int | None) -> Finding:
        subject = f"key {keys[0]} runs" if len(keys) == 1 else f"{len(keys)} of {total} keys run"
        message = f"{subject} no kernel" + (f": {some(keys)}" if len(keys) > 1 else "")
        if empty_arm:
            hint = "this branch is empty, probably on purpose"
            return Finding(self._entry.source.position(empty_arm), message, hint, "note")
        hint = f"add a branch, or drop the key at {keys[0].position.path}:{keys[0].position.line}"
        return Finding(self._entry.builds[0].view.position, message, hint)

    def _unserved_dtypes(self, unserved: Sequence[Build]) -> Iterator[Finding]:
        if unserved:
            served = [build.column for build in self._entry.builds if build not in unserved]
            socs = ", ".join(dict.fromkeys(build.column.soc for build in unserved))
            signatures = some(self._describe(build.column, served) for build in unserved)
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
            if place in self._taken or not has_work(arm.steps) or not variables(fork.condition):
                continue
            position = self._entry.source.position(arm.line)
            if tests_only_tensors(fork):
                message = "no dtype that the definition accepts reaches this branch"
                finding = Finding(position, message, "add its dtype to the definition, or remove it", "warning")
            else:
                finding = Finding(position, "no selected key reaches this branch", "select its key, or remove it")
            yield finding._replace(severity="note") if arm.is_fallback else finding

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


def _unnamed_dtypes(entry: EntryFile) -> Iterator[Finding]:
    """Where kernels are given literal types and nothing asks the build for one, each dtype needs its own branch."""
    views = list(dict.fromkeys(build.view for build in entry.builds))
    signatures = zip(*(build.column.dtypes for build in entry.builds), strict=True)
    varying = [(place, list(dict.fromkeys(each))) for place, each in enumerate(signatures) if len(set(each)) > 1]
    if not varying or any(map(_takes_dtypes_from_the_build, views)):
        return
    place, accepted = varying[0]
    named = {dtype for view in views for dtype in _named_dtypes(view)}
    # Data that is only moved is often given to one kernel for each width.
    widths = {dtype.bits for dtype in named if not dtype.is_float or dtype not in accepted}
    if any(dtype.is_integer for dtype in named) and len({dtype.bits for dtype in named}) == len(named):
        widths = {dtype.bits for dtype in named}
    code = "".join(syntax.text(function.body) for view in views for function in view.functions).lower()
    missing = [
        dtype
        for dtype in accepted
        if dtype.is_float and not dtype.is_narrow and dtype not in named and dtype.bits not in widths
        if not any(word in code for word in (dtype.name, "bf16" if dtype is BFLOAT16 else f"fp{dtype.bits}"))
    ]
    if missing and not named.isdisjoint(accepted):
        tensor = entry.operator.definition.tensors()[place].name
        message = f"the definition accepts {some(missing)} for `{tensor}`, and no branch names it"
        yield Finding(views[0].position, message, "add a branch, unless another type's kernel handles it", "warning")


def _takes_dtypes_from_the_build(view: View) -> bool:
    """Or might, in a header that was not found."""
    used = (word for file in view.unit.chunks for word in file.words)
    is_typed = view.header is not None and any(param.kind == "datatype" for param in view.header.params)
    return is_typed or bool(view.unit.missing) or any(word.startswith(("DTYPE_", "ORIG_DTYPE_")) for word in used)


def _named_dtypes(view: View) -> set[DType]:
    """The dtypes that the functions of the entry's file pass to templates or give an alias."""
    names: set[str] = set()
    for function, kind in product(view.functions, ("template_argument_list", "alias_declaration")):
        for node in syntax.descendants(function.body, kind):
            if syntax.last_name(node.parent) != "static_cast":
                names |= words(syntax.text(node))
    values = (evaluate(view.scope.read_code(name), {}) for name in names)
    return {value for value in values if isinstance(value, DType)}
