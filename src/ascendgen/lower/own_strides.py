"""Tensors that a spec calls `strided`. Stages are made as if they were dense, and then given the tensors' strides."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ascendgen.formula.graph import Host, Nodes, Tensor
from ascendgen.formula.names import input_shape
from ascendgen.ir.access import Access, GlobalTensor, View, ViewStep
from ascendgen.ir.stage import Stage
from ascendgen.ir.values import Load, Value, Values
from ascendgen.lower.extents import Extents
from ascendgen.lower.reshapes import only_splits
from ascendgen.lower.rewriting import rewritten
from ascendgen.lower.spills import copy_of
from ascendgen.spec.model import Spec


class OwnStrides:
    def __init__(self, spec: Spec, nodes: Nodes, extents: Extents) -> None:
        self._nodes = nodes
        self._shapes: dict[str, Host] = {
            name: extents.simplest(input_shape(nodes, name, tensor.type))
            for name, tensor in spec.inputs.items()
            if tensor.type.strided
        }
        self._copied: set[tuple[str, str]] = set()

    def with_dense_copies(self, outputs: Mapping[str, Tensor], accesses: Iterable[Access]) -> Mapping[str, Tensor]:
        """No strides may describe an access that merges a tensor's axes, so it goes to a copy. Mostly there is none."""
        merged = {(each.tensor.kind, each.tensor.name) for each in accesses if self._merges(each)}
        if not merged:
            return outputs
        assert not merged & self._copied
        self._copied |= merged
        nodes = self._nodes
        new = rewritten(nodes, outputs, lambda node: copy_of(nodes, node) if (node.op, node.detail) in merged else node)
        return {name: copy_of(nodes, node) if ("output", name) in merged else node for name, node in new.items()}

    def applied(self, stage: Stage, values: Values) -> Stage:
        def strided(value: Value, operands: Sequence[Value]) -> Value | None:
            if not isinstance(value, Load):
                return None
            return values.make(Load, value.dtype, value.over, self._through(value.detail), *operands, op=value.op)

        accesses = [*(load.detail for load in stage.values(Load)), *(store.target for store in stage.stores)]
        if not any(self._is_strided(each.tensor) for each in accesses):
            return stage
        rebuilt = values.rebuilt(stage.all_values(), strided)
        stores = (each._replace(target=self._through(each.target), value=rebuilt[each.value]) for each in stage.stores)
        return stage._replace(stores=tuple(stores), identities=())

    def _is_strided(self, tensor: GlobalTensor) -> bool:
        return tensor.kind != "workspace" and tensor.name in self._shapes

    def _merges(self, access: Access) -> bool:
        if not self._is_strided(access.tensor):
            return False
        shape, view = self._shapes[access.tensor.name], access.view
        is_reshaped = view.dense is not shape and not only_splits(shape, view.dense)
        return is_reshaped or any(step.method == "Reshape" for step in view.steps)

    def _through(self, access: Access) -> Access:
        if not self._is_strided(access.tensor):
            return access
        shape, view = self._shapes[access.tensor.name], access.view
        steps = [ViewStep("Strided", (self._nodes.host("strides", "ints", value=access.tensor.name),))]
        steps += [ViewStep("Split", (view.dense,))] * (view.dense is not shape)
        return access._replace(view=View(shape, (*steps, *view.steps), view.shape))
