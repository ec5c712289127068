"""Runs one launch of a kernel binary in a child process. `cpp/harness/kernel_main.cpp` is the other end."""

from __future__ import annotations

import math
import operator
import re
import signal
import tempfile
from collections.abc import Collection, Iterator
from enum import IntEnum
from pathlib import Path
from typing import IO, Any

import numpy as np

from ascendgen.base.dtypes import UINT64
from ascendgen.base.errors import Finding, KernelError, Position, SetupError
from ascendgen.formula.arrays import from_memory, numpy_dtype, to_memory
from ascendgen.sim import strides
from ascendgen.sim.chips import CHIPS
from ascendgen.sim.coverage import lines_of, lines_run
from ascendgen.sim.frames import frames_at, named
from ascendgen.sim.model import BrokenRulesError, Operand, Operands, Options, Outcome, Plan, Request
from ascendgen.sim.results import (
    CUBE_PIPES,
    PIPES,
    Boundary,
    Buffer,
    Counts,
    Event,
    NotModelledError,
    OutOfRoomError,
    Rates,
    Reach,
    Stats,
    TimeLimitError,
    Trace,
    rule_of,
)
from ascendgen.sim.tree import Tree
from ascendgen.sim.waivers import sift
from ascendgen.sim.wire import Answer, Word, ask

_NOT_IN_FILE = 2**64 - 1
_SHAPE_WORDS = 9  # a rank and eight extents, for an output whose shape the kernel reports
_RANK_BITS = 2**31 - 1
_OUT_OF_ROOM = 75  # the harness's exit status
_BASE_SECONDS = 10
_MAX_SECONDS = 3600
_BYTES_PER_SECOND = 200_000  # far slower than the model, which leaves room for kernels that do much per byte
_WALL_CLOCK_FACTOR = 10  # the model limits CPU time; this is for a kernel that sleeps


class _Role(IntEnum):
    INPUT = 0
    OUTPUT = 1
    IN_PLACE = 2
    WORKSPACE = 3
    TILING = 4


class _Argument(IntEnum):
    ABSENT = 0
    REGION = 1
    LIST = 2
    WORKSPACE = 3


class _Memory:
    """The regions of global memory, and the file through which their data travels."""

    def __init__(self, file: IO[bytes], options: Options) -> None:
        self._file = file
        self._holds_data = not options.addresses_only
        self._returns_data = self._holds_data and options.keeps_outputs
        self._end = 0
        self._offsets: list[int] = []
        self._names: list[str] = []
        self._words: list[Word] = []
        self.strays: list[str] = []

    def add(self, name: str, role: _Role, size: int, item_size: int, data: Any) -> int:
        travels = self._holds_data or role == _Role.TILING
        loaded = travels and data is not None
        stored = self._returns_data and role in (_Role.OUTPUT, _Role.IN_PLACE)
        if loaded:
            self._file.seek(self._end)
            self._file.write(data)
        places = [self._end if is_moved else _NOT_IN_FILE for is_moved in (loaded, stored)]
        self._words += [name, role, size, item_size, *places]
        self._offsets.append(self._end)
        self._names.append(name)
        self._end += size if loaded or stored else 0
        return len(self._offsets) - 1

    def words(self) -> list[Word]:
        self._file.flush()
        return [self._file.fileno(), len(self._offsets), *self._words]

    def read(self, region: int, operand: Operand) -> Operand:
        if not self._returns_data:
            return operand
        data = np.empty(operand.span, np.uint8)
        self._file.seek(self._offsets[region])
        self._file.readinto(data)  # type: ignore[attr-defined]
        if operand.strides is not None:
            if (byte := strides.first_stray_write(operand, data)) is not None:
                self.strays.append(f"writes byte {byte} of {self._names[region]}, which lies between its elements")
            return strides.taken_from(operand, data)
        return operand._replace(data=from_memory(data, operand.dtype, operand.shape))

    def in_true_shape(self, name: str, bounded: Operand, report: list[int]) -> Operand:
        shape = tuple(report[1 : 1 + (report[0] & _RANK_BITS)])
        if bounded.data is None or len(shape) != len(bounded.shape) or any(map(operator.gt, shape, bounded.shape)):
            self.strays.append(f"reports the shape {list(shape)} for {name}, which has room for {list(bounded.shape)}")
            return bounded
        return bounded._replace(shape=shape, data=bounded.data.reshape(-1)[: math.prod(shape)].reshape(shape))


def launch(
    program: Path, tree: Tree, request: Request, plan: Plan, options: Options, kernel_type: int, zeroed: Collection[str]
) -> Outcome:
    """`kernel_type` is -1 where the entry point states it. The outputs in `zeroed` are cleared first."""
    chip = CHIPS[request.soc]
    size = sum(operand.bytes for side in (request.inputs, plan.outputs) for each in side.values() for operand in each)
    seconds = options.seconds or min(options.patience * (_BASE_SECONDS + size // _BYTES_PER_SECOND), _MAX_SECONDS)
    auto_sync = options.auto_sync or bool(tree.spec.build.auto_sync)
    config: list[Word] = [chip.arch, chip.cores, plan.blocks, plan.variant.key, kernel_type, plan.batch_schedule]
    config += [plan.declared_ub_bytes, options.addresses_only, auto_sync, options.trace]
    config += [math.ceil(seconds * 1000), plan.tiling_struct]
    try:
        with tempfile.TemporaryFile() as file:
            memory = _Memory(file, options)
            trailing = tree.spec.entry.trailing_args
            sized = tree.spec.sized_by_data if len(trailing) > 2 else ()
            inputs, outputs = _add_tensors(memory, request.inputs, plan.outputs, [*zeroed, *sized])
            tiling = memory.add("tiling", _Role.TILING, len(plan.tiling), 1, plan.tiling)
            arguments: list[Word] = [len(inputs) + len(outputs) + len(trailing)]
            for tensors, regions, operands in (
                (tree.spec.inputs, inputs, request.inputs),
                (tree.spec.outputs, outputs, plan.outputs),
            ):
                for name, tensor in tensors.items():
                    arguments += _argument(name, tensor.presence == "list", regions[name], operands[name])
            reports = Operand(UINT64, (len(outputs), _SHAPE_WORDS))
            if len(trailing) > 2:
                shapes = memory.add(trailing[0], _Role.IN_PLACE, reports.bytes, reports.dtype.size, None)
                arguments += [_Argument.REGION, shapes]
            arguments += [_Argument.WORKSPACE, plan.workspace, _Argument.REGION, tiling]

            words = [*config, *memory.words(), *arguments]
            wall_clock = max(seconds, _BASE_SECONDS) * _WALL_CLOCK_FACTOR
            answer = ask([program], words, wall_clock, [file.fileno()], tree.folder)  # findings quote the sources
            outcome, findings = _read(tree, program, chip.cores, answer)
            written = {**plan.outputs, **{name: each for name, each in request.inputs.items() if _has_strides(each)}}
            results = {name: tuple(map(memory.read, outputs[name], written[name])) for name in outputs}
            if sized and (reported := memory.read(shapes, reports).data) is not None:
                for name, report in zip(sized, reported.tolist(), strict=False):
                    results[name] = (memory.in_true_shape(name, results[name][0], report),)
            findings += [Finding(tree.spec.position("outputs"), f"[out-of-bounds] {each}") for each in memory.strays]
    except OSError as error:
        raise SetupError(f"cannot run the CPU model: {error}") from None
    outcome = outcome._replace(outputs=results)
    if options.coverage:
        outcome = outcome._replace(ran=lines_run(tree, program, answer), lines=lines_of(tree, program))
    if findings:
        raise BrokenRulesError(findings, outcome)
    return outcome


def skipped(plan: Plan) -> Outcome:
    """The outcome of a call whose outputs are all empty, for which CANN launches nothing."""
    outputs = {
        name: tuple(operand._replace(data=np.empty(operand.shape, numpy_dtype(operand.dtype))) for operand in operands)
        for name, operands in plan.outputs.items()
    }
    return Outcome(outputs, _stats(Counts(), [], 0, 1), Trace())


def _has_strides(operands: tuple[Operand, ...]) -> bool:
    return any(operand.strides is not None for operand in operands)


def _add_tensors(
    memory: _Memory, inputs: Operands, outputs: Operands, zeroed: Collection[str]
) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
    def add(name: str, role: _Role, operands: tuple[Operand, ...]) -> list[int]:
        regions = []
        for index, operand in enumerate(operands):
            label = f"{name}[{index}]" if len(operands) > 1 else name
            data = operand.data if operand.data is None or operand.strides is None else strides.laid_out(operand)
            data = None if data is None else to_memory(data)
            regions.append(memory.add(label, role, operand.span, operand.dtype.size, data))
        return regions

    read = {name: add(name, _Role.IN_PLACE if name in outputs else _Role.INPUT, inputs[name]) for name in inputs}
    written = {
        name: read[name] if name in read else add(name, _Role.IN_PLACE if name in zeroed else _Role.OUTPUT, operands)
        for name, operands in outputs.items()
    }
    return read, written


def _argument(name: str, is_list: bool, regions: list[int], operands: tuple[Operand, ...]) -> Iterator[Word]:
    if is_list:
        yield from (_Argument.LIST, name, len(regions))
        for region, operand in zip(regions, operands, strict=True):
            yield from (region, len(operand.shape), *operand.shape)
    elif regions:
        yield from (_Argument.REGION, regions[0])
    else:
        yield _Argument.ABSENT


def _read(tree: Tree, program: Path, cores: int, answer: Answer) -> tuple[Outcome, list[Finding]]:
    """Raises unless the kernel ran to its end."""
    spec = tree.spec
    entry = f"op_kernel/{spec.entry.file}"
    entry_line = tree.files[entry].partition(b"__global__")[0].count(b"\n") + 1
    entry_position = tree.position(entry, entry_line) or spec.position()

    def locate(path: str, line: int) -> Position:
        return tree.position(path, line) or entry_position

    reaches = {name: Reach(end, locate(path, line)) for name, end, path, line in answer.all("reach") if end}
    found = answer.all("finding")
    findings = [Finding(locate(path, line), _message(rule, *details)) for rule, path, line, *details in found]
    finished, total = answer.last("finished"), answer.last("total")
    findings, waived = sift(spec, findings, is_abandoned=not finished)
    if not finished or not total:
        if answer.status in (-signal.SIGKILL, _OUT_OF_ROOM):
            raise OutOfRoomError(
                f"the CPU model ran out of memory or disk, or was killed. {' '.join(answer.printed())}".strip()
            )
        if findings:
            raise _abandoned(findings, found[-1][3], reaches)
        raise KernelError([Finding(entry_position, _sudden_end(answer.status), " ".join(answer.printed()[-2:]))])

    busy_cores, ub_capacity, rate, is_cut = finished
    stats = _stats(_counts(total), [_counts(record) for record in answer.all("core")], busy_cores, rate)
    events = tuple(
        Event(name, locate(path, line), core, pipe, size, start / rate, end / rate)
        for name, path, line, core, pipe, size, start, end in answer.all("event")
    )
    records = answer.all("buffer")
    buffers = [Buffer(kind, locate(path, line), *rest[:4]) for kind, path, line, *rest in records]
    frames = frames_at(tree, program, (address for record in records for address in record[7:] if address))
    stacks = [[frames[address] for address in record[7:] if address in frames] for record in records]
    resets, barriers = (
        tuple(Boundary(locate(path, line), cycle / rate) for path, line, cycle in answer.all(kind))
        for kind in ("reset", "barrier")
    )
    cache_capacity, memory_cycles, least_cycles, *per_cycle = answer.all("limits")[0]
    rates = Rates(cores, cache_capacity, least_cycles / rate, *(each * rate for each in per_cycle))
    trace = Trace(
        events, bool(is_cut), named(buffers, stacks), ub_capacity, rates, resets, barriers, memory_cycles / rate
    )
    return Outcome({}, stats, trace, reaches, waived), findings


def _message(rule: str, core: int, buffer: str, text: str) -> str:
    is_named = re.search(rf" {re.escape(buffer)}(?!\w)", text)
    details = [*([f"core {core}"] if core >= 0 else []), *([f"buffer {buffer}"] if buffer and not is_named else [])]
    return f"[{rule}] {text}" + (f" ({', '.join(details)})" if details else "")


def _abandoned(findings: list[Finding], core: int, reaches: dict[str, Reach]) -> KernelError:
    """The last finding ended the launch. A fault before it is the kernel's, whatever the model lacks."""
    *earlier, last = findings
    if rule_of(last) == "not-modelled":
        gap = NotModelledError([last._replace(message=last.message.partition("] ")[2])])
        return KernelError([*earlier, *gap.findings]) if earlier else gap
    return TimeLimitError(findings, core, reaches) if rule_of(last) == "timeout" else KernelError(findings)


def _sudden_end(status: int | None) -> str:
    if status is None:
        return "[timeout] the kernel did not finish within its time limit"
    if status < 0:
        return f"[crash] the kernel crashed ({signal.strsignal(-status)})"
    return f"[crash] the kernel ended the process with status {status}"


def _counts(record: list[Any]) -> Counts:
    return Counts._make([*record[: -len(PIPES)], tuple(record[-len(PIPES) :])])


def _stats(total: Counts, cores: list[Counts], busy_cores: int, cycles_per_us: float) -> Stats:
    latest_first = sorted(cores, key=lambda counts: -counts.cycles)
    busy = {
        pipe: next(filter(None, (counts.pipe_cycles[index] for counts in latest_first)), 0)
        for index, pipe in enumerate(PIPES)
    }
    return Stats(
        **{name: count for name, count in total._asdict().items() if not name.endswith("cycles")},
        cores=busy_cores,
        blocks=len(cores),
        core_bytes=tuple(counts.gm_read_bytes + counts.gm_write_bytes for counts in cores),
        core_us=tuple(counts.cycles / cycles_per_us for counts in cores),
        pipe_us={pipe: cycles / cycles_per_us for pipe, cycles in busy.items() if cycles or pipe not in CUBE_PIPES},
        estimated_us=total.cycles / cycles_per_us,
    )
