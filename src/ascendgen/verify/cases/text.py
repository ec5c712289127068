"""A case as one line of YAML, ready to paste under `cases`."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from ascendgen.base.dtypes import DType
from ascendgen.spec.model import Case, Range, Spec
from ascendgen.verify.evaluate import Tensors, members_of, shapes_of

MAX_LITERAL_ELEMENTS = 64


def case_text(spec: Spec, case: Case, inputs: Tensors | None = None) -> str:
    """Small `inputs` are written out. Larger ones give their shapes, and the ranges of their finite values."""
    parts: dict[str, Any] = {
        "dtypes": {name: dtypes[0] if len(dtypes) == 1 else dtypes for name, dtypes in case.dtypes.items()},
        "attrs": {**case.attrs, **case.params},
        "shapes": case.shapes,
        "inputs": case.inputs,
        "ranges": {name: _range(each) for name, each in case.ranges.items()},
    }
    if inputs is not None:
        members = {name: members_of(spec.inputs[name], value) for name, value in inputs.items()}
        sizes = [member.size for each in members.values() for member in each]
        if sum(sizes) <= MAX_LITERAL_ELEMENTS and 0 not in sizes:
            parts |= {"shapes": {}, "inputs": inputs, "ranges": {}}
        else:
            spans = {name: span for name, span in _spans(members) if name not in spec.ranges}
            parts |= {"shapes": shapes_of(spec, inputs), "inputs": {}, "ranges": spans | parts["ranges"]}
    return _flow({key: value for key, value in parts.items() if value})


def _range(declared: Range) -> Any:
    ends = [end.text for end in (declared.low, declared.high) if end]
    rest: dict[str, Any] = {
        "unique": declared.unique,
        "sorted": declared.sorted,
        "sum": declared.sum and declared.sum.text,
    }
    rest = {key: value for key, value in rest.items() if value} | (
        {} if declared.axis is None else {"axis": declared.axis}
    )
    return ({"range": ends} if ends else {}) | rest if rest else ends


def _spans(members: Mapping[str, list[Any]]) -> list[tuple[str, list[Any]]]:
    values = {name: np.concatenate([member.ravel() for member in each]) for name, each in members.items() if each}
    finite = {name: each[np.isfinite(each)] for name, each in values.items() if each.dtype.kind != "b"}
    return [(name, [each.min(), each.max()]) for name, each in finite.items() if each.size]


def _flow(value: Any) -> str:
    if isinstance(value, DType):
        return value.name
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_flow(member)}" for key, member in value.items()) + "}"
    if isinstance(value, (tuple, list)) or np.ndim(value):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, (np.ndarray, np.generic)):
        return show(np.asarray(value)[()]).lower()
    return repr(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def show(number: Any) -> str:
    """With just the digits that tell it from its neighbours in its dtype."""
    return str(number if number.dtype.kind in "iubf" and number.dtype.name != "bfloat16" else np.float32(number))
