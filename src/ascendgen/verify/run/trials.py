"""Running one case on the CPU model and judging it."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.cann import SOCS
from ascendgen.base.errors import CallError, Error, Finding, FindingsError, KernelError, SpecError
from ascendgen.formula.graph import walk
from ascendgen.formula.ops import family
from ascendgen.sim.coverage import Line
from ascendgen.sim.model import BrokenRulesError, Model, Options, Outcome, Plan, Request
from ascendgen.sim.results import OutOfRoomError, Reach, TimeLimitError, rule_of
from ascendgen.spec.model import Case, Combination, Spec
from ascendgen.verify.binding import Call, is_free
from ascendgen.verify.cases.data import Flavour, make_inputs
from ascendgen.verify.cases.draw import bind_case, largest_tensor, measurer
from ascendgen.verify.cases.layouts import with_drawn_strides
from ascendgen.verify.cases.ranges import UndrawableError
from ascendgen.verify.cases.sizes import BEYOND_32_BITS
from ascendgen.verify.evaluate import Tensors, members_of
from ascendgen.verify.judge.outputs import judge
from ascendgen.verify.run.choices import Choices
from ascendgen.verify.run.extremes import near_extremes
from ascendgen.verify.run.simulate import make_request, output_arrays, plan_one

MAX_ELEMENTS_WITH_DATA = 2**26

# A whole run past 2^32 elements takes many seconds. The last core goes first, so a wrapped offset shows early.
# A hand-written kernel gets the longer time if that core has not ended within the shorter, and all it needs for less.
_SECONDS_WITHOUT_DATA = (0.2, 4.0)
_SECONDS_FOR_A_GLANCE = 0.05  # a generated kernel treats every tile alike
_SECONDS_TO_CONFIRM = 60  # that a kernel which has not yet read the end of an input never does
_WHOLE = 0.995  # of an input; offsets that wrap at 2^32 elements leave a core's share or more unread
_OF_WHERE_WRITES_GO = ("core-race", "hazard", "cache-line", "stale-cache", "unwritten-output")
_SPOIL_OUTPUTS = ("unwritten-output", "uninitialised", "core-race")  # a wrong result would only say the same again


class UnreadInputError(KernelError):
    """It takes a whole run past 2^32 elements to find, and other faults cause it too."""


class Trial(NamedTuple):
    """`plans` has, for each chip to run on, what the host decided, if it was asked already."""

    case: Case
    size: int
    plans: dict[str, Plan | Error | None]
    flavour: Flavour | None = "plain"  # None checks addresses only
    read_whole: Sequence[str] = ()  # inputs that the kernel reads to the end in a smaller call of this kind


class Result(NamedTuple):
    soc: str
    key: int | None  # None if the call got no further than the host
    errors: tuple[FindingsError, ...] = ()  # one for each fault
    inputs: Tensors | None = None  # kept where the elements are to blame
    waived: tuple[Finding, ...] = ()
    ran: frozenset[Line] = frozenset()
    lines: Mapping[int, Line] = {}
    is_left_out: bool = False  # for lack of memory


class Bench:
    """Runs the cases of one combination of dtypes."""

    def __init__(self, spec: Spec, model: Model, combination: Combination, choices: Choices) -> None:
        self.spec = spec
        self.model = model
        self.combination = combination
        self.choices = choices
        self.socs = [soc for soc in combination.socs if soc in (choices.socs or SOCS)]
        self.options = Options(auto_sync=choices.auto_sync, seconds=choices.seconds)
        self.is_hand_written = not spec.generates_kernel
        self._may_have_indices = _may_have_indices(spec, combination)
        self._host_reads_data = any(tensor.value_depend for tensor in spec.inputs.values())

    def bind(self, case: Case, soc: str | None = None) -> Call:
        return bind_case(self.spec, case, self.combination.dtypes, soc or self.socs[0])

    def measure(self, case: Case) -> int | None:
        return measurer(self.spec, self.combination.dtypes, self.socs[0])(case)

    def request(self, case: Case, call: Call, soc: str) -> Request:
        """For the host alone, which sees no elements but those of `value_depend` tensors."""
        needs_data = self._host_reads_data and largest_tensor(self.spec, call) <= MAX_ELEMENTS_WITH_DATA
        return self._request(call, soc, self._inputs(case, call, "plain") if needs_data else None)

    def _request(self, call: Call, soc: str, inputs: Tensors | None) -> Request:
        request = make_request(self.spec, call, self.combination, soc, inputs)
        return with_drawn_strides(self.spec, request, self.choices.seed)

    def run(self, trial: Trial) -> Iterator[Result]:
        """Nothing comes for a chip on which the spec refuses the case."""
        inputs: Tensors | None = None
        accepted: list[object] = []
        for soc, known in trial.plans.items():
            key = None
            try:
                try:
                    call = self.bind(trial.case, soc)
                    if trial.flavour and inputs is None:
                        inputs = self._inputs(trial.case, call, trial.flavour)
                    request = self._request(call, soc, inputs) if inputs else self.request(trial.case, call, soc)
                except CallError:
                    continue
                plan = known if isinstance(known, Plan) and not self._host_reads_data else plan_one(self.model, request)
                key = plan.variant.key
                yield self._run_planned(trial, request, plan, inputs, accepted)
            except CallError as error:
                if trial.size < BEYOND_32_BITS // 2:  # a host may well draw its line at 32 bits
                    hint = "if the host is right, state its condition under `require` or `ranges`"
                    message = f"[refused] the spec accepts this call, but {error}"
                    yield Result(soc, key, (self._error("require", message, hint),))
            except (OutOfRoomError, MemoryError):
                yield Result(soc, key, is_left_out=True)
            except FindingsError as error:
                if isinstance(error, SpecError) and inputs is None:
                    raise
                yield Result(soc, key, _apart(error))

    def _run_planned(
        self, trial: Trial, request: Request, plan: Plan, inputs: Tensors | None, accepted: list[object]
    ) -> Result:
        errors: tuple[FindingsError, ...] = ()
        try:
            outcome = self._launch(trial, request, plan)
        except BrokenRulesError as error:
            outcome = error.outcome
            errors = tuple(KernelError([finding]) for finding in self._certain(trial, error.findings))
        if outcome is None:
            return Result(request.soc, plan.variant.key)
        result = Result(request.soc, plan.variant.key, errors, None, outcome.waived, outcome.ran, outcome.lines)
        if inputs is None or any(rule_of(error.findings[0]) in _SPOIL_OUTPUTS for error in errors):
            return result
        outputs = output_arrays(self.spec, outcome.outputs)
        if problem := self._judge(trial.case, request.soc, plan, inputs, outputs, accepted):
            return result._replace(errors=(*errors, self._error("compute", f"[wrong-result] {problem}")), inputs=inputs)
        return result

    def _certain(self, trial: Trial, findings: Sequence[Finding]) -> list[Finding]:
        """Without data every index is 0, so writes that indices steer all collide. Runs with data judge those."""
        is_blind = trial.flavour is None and self._may_have_indices
        return [finding for finding in findings if not (is_blind and rule_of(finding) in _OF_WHERE_WRITES_GO)]

    def _error(self, spec_key: str, message: str, hint: str = "") -> KernelError:
        return KernelError([Finding(self.spec.position(spec_key), message, hint)])

    def _inputs(self, case: Case, call: Call, flavour: Flavour) -> Tensors:
        """They depend on the shapes, not on what ran before, so a case that is pasted into the spec gets the same."""
        seed = self.choices.seed << 32 | zlib.crc32(repr(call.shapes).encode())
        try:
            inputs = make_inputs(self.spec, case, call, seed, flavour)
        except CallError as error:
            if isinstance(error, UndrawableError) and case.position == self.spec.position():
                raise  # a drawn case, which is passed over
            position = case.position if case.inputs else self.spec.position("ranges")
            raise SpecError.at(position, f"a case cannot run: {error}", "see `ascendgen check`") from None
        return near_extremes(self.spec, case, call, inputs, seed) if flavour == "extreme" else inputs

    def _launch(self, trial: Trial, request: Request, plan: Plan) -> Outcome | None:
        """None for a run without data that was cut short."""
        options = self.options._replace(addresses_only=not trial.flavour, coverage=True)
        if trial.flavour or (trial.size <= MAX_ELEMENTS_WITH_DATA and self.is_hand_written):
            return self.model.launch(request, plan, options)
        is_glance = trial.size > BEYOND_32_BITS and not self.is_hand_written
        limits = [_SECONDS_FOR_A_GLANCE] if is_glance else [*_SECONDS_WITHOUT_DATA, _SECONDS_TO_CONFIRM]
        for seconds in [options.seconds] if options.seconds else limits:
            try:
                outcome = self.model.launch(request, plan, options._replace(seconds=seconds))
            except TimeLimitError as error:
                if earlier := self._certain(trial, error.findings[:-1]):
                    raise KernelError(earlier) from None
                if error.core == plan.blocks - 1:
                    goes_on = seconds < _SECONDS_WITHOUT_DATA[-1]
                else:
                    goes_on = any(_unread(trial, request, error.reaches))
                if goes_on and self.is_hand_written:
                    continue
            else:
                if findings := list(_unread(trial, request, outcome.reaches)):
                    raise UnreadInputError(findings)
                return outcome
            break
        return None

    def _judge(
        self, case: Case, soc: str, plan: Plan, inputs: Tensors, outputs: Tensors, accepted: list[object]
    ) -> str | None:
        """Chips mostly agree to the bit, and then the judgement that is in `accepted` serves both."""
        chosen = {name: plan.variant.params[name] for name, param in self.spec.params.items() if is_free(param)}
        call = self.bind(case._replace(params=chosen), soc)
        members = [member for name, tensor in self.spec.outputs.items() for member in members_of(tensor, outputs[name])]
        answer = call.params, [member.tobytes() for member in members]
        if answer in accepted:
            return None
        problem = judge(self.spec, call, inputs, outputs, case.expect if case.params.items() <= chosen.items() else {})
        if problem is None:
            accepted.append(answer)
        return problem


def _may_have_indices(spec: Spec, combination: Combination) -> bool:
    if all(tensor.dtype_in(combination.dtypes).is_float for tensor in spec.inputs.values()):
        return False
    tensors = walk(output for trace in spec.graphs.traces for output in trace.graph.outputs.values())
    return spec.formula is None or any(
        family(tensor) == "scatter" or (family(tensor) == "contract" and len(tensor.args) > 2) for tensor in tensors
    )


def _apart(error: FindingsError) -> tuple[FindingsError, ...]:
    """Each broken rule as an error of its own. The compiler's messages stay together."""
    *earlier, last = error.findings
    if not earlier or not rule_of(earlier[0]):
        return (error,)
    return *(KernelError([finding]) for finding in earlier), type(error)([last])


def _unread(trial: Trial, request: Request, reaches: Mapping[str, Reach]) -> Iterator[Finding]:
    """A read at a wrapped offset breaks no rule. Without data, it shows only in what is left unread."""
    for name in trial.read_whole if trial.size > BEYOND_32_BITS else ():
        (operand,) = request.inputs[name]
        if (reach := reaches.get(name)) and reach.end < _WHOLE * operand.bytes:
            message = f"no core reads {name} past byte {reach.end} of {operand.bytes}, though smaller calls read it all"
            yield Finding(reach.position, f"[unread-input] {message}")
