"""Picks cases so that between them they show every choice that the host was seen to make.

A kernel learns of a choice only through the key, the number of blocks and the tiling data. So the data is read as
plain words, whatever struct it is: a word that takes few values is a choice, and of any other it matters whether it
is 0, 1 or more.
"""

from __future__ import annotations

import array
from collections.abc import Hashable, Iterable, Iterator, Sequence

from ascendgen.sim.model import Plan
from ascendgen.verify.run.candidates import Candidate

_FEW = 6


class Decisions:
    def __init__(self) -> None:
        self._values: dict[Hashable, list[set[int]]] = {}  # of each word, by chip and key
        self._shown: list[Candidate] = []

    def note_run(self, candidates: Iterable[Candidate]) -> None:
        self._shown += candidates

    def pick(self, pool: Sequence[Candidate], most: int) -> Iterator[Candidate]:
        """The smallest for each choice that no case has shown yet, on the chips where it is new."""
        for each in (*self._shown, *pool):
            for soc, plan in _plans(each):
                words = _words(plan)
                known = self._values.setdefault((soc, plan.variant.key), [])
                known += [set() for _ in words[len(known) :]]
                for values, word in zip(known, words, strict=False):
                    values.add(word)
        shown = {choice for each in self._shown for soc, plan in _plans(each) for choice in self._choices(soc, plan)}
        for candidate in sorted(pool, key=lambda each: each.size):
            choices = {soc: self._choices(soc, plan) for soc, plan in _plans(candidate)}
            if most and (new := [soc for soc, made in choices.items() if not made <= shown]):
                shown.update(*(choices[soc] for soc in new))
                most -= 1
                self._shown.append(candidate._replace(plans={soc: candidate.plans[soc] for soc in new}))
                yield self._shown[-1]

    def _choices(self, soc: str, plan: Plan) -> set[Hashable]:
        key = plan.variant.key
        pairs = enumerate(zip(self._values[soc, key], _words(plan), strict=False))
        return {(soc, key, place, word if len(seen) <= _FEW else min(word, 2)) for place, (seen, word) in pairs}


def _plans(candidate: Candidate) -> list[tuple[str, Plan]]:
    """A call with no elements shows nothing of the kernel."""
    return [
        (soc, plan)
        for soc, plan in candidate.plans.items()
        if isinstance(plan, Plan) and any(operand.bytes for each in plan.outputs.values() for operand in each)
    ]


def _words(plan: Plan) -> list[int]:
    return [min(plan.blocks, 2), *array.array("I", plan.tiling + bytes(-len(plan.tiling) % 4))]
