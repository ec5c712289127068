"""`entry`, `dispatch` and `tiling`: what the entry point needs to call hand-written classes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from ascendgen.base.dtypes import DTYPES, find_dtype
from ascendgen.spec import scalars
from ascendgen.spec.forms import Item, convert
from ascendgen.spec.model import Entry, Field, Rule, Tensor, Tiling
from ascendgen.spec.names import Namespace, cpp_name, declarable_name, local_name
from ascendgen.spec.report import Report, listed, quoted, suggest

_ACTIONS = ("kernel", "code", "dispatch", "empty")
_FIELD_TYPE = re.compile(r"([A-Za-z_][\w:]*)\s*((?:\[\s*[1-9][0-9]{0,6}\s*\]\s*)*)", re.ASCII)
_C_TYPES = {"int": "int32", "unsigned": "uint32", "size_t": "uint64"}
_FIELD_DTYPES = [
    name
    for name, dtype in DTYPES.items()
    if dtype.kind != "opaque" and not dtype.is_narrow and name not in ("float16", "bfloat16")
]


def read_entry(root: Item, name: str, tensors: Sequence[Tensor], names: Namespace, report: Report) -> Entry:
    item = root.child("entry") or Item({}, root.node)
    header = item.child("key_header")
    path, borrowed, preamble = item.get("key_header"), None, ""
    if header is not None and isinstance(header.value, dict):
        path, borrowed, preamble = header.get("path"), header.get("use"), header.get("preamble", "")
        if borrowed and len(header.value) > 1:
            report.error(header.position, "a borrowed key header is not generated", "give `use` alone")
    if namespace := item.child("namespace"):
        convert(namespace.node, declarable_name, report)
    args = _args(item, tensors, names, report)
    counted = item.intact("args") and all(root.wrote(key) and root.intact(key) for key in ("inputs", "outputs"))
    if counted and len(args) - len(tensors) not in (0, 2, 3):
        message = f"`args` has {len(args)} names, and the operator has {len(tensors)} tensors"
        report.error(item.value["args"].position, message, f"name each of: {listed(each.name for each in tensors)}")
    return Entry(
        file=item.get("file", f"{name}.cpp"),
        key_header=borrowed or path or f"{name}_tiling_key.h",
        args=args[: len(tensors)],
        borrows_key_header=borrowed is not None,
        includes=item.values("includes"),
        using=item.values("using"),
        namespace=item.get("namespace"),
        kernel_type=item.get("kernel_type"),
        setup=item.get("setup", ""),
        position=item.position,
        trailing_args=args[len(tensors) :] or ("workspace", "tiling"),
        before_includes=item.get("before_includes", ""),
        before=item.get("before", ""),
        after=item.get("after", ""),
        key_preamble=preamble,
        macros=item.get("macros", False),
    )


def _args(entry: Item, tensors: Sequence[Tensor], names: Namespace, report: Report) -> tuple[str, ...]:
    given = entry.child("args")
    if given is None:
        return tuple(_default_args(tensors, names))
    args: tuple[str, ...] = entry.values("args")
    seen = set()
    for item in given.value:
        convert(item.node, local_name if len(args) == len(tensors) else cpp_name, report)
        if item.value in seen:
            report.error(item.position, f"`args` has `{item.value}` twice", "give each argument its own name")
        elif (other := names.declared.get(item.value)) and other.role in ("a parameter", "a dtype variable"):
            report.error(item.position, f"`{item.value}` is already {other.role}", "rename the argument")
        seen.add(item.value)
    return args


def _default_args(tensors: Sequence[Tensor], names: Namespace) -> Iterator[str]:
    """A tensor that is updated in place is two arguments. The vendor calls the second `<name>_ref`."""
    taken: set[str] = set()
    for tensor in tensors:
        name = tensor.name
        while name in taken or (name != tensor.name and name in names.declared):
            name += "_ref"
        taken.add(name)
        yield name


def read_rules(parent: Item, report: Report) -> tuple[Rule, ...]:
    return tuple(_rule(item, report) for item in parent.items("dispatch"))


def _rule(item: Item, report: Report) -> Rule:
    actions = [action for action in _ACTIONS if item.wrote(action)]
    if len(actions) > 1:
        report.error(item.position, f"this rule has both `{actions[0]}` and `{actions[1]}`", "keep one of them")
    elif not actions and not item.damaged:
        report.error(item.position, "this rule does not say what to run", f"give it one of: {listed(_ACTIONS)}")
    for key in ("construct", "calls"):
        if actions and "kernel" not in actions and (child := item.child(key)):
            report.error(child.key.position, f"`{key}` needs a `kernel` in the same rule", "remove it, or add one")
    when = item.child("when")
    return Rule(
        when=when.source if when and when.value != "else" else None,
        setup=item.get("setup", ""),
        kernel=item.get("kernel"),
        construct=item.get("construct", ""),
        calls=tuple(_calls(item, report)) if item.child("calls") else None,
        code=item.get("code"),
        dispatch=read_rules(item, report),
        empty=item.get("empty"),
        position=item.position,
    )


def _calls(rule: Item, report: Report) -> Iterator[str]:
    """One call a line, or over several while its parentheses are open."""
    for item in rule.items("calls"):
        parts: list[str] = []
        depth = 0
        for line in item.value.split("\n"):
            parts.append(line.strip())
            depth += line.count("(") - line.count(")")
            if depth == 0:
                call = " ".join(parts).rstrip("; ")
                parts = []
                if re.fullmatch(r"[A-Za-z_][^(]*\(.*\)", call):
                    yield call
                elif call:
                    hint = "write one call a line, as in `Process()`; other C++ goes in `setup` or `code`"
                    report.error(item.position, f"{quoted(call)} is not a call of a method", hint)
        if parts:
            report.error(item.position, f"the parentheses of {quoted(' '.join(parts))} do not match", "close them")


def read_tiling(root: Item, op: str, name: str, report: Report) -> Tiling:
    item = root.child("tiling") or Item({}, root.node)
    origins = [key for key in ("fields", "header", "style") if key in item.value]
    if len(origins) > 1:
        report.error(item.position, f"`tiling` has both `{origins[0]}` and `{origins[1]}`", "keep one of them")
    fields = tuple(field for entry in item.entries("fields").items() if (field := _field(*entry, report)))
    _check_generated_struct(item, fields, report)
    style: Literal["fields", "header", "included", "none"] = "included" if "struct" in item.value else "none"
    header = item.get("header")
    if header:
        style = "header"
    elif "fields" in item.value:
        style, header = "fields", item.get("file", f"{name}_tiling_data.h")
    blocks, workspace = item.child("blocks"), item.child("workspace")
    return Tiling(
        struct=item.get("struct", f"{op}TilingData"),
        style=item.get("style", style),
        fields=fields,
        header=header,
        blocks=blocks.source if blocks else None,
        workspace=workspace.source if workspace else None,
        position=item.position,
    )


def _field(name: str, item: Item, report: Report) -> Field | None:
    convert(item.key, cpp_name, report)
    source = item.source
    head, equals, tail = source.text.partition("=")
    match = _FIELD_TYPE.fullmatch(head.strip())
    spelled = match[1] if match else head.strip()
    dtype = find_dtype(_C_TYPES.get(spelled, spelled))
    is_struct = dtype is None and not spelled.islower()
    if match is None or not (is_struct or (dtype and dtype.name in _FIELD_DTYPES)):
        message = f"{quoted(head.strip())} is not a type for a tiling field"
        report.error(item.position, message, f"{suggest(spelled, _FIELD_DTYPES)}, an array of one, or a struct's name")
        report.doubt(name)
        return None
    value = source.part(len(source.text) - len(tail.lstrip())) if equals else None
    if value is not None and is_struct:
        report.error(value.position, "a struct cannot be given a value", "list its members as fields")
    extents = tuple(map(scalars.integer, re.findall("[0-9]+", match[2])))
    return Field(name, dtype.ctype if dtype else spelled, dtype, extents, value, item.key.position)


def _check_generated_struct(tiling: Item, fields: tuple[Field, ...], report: Report) -> None:
    if not tiling.wrote("fields"):
        for key in ("file", "blocks", "workspace"):
            if child := tiling.child(key):
                report.error(child.key.position, f"`{key}` needs `fields`", "list the fields, or remove it")
        return
    if struct := tiling.child("struct"):
        convert(struct.node, declarable_name, report)
    if not fields and tiling.intact("fields") and not tiling.entries("fields"):
        report.error(tiling.position, "`fields` is empty", "add one, as in `size: int64`")
    hint = "the host tiling function is generated from `blocks` and a value for every field"
    if tiling.wrote("blocks"):
        for field in fields:
            if field.value is None:
                report.error(field.position, f"the field `{field.name}` has no value", f"add `= EXPRESSION`: {hint}")
    elif not tiling.damaged and (tiling.wrote("workspace") or any(field.value for field in fields)):
        report.error(tiling.key.position, "`tiling` has values and no `blocks`", f"add `blocks: EXPRESSION`: {hint}")
