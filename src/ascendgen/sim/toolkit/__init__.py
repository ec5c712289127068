"""The CPU model in the place of CANN's toolkit, for the build of a `direct` or `torch` project.

`include/` and `src/` stand in for ACL and torch_npu. A kernel's source is compiled as it is, but for the two pieces of
syntax that are not C++: the qualifiers of a kernel, and `<<<>>>`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ascendgen.base.cann import KERNEL_TYPES
from ascendgen.base.errors import SetupError
from ascendgen.emit import cpp
from ascendgen.sim.build import CPP, compile_units, digest, own_digest
from ascendgen.sim.chips import CHIPS
from ascendgen.sim.families import families_in
from ascendgen.sim.kernel import KERNEL_FLAGS, VENDOR_PART
from ascendgen.sim.runtime import runtime_units

_HERE = Path(__file__).parent
_KERNEL_TYPES = {
    "__vector__": "AIV_ONLY",
    "__cube__": "AIC_ONLY",
    "__mix__(0, 1)": "MIX_AIV_1_0",
    "__mix__(1, 0)": "MIX_AIC_1_0",
    "__mix__(1, 1)": "MIX_AIC_1_1",
    "__mix__(1, 2)": "MIX_AIC_1_2",
}
_KERNEL = re.compile(rf"(__schedmode__\(1\) )?__global__ ({'|'.join(map(re.escape, _KERNEL_TYPES))}) void (\w+)")
_LAUNCH = re.compile(r"((\w+)(?:<[^<>]*>)?)<<<(.*?)>>>", re.DOTALL)
_INCLUDE = re.compile(r'#\s*include\s*"([^"]+)"')
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DEVICE_API = '#include "kernel_operator.h"\n'
_SHAREABLE = ("-fPIC", "-fvisibility=hidden")


def prepare(soc: str, folder: Path, kernels: Sequence[Path]) -> None:
    """Writes `model.cmake` into `folder`, and each of `kernels` as C++, by its place in the list: `0.cpp` and so on."""
    if soc not in CHIPS:
        raise SetupError(f"ASCENDGEN_MODEL is `{soc}`, and must be one of {', '.join(CHIPS)}")
    chip = CHIPS[soc]
    read: dict[Path, str] = {}
    families: set[str] = set()
    for place, path in enumerate(kernels):
        sources = _with_includes(path)
        code = _COMMENT.sub(" ", "\n".join(sources.values()))
        own_families = families_in(code)
        _write(folder / f"{place}.cpp", as_cpp(sources[path], path, own_families).encode())
        for header in VENDOR_PART.findall(code):
            _write(folder / "vendor" / header, b"#include <kernel_operator_list_tensor_intf.h>\n")
        read |= sources
        families.update(own_families)
    units = [unit._replace(flags=(*unit.flags, *_SHAREABLE)) for unit in runtime_units(sorted(families))]
    # Copies, since the cache may drop its own.
    objects = [_write(folder / path.name, path.read_bytes()) for path in compile_units(units)]
    macros = {"ARCH": chip.arch, "CORES": chip.cores, "UB_BYTES": chip.ub_bytes}
    variables: dict[str, Iterable[object]] = {
        "SOURCES": [*sorted(_HERE.glob("src/*.cpp")), *objects],
        "DEPENDS": read,
        "INCLUDE": [_HERE / "include"],
        "OPTIONS": [f"-I{CPP / 'runtime'}", f"-I{CPP / 'host'}", *(f"-DNPUSIM_{k}={v}" for k, v in macros.items())],
        "KERNEL_OPTIONS": [
            *KERNEL_FLAGS,
            "-ffp-contract=off",
            f"-D__NPU_ARCH__={chip.arch}",
            f"-D__CCE_AICORE__={chip.aicore}",
            "-DASCENDC_TPL_KERNEL",
            "-D__kfc_workspace__=",
            f"-idirafter{folder / 'vendor'}",
        ],
    }
    lines = [f"set(MODEL_{name} {' '.join(f'[==[{each}]==]' for each in items)})" for name, items in variables.items()]
    _write(folder / "model.cmake", "\n".join([*lines, (_HERE / "model.cmake").read_text("utf-8")]).encode())


def identity() -> str:
    """It changes whenever the model does."""
    ours = [path.read_bytes() for path in sorted(_HERE.rglob("*.*")) if path.suffix != ".pyc"]
    return digest(ours, own_digest("**/*.h", "**/*.cpp"))


def as_cpp(text: str, path: Path, families: Sequence[str]) -> str:
    """Each launch is given what its kernel's qualifiers say. Lines keep their numbers."""
    qualifiers = {
        name: f"{{{KERNEL_TYPES[_KERNEL_TYPES[kind]]}, {'true' if batch else 'false'}, NPUSIM_AUTO_SYNC}}"
        for batch, kind, name in _KERNEL.findall(text)
    }

    def launch(match: re.Match[str]) -> str:
        if match[2] not in qualifiers:
            raise SetupError(f"{path} launches `{match[2]}`, which does not state its kernel type")
        return f"npusim::Chevrons({match[1]}, {qualifiers[match[2]]}, {{{match[3]}}})"

    text = _LAUNCH.sub(launch, _KERNEL.sub(r"void \3", text))
    # The families follow whatever the source puts before the device API.
    included = "".join(f'#include "npusim/families/{name}.h"\n' for name in families)
    head, api, rest = text.partition(_DEVICE_API)
    place = f"#line {(head + api).count(chr(10)) + 1} {cpp.string(str(path))}\n"
    return f'#include "npusim/stream.h"\n#line 1 {cpp.string(str(path))}\n{head}{api}{included}{place}{rest}'


def _with_includes(source: Path) -> dict[Path, str]:
    """The text of a file, and of those that it includes from its own project."""
    texts: dict[Path, str] = {}
    pending = [source]
    for path in pending:
        if path not in texts and path.is_file():
            texts[path] = path.read_text("utf-8", errors="replace")
            names = _INCLUDE.findall(texts[path])
            pending += [(folder / name).resolve() for name in names for folder in (path.parent, source.parent)]
    return texts


def _write(path: Path, contents: bytes) -> Path:
    """A file that stays the same keeps its date, so that it is not compiled again."""
    if not path.exists() or path.read_bytes() != contents:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)
    return path
