"""What changed between two releases of an operator. Variants are matched by what they mean, never by their place."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from ascendgen.base.errors import Position
from ascendgen.spec.model import Attr, Combination, Spec, Tensor
from ascendgen.variants.listing import Key, Shown, list_keys, spell
from ascendgen.variants.proof import Table

Kind = Literal["added", "removed", "moved", "signature", "layout", "kernel", "override", "kept", "unbuilt"]
_BREAKING = ("removed", "moved", "signature", "override", "unbuilt")


class Difference(NamedTuple):
    kind: Kind
    message: str
    position: Position
    old_key: int | None = None
    new_key: int | None = None

    @property
    def is_breaking(self) -> bool:
        """Whether binaries or callers that were built against the old release stop working, or may."""
        return self.kind in _BREAKING


class Column(NamedTuple):
    """One signature of the op definition, on one chip."""

    soc: str
    tensors: Mapping[str, str]  # each one's dtype, and its format if that is not ND


class Argument(NamedTuple):
    declared: str
    is_optional: bool = False


class Release(NamedTuple):
    """All that is compared, as plain data."""

    op: str
    signature: Mapping[str, Sequence[Argument]]  # by the spec's key
    params: Sequence[str]
    keys: Sequence[Key]
    columns: Sequence[Column]
    layout: Sequence[str]  # the tiling struct, and the declarations of its members
    positions: Mapping[str, Position]

    def position(self, key: str) -> Position:
        return self.positions.get(key) or self.positions["op"]


def summarise(table: Table, files: Mapping[str, str]) -> Release:
    """`files` are the generated ones."""
    spec = table.spec
    signature = {
        "op": [Argument(spec.op)],
        "name": [Argument(spec.name)],
        "backend": [Argument(spec.backend)],
        "inputs": [Argument(_tensor(each), each.presence == "optional") for each in spec.inputs.values()],
        "outputs": [Argument(_tensor(each)) for each in spec.outputs.values()],
        "attrs": [Argument(_attr(each), not each.required) for each in spec.attrs.values()],
    }
    columns = [_column(spec, combination, soc) for combination in spec.combinations for soc in combination.socs]
    return Release(
        spec.op, signature, list(spec.params), list_keys(table), columns, _layout(spec, files), dict(spec.positions)
    )


def _tensor(tensor: Tensor) -> str:
    return tensor.name if tensor.presence == "required" else f"{tensor.presence} {tensor.name}"


def _attr(attr: Attr) -> str:
    declared = f"{attr.name}: {attr.type if attr.length is None else attr.type.replace('[]', f'[{attr.length}]', 1)}"
    if attr.default is None:
        return declared if attr.required else f"optional {declared}"
    return f"{declared} = {list(attr.default) if isinstance(attr.default, tuple) else attr.default!r}"


def _column(spec: Spec, combination: Combination, soc: str) -> Column:
    tensors = {}
    for tensor in spec.tensors:
        dtype, layout = tensor.dtype_in(combination.dtypes), tensor.format_in(combination)
        tensors[tensor.name] = str(dtype) if layout == "ND" else f"{dtype} {layout}"
    return Column(soc, tensors)


def _layout(spec: Spec, files: Mapping[str, str]) -> list[str]:
    """Read from the generated header, since the spec of a generated kernel does not list its fields."""
    lines = [line.partition("//")[0].strip() for line in files.get(f"op_kernel/{spec.tiling.header}", "").splitlines()]
    return [f"struct {spec.tiling.struct}", *(line[:-1] for line in lines if line.endswith(";") and line != "};")]


def gains_dtypes(old: Release, new: Release) -> bool:
    return any(difference.kind == "added" for difference in _compare_dtypes(old, new))


def without(release: Release, spec: Spec, combination: Combination, old: Release) -> Release:
    """`release`, which is of `spec`, less a combination that `old` lacks and the new keys that serve it."""
    columns = [_column(spec, combination, soc) for soc in combination.socs]
    dtypes = {name: str(combination.dtypes[param.of]) for name, param in spec.params.items() if param.of}
    known = [key["params"] for key in old.keys]
    keys = [
        key for key in release.keys if not dtypes or key["params"] in known or dtypes.items() - key["params"].items()
    ]
    return release._replace(
        columns=[column for column in release.columns if column not in columns] or columns, keys=keys
    )


def compare(old: Release | None, new: Release | None, form: str = "ops") -> list[Difference]:
    """None is an operator that is not in that release. Breaking differences come first."""
    if old is None or new is None:
        only = old or new
        assert only is not None
        kind: Kind = "removed" if old else "added"
        return [Difference(kind, f"the operator, with all its keys ({len(only.keys)})", only.position("op"))]
    has_instances = [Argument("pto")] in (old.signature["backend"], new.signature["backend"])
    # Where a function takes more after these arguments, and by position, a new one shifts the rest.
    open_ended = {"attrs"} if form == "direct" or (form == "torch" and old.signature["attrs"]) else {"attrs", "inputs"}
    differences = list(_compare_signatures(old, new, () if has_instances else open_ended))
    differences += _compare_instances(old, new) if has_instances else _compare_keys(old, new)
    differences += _compare_dtypes(old, new)
    differences += _compare_layouts(old, new)
    return sorted(differences, key=lambda difference: not difference.is_breaking)


def _compare_signatures(old: Release, new: Release, open_ended: Collection[str]) -> Iterator[Difference]:
    for key, now in new.signature.items():
        before = old.signature[key]
        appended = now[len(before) :]
        if key in open_ended and now[: len(before)] == before and all(each.is_optional for each in appended):
            for each in appended:
                yield Difference("added", f"{key}: {each.declared}, which callers may leave out", new.position(key))
        elif now != before:
            was, is_now = (", ".join(each.declared for each in side) for side in (before, now))
            yield Difference("signature", f"{key}: ({was}) is now ({is_now})", new.position(key))


def _compare_keys(old: Release, new: Release) -> Iterator[Difference]:
    shared = _shared_params(old, new)
    successors: dict[tuple[Shown, ...], dict[int, Key]] = {}
    for key in new.keys:
        successors.setdefault(tuple(key["params"][name] for name in shared.values()), {})[key["key"]] = key
    position = new.position("params")
    matched = set()
    for before in old.keys:
        number, what = before["key"], spell(before["params"]) or "the only variant"
        candidates = successors.get(tuple(before["params"][name] for name in shared))
        if not candidates:
            yield Difference("removed", f"key {number} ({what})", position, number)
            continue
        after = candidates.get(number) or next(iter(candidates.values()))
        matched.add(after["key"])
        if after["key"] != number:
            yield Difference("moved", f"{what}: key {number} is now {after['key']}", position, number, after["key"])
        if _runs(before) != _runs(after):
            message = f"{what}: ran {_runs(before)}, now runs {_runs(after)}"
            yield Difference("kernel", message, new.position("dispatch"), number, after["key"])
    for key in new.keys:
        if key["key"] not in matched:
            yield Difference("added", f"key {key['key']} ({spell(key['params'])})", position, None, key["key"])


def _compare_instances(old: Release, new: Release) -> Iterator[Difference]:
    """Callers link to PTO's launchers by name, so their order means nothing."""
    before, after = ({key["kernel"] for key in release.keys} for release in (old, new))
    for kernel in sorted(before ^ after):
        yield Difference("removed" if kernel in before else "added", kernel, new.position("instances"))


def _runs(key: Key) -> str:
    return f"{key['kernel']} as {key['kernel_type']}" if key["kernel_type"] else key["kernel"]


def _shared_params(old: Release, new: Release) -> dict[str, str]:
    """The new name of each old parameter. One that gave its place to a newcomer was renamed."""
    pairs = zip(old.params, new.params, strict=False)
    renamed = {before: after for before, after in pairs if before not in new.params and after not in old.params}
    return {name: name for name in old.params if name in new.params} | renamed


def _compare_layouts(old: Release, new: Release) -> Iterator[Difference]:
    if old.layout == new.layout:
        return
    before, after = Counter(old.layout), Counter(new.layout)
    parts = [
        f"{verb} {', '.join(which)}" for verb, which in (("loses", before - after), ("gains", after - before)) if which
    ]
    message = f"the tiling data {' and '.join(parts) or 'has its fields in another order'}"
    yield Difference("layout", message, new.position("tiling"))


def _compare_dtypes(old: Release, new: Release) -> Iterator[Difference]:
    """On the tensors that both have; any others are a change of signature."""
    shared = [name for name in old.columns[0].tensors if name in new.columns[0].tensors]
    before, after = ({(_dtypes(column, shared), column.soc) for column in each.columns} for each in (old, new))
    socs: dict[tuple[Kind, str], list[str]] = {}
    for dtypes, soc in sorted(before ^ after):
        socs.setdefault(("removed" if (dtypes, soc) in before else "added", dtypes), []).append(soc)
    for (kind, dtypes), names in socs.items():
        yield Difference(kind, f"{dtypes} on {', '.join(names)}", new.position("dtypes"))


def _dtypes(column: Column, names: Sequence[str]) -> str:
    distinct = {column.tensors[name] for name in names}
    return distinct.pop() if len(distinct) == 1 else ", ".join(f"{name}: {column.tensors[name]}" for name in names)
