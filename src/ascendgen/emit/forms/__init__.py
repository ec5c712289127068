"""The forms of an output folder. Each is a module here with the two functions of `Form`."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    from ascendgen.emit.folder import Folder
    from ascendgen.emit.planned import Plan

FORMS = ("ops", "direct", "torch", "aclnn")


class Form(Protocol):
    def add_operator(self, planned: Plan, folder: Folder) -> None:
        """Adds the files of one operator's folder. Raises SpecError for an operator that cannot take this form."""

    def add_project(self, operators: Mapping[str, str], folder: Folder) -> None:
        """Adds the files of the output folder itself. `operators` has the name of each operator in it, by its place."""


def form_named(name: str) -> Form:
    return cast(Form, importlib.import_module(f"{__name__}.{name}"))
