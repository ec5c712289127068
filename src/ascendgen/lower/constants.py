"""Filling tiles with constants once, before the loops, and not again for every tile."""

from __future__ import annotations

from collections import Counter

from ascendgen.base.dtypes import FLOAT32
from ascendgen.formula.graph import Host, Nodes
from ascendgen.ir.buffers import ROWS, Buffer, Kept, Level, Scalar, Tile, placed, whole
from ascendgen.ir.kernel import Block, Instr, Kernel, Statement, rewritten, statements, variables_in
from ascendgen.ir.scalars import Part, Variable
from ascendgen.ir.symbols import Symbols, camel, describe_host, describe_number

# Each takes room from every tile.
_MOST_FOR_A_LEVEL = 4


def hoist_constants(kernel: Kernel, nodes: Nodes) -> Kernel:
    fills: dict[tuple[str, Level], Instr] = {}
    counts: Counter[Level] = Counter()
    steps = (each for method in kernel.methods for each in statements(method.body) if isinstance(each, Instr))
    if not any(step.op == "Duplicate" for step in steps):
        return kernel
    symbols = Symbols(name for method in kernel.methods for name in _placed_names(method.body))

    def kept(fill: Instr, scalar: Scalar, dtype_of: Buffer) -> Buffer | None:
        key = (f"{scalar.dtype} {scalar.negated} {scalar.constant!r} {id(scalar.value) * _is_host(scalar)}", fill.level)
        if key not in fills and counts[fill.level] < _MOST_FOR_A_LEVEL and dtype_of.dtype == scalar.dtype:
            counts[fill.level] += 1
            buffer = placed(symbols.fresh(_name(scalar, fill.level, nodes)), scalar.dtype, fill.level, "", Kept())
            fills[key] = fill._replace(dst=whole(buffer), note="", lanes=Part(Variable(fill.level.area), "length"))
        return dst.buffer if key in fills and (dst := fills[key].dst) else None

    def change(block: Statement) -> list[Statement]:
        if not isinstance(block, Block):
            return [block]
        read = {buffer for step in block.steps for buffer in step.reads()}
        # These would have to be copied anyway.
        read -= {buffer for step in block.steps if step.op in ("Store", "Copy") for buffer in step.reads()}
        read -= {tile.buffer for step in block.steps for tile in step.destroys}
        replaced: dict[Buffer, Buffer] = {}
        remaining = []
        for step in block.steps:
            if isinstance(step, Instr) and step.op == "Duplicate" and step.dst and step.dst.buffer in read:
                (scalar,) = step.sources
                is_fixed = isinstance(scalar, Scalar) and (scalar.constant is not None or _is_host(scalar))
                if isinstance(scalar, Scalar) and is_fixed and (buffer := kept(step, scalar, step.dst.buffer)):
                    replaced[step.dst.buffer] = buffer
                    continue
            if not replaced.keys().isdisjoint(step.reads()):
                step = step.with_operands(lambda tile: Tile(replaced.get(tile.buffer, tile.buffer), tile.dtype))
            remaining.append(step)
        return [Block(tuple(remaining))]

    process, *others = kernel.with_bodies(lambda method: rewritten(method.body, change)).methods
    return kernel._replace(methods=(process._replace(body=(*fills.values(), *process.body)), *others))


def _placed_names(body: tuple[Statement, ...]) -> set[str]:
    names = variables_in(each for each in body if not isinstance(each, Block))
    steps = [step for each in statements(body) if isinstance(each, Block) for step in each.steps]
    return names | {each.name for step in steps for each in step.reads() + step.writes() if each.place is not None}


def _is_host(scalar: Scalar) -> bool:
    return isinstance(scalar.value, Host)


def _name(scalar: Scalar, level: Level, nodes: Nodes) -> str:
    if isinstance(scalar.value, Host):
        stem = camel("minus" * scalar.negated, describe_host(scalar.value, nodes), "tile" * (level != ROWS))
    else:
        stem = {"0": "zeros", "1": "ones"}.get(number := describe_number(scalar.value), f"all_{number}")
    return camel(
        "row" * (level == ROWS and not stem.startswith("row")), stem, scalar.dtype.name * (scalar.dtype != FLOAT32)
    )
