"""Takes each flag and barrier out of a generated kernel in turn, and counts those that `verify` then misses.

    python benchmarks/synchronisation.py SPEC...

To compile only once, every such line is made to depend on an environment variable. The cases are those that `verify`
draws, and for each line the smallest that execute it are run until one fails.
"""

import os
import re
import sys
import tempfile
from pathlib import Path

from ascendgen.emit.operator import plan, render_plan
from ascendgen.emit.renderer import Renderer
from ascendgen.sim.backends import open_model
from ascendgen.spec import load_spec
from ascendgen.verify.run.choices import Choices
from ascendgen.verify.run.search import Search
from ascendgen.verify.run.trials import Bench

SYNC = re.compile(
    r"^( *)((?:PipeBarrier|(?:CrossCore)?(?:Set|Wait)Flag|Order)[<(]|SyncAll\(|set_flag|wait_flag|pipe_barrier)"
)
MOST_CASES = 60
SWITCH = """
#ifndef KEEPS_DEFINED
#define KEEPS_DEFINED
#include <stdio.h>
#include <stdlib.h>
inline bool Keeps(int number)
{
    static bool seen[4096];
    static const int leftOut = atoi(getenv("LEFT_OUT"));
    if (leftOut < 0 && !seen[number]) {
        seen[number] = true;
        FILE* log = fopen(getenv("SEEN"), "a");
        fprintf(log, "%d\\n", number);
        fclose(log);
    }
    return number != leftOut;
}
#endif
"""


def with_switches(files):
    places, switched = [], dict(files)
    for path, text in files.items():
        lines = text.splitlines()
        for number, line in enumerate(lines):
            if SYNC.match(line):
                lines[number] = SYNC.sub(rf"\1if (Keeps({len(places)})) \2", line)
                places.append(f"{path}:{number + 1}: {line.strip()}")
        if lines != text.splitlines():
            switched[path] = SWITCH + "\n".join(lines) + "\n"
    return places, switched


def study(path, log):
    """How many flags and barriers there are, and those whose removal went unnoticed."""
    spec = load_spec(path)
    planned = plan(spec)
    places, files = with_switches(render_plan(planned, Renderer()))
    model = open_model(planned.table, files, spec.name)
    reaching = [[] for _ in places]
    os.environ |= {"LEFT_OUT": "-1", "SEEN": str(log)}
    for combination in spec.combinations:
        bench = Bench(spec, model, combination, Choices())
        for trial in Search(bench, False).trials():
            for soc in trial.plans if trial.size < 2**24 else ():
                log.write_text("")
                on_one_chip = trial._replace(plans={soc: trial.plans[soc]})
                if failed := [error for result in bench.run(on_one_chip) for error in result.errors]:
                    raise failed[0]
                for number in set(log.read_text().split()):
                    reaching[int(number)].append((bench, on_one_chip))
    missed = []
    for number, place in enumerate(places):
        os.environ["LEFT_OUT"] = str(number)
        cases = sorted(reaching[number], key=lambda case: case[1].size)
        chosen = cases[:: len(cases) // MOST_CASES + 1]
        if not any(result.errors for bench, trial in chosen for result in bench.run(trial)):
            missed.append(f"  {place} ({'not needed in any case' if cases else 'never executed'})")
    return len(places), missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for argument in sys.argv[1:]:
            count, missed = study(Path(argument), Path(scratch, "seen"))
            print(f"{argument}: {count - len(missed)} of {count} noticed", *missed, sep="\n", flush=True)
