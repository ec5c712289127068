"""Checking that each file in a project's folder of template overrides has an effect."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ascendgen.base.errors import Finding, Position
from ascendgen.base.naming import closest
from ascendgen.emit.renderer import TEMPLATES

_TO_RUNTIME = "list the header under `keep` in the spec, and edit the copy in the operator's `op_kernel/ascendgen/`"
# Templates of earlier releases, by the start of their paths, and what to do for one that is not shipped now.
_GONE = {
    "kernel/classes.j2": "kernel classes are printed from the formula: to change one, list its header under `keep`",
    "kernel/kernel.h.j2": "kernel classes are printed from the formula: to change one, list its header under `keep`",
    "kernel/tiling_data.h.j2": "the tiling data follows from the formula: to change it, list its header under `keep`",
    "kernel/": f"its code is in the runtime: to change that, {_TO_RUNTIME}",
    "op_host/shapes.h.j2": f"its code is in the runtime: to change that, {_TO_RUNTIME}",
}


def unused_overrides(folder: Path) -> Iterator[Finding]:
    """A file has an effect if it replaces a built-in template, or if another override names it."""
    files = _files(folder)
    unmatched = [name for name in files if not (TEMPLATES / name).is_file()]
    if not unmatched:
        return
    built_in = _files(TEMPLATES)
    texts = {name: (folder / name).read_text("utf-8", errors="replace") for name in files}
    for name in unmatched:
        is_meant_as_one = name.endswith((".j2", ".jinja", ".jinja2")) or f"{name}.j2" in built_in
        if not is_meant_as_one or any(_names(text, name) for other, text in texts.items() if other != name):
            continue
        position = Position(str(folder / name))
        same_name = [each for each in built_in if Path(each).name == Path(name).name]
        advice = next((advice for start, advice in _GONE.items() if name.startswith(start)), None)
        if advice and not any(each.startswith("kernel/") for each in built_in):
            yield Finding(
                position, f"the template `{name}` has gone, so this override has no effect", f"delete it; {advice}"
            )
            continue
        meant = same_name[0] if same_name else closest(name, built_in)
        hint = f"rename it to `{meant}`, or delete it" if meant else f"delete it, or give it a path from {TEMPLATES}"
        yield Finding(position, f"no built-in template is called `{name}`, so this override has no effect", hint)


def _names(template: str, name: str) -> bool:
    return f'"{name}"' in template or f"'{name}'" in template


def _files(folder: Path) -> list[str]:
    paths = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    return [path.as_posix() for path in paths if not any(part.startswith(".") for part in path.parts)]
