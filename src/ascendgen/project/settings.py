"""Project settings: `ascendgen.toml`, or `[tool.ascendgen]` in `pyproject.toml`."""

from __future__ import annotations

import keyword
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ascendgen.base.errors import Finding, FindingsError, Position
from ascendgen.emit.folder import Output
from ascendgen.emit.forms import FORMS
from ascendgen.emit.renderer import Renderer
from ascendgen.project.overrides import unused_overrides
from ascendgen.spec.names import CPP_KEYWORDS

_KEYS = ("specs", "out", "banner", "templates", "form", "package", "runtime", "mergeable")
_CHOICES = {"form": FORMS, "runtime": ("copy", "shared")}
PACKAGE_RULE = "a package is named by lower-case letters, digits and `_`, starting with a letter, and by no keyword"


class Settings(NamedTuple):
    specs: Path = Path("specs")
    out: Path = Path("generated")
    banner: str = ""
    templates: Path | None = None
    out_is_the_projects: bool = True  # false where `--out` names another folder
    output: Output = Output()

    @property
    def renderer(self) -> Renderer:
        return Renderer(self.banner, self.templates)


def is_package_name(name: str) -> bool:
    """It names a Python module, a C++ namespace and CMake targets."""
    return bool(re.fullmatch("[a-z][a-z0-9_]*", name)) and not keyword.iskeyword(name) and name not in CPP_KEYWORDS


def load_settings(
    start: Path = Path(), out: Path | None = None, form: str | None = None, package: str | None = None
) -> Settings:
    """The settings of the nearest folder at or above `start` that has any, within the repository."""
    settings = next(filter(None, (_read(path) for path in places(start) if path.is_file())), Settings())
    output = settings.output
    settings = settings._replace(output=output._replace(form=form or output.form, package=package or output.package))
    if out is None or out.resolve() == settings.out.resolve():
        return settings
    return settings._replace(out=out, out_is_the_projects=False)


def places(start: Path = Path()) -> Iterator[Path]:
    """Where settings may stand, nearest first."""
    for folder in (start.absolute(), *start.absolute().parents):
        yield from (Path(os.path.relpath(folder / name)) for name in ("ascendgen.toml", "pyproject.toml"))
        if (folder / ".git").exists():
            return


def table_in(path: Path, data: bytes) -> dict[str, Any] | None:
    """The settings as this file has them, unchecked."""
    is_ours = path.name == "ascendgen.toml"
    if not is_ours and not re.search(rb"tool\.\W?ascendgen|\[tool\]", data):
        return None
    document = _parse(path, data)
    table: dict[str, Any] | None = document.get("tool", {}).get("ascendgen", document if is_ours else None)
    return table


def _read(path: Path) -> Settings | None:
    data = path.read_bytes()
    table = table_in(path, data)
    if table is None:
        return None
    if findings := list(_check(path, data.decode("utf-8-sig"), table)):
        raise FindingsError(findings)
    root, default = path.parent, Settings()
    if "templates" in table and (findings := list(unused_overrides(root / table["templates"]))):
        raise FindingsError(findings)
    return Settings(
        specs=root / table.get("specs", default.specs),
        out=root / table.get("out", default.out),
        banner=table.get("banner", default.banner),
        templates=(root / table["templates"]).resolve() if "templates" in table else None,
        output=Output(
            form=table.get("form", default.output.form),
            package=table.get("package", default.output.package),
            shares_runtime=table.get("runtime") == "shared",
            mergeable=table.get("mergeable", False),
        ),
    )


def _parse(path: Path, data: bytes) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except ValueError as error:
        place = re.search(r"line (\d+), column (\d+)", str(error))
        position = Position(str(path), int(place[1]), int(place[2])) if place else Position(str(path))
        raise FindingsError([Finding(position, f"these settings are not TOML in UTF-8: {error}")]) from None


def _check(path: Path, text: str, table: dict[str, Any]) -> Iterator[Finding]:
    for key, value in table.items():
        lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.lstrip().startswith(key)]
        number, line = lines[0] if lines else (1, "")
        position = Position(str(path), number, 1, line)
        if key not in _KEYS:
            yield Finding(position, f"unknown setting `{key}`", f"the settings are {', '.join(_KEYS)}")
        elif key == "mergeable":
            if not isinstance(value, bool):
                yield Finding(position, "`mergeable` must be true or false", "write it without quotes")
            elif value and table.get("runtime") == "shared":
                message = "a folder that shares its runtime cannot be merged: the vendor's build copies it alone"
                yield Finding(position, message, 'remove `runtime = "shared"`')
        elif not isinstance(value, str):
            yield Finding(position, f"`{key}` must be a string", "put it in quotes")
        elif key in _CHOICES and value not in _CHOICES[key]:
            yield Finding(position, f"`{key}` cannot be `{value}`", f"it is one of {', '.join(_CHOICES[key])}")
        elif key == "package" and not is_package_name(value):
            yield Finding(position, f"`{value}` cannot name a package", PACKAGE_RULE)
        elif key == "templates" and not (path.parent / value).is_dir():
            yield Finding(position, f"there is no folder `{value}`", "give its path relative to this file")
