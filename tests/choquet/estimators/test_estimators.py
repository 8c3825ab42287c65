import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from aggfit import ChoquetModel, ChoquetRanker, ChoquetRegressor, CriteriaScaler
from aggfit.choquet.diagnostics import CriteriaWarning, NothingLearnedWarning

TRUTH = ChoquetModel({"a": 0.4, ("b", "c"): 0.6}, ["a", "b", "c"])
X = pd.DataFrame(np.random.default_rng(0).random((120, 3)), columns=TRUTH.criteria)
Y = TRUTH(X)
_PAIRS = np.arange(120).reshape(60, 2)
_PAIRS = np.take_along_axis(_PAIRS, np.argsort(-Y[_PAIRS], axis=1), axis=1)
BETTER, WORSE = X.iloc[_PAIRS[:, 0]], X.iloc[_PAIRS[:, 1]]


def ranker(**parameters):
    return ChoquetRanker(**{"C": 10, "backend": "open", **parameters})


def regressor(**parameters):
    return ChoquetRegressor(**{"C": 10, "backend": "open", **parameters})


def masses(estimator):
    return estimator.model_.to_vector("mobius")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [ranker(max_order=2, method="l2"), regressor(max_order=2)], ids=type)
def test_passes_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


@pytest.mark.parametrize("method", ["reweighted_l2", "l1", "l2", "search"])
def test_every_method_learns_the_order_from_pairs(method):
    fitted = ranker(method=method, C=[3, 30]).fit_pairs(BETTER, WORSE)
    assert fitted.score(X, Y) > 0.9
    assert sum(fitted.model_.masses.values()) == pytest.approx(1)
    assert fitted.C_ in ([None] if method == "search" else [3, 30])


def test_a_table_gives_the_true_terms_at_a_C_that_can_be_reused():
    fitted = ranker(C="cv").fit(X[:45], Y[:45])
    assert_allclose(masses(fitted), TRUTH.to_vector("mobius"), atol=0.03)
    assert ranker(C=fitted.C_).fit(X[:45], Y[:45]).model_.masses == pytest.approx(fitted.model_.masses)


def test_the_report_gives_the_objective_of_the_raw_masses():
    weight, tied = np.linspace(0, 2, 60), np.arange(60) % 10 == 0
    fitted = ranker(method="l1").fit_pairs(BETTER, WORSE, weight, tied)
    gaps = fitted.report_.scale * (fitted.predict(BETTER) - fitted.predict(WORSE))
    loss = weight @ np.where(tied, np.abs(gaps), np.maximum(0, 1 - gaps))
    assert fitted.report_.objective == pytest.approx(
        fitted.report_.scale * np.abs(masses(fitted)).sum() + 10 * loss
    )


def test_worse_is_matched_to_better_by_name():
    fitted = ranker().fit_pairs(BETTER, WORSE[["c", "a", "b"]])
    assert fitted.model_.masses == ranker().fit_pairs(BETTER.to_numpy(), WORSE).model_.masses
    assert fitted.predict(X[["b", "c", "a"]]).tolist() == fitted.predict(X).tolist()
    assert fitted.predict(pd.DataFrame(X.to_numpy())).tolist() == fitted.predict(X).tolist()
    assert fitted.score_pairs(WORSE, BETTER) == pytest.approx(1 - fitted.score_pairs(BETTER, WORSE))


def test_four_comparisons_are_enough_for_the_default():
    a, others = [[12, 12, 12, 12]] * 4, 10 + 10 * np.eye(4)
    assert ranker(C="cv").fit_pairs(a, others).score_pairs(a, others) == 1
    assert ranker(C="cv").fit([[1, 1], [0, 1]], [1, 0]).model_.shapley()[0] > 0.5


def test_contradictions_are_ordinary_data():
    fitted = ranker().fit_pairs(pd.concat([BETTER, WORSE[:3]]), pd.concat([WORSE, BETTER[:3]]))
    assert fitted.score(X, Y) > 0.9


def test_rows_are_compared_only_within_a_group():
    groups = np.where(X["a"] > 0.5, "high", "low")
    y = Y - 10 * (groups == "high")
    fitted = ranker().fit(X[:40], y[:40], groups[:40])
    assert fitted.score(X, y, groups) > 0.95
    assert fitted.score(X, y) < 0.7


@pytest.mark.filterwarnings("error")
def test_suitable_data_give_no_warning():
    assert ranker().fit(X[:30], Y[:30]).report_.converged
    assert ranker().fit_pairs(100 * BETTER, 100 * WORSE).report_.converged
    assert regressor().fit(X.assign(constant=7), Y).report_.converged


def test_a_weight_in_the_score_acts_as_a_count():
    fitted, counts = ranker(max_order=1).fit_pairs(BETTER, WORSE), np.arange(120) % 3
    expected = fitted.score(X.loc[X.index.repeat(counts)], Y.repeat(counts))
    assert fitted.score(X, Y, sample_weight=counts) == pytest.approx(expected)


def test_ordered_classes_follow_their_own_order():
    classes = pd.qcut(Y[:30], 3, labels=["poor", "fair", "good"])
    assert ranker().fit(X[:30], classes).model_.masses == ranker().fit(X[:30], classes.codes).model_.masses


def test_the_scaler_is_fitted_on_both_sides_and_kept():
    def raw(table):
        return table.assign(a=100 - 100 * table["a"])

    scaler = CriteriaScaler(lower_is_better=["a"])
    fitted = pickle.loads(pickle.dumps(ranker(scaler=scaler).fit_pairs(raw(BETTER), raw(WORSE))))
    assert fitted.model_.scaler.worst_[0] == raw(X)["a"].max()
    assert fitted.score(raw(X), Y) > 0.95
    assert not hasattr(scaler, "criteria_")


def test_groups_reach_fit_and_score_through_a_search_over_a_pipeline():
    groups = np.arange(120) // 5
    y = Y + 10 * np.random.default_rng(0).permutation(24)[groups]
    pipeline = make_pipeline(CriteriaScaler(), ranker())
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(
            pipeline, {"choquetranker__max_order": [1, 2]}, cv=GroupKFold(2), error_score="raise"
        )
        search.fit(X, y, groups=groups)
    assert search.best_score_ > 0.95
    assert search.best_estimator_[-1].model_.criteria == ("a", "b", "c")


def test_the_path_holds_each_fit_and_leaves_the_ranker_unfitted():
    unfitted = ranker()
    path = unfitted.path(BETTER, WORSE, [10, 1e-4, 1])
    assert not path.loc[1e-4].any()
    for C in (1, 10):
        expected = ranker(C=C).fit_pairs(BETTER, WORSE).model_.masses
        assert {term: mass for term, mass in path.loc[C].items() if mass} == pytest.approx(expected, abs=1e-5)
    with pytest.raises(NotFittedError):
        unfitted.predict(X)


@pytest.mark.parametrize(("intercept", "scale"), [(0, 1e-6), (1e9, 1e3)])
def test_the_regressor_recovers_the_truth_in_any_units(intercept, scale):
    fitted = regressor(C="cv", fit_intercept=bool(intercept)).fit(X, intercept + scale * Y)
    assert_allclose(masses(fitted), TRUTH.to_vector("mobius"), atol=1e-5)
    assert (fitted.intercept_, fitted.scale_) == pytest.approx((intercept, scale), rel=1e-5)
    assert_allclose(fitted.predict(X), fitted.intercept_ + fitted.report_.scale * fitted.model_(X))


@pytest.mark.filterwarnings("ignore::aggfit.choquet.diagnostics.CriteriaWarning")
@pytest.mark.parametrize(
    ("fit", "cause"),
    [
        (lambda: ranker(C=1e-4).fit_pairs(BETTER, WORSE), "C=0.0001 is probably too small"),
        (lambda: ranker(C="cv", scaler=None).fit_pairs(WORSE, BETTER), "wrong way"),
        (lambda: ranker(C="cv").fit_pairs(BETTER, BETTER), "do not differ"),
        (lambda: ranker(C="cv").fit_pairs(BETTER, WORSE, indifferent=[True] * 60), "No example"),
        (lambda: regressor(C="cv").fit(X, np.full(120, 0.1)), "No example"),
        (lambda: regressor(scaler=None).fit(X, -Y), "wrong way"),
    ],
)
def test_nothing_to_learn_predicts_a_constant(fit, cause):
    with pytest.warns(NothingLearnedWarning, match=cause):
        fitted = fit()
    assert fitted.report_.nothing_learned
    assert fitted.model_.masses == {}
    assert np.ptp(fitted.predict(X)) == 0


@pytest.mark.parametrize("method", ["reweighted_l2", "l1"])
def test_reaching_max_iter_warns(method):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        assert not ranker(method=method, max_iter=1).fit_pairs(BETTER, WORSE).report_.converged


def test_a_stated_direction_that_the_rows_contradict_warns():
    scaler = CriteriaScaler(lower_is_better="a")
    for fit in (
        lambda: ranker(scaler=scaler).fit(X[:30], Y[:30]),
        lambda: ranker(scaler=scaler).fit_pairs(BETTER, WORSE),
        lambda: regressor(scaler=scaler).fit(X[:30], Y[:30]),
    ):
        with pytest.warns(CriteriaWarning, match=r"\['a'\].*wrong way"):
            fit()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("C", C) for C in (0, -1, np.nan, np.inf, "auto", "1", [], [1, 0], True)],
        *[("max_order", order) for order in (0, 1.5, "2")],
        ("method", "L1"),
        ("backend", "cplex"),
        ("monotone", "no"),
        ("tol", -1),
        ("max_iter", 0),
        ("random_state", "seed"),
        ("scaler", "minmax"),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        ranker(**{name: value}).fit_pairs(BETTER, WORSE)
    with pytest.raises(ValueError, match=f"^{name} must be"):
        regressor(**{name: value}).fit(X, Y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: ranker(missing="error").fit_pairs([[1, 1]], [[0, np.nan]]),
            "worse has a missing.*row 0, column 1",
        ),
        (
            lambda: ranker(scaler=CriteriaScaler()).fit_pairs([[1, np.inf]], [[0, 0]]),
            "better has an infinity",
        ),
        (lambda: ranker().fit_pairs(BETTER, WORSE[1:]), r"\(60, 3\).*\(59, 3\)"),
        (lambda: ranker().fit_pairs(BETTER, WORSE.rename(columns={"c": "d"})), r"worse lacks.*'c'"),
        (lambda: ranker().fit_pairs(BETTER[:0], WORSE[:0]), "better has no rows"),
        (lambda: ranker().fit_pairs(BETTER, WORSE, indifferent=[3, 5]), "indifferent has 2 values"),
        (lambda: ranker().fit_pairs(BETTER, WORSE, indifferent=range(60)), "row 2 has 2"),
        (lambda: ranker().fit(X, np.ones(120)), "no pair to compare"),
        (lambda: ranker().fit(X, Y, np.arange(120)), "in the same group"),
        (lambda: ranker().fit(X[:2], [0, 1], ["a", None]), "groups has a missing value in row 1"),
        (lambda: ranker().fit(X[:2], pd.Categorical(["a", None], ordered=True)), "missing value.*row 1"),
        (lambda: ranker(C="cv").fit_pairs(np.ones((20, 50)), np.zeros((20, 50))), "50 criteria.*max_order"),
        (lambda: ranker().fit_pairs(BETTER, WORSE).score_pairs(BETTER, WORSE[:1]), "60 rows but worse has 1"),
        (lambda: ranker().path(BETTER, WORSE, []), "Cs must"),
        (lambda: ranker(method="search").path(BETTER, WORSE, [1]), "no path"),
        (lambda: regressor(fit_intercept="no").fit(X, Y), "fit_intercept"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_rankers_heavier_rows_decide():
    rows = np.arange(len(X))
    y = X["a"].where(rows % 2 == 0, X["b"])
    for heavy, name in enumerate("ab"):
        fitted = ranker(max_order=1).fit(X, y, sample_weight=np.where(rows % 2 == heavy, 1, 0.02))
        assert fitted.model_.shapley()[name] > 0.9
