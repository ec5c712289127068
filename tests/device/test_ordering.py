"""Random programs of accesses and flags, judged by brute force: each access keeps the set of those before it."""

import random

import numpy as np
import pytest

S, V, MTE2, MTE3 = PIPES = range(4)
READ, WRITE, SET, WAIT, BARRIER = range(5)
SHARED = 4096


class Program:
    def __init__(self):
        self.steps = []
        self.accesses = []
        self.finished = [set() for _ in PIPES]  # by pipe: the accesses that end before its next one starts
        self.flags = {}

    def behind(self, pipe):
        return self.finished[pipe] | {index for index, access in enumerate(self.accesses) if access[1] == pipe}

    def toggle_flag(self, source, target):
        if (source, target) in self.flags:
            before = self.flags.pop((source, target))
            for pipe in PIPES if target == S else [target]:
                self.finished[pipe] |= before
            self.steps.append((WAIT, source, target, 0))
        else:
            self.flags[source, target] = self.behind(source)
            self.steps.append((SET, source, target, 0))

    def barrier(self, pipe):
        self.finished[pipe] = self.behind(pipe)
        self.steps.append((BARRIER, pipe, 0, 0))

    def races(self, kind, pipe, start, length):
        # Stores also write y at the same offsets, so two of them conflict.
        return any(
            (WRITE in (kind, other_kind) or pipe == other_pipe == MTE3)
            and not pipe == other_pipe == S
            and start < other_start + other_length
            and other_start < start + length
            and index not in self.finished[pipe]
            for index, (other_kind, other_pipe, other_start, other_length) in enumerate(self.accesses)
        )


def draw_access(rng):
    pipe = rng.choice(PIPES)
    kind = {MTE2: WRITE, MTE3: READ}.get(pipe, rng.choice([READ, WRITE]))
    if pipe == S:
        return kind, pipe, rng.randrange(1600), 1
    length = rng.randint(1, 64 if (kind, pipe) == (READ, V) else rng.choice([20, 700]))
    return kind, pipe, 8 * rng.randrange(200), -(-length // 8) * 8 if pipe == MTE2 else length


def run(launch, steps):
    x = np.zeros(SHARED, np.int32)
    x[: 4 * len(steps)] = np.ravel(steps)
    return launch("program", 2201, x, count=len(steps), y_bytes=4 * SHARED)


@pytest.mark.parametrize("seed", range(10))
def test_exactly_the_unordered_accesses_are_hazards(launch, seed):
    rng, program, racing = random.Random(seed), Program(), []
    while len(program.accesses) < 120:
        choice, access = rng.random(), draw_access(rng)
        if choice < 0.25:
            program.toggle_flag(*rng.sample(PIPES, 2))
        elif choice < 0.3:
            program.barrier(rng.choice(PIPES[1:]))
        elif program.races(*access):
            racing.append([*program.steps, access])
        else:
            program.accesses.append(access)
            program.steps.append(access)
    for flag in list(program.flags):
        program.toggle_flag(*flag)
    assert run(launch, program.steps)["rule"] is None
    assert {run(launch, steps)["rule"] for steps in rng.sample(racing, 20)} == {"hazard"}
