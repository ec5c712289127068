"""Prints Host nodes as C++ statements and expressions, naming each shared value once."""

from __future__ import annotations

import re
from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ascendgen.base.errors import SpecError
from ascendgen.base.naming import lower_camel
from ascendgen.base.source import GENERATED
from ascendgen.emit.host import spelling
from ascendgen.emit.host.names import LocalNames
from ascendgen.emit.host.spelling import CHOICE, CTYPES, LOGICAL, Code
from ascendgen.formula import host
from ascendgen.formula.bounds import may_fail
from ascendgen.formula.graph import Host, Nodes, walk
from ascendgen.spec.names import is_local_name

MAX_LOCALS = 5_000
INDENT = "    "

_TAKEN = ("host", "call", "member", "linux", "unix", "stdin", "stdout", "stderr")
# Other spellings are those of types, functions, constants and macros, which a local must not hide.
_LOCAL_SPELLING = re.compile(r"(?!k[A-Z])[a-z][A-Za-z0-9_]*|[A-Z][0-9]*")


class _Local:
    """A declaration, which becomes a bare evaluation if nothing reads it."""

    def __init__(self, ctype: str, name: str, value: Code | None) -> None:
        self.ctype = ctype
        self.name = name
        self.value = value
        self.read = False

    def __str__(self) -> str:
        if self.value is None:
            return f"{'' if self.read else '[[maybe_unused]] '}{self.ctype} {self.name}{{}};"
        if self.read:
            declared = f"{self.ctype} const" if self.ctype.endswith("*") else f"const {self.ctype}"
            return f"{declared} {self.name} = {self.value.text};"
        is_call = self.value.binding == spelling.ATOM and self.value.text.endswith(")")
        return f"{self.value.text};" if is_call and self.value.text[:5] == "host." else f"(void)({self.value.text});"


_Lines = list[tuple[int, "str | _Local"]]


def _is_trivial(node: Host) -> bool:
    """Whether it reads as well as any name for it would."""
    if node.op == "item":
        return node.args[0].op == "attr" and node.args[1].op == "const"
    if node.op in ("len", "float", "not", *host.COMPARISONS) or (node.op == "tuple" and len(node.args) == 1):
        return all(map(_is_trivial, node.args))
    return not node.args or node.op == "known"


def _count_uses(root: Host, uses: Counter[Host]) -> Counter[Host]:
    uses[root] += 1
    pending = [root] if uses[root] == 1 else []
    while pending:
        for arg in pending.pop().args:
            uses[arg] += 1
            if uses[arg] == 1:
                pending.append(arg)
    return uses


class HostPrinter:
    def __init__(self, nodes: Nodes, reserved: Iterable[str] = ()) -> None:
        self.nodes = nodes
        self.names = ChainMap({}, nodes.names)
        self._local_names = LocalNames(self.names)
        self.standard_headers: set[str] = set()
        self._lines: _Lines = []
        self._depth = 0
        self._known: ChainMap[Host, Code | _Local] = ChainMap()
        self._checked: ChainMap[Host, None] = ChainMap()
        self._taken = {*_TAKEN, *reserved}
        self._uses: Counter[Host] = Counter()  # over the whole function, so that what is asked for again gets a name
        self._strict: dict[Host, frozenset[Host]] = {}

    @property
    def lines(self) -> list[str]:
        return [f"{INDENT * depth}{line}".rstrip() for depth, line in self._lines]

    def line(self, text: str = "") -> None:
        self._lines.append((self._depth, text))

    @contextmanager
    def block(self, heading: str) -> Iterator[None]:
        """`heading { ... }`. A heading that starts with `else` joins the block before it."""
        if heading.startswith("else"):
            self._lines.pop()
            heading = f"}} {heading}"
        self.line(f"{heading} {{".lstrip())
        self._depth += 1
        with self._scope():
            yield
        self._depth -= 1
        self.line("}")

    def name(self, wanted: str, fallback: str = "value") -> str:
        """A C++ name like `wanted` that nothing else in the function has."""
        spellings = filter(_LOCAL_SPELLING.fullmatch, (wanted, lower_camel(wanted)))
        stem = next(filter(is_local_name, spellings), fallback)
        name, count = stem, 1
        while name in self._taken:
            count += 1
            name = f"{stem}{count}"
        self._taken.add(name)
        return name

    def define(self, node: Host, text: str) -> None:
        """From here to the end of the block, `node` is `text`, which must need no brackets."""
        self._known[node] = Code(text)

    def expression(self, node: Host) -> str:
        """C++ for `node`, after appending the locals that it needs."""
        _count_uses(node, self._uses)
        return self._region(node).text

    def inline(self, node: Host) -> str | None:
        """As `expression`, for a place where no statement can go, such as `else if`. None if it needs any."""
        _count_uses(node, self._uses)
        lines, value = self._aside(node)
        return None if lines else value.text

    def operand(self, node: Host) -> str:
        """As `expression`, in brackets unless it needs none anywhere."""
        _count_uses(node, self._uses)
        return self._region(node).within(spelling.ATOM)

    def check(self, node: Host) -> None:
        """Appends what evaluates the parts of `node` that can fail."""
        _count_uses(node, self._uses)
        self._check(node)

    @contextmanager
    def _scope(self) -> Iterator[None]:
        self._known, self._checked = self._known.new_child(), self._checked.new_child()
        yield
        self._known, self._checked = self._known.parents, self._checked.parents

    def _check(self, node: Host) -> None:
        if node in self._known or node in self._checked:
            return
        self._checked[node] = None
        if node.op in host.LAZY:
            self._check_lazy(node)
        elif self.can_fail(node):
            self._evaluate(node)
        else:
            for arg in node.args:
                self._check(arg)

    def _evaluate(self, node: Host) -> None:
        """Declares a value that is new, and that nothing has a use for yet."""
        self._declare(node, self._region(node)).read = False

    def can_fail(self, node: Host) -> bool:
        return may_fail(node)

    def _check_lazy(self, node: Host) -> None:
        condition, *arms = self._arms(node)
        pending = [any(self.can_fail(each) and each not in self._known for each in walk([arm])) for arm in arms]
        if not any(pending):
            self._check(condition)
        elif node.type != "bool":
            self._evaluate(node)
        else:
            test = self._region(condition)
            headings = [f"if ({test.text})", "else" if pending[0] else f"if ({spelling.negation(test).text})"]
            for heading, arm, needed in zip(headings, arms, pending, strict=True):
                if needed:
                    with self.block(heading):
                        self._check(arm)

    def _arms(self, node: Host) -> tuple[Host, ...]:
        if node.op == "select":
            return node.args
        first, second = node.args
        decided = host.const(self.nodes, node.op == "or")
        return (first, decided, second) if node.op == "or" else (first, second, decided)

    def _always_evaluated(self, node: Host) -> frozenset[Host]:
        if node not in self._strict:
            parts = [self._always_evaluated(arg) for arg in (self._arms(node) if node.op in host.LAZY else node.args)]
            if node.op in host.LAZY:
                parts = [parts[0], parts[1] & parts[2]]
            self._strict[node] = frozenset([node]).union(*parts)
        return self._strict[node]

    def _region(self, root: Host) -> Code:
        self._name_parts(root)
        return self._code(root)

    def _name_parts(self, root: Host) -> None:
        """Declares what deserves a name and is sure to be evaluated, so that no arm has to repeat it."""
        if root in self._known:
            return
        for node in sorted(self._always_evaluated(root), key=lambda node: (node.depth, node.serial)):
            deserves = self.names.get(node) or (self._uses[node] > 1 and not _is_trivial(node))
            if deserves and node.args and node not in self._known:
                self._declare(node, self._code(node))

    def _declare(self, node: Host, value: Code | None) -> _Local:
        known = self._known.get(node)
        if isinstance(known, _Local):
            return known
        if len(self._taken) > MAX_LOCALS:
            position = self.nodes.origins[node].position if node in self.nodes.origins else GENERATED
            raise SpecError.at(position, f"the host code needs more than {MAX_LOCALS:,} values", "simplify it")
        local = _Local(CTYPES[node.type], self.name(self._local_names.wanted(node), LocalNames.fallback(node)), value)
        self._lines.append((self._depth, local))
        self._known[node] = local
        return local

    def _code(self, node: Host) -> Code:
        known = self._known.get(node)
        if isinstance(known, _Local):
            known.read = True
            return Code(known.name)
        if known is not None:
            return known
        if node.op in ("const", "symbol"):
            return spelling.literal(host.constant(node))
        if node.op in host.LAZY:
            return self._lazy(node)
        return self.spell(node, [self._code(arg) for arg in node.args])

    def spell(self, node: Host, operands: list[Code]) -> Code:
        if spelling.needs_cmath(node):
            self.standard_headers.add("cmath")
        return spelling.spell(node, operands)

    def _lazy(self, node: Host) -> Code:
        condition, *arms = self._arms(node)
        test = self._code(condition)
        (true_lines, if_true), (false_lines, if_false) = (self._aside(arm) for arm in arms)
        if not true_lines and not false_lines:
            if node.op != "select":
                return spelling.infix(node.op, test, if_true if node.op == "and" else if_false)
            return Code(f"{test.within(LOGICAL)} ? {if_true.within(LOGICAL)} : {if_false.text}", CHOICE)
        local = self._declare(node, None)
        for heading, lines, value in ((f"if ({test.text})", true_lines, if_true), ("else", false_lines, if_false)):
            with self.block(heading):
                self._lines += lines
                self.line(f"{local.name} = {value.text};")
        return self._code(node)

    def _aside(self, arm: Host) -> tuple[_Lines, Code]:
        """An arm's statements, which are not appended yet, and its value."""
        outer = self._lines, self._uses
        self._lines, self._uses = [], _count_uses(arm, Counter())
        self._depth += 1
        with self._scope():
            value = self._region(arm)
        self._depth -= 1
        lines = self._lines
        self._lines, self._uses = outer
        return lines, value
