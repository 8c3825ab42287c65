"""The algorithms, against the paper's programs solved by SciPy and against brute force."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import differential_evolution, linprog

from aggfit.backends import Solver
from aggfit.means.deviation import best_weights
from aggfit.means.fitting import Bilevel, Fitter, frozen_denominators
from aggfit.means.objective import MeanProblem

NAN = np.nan


def equation_4(X, y):
    rows, n = X.shape
    unit = sparse.eye_array(rows)
    matrix = sparse.block_array([[X, -unit, unit], [np.ones((1, n)), None, None]])
    return linprog(np.r_[np.zeros(n), np.ones(2 * rows)], A_eq=matrix, b_eq=np.r_[y, 1]).fun


def equations_5_and_6(X, y, column, alpha):
    own, others = X[:, column], np.delete(X, column, axis=1)
    gap = np.isnan(own)
    return equation_4(np.where(gap[:, None], others, alpha * others), np.where(gap, y, y - (1 - alpha) * own))


def table(seed, rows, n, missing, noise=0.1):
    random = np.random.default_rng(seed)
    X, weights = random.random((rows, n)), random.dirichlet(np.ones(n))
    y = X @ weights + random.normal(0, noise, rows)
    X[random.random(X.shape) < missing] = NAN
    return X, y


def fit(X, y):
    return Fitter(Solver("open"), 1e-8, 300).fit(MeanProblem.of(X, y))


@pytest.mark.parametrize(("rows", "digits"), [(1, 9), (30, 9), (900, 9), (900, 0)])
def test_the_dual_and_its_grouped_rows_reach_the_optimum_of_equation_4(rows, digits):
    X, y = (values.round(digits) for values in table(0, rows, 4, missing=0))
    expected = equation_4(X, y)
    for guess in (None, np.array([1.0, 0, 0, 0])):
        optimum = best_weights(X - y[:, None], Solver("open"), guess)
        assert np.abs(X @ optimum.point - y).sum() == pytest.approx(expected, abs=1e-8)
        assert (optimum.signs @ (X - y[:, None])).min() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("column", [0, 1, 3])
def test_the_inner_problem_is_equations_5_and_6(column):
    X, y = table(1, 15, 4, missing=0.5 * (np.arange(4) == column))
    bilevel = Bilevel(MeanProblem.of(X, y), column, Solver("open"))
    for alpha in (0, 0.3, 1):
        assert bilevel.inner(alpha).objective == pytest.approx(equations_5_and_6(X, y, column, alpha))


@settings(max_examples=10)
@given(seed=st.integers(0, 10**6), column=st.integers(0, 2))
def test_no_alpha_beats_the_fit_with_one_incomplete_column(seed, column):
    X, y = table(seed, 12, 3, missing=0.5 * (np.arange(3) == column), noise=0.3)
    on_a_grid = min(equations_5_and_6(X, y, column, alpha) for alpha in np.linspace(0, 1, 21))
    assert fit(X, y).objective <= on_a_grid + 1e-7


def test_the_scan_finds_the_minimum_that_brent_misses():
    X = np.array([[0.9, 0.7, NAN], [0.4, 1, NAN], [0, 0.7, 1], [0.4, 0.9, 0]])
    y = np.array([0.1, 0.9, 0.3, 0.5])
    bilevel = Bilevel(MeanProblem.of(X, y), 2, Solver("open"))
    best = min(equations_5_and_6(X, y, 2, alpha) for alpha in np.linspace(0, 1, 41))
    assert bilevel.scan().objective <= best + 1e-9 < bilevel.brent().objective - 1e-3


@pytest.mark.parametrize(("seed", "rows"), [(0, 10), (1, 10), (2, 30), (3, 80)])
def test_any_pattern_reaches_what_a_global_search_does(seed, rows):
    X, y = table(seed, rows, 4, missing=[0, 0.4, 0.4, 0.4] if seed % 2 else 0.3)

    def objective(logs):
        weights = np.exp(logs)
        return np.abs(np.nan_to_num(X - y[:, None]) @ weights / (~np.isnan(X) @ weights + 1e-300)).sum(axis=0)

    options = {"seed": 0, "tol": 1e-6, "vectorized": True, "updating": "deferred", "polish": False}
    assert fit(X, y).objective <= differential_evolution(objective, [(-12, 0)] * 4, **options).fun * (
        1 + 1e-5
    )


def test_polishing_goes_past_the_frozen_denominators(monkeypatch):
    X, y = table(3, 80, 4, missing=0.4)
    X[:, 0][np.isnan(X).all(axis=1)] = 0.5
    problem = MeanProblem.of(X, y)
    polished = fit(X, y)
    monkeypatch.setattr("aggfit.means.fitting.FROZEN_STEPS", 20)
    assert polished.objective < 0.999 * problem.objective(frozen_denominators(problem, Solver("open")))


@pytest.mark.parametrize("missing", [0, 0.2, [0, 0, 0.3, 0, 0]])
def test_a_large_exact_table_with_outliers_gives_the_exact_weights(missing):
    X, _ = table(0, 8000, 5, missing)
    X = X[~np.isnan(X).all(axis=1)]
    weights = np.array([0.4, 0.3, 0.15, 0.1, 0.05])
    y = np.nan_to_num(X) @ weights / (~np.isnan(X) @ weights)
    y[::5] += np.random.default_rng(1).normal(0, 0.2, len(y[::5]))
    assert fit(X, y).tiers[0] == pytest.approx(weights, abs=1e-7)
