"""`ascendgen profile`."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from ascendgen.base.cann import SOCS
from ascendgen.base.dtypes import DType, find_dtype
from ascendgen.cli.shared import json_option, print_json
from ascendgen.cli.verify import auto_sync_option, libraries_option
from ascendgen.emit.operator import plan, render_plan
from ascendgen.project import find_specs, load_settings, write_atomically
from ascendgen.sim.backends import open_model
from ascendgen.spec import Spec, load_spec
from ascendgen.spec.attributes import attr_value
from ascendgen.spec.forms import Refusal
from ascendgen.spec.model import AttrValue, Case
from ascendgen.spec.yaml_reader import read_fragment
from ascendgen.verify.profile.measure import profile
from ascendgen.verify.profile.page import chrome_trace, page

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("path", metavar="SPEC", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--shape",
    "shapes",
    multiple=True,
    required=True,
    metavar="[INPUT=]N,N,...",
    help="An input's shape, or `null` for an absent one. Repeat it for each member of a list. The rest are inferred.",
)
@click.option("--dtype", "dtypes", multiple=True, metavar="[VARIABLE=]DTYPE", help="[default: the spec's first]")
@click.option("--attr", "attrs", multiple=True, metavar="NAME=VALUE", help="An attribute, written as in a spec.")
@click.option("--soc", type=click.Choice(SOCS), help="The chip.  [default: the spec's first]")
@auto_sync_option
@libraries_option
@click.option("--tiling", "shows_tiling", is_flag=True, help="Show the tiling data too, field by field.")
@click.option("--trace", "trace_path", type=_FILE, help="Write a Chrome trace to this file.")
@click.option("--html", "page_path", type=_FILE, help="Write a page with the pipe timeline and the buffer map.")
@json_option
def command(
    path: Path,
    shapes: tuple[str, ...],
    dtypes: tuple[str, ...],
    attrs: tuple[str, ...],
    soc: str | None,
    auto_sync: bool,
    libraries: tuple[Path, ...],
    shows_tiling: bool,
    trace_path: Path | None,
    page_path: Path | None,
    as_json: bool,
) -> None:
    """Run one call on the CPU model, and show its modelled time, its bound and what limits it."""
    settings = load_settings()
    spec = load_spec(path)
    case = Case(shapes=_shapes(spec, shapes), dtypes=dict(_dtypes(spec, dtypes)), attrs=dict(_attrs(spec, attrs)))
    planned = plan(spec)
    folder = os.path.join(settings.out, find_specs([path], settings)[0].folder)
    model = open_model(planned.table, render_plan(planned, settings.renderer), folder, libraries)
    result = profile(planned.table.spec, model, case, soc, auto_sync, with_tiling=shows_tiling or as_json)
    if trace_path:
        write_atomically(trace_path, chrome_trace(result).encode())
    if page_path:
        write_atomically(page_path, page(result).encode())
    if as_json:
        print_json(result.as_json())
    else:
        click.echo(result)


def _pairs(option: str, texts: Sequence[str], names: Collection[str]) -> Iterator[tuple[str, str]]:
    """A value with no name is for the first of `names`."""
    for text in texts:
        name, value = text.split("=", 1) if "=" in text else (next(iter(names), text), text)
        if name.strip() not in names:
            raise click.BadParameter(f"`{name}` is not one of: {', '.join(names) or 'none'}", param_hint=option)
        yield name.strip(), value.strip()


def _shapes(spec: Spec, texts: Sequence[str]) -> dict[str, Any]:
    shapes: dict[str, Any] = {}
    for name, text in _pairs("--shape", texts, spec.inputs):
        extents = re.findall(r"[^\s,x\[\]()]+", text)
        if text != "null" and not all(re.fullmatch(r"[0-9]{1,18}", extent) for extent in extents):
            raise click.BadParameter(f"`{text}` is not a shape such as 64,4096", param_hint="--shape")
        shape = None if text == "null" else tuple(map(int, extents))
        is_member = spec.inputs[name].presence == "list" and shape is not None
        shapes[name] = (*(shapes.get(name) or ()), shape) if is_member else shape
    return {name: None for name, tensor in spec.inputs.items() if tensor.presence == "optional"} | shapes


def _dtypes(spec: Spec, texts: Sequence[str]) -> Iterator[tuple[str, tuple[DType, ...]]]:
    for name, text in _pairs("--dtype", texts, spec.dtypes):
        if (dtype := find_dtype(text)) is None or dtype not in spec.dtypes[name]:
            choices = ", ".join(map(str, spec.dtypes[name]))
            raise click.BadParameter(f"`{name}` cannot be {text}; it is one of: {choices}", param_hint="--dtype")
        yield name, (dtype,)


def _attrs(spec: Spec, texts: Sequence[str]) -> Iterator[tuple[str, AttrValue]]:
    for name, text in _pairs("--attr", texts, spec.attrs):
        attr = spec.attrs[name]
        is_bare_list = attr.type.endswith("]") and not text.startswith("[")
        try:
            if (node := read_fragment(f"[{text}]" if is_bare_list else text)) is None:
                raise Refusal("it cannot be read", "write it as in a spec")
            yield name, attr_value(attr, node)
        except Refusal as refusal:
            raise click.BadParameter(f"`{name}`: {refusal.message}; {refusal.hint}", param_hint="--attr") from None
