"""Matrix products. Each becomes views around one `contract`."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ascendgen.base.dtypes import BOOL, FLOAT32, INT32, DType
from ascendgen.formula import host, shapes, tensors, trimmed
from ascendgen.formula.functions.views import diagonal
from ascendgen.formula.graph import FormulaError, Host, Nodes, Tensor
from ascendgen.formula.host import apply, pack
from ascendgen.formula.values import Value, as_host, as_operand, as_tensor

_SEEN_THROUGH = ("subscript", "narrow", "slice", "reshape", "broadcast_to", "transpose", "window", "diagonal")


def _holds(wide: DType, narrow: DType) -> bool:
    """Whether every value of one dtype is one of another, of the same kind."""
    if wide.is_float or narrow.is_float:
        return wide == narrow or (
            wide.is_float and narrow.is_float and (wide == FLOAT32 or narrow.bits == 8 < wide.bits)
        )
    return tensors.promote(wide, narrow) == wide


def _narrowest(nodes: Nodes, x: Tensor) -> Tensor:
    """x without the conversions that only widened it."""
    views: list[Tensor] = []
    source = x
    while source.op in (*_SEEN_THROUGH, "cast"):
        if source.op != "cast":
            views.append(source)
        elif source.dtype == source.args[0].dtype or not _holds(source.dtype, source.args[0].dtype):
            break
        source = source.args[0]
    if source.dtype == x.dtype:
        return x
    for view in reversed(views):
        source = nodes.tensor(view.op, source.dtype, view.shape, (source,), view.hosts, view.detail)
    return source


def _operands(nodes: Nodes, a: Tensor, b: Tensor) -> tuple[list[Tensor], DType]:
    """The operands in the narrowest dtype that holds both, and the dtype of their product."""
    written = tensors.promote(a.dtype, b.dtype)
    if written == BOOL or (written.is_integer and not _holds(INT32, written)):
        raise FormulaError(
            f"a product accumulates in float32 or int32, and cannot take {written}", "`cast` the operands"
        )
    pair = [_narrowest(nodes, each) for each in (a, b)]
    floats = [each.dtype for each in pair if each.dtype.is_float]
    dtype = tensors.promote(*(each.dtype for each in pair))
    if len(floats) == 2:
        dtype = next((wide for wide in floats if all(_holds(wide, each) for each in floats)), FLOAT32)
    elif floats and floats[0].bits == 16 and min(each.dtype.bits for each in pair) <= 8:
        dtype = floats[0]  # both 16-bit floats hold every 8-bit integer
    elif dtype == BOOL:
        dtype = INT32
    return [tensors.cast(nodes, each, dtype, stated=False) for each in pair], FLOAT32 if written.is_float else INT32


def _contract(nodes: Nodes, a: Tensor, b: Tensor, *sizes: Tensor) -> Tensor:
    pair, dtype = _operands(nodes, a, b)
    return trimmed.make(nodes, "contract", dtype, [*pair, *sizes])


def matmul(nodes: Nodes, x1: Value, x2: Value) -> Tensor:
    a, b = as_tensor(nodes, x1), as_tensor(nodes, x2)
    ranks = [shapes.static_rank(each.shape) for each in (a, b)]
    if 0 in ranks:
        raise FormulaError("a matrix product takes no scalar", "write `*`")
    if ranks[1] == 1:
        return tensors.along(nodes, matmul(nodes, a, tensors.along(nodes, b, -1, "new")), -1, "int", 0)
    if ranks[1] == 2 and ranks[0] != 2:  # one tall product, and not a batch of short ones
        lead, depth = shapes.sliced(nodes, a.shape, None, -1), shapes.item(nodes, a.shape, -1)
        rows = tensors.reshape(nodes, a, pack(nodes, shapes.size(nodes, lead), depth))
        return tensors.reshape(nodes, _contract(nodes, rows, b), pack(nodes, lead, shapes.item(nodes, b.shape, -1)))
    ones = [_one_if_vector(nodes, each.shape) for each in (a, b)]
    if all(host.constant(each) == () for each in ones):
        return _contract(nodes, a, b)
    matrices = (pack(nodes, ones[0], a.shape), pack(nodes, b.shape, ones[1]))
    product = _contract(nodes, *(tensors.reshape(nodes, *pair) for pair in zip((a, b), matrices, strict=True)))
    kept = [
        shapes.repeated(nodes, shapes.item(nodes, product.shape, axis), apply(nodes, "not", one))
        for axis, one in zip((-2, -1), ones, strict=True)
    ]
    return tensors.reshape(nodes, product, pack(nodes, shapes.sliced(nodes, product.shape, None, -2), *kept))


def _one_if_vector(nodes: Nodes, shape: Host) -> Host:
    if sum(part.type == "int" for part in host.parts(shape)) >= 2:
        return pack(nodes)
    return shapes.repeated(nodes, 1, apply(nodes, "equal", shapes.rank(nodes, shape), 1))


def _dot(nodes: Nodes, a: Value, b: Value) -> Tensor:
    operands = [as_operand(nodes, each) for each in (a, b)]
    if any(isinstance(each, Host) or shapes.static_rank(each.shape) == 0 for each in operands):
        return tensors.elementwise(nodes, "multiply", *operands)
    plain = apply(nodes, "less_equal", shapes.rank(nodes, as_tensor(nodes, b).shape), 2)
    host.demand(nodes, plain, "the second operand of `dot` has at most two axes; `@` and `einsum` take more")
    return matmul(nodes, a, b)


def _ragged_dot(nodes: Nodes, x: Value, w: Value, sizes: Value) -> Tensor:
    rows, weights, counts = (as_tensor(nodes, each) for each in (x, w, sizes))
    if not counts.dtype.is_integer:
        raise FormulaError(f"the sizes of `ragged_dot` must be integers, not {counts.dtype}")
    ranks = pack(nodes, *(shapes.rank(nodes, each.shape) for each in (rows, weights, counts)))
    host.demand(nodes, apply(nodes, "equal", ranks, (2, 3, 1)), "`ragged_dot` takes [M, K], [G, K, N] and [G]")
    groups = (shapes.item(nodes, each.shape, 0) for each in (weights, counts))
    host.demand(nodes, apply(nodes, "equal", *groups), "`ragged_dot` takes one size for each matrix")
    return _contract(nodes, rows, weights, counts)


class _Term(NamedTuple):
    """A tensor with a letter for each of its last axes. Any axes in front of those belong to the `...`."""

    tensor: Tensor
    letters: str
    has_dots: bool

    def arranged(self, nodes: Nodes, letters: str) -> Tensor:
        sources = tuple(self.letters.index(letter) - len(self.letters) for letter in letters)
        return tensors.moveaxis(nodes, self.tensor, sources, tuple(range(-len(letters), 0)))

    def extents(self, nodes: Nodes, letters: str) -> Host:
        axes = (self.letters.index(letter) - len(self.letters) for letter in letters)
        return pack(nodes, *(shapes.item(nodes, self.tensor.shape, axis) for axis in axes))

    def dots(self, nodes: Nodes) -> Host:
        return (
            shapes.sliced(nodes, self.tensor.shape, None, -len(self.letters) or None) if self.has_dots else pack(nodes)
        )

    def summed(self, nodes: Nodes, wanted: str) -> _Term:
        """Without the axes that are not wanted."""
        axes = tuple(at - len(self.letters) for at, letter in enumerate(self.letters) if letter not in wanted)
        if not axes:
            return self
        total = tensors.reduce(nodes, "sum", self.tensor, axes)
        narrow = total.dtype.is_integer and self.tensor.dtype.bits <= 32
        return _Term(
            tensors.cast(nodes, total, INT32) if narrow else total, _among(self.letters, wanted), self.has_dots
        )


def _among(letters: str, others: str, present: bool = True) -> str:
    return "".join(letter for letter in letters if (letter in others) == present)


def _axes_of(subscript: str) -> tuple[int, ...]:
    front, _, back = subscript.rpartition("...")
    return (*range(len(front)), *range(-len(back), 0))


def _term(nodes: Nodes, x: Tensor, subscript: str) -> _Term:
    letters, has_dots = subscript.replace("...", "", 1), "..." in subscript
    if not all(letter.isascii() and letter.isalpha() for letter in letters):
        raise FormulaError(f"`{subscript}` is not a subscript of `einsum`", "use letters, and at most one `...`")
    fits = apply(nodes, "greater_equal" if has_dots else "equal", shapes.rank(nodes, x.shape), len(letters))
    host.demand(nodes, fits, f"an operand of `einsum` does not have the axes of `{subscript}`")
    x = tensors.moveaxis(nodes, x, _axes_of(subscript), tuple(range(-len(letters), 0)))
    while twice := [letter for letter in letters if letters.count(letter) > 1]:
        first, last = (at - len(letters) for at in (letters.index(twice[0]), letters.rindex(twice[0])))
        same = apply(nodes, "equal", *(shapes.item(nodes, x.shape, axis) for axis in (first, last)))
        host.demand(nodes, same, f"the axes called `{twice[0]}` must have one length")
        x = diagonal(nodes, x, 0, first, last)
        letters = "".join(each for at, each in enumerate(letters, -len(letters)) if at not in (first, last)) + twice[0]
    return _Term(x, letters, has_dots)


def _product(nodes: Nodes, a: _Term, b: _Term, wanted: str) -> _Term:
    a, b = a.summed(nodes, wanted + b.letters), b.summed(nodes, wanted + a.letters)
    shared = _among(a.letters, b.letters)
    batch, depth = _among(shared, wanted), _among(shared, wanted, False)
    rows, columns = _among(a.letters, shared, False), _among(b.letters, shared, False)
    has_dots = a.has_dots or b.has_dots

    def grouped(term: _Term, *groups: str | Host) -> Tensor:
        """With a group of letters as one axis, and a shape as new axes."""
        sizes = (shapes.size(nodes, term.extents(nodes, each)) if isinstance(each, str) else each for each in groups)
        moved = term.arranged(nodes, batch + "".join(each for each in groups if isinstance(each, str)))
        return tensors.reshape(nodes, moved, pack(nodes, term.dots(nodes), term.extents(nodes, batch), *sizes))

    if not depth or not rows + columns:  # there is no work for the cube unit
        ones = [pack(nodes, *[1] * len(each)) for each in (rows, columns)]
        pair = [grouped(a, *rows, ones[1], *depth), grouped(b, ones[0], *columns, *depth)]
        dtype = _operands(nodes, *pair)[1]
        products = tensors.elementwise(
            nodes, "multiply", *(tensors.cast(nodes, each, dtype, stated=False) for each in pair)
        )
        return _Term(products, batch + rows + columns + depth, has_dots).summed(nodes, wanted)
    same = apply(nodes, "equal", a.extents(nodes, depth), b.extents(nodes, depth))
    host.demand(nodes, same, f"the axes called `{depth}` must have the same lengths in both operands")
    product = matmul(nodes, grouped(a, rows, depth), grouped(b, depth, columns))
    shape = pack(
        nodes, shapes.sliced(nodes, product.shape, None, -2), a.extents(nodes, rows), b.extents(nodes, columns)
    )
    return _Term(tensors.reshape(nodes, product, shape), batch + rows + columns, has_dots)


def _einsum(nodes: Nodes, subscripts: Value, *operands: Value, optimize: Value | bool = False) -> Tensor:
    """The operands are multiplied from left to right."""
    if not isinstance(text := host.constant(as_host(nodes, subscripts, "str")), str):
        raise FormulaError("the subscripts of `einsum` must be a literal")
    left, arrow, result = text.replace(" ", "").partition("->")
    if len(written := left.split(",")) != len(operands):
        raise FormulaError(f"`einsum` has {len(written)} subscripts for {len(operands)} operands")
    if not arrow:
        result = "..." * ("..." in left) + "".join(
            sorted(each for each in left if each.isalpha() and left.count(each) == 1)
        )
    letters = result.replace("...", "", 1)
    if len(set(letters)) < len(letters) or not all(letter.isalpha() and letter in left for letter in letters):
        raise FormulaError("each letter of the result must stand there once, and in an operand")
    terms = [_term(nodes, as_tensor(nodes, x), subscript) for x, subscript in zip(operands, written, strict=True)]
    total = terms[0]
    for place in range(1, len(terms)):
        total = _product(nodes, total, terms[place], letters + "".join(term.letters for term in terms[place + 1 :]))
    total = total.summed(nodes, letters)
    if "..." not in result:
        nothing = apply(nodes, "equal", shapes.rank(nodes, total.dots(nodes)), 0)
        host.demand(nodes, nothing, "the result of `einsum` needs a `...` too")
    sources = tuple(total.letters.index(letter) - len(letters) for letter in letters)
    return tensors.moveaxis(nodes, total.tensor, sources, _axes_of(result))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "matmul": matmul,
    "dot": _dot,
    "einsum": _einsum,
    "ragged_dot": _ragged_dot,
}
