"""How a stage reaches global memory. The host applies a view's steps to strides, so no data is moved for them."""

from __future__ import annotations

from typing import Literal, NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.formula.graph import Host

TensorKind = Literal["input", "output", "workspace"]
_KEEP_ORDER = ("Reshape", "Split", "NewAxis")


class GlobalTensor(NamedTuple):
    """A dense tensor in global memory. `ctype` is a dtype variable wherever one says what it holds.

    Each write to a part of it makes the next `version`, in the same memory.
    """

    name: str
    kind: TensorKind
    dtype: DType
    ctype: str
    version: int = 0


class AxisSet(NamedTuple):
    """Some `axes` of `shape`, as a bit for each."""

    axes: Host
    shape: Host


class ViewStep(NamedTuple):
    """A method of `View` in runtime/host/view.h, which changes an offset, extents and strides."""

    method: str
    arguments: tuple[Host | AxisSet, ...]


class View(NamedTuple):
    """A dense tensor of shape `dense`, seen through `steps`, after which it has `shape`."""

    dense: Host
    steps: tuple[ViewStep, ...]
    shape: Host

    @classmethod
    def of(cls, shape: Host) -> View:
        return cls(shape, (), shape)

    @property
    def keeps_order(self) -> bool:
        """Whether it has every element once, in the order of memory."""
        return all(step.method in _KEEP_ORDER for step in self.steps)

    def then(self, shape: Host, *steps: ViewStep) -> View:
        return View(self.dense, self.steps + steps, shape)

    def broadcast_to(self, shape: Host) -> View:
        return self if shape is self.shape else self.then(shape, ViewStep("BroadcastTo", (shape,)))

    def followed_by(self, outer: View | None) -> View:
        """This view, broadcast to what `outer` starts from and then seen through it."""
        return self.broadcast_to(outer.dense).then(outer.shape, *outer.steps) if outer else self


class Index(NamedTuple):
    """Where the indices along one axis lie in the space. `ordered`: they are computed from positions alone."""

    view: View
    ordered: bool


class Access(NamedTuple):
    """What a load reads, or a store writes. The view sets an axis aside for each of the `indices`."""

    tensor: GlobalTensor
    view: View
    indices: tuple[Index, ...] = ()
