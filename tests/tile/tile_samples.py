"""Special values of every dtype, and running many expressions as one operator on the CPU model."""

import ml_dtypes
import numpy as np

import ascendgen

SOCS = ("ascend910b", "ascend950")
SIGNED = ("int8", "int16", "int32", "int64")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
FLOATS = ("float32", "float16", "bfloat16")


def numpy_dtype(name):
    return np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)


def special_values(name):
    if name == "bool":
        return np.array([False, True])
    if name in FLOATS:
        sizes = [0, 1e-30, 1e-7, 1e-3, 0.3, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 7, 20.25, 127.5, 255.5, 300, 32767.5, 65504]
        sizes += [65536, 2**24 + 2, 2.0**31, 3e9, 2.0**32, 2.0**63, 1.5e19, 1e30, 3e38, np.inf]
        with np.errstate(over="ignore"):
            return np.array([*sizes, *(-float(size) for size in sizes), np.nan]).astype(numpy_dtype(name))
    limits = np.iinfo(name)
    sizes = [0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 63, 64, 100, 12345, 2**24 + 1, 123456789, 2**53 + 1]
    sizes += [2**bits + step for bits in (7, 8, 15, 16, 31, 32, 63, 64) for step in (-1, 0)]
    numbers = {sign * size for size in sizes for sign in (1, -1)}
    return np.array(sorted(number for number in numbers if limits.min <= number <= limits.max), name)


def all_pairs(values):
    return np.repeat(values, len(values)), np.tile(values, len(values))


def define(results, inputs, soc, attrs=None):
    """`results` maps expressions to the dtypes that they are stored in, and `inputs` names to dtypes."""
    return ascendgen.define(
        op="Sample",
        socs=[soc],
        inputs={name: f"{dtype}[N]" for name, dtype in inputs.items()},
        outputs={f"y{number}": f"{dtype}[N]" for number, dtype in enumerate(results.values())},
        compute="\n".join(f"y{number} = {expression}" for number, expression in enumerate(results)),
        **({"attrs": attrs} if attrs else {}),
    )


def simulate(results, inputs, soc):
    """Each expression's values."""
    operator = define(results, {name: array.dtype.name for name, array in inputs.items()}, soc)
    outputs = operator.simulate(inputs, soc=soc).outputs
    return {expression: outputs[f"y{number}"] for number, expression in enumerate(results)}


def saturated(values, name):
    """`cast` to an integer type, in Python's own unlimited integers."""
    limits = np.iinfo(name)
    numbers = (values.astype(np.float64) if values.dtype.name in FLOATS else values).tolist()
    return np.array([0 if x != x else int(min(max(x, limits.min), limits.max)) for x in numbers], name)


def mismatches(actual, expected, inputs, ulps=0, signed_zero=True, absolute=0):
    """The first few elements that differ, as text. `expected` may be more precise than `actual`."""
    assert actual.shape == expected.shape
    if actual.dtype.name in FLOATS:
        with np.errstate(all="ignore"):
            limits = ml_dtypes.finfo(actual.dtype)
            rounded, got = expected.astype(actual.dtype).astype(np.float64), actual.astype(np.float64)
            allowed = ulps * float(limits.eps) * np.abs(rounded) + (float(limits.tiny) if ulps else 0) + absolute
            agree = (got == rounded) | (np.isfinite(rounded) & (np.abs(got - rounded) <= allowed))
        agree &= (np.signbit(got) == np.signbit(rounded)) | (not signed_zero)
        agree |= np.isnan(got) & np.isnan(rounded)
    else:
        agree = actual == expected
    return [
        f"{[array[index] for array in inputs.values()]}: {actual[index]}, not {expected[index]}"
        for index in np.flatnonzero(~agree)[:4]
    ]
