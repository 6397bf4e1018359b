from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

from stel_nbs.compiled.elementary import exp2, fill_uniform, log2, log2_1p
from stel_nbs.compiled.kernels import inline, kernel, native_pools, serial_blas
from stel_nbs.compiled.lanes import WIDTH, lane_copy, load, store, where


def applied(function, values):
    @kernel
    def apply(padded):
        for first in range(0, len(padded), WIDTH):
            store(padded, first, function(load(padded, first)))
        return padded

    return apply(lane_copy(values))[: len(values)]


@pytest.mark.parametrize(
    ("ours", "exact", "values", "bound"),
    [
        (exp2, np.exp2, np.linspace(-80, 127, 200_001), 5e-7),
        (log2, np.log2, np.r_[np.geomspace(1e-37, 1e37, 100_000), np.linspace(0.5, 2, 100_000)], 1e-6),
        (
            log2_1p,
            lambda t: np.log1p(t) / np.log(2),
            np.r_[np.geomspace(1e-20, 1e20, 100_000), -np.geomspace(1e-20, 0.999, 100_000)],
            1e-6,
        ),
    ],
)
def test_documented_error_bounds(ours, exact, values, bound):
    values = values.astype(np.float32)
    np.testing.assert_allclose(applied(ours, values), exact(values.astype(float)), rtol=bound)


def test_exp2_never_returns_a_denormal():
    assert applied(exp2, np.array([-np.inf, -1e30, -127])).min() > 1e-25


def test_where():
    @inline
    def folded(x):
        return where(x < 5, x, 0 - x)

    assert np.array_equal(applied(folded, np.arange(16)), [*range(5), *range(-5, -16, -1)])


def test_generator_is_splitmix64():
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]  # for the seed 1234567
    draws = np.empty(3, np.float32)
    fill_uniform(draws, np.uint64(1234567), 0)
    assert draws.tolist() == [((value >> 40) + 1) / 2**24 for value in published]


def test_triples_of_draws_fill_the_cube():
    draws = np.empty(300_000, np.float32)
    fill_uniform(draws, np.uint64(7), 10**12)
    cells, _ = np.histogramdd(draws.reshape(-1, 3), bins=8, range=[(0, 1)] * 3)
    assert stats.chisquare(cells.ravel()).pvalue > 0.01


def test_blas_threads_come_back_after_overlapping_fits():
    before = native_pools().info()
    first = serial_blas()
    second = serial_blas()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert {pool["num_threads"] for pool in native_pools().select(user_api="blas").info()} <= {1}
    second.__exit__(None, None, None)
    assert native_pools().info() == before


def test_any_thread_can_hold_blas_after_another_has():
    def threads_inside():
        with serial_blas():
            return {pool["num_threads"] for pool in native_pools().select(user_api="blas").info()}

    before = native_pools().info()
    with ThreadPoolExecutor(1) as pool:
        assert threads_inside() | pool.submit(threads_inside).result() | threads_inside() <= {1}
    assert native_pools().info() == before
