"""Each place that still needs a person after a spec has taken a dtype."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ascendgen.base.cann import SOCS
from ascendgen.base.dtypes import DType
from ascendgen.base.errors import Finding, FindingsError, Position, SetupError
from ascendgen.emit.operator import plan, render, render_plan
from ascendgen.importer.cpp.files import words
from ascendgen.project import dtype_lists
from ascendgen.project.entries import operator_specs
from ascendgen.project.settings import Settings
from ascendgen.project.unbuilt import (
    Novelty,
    missing_kernels,
    own_folders,
    route_code,
    route_conditions,
    rules_make,
    signature,
    unbuilt,
)
from ascendgen.spec import Spec
from ascendgen.spec.model import Combination
from ascendgen.variants import prove


def left_to_do(
    spec: Spec, novelty: Novelty, folder: Path, settings: Settings, unsaved: Sequence[Spec], is_new: bool
) -> list[Finding]:
    """Errors, or a note if there is none and the kernel could not be tried. `is_new` is false on a second run."""
    if spec.backend == "pto":
        return list(_without_instances(spec, novelty))
    findings = [*unbuilt(spec, novelty, folder), *_other_entries(spec, novelty, unsaved)]
    lacks_kernel = bool(missing_kernels(spec, novelty, folder))
    if not lacks_kernel and (foreign := list(_foreign_dtypes(spec, novelty))):
        findings, lacks_kernel = [*findings, *foreign], True
    findings += hand_written_places(spec, novelty.dtypes, novelty.socs, folder, settings, lacks_kernel, is_new)
    if not findings and not spec.generates_kernel:
        findings = _on_the_model(spec, novelty, folder, settings)
    return list(dict.fromkeys(findings))


def hand_written_places(
    spec: Spec,
    dtypes: Sequence[tuple[str, DType]],
    socs: Sequence[str],
    folder: Path,
    settings: Settings,
    lacks_kernel: bool = True,
    is_new: bool = True,
) -> list[Finding]:
    """`dtypes` are the variables' new ones. Where a kernel is missing, the classes of the present ones are named."""
    # What is generated needs nobody, unless a file among `sources` takes its place.
    generated = [
        path for path in render(spec, settings.renderer) if not (spec.sources and (spec.sources / path).exists())
    ]
    routes = prove(spec).routes if lacks_kernel and not spec.generates_kernel else ()
    kernels = words(" ".join(dict.fromkeys(route_code(spec, route) for route in routes)))
    sources = dtype_lists.hand_written_files(own_folders(spec, folder), generated, socs)
    findings: dict[Position, Finding] = {}
    for variable, dtype in dtypes:
        others = set(spec.dtypes[variable]) - {dtype}
        lists = [finding for source in sources for finding in dtype_lists.lists_without(source, dtype, others)]
        lists += [finding for source in sources if is_new for finding in dtype_lists.special_cases(source, dtype)]
        for finding in (*lists, *dtype_lists.kernel_definitions(sources, kernels, dtype)):
            findings.setdefault(finding.position, finding)
    return sorted(findings.values())


def _foreign_dtypes(spec: Spec, novelty: Novelty) -> Iterator[Finding]:
    """Few instructions take bool, complex or narrow types, so a template for numbers rarely takes them as it is."""
    if spec.generates_kernel:
        return
    routes = prove(spec).routes
    for variable, dtype in novelty.dtypes:
        peers = [each for each in spec.dtypes[variable] if (each.kind, each.bits) == (dtype.kind, dtype.bits)]
        own = [route for route in routes if route.dtypes.get(variable, dtype) == dtype and not route.rule.empty]
        code = " ".join(dict.fromkeys(route_code(spec, route) for route in own))
        conditions = " ".join(map(route_conditions, own))
        goes_by_size = dtype.bits >= 8 and bool(
            re.search(r"\bsizeof\s*\(\s*(?:DTYPE_|T)|\bitemsize\b", code + conditions)
        )
        is_named = not words(f"{code} {conditions}").isdisjoint((dtype.name, dtype.ctype))
        is_tried = spec.sources is not None and dtype.kind == "bool"
        if dtype.kind in ("bool", "opaque") and own and peers == [dtype] and not (goes_by_size or is_named or is_tried):
            message = f"this kernel has never been given a dtype like {dtype}, and nothing shows that it takes one"
            hint = f"give {dtype} a rule of its own, also if it calls the same kernel; {rules_make(spec)}"
            yield Finding(own[-1].rule.position, message, hint)


def _without_instances(spec: Spec, novelty: Novelty) -> Iterator[Finding]:
    if any(all(instance.dtypes != each.dtypes for instance in spec.instances) for each in novelty.combinations):
        yield Finding(spec.position("instances"), "nothing is built for the dtype until it has an instance", "add one")


def _other_entries(spec: Spec, novelty: Novelty, unsaved: Sequence[Spec]) -> Iterator[Finding]:
    """Of several specs for one chip, the first gives the definition its signatures."""

    def by_chip(owner: Spec, combinations: Sequence[Combination]) -> set[tuple[str, tuple[DType, ...]]]:
        return {(soc, signature(owner, each)) for each in combinations for soc in each.socs}

    for other in operator_specs(spec, unsaved):
        lacking = by_chip(spec, novelty.combinations) - by_chip(other, other.combinations)
        if socs := sorted({soc for soc, _ in lacking if soc in other.socs}):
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

        planned = plan(spec)
        narrowed = spec._replace(combinations=tuple(each for each in modelled if each.socs), reference=None)
        choices = Choices(auto_sync=spec.build.auto_sync is not False)
        try:
            files = render_plan(planned, settings.renderer)
            report = verify(narrowed, planned.table, files, str(folder), choices)
        except FindingsError as error:
            return list(error.findings)
        except SetupError as error:
            return [Finding(spec.position("dispatch"), f"the kernel could not be tried: {error}", "run `verify`")]
        if not report.skipped:
            return [finding for failure in report.failures for finding in failure.findings]
        reason = report.skipped
    message = f"the hand-written kernel was not compiled for the dtype: {reason}"
    return [Finding(spec.position("dispatch"), message, "build and test it", "note")]
