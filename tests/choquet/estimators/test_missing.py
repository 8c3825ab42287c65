import numpy as np
import pytest
from numpy.testing import assert_allclose

from aggfit import ChoquetClassifier, ChoquetModel, ChoquetRanker, ChoquetRegressor, StableMean
from aggfit.choquet.diagnostics import CriteriaWarning

WEIGHTS = np.array([0.4, 0.3, 0.2, 0.1])


@pytest.mark.parametrize("backend", ["open", "auto"])
def test_rounding_in_the_masses_does_not_decide_a_gap(backend):
    X = np.random.default_rng(0).random((100, 3))
    fit = ChoquetRegressor("l2", C=100, missing="stable", backend=backend).fit(X, X[:, :2].min(axis=1))
    assert list(fit.model_.masses) == [(0, 1)]
    assert_allclose(fit.predict([[0.9, np.nan, 0], [0.9, np.nan, 1]]), 0.9, atol=1e-6)


@pytest.mark.parametrize(("seed", "curves"), [(1, False), (19, False), (17, True)])
def test_a_last_round_that_went_astray_is_not_kept(seed, curves):
    """On these tables the last round errs by about 0.2, which is four times the noise."""
    rng = np.random.default_rng(seed)
    X = rng.random((540, 3))
    X[(rng.random(X.shape) < 0.5) & (np.arange(3) != rng.integers(3, size=(540, 1)))] = np.nan
    y = ChoquetModel({(0, 1): 0.9, (2,): 0.1}, range(3), missing="stable")(X)
    noisy = y + rng.normal(0, 0.05, len(y))
    fit = ChoquetRegressor(C=1, missing="stable", curves=curves, backend="open").fit(X[:40], noisy[:40])
    assert np.abs(fit.predict(X[40:]) - y[40:]).mean() < 0.05


def with_gaps(rows, shares, seed=0):
    rng = np.random.default_rng(seed)
    X = np.where(rng.random((rows, 4)) < shares, np.nan, rng.random((rows, 4)))
    return X[~np.isnan(X).all(axis=1)]


def test_stable_gaps_beat_averages_where_cells_do_not_apply():
    X = with_gaps(500, 0.2)
    y = ChoquetModel({0: 0.3, 3: 0.2, (1, 2): 0.5}, range(4), missing="stable")(X)
    errors = {}
    for missing in ("stable", "average"):
        fit = ChoquetRegressor("search", missing=missing).fit(X[:300], y[:300])
        errors[missing] = np.abs(fit.predict(X[300:]) - y[300:]).mean()
    assert errors["stable"] < errors["average"] / 5


@pytest.mark.parametrize("estimator", [ChoquetRanker, ChoquetRegressor])
def test_weight_does_not_flow_to_the_emptiest_column(estimator):
    X = with_gaps(2000, [0, 0, 0, 0.8])
    y = StableMean(WEIGHTS)(X) + np.random.default_rng(1).normal(0, 0.1, len(X))
    assert_allclose(estimator("search", missing="stable").fit(X, y).model_.shapley(), WEIGHTS, atol=0.05)


def test_an_additive_fit_is_beliakovs_mean():
    X = with_gaps(100, 0.3)
    y = StableMean(WEIGHTS)(X)
    fit = ChoquetRegressor(C=100, max_order=1, missing="stable", backend="open").fit(X, y)
    assert_allclose(fit.predict(X), y, atol=2e-3)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"missing": "error"}, "missing="),
        ({"missing": "drop"}, "missing must be"),
        ({"missing": "stable", "terms": "product"}, "needs minima or maxima"),
    ],
)
def test_gaps_that_cannot_be_read_are_named(parameters, message):
    X = with_gaps(30, 0.2)
    with pytest.raises(ValueError, match=message):
        ChoquetRegressor(**parameters).fit(X, np.nanmean(X, axis=1))


@pytest.mark.parametrize("estimator", [ChoquetRanker, ChoquetRegressor, ChoquetClassifier])
@pytest.mark.parametrize(
    "options",
    [
        {"method": "search", "missing": "stable", "curves": True},
        {"method": "search", "missing": "average", "curves": False},
        {"method": "l2", "C": 10, "backend": "open", "missing": "stable", "curves": False},
    ],
)
def test_an_empty_column_gets_no_weight(estimator, options):
    X = with_gaps(40, [0, 0.1, 1, 1]) - 0.3
    y = np.round(4 * (X[:, 0] + np.minimum(np.nan_to_num(X[:, 1], nan=0.2), 0.2)))
    shapley = estimator(**options).fit(X, y).model_.shapley()
    assert_allclose(shapley[2:], 0, atol=1e-6)
    assert shapley[0] > shapley[1] > 0


def test_a_nearly_empty_column_warns_under_stable_gaps():
    X = with_gaps(30, 0)
    X[2:, 3] = np.nan
    with pytest.warns(CriteriaWarning, match=r"\[3\] have too few values"):
        ChoquetRegressor("search", missing="stable").fit(X, X[:, 0])
