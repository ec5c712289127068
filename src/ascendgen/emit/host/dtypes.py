"""The part of the host tiling function that reads the dtypes of a call, and refuses those that are not built."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from ascendgen.base.dtypes import DType
from ascendgen.base.naming import upper_camel
from ascendgen.emit import cpp
from ascendgen.emit.host.code import HostCode
from ascendgen.emit.host.spelling import dtype as spelled
from ascendgen.spec.model import Combination, Spec, Tensor


def any_of(alternatives: Sequence[Sequence[str]]) -> str:
    """A test that holds if all the tests of some alternative do."""
    joined = list(dict.fromkeys(" && ".join(tests) or "true" for tests in alternatives))
    return joined[0] if len(joined) == 1 else " || ".join(f"({each})" if "&&" in each else each for each in joined)


class CallDtypes:
    """Declares a `DType` for each dtype variable. `locals` has their names."""

    def __init__(self, spec: Spec, code: HostCode) -> None:
        self._spec = spec
        self._code = code
        self.locals: dict[str, str] = {}
        self._sources: dict[str, tuple[Tensor, bool]] = {}
        tensors = [(tensor, False) for tensor in spec.inputs.values()]
        self._tensors = tensors + [(tensor, True) for tensor in spec.outputs.values()]
        for tensor, is_output in self._tensors:
            if isinstance(tensor.dtype, str) and tensor.presence != "optional":
                self._sources.setdefault(tensor.dtype, (tensor, is_output))
        for variable in sorted(spec.dtypes, key=lambda variable: variable not in self._sources):
            self._declare(variable)
        self._check_combination()

    def tests(self, dtypes: Mapping[str, DType]) -> list[str]:
        return [f"{self.locals[variable]} == {spelled(dtype)}" for variable, dtype in dtypes.items()]

    def of_tensor(self, name: str) -> str:
        dtype = (self._spec.inputs.get(name) or self._spec.outputs[name]).dtype
        return self.locals[dtype] if isinstance(dtype, str) else spelled(dtype)

    def check_tensors(self) -> None:
        """Within the loop over the members of lists."""
        for tensor, is_output in self._tensors:
            source = self._sources.get(str(tensor.dtype))
            is_only_user = sum(other.dtype == tensor.dtype for other, _ in self._tensors) == 1
            was_read = source == (tensor, is_output) or (is_only_user and isinstance(tensor.dtype, str))
            if was_read and tensor.presence != "list":
                continue
            wanted = self.locals[tensor.dtype] if isinstance(tensor.dtype, str) else spelled(tensor.dtype)
            test = f"{self._dtype_of(tensor, is_output, 'member')} == {wanted}"
            if tensor.presence == "optional":
                test = f"!{self._is_given(tensor, is_output)} || {test}"
            if source and source[0] is not tensor:
                message = f"{tensor.name} must have the dtype of {source[0].name}"
            elif isinstance(tensor.dtype, str):
                message = f"{tensor.name} must have the one dtype that {tensor.dtype} stands for"
            else:
                message = f"{tensor.name} must be {tensor.dtype}"
            self._code.line(f"host.Expect({test}, {cpp.string(message)});")

    def _declare(self, variable: str) -> None:
        code = self._code
        local = code.name(f"dtype{upper_camel(variable)}")
        if variable in self._sources:
            code.line(f"const DType {local} = {self._dtype_of(*self._sources[variable])};")
        else:
            code.line(f"DType {local} = {self._stand_in(variable)}; // unless a tensor says otherwise")
            users = [pair for pair in self._tensors if pair[0].dtype == variable]
            for place, (tensor, is_output) in enumerate(users):
                with code.block(f"{'else ' if place else ''}if ({self._is_given(tensor, is_output)})"):
                    code.line(f"{local} = {self._dtype_of(tensor, is_output)};")
        self.locals[variable] = local
        code.define_leaf("dtype", variable, local)

    def _stand_in(self, variable: str) -> str:
        """The first dtype of `variable` that goes with the variables read so far."""
        firsts: dict[tuple[str, ...], DType] = {}
        for combination in self._spec.combinations:
            known = {name: combination.dtypes[name] for name in self.locals}
            firsts.setdefault(tuple(self.tests(known)), combination.dtypes[variable])
        usual = self._spec.dtypes[variable][0]
        others = [f"{' && '.join(tests)} ? {spelled(dtype)} : " for tests, dtype in firsts.items() if dtype != usual]
        return "".join([*others, spelled(usual)])

    def _dtype_of(self, tensor: Tensor, is_output: bool, member: str = "0") -> str:
        return f"{(self._code.output if is_output else self._code.input)(tensor.name, member)}.dtype"

    def _is_given(self, tensor: Tensor, is_output: bool) -> str:
        return (self._code.has_output if is_output else self._code.has_input)(tensor.name)

    def _check_combination(self) -> None:
        spec = self._spec
        if not spec.dtypes:
            return
        test, allowed = self._among(spec.combinations)
        self._code.line(f"host.Expect({test}, {cpp.string(f'the dtypes must be {allowed}')});")
        for is_950 in (False, True):
            socs = [soc for soc in spec.socs if (soc == "ascend950") == is_950]
            built = [each for each in spec.combinations if not set(socs).isdisjoint(each.socs)]
            if built and len(built) < len(spec.combinations):
                test, allowed = self._among(built)
                message = cpp.string(f"on {' and '.join(socs)}, the dtypes must be {allowed}")
                elsewhere = f"machine.family {'!=' if is_950 else '=='} Family::kAscend950"
                self._code.line(f"host.Expect({elsewhere} || ({test}), {message});")

    def _among(self, combinations: Sequence[Combination]) -> tuple[str, str]:
        """A test for these combinations, and what it allows, in words."""
        distinct = {tuple(each.dtypes.items()): each.dtypes for each in combinations}.values()
        apart = {name: list(dict.fromkeys(dtypes[name] for dtypes in distinct)) for name in self._spec.dtypes}
        if math.prod(map(len, apart.values())) > len(distinct):
            words = " or ".join(f"({', '.join(f'{n}: {d}' for n, d in each.items())})" for each in distinct)
            return any_of([self.tests(dtypes) for dtypes in distinct]), words
        tests = [any_of([self.tests({name: dtype}) for dtype in dtypes]) for name, dtypes in apart.items()]
        words = "; ".join(f"{name}: {', '.join(map(str, dtypes))}" for name, dtypes in apart.items())
        return tests[0] if len(tests) == 1 else " && ".join(f"({test})" for test in tests), words
