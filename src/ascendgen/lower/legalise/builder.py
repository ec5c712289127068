"""The instructions for one `Compute` statement.

- Every buffer holds a multiple of 128 elements, since a count may be rounded up. Lanes past the count hold junk, and a
  count is never 0. A bool is stored as `uint8_t`, 0 or 1.
- Work in float32 on a buffer whose type is a dtype variable is the same for float32, float16 and bfloat16.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ascendgen.base.dtypes import BOOL, FLOAT32, DType
from ascendgen.base.errors import Position, SpecError
from ascendgen.ir.buffers import TILE, Buffer, Level, Scalar, Tile, whole
from ascendgen.ir.kernel import Block, Compute, Intrinsic, Maker
from ascendgen.ir.symbols import camel, describe
from ascendgen.ir.values import Choice, Constant, Value, below
from ascendgen.lower.legalise import casts, floats
from ascendgen.lower.legalise.assembler import Assembler, Mask, Number, Unsupported, named
from ascendgen.lower.legalise.elementwise import as_tensor, cast, elementwise
from ascendgen.lower.legalise.logic import Computed, to_number
from ascendgen.targets import Chip, InstructionSet

# Done once on narrow floats, these round just as they would through float32.
_CORRECTLY_ROUNDED = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "maximum": "Max", "minimum": "Min"}


class BlockBuilder:
    """A back end that has no functions of its own gets every routine `inline`."""

    def __init__(
        self, compute: Compute, chips: Sequence[Chip], instructions: InstructionSet, *, inline: bool = False
    ) -> None:
        self._compute = compute
        self._chips = chips
        self._asm = Assembler(instructions, TILE, inline=inline, dense=compute.dense)
        self._values: dict[tuple[Value, Level], Computed] = {}
        self._leaves: set[Value] = set(compute.given)
        for value, buffer in compute.given.items():
            self._values[value, buffer.level] = whole(buffer)
            self._asm.labels[buffer] = describe(value)

    def build(self) -> Block:
        makers, seen = self._compute.makers, set(self._leaves)

        def is_ready(value: Value) -> bool:
            return value in seen or (value in makers and makers[value].operand_level is None)

        held_back = []
        for buffer, root in self._compute.results:
            for value in list(below([root], is_ready)):
                if value in makers and value not in seen:
                    self._make(value, makers[value])
                seen.add(value)
            if self._compute.together and not buffer.is_generic:
                held_back.append((whole(buffer), self._apart_from_results(root, buffer)))
            else:
                self._store(root, buffer)
        for target, tile in held_back:
            self._asm.level = target.buffer.level
            self._asm.append("Store", target, tile)
        return Block(tuple(self._asm.steps))

    def _apart_from_results(self, value: Value, buffer: Buffer) -> Tile:
        """Two buffers may trade their values."""
        tile = self._tile(value, buffer.level, value.dtype)
        if tile.buffer is buffer or all(tile.buffer is not each for each, _ in self._compute.results):
            return tile
        copy = self._asm.tile(tile.buffer.dtype, camel("old", tile.buffer.name))
        self._asm.append("Copy", copy, whole(tile.buffer))
        return copy.view(tile.dtype)

    def _make(self, value: Value, maker: Maker) -> None:
        asm, level = self._asm, maker.operand_level
        operands = [self._tile(arg, level, arg.dtype, self._statement(value)) for arg in value.args if level]
        asm.level, asm.statement = maker.level, self._statement(value) or asm.statement
        dst = named(describe(value), asm.tile(casts.stored_dtype(value.dtype), "", maker.ctype))
        asm.steps.append(Intrinsic(maker.function, (dst, *operands, *maker.further), maker.on, note=asm.statement))
        self._values[value, maker.level] = dst
        self._leaves.add(value)

    def _tile(self, value: Value, level: Level, dtype: DType, statement: str = "") -> Tile:
        """`value` in a buffer of `dtype`. What converts it belongs to `statement`."""
        asm = self._asm
        asm.level = level
        computed = self._computed(value)
        asm.statement = statement or asm.statement
        with self._refusing(value, "cast", dtype):
            return as_tensor(asm, cast(asm, computed, value.dtype, dtype), dtype)

    def _store(self, value: Value, buffer: Buffer) -> None:
        asm, level, target = self._asm, buffer.level, whole(buffer)
        asm.level = level
        source = self._before_rounding(value)
        if lone := self._lone_instruction(source, target):
            asm.append("Store", target, lone)
        elif not buffer.is_generic:
            asm.append("Store", target, self._tile(value, level, value.dtype))
        elif (
            isinstance(moved := self._computed(source), Tile) and moved.buffer.is_generic and moved.dtype == value.dtype
        ):
            asm.append("Store", target, moved)
        else:
            asm.append("Store", target, self._tile(source, level, FLOAT32), mode="narrow")

    def _operands(self, value: Value) -> tuple[Value, ...]:
        """One that is given or made has none."""
        return () if value in self._leaves else value.args

    def _before_rounding(self, value: Value) -> Value:
        return value.args[0] if value.op == "cast" and value.dtype.is_float and self._operands(value) else value

    def _lone_instruction(self, value: Value, target: Tile) -> Tile | None:
        """A single correctly rounded operation on tiles of the target's type needs no widening."""
        asm, op = self._asm, _CORRECTLY_ROUNDED.get(value.op, "")
        if not (op and target.dtype.is_float and value.dtype == FLOAT32) or (value, asm.level) in self._values:
            return None
        tiles = []
        for arg in value.args:
            leaf = self._values.get((self._before_rounding(arg), asm.level))
            if not isinstance(leaf, Tile) or (leaf.dtype, leaf.buffer.ctype) != (target.dtype, target.buffer.ctype):
                return None
            tiles.append(leaf)
        if not asm.has(op, target.dtype):
            return None
        asm.statement = self._statement(value) or asm.statement
        return asm.instruction(op, *tiles)

    def _computed(self, root: Value) -> Computed:
        asm = self._asm
        for value, statement in self._in_order(root):
            asm.statement = statement or asm.statement
            with self._refusing(value, value.op):
                computed = self._branch(value) if isinstance(value, Choice) else self._elementwise(value)
            tile = computed.tile if isinstance(computed, Mask) and not computed.inverted else computed
            if isinstance(tile, Tile) and not tile.buffer.named:
                is_square = value.op == "multiply" and value.args[0] is value.args[1]
                if value.name or is_square:
                    named(describe(value), tile)
            self._values[value, asm.level] = computed
        return self._values[root, asm.level]

    def _elementwise(self, value: Value) -> Computed:
        asm = self._asm
        if value.op == "cast" and value.dtype.is_integer and value.args[0].dtype == FLOAT32:
            unrounded, mode = self._without_rounding(value.args[0], *casts.span(value.dtype))
            return casts.to_integer(asm, unrounded, value.dtype, mode)
        return elementwise(asm, value, [self._values[arg, asm.level] for arg in value.args])

    def _without_rounding(self, value: Value, low: int, high: int) -> tuple[Number, str]:
        """A cast to integers from `low` to `high` can itself do a `clip` to that range, and a rounding inside that.
        A narrower `clip` to whole numbers gives the same before the rounding as after it."""
        asm = self._asm
        clips: list[Value] = []
        while value.op in ("minimum", "maximum") and self._operands(value):
            limit = self._values[value.args[1], asm.level]
            constant = limit.constant if isinstance(limit, Scalar) else None
            if constant is None:
                break
            if clips or not (constant >= high if value.op == "minimum" else constant <= low):
                if not float(constant).is_integer():
                    break
                clips.append(value)
            value = value.args[0]
        mode = floats.ROUNDING_MODES.get(value.op) if self._operands(value) else None
        if not mode:
            return to_number(asm, self._values[clips[0] if clips else value, asm.level]), "TRUNC"
        unrounded = self._values[value.args[0], asm.level]
        for clip in reversed(clips):
            unrounded = elementwise(asm, clip, [unrounded, self._values[clip.args[1], asm.level]])
        return to_number(asm, unrounded), mode

    def _branch(self, choice: Choice) -> Tile:
        """Only the arm that the host chose runs. What an arm computes is forgotten after it."""
        asm = self._asm
        result = asm.tile(casts.stored_dtype(choice.dtype), "chosen")
        asm.append("If", result, Scalar(BOOL, choice.detail))
        for arm, closing in zip(choice.args, ("Else", "End"), strict=True):
            values, known = dict(self._values), dict(asm.known)
            asm.append("Copy", result, self._tile(arm, asm.level, choice.dtype))
            asm.append(closing, None)
            self._values, asm.known = values, known
        return result

    def _is_known(self, value: Value) -> bool:
        return (value, self._asm.level) in self._values

    def _in_order(self, root: Value) -> Iterator[tuple[Value, str]]:
        """The values that `root` still needs, operands first, and each statement's values together."""
        pending: list[tuple[Value, str, bool]] = [(root, "", False)]
        while pending:
            value, outer, ready = pending.pop()
            if self._is_known(value):
                continue
            statement = self._statement(value) or outer
            if ready:
                yield value, statement
                continue
            needs = self._needs(value)
            if statement != outer:
                needs = [*self._from_other_statements(value, statement), *needs]
            pending.append((value, outer, True))
            pending.extend((each, statement, False) for each in reversed(needs))

    def _needs(self, value: Value) -> list[Value]:
        """What is computed before `value`: for a choice, only what both arms use."""
        if not isinstance(value, Choice):
            return list(value.args)
        first, second = (dict.fromkeys(below([arm], self._is_known)) for arm in value.args)
        return [each for each in first if each in second]

    def _from_other_statements(self, root: Value, statement: str) -> Iterator[Value]:
        seen: set[Value] = set()
        pending = [root]
        while pending:
            value = pending.pop()
            if value not in seen and not self._is_known(value):
                seen.add(value)
                if self._statement(value) in ("", statement):
                    pending.extend(reversed(self._needs(value)))
                else:
                    yield value

    @staticmethod
    def _statement(value: Value) -> str:
        """Casts and constants have none: which of them exist depends on the dtypes, and the kernel must not."""
        is_implicit = isinstance(value, Constant) or (value.op == "cast" and not value.detail)
        return "" if value.origin is None or is_implicit else value.origin.statement

    @contextmanager
    def _refusing(self, value: Value, function: str, target: DType | None = None) -> Iterator[None]:
        try:
            yield
        except Unsupported:
            raise self._refusal(value, function, target) from None

    def _refusal(self, value: Value, function: str, target: DType | None) -> SpecError:
        source = value.args[-1].dtype if value.args and function == value.op else value.dtype
        what = f"`{function}` on {source}"
        if function == "cast":
            what = f"`cast` from {source} to {target or value.dtype}"
        # The newer family has all that the older one has, so the oldest chips are the ones that lack it.
        oldest = min(chip.npu_arch for chip in self._chips)
        names = " or ".join(chip.name for chip in self._chips if chip.npu_arch == oldest)
        nearby = [value, *below([value]), *below(root for _, root in self._compute.results)]
        position = next((each.origin.position for each in nearby if each.origin), Position("<formula>"))
        hint = f"`cast` to int32 or float32 first, or list {source} in a group of `dtypes` whose `socs` leave it out"
        if function == "cast" and source == FLOAT32:
            hint = (
                f"leave that chip out of `socs`, for the spec or for the group of `dtypes` with {target or value.dtype}"
            )
        return SpecError.at(position, f"{what} cannot be computed exactly on {names}", hint)
