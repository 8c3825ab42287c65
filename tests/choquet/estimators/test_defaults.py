"""`fit(X, y)`, with no arguments, on tables as they come."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from vega_datasets import local_data

import aggfit
from aggfit import (
    ChoquetClassifier,
    ChoquetEnsemble,
    ChoquetModel,
    ChoquetRanker,
    ChoquetRegressor,
    CriteriaScaler,
    StableMeanRegressor,
)
from aggfit.choquet.diagnostics import NothingLearnedWarning
from aggfit.evaluation import share_in_order
from aggfit.papers import herin
from aggfit.scaling import Curve, OutOfRangeWarning
from analysis.herin.data import simulate

ALL = [ChoquetRanker, ChoquetRegressor, ChoquetClassifier, StableMeanRegressor]


def flats(count=150, seed=0):
    """Less rent, more area, a middle floor and the south side are best."""
    rng = np.random.default_rng(seed)
    rent, area, floor = rng.random((3, count))
    side = rng.choice(["north", "south", "west"], count)
    X = pd.DataFrame({"rent": 500 + 1000 * rent, "area": 20 + 100 * area, "floor": 9 * floor, "side": side})
    return X, area - rent - abs(floor - 0.4) + (side == "south") / 2 + rng.normal(0, 0.03, count)


def fitted(kind, X, y, **options):
    return kind().fit(X, pd.qcut(y, 4, labels=False) if kind is ChoquetClassifier else y, **options)


def in_order(fit, X, y):
    return share_in_order(fit.model_(X), y, None, None)


@pytest.mark.filterwarnings("ignore::aggfit.scaling.OutOfRangeWarning")
@pytest.mark.parametrize("kind", ALL)
def test_the_cars_mileage_is_ordered_as_well_as_by_least_squares(kind):
    cars = local_data.cars().dropna().sample(frac=1, random_state=0)
    X = cars[["Cylinders", "Displacement", "Horsepower", "Weight_in_lbs", "Acceleration"]]
    y = cars["Miles_per_Gallon"]
    rival = share_in_order(LinearRegression().fit(X[:250], y[:250]).predict(X[250:]), y[250:], None, None)
    assert in_order(fitted(kind, X[:250], y[:250]), X[250:], y[250:]) > rival - 0.01


@pytest.mark.parametrize("kind", [*ALL[:3], lambda: ChoquetEnsemble(n_models=2)])
def test_units_directions_a_peak_and_words_are_learned_and_saved(kind, tmp_path):
    fit = fitted(kind, *flats(300))
    assert "lower is better: rent; peaked: floor; unordered: side" in repr(fit.model_)
    X, y = flats(seed=1)
    assert in_order(fit, X, y) > 0.94
    fit.save(tmp_path / "model.json")
    assert_allclose(aggfit.load(tmp_path / "model.json").predict(X), fit.predict(X))


def test_the_same_is_learned_from_pairs():
    (first, one), (second, other) = flats(600), flats(600, seed=2)
    won = pd.Series(one > other)
    ranker = ChoquetRanker().fit_pairs(first.where(won, second), second.where(won, first))
    assert "lower is better: rent; peaked: floor; unordered: side" in repr(ranker.model_)
    assert in_order(ranker, *flats(seed=1)) > 0.94


def test_a_mean_gives_words_the_order_of_their_worth():
    X, y = flats()
    assert StableMeanRegressor().fit(X, y).model_.scaler.levels_["side"][-1] == "south"


@pytest.mark.parametrize("kind", ALL)
@settings(max_examples=4)
@given(
    st.lists(st.sampled_from([-1e3, -1, -0.02, 0.37, 86400]), min_size=3, max_size=3),
    st.integers(-2000, 2000),
    st.integers(0, 50),
)
def test_no_unit_or_sign_changes_a_prediction(kind, units, origin, seed):
    X, y = flats(70, seed)
    X["floor"] = X["floor"].round()
    X.loc[::9, "area"] = np.nan
    other = X.assign(**(X.iloc[:, :3] + origin) * units)
    assert_allclose(fitted(kind, other, y).model_(other), fitted(kind, X, y).model_(X), atol=1e-6)


@pytest.mark.parametrize("kind", [*ALL, lambda: ChoquetEnsemble(n_models=2)])
@settings(max_examples=3)
@given(st.integers(0, 50))
def test_a_weight_of_zero_is_a_dropped_row(kind, seed):
    X, y = flats(100, seed)
    y = pd.qcut(y, 5, labels=False)
    weight = np.random.default_rng(seed).integers(0, 3, 100)
    kept = weight > 0
    X.loc[~kept, ["rent", "side"]] = [1e7, "nowhere"]
    weighted, dropped = (
        kind().fit(X, y, sample_weight=weight),
        kind().fit(X[kept], y[kept], sample_weight=weight[kept]),
    )
    assert_allclose(weighted.predict(X[kept]), dropped.predict(X[kept]))


def test_a_pair_of_weight_zero_is_a_dropped_pair():
    (better, one), (worse, other) = flats(80), flats(80, seed=2)
    kept = one > other
    better.loc[~kept, "rent"] = 1e7
    weighted = ChoquetRanker().fit_pairs(better, worse, sample_weight=1.0 * kept)
    assert_allclose(
        weighted.predict(worse), ChoquetRanker().fit_pairs(better[kept], worse[kept]).predict(worse)
    )


@pytest.mark.parametrize("rest", [0, 1e-9])
@pytest.mark.parametrize("count", [80, 100])
def test_a_few_heavy_rows_among_thousands_teach_as_they_would_alone(count, rest):
    rng = np.random.default_rng(0)
    X = rng.random((3000, 4))
    y = X[:, 0] + X[:, 1:3].min(axis=1)
    is_heavy = np.arange(3000) < count
    ranker = ChoquetRanker().fit(
        X, np.where(is_heavy, y, rng.random(3000)), sample_weight=np.where(is_heavy, 1, rest)
    )
    assert ranker.score(X, y) > 0.98


@pytest.mark.parametrize("seed", range(4))
def test_herins_data_are_neither_scaled_nor_turned(seed):
    data = simulate(n=8, pairs=200, test_pairs=1, masses=10, noise=0.01, signed=True, seed=seed)
    model = ChoquetRanker(C=10, backend="open").fit_pairs(*data.train).model_
    assert (model.scaler, model.curves) == (None, None)
    printed = herin.algorithm_1(herin.operator(*data.train), 10, "open")
    assert_allclose(model.to_vector("mobius")[1:], printed / printed.sum(), atol=1e-3)


def test_on_one_scale_only_a_column_that_truly_runs_backwards_is_turned():
    rng = np.random.default_rng(0)
    a, b, d = rng.random((3, 300))
    c = (np.minimum(a, b) + rng.normal(0, 0.03, 300)).clip(0, 1)
    y = 0.9 * np.maximum(a, b) + 0.1 * c
    assert LinearRegression().fit(np.c_[a, b, c], y).coef_[2] < -0.3
    assert ChoquetRegressor().fit(np.c_[a, b, c], y).model_.scaler is None
    assert ChoquetRegressor().fit(np.c_[a, b, d], y - d / 2).model_.scaler.lower_is_better_ == (2,)


def test_idle_criteria_on_one_scale_are_not_turned():
    X = np.random.default_rng(0).random((300, 40))
    assert (
        ChoquetRegressor(max_order=1)
        .fit(X, X[:, 0] + np.random.default_rng(1).normal(0, 0.2, 300))
        .model_.scaler
        is None
    )


def test_the_default_is_monotone_and_writes_a_maximum_as_one_term():
    X = np.random.default_rng(0).random((100, 6))
    assert ChoquetRegressor().fit(X, X[:, :5].max(axis=1)).model_.formula == "1·max(x0, x1, x2, x3, x4)"
    for rows in np.split(X[:60], 4):
        assert ChoquetRanker().fit(rows, rows @ [1, 1, 1, 0, 0, -0.1]).model_.is_monotone()


def test_a_scaler_learns_only_the_directions_that_it_was_not_given():
    X, y = flats()
    X["side"] = pd.Categorical(X["side"], ["south", "west", "north"], ordered=True)
    X = X.drop(columns="floor")
    assert CriteriaScaler().fit(X, y).lower_is_better_ == ("rent",)
    assert CriteriaScaler().fit(X).lower_is_better_ == CriteriaScaler([]).fit(X, y).lower_is_better_ == ()
    assert CriteriaScaler("area").fit(X, y).lower_is_better_ == ("area",)


@pytest.mark.parametrize("rule", ["stable", "average"])
def test_the_rule_for_gaps_is_the_one_that_made_the_scores(rule):
    rng = np.random.default_rng(0)
    whole = rng.random((300, 3))
    X = np.where(rng.random((300, 3)) < [0.4, 0.2, 0], np.nan, whole)
    y = aggfit.StableMean([0.5, 0.3, 0.2])(X if rule == "stable" else whole)
    assert ChoquetRegressor().fit(X, y).model_.missing == rule
    assert ChoquetRegressor(C=10, backend="open").fit(X, y).model_.missing == "average"
    assert ChoquetRegressor().fit(whole, y).model_.missing == "error"


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([f"Flat {row}" for row in range(150)], "'odd' has 150 different words.*index"),
        ([*map(str, range(149)), "n/a"], "column 'odd', has 'n/a' in row 149"),
    ],
)
@pytest.mark.parametrize("kind", [ChoquetRanker, StableMeanRegressor])
def test_names_and_numbers_with_a_slip_are_not_taken_for_words(kind, column, message):
    X, y = flats()
    with pytest.raises(ValueError, match=message):
        kind().fit(X.assign(odd=column), y)


@pytest.mark.parametrize("kind", ALL)
def test_a_rent_past_the_range_seen_is_still_worse(kind, tmp_path):
    X, y = flats()
    fit = fitted(kind, X, y)
    fit.save(tmp_path / "model.json")
    rows = X.iloc[[0] * 3].assign(rent=[1500, 2000, 2500])
    for model in (fit.model_, aggfit.load(tmp_path / "model.json")):
        with pytest.warns(OutOfRangeWarning):
            assert (np.diff(model(rows)) < -0.02).all()


@pytest.mark.filterwarnings("ignore::aggfit.scaling.OutOfRangeWarning")
def test_a_mark_below_any_seen_fails_a_candidate_unless_it_is_bounded():
    marks = np.random.default_rng(0).uniform(40, 80, (400, 2))
    passed = marks.mean(axis=1) > 55
    assert ChoquetClassifier().fit(marks, passed).predict([[33, 74], [38, 78]]).tolist() == [False, True]
    bounded = ChoquetClassifier(scaler=CriteriaScaler(bounds=(40, 80))).fit(marks, passed).model_
    assert bounded([33, 74]) == bounded([40, 74])


@pytest.mark.filterwarnings("ignore::aggfit.scaling.OutOfRangeWarning")
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0, 0.8, 1], [-1, 1.4]),
        ([0, 1, 0.8], [-1, 0.4]),
        ([0, 1, 1], [-1, 1.1]),
        ([0.5, 0.5, 0.5], [0.5, 0.5]),
    ],
)
def test_a_curve_goes_on_at_the_gentler_of_its_slopes(values, expected):
    curves = [Curve([0, 0.5, 1], values)]
    scaler = CriteriaScaler().fit([[10], [20]])
    model = ChoquetModel({0: 1}, [0], scaler, curves=curves)
    assert model([[0], [30]]) == pytest.approx(expected)
    product = ChoquetModel({0: 1}, [0], scaler, curves=curves, terms="product")
    assert product([[0], [30]]) == pytest.approx([values[0], values[-1]])


@given(st.floats(-1, 1), st.floats(-1, 1))
def test_a_minimum_and_a_maximum_of_one_pair_are_a_sum_and_the_remainder(low, high):
    model = ChoquetModel({("a", "b"): low, "a": 0.3}, [*"ab"], max_masses={("a", "b"): high})
    X = np.random.default_rng(0).random((9, 2))
    assert_allclose(model(X), low * X.min(axis=1) + high * X.max(axis=1) + 0.3 * X[:, 0], atol=1e-12)
    assert (np.count_nonzero(model.signs, axis=1) > 1).sum() == (low != high)


@pytest.mark.parametrize("kind", ALL[:3])
@pytest.mark.parametrize("share_empty", [0, 0.5])
def test_words_that_are_worth_the_same_get_no_importance(kind, share_empty):
    X, y = flats(300)
    rng = np.random.default_rng(1)
    X["visit"] = pd.Series(rng.choice(["first", "second", "later"], 300)).mask(rng.random(300) < share_empty)
    model = fitted(kind, X, y).model_
    assert model.shapley()["visit"] < 0.05
    assert share_empty or np.ptp(model.utilities(X)["visit"]) == pytest.approx(1)


@pytest.mark.parametrize("kind", [*ALL[:3], lambda: ChoquetEnsemble(n_models=2)])
def test_with_nothing_to_learn_every_row_gets_the_same(kind):
    X = np.tile([[1.0, 200], [2, 100]], (6, 1))
    with pytest.warns(NothingLearnedWarning):
        fit = kind().fit(X, np.arange(12) // 2 % 2)
    assert np.ptp(fit.model_(X)) == np.ptp(fit.predict(X)) == 0
    assert "terms: 0" in fit.model_._repr_html_()


def test_the_report_names_a_solver_that_only_an_early_step_used():
    X = np.random.default_rng(0).random((60, 3))
    known = aggfit.Importance(2, at_least=0.3)
    assert "highs" in ChoquetRanker(constraints=known, backend="open").fit(X, X[:, 0]).report_.backends


def test_one_backward_column_turns_no_others_that_only_count_together():
    rng = np.random.default_rng(0)
    X = rng.random((150, 12))
    y = X[:, 1:].min(axis=1) + 1 - X[:, 0]
    assert ChoquetRanker().fit(X, y).model_.scaler.lower_is_better_ == (0,)
