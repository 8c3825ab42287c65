import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aggfit.choquet.capacity.gaps import fill_stably, stable_values, stretch

MEMBERS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [0, 1, 1], [1, 1, 1]], dtype=bool)


def score(x, masses):
    return sum(mass * x[term].min() for term, mass in zip(MEMBERS, masses, strict=True))


def drawn(seed):
    """Monotone masses, one of them negative, and rows with one gap."""
    rng = np.random.default_rng(seed)
    masses = rng.uniform(0.5, 1, 6) * [1, 1, 1, -0.3, 1, 1]
    X = rng.random((5, 3))
    X[range(5), rng.integers(3, size=5)] = np.nan
    return X, masses / masses.sum()


@given(seed=st.integers(0, 999))
def test_a_filled_row_scores_its_own_filling(seed):
    X, masses = drawn(seed)
    for x, t in zip(X, stable_values(X, MEMBERS, masses), strict=True):
        assert score(np.nan_to_num(x, nan=t), masses) == pytest.approx(t, abs=1e-10)


def test_of_many_stable_values_the_middle_is_taken():
    pairs_and_all = np.array([[1, 1, 0], [1, 0, 1], [0, 1, 1], [1, 1, 1]], dtype=bool)
    median = np.array([1.0, 1, 1, -2])
    assert stable_values(np.array([[0.2, np.nan, 0.8]]), pairs_and_all, median) == pytest.approx([0.5])


def test_stretch_is_one_over_the_weight_present():
    X = np.array([[0.2, np.nan, 0.9], [0.2, 0.4, 0.9], [np.nan, np.nan, 0.9]])
    weights = np.array([0.49, 0.5, 0.01])
    filled = fill_stably(X, MEMBERS[:3], weights)
    assert stretch(filled, np.isnan(X), MEMBERS[:3], weights) == pytest.approx([2, 1, 20])  # 100 is capped
