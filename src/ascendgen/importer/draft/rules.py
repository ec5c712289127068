"""`dispatch`, from the body of an entry.

A block becomes nested rules if it ends in tests of the key, and a `kernel` if it ends in an object and calls of its
methods. What comes before is its `setup`. Anything else stays C++, so no step can change what the entry does.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tree_sitter import Node

from ascendgen.base.errors import Finding
from ascendgen.importer.cpp import syntax
from ascendgen.importer.cpp.files import Span, words
from ascendgen.importer.cpp.scope import Scope
from ascendgen.importer.cpp.syntax import Call, field, statements
from ascendgen.importer.cpp.terms import Term, Value, evaluate
from ascendgen.importer.draft.conditions import Speller
from ascendgen.importer.draft.document import Document, commented
from ascendgen.importer.draft.excerpts import Excerpts
from ascendgen.importer.flow import does_work

NOTHING_RUNS = "the original entry runs no kernel here"
_OBJECT = "op"  # what generated code calls the kernel object


class Setting(NamedTuple):
    """One key with one signature. The spec proves its dispatch for those of the chips that it names."""

    values: Mapping[str, Value]
    is_proved: bool


class Block(NamedTuple):
    nodes: list[Node]
    span: Span  # inside the braces

    @classmethod
    def of(cls, node: Node) -> Block:
        node = node.named_children[0] if node.type == "else_clause" else node
        braces = node.type == "compound_statement"
        return cls(statements(node), Span(node.start_byte + braces, node.end_byte - braces))

    @property
    def returns(self) -> bool:
        return bool(self.nodes) and self.nodes[-1].type == "return_statement"


class _Arm(NamedTuple):
    condition: Term | None
    block: Block
    start: int  # of its `if` or `else`


class _KeepAsCode(Exception):
    """Carries the reason."""


class RuleReader:
    def __init__(self, excerpts: Excerpts, speller: Speller, default_calls: Sequence[str]) -> None:
        self.notes: list[Finding] = []
        self._excerpts = excerpts
        self._speller = speller
        self._default_calls = list(default_calls)

    def read(self, block: Block, scope: Scope, settings: Sequence[Setting], in_use: set[str]) -> Document:
        """A rule without its `when`. `in_use` has the names that the blocks around this one use."""
        nodes, span = self._without_last_return(block)
        notes = len(self.notes)
        try:
            return self._dispatch(Block(nodes, span), scope, settings, in_use) or self._leaf(Block(nodes, span), in_use)
        except _KeepAsCode as reason:
            del self.notes[notes:]
            return self.as_code(block, str(reason))

    def as_code(self, block: Block, reason: str) -> Document:
        start = block.nodes[0].start_byte if block.nodes else block.span.start
        self._note(start, f"kept as `code`: {reason}")
        return {"code": self._excerpts.text(block.span)} if self._excerpts.code(block.span) else {"empty": NOTHING_RUNS}

    def _note(self, offset: int, message: str) -> None:
        self.notes.append(Finding(self._excerpts.source.position_at(offset), message, severity="note"))

    def _without_last_return(self, block: Block) -> Block:
        """Nothing follows the dispatch, so a last `return;` says nothing."""
        if block.returns and not block.nodes[-1].named_children:
            last = syntax.span(block.nodes[-1])
            if self._excerpts.is_statements(Span(block.span.start, last.start)):
                self._excerpts.cuts.append(last)
                return Block(block.nodes[:-1], block.span)
        return block

    def _dispatch(self, block: Block, scope: Scope, settings: Sequence[Setting], in_use: set[str]) -> Document | None:
        for index, node in enumerate(block.nodes):
            rest = Block(block.nodes[index:], Span(node.start_byte, block.span.end))
            if self._condition(node, scope) is not None and (arms := self._arms(rest, scope, settings)):
                break
            scope = scope.after(node)
        else:
            return None
        setup = Span(block.span.start, rest.span.start)
        ends = [rest.span.start, *(end for arm in arms for end in arm.block.span), rest.span.end]
        joints = [Span(start, end) for start, end in zip(ends[::2], ends[1::2], strict=True)]
        parts = [setup, *(arm.block.span for arm in arms)]
        if any(map(self._excerpts.has_directives, joints)) or not all(map(self._excerpts.is_statements, parts)):
            raise _KeepAsCode("preprocessor directives run through its branches")
        in_use = in_use | words(self._excerpts.code(setup))
        rules, settings = self._rules(arms, joints, scope, settings, in_use)
        if any(setting.is_proved for setting in settings):
            if any(map(does_work, block.nodes[:index])):
                raise _KeepAsCode("some keys take none of its branches")
            self._note(rest.span.start, "some keys or dtypes take none of these branches, and are declared `empty`")
            rules.append({"empty": NOTHING_RUNS})
        return (
            self._excerpts.entry("setup", setup) | {"dispatch": rules} | commented(self._excerpts.comments(joints[-1]))
        )

    def _rules(
        self, arms: list[_Arm], joints: list[Span], scope: Scope, settings: Sequence[Setting], in_use: set[str]
    ) -> tuple[list[Document], Sequence[Setting]]:
        """The rules, and the settings that none of them takes."""
        rules = []
        for arm, joint in zip(arms, joints, strict=False):
            taken = [setting for setting in settings if _holds(arm, setting)]
            settings = [setting for setting in settings if not _holds(arm, setting)]
            if any(setting.is_proved for setting in taken):
                when: Document = {"when": self._speller.spell(arm.condition)} if arm.condition is not None else {}
                rule = self.read(arm.block, scope, taken, in_use)
                rules.append(commented(self._excerpts.comments(joint)) | when | rule)
            elif taken or any(map(does_work, arm.block.nodes)) or self._excerpts.has_directives(arm.block.span):
                line = self._excerpts.source.line_at(arm.start)
                raise _KeepAsCode(f"no key or dtype of the spec reaches the branch on line {line}")
            else:
                self._note(arm.start, "this branch is left out: no key reaches it, and it runs no kernel")
        if not rules:
            raise _KeepAsCode("no key or dtype of the spec reaches any of its branches")
        return rules, settings

    def _condition(self, node: Node, scope: Scope) -> Term | None:
        """That of an `if` which a `when` can state."""
        clause = field(node, "condition") if node.type == "if_statement" else None
        if clause is None or clause.has_error:
            return None
        condition = scope.read_code(self._excerpts.code(syntax.span(clause)))
        return condition if self._speller.spell(condition) else None

    def _arms(self, block: Block, scope: Scope, settings: Sequence[Setting]) -> list[_Arm] | None:
        """The whole block as one chain: `if`s in a row are one if no key runs two of them."""
        arms: list[_Arm] = []
        for index, node in enumerate(block.nodes):
            if arms and arms[-1].condition is None:
                return None
            chain = self._chain(node, scope)
            if not chain:
                rest = Block(block.nodes[index:], Span(block.nodes[index - 1].end_byte, block.span.end))
                return [*arms, _Arm(None, rest, node.start_byte)] if all(arm.block.returns for arm in arms) else None
            for setting in settings if arms else ():
                first = next((arm for arm in arms if _holds(arm, setting)), None)
                if first and not first.block.returns and any(_holds(arm, setting) for arm in chain):
                    return None
            arms += chain
        return arms

    def _chain(self, node: Node, scope: Scope) -> list[_Arm]:
        condition, then, otherwise = (
            self._condition(node, scope),
            field(node, "consequence"),
            field(node, "alternative"),
        )
        if condition is None or then is None:
            return []
        arms = [_Arm(condition, Block.of(then), node.start_byte)]
        if otherwise is None:
            return arms
        return arms + (
            self._chain(otherwise.named_children[0], scope) or [_Arm(None, Block.of(otherwise), otherwise.start_byte)]
        )

    def _leaf(self, block: Block, in_use: set[str]) -> Document:
        excerpts, nodes = self._excerpts, block.nodes
        if not excerpts.code(block.span):
            return commented(excerpts.comments(block.span)) | {"empty": NOTHING_RUNS}
        name = _receiver(nodes[-1]) if nodes else None
        count = len(nodes)
        while name and count and _receiver(nodes[count - 1]) == name:
            count -= 1
        declaration = nodes[count - 1] if name and count else None
        start = declaration.start_byte if declaration else block.span.start
        setup, launch = Span(block.span.start, start), Span(start, block.span.end)
        if excerpts.has_directives(launch) or not excerpts.is_statements(setup):
            raise _KeepAsCode("it holds preprocessor directives")
        kernel = self._kernel(declaration, name) if declaration and name else None
        if kernel is None:
            raise _KeepAsCode(_describe(nodes))
        calls = [excerpts.code(syntax.span(node)).partition(".")[2].rstrip("; ").strip() for node in nodes[count:]]
        calls = [_tidy(call.removeprefix("template ")) for call in calls]
        mentioned = in_use | words(" ".join([excerpts.code(setup), *calls, *kernel.values()]))
        if (
            name != _OBJECT and not mentioned.isdisjoint((_OBJECT, *words(" ".join(calls)) & {name}))
        ) or '"' in "".join(calls):
            raise _KeepAsCode(f"its calls would not mean the same on an object called `{_OBJECT}`")
        rule = commented(excerpts.comments(launch)) | excerpts.entry("setup", setup) | kernel
        return rule if calls == self._default_calls else rule | {"calls": "\n".join(calls)}

    def _kernel(self, declaration: Node, name: str) -> Document | None:
        """The type and the constructor's arguments, if the statement declares just `name`."""
        declarators = declaration.children_by_field_name("declarator")
        if declaration.type != "declaration" or declaration.has_error or len(declarators) != 1:
            return None
        spelled = self._excerpts.code(syntax.span(declarators[0]))
        declared, _, arguments = (part.strip() for part in spelled.partition("("))
        if declared != name or arguments == ")" or '"' in arguments:
            return None
        kernel: Document = {
            "kernel": _tidy(self._excerpts.code(Span(declaration.start_byte, declarators[0].start_byte)))
        }
        return kernel | {"construct": arguments.removesuffix(")").strip()} if arguments else kernel


def _holds(arm: _Arm, setting: Setting) -> bool:
    return arm.condition is None or bool(evaluate(arm.condition, setting.values))


def _receiver(node: Node) -> str | None:
    """The `op` of `op.Process();`."""
    call = Call.of(node) if node.type == "expression_statement" and not node.has_error else None
    function = field(call.node, "function") if call else None
    receiver = field(function, "argument")
    is_method = (
        syntax.text(field(function, "operator")) == "." and receiver is not None and receiver.type == "identifier"
    )
    return syntax.text(receiver) if is_method else None


def _tidy(code: str) -> str:
    """Closes the gaps that joining lines leaves."""
    return code.replace("( ", "(").replace("< ", "<") if "<<" not in code else code


def _describe(nodes: Sequence[Node]) -> str:
    working = [node for node in nodes if does_work(node)]
    if any(node.type in ("if_statement", "switch_statement") for node in working):
        return "it branches on more than the key and the dtypes, or goes on after its branches"
    if working and _receiver(working[-1]) is None:
        return "it calls a function or a macro, not a kernel object"
    return "it does not end in one kernel object and its calls"
