"""`check`: a spec's own cases and drawn ones, on the interpreter."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import FLOAT32, DType
from ascendgen.base.errors import CallError, Finding, Position, SpecError
from ascendgen.formula.arrays import Array
from ascendgen.formula.graph import walk
from ascendgen.spec.model import Case, Spec
from ascendgen.verify.binding import Call
from ascendgen.verify.cases.data import Flavour, make_inputs
from ascendgen.verify.cases.draw import bind_case, complete_case, draw_cases, largest_tensor, modes, runs_in
from ascendgen.verify.cases.ranges import UndrawableError
from ascendgen.verify.cases.text import case_text
from ascendgen.verify.evaluate import Tensors, interpret, members_of
from ascendgen.verify.judge.outputs import against_expect, against_formula
from ascendgen.verify.judge.reference import run_reference
from ascendgen.verify.judge.stability import find_instability

MAX_ELEMENTS = 2**27  # a written case that is larger is bound, but not evaluated


class Checked(NamedTuple):
    written: int  # runs of the spec's own cases, one for each dtype
    drawn: int
    findings: tuple[Finding, ...]


def check(spec: Spec, seed: int = 0) -> Checked:
    findings: dict[tuple[Position, str], Finding] = {}  # the first of each kind at each place

    def note(found: Iterator[Finding]) -> None:
        for finding in found:
            findings.setdefault((finding.position, finding.severity), finding)

    written = 0
    reached: list[Call] = []
    drawn: list[tuple[Case, Call]] = []
    combinations = {tuple(each.dtypes.items()): each.dtypes for each in spec.combinations}.values()
    usable = [dtypes for dtypes in combinations if all(t.dtype_in(dtypes).kind != "opaque" for t in spec.tensors)]
    for dtypes in usable:
        for case in spec.cases:
            if runs_in(case, dtypes):
                written += 1
                note(_written_case(spec, case, dtypes, seed, reached))
        if spec.formula is None and spec.reference is None:
            continue
        try:
            calls = [(case, bind_case(spec, case, dtypes)) for case in draw_cases(spec, dtypes, seed)]
            for index, (case, call) in enumerate(calls):
                with contextlib.suppress(UndrawableError):
                    note(_drawn_case(spec, case, call, seed + index))
                    drawn.append((case, call))
        except CallError as error:
            note(iter([Finding(spec.position("ranges"), f"no case can be drawn{_label(dtypes)}: {error}")]))
    if usable and not findings and (spec.formula or spec.reference):
        note(_unreached(spec, reached + [call for _, call in drawn]))
        note(find_instability(spec, drawn, seed))
    note(_float32_products(spec))
    return Checked(written, len(drawn), tuple(findings.values()))


def _float32_products(spec: Spec) -> Iterator[Finding]:
    """A cycle of the cube unit does 16 steps in 16 bits, but in float32 only 4 on the 910B and 1 on the 950."""
    message = "this product has float32 operands: the cube unit is 4 times slower on the 910B, and 16 times on the 950"
    hint = "if 16 bits are enough, say so for each operand, as in `cast(p, T)`"
    for tensor in walk(root for trace in spec.graphs.traces for root in trace.graph.outputs.values()):
        if tensor.op == "contract" and tensor.args[0].dtype == FLOAT32:
            yield Finding(spec.graphs.nodes.origins[tensor].position, message, hint, "note")


def _label(dtypes: Mapping[str, DType]) -> str:
    return " with " + ", ".join(f"{name} = {dtype}" for name, dtype in dtypes.items()) if dtypes else ""


def _written_case(
    spec: Spec, case: Case, dtypes: Mapping[str, DType], seed: int, reached: list[Call]
) -> Iterator[Finding]:
    try:
        whole = complete_case(spec, case, dtypes)
        call = bind_case(spec, whole, dtypes)
        reached.append(call)
        if largest_tensor(spec, call) > MAX_ELEMENTS or not (call.graph or spec.reference):
            return
        inputs = make_inputs(spec, whole, call, seed)
        outputs = (
            interpret(spec, call, inputs, "exact") if call.graph else run_reference(spec, call, inputs, widen=True)
        )
        if problem := against_expect(spec, call, outputs, case.expect):
            hint = f"mend `{'compute' if call.graph else 'reference'}` or `expect`"
            yield Finding(case.position, f"this case fails{_label(dtypes)}: {problem}", hint)
        elif call.graph and (problem := _against_reference(spec, call, inputs)):
            yield Finding(case.position, f"the reference and the formula disagree{_label(dtypes)}: its {problem}")
    except CallError as error:
        hint = "mend the case, or name the dtypes that it is for under its `dtypes`" if dtypes else "mend the case"
        yield Finding(case.position, f"this case cannot run{_label(dtypes)}: {error}", hint)
    except SpecError as error:
        yield from error.findings


def _drawn_case(spec: Spec, case: Case, call: Call, seed: int) -> Iterator[Finding]:
    flavours: tuple[Flavour, ...] = ("plain", "ties") if spec.reference else ("plain",)
    for flavour in flavours:
        inputs = make_inputs(spec, case, call, seed, flavour)
        try:
            if call.graph is None:
                run_reference(spec, call, inputs, widen=True)
            elif spec.reference is None:
                interpret(spec, call, inputs, "exact")
            elif problem := _against_reference(spec, call, inputs):
                message = f"the reference and the formula disagree{_label(call.dtypes)}: the reference's {problem}"
                yield Finding(spec.reference.position, message, f"this case shows it: {case_text(spec, case, inputs)}")
        except SpecError as error:
            if largest_tensor(spec, call) > 1 and not any(0 in x.shape for x in _arrays(spec, inputs)):
                yield from error.findings  # a reference need not cope with empty tensors or rank 0


def _arrays(spec: Spec, inputs: Tensors) -> list[Array]:
    return [member for name, tensor in spec.inputs.items() for member in members_of(tensor, inputs[name])]


def _against_reference(spec: Spec, call: Call, inputs: Tensors) -> str | None:
    """It gets float64 first. One that rounds by its arguments' dtypes gets a second chance, with those."""
    if spec.reference is None:
        return None

    def attempt(widen: bool) -> str | None:
        return against_formula(spec, call, inputs, run_reference(spec, call, inputs, widen=widen), generated=False)

    problem = attempt(widen=True)
    return problem if problem and attempt(widen=False) else None


def _unreached(spec: Spec, calls: Sequence[Call]) -> Iterator[Finding]:
    if not calls:
        message = "no call that this spec accepts could be drawn"
        hint = "see whether `require` and the formula's shapes can hold together, and add one that does to `cases`"
        yield Finding(spec.position("require"), message, hint, "warning")
        return
    for param, number in modes(spec) if not spec.instances else ():
        if all(call.params[param.name] != number for call in calls):
            value = next(value for value in param.values if value.number == number)
            hint = "see whether `require`, or an earlier condition under `choose`, rules it out"
            yield Finding(value.position, f"no case reaches {param.name} = {value}", hint, "warning")
