"""The golden script and the table of cases for the vendor's test kit (ops-test-kit), in its kernel mode."""

from __future__ import annotations

import csv
import io
import json
import keyword
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ascendgen.emit.forms.launch.library import portable_document
from ascendgen.emit.renderer import Renderer
from ascendgen.project.mergeable.calls import Placed, Unsuited, Worked, inputs_of, outputs_of
from ascendgen.verify.evaluate import members_of

_CASES = 60
_COLUMNS = "testcase_name op_name input_shapes input_dtypes input_formats output_shapes output_dtypes output_formats"
_COLUMNS += " attributes input_data_ranges"


def render_golden(worked: Worked, renderer: Renderer) -> str:
    spec = worked.spec
    if spec.formula is None:
        raise Unsuited("the spec has no `compute`")
    arguments = {name: f"{name}_" if keyword.iskeyword(name) or name == "kwargs" else name for name in spec.inputs}
    read = {tensor.dtype for tensor in spec.inputs.values() if tensor.presence != "optional"}
    free = {y.dtype: place for place, y in enumerate(spec.outputs.values()) if y.dtype in spec.dtypes.keys() - read}
    document = {key: value for key, value in portable_document(spec).items() if key != "cases"}
    lines = [
        repr(f"{'{' if at == 0 else ','}{json.dumps({key: document[key]})[1:-1]}") for at, key in enumerate(document)
    ]
    # Blank lines mean something in Python's style, so this is not `renderer.file`.
    text = renderer.text("mergeable/golden.py.j2", spec=spec, arguments=arguments, free=free, lines=lines)
    return f"{renderer.head('#')}\n\n{text}"


def render_cases(worked: Worked, _: Renderer) -> str:
    spec, text = worked.spec, io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(_COLUMNS.split())
    for number, (_case, call, inputs) in enumerate(worked.first(_CASES)):
        row: list[object] = [f"{spec.name}_{number}", spec.name]
        for side in (inputs_of(spec, call), outputs_of(spec, call)):
            row.append(_cell(side, lambda each, member: tuple(each.shapes[member])))
            row += [_cell(side, lambda each, _: each.dtype.name), _cell(side, lambda each, _: each.format)]
        row.append({name: _plain(value) for name, value in call.attrs.items()})
        data = {name: members_of(tensor, inputs[name]) for name, tensor in spec.inputs.items()}
        row.append(_cell(inputs_of(spec, call), lambda each, member, d=data: _range(d[each.tensor.name][member])))
        table.writerow(row)
    return text.getvalue()


def _cell(side: Sequence[Placed], of_member: Callable[..., object]) -> tuple[object, ...]:
    """An absent tensor is None, and a list is a tuple of its members."""
    members = [(each, tuple(of_member(each, member) for member in range(len(each.shapes)))) for each in side]
    return tuple(found if each.tensor.presence == "list" else found[0] if found else None for each, found in members)


def _range(array: Any) -> tuple[float, float]:
    """The kit draws its own data, from where the spec's cases and ranges have put ours."""
    is_whole = array.dtype.kind in "iub"
    values = array.astype(object) if is_whole else (wide := array.astype(np.float64))[np.isfinite(wide)]
    if not values.size:
        return 0, 0
    low, high = (int(each) if is_whole else float(f"{each:.4g}") for each in (values.min(), values.max()))
    return low, high


def _plain(value: object) -> object:
    """The kit reads Python literals, and has no other spelling for infinity."""
    if isinstance(value, tuple):
        return list(map(_plain, value))
    if isinstance(value, float) and not np.isfinite(value):
        return _Unquoted(f"float('{value}')")
    return float(str(np.float32(value))) if isinstance(value, float) else value


class _Unquoted(str):
    def __repr__(self) -> str:
        return str(self)
