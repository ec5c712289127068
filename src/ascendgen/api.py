"""`load`, `define`, and the `Operator` that they return."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ascendgen.base.errors import CallError
from ascendgen.emit.operator import Plan, plan, render_plan
from ascendgen.project import Settings, find_specs, load_settings
from ascendgen.project.entries import completed
from ascendgen.spec import Spec, define_spec, load_spec
from ascendgen.spec.model import Choice, Param
from ascendgen.variants.listing import Key, list_keys

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ascendgen.sim.results import Run


def load(path: str | os.PathLike[str]) -> Operator:
    """The operator that a YAML spec describes. Raises SpecError with every error in it."""
    return Operator(load_spec(path))


def define(**spec: Any) -> Operator:
    """An operator from the keys of a spec. `compute` may be a Python function, which is read and never called."""
    return Operator(define_spec(**spec))


class Operator:
    """A valid spec. Get one from `load` or `define`."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._pinned: dict[tuple[tuple[str, int], ...], Operator] = {}
        if not spec.generates_kernel:
            _ = self._plan  # a faulty dispatch is an error of the spec; a formula that no chip can run still evaluates

    def __repr__(self) -> str:
        return f"<ascendgen.Operator {self._spec.op}>"

    def render(self) -> dict[str, str]:
        """The text of each file that `ascendgen gen` would write, by its path in the operator's folder."""
        settings, path = self._settings, self._spec.path
        place = find_specs([path], settings)[0].folder if path and settings.output.shares_runtime else ""
        return completed(self._spec, render_plan(self._plan, settings.renderer, settings.output, place), settings)

    def keys(self) -> list[Key]:
        """The tiling keys that are built, as `ascendgen keys --json` lists them."""
        return list_keys(self._plan.table)

    def evaluate(
        self,
        inputs: Mapping[str, Any],
        attrs: Mapping[str, Any] | None = None,
        precision: Literal["exact", "working"] = "exact",
    ) -> dict[str, NDArray[Any] | list[NDArray[Any]]]:
        """The formula's outputs, from NumPy. `exact` computes in float64, and `working` as a kernel would.

        Raises CallError for tensors or attributes that the operator does not accept.
        """
        from ascendgen.verify.evaluate import evaluate

        return evaluate(self._spec, _by_name(inputs, "inputs"), _by_name(attrs, "attrs"), precision)

    def simulate(
        self,
        inputs: Mapping[str, Any],
        attrs: Mapping[str, Any] | None = None,
        soc: str | None = None,
        *,
        auto_sync: bool = False,
    ) -> Run:
        """Compiles the generated C++, and runs it on the CPU model of `soc`. The result has `outputs`, `key`, `stats`.

        Raises CallError if the call is refused, KernelError if the kernel breaks a rule, and SetupError if there is
        no C++ compiler.
        """
        from ascendgen.verify.run.simulate import simulate

        operator, attrs = self._with_given_params(_by_name(attrs, "attrs"))
        return simulate(operator._plan.table, operator._files, _by_name(inputs, "inputs"), attrs, soc, auto_sync)

    def to_torch(self, soc: str | None = None) -> Callable[..., Any]:
        """The operator as a function of PyTorch tensors. The first use of a spec builds it; later ones find it cached.

        NPU tensors run on the chip. CPU tensors run on the model of `soc`, which by default is $ASCENDGEN_MODEL or else
        the first of the spec's. Raises SpecError for a spec that cannot take the form `torch`, and SetupError if the
        build lacks something.
        """
        from ascendgen.project.extension import as_function
        from ascendgen.verify.run.simulate import check_soc

        soc = soc or os.environ.get("ASCENDGEN_MODEL") or self._spec.socs[0]
        check_soc(self._spec, soc)
        return as_function(self._plan, self._settings.renderer, soc)

    @functools.cached_property
    def _plan(self) -> Plan:
        return plan(self._spec)

    @functools.cached_property
    def _settings(self) -> Settings:
        return load_settings(self._spec.path.parent if self._spec.path else Path())

    @functools.cached_property
    def _files(self) -> dict[str, str]:
        return render_plan(self._plan, self._settings.renderer)

    def _with_given_params(self, attrs: Mapping[str, Any]) -> tuple[Operator, Mapping[str, Any]]:
        """A generated host sets the key itself, so a parameter that the caller gives becomes that host's one choice."""
        spec = self._spec
        free = [p for p in spec.params.values() if p.name in attrs and p.values and not p.choose and not p.of]
        if not free or spec.backend != "ascendc" or not (spec.generates_kernel or spec.tiling.blocks):
            return self, attrs
        given = tuple((param.name, _number(param, attrs[param.name])) for param in free)
        if given not in self._pinned:
            chosen = {name: spec.params[name]._replace(choose=(Choice(number, None),)) for name, number in given}
            self._pinned[given] = Operator(spec._replace(params={**spec.params, **chosen}))
        return self._pinned[given], {name: value for name, value in attrs.items() if name not in dict(given)}


def _by_name(given: object, what: str) -> Mapping[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise CallError(f"`{what}` must be a dict from names to values, not a {type(given).__name__}")
    return given or {}


def _number(param: Param, given: object) -> int:
    for value in param.values:
        if given in (value.number, str(value)):
            return value.number
    raise CallError(f"`{param.name}` cannot be {given!r}; its values are {', '.join(map(str, param.values))}")
