"""The kernels of kernels/register_results.cpp, against NumPy."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

BYTES = 2048


@pytest.fixture
def run(launch):
    def run(kernel, x, dtype=None, **options):
        padded = np.resize(x, BYTES // x.itemsize)
        result = launch(kernel, 3510, padded, dtype or x.dtype, y_bytes=BYTES, **options)
        assert result["rule"] is None, result["message"]
        return result["y"]

    return run


def drawn(dtype, low=-100, high=100):
    return np.random.default_rng(0).uniform(low, high, BYTES // np.dtype(dtype).itemsize).astype(dtype)


def test_a_tail_clears_a_running_sum_unless_it_merges(run):
    x = drawn(np.float32)
    total = np.concatenate([x[:6] + x[64:70], x[6:64]])
    assert_array_equal(run("tails", x)[:128], [*total[:6], *[0] * 58, *total])


def test_each_register_instruction_is_counted(launch):
    assert launch("tails", 3510, drawn(np.float32), y_bytes=BYTES)["register_ops"] == 2 + 2 * 4 + 2


def test_distributions(run):
    x = drawn(np.uint16, 0, 60000)
    expected = [
        np.full(128, x[3]),
        np.repeat(x[:64], 2),
        x[:256:2],
        np.tile(x[:16], 8),
        np.repeat(x[8:16], 16),
        x.reshape(-1, 16)[:24:3],
        x[:256].reshape(-1, 2)[:, ::-1],
    ]
    assert_array_equal(run("distributions", x), np.concatenate(expected, axis=None))


def test_casts_leave_lanes_in_place(run):
    x = drawn(np.float16)
    y = run("cast_layouts", x, np.float32)
    assert_array_equal(y[:64], x[1:128:2])
    assert_array_equal(y[64:96].view(np.float16), (x[:64].astype(np.float32) * np.float32(1.1)).astype(np.float16))


def test_reductions_leave_out_disabled_lanes(run):
    x = np.rint(drawn(np.float32, -100, -1))
    y = run("reductions", x)
    assert (y[0], y[1].view(np.int32)) == (x[:37].max(), x[:37].argmax())
    assert_array_equal(y[64:72], np.pad(x[:37], (0, 27), constant_values=np.inf).reshape(8, 8).min(axis=1))
    assert_array_equal(y[128:192], x[:37].sum())


def test_unaligned_streams_carry_what_squeeze_keeps(run):
    x = drawn(np.int32)
    kept = x[1:193][x[1:193] > 0]
    assert_array_equal(run("squeezed_stream", x), np.pad(kept, (3, len(x) - 3 - len(kept))))


def test_gather_and_scatter_of_lanes_in_two_registers(run):
    x = drawn(np.int64, -(2**60), 2**60)
    assert_array_equal(run("indexed", x)[:128:2], 3 * x[5:69][::-1])


@pytest.mark.parametrize(("bit48", "bit60", "saturates"), [(1, 1, False), (0, 1, True), (1, 0, True)])
def test_the_control_register_decides_whether_a_cast_saturates(run, bit48, bit60, saturates):
    y = run("saturation", np.array([1e6, -np.inf, np.nan, 3], np.float32), np.float16, tile=bit48, count=bit60)
    assert_array_equal(y[:4], [65504, -65504, 0, 3] if saturates else [np.inf, -np.inf, np.nan, 3])


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])
def test_8_bit_floats(run, name):
    dtype = getattr(ml_dtypes, name)
    values = np.arange(256, dtype=np.uint8).view(dtype).astype(np.float32)
    with np.errstate(all="ignore"):
        ties = (values[:-1] + values[1:]) / 2
        x = np.concatenate(
            [ties, ties[:128] * 1.001, ties[128:250] * 0.999, [464, 465, 61440, 61439, -np.inf, -0.0, 0]]
        )
        y = run(name, x.astype(np.float32), np.uint8)
        assert_array_equal(
            y[:512].view(dtype).astype(np.float32), x.astype(np.float32).astype(dtype).astype(np.float32)
        )
    assert_array_equal(y[1024:].view(np.float32), values)


def test_int4_has_the_first_value_in_the_low_half(run):
    x = drawn(np.float16, -10, 10)
    whole = np.clip(np.rint(x[:256]), -8, 7).astype(np.int8)
    y = run("int4", x, np.int8)
    assert_array_equal(y[:128], whole[::2] & 15 | whole[1::2] << 4)
    assert_array_equal(y[512:1024].view(np.float16), whole)


def test_loads_over_several_dimensions_and_in_loops(run):
    x = drawn(np.float32)
    y = run("dimensions", x)
    transposed, padding = np.broadcast_to(x[:35].reshape(5, 7).T, (2, 7, 5)), [(0, 0), (0, 1), (2, 1)]
    assert_array_equal(y[:128], np.pad(transposed, padding, constant_values=-1).ravel())
    assert_array_equal(y[128:256], np.pad(transposed, padding, mode="edge").ravel())
    rows = [[*x[start : start + 3], *x[start + 4 : start + 7], 9, 9] for start in (0, 10, 100, 110, 200, 210)]
    assert_array_equal(y[256:304], np.ravel(rows))


def test_threads_exchange_values_and_wait_for_each_other(run):
    x = drawn(np.int32)
    assert_array_equal(run("threads_together", x)[:5], [x[:96].sum(), *x[:96].reshape(3, 32).sum(axis=1), 0b101])
