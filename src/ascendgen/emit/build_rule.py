"""The operator's `CMakeLists.txt`, in the words of the vendor's repositories."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ascendgen.emit.renderer import Renderer
from ascendgen.spec.model import Spec


class KernelRule(NamedTuple):
    """One entry's arguments of `add_kernel_sources`, and the same for a repository that lacks that command."""

    sources: str
    compile_options: str


def render_build_rule(specs: Sequence[Spec], renderer: Renderer) -> str:
    """`specs` are the operator's entries. The first speaks for its host side."""
    spec, build = specs[0], specs[0].build
    arguments = _arguments(
        OPTYPE=spec.name,
        ACLNNTYPE=build.aclnn,
        COMPUTE_UNIT=" ".join(build.tiling_folders),
        TILING_DIR=" ".join(build.tiling_folders.values()),
        DISABLE_IN_OPP="TRUE" if build.disable_in_opp else "",
        HOSTCPU="TRUE" if build.host_cpu else "",
        DEPENDENCIES=" ".join(build.dependencies),
    )
    kernels = [rule for each in specs if (rule := _kernel_rule(each))]
    in_subfolder = "/" in spec.entry.file
    return renderer.file(
        "CMakeLists.txt.j2", spec=spec, arguments=arguments, kernels=kernels, entry_in_subfolder=in_subfolder
    )


def compile_options(spec: Spec) -> list[str]:
    return [*([] if _syncs(spec) else ["--cce-auto-sync=off"]), *spec.build.options]


def _syncs(spec: Spec) -> bool:
    """A generated kernel has every barrier that it needs, and is verified with none added."""
    return not _is_generated(spec) if spec.build.auto_sync is None else spec.build.auto_sync


def _kernel_rule(spec: Spec) -> KernelRule | None:
    build, in_subfolder = spec.build, "/" in spec.entry.file
    syncs = _syncs(spec)
    settings = _arguments(
        SIMPLIFIED_KEY=build.simplified_key,
        AUTO_SYNC="" if syncs else "false",
        IMPL_MODE=build.impl_mode,
        OPTIONS=" ".join(f'"{option}"' for option in build.options),
    )
    if not settings and not in_subfolder:
        return None
    # COMPUTE_UNITS matches only a build for a single chip, so a generated kernel leaves it out where it can.
    socs = "" if _is_generated(spec) and not in_subfolder and not spec.entries else " ".join(spec.socs)
    options = " ".join(compile_options(spec))
    return KernelRule(
        f"{_arguments(KERNEL_SRC=spec.entry.file, COMPUTE_UNITS=socs)} {settings}".rstrip(),
        f"{spec.op} {_arguments(COMPUTE_UNIT=socs, OPTIONS=options)}" if options else "",
    )


def _is_generated(spec: Spec) -> bool:
    """Lowering restates the spec with a dispatch, which its file does not have."""
    return "dispatch" not in spec.positions


def _arguments(**values: str | None) -> str:
    return " ".join(f"{keyword} {value}" for keyword, value in values.items() if value)
