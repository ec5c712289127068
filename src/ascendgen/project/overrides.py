"""Checking that each file in a project's folder of template overrides has an effect."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ascendgen.base.errors import Finding, Position
from ascendgen.base.naming import closest
from ascendgen.emit.renderer import TEMPLATES

_IN_RUNTIME = (
    "its code is in the runtime, and to change that, list the header in the operator's `op_kernel/ascendgen/` "
    "under `keep` in the spec, and edit it there"
)
_FROM_FORMULA = "its code is printed from the formula, and to change that, list the file under `keep` and edit it"
_LIBRARY = (
    "fold_plan layouts machine math operand_plan plan_types reduce share_plan stage_plan take take_plan tiles view"
)
_MATHS = "any_set fmod integer_power scalar_power sine"
# Templates of release 0.1.0, and what to do in place of overriding them.
_GONE = {
    **{f"kernel/{name}.h.j2": _IN_RUNTIME for name in _LIBRARY.split()},
    **{f"kernel/math/{name}.h.j2": _IN_RUNTIME for name in _MATHS.split()},
    **{f"kernel/{name}.j2": _FROM_FORMULA for name in ("classes", "kernel.h", "tiling_data.h")},
    "op_host/shapes.h.j2": _IN_RUNTIME,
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
        position = Position(str(folder / name))
        if name in _GONE:
            message = f"the template `{name}` has gone, so this override has no effect"
            yield Finding(position, message, f"delete it: {_GONE[name]}")
            continue
        is_meant_as_one = name.endswith((".j2", ".jinja", ".jinja2")) or f"{name}.j2" in built_in
        if not is_meant_as_one or any(_names(text, name) for other, text in texts.items() if other != name):
            continue
        same_name = [each for each in built_in if Path(each).name == Path(name).name]
        meant = same_name[0] if same_name else closest(name, built_in)
        hint = f"rename it to `{meant}`, or delete it" if meant else f"delete it, or give it a path from {TEMPLATES}"
        yield Finding(position, f"no built-in template is called `{name}`, so this override has no effect", hint)


def _names(template: str, name: str) -> bool:
    return f'"{name}"' in template or f"'{name}'" in template


def _files(folder: Path) -> list[str]:
    paths = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    return [path.as_posix() for path in paths if not any(part.startswith(".") for part in path.parts)]
