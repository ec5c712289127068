"""What an operator takes from the repository around it, which the vendor's build supplies."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

_LEVELS = 3  # from an operator up to its repository's root
_DEPENDENCIES = re.compile(r"\bDEPENDENCIES\s+([a-z0-9_\s]+)")
_DEFINED = re.compile(r"^\w[^\n;(]*?\b(\w+)\s*\([^;{]*\{", re.MULTILINE)


def installed_file(root: Path, path: str) -> Path | None:
    """Installing puts each `op_kernel/` beside the others under its operator's name, and the shared one under `inc`."""
    name, _, rest = path.partition("/")
    shared = (level / "common/inc" for level in root.resolve().parents[:_LEVELS] if name == "inc")
    files = (folder / "op_kernel" / rest for folder in (*shared, *_operators_named(root, name)))
    return next((file for file in files if file.is_file()), None)


def borrowed_host_folders(root: Path) -> Iterator[Path]:
    """The `op_host/` of each of the operator's DEPENDENCIES, which the build puts on the include path."""
    lists = [path for path in (root / "CMakeLists.txt", root / "op_host/CMakeLists.txt") if path.is_file()]
    for name in " ".join(_DEPENDENCIES.findall("\n".join(map(_text, lists)))).split():
        yield from (folder / "op_host" for folder in _operators_named(root, name)[:1])


def registering_files(root: Path, op: str) -> Iterator[Path]:
    """The files there that register this operator's tiling or shape inference for it."""
    files = (file for folder in borrowed_host_folders(root) for file in sorted(folder.glob("*.cpp")))
    return (file for file in files if re.search(rf"\bIMPL_OP\w*\({op}\)", _text(file)))


def defining_file(header: Path, users: str) -> Path | None:
    """The source that goes with a neighbour's header, if the code of its `users` calls what it defines."""
    beside = header.with_suffix(".cpp")
    for file in (beside, Path(*("src" if part == "inc" else part for part in beside.parts))):
        if file.is_file() and set(_DEFINED.findall(_text(file))) & set(re.findall(r"\w+", users)):
            return file
    return None


def _operators_named(root: Path, name: str) -> list[Path]:
    """The nearest first."""
    if not re.fullmatch(r"\w+", name):
        return []
    near, *far = root.resolve().parents[:_LEVELS]
    repositories = [level for level in far if (level / "CMakeLists.txt").is_file()]
    folders = [near / name, *(folder for level in repositories for folder in sorted(level.glob(f"*/{name}")))]
    return [folder for folder in folders if folder.is_dir()]


def _text(path: Path) -> str:
    return path.read_bytes().decode(errors="replace")
