import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aggfit.choquet.capacity.terms import MINIMA, TERMS


@pytest.mark.parametrize(("kind", "combine"), [("min", np.min), ("product", np.prod)])
@given(seed=st.integers(0, 999))
def test_scores_and_slopes_match_the_literal_sum(kind, combine, seed):
    rng = np.random.default_rng(seed)
    members = rng.random((6, 4)) < 0.4
    members[range(6), rng.integers(4, size=6)] = True
    members = np.unique(members, axis=0)
    masses = rng.normal(size=len(members))
    X = rng.permutation(12).reshape(3, 4) / 12  # no ties

    def literal(X):
        return sum(mass * combine(X[:, term], axis=1) for term, mass in zip(members, masses, strict=True))

    slopes = np.column_stack([(literal(X + 0.01 * step) - literal(X)) / 0.01 for step in np.eye(4)])
    np.testing.assert_allclose(TERMS[kind].scores(X, members, masses), literal(X), atol=1e-12)
    np.testing.assert_allclose(TERMS[kind].slopes(X, members, masses), slopes, atol=1e-10)


def test_tied_criteria_share_a_minimums_slope():
    slopes = MINIMA.slopes(np.array([[0.5, 0.5, 0.2, 0.2]]), np.ones((1, 4), dtype=bool), np.array([1.0]))
    assert slopes.tolist() == [[0, 0, 0.5, 0.5]]
