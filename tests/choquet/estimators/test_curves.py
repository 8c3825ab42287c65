import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import aggfit
from aggfit import ChoquetEnsemble, ChoquetRanker, ChoquetRegressor, CriteriaScaler, Importance, Interaction
from aggfit.choquet.estimators.training import Form, PairTable

RNG = np.random.default_rng(0)
X = RNG.random((500, 3))
NOISE = RNG.normal(0, 0.01, 500)
UNITS = np.array([1000, 0.01, 7])
GRID = np.tile(np.linspace(0.02, 0.98, 25)[:, None], 3)
SEARCH = {"terms": "min", "curves": True}


def bent(X):
    return np.c_[X[:, 0] ** 2, np.sqrt(X[:, 1]), X[:, 2]]


def truth(X):
    U = bent(X)
    return 0.3 * U[:, 0] + 0.1 * U[:, 1] + 0.1 * U[:, 2] + 0.5 * U[:, 1:].min(axis=1)


@pytest.mark.parametrize("estimator", [ChoquetRanker, ChoquetRegressor])
def test_straight_utilities_in_any_units_give_straight_curves_and_the_true_weights(estimator):
    model = estimator(**SEARCH).fit(X * UNITS, X @ [0.5, 0.3, 0.2] + NOISE).model_
    assert_allclose(model.shapley(), [0.5, 0.3, 0.2], atol=0.02)
    assert_allclose(model.utilities(GRID * UNITS), GRID, atol=0.06)


@pytest.mark.parametrize("estimator", [ChoquetRanker, ChoquetRegressor])
def test_known_curves_and_a_known_interaction_are_recovered(estimator):
    model = estimator(**SEARCH).fit(X, truth(X) + NOISE).model_
    assert model.is_monotone()
    assert model.masses[(1, 2)] == pytest.approx(0.5, abs=0.1)
    assert np.abs(np.asarray(model.utilities(GRID)) - bent(GRID)).mean(axis=0).max() < 0.08


@pytest.mark.parametrize("method", ["reweighted_l2", "l1", "l2", "search"])
def test_curves_help_every_learner_on_pairs(method):
    y = X[:, 0] ** 4 + X[:, 1] ** 0.25 + (X[:, 2] > 0.6) / 2
    pairs = np.arange(400).reshape(200, 2)
    better, worse = X[np.take_along_axis(pairs, np.argsort(-y[pairs], axis=1), axis=1).T]
    plain = ChoquetRanker(method, C=10, backend="open").fit_pairs(better, worse)
    curved = ChoquetRanker(method, C=10, backend="open", curves=True).fit_pairs(better, worse)
    assert curved.score(X[400:], y[400:]) > plain.score(X[400:], y[400:])


def test_a_peak_and_unordered_words_are_learned():
    worth = {"north": 0.2, "east": 1.0, "south": 0.0, "west": 0.6}
    table = pd.DataFrame({"warmth": 10 + 20 * X[:, 0], "side": RNG.choice(list(worth), 500), "size": X[:, 2]})
    y = -0.1 * (table["warmth"] - 22).abs() + table["side"].map(worth) + table["size"] + NOISE
    scaler = CriteriaScaler(unordered="side", peaked="warmth")
    utilities = ChoquetRegressor(**SEARCH, scaler=scaler).fit(table, y).model_.utilities(table)
    assert table["warmth"][utilities["warmth"].idxmax()] == pytest.approx(22, abs=1.5)
    assert utilities["side"].groupby(table["side"]).mean().to_dict() == pytest.approx(worth, abs=0.03)


def test_a_peak_needs_curves():
    with pytest.raises(ValueError, match="curves=True"):
        ChoquetRegressor(scaler=CriteriaScaler(peaked=0), curves=False).fit(X, truth(X))


@pytest.mark.parametrize("method", ["reweighted_l2", "search"])
@pytest.mark.parametrize(
    "extra", [{"missing": "stable"}, {"terms": "product", "missing": "average"}], ids=str
)
def test_curves_gaps_and_constraints_combine_and_are_saved(method, extra, tmp_path):
    gappy = np.where(np.random.default_rng(1).random((120, 3)) < [0.2, 0.2, 0], np.nan, X[:120])
    rules = [Importance(0, at_least=0.5), Interaction(1, 2, at_most=0.1)]
    regressor = ChoquetRegressor(method, C=10, monotone=True, curves=True, constraints=rules, **extra)
    model = regressor.fit(gappy, 5 + 3 * truth(X[:120])).model_
    assert model.shapley()[0] >= 0.5 - 1e-9
    assert model.interactions().loc[1, 2] <= 0.1 + 1e-9
    assert model.is_monotone()
    regressor.save(tmp_path / "model.json")
    assert_allclose(aggfit.load(tmp_path / "model.json").predict(gappy), regressor.predict(gappy), rtol=1e-12)


def test_products_are_found_exactly():
    regressor = ChoquetRegressor("search", terms="product").fit(X, 0.4 * X[:, 0] + 0.6 * X[:, 1] * X[:, 2])
    assert regressor.model_.masses == pytest.approx({(0,): 0.4, (1, 2): 0.6})


@pytest.mark.parametrize("estimator", [ChoquetRanker, ChoquetRegressor])
def test_an_ensemble_shares_its_curves_and_is_saved(estimator, tmp_path):
    ensemble = ChoquetEnsemble(estimator(**SEARCH), n_models=3).fit(X[:200] * UNITS, truth(X[:200]))
    assert ensemble.score(X[200:] * UNITS, truth(X[200:])) > 0.96
    ensemble.save(tmp_path / "model.json")
    assert_allclose(aggfit.load(tmp_path / "model.json").predict(X * UNITS), ensemble.predict(X * UNITS))


def test_a_persons_answers_stay_in_one_fold():
    person = np.arange(60) // 5
    pairs = PairTable(Form(), np.c_[person, X[:60]], np.c_[person, X[60:120]], groups=person)
    folds = pairs.folds(pairs.table.to_numpy(), seed=0)
    assert sum(len(fold.test) for fold in folds) == 60
    assert all(set(fold.train.first[:, 0]).isdisjoint(fold.test.first[:, 0]) for fold in folds)


def test_the_search_keeps_a_formula_with_curves_short():
    X = np.random.default_rng(0).random((600, 6))
    y = np.sort(X, axis=1) @ [0, 0, 0.5, 0.5, 0, 0]  # the median has 41 terms
    assert len(ChoquetRanker(terms="min").fit(X, y).model_.values) > 15
    model = ChoquetRanker(**SEARCH).fit(X, y).model_
    assert len(model.values) <= 15
    assert model.is_monotone()


@pytest.mark.parametrize("stretch", [lambda x: np.where(x > 0.99, 1e6, x), lambda x: np.exp(15 * x)])
def test_a_wild_value_or_a_long_tail_costs_a_column_nothing(stretch):
    table = np.c_[X[:, 0], stretch(X[:, 1])]
    y = X[:, 0] + X[:, 1] + NOISE
    assert ChoquetRegressor().fit(table[:300], y[:300]).score(table[300:], y[300:]) > 0.97


def test_a_pipeline_refuses_to_lose_a_peak():
    pipeline = make_pipeline(CriteriaScaler(peaked=[1]), ChoquetRegressor(**SEARCH))
    with pytest.raises(ValueError, match=r"\[1\] are unordered or peaked"):
        pipeline.fit(X[:30], X[:30, 0])
