import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from aggfit import ChoquetRanker, ChoquetRegressor, CriteriaScaler, compare_with_weighted_sum
from aggfit.choquet.estimators.comparison import judge, ladder
from aggfit.evaluation.heldout import HeldOut, TableFolds
from aggfit.evaluation.ranking import Ranking

RANKER, REGRESSOR = ChoquetRanker(C=10, tol=0.01, backend="open"), ChoquetRegressor(C=10, backend="open")
X = np.random.default_rng(0).random((54, 2))
NOISE = np.random.default_rng(1).normal(size=54)
CAR_LEVELS = {
    "buying": ["vhigh", "high", "med", "low"],
    "maint": ["vhigh", "high", "med", "low"],
    "doors": ["2", "3", "4", "5more"],
    "persons": ["2", "4", "more"],
    "lug_boot": ["small", "med", "big"],
    "safety": ["low", "med", "high"],
}


@pytest.mark.parametrize("estimator", [RANKER, REGRESSOR], ids=type)
@pytest.mark.parametrize("groups", [None, np.arange(54) // 6], ids=["rows", "groups"])
def test_interactions_help_where_the_truth_is_a_minimum(estimator, groups):
    result = compare_with_weighted_sum(estimator, X, X.min(axis=1) + 0.01 * NOISE, groups)
    assert result.interactions_help
    assert 0 < result.low < result.gain < result.high
    assert str(result).startswith("Interactions help")


@pytest.mark.parametrize("estimator", [RANKER, REGRESSOR], ids=type)
@pytest.mark.parametrize("noise", [0, 0.1])
def test_they_do_not_where_it_is_a_weighted_sum(estimator, noise):
    result = compare_with_weighted_sum(estimator, X[:36], (X @ [0.7, 0.3] + noise * NOISE)[:36])
    assert not result.interactions_help


@pytest.mark.parametrize("estimator", [RANKER, REGRESSOR], ids=type)
def test_few_noisy_rows_settle_nothing(estimator):
    result = compare_with_weighted_sum(estimator, X[:18], (X.min(axis=1) + 0.3 * NOISE)[:18])
    assert result.verdict.startswith("These rows are too few")


def test_many_rows_rule_interactions_out():
    rng = np.random.default_rng(0)
    X = rng.random((300, 2))
    result = compare_with_weighted_sum(REGRESSOR, X, X @ [0.7, 0.3] + rng.normal(0, 0.1, 300))
    assert result.verdict.startswith("Interactions do not help")


def test_a_bend_passes_for_an_interaction_unless_both_sides_have_curves():
    rng = np.random.default_rng(0)
    X = rng.random((400, 3))
    y = np.minimum(X, 0.4).sum(axis=1) + rng.normal(0, 0.02, 400)
    search = ChoquetRegressor(method="search", monotone=True)
    assert compare_with_weighted_sum(search, X, y).interactions_help
    assert not compare_with_weighted_sum(search.set_params(curves=True), X, y).interactions_help


def test_each_rung_of_the_ladder_gains_where_the_truth_has_its_idea():
    rng = np.random.default_rng(0)
    X = rng.random((300, 3))
    y = 3 * X[:, 0] ** 3 + X[:, 1:].min(axis=1) + rng.normal(0, 0.02, 300)
    rungs = ladder(ChoquetRegressor(method="search", monotone=True), X, y)
    assert list(rungs.index) == ["equal weights", "weighted sum", "curves", "interactions"]
    assert (rungs["low"][1:] > 0).all()
    assert rungs["error"].is_monotonic_decreasing


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"estimator": LinearRegression()}, "ChoquetRanker"),
        ({"estimator": ChoquetRanker(max_order=1)}, "max_order=1"),
        ({"X": X[:5], "y": NOISE[:5]}, "5 rows"),
        ({"n_folds": 1}, "n_folds"),
        ({"confidence": 95}, "confidence"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        compare_with_weighted_sum(**{"estimator": RANKER, "X": X, "y": NOISE, **change})


def test_interactions_beat_a_plain_weighted_sum_on_the_car_evaluations(shared_data):
    cars = pd.read_csv(shared_data / "car_evaluation.csv")
    classes = pd.Categorical(cars.pop("class"), ["unacc", "acc", "good", "vgood"], ordered=True)
    ranker = ChoquetRanker(C=1, tol=0.01, backend="open", scaler=CriteriaScaler(levels=CAR_LEVELS))
    result = compare_with_weighted_sum(ranker, cars, classes, n_folds=2)
    assert result.error < 0.03 < result.weighted_sum_error
    assert result.interactions_help


def test_a_class_of_one_row_is_named_as_the_obstacle():
    with pytest.raises(ValueError, match="Without the rows of one fold"):
        compare_with_weighted_sum(RANKER, X, np.arange(54) == 0)


def test_the_ladder_names_bad_input():
    with pytest.raises(ValueError, match="estimator must be"):
        ladder(None, X, NOISE)
    words = pd.DataFrame({"size": [*X[1:, 0], "big"]})
    with pytest.raises(ValueError, match="column 'size'"):
        ladder(REGRESSOR, words, NOISE)


@pytest.mark.parametrize(("lines", "helps", "curves"), [(0.3, True, True), (0.1, False, False)])
def test_interactions_that_only_undo_bad_curves_do_not_help(lines, helps, curves):
    folds = TableFolds.deal(Ranking.of(NOISE, 54), 3, np.random.default_rng(0))
    means = {"weighted sum": lines, "curves": 0.2, "interactions": 0.1}
    rungs = {
        rung: HeldOut.of(
            folds,
            pd.DataFrame({"score": NOISE, "prediction": NOISE + mean, "interacts": True}),
            NOISE,
            np.ones(54),
            by_value=True,
        )
        for rung, mean in means.items()
    }
    result = judge(rungs, 0.95, X.shape)
    assert (result.interactions_help, result.curves) == (helps, curves)
