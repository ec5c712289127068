"""Generate Ascend C and PTO operators from one spec, and check them without an NPU.

    op = ascendgen.load("specs/reduce_var.yaml")
    op.render()
    op.evaluate({"x": x}, {"dim": [1]})
    op.simulate({"x": x}, {"dim": [1]}, soc="ascend910b")

The names below are the whole public interface. Every module inside the package is private.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ascendgen.base.errors import CallError, Error, KernelError, SetupError, SpecError

if TYPE_CHECKING:
    from ascendgen.api import Operator, define, load

__all__ = ["CallError", "Error", "KernelError", "Operator", "SetupError", "SpecError", "define", "load"]


def __getattr__(name: str) -> object:
    """Each command imports only the layers that it needs, so the ones behind these names load on first use."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ascendgen import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
