"""The files of one folder while they are being written, and the runtime headers that they name."""

from __future__ import annotations

import functools
import posixpath
import re
from collections.abc import Iterable
from typing import NamedTuple

from ascendgen.emit.renderer import Renderer, shipped

RUNTIME = shipped("runtime")
# Inside `op_kernel/`, because the vendor's build copies no other folder for the device compiler.
OWN_RUNTIME = "op_kernel/ascendgen"
SHARED_RUNTIME = "ascendgen"

_OF_ONE_FORM = ("launch", "direct", "torch")
_INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


class Output(NamedTuple):
    """What a project asks of its output folder."""

    form: str = "ops"
    package: str = "custom_ops"
    shares_runtime: bool = False
    mergeable: bool = False  # in the form `ops`: with a README, tests and an example


class Folder:
    """`place` leads from the output folder to this one, and is empty for the output folder itself."""

    def __init__(self, renderer: Renderer, output: Output, place: str, keep: Iterable[str] = ()) -> None:
        self.renderer = renderer
        self.output = output
        self.place = place
        self._shares_runtime = output.shares_runtime or output.form != "ops"
        self.files: dict[str, str] = {}
        self._keep = frozenset(keep)
        self._headers: set[str] = set()
        self.copies: dict[str, str] = {}

    def add(self, path: str, template: str, /, **values: object) -> None:
        """In the template, `#include "{{ runtime('device/tiles.h') }}"` names a runtime header and has it shipped."""
        if path not in self._keep:
            self.files[path] = self.renderer.file(template, runtime=functools.partial(self.runtime, path), **values)

    def copy(self, path: str, text: str) -> None:
        """A hand-written file, which `keep` does not hold back, since it is the one that is kept."""
        self.copies[path] = text

    def runtime(self, including: str, header: str) -> str:
        """The path by which this folder's file `including` includes a runtime header, such as `host/call.h`."""
        self._headers |= _with_includes(header)
        if self._shares_runtime or not self.place:
            return relative(posixpath.join(self.place, including), f"{SHARED_RUNTIME}/{header}")
        return relative(including, f"{OWN_RUNTIME}/{header}")

    def finish(self) -> dict[str, str]:
        """The text of each file, with the runtime headers that belong here."""
        if self.place:
            root, headers = OWN_RUNTIME, [] if self._shares_runtime else list(self._headers)
        else:
            root, headers = SHARED_RUNTIME, [*self._headers, *(_all_headers() if self._shares_runtime else ())]
        files = self.files | {f"{root}/{header}": self._with_head(header) for header in headers}
        kept = {path: text for path, text in files.items() if path not in self._keep}
        return dict(sorted((kept | self.copies).items()))

    def _with_head(self, path: str) -> str:
        return f"{self.renderer.head('#' if path.endswith(('.cmake', '.py')) else '//')}\n\n{_text(path)}"


def relative(including: str, included: str) -> str:
    """The text of an `#include`, for two paths from one folder."""
    return posixpath.relpath(f"/{included}", posixpath.dirname(f"/{including}"))


def _all_headers() -> list[str]:
    """Those that any operator may include. A form names the rest of what it needs."""
    paths = (path.relative_to(RUNTIME) for path in RUNTIME.glob("*/**/*.h"))
    return [path.as_posix() for path in paths if path.parts[0] not in _OF_ONE_FORM]


@functools.cache
def _text(header: str) -> str:
    return (RUNTIME / header).read_text(encoding="utf-8")


@functools.cache
def _with_includes(header: str) -> frozenset[str]:
    named = (posixpath.join(posixpath.dirname(header), name) for name in _INCLUDE.findall(_text(header)))
    ours = [path for path in map(posixpath.normpath, named) if (RUNTIME / path).is_file()]
    return frozenset([header]).union(*map(_with_includes, ours))
