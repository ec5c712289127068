"""Compiles and links into a cache that is keyed by content."""

from __future__ import annotations

import functools
import hashlib
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.errors import Error, SetupError
from ascendgen.sim import cache
from ascendgen.sim.compiler import find_compiler

CPP = Path(__file__).parent / "cpp"
JOBS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_COMMON_FLAGS = ("-std=c++17", "-pipe", "-fno-pie", "-ffp-contract=off")
_OUT_OF_ROOM = ("No space left on device", "Killed signal", "virtual memory exhausted", "out of memory allocating")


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
        return _builder(os.getpid()).start(binary).result()
    except _FailedError as failure:
        raise binary.explain(str(failure)) from None


def start_building(binaries: Iterable[Binary]) -> Sequence[Future[Path]]:
    """Builds in the background, in this order. `build` then waits for a binary, and reports its failure."""
    return [_builder(os.getpid()).start(binary) for binary in binaries]


def start_compiling(units: Iterable[Unit]) -> None:
    for unit in units:
        _builder(os.getpid()).start_unit(unit)


def compile_units(units: Iterable[Unit]) -> list[Path]:
    """The objects of files of the model itself, for a caller that links them."""
    return [step.result() for step in [_builder(os.getpid()).start_unit(unit) for unit in units]]


def stop_building() -> None:
    """Drops the steps that have not begun, so that a failed or interrupted run ends soon."""
    _builder(os.getpid()).cancel()


class _Builder:
    """Runs each step once, however many threads and binaries want it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._steps: dict[Path, Future[Path]] = {}
        self._compilers = ThreadPoolExecutor(JOBS)
        self._linkers = ThreadPoolExecutor(JOBS)  # apart, as they mostly wait

    def start(self, binary: Binary) -> Future[Path]:
        target = _place("programs", "".join(map(_identity, binary.units)))
        with self._lock:
            if not self._is_settled(target):
                objects = [self._start_compiling(unit) for unit in binary.units]
                self._steps[target] = self._linkers.submit(_link, objects, target)
            return self._steps[target]

    def start_unit(self, unit: Unit) -> Future[Path]:
        with self._lock:
            return self._start_compiling(unit)

    def cancel(self) -> None:
        with self._lock:
            for step in self._steps.values():
                step.cancel()
            wait([step for step in self._steps.values() if not step.cancelled()])

    def _start_compiling(self, unit: Unit) -> Future[Path]:
        target = _place("objects", _identity(unit)).with_suffix(".o")
        if not self._is_settled(target):
            self._steps[target] = self._compilers.submit(_compile, unit, target)
        return self._steps[target]

    def _is_settled(self, target: Path) -> bool:
        """Whether it is made, or under way, or has an error that trying again would only repeat."""
        step = self._steps.get(target)
        if step and not step.cancelled() and (not step.done() or isinstance(step.exception(), _FailedError)):
            return True
        if is_made := cache.is_sound(target) and (bool(target.suffix) or os.access(target, os.X_OK)):
            self._steps[target] = Future()
            self._steps[target].set_result(target)
        return is_made


@functools.cache
def _builder(_process: int) -> _Builder:
    """A forked process needs its own, since threads do not survive a fork."""
    return _Builder()


@functools.lru_cache(maxsize=1024)
def _identity(unit: Unit) -> str:
    return digest(unit.source, unit.flags, unit.contents)


def _place(kind: str, identity: str) -> Path:
    return cache.place(kind, digest(find_compiler(), _COMMON_FLAGS, identity))


def _compile(unit: Unit, target: Path) -> Path:
    relative_paths = f"-fdebug-prefix-map={unit.folder.resolve()}=."
    try:
        _make(target, [*_COMMON_FLAGS, relative_paths, *unit.flags, "-c", unit.source], unit.folder)
    except _FailedError as failure:
        if unit.folder != CPP:
            raise
        problem = f"{find_compiler().command[0]} cannot build the CPU model; use g++ 12 or later, or clang"
        raise SetupError(f"{problem}:\n{str(failure)[:2000]}") from None
    return target


def _link(objects: Sequence[Future[Path]], target: Path) -> Path:
    # Loading the C++ library would take longer than most launches.
    _make(target, ["-no-pie", "-Wl,--as-needed", *(step.result() for step in objects)], CPP)
    return target


def _make(target: Path, arguments: Sequence[str | Path], folder: Path) -> None:
    with cache.drafting(target) as draft:
        done = find_compiler().run([*arguments, "-o", draft], folder)
        if any(sign in done.stderr for sign in _OUT_OF_ROOM):
            raise SetupError(f"the compiler could not finish: {done.stderr.strip()}")
        if done.returncode != 0 or not draft.exists():
            raise _FailedError(done.stderr)
        cache.seal(draft)
