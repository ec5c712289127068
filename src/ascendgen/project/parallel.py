"""Spreading many specs over the machine's cores."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from ascendgen.base.errors import SetupError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_ITEMS_PER_WORKER = 16  # fewer are done sooner than a process starts


def map_on_all_cores(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """In order. `function`, the items and the results must pickle."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, len(items) // _ITEMS_PER_WORKER)
    if workers < 2:
        return list(map(function, items))
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    try:
        with ProcessPoolExecutor(workers, initializer=_end_with_parent) as pool:
            return list(pool.map(function, items, chunksize=_ITEMS_PER_WORKER // 2))
    except BrokenExecutor as error:
        raise SetupError(f"a worker process died: {error}") from error


def _end_with_parent() -> None:
    """A worker whose parent is killed would otherwise wait for work for ever."""
    import multiprocessing
    import threading

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
