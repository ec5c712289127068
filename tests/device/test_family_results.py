"""Products, sorts, transposes and the library's routines give NumPy's results, on both chips."""

import numpy as np
import pytest

pytestmark = pytest.mark.parametrize("chip", [2201, 3510])


def small_integers(count, dtype):
    return np.random.default_rng(0).integers(-4, 5, count).astype(dtype)


def result(launch, kernel, chip, x, expected, **options):
    run = launch(kernel, chip, x, dtype=expected.dtype, y_bytes=expected.nbytes, **options)
    assert run["rule"] is None, run["message"]
    np.testing.assert_array_equal(run["y"], expected.ravel())
    return run


@pytest.mark.parametrize(("dtype", "sums"), [("float16", "float32"), ("float32", "float32"), ("int8", "int32")])
def test_product_at_sizes_that_split_fractals(launch, chip, dtype, sums):
    m, n, k = 37, 21, 75
    x = small_integers((m + n, k), dtype)
    run = result(launch, f"product_{dtype}", chip, x, x[:m].astype(sums) @ x[m:].astype(sums).T, count=k)
    assert run["macs"] == m * n * k


def test_mixed_kernel_hands_its_product_to_the_vector_cores(launch, chip):
    x = small_integers((2, 8, 8), np.float16)
    result(launch, "vector_cores_do_not_wait_for_the_product", chip, x, 2 * (x[0] @ x[1].T).astype(np.float32))


def test_sort_keeps_ties_in_order(launch, chip):
    x = small_integers(64, np.float32)
    order = np.argsort(-x, kind="stable").astype(np.uint32)
    result(launch, "sort_with_indices", chip, x, np.stack([x[order].view(np.uint32), order]))


def test_transpose(launch, chip):
    x = np.arange(512, dtype=np.float16).reshape(16, 32)
    result(launch, "transpose_of_tensors_with_no_slack", chip, x, x.T)


def test_routines_along_an_axis(launch, chip):
    x = small_integers((8, 8), np.float32)
    result(launch, "along_axes", chip, x, np.concatenate([x.sum(1), x.max(0), x.cumsum(1).ravel()]))
