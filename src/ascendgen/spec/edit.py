"""Adds a dtype to the text of a spec. Every other byte stays as it was."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.base.errors import SpecError
from ascendgen.spec.forms import Item
from ascendgen.spec.load import read_root
from ascendgen.spec.nodes import Node
from ascendgen.spec.report import WORD, Report, listed, suggest
from ascendgen.spec.signature import DEFAULT_SOCS, dtype_groups
from ascendgen.spec.yaml_reader import decode, read_yaml


class Edit(NamedTuple):
    data: bytes  # the whole file; as it was, if the spec had the dtype already
    variables: tuple[str, ...]  # those that take the dtype
    line: int


Group = Mapping[str, Sequence[object]]


def with_dtype(
    data: bytes,
    path: str,
    dtype: DType,
    variable: str | None = None,
    socs: Collection[str] = (),
    like: DType | None = None,
) -> Edit:
    """Appends `dtype` to `variable`, in the group for exactly `socs` or else in the one for the most chips.

    Where no group is for `socs`, one is added. With `like`, each group that has that dtype is copied for the new one.
    Raises SpecError if there is no single place. The result is not checked.
    """
    report = Report()
    root = read_root(read_yaml(data, path, report), report)
    report.raise_errors()
    groups = dtype_groups(root)
    if unknown := [soc for soc in socs if soc not in _chips(root, root)]:
        hint = "add it to `socs` first, or name the spec of the entry that is built for it"
        raise SpecError.at((root.child("socs") or root).position, f"this spec is not for {listed(unknown)}", hint)
    if like is not None and groups:
        names = [_variable(root, groups, dtype, variable)] if variable else None
        return _with_copies(data, path, root, dtype, like, names, socs)
    variable = _variable(root, groups, dtype, variable)
    own = _groups_for(root, groups, socs)
    lists = [group.value[variable] for group in own or _sharing(root, groups, socs) if variable in group.value]
    if present := _having(root, groups, variable, dtype, socs or (_chips(root, own[0]) if own else ())):
        return Edit(data, (variable,), present.position.line)
    if len(lists) > 1 and len(_plain(groups[0])) == 1:
        lists = ([each for each in lists if _has_kin(each, dtype)] or lists)[-1:]
    elif len(lists) > 1 and len(akin := [each for each in lists if _has_kin(each, dtype)]) == 1:
        lists = akin
    elif len(lists) > 1 and _goes_with_all(root, own or _sharing(root, groups, socs), variable):
        chips = socs or _chips(root, own[0])
        return _with_copies(data, path, root, dtype, lists[0].value[0].value, [variable], chips)
    if len(lists) != 1:
        hint = "name a dtype whose signatures it should have, as in `--like float16`, or add a group by hand"
        raise SpecError.at(root.value["dtypes"].key.position, f"no one group is the place for {dtype}", hint)
    if not own:
        model = next(group for group in groups if group.child(variable) is lists[0])
        text, line = _add_groups(root, [{**_plain(model), variable: [dtype], "socs": list(socs)}])
        return Edit(decode(data, path).encode(text), (variable,), line)
    target = lists[0]
    if sum(item.node is target.node for group in groups for item in group.value.values()) > 1:
        hint = "write the list out for each, or add the dtype to it by hand"
        raise SpecError.at(target.position, f"`{variable}` shares this list with another variable or group", hint)
    text, line = _append(target.node, dtype.name)
    return Edit(decode(data, path).encode(text), (variable,), line)


def _with_copies(
    data: bytes, path: str, root: Item, dtype: DType, like: DType, names: list[str] | None, socs: Collection[str]
) -> Edit:
    groups, copies, changed = dtype_groups(root), list[Group](), dict[str, None]()
    for group in _sharing(root, groups, socs):
        plain = _plain(group)
        if alike := [name for name in names or plain if like in plain.get(name, ())]:
            changed |= dict.fromkeys(alike)
            chips = [soc for soc in _chips(root, group) if not socs or soc in socs]
            copy = {**plain, **{name: [dtype] for name in alike}}
            if not _is_covered(root, groups, copy, chips):
                copies.append(copy if set(chips) == set(_chips(root, root)) else {**copy, "socs": chips})
    position = root.value["dtypes"].key.position
    if not changed:
        raise SpecError.at(position, f"no signature has {like}", "give `--like` a dtype that these chips take")
    if not copies:
        return Edit(data, tuple(changed), position.line)
    text, line = _add_groups(root, copies)
    return Edit(decode(data, path).encode(text), tuple(changed), line)


def _goes_with_all(root: Item, groups: list[Item], variable: str) -> bool:
    """Whether each of the variable's dtypes is combined with the same values of the others, on the same chips."""
    partners: dict[object, set[object]] = {}
    for group in groups:
        others = sorted((name, values) for name, values in _plain(group).items() if name != variable)
        for dtype in group.values(variable):
            partners.setdefault(dtype, set()).update(product(_chips(root, group), *(values for _, values in others)))
    return len({frozenset(each) for each in partners.values()}) == 1


def _plain(group: Item) -> dict[str, Sequence[object]]:
    return {name: group.values(name) for name in group.value if name != "socs"}


def _chips(root: Item, group: Item) -> tuple[str, ...]:
    return group.values("socs") or root.values("socs") or DEFAULT_SOCS


def _sharing(root: Item, groups: list[Item], socs: Collection[str]) -> list[Item]:
    return [group for group in groups if not socs or not set(socs).isdisjoint(_chips(root, group))]


def _is_covered(root: Item, groups: list[Item], wanted: Group, socs: Collection[str]) -> bool:
    covering = [group for group in groups if all(set(wanted[name]) <= set(group.values(name)) for name in wanted)]
    return set(socs) <= {soc for group in covering for soc in _chips(root, group)}


def _having(root: Item, groups: list[Item], variable: str, dtype: DType, socs: Collection[str]) -> Item | None:
    """The dtype in one of the variable's lists, if each of the chips has it."""
    members = (each for group in _sharing(root, groups, socs) for each in group.items(variable) if each.value == dtype)
    return next(members, None) if _is_covered(root, groups, {variable: [dtype]}, socs) else None


def _variable(root: Item, groups: list[Item], dtype: DType, wanted: str | None) -> str:
    lists: list[tuple[str, Item]] = [
        (name, item) for group in groups for name, item in group.value.items() if name != "socs"
    ]
    names = list(dict.fromkeys(name for name, item in lists if isinstance(item.value[0].value, DType)))
    if not names:
        hint = "declare one, as in `dtypes: {T: [float32]}`, and use it in the tensors' declarations"
        raise SpecError.at(root.position, "the spec has no dtype variable", hint)
    position = root.value["dtypes"].key.position
    if wanted is not None and wanted not in names:
        raise SpecError.at(position, f"the spec has no dtype variable `{wanted}`", suggest(wanted, names))
    akin = {name for name, item in lists if _has_kin(item, dtype)}
    first = next(iter(root.entries("inputs").values()), None)
    if wanted is None and len(names) == 1 and not akin and first and names[0] not in WORD.findall(first.node.words):
        message = f"the only variable, {names[0]}, has nothing like {dtype}, and is not the dtype of `{first.key.text}`"
        hint = f"give the tensors that should take it a variable, or pass `--var {names[0]}`"
        raise SpecError.at(position, message, hint)
    if wanted is not None or len(names) == 1:
        return wanted or names[0]
    if len(akin) != 1:
        message = f"{dtype} could go to any of {listed(names)}"
        raise SpecError.at(position, message, f"say which, as in `--var {names[0]}`")
    return akin.pop()


def _has_kin(options: Item, dtype: DType) -> bool:
    """Whether a list has a float, for a float, or an integer, for an integer."""
    others = [member.value for member in options.value if isinstance(member.value, DType)]
    return any((other.is_float, other.is_integer) == (dtype.is_float, dtype.is_integer) for other in others)


def _groups_for(root: Item, groups: list[Item], socs: Collection[str]) -> list[Item]:
    chips = [set(_chips(root, group)) for group in groups]
    wanted = set(socs) or max(chips, key=len)
    if not socs and any(not each <= wanted for each in chips):
        message = "each group of `dtypes` is for only some of the chips"
        raise SpecError.at(root.value["dtypes"].key.position, message, "say which chips with `--soc`")
    return [group for group, each in zip(groups, chips, strict=True) if each == wanted]


def _add_groups(root: Item, groups: Sequence[Group]) -> tuple[str, int]:
    """The file's text with more groups at the end of `dtypes`, and the line of the first."""
    node = root.value["dtypes"].node
    file, text = node.file, node.file.text
    written = [
        "{" + ", ".join(f"{name}: [{', '.join(map(str, values))}]" for name, values in group.items()) + "}"
        for group in groups
    ]
    last = _last(node.content[-1] if isinstance(node.content, list) else node)
    start, end, line = file.offset(node.start), file.offset(last.end), last.end[0]
    if not file.offset(root.value["dtypes"].key.end) <= start < end or text[start] == "&" or last.style in ("|", ">"):
        raise SpecError.at(node.position, "`dtypes` is not written out here", f"add the group `{written[0]}` by hand")
    if node.style and isinstance(node.content, list):
        return f"{text[:end]}, {', '.join(written)}{text[end:]}", line + 1
    if node.style:
        return f"{text[:start]}[{text[start:end]}, {', '.join(written)}]{text[end:]}", line + 1
    end = file.offset((line, len(file.lines[line])))
    line_break = re.findall("\r\n|\r|\n", text[: end + 2])[-1]
    first = file.lines[node.start[0]]
    indent, present = " " * (len(first) - len(first.lstrip())), text[start:end]
    if isinstance(node.content, dict):
        present = "- " + re.sub(r"(\r\n|\r|\n)(?=[^\r\n])", r"\1  ", present)
    added = "".join(f"{line_break}{indent}- {each}" for each in written)
    return f"{text[:start]}{present}{added}{text[end:]}", line + 2


def _last(node: Node) -> Node:
    """The last value that is written in a block, whose own end lies beyond any comments that follow."""
    if node.style or isinstance(node.content, str):
        return node
    members = node.content if isinstance(node.content, list) else [pair.value for pair in node.content.values()]
    return _last(max(members, key=lambda member: member.start))


def _append(node: Node, word: str) -> tuple[str, int]:
    """The file's text with `word` at the end of a list, and the line that it is on."""
    file, text = node.file, node.file.text
    last = node.content[-1] if isinstance(node.content, list) else node
    start, end = file.offset(last.start), file.offset(last.end)
    line = last.end[0]
    if not file.offset(node.start) <= start < file.offset(node.end) or last.style in ("|", ">"):
        raise SpecError.at(node.position, "this list does not end in a plain dtype", f"add {word} to it by hand")
    word = last.style + word + last.style
    if last is node:
        return f"{text[:start]}[{text[start:end]}, {word}]{text[end:]}", line + 1
    if node.style == "[":
        return f"{text[:end]}, {word}{text[end:]}", line + 1
    line_end = file.offset((line, len(file.lines[line])))
    line_break = re.findall("\r\n|\r|\n", text[: line_end + 2])[-1]
    indent = " " * file.lines[line].index("-")
    return f"{text[:line_end]}{line_break}{indent}- {word}{text[line_end:]}", line + 2
