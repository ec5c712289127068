"""The user's C++ compiler."""

from __future__ import annotations

import functools
import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.errors import SetupError

_USUAL_NAMES = ("g++", "clang++", "c++")
_ADVICE = "install g++ 12 or clang (`apt install g++`), or name one in $CXX; `gen`, `diff` and `check` need none"


class Compiler(NamedTuple):
    command: tuple[str, ...]
    version: str

    def run(self, arguments: Sequence[str | Path], folder: Path) -> subprocess.CompletedProcess[str]:
        # Findings are made from the messages, so they must be in English, with plain quotes.
        environment = os.environ | {"LC_ALL": "C"}
        command = [*self.command, *arguments]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace")


def find_compiler() -> Compiler:
    return _find(os.environ.get("CXX", "").strip(), os.environ.get("PATH"))


@functools.cache
def _find(chosen: str, path: str | None) -> Compiler:
    for name, *flags in [shlex.split(chosen)] if chosen else [[name] for name in _USUAL_NAMES]:
        if program := shutil.which(name, path=path):
            command = (os.path.abspath(program), *flags)
            asked = subprocess.run([*command, "--version"], capture_output=True, text=True, errors="replace")
            if asked.returncode == 0 and asked.stdout:
                return Compiler(command, asked.stdout)
    problem = f"$CXX is `{chosen}`, which is not a C++ compiler that runs" if chosen else "found no C++ compiler"
    raise SetupError(f"{problem}, and the CPU model needs one: {_ADVICE}")
