"""What an entry's body does for one key and one set of dtypes: which branches it takes, and whether a kernel runs.

The body is boiled down once to branches, returns and work. A condition that only the run decides takes both arms, and
any call that is not known to be bookkeeping counts as work, so that "nothing runs" is certain.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tree_sitter import Node

from ascendgen.importer.cpp import syntax
from ascendgen.importer.cpp.scope import Scope
from ascendgen.importer.cpp.syntax import Call, Function, field, statements
from ascendgen.importer.cpp.terms import UNKNOWN, Term, Value, evaluate, variables

_BOOKKEEPING = (
    *("REGISTER_", "GET_TILING_", "KERNEL_TASK_TYPE", "TILING_KEY_", "ENABLE_FEATURE_FOR_COMPILE", "ASCENDC_TPL_"),
    *("SetSysWorkspace", "GetUserWorkspace", "GetSysWorkSpacePtr", "GetBlockIdx", "GetBlockNum", "GetSubBlockIdx"),
    *("GetCtrlSpr", "SetCtrlSpr", "InitSocState", "Destroy", "PipeBarrier", "printf", "PRINTF", "ASCENDC_ASSERT"),
    *("static_cast", "reinterpret_cast", "const_cast"),
)
_MAYBE_CALLS = ("identifier", "binary_expression")  # an unknown macro, or template arguments parsed as `<` and `>`
_MAX_CALL_DEPTH = 6


class Arm(NamedTuple):
    line: int
    is_else: bool
    steps: tuple[Step, ...]

    @property
    def place(self) -> tuple[int, bool]:
        """What is the same for an arm in every build."""
        return self.line, self.is_else

    @property
    def is_fallback(self) -> bool:
        """Whether it is a last `else`, and not an `else if`."""
        return self.is_else and not any(isinstance(step, Fork) and step.then.line == self.line for step in self.steps)


class Fork(NamedTuple):
    condition: Term
    then: Arm
    otherwise: Arm


class Work(NamedTuple):
    line: int


class Return(NamedTuple):
    pass


class Helper(NamedTuple):
    """The body of a function in the same file."""

    steps: tuple[Step, ...]


Step = Fork | Work | Return | Helper


def does_work(node: Node) -> bool:
    """A declaration does none, unless it may be a call that was parsed as one."""
    if node.has_error:
        return True
    if node.type == "declaration":
        return False
    if node.type == "expression_statement" and any(child.type in _MAYBE_CALLS for child in node.named_children):
        return True
    if node.type in ("compound_statement", "else_clause"):
        return any(map(does_work, node.named_children))
    if node.type == "if_statement":
        arms = (field(node, "consequence"), field(node, "alternative"))
        return _calls_in_condition(node) or any(does_work(arm) for arm in arms if arm)
    return any(not call.name.startswith(_BOOKKEEPING) for call in syntax.calls(node))


def _calls_in_condition(fork: Node) -> bool:
    """As in `if (TryToRun(x, y))`. A call with one argument is more likely a cast."""
    calls = syntax.calls(field(fork, "condition") or fork)
    return any(len(call.arguments) > 1 and not call.name.startswith(_BOOKKEEPING) for call in calls)


def read_flow(entry: Function, functions: Sequence[Function], scope: Scope) -> tuple[Step, ...]:
    """`scope` has the entry's template parameters."""
    names = [function.name for function in functions]
    helpers = {function.name: function for function in functions if names.count(function.name) == 1}
    return _Reader(helpers, entry).block(statements(entry.body), scope, 0)


class _Reader:
    def __init__(self, helpers: Mapping[str, Function], entry: Function) -> None:
        self._helpers = helpers
        self._tensors = {parameter.name for parameter in entry.parameters[:-2]}

    def block(self, nodes: list[Node], scope: Scope, depth: int) -> tuple[Step, ...]:
        steps: list[Step] = []
        for node in nodes:
            if node.type == "compound_statement":
                steps += self.block(statements(node), scope, depth)
            elif node.type == "if_statement":
                if _calls_in_condition(node):
                    steps.append(Work(syntax.line(node)))
                arms = [self._arm(node, name, scope, depth) for name in ("consequence", "alternative")]
                steps.append(Fork(scope.read(field(node, "condition")), *arms))
            elif (helper := self._helper(node, scope, depth)) is not None:
                steps.append(helper)
            elif does_work(node) or self._constructs_kernel(node):
                steps.append(Work(syntax.line(node)))
            if node.type == "return_statement":
                steps.append(Return())
            scope = scope.after(node)
        return tuple(steps)

    def _constructs_kernel(self, node: Node) -> bool:
        """Some kernels do all their work in the constructor."""
        arguments = field(field(node, "declarator"), "parameters") or field(field(node, "declarator"), "value")
        is_object = arguments is not None and arguments.type in ("parameter_list", "argument_list")
        return is_object and not self._tensors.isdisjoint(map(syntax.text, syntax.children(arguments)))

    def _arm(self, fork: Node, name: str, scope: Scope, depth: int) -> Arm:
        node = field(fork, name)
        line = syntax.line(node if node is not None and name == "alternative" else fork)
        return Arm(line, name == "alternative", self.block(statements(node), scope, depth))

    def _helper(self, node: Node, scope: Scope, depth: int) -> Helper | None:
        call = Call.of(node)
        function = field(call.node, "function") if call else None
        helper = self._helpers.get(call.name) if call and function and function.type != "field_expression" else None
        if helper is None or depth > _MAX_CALL_DEPTH or helper.body.has_error:
            return None
        names: dict[str, Term] = {item.name: UNKNOWN for item in (*helper.template_parameters, *helper.parameters)}
        for parameter, argument in zip(helper.template_parameters, syntax.template_arguments(function), strict=False):
            names[parameter.name] = scope.read(argument)
        steps = self.block(statements(helper.body), scope.outermost().with_names(names), depth + 1)
        return Helper(steps) if has_work(steps) else None


def conditions(steps: Sequence[Step]) -> Iterator[Term]:
    for step in steps:
        if isinstance(step, Fork):
            yield step.condition
            yield from conditions((*step.then.steps, *step.otherwise.steps))
        elif isinstance(step, Helper):
            yield from conditions(step.steps)


def tests_only_tensors(fork: Fork) -> bool:
    return all(name.startswith(("DTYPE_", "FORMAT_")) for name in variables(fork.condition))


def has_work(steps: Sequence[Step]) -> bool:
    return any(
        has_work((*step.then.steps, *step.otherwise.steps)) if isinstance(step, Fork) else not isinstance(step, Return)
        for step in steps
    )


class Trace:
    """The paths that one setting can take."""

    def __init__(self, steps: Sequence[Step], values: Mapping[str, Value]) -> None:
        self.works = False
        self.empty_arm: Arm | None = None  # one that the key chose, and in which its author wrote nothing to run
        self.taken: list[Arm] = []
        self.passed: list[tuple[Arm, Fork]] = []  # arms whose condition was tested, and that were not taken
        self._values = values
        self._follow(steps)

    def _follow(self, steps: Sequence[Step]) -> bool:
        """Whether the end of `steps` can be reached."""
        for step in steps:
            if isinstance(step, Return):
                return False
            if isinstance(step, Work):
                self.works = True
            elif isinstance(step, Helper):
                self._follow(step.steps)
            elif not self._fork(step):
                return False
        return True

    def _fork(self, fork: Fork) -> bool:
        truth = evaluate(fork.condition, self._values)
        continues = False
        for arm, wanted in ((fork.then, True), (fork.otherwise, False)):
            if truth is None or bool(truth) == wanted:
                self.taken.append(arm)
                if truth and all(isinstance(step, Return) for step in arm.steps) and not tests_only_tensors(fork):
                    self.empty_arm = arm
                continues |= self._follow(arm.steps)
            else:
                self.passed.append((arm, fork))
        return continues
