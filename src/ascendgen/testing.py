"""What the tests of a project in the form `torch` call."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from ascendgen.base.dtypes import DType
from ascendgen.emit.forms.launch.schema import argument_name
from ascendgen.formula.arrays import Array, from_memory, to_memory
from ascendgen.spec import Spec, load_spec
from ascendgen.verify.evaluate import Tensors, each_member, members_of
from ascendgen.verify.run.built import Sample, as_given, compare

__all__ = ["compare_with_formula"]


def compare_with_formula(path: str | os.PathLike[str], operator: Callable[..., Any], device: str, soc: str) -> int:
    """Calls `torch.ops.<package>.<name>` with the spec's cases and drawn ones, and judges it as `verify` would.

    Returns how many calls had an answer to compare with, and raises KernelError for a wrong one.
    """
    spec = load_spec(path)
    return compare(spec, soc, lambda samples: [_call(spec, operator, device, sample) for sample in samples])


def _call(spec: Spec, operator: Any, device: str, sample: Sample) -> Tensors:
    import torch

    def to_torch(array: Array, dtype: DType) -> torch.Tensor:
        is_packed = dtype.bits == 4
        shape = (*array.shape[:-1], array.shape[-1] // 2) if is_packed else array.shape
        tensor = torch.empty(shape, dtype=torch.uint8 if is_packed else getattr(torch, dtype.name))
        tensor.reshape(-1).view(torch.uint8).numpy()[:] = to_memory(array)
        return tensor.to(device)

    def to_numpy(tensor: torch.Tensor, dtype: DType) -> Array:
        shape = (*tensor.shape[:-1], tensor.shape[-1] * 2) if dtype.bits == 4 else tuple(tensor.shape)
        return from_memory(tensor.cpu().reshape(-1).view(torch.uint8).numpy(), dtype, shape)

    dtypes = sample.call.dtypes
    given = {
        name: each_member(tensor, sample.inputs[name], lambda array, t=tensor: to_torch(array, t.dtype_in(dtypes)))
        for name, tensor in spec.inputs.items()
    }
    named = [each.name for each in operator.default._schema.arguments if each.name in dtypes]
    keywords = given | dict(sample.call.attrs) | {name: getattr(torch, dtypes[name].name) for name in named}
    result = operator(**{argument_name(name): value for name, value in keywords.items()})
    new = [name for name in spec.outputs if name not in spec.inputs]
    given |= dict(zip(new, [result] if len(new) == 1 else result or (), strict=True))
    return {
        name: as_given(
            spec, name, [to_numpy(each, tensor.dtype_in(dtypes)) for each in members_of(tensor, given[name])]
        )
        for name, tensor in spec.outputs.items()
    }
