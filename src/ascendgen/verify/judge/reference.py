"""Runs a spec's `reference`. This is the only place where a user's code is run."""

from __future__ import annotations

import functools
import inspect
import runpy
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ascendgen.base.errors import SpecError
from ascendgen.formula import arrays
from ascendgen.formula.arrays import Array
from ascendgen.spec.model import Reference, Spec
from ascendgen.verify.binding import Call
from ascendgen.verify.evaluate import Tensors, each_member


def run_reference(spec: Spec, call: Call, inputs: Tensors, *, widen: bool) -> dict[str, Any]:
    """The outputs that it gives, in their dtypes. With `widen`, it gets floats as float64. Raises SpecError."""
    reference = spec.reference
    assert reference is not None

    def copy(array: Array) -> Array:
        return array.astype(np.float64 if widen and array.dtype.kind not in "iub" else array.dtype)

    tensors = {name: each_member(tensor, inputs.get(name), copy) for name, tensor in spec.inputs.items()}
    attrs = {name: list(value) if isinstance(value, tuple) else value for name, value in call.attrs.items()}
    try:
        function = _load(reference, reference.file.stat().st_mtime_ns)
        with np.errstate(all="ignore"):
            result = _invoke(function, tensors, attrs, call.params)
        return _outputs(spec, call, result)
    except SpecError:
        raise
    except (Exception, SystemExit) as error:
        frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename == str(reference.file)]
        place = f" at {reference.file.name}:{frames[-1].lineno}" if frames else ""
        message = f"the reference failed{place}: {type(error).__name__}: {error}"
        hint = f"it is called as {reference.function}({', '.join([*tensors, *(f'{name}=...' for name in attrs)])})"
        raise SpecError.at(reference.position, message, hint) from None


@functools.lru_cache(maxsize=64)
def _load(reference: Reference, modified: int) -> Callable[..., Any]:
    function: Callable[..., Any] | None = runpy.run_path(str(reference.file)).get(reference.function)
    if not callable(function):
        raise SpecError.at(reference.position, f"{reference.file.name} has no function `{reference.function}`")
    return function


def _invoke(function: Callable[..., Any], tensors: Tensors, attrs: Mapping[str, Any], params: Mapping[str, int]) -> Any:
    """Inputs go in order, unless it names them all. Attributes and parameters go by name, if it takes them."""
    accepted = inspect.signature(function).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in accepted.values())
    keywords = {name: value for name, value in attrs.items() if takes_any or name in accepted}
    keywords |= {name: value for name, value in params.items() if name in accepted}
    if all(name in accepted and accepted[name].kind is not inspect.Parameter.POSITIONAL_ONLY for name in tensors):
        return function(**tensors, **keywords)
    return function(*tensors.values(), **keywords)


def _outputs(spec: Spec, call: Call, result: Any) -> dict[str, Any]:
    names = list(spec.outputs)
    if not isinstance(result, Mapping):
        wrapped = isinstance(result, (tuple, list)) and (len(names) > 1 or spec.outputs[names[0]].presence != "list")
        values = list(result) if wrapped else [result]
        result = dict(zip(names, values, strict=True)) if len(values) == len(names) else {}
    if any(result.get(name) is None for name in names):
        raise ValueError(f"it must return {', '.join(names)}, in that order or in a dict")
    return {
        name: each_member(tensor, result[name], lambda x, t=tensor: arrays.cast(np.asarray(x), t.dtype_in(call.dtypes)))
        for name, tensor in spec.outputs.items()
    }
