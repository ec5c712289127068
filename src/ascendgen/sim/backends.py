"""The model that suits a spec's back end."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ascendgen.sim.ascendc import AscendCModel
from ascendgen.sim.model import Model
from ascendgen.sim.pto import PtoModel
from ascendgen.sim.tree import Tree
from ascendgen.variants import Table

_MODELS: Mapping[str, Callable[[Table, Tree], Model]] = {"ascendc": AscendCModel, "pto": PtoModel}


def open_model(table: Table, files: Mapping[str, str], folder: str = "", libraries: Sequence[Path] = ()) -> Model:
    """`files` are the generated ones, and `folder` is where findings say that they are."""
    return _MODELS[table.spec.backend](table, Tree(table.spec, files, folder, libraries))
