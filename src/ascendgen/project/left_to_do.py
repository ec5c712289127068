"""Each place that still needs a person after a spec has taken a dtype."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from ascendgen.base.cann import SOCS
from ascendgen.base.dtypes import DType
from ascendgen.base.errors import Finding, FindingsError, SetupError
from ascendgen.emit.operator import plan, render, render_plan
from ascendgen.importer.cpp.files import words
from ascendgen.project import dtype_lists
from ascendgen.project.entries import operator_specs
from ascendgen.project.settings import Settings
from ascendgen.project.unbuilt import Novelty, missing_kernels, own_folders, route_code, unbuilt
from ascendgen.spec import Spec
from ascendgen.variants import prove


def left_to_do(
    spec: Spec, novelty: Novelty, folder: Path, settings: Settings, unsaved: Sequence[Spec]
) -> list[Finding]:
    """Errors, or a note where nothing was found and the kernel could not be tried."""
    if spec.backend == "pto":
        return list(_without_instances(spec, novelty))
    lacks_kernel = bool(missing_kernels(spec, novelty))
    findings = [*unbuilt(spec, novelty, folder), *_other_entries(spec, novelty, unsaved)]
    findings += hand_written_places(spec, novelty.dtypes, novelty.socs, folder, settings, lacks_kernel)
    return list(
        dict.fromkeys(findings or ([] if spec.generates_kernel else _on_the_model(spec, novelty, folder, settings)))
    )


def hand_written_places(
    spec: Spec,
    dtypes: Sequence[tuple[str, DType]],
    socs: Sequence[str],
    folder: Path,
    settings: Settings,
    lacks_kernel: bool = True,
) -> list[Finding]:
    """`dtypes` are the variables' new ones. Where a kernel is missing, the classes of the present ones are named."""
    # What is generated needs nobody, unless a file among `sources` takes its place.
    generated = [
        path for path in render(spec, settings.renderer) if not (spec.sources and (spec.sources / path).exists())
    ]
    routes = prove(spec).routes if lacks_kernel and not spec.generates_kernel else ()
    kernels = words(" ".join(dict.fromkeys(route_code(spec, route) for route in routes)))
    findings: list[Finding] = []
    for source in dtype_lists.hand_written_files(own_folders(spec, folder), generated, socs):
        for variable, dtype in dtypes:
            findings += dtype_lists.lists_without(source, dtype, set(spec.dtypes[variable]) - {dtype})
            findings += dtype_lists.declarations_of(source, kernels, dtype)
    return findings


def _without_instances(spec: Spec, novelty: Novelty) -> Iterator[Finding]:
    if any(all(instance.dtypes != each.dtypes for instance in spec.instances) for each in novelty.combinations):
        yield Finding(spec.position("instances"), "nothing is built for the dtype until it has an instance", "add one")


def _other_entries(spec: Spec, novelty: Novelty, unsaved: Sequence[Spec]) -> Iterator[Finding]:
    """Of several specs for one chip, the first gives the definition its signatures."""
    wanted = {
        (soc, t.dtype_in(each.dtypes)) for each in novelty.combinations for soc in each.socs for t in spec.tensors
    }
    for other in operator_specs(spec, unsaved):
        has = {
            (soc, t.dtype_in(each.dtypes)) for each in other.combinations for soc in each.socs for t in other.tensors
        }
        if socs := sorted({soc for soc, _ in wanted - has if soc in other.socs}):
            message = f"this entry of the operator is built for {', '.join(socs)} too, and lacks the dtype"
            yield Finding(other.position("dtypes"), message, "name both specs in the command")


def _on_the_model(spec: Spec, novelty: Novelty, folder: Path, settings: Settings) -> list[Finding]:
    """Whether a hand-written kernel takes a dtype shows only when it is compiled and run."""
    reason = "no `sources` says where it is"
    modelled = [each._replace(socs=tuple(soc for soc in each.socs if soc in SOCS)) for each in novelty.combinations]
    if spec.sources and not any(each.socs for each in modelled):
        reason = "the CPU model has none of these chips"
    elif spec.sources:
        from ascendgen.verify.run.choices import Choices
        from ascendgen.verify.run.kernels import verify

        planned, narrowed = (
            plan(spec),
            spec._replace(combinations=tuple(each for each in modelled if each.socs), reference=None),
        )
        choices = Choices(auto_sync=spec.build.auto_sync is not False)
        try:
            files = render_plan(planned, settings.renderer)
            report = verify(narrowed, planned.table, files, str(folder), choices, lambda _, steps: steps)
        except FindingsError as error:
            return list(error.findings)
        except SetupError as error:
            return [Finding(spec.position("dispatch"), f"the kernel could not be tried: {error}", "run `verify`")]
        if not report.skipped:
            return [finding for failure in report.failures for finding in failure.findings]
        reason = report.skipped
    message = f"the hand-written kernel was not compiled for the dtype: {reason}"
    return [Finding(spec.position("dispatch"), message, "build and test it", "note")]
