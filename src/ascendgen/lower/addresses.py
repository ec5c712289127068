"""What the driver of a formula with loops works out on each trip: where tensors lie, and the stages' counters."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence

from ascendgen.formula.graph import Host
from ascendgen.ir.access import GlobalTensor
from ascendgen.ir.kernel import Argument, Assign, Body, For, Intrinsic, Kernel, Member, Statement, variables_in
from ascendgen.ir.loop import Place, Slice, TripIndex, memory_at, numbers_in
from ascendgen.ir.scalars import Arithmetic, Expr, Part, Variable
from ascendgen.ir.stage import Stage, Stages
from ascendgen.targets import loops


def loop_numbers(staged: Stages) -> Iterator[Host]:
    """Those that have to travel in the tiling data."""
    trips = [loop.trips for stage in staged.stages for loop in stage.loops]
    numbers = (*trips, *(number for place in staged.places.values() for number in numbers_in(place)))
    return (number for number in numbers if number.op != "const")


def with_counters(kernel: Kernel, stage: Stage) -> Kernel:
    """`Init` takes the counters that the kernel computes with."""
    used = variables_in(statement for method in kernel.methods for statement in method.body) if stage.loops else set()
    names = tuple(loop.counter for loop in stage.loops if f"{loop.counter}_" in used)
    members = (Member(f"{name}_", loops.COUNTER, (), (Assign(Variable(f"{name}_"), Variable(name)),)) for name in names)
    return kernel._replace(counters=names, members=(*kernel.members, *members))


class Addresses:
    """`fields` names the `loop_numbers` in `tiling`."""

    def __init__(self, tiling: Expr, fields: Mapping[Host, str]) -> None:
        self._tiling = tiling
        self._fields = fields

    def number(self, number: Host) -> Expr:
        return number.value if number.op == "const" else Part(self._tiling, self._fields[number])

    def index(self, index: TripIndex) -> Expr:
        terms: list[Expr] = []
        for counter, slope in index.slopes:
            factor = self.number(slope)
            terms.append(Variable(counter) if factor == 1 else Arithmetic("multiply", (factor, Variable(counter))))
        base = self.number(index.base)
        terms += [base] * (base != 0 or not terms)
        return terms[0] if len(terms) == 1 else Arithmetic("add", tuple(terms))

    def in_loops(self, steps: Sequence[tuple[Stage, Body]], depth: int = 0) -> Body:
        """The statements that run each stage, within the loops around it."""
        body: list[Statement] = []
        for around, group in itertools.groupby(steps, lambda step: step[0].loops[depth : depth + 1]):
            if around:
                body.append(For(around[0].counter, 0, self.number(around[0].trips), self.in_loops([*group], depth + 1)))
            else:
                body += [statement for _, own in group for statement in own]
        return tuple(body)

    def of(self, place: Place, memory: Callable[[GlobalTensor], Argument]) -> Argument:
        if isinstance(place, GlobalTensor):
            return memory(place)
        arguments = (self.of(place.whole, memory), self.index(place.at), *map(self.number, place[2:]))
        function = loops.SLICE_OF if isinstance(place, Slice) else loops.TURN_OF
        return Intrinsic(function, arguments, types=(memory_at(place).ctype,))
