"""The calls that an operator's tests and example make."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.formula.host_values import Shape
from ascendgen.spec.model import Spec, Tensor
from ascendgen.verify.binding import Call
from ascendgen.verify.evaluate import members_of
from ascendgen.verify.run.built import Sample, samples


class Unsuited(Exception):
    """Why a file cannot be written for this operator."""


class Worked(NamedTuple):
    """`samples` take turns among the dtypes, so that any first few of them are varied."""

    spec: Spec
    soc: str
    samples: Sequence[Sample]

    def first(self, count: int) -> Sequence[Sample]:
        shaped = [each for each in self.samples if len(each.call.output_shapes) == len(self.spec.outputs)]
        if not shaped:
            raise Unsuited("the spec does not give every output a shape" if self.samples else "no call was found")
        return shaped[:count]


class Placed(NamedTuple):
    """An input or output in one call. It has no shape if it is absent, and one for each member if it is a list."""

    tensor: Tensor
    dtype: DType
    format: str
    shapes: Sequence[Shape]


def work_out(spec: Spec) -> Worked:
    """The vendor runs one set of tests for every chip, so dtypes that only some have are left out if others remain."""
    everywhere = [each.dtypes for each in spec.combinations if set(each.socs) == set(spec.socs)]
    soc = spec.socs[0] if everywhere else spec.combinations[0].socs[0]
    by_dtypes: dict[object, list[Sample]] = {}
    for sample in samples(spec, soc):
        if sample.call.dtypes in everywhere or not everywhere:
            by_dtypes.setdefault(tuple(sample.call.dtypes.items()), []).append(sample)
    # Each combination of dtypes starts at another of the drawn shapes.
    turned = [group[place:] + group[:place] for place, group in enumerate(by_dtypes.values())]
    return Worked(spec, soc, [each for turn in itertools.zip_longest(*turned) for each in turn if each])


def inputs_of(spec: Spec, call: Call) -> list[Placed]:
    return list(_placed(spec, call, spec.inputs, call.shapes))


def outputs_of(spec: Spec, call: Call) -> list[Placed]:
    return list(_placed(spec, call, spec.outputs, call.output_shapes))


def _placed(spec: Spec, call: Call, tensors: Mapping[str, Tensor], shapes: Mapping[str, object]) -> Iterator[Placed]:
    combination = next(each for each in spec.combinations if each.dtypes == call.dtypes)
    for name, tensor in tensors.items():
        members = members_of(tensor, shapes[name])
        yield Placed(tensor, tensor.dtype_in(call.dtypes), tensor.format_in(combination), members)


def braced(values: Sequence[object]) -> str:
    return f"{{{', '.join(map(str, values))}}}"
