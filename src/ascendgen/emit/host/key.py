"""The values of template parameters in host code, and the tiling key that they make."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ascendgen.base.naming import lower_camel, upper_camel
from ascendgen.emit import cpp
from ascendgen.emit.host.code import HostCode
from ascendgen.emit.parameters import Parameters, runs
from ascendgen.spec.model import Param, Spec
from ascendgen.variants.keys import stores_position


class HostParameters(Parameters):
    """A named value is a local of the function, so that no name of a spec can hide another or meet a macro."""

    def __init__(self, spec: Spec, code: HostCode) -> None:
        super().__init__(spec)
        self._code = code
        self._locals: dict[str, dict[int, str]] = {name: {} for name in spec.params}

    def value(self, param: Param, number: int) -> str:
        name = self._names[param.name][number]
        if param.kind == "bool" or name is None:
            return super().value(param, number)
        declared = self._locals[param.name]
        if number not in declared:
            says_whose = name.lower().startswith(f"{param.name.lower().partition('_')[0]}_")
            wanted = lower_camel(name) if says_whose else lower_camel(param.name) + upper_camel(name)
            declared[number] = self._code.name(wanted)
        return declared[number]

    @property
    def declarations(self) -> list[str]:
        """Of the values that were asked for."""
        members = (
            ", ".join(f"{local} = {cpp.unsigned(number)}" for number, local in sorted(declared.items()))
            for declared in self._locals.values()
        )
        return [f"enum : uint64_t {{ {each} }};" for each in members if each]

    def key(self, locals: Mapping[str, str], selected: Mapping[str, Collection[int]]) -> str:
        """What the vendor's GET_TPL_TILING_KEY gives, for parameters that are among the `selected` values."""
        fields, shift = [], 0
        for name, param in self._spec.params.items():
            stored = self._stored(param, locals[name], selected[name])
            fields.append(f"{stored} << {shift}" if shift else stored)
            shift += param.bits
        return " | ".join(fields) or "0"

    def _stored(self, param: Param, local: str, selected: Collection[int]) -> str:
        if param.kind == "bool":
            return f"uint64_t{{{local}}}"
        if not stores_position(param) or param.numbers == tuple(range(len(param.numbers))):
            return local
        arms, place = [], 0
        for low, high in runs(param.numbers):
            if low == high and low in selected:
                arms.append((f"{local} == {self.value(param, low)}", str(place)))
            elif any(low <= number <= high for number in selected):
                tests = [f"{local} >= {cpp.unsigned(low)}"] * (low > 0) + [f"{local} <= {cpp.unsigned(high)}"]
                offset = f" - {cpp.unsigned(low - place)}" if low > place else f" + {place - low}" * (low < place)
                arms.append((" && ".join(tests), local + offset))
            place += high - low + 1
        stored = self._code.name(f"{local}Place")
        chain = "".join(f"{test} ? {value} : " for test, value in arms[:-1])
        self._code.line(f"const uint64_t {stored} = {chain}{arms[-1][1]}; // in its declaration")
        return stored
