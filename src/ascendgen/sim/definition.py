"""What an operator's host files register: its op definition, and tiling structs of the older style."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ascendgen.base.errors import Finding, KernelError
from ascendgen.sim.model import Request
from ascendgen.sim.tree import Tree
from ascendgen.sim.wire import Answer


class _TensorDef(NamedTuple):
    zeroed: bool
    columns: tuple[int, ...]


class Definition:
    def __init__(self, tree: Tree, answer: Answer) -> None:
        self._spec = tree.spec
        self._position = tree.spec.position()
        self._answer = answer
        self.launches_empty = False
        for op, path, line, launches_empty in answer.all("definition"):
            if op == self._spec.op:
                self._position = tree.position(path, line) or self._position
                self.launches_empty = bool(launches_empty)
        self._chips: dict[str, dict[tuple[str, str], _TensorDef]] = {}
        for op, soc, side, name, zeroed, *columns in answer.all("tensor"):
            if op == self._spec.op:
                self._chips.setdefault(soc, {})[side, name] = _TensorDef(bool(zeroed), tuple(columns))

    def check(self, request: Request) -> None:
        """The vendor's build makes a binary only for the chips and dtype columns that the definition lists."""
        if request.soc not in self._chips:
            raise self._error(f"has no configuration for {request.soc}", "add it with `AddConfig`, or change `socs`")
        defined = list(self._chips[request.soc].values())
        if len(defined) != len(self._spec.tensors):
            problem = f"has {len(defined)} inputs and outputs, and the spec has {len(self._spec.tensors)}"
            raise self._error(problem, "the entry point takes them by position, so the two must agree")
        dtypes = [tensor.dtype_in(request.combination.dtypes) for tensor in self._spec.tensors]
        matches = [
            {column for column, number in enumerate(tensor.columns) if number == dtype.number}
            for tensor, dtype in zip(defined, dtypes, strict=True)
            if tensor.columns
        ]
        if matches and not set.intersection(*matches):
            problem = f"has no column ({', '.join(map(str, dtypes))}) for {request.soc}, so no kernel is built for it"
            raise self._error(problem, "add the column to every tensor's `DataType`, or change `dtypes`")

    def zeroed_outputs(self, soc: str) -> set[str]:
        """Those that the runtime clears before the launch, at the request of `InitValue(0)`."""
        outputs = [tensor for (side, _), tensor in self._chips[soc].items() if side == "output"]
        return {name for name, tensor in zip(self._spec.outputs, outputs, strict=True) if tensor.zeroed}

    def tiling_class(self, key: int) -> str | None:
        classes: Mapping[str, str] = {record[0]: record[1] for record in self._answer.all("class")}
        return classes.get(f"{self._spec.op}_{key}") or classes.get(self._spec.op)

    def tiling_structs(self) -> str:
        """The kernel's side of the registered classes, as the vendor's build writes it."""
        members: dict[str, dict[str, str]] = {}
        for owner, ctype, name, count in self._answer.all("field"):
            members.setdefault(owner, {})[name] = f"{ctype} {name}[{count}];" if count else f"{ctype} {name};"
        return "".join(
            f"struct alignas(8) {name} {{ {' '.join(lines.values())} }};\n" for name, lines in members.items()
        )

    def _error(self, problem: str, hint: str) -> KernelError:
        return KernelError([Finding(self._position, f"the op definition of {self._spec.op} {problem}", hint)])
