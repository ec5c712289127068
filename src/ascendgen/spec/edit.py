"""Adds a dtype to the text of a spec. Every other byte stays as it was."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.base.errors import SpecError
from ascendgen.spec.forms import Item
from ascendgen.spec.load import read_root
from ascendgen.spec.nodes import Node
from ascendgen.spec.report import Report, listed, suggest
from ascendgen.spec.signature import DEFAULT_SOCS, dtype_groups
from ascendgen.spec.yaml_reader import decode, read_yaml


class Edit(NamedTuple):
    data: bytes  # the whole file; as it was, if the spec had the dtype already
    variable: str
    line: int


def with_dtype(data: bytes, path: str, dtype: DType, variable: str | None = None, socs: Collection[str] = ()) -> Edit:
    """Appends `dtype` to `variable`, in the group for exactly `socs` or else in the one for the most chips.

    Raises SpecError if that is no single place. The result is not checked.
    """
    report = Report()
    root = read_root(read_yaml(data, path, report), report)
    report.raise_errors()
    groups = dtype_groups(root)
    variable = _variable(root, groups, dtype, variable)
    lists = [group.value[variable] for group in _groups_for(root, groups, socs) if variable in group.value]
    for present in (member for each in lists for member in each.value if member.value == dtype):
        return Edit(data, variable, present.position.line)
    if len(lists) > 1:
        lists = [each for each in lists if _has_kin(each, dtype)]
    if len(lists) != 1:
        hint = f"add a group for {dtype} by hand, with a dtype for each variable"
        raise SpecError.at(root.value["dtypes"].key.position, f"no one group is the place for {dtype}", hint)
    target = lists[0]
    if sum(item.node is target.node for group in groups for item in group.value.values()) > 1:
        hint = "write the list out for each, or add the dtype to it by hand"
        raise SpecError.at(target.position, f"`{variable}` shares this list with another variable or group", hint)
    text, line = _append(target.node, dtype.name)
    return Edit(decode(data, path).encode(text), variable, line)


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
    if wanted is not None or len(names) == 1:
        return wanted or names[0]
    akin = {name for name, item in lists if _has_kin(item, dtype)}
    if len(akin) != 1:
        message = f"{dtype} could go to any of {listed(names)}"
        raise SpecError.at(position, message, f"say which, as in `--var {names[0]}`")
    return akin.pop()


def _has_kin(options: Item, dtype: DType) -> bool:
    """Whether a list has a float, for a float, or an integer, for an integer."""
    others = [member.value for member in options.value if isinstance(member.value, DType)]
    return any((other.is_float, other.is_integer) == (dtype.is_float, dtype.is_integer) for other in others)


def _groups_for(root: Item, groups: list[Item], socs: Collection[str]) -> list[Item]:
    chips = [set(group.values("socs") or root.values("socs") or DEFAULT_SOCS) for group in groups]
    wanted = set(socs) or max(chips, key=len)
    if not socs and any(not each <= wanted for each in chips):
        message = "each group of `dtypes` is for only some of the chips"
        raise SpecError.at(root.value["dtypes"].key.position, message, "say which group with `--soc`")
    found = [group for group, each in zip(groups, chips, strict=True) if each == wanted]
    if not found:
        hint = f"make `dtypes` a list of groups, and add one with the dtype and `socs: [{listed(socs)}]`"
        raise SpecError.at(root.value["dtypes"].key.position, f"no group is for exactly {listed(socs)}", hint)
    return found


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
