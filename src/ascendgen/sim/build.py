"""Compiles and links into a cache that is keyed by content.

A file enters the cache by a rename once it is whole, so several runs can share the cache, and a killed run leaves
nothing half made under a good name.
"""

from __future__ import annotations

import functools
import hashlib
import os
import tempfile
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.cache import cache_folder
from ascendgen.base.errors import Error, SetupError
from ascendgen.sim.compiler import find_compiler

CPP = Path(__file__).parent / "cpp"
JOBS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_COMMON_FLAGS = ("-std=c++17", "-pipe", "-fno-pie", "-ffp-contract=off")


class Unit(NamedTuple):
    """One file to compile. `contents` is a digest of the files that it reads."""

    source: str
    flags: tuple[str, ...]
    contents: str
    folder: Path = CPP


class Binary(NamedTuple):
    """`explain` turns the messages of a failed compiler or linker into the error to raise."""

    units: tuple[Unit, ...]
    explain: Callable[[str], Error]


class _FailedError(Exception):
    """A step failed, with these messages."""


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@functools.cache
def own_digest(*patterns: str) -> str:
    return digest([hashlib.sha256(path.read_bytes()).digest() for each in patterns for path in sorted(CPP.glob(each))])


@functools.cache
def own_units(pattern: str, flags: tuple[str, ...], headers: tuple[str, ...]) -> tuple[Unit, ...]:
    """Files of the model itself, which all operators share."""
    sources = [path.relative_to(CPP).as_posix() for path in sorted(CPP.glob(pattern))]
    return tuple(Unit(source, flags, own_digest(source) + own_digest(*headers)) for source in sources)


def build(binary: Binary) -> Path:
    try:
        return _start(binary).result()
    except _FailedError as failure:
        raise binary.explain(str(failure)) from None


def start_building(binaries: Iterable[Binary]) -> Sequence[Future[Path]]:
    """Builds in the background, in this order. `build` then waits for a binary, and reports its failure."""
    return [_start(binary) for binary in binaries]


def stop_building() -> None:
    """Drops the steps that have not begun, so that an interrupted run ends soon."""
    with _lock:
        for path, step in reversed(list(_steps.items())):
            if step.cancel():
                del _steps[path]


_lock = threading.Lock()
_steps: dict[Path, Future[Path]] = {}
_pool = ThreadPoolExecutor(JOBS)


def _start(binary: Binary) -> Future[Path]:
    target = _place("programs", "".join(map(_identity, binary.units)))
    with _lock:
        if target in _steps and (not _steps[target].done() or _steps[target].exception() or target.exists()):
            return _steps[target]
        if target.exists():
            _steps[target] = Future()
            _steps[target].set_result(target)
        else:
            # The pool works in order, so a link only ever waits for steps that have begun.
            objects = [_start_compiling(unit) for unit in binary.units]
            _steps[target] = _pool.submit(_link, objects, target)
        return _steps[target]


def _start_compiling(unit: Unit) -> Future[Path]:
    target = _place("objects", _identity(unit)).with_suffix(".o")
    if target not in _steps or _steps[target].done():
        _steps[target] = _pool.submit(_compile, unit, target)
    return _steps[target]


@functools.lru_cache(maxsize=1024)
def _identity(unit: Unit) -> str:
    return digest(unit.source, unit.flags, unit.contents)


def _place(kind: str, identity: str) -> Path:
    return cache_folder().absolute() / "sim" / kind / digest(find_compiler(), _COMMON_FLAGS, identity)


def _compile(unit: Unit, target: Path) -> Path:
    if not target.exists():
        try:
            relative = f"-fdebug-prefix-map={unit.folder.resolve()}=."
            _make(target, [*_COMMON_FLAGS, relative, *unit.flags, "-c", unit.source], unit.folder)
        except _FailedError as failure:
            if unit.folder == CPP:
                problem = f"{find_compiler().command[0]} cannot build the CPU model; use g++ 12 or later, or clang"
                raise SetupError(f"{problem}:\n{str(failure)[:2000]}") from None
            raise
    return target


def _link(objects: Sequence[Future[Path]], target: Path) -> Path:
    _make(target, ["-no-pie", *(step.result() for step in objects)], CPP)
    return target


def _make(target: Path, arguments: Sequence[str | Path], folder: Path) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            done = find_compiler().run([*arguments, "-o", draft], folder)
            if "No space left on device" in done.stderr or "Killed signal" in done.stderr:
                raise SetupError(f"the compiler could not finish: {done.stderr.strip()}")
            if done.returncode != 0 or not draft.exists():
                raise _FailedError(done.stderr)
            draft.replace(target)
    except OSError as error:
        raise SetupError(f"cannot build in the cache: {error}; $ASCENDGEN_CACHE names another folder") from None
