"""Building a tile program. The schedule binds the leaves and says where results go.

    builder = TileBuilder(chips, nodes, reserved_names, fields="tiling_->")
    builder.operand(x, "xLocal", level, ctype="T")
    builder.store(y, "yLocal", level, ctype="T")
    lines = tile_ascendc.print_program(builder.finish())

- Every tensor holds a multiple of 128 elements, since a count may be rounded up. Lanes past the count hold junk, and a
  count is never 0. A bool tensor is `uint8_t`, 0 or 1.
- A `ctype` other than the dtype's own is a template parameter. Work in float32 then prints the same for float32,
  float16 and bfloat16.
- On entry, vector work of an earlier program or tile may still be running. So a barrier comes before the first touch of
  a work area, or of a tensor that no queue orders. A program does not end with a barrier.
- Shapes are ignored. Any node can be bound, and `broadcast_to` is its operand.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from ascendgen.base.dtypes import BOOL, FLOAT32, DType
from ascendgen.base.errors import Position, SpecError
from ascendgen.formula.graph import Nodes, Tensor
from ascendgen.lower.tile import casts, floats, naming
from ascendgen.lower.tile.assembler import Assembler, Number, Unsupported, named
from ascendgen.lower.tile.legalise import as_tensor, cast, legalise
from ascendgen.lower.tile.logic import Value, to_number
from ascendgen.lower.tile.program import Call, Level, Mask, Program, Scalar, Step, Tile
from ascendgen.targets import Chip, InstructionSet, instruction_set

# Done once on narrow floats, these round just as they would through float32.
_CORRECTLY_ROUNDED = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "maximum": "Max", "minimum": "Min"}


class TileBuilder:
    """One program serves all of `chips`.

    `fields` is the C++ in front of a tiling-data field. A back end other than Ascend C passes its own `instructions`,
    and then gets every routine inline. `dense` promises that rows are not padded, which makes some functions faster.
    """

    def __init__(
        self,
        chips: Sequence[Chip],
        nodes: Nodes,
        reserved_names: Collection[str] = (),
        fields: str = "",
        instructions: InstructionSet | None = None,
        *,
        dense: bool = False,
    ) -> None:
        self._chips = chips
        self._nodes = nodes
        self._reserved = set(reserved_names)
        self._field_prefix = fields
        self._dense = dense
        self._asm = Assembler(instructions or instruction_set(chips), Level("", ""), inline=instructions is not None)
        self._values: dict[tuple[Tensor, Level], Value] = {}
        self._leaves: set[tuple[Tensor, Level]] = set()
        self._conversions: list[Step] = []  # made by the last `value`, and so part of the `call` that reads it

    def operand(self, node: Tensor, name: str, level: Level, ctype: str | None = None, *, queued: bool = True) -> None:
        """`node` is in the schedule's tensor `name`, which is only read. If not `queued`, vector work wrote it."""
        self._enter(level, name)
        tile = self._asm.bound(name, casts.stored_dtype(node.dtype), ctype, queued=queued)
        default = node.detail if node.op == "input" else name.removesuffix("Local")
        tile.buffer.name = self._nodes.names.get(node, str(default))
        self._bind(node, tile)

    def value(self, node: Tensor, level: Level, dtype: DType | None = None) -> Tile:
        """`node` as a tensor, cast to `dtype` if one is given. Without, a bound tensor comes back as it is."""
        self._enter(level)
        asm, value = self._asm, self._compute(node)
        if dtype is None and isinstance(value, Tile) and value.dtype == node.dtype:
            return value
        done = len(asm.steps)
        with self._refusing(node, "cast", dtype):
            tile = as_tensor(asm, cast(asm, value, node.dtype, dtype or node.dtype), dtype or node.dtype)
        self._conversions = asm.steps[done:]
        return tile

    def store(self, node: Tensor, name: str, level: Level, ctype: str | None = None, *, queued: bool = True) -> None:
        """`node` ends up in the schedule's tensor `name`. An operand of that name must not be needed afterwards."""
        self._enter(level, name)
        asm = self._asm
        target = asm.bound(name, casts.stored_dtype(node.dtype), ctype, queued=queued)
        source = self._before_rounding(node)
        if lone := self._lone_instruction(source, target):
            asm.append("Store", target, lone)
        elif not target.buffer.is_generic:
            asm.append("Store", target, self.value(node, level, node.dtype))
        elif isinstance(moved := self._compute(source), Tile) and moved.buffer.is_generic and moved.dtype == node.dtype:
            asm.append("Store", target, moved)
        else:
            asm.append("Store", target, self.value(source, level, FLOAT32), mode="narrow")
        self._conversions = []

    def call(
        self,
        text: str,
        level: Level,
        reads: Mapping[str, Tile] | None = None,
        *,
        defines: Tensor | None = None,
        ctype: str | None = None,
        destroys: Collection[str] = (),
        scratch: Mapping[str, tuple[DType, Level]] | None = None,
        updates: Sequence[str] = (),
        uses: Sequence[str] = (),
        in_place: bool = False,
    ) -> None:
        """The schedule's own vector work, which orders its own inner steps.

        `text` is a format string over the keys of `reads` and `scratch`, and `dst` if it `defines` a node at `level`.
        An operand that it `destroys` is copied first unless it is dead. `updates` and `uses` name the schedule's
        tensors that the text writes and reads by itself. With `in_place`, `dst` may be one of the operands.
        """
        asm = self._asm
        sources, spares = dict(reads or {}), []
        if defines is not None:
            self._comment_on(defines)
        for conversion in self._conversions:
            conversion.statement = asm.statement
        self._conversions = []
        for dtype, scratch_level in (scratch or {}).values():
            asm.level = scratch_level
            spares.append(asm.tile(dtype, ""))
        self._enter(level, *updates, *uses)
        dst = None
        if defines is not None:
            dst = asm.tile(casts.stored_dtype(defines.dtype), naming.camel(defines.op), ctype)
            self._name(defines, dst)
            self._bind(defines, dst)
        step = asm.append("Call", dst, *sources.values())
        step.detail = Call(text, tuple(sources), tuple(scratch or ()), tuple(updates), tuple(uses))
        step.scratch, step.destroys = tuple(spares), tuple(sources[key] for key in destroys)
        step.in_place = in_place

    def finish(self) -> Program:
        program = self._asm.allocated(self._reserved, busy_on_entry=True)
        scalars = naming.name_fields(program.steps, self._nodes)
        return program._replace(scalars=scalars, field_prefix=self._field_prefix, dense=self._dense)

    def _enter(self, level: Level, *names: str) -> None:
        self._asm.level = level
        self._reserved.update(level, names)

    def _bind(self, node: Tensor, tile: Tile) -> None:
        self._values[node, self._asm.level] = tile
        self._leaves.add((node, self._asm.level))

    def _operands(self, node: Tensor) -> tuple[Tensor, ...]:
        """A bound node has none."""
        return () if (node, self._asm.level) in self._leaves else node.args

    def _before_rounding(self, node: Tensor) -> Tensor:
        while node.op == "broadcast_to" and self._operands(node):
            node = node.args[0]
        return node.args[0] if node.op == "cast" and node.dtype.is_float and self._operands(node) else node

    def _lone_instruction(self, node: Tensor, target: Tile) -> Tile | None:
        """A single correctly rounded operation on tensors of the target's type needs no widening."""
        asm, op = self._asm, _CORRECTLY_ROUNDED.get(node.op, "")
        if not (target.dtype.is_float and asm.has(op, target.dtype)) or (node, asm.level) in self._values:
            return None
        tiles = []
        for arg in node.args:
            leaf = self._values.get((self._before_rounding(arg) if arg.dtype == FLOAT32 else arg, asm.level))
            if not isinstance(leaf, Tile) or (leaf.dtype, leaf.buffer.ctype) != (target.dtype, target.buffer.ctype):
                return None
            tiles.append(leaf)
        self._comment_on(node)
        return asm.instruction(op, *tiles) if node.dtype == FLOAT32 else None

    def _compute(self, root: Tensor) -> Value:
        asm = self._asm
        for node, statement in self._in_order(root):
            asm.statement = statement or asm.statement
            with self._refusing(node, node.op):
                value = self._branch(node) if node.op == "choice" else self._legalise(node)
            self._name(node, value)
            self._values[node, asm.level] = value
        return self._values[root, asm.level]

    def _legalise(self, node: Tensor) -> Value:
        asm = self._asm
        if node.op == "cast" and node.dtype.is_integer and node.args[0].dtype == FLOAT32:
            unrounded, mode = self._without_rounding(node.args[0], *casts.span(node.dtype))
            return casts.to_integer(asm, unrounded, node.dtype, mode)
        return legalise(asm, node, [self._values[arg, asm.level] for arg in node.args])

    def _without_rounding(self, node: Tensor, low: int, high: int) -> tuple[Number, str]:
        """A cast to integers from `low` to `high` can itself do a `clip` to that range, and a rounding inside that."""
        asm = self._asm
        while node.op in ("minimum", "maximum") and self._operands(node):
            limit = self._values[node.args[1], asm.level]
            constant = limit.constant if isinstance(limit, Scalar) else None
            if constant is None or not (constant >= high if node.op == "minimum" else constant <= low):
                break
            node = node.args[0]
        mode = floats.ROUNDING_MODES.get(node.op) if self._operands(node) else None
        return to_number(asm, self._values[node.args[0] if mode else node, asm.level]), mode or "TRUNC"

    def _branch(self, node: Tensor) -> Tile:
        """Only the arm that the host chose runs. What an arm computes is forgotten after it."""
        asm = self._asm
        result = asm.tile(casts.stored_dtype(node.dtype), "chosen")
        asm.append("If", result, Scalar(BOOL, node.hosts[0]))
        for arm, closing in zip(node.args, ("Else", "End"), strict=True):
            values, known = dict(self._values), dict(asm.known)
            asm.append("Copy", result, self.value(arm, asm.level, node.dtype))
            asm.append(closing, None)
            self._values, asm.known = values, known
        return result

    def _in_order(self, root: Tensor) -> Iterator[tuple[Tensor, str]]:
        """The nodes that `root` still needs, operands first, and each statement's nodes together."""
        pending: list[tuple[Tensor, str, bool]] = [(root, "", False)]
        while pending:
            node, outer, ready = pending.pop()
            if (node, self._asm.level) in self._values:
                continue
            statement = self._statement(node) or outer
            if ready:
                yield node, statement
                continue
            needs = self._needs(node)
            if statement != outer:
                needs = [*self._from_other_statements(node, statement), *needs]
            pending.append((node, outer, True))
            pending.extend((each, statement, False) for each in reversed(needs))

    def _needs(self, node: Tensor) -> list[Tensor]:
        """What is computed before `node`: for a choice, only what both arms use."""
        if node.op != "choice":
            return list(node.args)
        first, second = (self._missing(arm) for arm in node.args)
        return [each for each in first if each in second]

    def _missing(self, root: Tensor) -> dict[Tensor, None]:
        found: dict[Tensor, None] = {}
        pending = [root]
        while pending:
            node = pending.pop()
            if node not in found and (node, self._asm.level) not in self._values:
                found[node] = None
                pending.extend(reversed(node.args))
        return found

    def _from_other_statements(self, root: Tensor, statement: str) -> Iterator[Tensor]:
        seen: set[Tensor] = set()
        pending = [root]
        while pending:
            node = pending.pop()
            if node not in seen and (node, self._asm.level) not in self._values:
                seen.add(node)
                if self._statement(node) in ("", statement):
                    pending.extend(reversed(self._needs(node)))
                else:
                    yield node

    def _statement(self, node: Tensor) -> str:
        """Casts and scalars have none: which of them exist depends on the dtypes, and the printed text must not."""
        origin = self._nodes.origins.get(node)
        is_implicit = node.op in ("scalar", "broadcast_to") or (node.op == "cast" and not node.detail)
        return "" if origin is None or is_implicit else origin.statement

    def _comment_on(self, node: Tensor) -> None:
        self._asm.statement = self._statement(node) or self._asm.statement

    def _name(self, node: Tensor, value: Value) -> None:
        tile = value.tile if isinstance(value, Mask) and not value.inverted else value
        name = self._nodes.names.get(node)
        if name and isinstance(tile, Tile) and tile.buffer.role == "work" and not tile.buffer.named:
            named(name, tile)
        elif name and node.op == "scalar":
            self._nodes.names.setdefault(node.hosts[0], name)

    @contextmanager
    def _refusing(self, node: Tensor, function: str, target: DType | None = None) -> Iterator[None]:
        try:
            yield
        except Unsupported:
            raise self._refusal(node, function, target) from None

    def _refusal(self, node: Tensor, function: str, target: DType | None) -> SpecError:
        source = node.args[-1].dtype if node.args and function == node.op else node.dtype
        what = f"`{function}` on {source}"
        if function == "cast":
            what = f"`cast` from {source} to {target or node.dtype}"
        # The newer family has all that the older one has, so the oldest chips are the ones that lack it.
        oldest = min(chip.npu_arch for chip in self._chips)
        names = " or ".join(chip.name for chip in self._chips if chip.npu_arch == oldest)
        origins = self._nodes.origins
        origin = origins.get(node) or next(iter(origins.values()), None)
        hint = f"`cast` to int32 or float32 first, or list {source} in a group of `dtypes` whose `socs` leave it out"
        position = origin.position if origin else Position("<formula>")
        return SpecError.at(position, f"{what} cannot be computed exactly on {names}", hint)
