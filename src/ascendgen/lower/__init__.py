"""From a formula to the kernels that compute it.

`paths` resolves the host's choices, `staging` and `fusion` cut each path into stages, `schedules` says how a stage can
be walked, and `programs` builds its tile programs. `kernels` does that for every variant, and `dispatch` states the
result as a hand-written spec would.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ascendgen.spec.model import Spec

if TYPE_CHECKING:
    from ascendgen.lower.kernels import Mode


class Lowered(NamedTuple):
    spec: Spec  # with the keys and the dispatch of the generated kernels
    modes: tuple[Mode, ...]


def lower(spec: Spec) -> Lowered:
    """Raises SpecError for what a chip cannot compute."""
    from ascendgen.lower.dispatch import equivalent_spec
    from ascendgen.lower.kernels import lower_modes
    from ascendgen.lower.supported import refuse_unsupported

    refuse_unsupported(spec)
    modes = lower_modes(spec)
    return Lowered(equivalent_spec(spec, modes), modes)
