"""Letting a product and the vector stage before or after it run at once. A relay takes the place of their barrier.

The first round of a relay orders all earlier stages of both kinds of core before the stage that takes it. So only the
pair itself needs checking, and that the cores which take no part in the later stage have nothing to wait for.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Nodes
from ascendgen.ir.access import Access
from ascendgen.ir.loop import Place, memory_at
from ascendgen.ir.stage import Relay, Stage, Stages
from ascendgen.ir.values import Load, Role
from ascendgen.lower.dependencies import memory_of
from ascendgen.lower.layouts import Source, assumed_rank, since_reshape, sources

_PACED = (Role.PARALLEL, Role.PARALLEL | Role.FOLDED)
# Each product may leave a flag raised until the vector cores get to it, and a flag counts no further.
_MOST_PRODUCTS_AHEAD = 15


def with_relays(staged: Stages, nodes: Nodes) -> Stages:
    """The stages between two barriers depend on none of each other, and may change places."""
    epochs: list[list[Stage]] = []
    for stage in staged.stages:
        if not epochs or stage.waits or sum(each.multiplies for each in epochs[-1]) == _MOST_PRODUCTS_AHEAD - 1:
            epochs.append([])
        epochs[-1].append(stage)
    for earlier, later in zip(epochs, epochs[1:], strict=False):  # noqa: RUF007
        later[0] = later[0]._replace(waits=True)
        if any(each.loops for each in (*earlier, *later)):
            continue
        # One that takes a relay itself has to stay in front.
        pairs = (
            (giver, taker) for giver in earlier[::-1] for taker in later if not giver.takes or giver is earlier[-1]
        )
        for giver, taker in pairs:
            idle = later if giver.multiplies else earlier
            if not any(each.multiplies for each in idle) and (relay := _relay(giver, taker, staged.places, nodes)):
                earlier[:] = [*(each for each in earlier if each is not giver), giver._replace(gives=relay)]
                others = [each._replace(waits=False) for each in later if each is not taker]
                later[:] = [taker._replace(waits=False, takes=relay), *others]
                earlier[0] = earlier[0]._replace(waits=any(each.waits for each in earlier))
                earlier[1:] = [each._replace(waits=False) for each in earlier[1:]]
                break
    return staged._replace(stages=tuple(stage for epoch in epochs for stage in epoch))


def _relay(giver: Stage, taker: Stage, places: Mapping[str, Place], nodes: Nodes) -> Relay | None:
    def memory(access: Access) -> Hashable:
        tensor = access.tensor
        return memory_of(tensor if tensor.kind == "workspace" else memory_at(places.get(tensor.name, tensor)))

    vector = taker if giver.multiplies else giver
    # Cores that both wait and announce, each at its own pace, could wait for each other.
    if giver.multiplies == taker.multiplies or vector.takes or vector.space.roles not in _PACED:
        return None
    if Role.FOLDED in (giver if giver.multiplies else taker).space.roles:  # it keeps both kinds of core busy
        return None
    written = {memory(store.target) for store in giver.stores}
    used = written | {memory(load.detail) for load in giver.values(Load)}
    loads = [load for load in taker.values(Load) if memory(load.detail) in written]
    if not loads or any(memory(store.target) in used for store in taker.stores):
        return None
    if any(load.detail.tensor.kind != "workspace" and load.detail.tensor.name in places for load in loads):
        return None
    tensor, shape = loads[0].detail.tensor, vector.space.shape
    if giver.multiplies:
        leading = min((_shared_axes(load, taker) for load in loads), key=len)
        rows = shapes.size(nodes, host.pack(nodes, *leading))
        return Relay(tensor, giver.name, rows, shapes.size(nodes, shape))
    stores = [store for store in giver.stores if memory(store.target) == memory(loads[0].detail)]
    (store, *others), view = stores, stores[0].target.view
    is_whole = store.target == Access(tensor, view) and view.keeps_order and view.shape is shape
    if others or len(loads) > 1 or not is_whole or store.over != giver.space.roles:
        return None
    (product,) = (each.value for each in taker.stores)
    if product.args.count(loads[0]) > 1 or loads[0] not in product.args[:2]:
        return None
    return Relay(tensor, taker.name, host.const(nodes, 1), shapes.size(nodes, shape))


def _shared_axes(load: Load, stage: Stage) -> tuple[Host, ...]:
    """The first axes of the space, as far as they are also the first of the tensor that the load reads."""
    access, space = load.detail, host.parts(stage.space.shape)
    view = since_reshape(access.view)
    axes = sources(view)
    is_plain = access == Access(access.tensor, access.view) and load.over == stage.space.roles
    if not is_plain or axes is None or len(axes) != assumed_rank(stage.space.shape):
        return ()
    first = -assumed_rank(view.dense)
    for count, (own, part) in enumerate(zip(host.parts(view.dense), space, strict=False)):
        places = range(first, first + assumed_rank(part))
        if own is not part or any(axes[place + assumed_rank(view.dense)] != Source(place) for place in places):
            return space[:count]
        first += len(places)
    return space[: min(len(space), len(host.parts(view.dense)))]
