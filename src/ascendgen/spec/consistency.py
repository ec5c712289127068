"""Checks between the top-level parts of a spec: which go together, and how each dtype variable reaches C++."""

from __future__ import annotations

from ascendgen.base.dtypes import DType
from ascendgen.spec.forms import Item
from ascendgen.spec.model import Param, Spec
from ascendgen.spec.names import Namespace
from ascendgen.spec.printed_names import name_findings
from ascendgen.spec.report import WORD, Report, listed

SCHEDULE_PARAM = "SCH_MODE"  # of a generated kernel that declares none
_ENTRY_KEYS_OF_GENERATED = ("file", "key_header", "namespace", "args")


def check_consistency(spec: Spec, root: Item, report: Report) -> None:
    if root.wrote("dispatch"):
        _check_hand_written(spec, report)
    elif root.wrote("compute"):
        _check_generated(spec, root, report)
    elif not root.damaged:
        hint = "add `compute` to generate the kernel, or `dispatch` to call hand-written classes"
        report.error(spec.position(), "the spec has neither `compute` nor `dispatch`", hint)
    if root.wrote("compute"):
        _check_computable(spec, root, report)
    _check_backend(spec, root, report)
    _check_routes(spec, root, report)
    for param in spec.params.values():
        _check_param(spec, param, report)
    paths = [spec.entry.file, spec.entry.key_header, spec.tiling.header if spec.tiling.style == "fields" else ""]
    if len({(path or "").lower() for path in paths}) < len(paths):
        message = f"the key header and the tiling data would both be written to `{spec.entry.key_header}`"
        report.error(spec.entry.position, message, "give each its own path")


def check_generated_names(spec: Spec, names: Namespace) -> None:
    names.refuse(name_findings(spec))


def _check_hand_written(spec: Spec, report: Report) -> None:
    for param in spec.params.values():
        if param.kind == "schedule":
            hint = "make it a `uint` with `values`, or remove `dispatch` to generate the kernel"
            report.error(param.position, "only a generated kernel has a `schedule` parameter", hint)


def _check_generated(spec: Spec, root: Item, report: Report) -> None:
    if spec.waive:
        report.error(spec.position("waive"), "only a hand-written kernel can have a rule waived", "remove `waive`")
    hint = "remove it, or add `dispatch` to call hand-written classes"
    entry = root.entries("entry")
    unwanted = [item for key, item in entry.items() if key not in _ENTRY_KEYS_OF_GENERATED]
    keys = ("tiling",) if spec.backend == "pto" else ("tiling", "sources")  # PTO has no `dispatch` to go with sources
    unwanted += [root.value[key] for key in keys if key in root.value]
    for item in unwanted:
        report.error(item.key.position, f"`{item.key.text}` is for hand-written kernels", hint)
    schedules = [param for param in spec.params.values() if param.kind == "schedule"]
    for param in schedules[1:]:
        report.error(param.position, f"`{schedules[0].name}` is already the `schedule` parameter", "keep one")
    taken = spec.declared.get(SCHEDULE_PARAM)
    if taken and not schedules and spec.backend == "ascendc":
        message = f"`{SCHEDULE_PARAM}` collides with the generated schedule parameter"
        report.error(taken, message, "rename it, or declare a parameter with `kind: schedule`")
    for param in spec.params.values():
        if param.kind == "key":
            report.error(param.position, "a generated kernel is a template, and has no `key` parameter", hint)
        for value in param.values:
            if param.of and value.dtype not in spec.dtypes[param.of] and param.of not in report.doubtful:
                report.error(value.position, f"`{param.of}` is never {value}", f"add it to `dtypes.{param.of}`")


def _check_computable(spec: Spec, root: Item, report: Report) -> None:
    if not spec.outputs and root.intact("outputs") and root.wrote("outputs"):
        report.error(spec.position("outputs"), "a formula needs an output", "declare one, as in `y: T`")
    _check_lists(spec, root, report)
    stated = [(dtype, each.position) for each in spec.combinations for dtype in each.dtypes.values()]
    stated += [(tensor.dtype, tensor.type.position) for tensor in spec.tensors if isinstance(tensor.dtype, DType)]
    for dtype, position in stated:
        if dtype.kind == "opaque":
            hint = "only a hand-written kernel can take it: remove the dtype, or use `dispatch` with no `compute`"
            report.error(position, f"a formula cannot compute with {dtype}", hint)
            return


def _check_lists(spec: Spec, root: Item, report: Report) -> None:
    """The formula runs once for each member of the input lists, and stores every output each time."""
    if not root.intact("inputs"):
        return
    source = next((tensor.name for tensor in spec.inputs.values() if tensor.presence == "list"), None)
    for output in spec.outputs.values():
        if source and output.presence != "list":
            message = f"the formula runs once for each member of `{source}`, so `{output.name}` must be a list too"
            report.error(output.type.position, message, "start its declaration with `list`")
        elif not source and output.presence == "list":
            message = f"no input is a list, so nothing says how many members `{output.name}` has"
            report.error(output.type.position, message, "make an input a `list`, or declare each output by itself")


def _check_backend(spec: Spec, root: Item, report: Report) -> None:
    if not root.intact("backend"):
        return
    if spec.backend != "pto":
        if root.wrote("instances"):
            position = root.value["instances"].key.position if "instances" in root.value else root.position
            report.error(position, "`instances` is for the PTO back end", "add `backend: pto`, or remove it")
        return
    if not root.wrote("instances"):
        hint = "add them, as in `instances: [{T: float32, tile: [64, 64]}]`"
        report.error(spec.position("backend"), "the PTO back end needs `instances`", hint)
    for key in ("dispatch", "select"):
        if key in root.value:
            hint = "remove it: PTO builds `compute` for each of `instances`"
            report.error(spec.position(key), f"`{key}` is for the Ascend C back end", hint)
    _check_instances(spec, report)


def _check_instances(spec: Spec, report: Report) -> None:
    for combination in spec.combinations:
        if all(instance.dtypes != combination.dtypes for instance in spec.instances):
            dtypes = listed(f"{name}: {dtype}" for name, dtype in combination.dtypes.items())
            hint = f"add one to `instances`, as in `{{{dtypes}, tile: [32, 32]}}`"
            report.warn(combination.position, f"no instance has {dtypes}, so nothing is built for it", hint)
    seen: dict[object, int] = {}
    for index, instance in enumerate(spec.instances):
        identity = (*instance.dtypes.values(), *instance.params.values(), instance.tile, instance.valid)
        if seen.setdefault(identity, index) != index:
            line = spec.instances[seen[identity]].position.line
            report.error(instance.position, f"this instance repeats the one on line {line}", "remove it")


def _check_routes(spec: Spec, root: Item, report: Report) -> None:
    """An absent tensor has no `DTYPE_` macro, so its variable can only come through the key."""
    keyed = {param.of for param in spec.params.values()}
    for variable in spec.dtypes:
        users = [tensor for tensor in spec.tensors if tensor.dtype == variable]
        if variable in keyed or any(tensor.presence != "optional" for tensor in users) or spec.backend == "pto":
            continue
        if variable in report.doubtful or not (root.wrote("compute") or _entry_mentions(root, variable)):
            continue
        hint = f"add `{variable}: {{kind: datatype}}` to `params`"
        if users:
            message = f"only optional tensors use `{variable}`, so it must be in the key"
            report.error(users[0].type.position, message, hint)
        elif not report.errors:
            report.error(spec.position("dtypes"), f"no tensor uses `{variable}`", f"remove it, or {hint}")


def _entry_mentions(root: Item, name: str) -> bool:
    return any(name in WORD.findall(root.value[key].node.words) for key in ("entry", "dispatch") if key in root.value)


def _check_param(spec: Spec, param: Param, report: Report) -> None:
    if param.kind == "key" and len(spec.params) > 1:
        hint = "remove the others, or make it a `uint`"
        report.error(param.position, "a `key` parameter is the only parameter of its entry", hint)
    if param.tensor is not None and param.tensor not in spec.inputs and param.tensor not in spec.outputs:
        report.unknown(param.position, "tensor", param.tensor, [*spec.inputs, *spec.outputs])
    if param.tensor is not None and param.kind == "format" and not param.native:
        hint = "list formats by name, as in `values: [ND, NCHW]`, or remove `tensor`"
        report.error(param.position, "a `format` with its own numbers cannot be bound to a tensor", hint)
