"""Comparing an operator that was built elsewhere, for a chip or for the model, with its spec."""

from __future__ import annotations

import shutil
import struct
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ascendgen.base.dtypes import DTYPES
from ascendgen.base.errors import CallError, Finding, KernelError
from ascendgen.formula.arrays import Array, from_memory, numpy_dtype, to_memory
from ascendgen.spec.model import Case, Spec
from ascendgen.verify.binding import Call
from ascendgen.verify.cases.data import make_inputs
from ascendgen.verify.cases.draw import bind_case, complete_case, draw_cases, runs_in
from ascendgen.verify.evaluate import Tensors, members_of
from ascendgen.verify.judge.outputs import judge

_PACKING = {"int": "q", "float": "f", "bool": "?"}
_BY_NUMBER = {dtype.number: dtype for dtype in DTYPES.values()}


class Sample(NamedTuple):
    case: Case
    call: Call
    inputs: Tensors


def compare(spec: Spec, soc: str, run: Callable[[Sequence[Sample]], Sequence[Tensors]]) -> int:
    """`run` gives each call's outputs. Returns how many calls had an answer to compare with. Raises KernelError."""
    drawn = list(samples(spec, soc))
    for (case, call, inputs), outputs in zip(drawn, run(drawn) if drawn else (), strict=True):
        if problem := judge(spec, call, inputs, outputs, case.expect):
            dtypes = "".join(f"{name}={dtype}, " for name, dtype in call.dtypes.items())
            called = f"with {dtypes}the shapes {dict(call.shapes)} and the attributes {dict(call.attrs)}"
            raise KernelError([Finding(spec.position("compute"), f"[wrong-result] {problem}", called)])
    return sum(call.graph is not None or bool(case.expect) for case, call, _ in drawn)


def samples(spec: Spec, soc: str) -> Iterator[Sample]:
    """The spec's cases and drawn ones, in each combination of dtypes that the chip has."""
    family = (soc,) if soc == "ascend950" else (soc, "ascend910b", "ascend910_93")
    for combination in spec.combinations:
        dtypes = combination.dtypes
        if (chip := next((each for each in family if each in combination.socs), None)) is None:
            continue
        written = [complete_case(spec, case, dtypes) for case in spec.cases if runs_in(case, dtypes)]
        for case in (*written, *draw_cases(spec, dtypes)):
            try:
                call = bind_case(spec, case, dtypes, chip)
            except CallError:
                continue  # a condition on the chip
            yield Sample(case, call, make_inputs(spec, case, call))


def run_example(spec: Spec, program: Path, folder: Path, samples: Sequence[Sample]) -> list[Tensors]:
    """Has an example of the form `direct` make the calls. `runtime/direct/example.h` describes the files."""
    folders = [folder / str(place) for place in range(len(samples))]
    for each, sample in zip(folders, samples, strict=True):
        shutil.rmtree(each, ignore_errors=True)
        each.mkdir(parents=True)
        for name, contents in _files(spec, sample):
            (each / name).write_bytes(contents)
    done = subprocess.run([program.absolute(), *folders], capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise KernelError(
            [Finding(spec.position(), f"{program.name} ends with {done.returncode}", done.stderr.strip())]
        )
    results: list[Tensors] = []
    for each in folders:
        members = {name: list(_read((each / f"{name}.out").read_bytes())) for name in spec.outputs}
        results.append({name: as_given(spec, name, found) for name, found in members.items()})
    return results


def as_given(spec: Spec, output: str, members: list[Array]) -> Any:
    return members if spec.outputs[output].presence == "list" else members[0] if members else None


def _files(spec: Spec, sample: Sample) -> Iterator[tuple[str, bytes]]:
    call = sample.call
    for name, tensor in {**spec.outputs, **spec.inputs}.items():
        dtype = tensor.dtype_in(call.dtypes)
        if name in spec.inputs:
            arrays = members_of(tensor, sample.inputs[name])
        else:
            arrays = [np.ones(shape, numpy_dtype(dtype)) for shape in members_of(tensor, call.output_shapes[name])]
        heads = [struct.pack(f"{2 + each.ndim}q", dtype.number, each.ndim, *each.shape) for each in arrays]
        yield name, b"".join(head + to_memory(each).tobytes() for head, each in zip(heads, arrays, strict=True))
    for name, attr in spec.attrs.items():
        value = call.attrs[name]
        if isinstance(value, str):
            yield name, value.encode()
        elif code := _PACKING.get(attr.type.removesuffix("[]")):
            members = value if isinstance(value, tuple) else (value,)
            yield name, struct.pack(f"{len(members)}{code}", *members)


def _read(contents: bytes) -> Iterator[Array]:
    at = 0
    while at < len(contents):
        number, rank = struct.unpack_from("2q", contents, at)
        shape = struct.unpack_from(f"{rank}q", contents, at + 16)
        at += 8 * (2 + rank)
        size = (int(np.prod(shape)) * _BY_NUMBER[number].bits + 7) // 8
        yield from_memory(np.frombuffer(contents[at : at + size], np.uint8), _BY_NUMBER[number], shape)
        at += size
