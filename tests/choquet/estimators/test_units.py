"""The criteria's unit, and the size of C, must not decide what is learned."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import QuantileRegressor

from aggfit import ChoquetRanker, ChoquetRegressor, StableMeanRegressor

X = np.random.default_rng(0).random((40, 4))
Y = 0.4 * X[:, 0] + 0.6 * X[:, 1:3].min(axis=1)
NOISY = Y + np.random.default_rng(1).normal(0, 0.03, 40)
each_estimator = pytest.mark.parametrize("estimator", [ChoquetRanker, ChoquetRegressor])


@each_estimator
@pytest.mark.parametrize("unit", [1e-6, 1e-3, 0.0254, 3.7, 1e9])
def test_the_default_finds_the_true_terms_in_any_unit(estimator, unit):
    fitted = estimator(backend="open").fit(unit * X, unit * Y)
    assert fitted.model_.masses == pytest.approx({(0,): 0.4, (1, 2): 0.6}, abs=0.02)


@each_estimator
@pytest.mark.parametrize("method", ["reweighted_l2", "l1", "l2", "search"])
@pytest.mark.parametrize("monotone", [False, True])
def test_every_method_gives_one_formula_and_a_C_that_repeats_it(estimator, method, monotone):
    unfitted = estimator(method=method, monotone=monotone, backend="open")
    expected = clone(unfitted).fit(X[:20], NOISY[:20]).model_.to_vector("mobius")
    for unit in (1e-6, 1e9):
        fitted = clone(unfitted).fit(unit * X[:20], unit * NOISY[:20])
        assert fitted.model_.to_vector("mobius") == pytest.approx(expected, abs=1e-4)
    again = unfitted.set_params(C=fitted.C_ or 1, max_order=fitted.max_order_).fit(unit * X[:20], NOISY[:20])
    assert again.model_.to_vector("mobius") == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("method", "penalty"), [("l1", lambda m: abs(m).sum()), ("l2", lambda m: m @ m / 2)])
def test_a_given_C_weighs_the_penalty_of_the_masses_in_the_users_unit(method, penalty):
    order = np.argsort(NOISY)
    better, worse = 20 * X[order[20:]], 20 * X[order[:20]]
    fitted = ChoquetRanker(method=method, C=0.05, backend="open").fit_pairs(better, worse)
    gaps = fitted.report_.scale * (fitted.predict(better) - fitted.predict(worse))
    by_hand = penalty(fitted.report_.scale * fitted.model_.values) + 0.05 * np.maximum(1 - gaps, 0).sum()
    assert fitted.report_.objective == pytest.approx(by_hand)


@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_stable_weights_too(unit):
    gappy = np.where(np.random.default_rng(2).random(X.shape) < 0.1, np.nan, X)
    expected, found = (StableMeanRegressor(backend="open").fit(s * gappy, s * NOISY) for s in (1, unit))
    assert found.model_.weights.tolist() == pytest.approx(expected.model_.weights.tolist(), abs=1e-5)


def least_absolute_deviation(X, y):
    n = X.shape[1]
    subsets = [list(subset) for size in range(1, n + 1) for subset in combinations(range(n), size)]
    minima = np.column_stack([X[:, subset].min(axis=1) for subset in subsets])
    return np.abs(QuantileRegressor(alpha=0).fit(minima, y).predict(minima) - y).sum()


@pytest.mark.parametrize("method", ["reweighted_l2", "l1", "l2"])
@pytest.mark.parametrize(("C", "unit"), [(1e6, 1), (1e6, 1e4), (1e15, 1)])
def test_a_huge_C_gives_the_least_absolute_deviations(method, C, unit):
    fitted = ChoquetRegressor(method=method, C=C, backend="open").fit(unit * X, NOISY)
    least = least_absolute_deviation(X, NOISY)
    assert np.abs(fitted.predict(unit * X) - NOISY).sum() == pytest.approx(least, rel=1e-4)
    assert fitted.report_.objective == pytest.approx(C * least / NOISY.std(), rel=1e-3)


@pytest.mark.filterwarnings("ignore::aggfit.choquet.diagnostics.NothingLearnedWarning")
@pytest.mark.filterwarnings("ignore::aggfit.choquet.diagnostics.CriteriaWarning")
def test_a_huge_C_is_solved_on_ratings_whose_terms_are_dependent(shared_data):
    table = pd.read_csv(shared_data / "airline_seats.csv").select_dtypes("number")
    table = table.fillna(table.mean()).iloc[np.random.default_rng(2).permutation(len(table))[:333]]
    y = table.pop("overall_rating").to_numpy()
    ratings = (table.to_numpy() - 1) / 4
    ratings[:, :3] = 1 - ratings[:, :3]
    fitted = ChoquetRegressor(C=1e6, scaler=None, backend="open").fit(ratings, y)
    least = least_absolute_deviation(ratings, y)
    assert fitted.report_.objective == pytest.approx(1e6 * least / y.std(), rel=1e-2)
