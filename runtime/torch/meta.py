"""What the Meta functions of the operators share. An extent may be symbolic, and stays so wherever it can."""

import math

import torch

INT4 = "int4"  # PyTorch has no packed type, so a uint8 tensor holds two to a byte, along its last axis


def register(qualified_name, shapes, *, inputs, outputs, dtypes, defaults=None):
    """Registers the Meta function of an operator.

    `shapes` takes a `Call` and gives the shape of each output. `inputs` and `outputs` have each tensor's dtype or dtype
    variable, and `dtypes` the combinations of those that are built. `defaults` are those that the schema cannot hold.
    """
    package, name = qualified_name.split("::")
    schema = getattr(getattr(torch.ops, package), name).default._schema

    def fake(*args, **kwargs):
        given = {argument.name: argument.default_value for argument in schema.arguments}
        given |= dict(zip(list(given), args, strict=False)) | kwargs
        given |= {key: value for key, value in (defaults or {}).items() if given[key] is None}
        try:
            chosen = _choose(dtypes, inputs, given)
            packed = [key for key, dtype in inputs.items() if chosen.get(dtype, dtype) == INT4]
            results = [shapes(Call(member | chosen, packed)) for member in _members(inputs, given)]
        except Refusal as refusal:
            raise RuntimeError(f"{name}: {refusal}") from None
        like = next(tensor for key in inputs for tensor in _tensors(given[key]))
        returned = []
        for (key, dtype), declared in zip(outputs.items(), schema.returns, strict=True):
            members = [_empty(like, each[key], chosen.get(dtype, dtype)) for each in results]
            returned.append(members if isinstance(declared.type, torch.ListType) else members[0])
        return returned[0] if len(returned) == 1 else tuple(returned) or None

    torch.library.register_fake(qualified_name, fake)


class Refusal(Exception):
    """The operator does not take this call."""


class Call(dict):
    """Tensors, attributes, dtypes and extents by their names in the spec. A list stands for one of its members."""

    def __init__(self, values, packed):
        super().__init__(values)
        self._packed = packed

    def absent(self, name):
        return self[name] is None

    def shape(self, name):
        expect(not self.absent(name), "an absent input's shape is needed")
        shape = tuple(self[name].shape)
        return (*shape[:-1], shape[-1] * 2) if name in self._packed else shape

    def ints(self, name):
        return tuple(self[name])

    def float(self, name):
        return convert(self[name], torch.float32)

    def floats(self, name):
        return tuple(convert(member, torch.float32) for member in self[name])

    def match(self, name, declared, *axes):
        """Compares a shape with its declaration. Extents and runs that have no value yet take the shape's."""
        if self.absent(name):
            return
        shape = self.shape(name)

        def problem():
            return f"{name} has shape {list(shape)}, which does not match {declared} in this call"

        runs = [axis for axis in axes if isinstance(axis, str) and axis.startswith("...")]
        run_length = len(shape) - len(axes) + len(runs)
        expect(run_length >= 0 if runs else run_length == 0, problem)
        rest = shape
        for axis in axes:
            length = run_length if axis in runs else 1
            found, rest = rest[:length], rest[length:]
            wanted = self.setdefault(axis, found if axis in runs else found[0]) if isinstance(axis, str) else axis
            expect(same(found, wanted) if axis in runs else found[0] == wanted, problem)

    def __missing__(self, name):
        raise Refusal(f"`{name}` has no value in this call")


def _tensors(value):
    return [] if value is None else [value] if isinstance(value, torch.Tensor) else value


def _stored(dtype):
    return torch.uint8 if dtype == INT4 else dtype


def _empty(like, shape, dtype):
    return like.new_empty([*shape[:-1], shape[-1] // 2] if dtype == INT4 else shape, dtype=_stored(dtype))


def _choose(combinations, inputs, given):
    """The first combination that suits the tensors, and the dtype variables that the caller names."""
    for each in combinations:
        wanted = {key: _stored(each.get(dtype, dtype)) for key, dtype in inputs.items()}
        suits = all(tensor.dtype == dtype for key, dtype in wanted.items() for tensor in _tensors(given[key]))
        if suits and all(given.get(variable) in (None, dtype) for variable, dtype in each.items()):
            return each
    found = dict.fromkeys(f"{key}: {tensor.dtype}" for key in inputs for tensor in _tensors(given[key]))
    raise Refusal(f"no variant is built for the dtypes {', '.join(found)}")


def _members(inputs, given):
    lists = [key for key in inputs if isinstance(given[key], (list, tuple))]
    lengths = {len(given[key]) for key in lists}
    expect(len(lengths) <= 1 and 0 not in lengths, "the lists must have one length, of at least 1")
    return [given | {key: given[key][at] for key in lists} for at in range(max(lengths, default=1))]


def from_data(bound, index):
    """A shape with one extent that only the data decides."""
    extent = torch.library.get_ctx().new_dynamic_size()
    torch._check(extent <= item(bound, index))
    return spliced(bound, index, (extent,))


def expect(holds, problem):
    if isinstance(holds, torch.SymBool):
        torch._check(holds, problem if callable(problem) else lambda: problem)
    elif not holds:
        raise Refusal(problem() if callable(problem) else problem)
    return True


def checks(*_):
    return True


def itemsize(dtype):
    return _stored(dtype).itemsize


def _rounding(function):
    return lambda number: torch.sym_float(function(number)) if -math.inf < number < math.inf else number


floor, ceil, trunc, rint = map(_rounding, (math.floor, math.ceil, math.trunc, round))


def same(a, b):
    holds = len(a) == len(b)
    for x, y in zip(a, b, strict=False):
        holds = holds & (x == y)
    return holds


def convert(number, dtype):
    """As `cast` does it."""
    if dtype == torch.bool:
        return number != 0
    if not dtype.is_floating_point:
        limits = torch.iinfo(dtype)
        return 0 if number != number else torch.sym_int(min(max(number, limits.min), limits.max))
    limits = torch.finfo(dtype)
    number = float(number)
    if not math.isfinite(number):
        return number
    step = max(math.ldexp(1, math.frexp(number)[1] - 1), limits.tiny) * limits.eps
    rounded = round(number / step) * step
    return math.copysign(math.inf if abs(rounded) > limits.max else rounded, number)


def axis(index, rank):
    expect(-rank <= index < rank, lambda: f"index or axis {index} is out of range for a length or rank of {rank}")
    return int(index) % rank


def item(members, index):
    return members[axis(index, len(members))]


def fmod(a, b):
    return math.fmod(a, b) if isinstance(a, (float, torch.SymFloat)) else abs(a) % abs(b) * (-1 if a < 0 else 1)


def broadcast(*shapes):
    try:
        return tuple(torch.broadcast_shapes(*shapes))
    except RuntimeError:
        raise Refusal(f"shapes {' and '.join(str(list(shape)) for shape in shapes)} do not broadcast") from None


def broadcast_extent(*extents):
    return broadcast(*((extent,) for extent in extents))[0]


def broadcasts_to(shape, target):
    return len(shape) <= len(target) and all(a == b or a == 1 for a, b in zip(shape[::-1], target[::-1], strict=False))


def fits_within(shape, limit):
    return len(shape) == len(limit) and all(a <= b for a, b in zip(shape, limit, strict=True))


def share(extent, count):
    expect(count > 0 and extent % count == 0, lambda: f"{extent} elements do not divide into {count} equal parts")
    return extent // count


def reshaped(old, new):
    for free, extent in enumerate(new):
        if extent == -1:
            return (*new[:free], share(math.prod(old), math.prod(new[:free] + new[free + 1 :])), *new[free + 1 :])
    return new


def _axes(axes, rank):
    resolved = list(range(rank)) if axes is None else [axis(each, rank) for each in axes]
    expect(len(set(resolved)) == len(resolved), lambda: f"an axis is repeated in {list(axes)}")
    return resolved


def axis_order(rank, sources, destinations):
    expect(len(sources) == len(destinations), f"{len(sources)} axes are given for {len(destinations)} places")
    moved = dict(zip(_axes(destinations, rank), _axes(sources, rank), strict=True))
    rest = (at for at in range(rank) if at not in moved.values())
    return tuple(moved[place] if place in moved else next(rest) for place in range(rank))


def permuted(shape, order):
    return tuple(shape[at] for at in order)


def reduced(shape, axes, keepdims):
    gone = _axes(axes, len(shape))
    return tuple(1 if at in gone else extent for at, extent in enumerate(shape) if keepdims or at not in gone)


def reduced_size(shape, axes):
    return math.prod(shape[at] for at in _axes(axes, len(shape)))


def spliced(shape, index, extents):
    at = axis(index, len(shape))
    return (*shape[:at], *extents, *shape[at + 1 :])


def _slice(extent, start, stop, step):
    """`slice.indices`, which would fix a symbolic extent."""
    step = 1 if step is None else step
    expect(step != 0, "a slice's step is zero")
    low, high = (0, extent) if step > 0 else (-1, extent - 1)

    def clamped(end, missing):
        return missing if end is None else torch.sym_max(end + extent, low) if end < 0 else torch.sym_min(end, high)

    return clamped(start, low if step > 0 else high), clamped(stop, high if step > 0 else low), step


def slice_start(extent, *ends):
    return torch.sym_max(_slice(extent, *ends)[0], 0)


def slice_length(extent, *ends):
    start, stop, step = _slice(extent, *ends)
    return torch.sym_max(-((start - stop) // step), 0)
