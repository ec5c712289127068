"""The members of a stage's kernel class: what it reads and writes, and the totals that it keeps."""

from __future__ import annotations

from collections import Counter
from typing import Literal, NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.base.naming import upper_camel
from ascendgen.formula.graph import Nodes, Tensor, walk
from ascendgen.lower.local import COMBINES
from ascendgen.lower.names import Names
from ascendgen.lower.running import Running, running_folds
from ascendgen.lower.stage import Stage, Store, access_of, is_per_row
from ascendgen.lower.views import Buffer

Role = Literal["Reader", "Writer", "Ramp", "Taker", "Spreader"]
_FOLD_STRUCTS = {"add": "Sum", "maximum": "Greatest", "minimum": "Least"}


class Operand(NamedTuple):
    """What C++ needs to know of an operand. It is the same for dtypes that can share a class."""

    role: Role
    name: str
    ctype: str
    buffer: str = ""
    per_row: bool = False
    axes: int = 0  # that a Taker picks along

    @property
    def member(self) -> str:
        return f"{self.name}{self.role}_"

    @property
    def field(self) -> str:
        """Its plan in the tiling data."""
        return f"{self.name}{self.role}"

    @property
    def local(self) -> str:
        return f"{self.name}Local"


class Total(NamedTuple):
    name: str
    fold: str  # the struct that combines two values
    ctype: str
    number: int
    pass_number: int  # from 1

    @property
    def member(self) -> str:
        return f"{self.name}Total_"

    @property
    def values(self) -> str:
        return f"{self.member}.values"


class State(NamedTuple):
    """A value for each row that a core keeps from tile to tile, and never shares."""

    values: str
    ctype: str
    number: int  # counted on from the totals


class Members(NamedTuple):
    leaves: dict[Tensor, Operand]  # loads, ramps, picks and spreads
    writers: dict[Store, Operand]
    totals: dict[Tensor, Total]
    running: list[Running]
    states: dict[Tensor, State]
    buffers: dict[str, Buffer]  # by the name of the argument that holds the address

    @property
    def operands(self) -> tuple[Operand, ...]:
        return tuple(dict.fromkeys([*self.leaves.values(), *self.writers.values()]))

    def dtypes(self, *roles: Role) -> list[DType]:
        found = [(operand, node.dtype) for node, operand in self.leaves.items()]
        found += [(operand, store.value.dtype) for store, operand in self.writers.items()]
        return [dtype for operand, dtype in found if operand.role in roles]


def members_of(nodes: Nodes, stage: Stage) -> Members:
    names, arguments = Names([]), Names(["tiling", "pipe", "workspace", "plan", "flat", "space", "core", "half"])
    addresses: dict[str, str] = {}
    buffers: dict[str, Buffer] = {}

    def address(buffer: Buffer) -> str:
        key = f"{buffer.kind} {buffer.name}"
        if key not in addresses:
            addresses[key] = arguments.fresh(buffer.name)
            buffers[addresses[key]] = buffer
        return addresses[key]

    leaves: dict[Tensor, Operand] = {}
    readings = Counter(access_of(node).buffer for node in stage.nodes("load", "pick"))
    for node in stage.nodes("load", "pick", "ramp", "spread"):
        if node.op == "ramp":
            leaves[node] = Operand("Ramp", names.fresh(nodes.names.get(node, "position")), node.dtype.ctype)
        elif node.op == "spread":
            leaves[node] = spreader(node.dtype)
        else:
            buffer = access_of(node).buffer
            name = names.fresh(nodes.names.get(node, buffer.name) if readings[buffer] > 1 else buffer.name)
            role: Role = "Reader" if node.op == "load" else "Taker"
            leaves[node] = Operand(role, name, buffer.ctype, address(buffer), is_per_row(node), len(node.args))
    writers = {}
    for store in stage.stores:
        buffer = store.target.buffer
        updates = any(read.name == buffer.name for read in readings)
        name = names.fresh(f"new{upper_camel(buffer.name)}" if updates else buffer.name)
        writers[store] = Operand("Writer", name, buffer.ctype, address(buffer), store.per_row)
    totals = _totals(nodes, stage)
    running = running_folds(nodes, list(totals))
    named = [(state, name) for each in running for state, name in each.states.items()]
    states = {
        state: State(f"{names.fresh(name)}SoFar_", state.dtype.ctype, number)
        for number, (state, name) in enumerate(named, len(totals))
    }
    return Members(leaves, writers, totals, running, states, buffers)


def spreader(dtype: DType) -> Operand:
    return Operand("Spreader", dtype.name, dtype.ctype)


def fold_struct(fold: Tensor) -> str:
    return _FOLD_STRUCTS[COMBINES[str(fold.detail)]]


def _totals(nodes: Nodes, stage: Stage) -> dict[Tensor, Total]:
    names = Names([])
    passes: dict[Tensor, int] = {}
    totals: dict[Tensor, Total] = {}
    for node in walk(store.value for store in stage.stores):
        passes[node] = max((passes[arg] for arg in node.args), default=0) + (node.op == "fold" and len(node.args) == 1)
        if node.op == "fold":
            name = names.fresh(nodes.names.get(node, str(node.detail)))
            totals[node] = Total(name, fold_struct(node), node.dtype.ctype, len(totals), passes[node])
    return totals
