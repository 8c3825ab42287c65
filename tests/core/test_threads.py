from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import OpenBLASController, threadpool_info, threadpool_limits

from aggfit import ChoquetRanker, ChoquetRegressor
from aggfit.core.cost import one_blas_thread


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.mark.parametrize("estimator", [ChoquetRanker, ChoquetRegressor])
def test_the_formula_is_the_same_to_the_last_bit_on_any_number_of_threads(estimator):
    rng = np.random.default_rng(0)
    X = rng.random((100, 5))
    y = X[:, :2].min(axis=1) + X[:, 2] ** 2 + rng.normal(0, 0.1, 100)
    masses = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            masses.append(dict(estimator("search", curves=True, backend="open").fit(X, y).model_.masses))
    assert masses[0] == masses[1]


def test_the_limit_lasts_until_the_last_of_two_overlapping_fits_ends():
    with threadpool_limits(2):
        before = blas_threads()
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() <= {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before


def test_a_fit_in_one_thread_may_lift_the_limit_that_a_fit_in_another_set():
    limits = threadpool_limits(2)
    OpenBLASController.clear_controlling_thread()  # as if two were the process's own number
    before = blas_threads()
    first, second = one_blas_thread(), one_blas_thread()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__, None, None, None).result()
        assert blas_threads() <= {1}
        other.submit(second.__exit__, None, None, None).result()
        after = blas_threads()
    limits.restore_original_limits()
    assert after == before
