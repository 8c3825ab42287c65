import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from joblib import parallel_config
from matplotlib.figure import Figure
from scipy.special import expit
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from aggfit import ChoquetEnsemble, ChoquetModel, ChoquetRanker, ChoquetRegressor, CriteriaScaler
from aggfit.choquet.diagnostics import NothingLearnedWarning
from aggfit.choquet.estimators.ensemble import Calibration, most_informative
from aggfit.evaluation.bootstrap import Sources

TRUTH = ChoquetModel({(0,): 0.3, (1, 2): 0.5, (3,): 0.2}, range(4))


def answers(count, seed=0, noise=0.05):
    rng = np.random.default_rng(seed)
    first, second = rng.random((2, count, 4))
    keep = (TRUTH(first) - TRUTH(second) > rng.normal(0, noise, count))[:, None]
    return np.where(keep, first, second), np.where(keep, second, first)


@pytest.fixture(scope="module")
def committee():
    return ChoquetEnsemble().fit_pairs(*answers(300))


def test_predicts_the_mean_of_its_models(committee):
    X = answers(50)[0]
    assert committee.predict(X) == pytest.approx(np.mean([model(X) for model in committee.models_], axis=0))
    assert committee.predict(X) == pytest.approx(committee.model_(X))
    assert committee.score_pairs(*answers(1000, seed=1, noise=0)) > 0.96
    assert (pickle.loads(pickle.dumps(committee)).predict(X) == committee.predict(X)).all()


def test_true_coalitions_are_the_most_frequent(committee):
    frequency = committee.selection_frequency()
    assert set(frequency.index[:3]) == set(TRUTH.masses)
    assert frequency.iloc[2] > 0.9 > frequency.iloc[3]


def test_intervals_are_near_the_truth_and_are_drawn(committee):
    wide, narrow = committee.shapley_intervals(), committee.shapley_intervals(0.5)
    assert TRUTH.shapley().between(wide["low"] - 0.03, wide["high"] + 0.03).all()
    assert (wide["high"] - wide["low"]).between(narrow["high"] - narrow["low"], 0.15).all()
    ax = committee.plot_shapley(Figure().subplots())
    assert sorted(bar.get_width() for bar in ax.patches) == pytest.approx(sorted(wide["shapley"]))


def test_probabilities_are_coherent_and_calibrated(committee):
    better, worse = answers(5000, seed=1)
    chance = committee.preference_probability(better, worse)
    assert chance + committee.preference_probability(worse, better) == pytest.approx(1)
    assert (committee.preference_probability(better, better) == 0.5).all()
    confidence = np.maximum(chance, 1 - chance)
    for band in (confidence < 0.9, confidence >= 0.9):
        assert np.mean(chance[band] > 0.5) == pytest.approx(confidence[band].mean(), abs=0.05)


def test_calibration_recovers_known_noise():
    rng = np.random.default_rng(0)
    gaps = rng.normal(size=2000)
    wins = (rng.random(2000) < expit(gaps / 0.4)).astype(float)
    assert Calibration.fit(gaps[:, None], wins, np.ones(2000), 1.0).noise == pytest.approx(0.4, rel=0.15)


def test_noise_gives_no_confidence():
    first, second = np.random.default_rng(1).random((2, 200, 3))
    with pytest.warns(NothingLearnedWarning):
        committee = ChoquetEnsemble(n_models=8).fit_pairs(first, second)
    assert committee.preference_probability(first, second) == pytest.approx(0.5, abs=0.2)
    intervals = committee.shapley_intervals()
    assert (intervals["high"] - intervals["low"] >= 1).all()


def test_workers_do_not_change_the_result_but_the_seed_does():
    def fitted(**parameters):
        return ChoquetEnsemble(n_models=3, **parameters).fit_pairs(*answers(60)).model_.masses

    with parallel_config(backend="threading"):
        assert fitted(n_jobs=2) == fitted() != fitted(random_state=1)


def test_wraps_the_papers_method_and_chooses_C_once():
    ranker = ChoquetRanker(C=[1, 100], max_order=1, monotone=True, backend="open")
    committee = ChoquetEnsemble(ranker, n_models=3).fit_pairs(*answers(80))
    assert committee.ranker_.C_ in (1, 100)
    assert not hasattr(ranker, "model_")
    assert all(len(coalition) == 1 for coalition in committee.model_.masses)
    assert committee.model_.is_monotone()


def test_wraps_a_regressor_in_the_units_of_y():
    rng = np.random.default_rng(0)
    X = rng.random((80, 4))
    y = 50 + 20 * TRUTH(X)
    committee = ChoquetEnsemble(ChoquetRegressor("search"), n_models=4).fit(X, y + rng.normal(0, 0.3, 80))
    assert committee.predict(X) == pytest.approx(y, abs=0.5)
    assert committee.score(X, y) > 0.99
    assert committee.preference_probability(X[[y.argmax()]], X[[y.argmin()]]) > 0.99
    with pytest.raises(ValueError, match="ChoquetRanker"):
        committee.fit_pairs(X, X)


@pytest.mark.parametrize("n_groups", [3, 20])
def test_rows_are_compared_only_within_groups(n_groups):
    X, groups = np.random.default_rng(0).random((80, 4)), np.arange(80) % n_groups
    committee = ChoquetEnsemble(n_models=3).fit(X, TRUTH(X) + 10 * groups, groups)
    assert committee.score(X, TRUTH(X)) > 0.93
    first, second = np.triu_indices(80, 1)
    asked = committee.suggest_pairs(X[first], X[second], 200)
    assert len(asked) == 200
    assert (groups[first[asked]] != groups[second[asked]]).all()


def test_a_pair_is_unseen_only_if_both_its_rows_are():
    sources = Sources.of_rows(np.array([0, 0, 2, 0]), np.array([1, 2, 3, 0]), np.zeros(4, dtype=int))
    times = np.array([3, 2, 0, 0])
    assert sources.repeats(times).tolist() == [6, 0, 0, 3]
    assert sources.unseen(times).tolist() == [False, False, True, False]


def test_never_suggests_a_settled_or_repeated_pair():
    def table(rows):
        return pd.DataFrame(rows, columns=["price", "size"])

    ranker = ChoquetRanker("search", scaler=CriteriaScaler(lower_is_better=["price"], bounds=(0, 10)))
    committee = ChoquetEnsemble(ranker, n_models=3).fit_pairs(
        table([[2, 5], [6, 9]]), table([[3, 6], [5, 1]])
    )
    candidates = [
        ([1, 9], [5, 5]),  # cheaper and larger
        ([4, 4], [4, 4]),  # the same
        ([4, 4], [4, 6]),  # weakly dominated
        ([3, 6], [2, 5]),  # answered, the other way round
        ([7, 7], [4, 3]),
        ([7, 7], [4, 3]),
        ([4, 3], [7, 7]),
        ([2, 5], [6, 9]),  # both were seen, but not together
    ]
    first, second = map(table, zip(*candidates, strict=True))
    assert sorted(committee.suggest_pairs(first, second[["size", "price"]], 8)) == [4, 7]
    assert committee.suggest_pairs(first[:4], second[:4], 2).tolist() == []
    assert committee.suggest_pairs(first, second, 0).tolist() == []


def test_suggests_close_calls(committee):
    first, second = np.random.default_rng(2).random((2, 2000, 4))
    asked = committee.suggest_pairs(first, second, 20)
    lead = np.abs(committee.preference_probability(first, second) - 0.5)
    assert lead[asked].mean() < 0.6 * lead.mean()


def test_a_batch_spreads_over_different_doubts():
    one_doubt, another, none = [3, -3, 3, -3], [2.5, 2.5, -2.5, -2.5], [0, 0, 0, 0]
    gaps = np.array([none, one_doubt, one_doubt, another, np.add(one_doubt, 20)], dtype=float)
    assert most_informative(gaps, 3).tolist() == [1, 3, 2]


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_models", 0), ("n_models", 2.5), ("ranker", "search"), ("n_jobs", 0), ("random_state", "x")],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        ChoquetEnsemble(**{name: value}).fit_pairs(*answers(5))


def test_bad_calls_are_named(committee):
    first, second = answers(5)
    with pytest.raises(NotFittedError):
        ChoquetEnsemble().suggest_pairs(first, second, 1)
    with pytest.raises(ValueError, match="k must"):
        committee.suggest_pairs(first, second, -1)
    with pytest.raises(ValueError, match="first has 5 rows but second has 4"):
        committee.preference_probability(first, second[:4])
    with pytest.raises(ValueError, match="level"):
        committee.shapley_intervals(90)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [ChoquetEnsemble(ChoquetRanker("l2", C=1, max_order=1, backend="open"), n_models=2)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "a bootstrap draws rows"
    },
)
def test_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("max_order", [None, 1])
def test_the_samples_are_fitted_at_the_rankers_own_order(max_order):
    X = np.random.default_rng(1).random((30, 3))
    fitted = ChoquetEnsemble(ChoquetRanker(max_order=max_order), n_models=2).fit(X, X.min(axis=1))
    assert [model.members.sum(axis=1).max() > 1 for model in fitted.models_] == [not max_order] * 2


def test_rows_of_one_class_are_still_worth_asking_about_but_a_stated_tie_is_not():
    X = np.array([[0.9, 0.6], [0.6, 0.9], [0.7, 0.0], [0.0, 0.7]])
    first, second = X[[0, 1, 2]], X[[1, 2, 3]]
    ensemble = ChoquetEnsemble(ChoquetRanker(C=10, backend="open"), n_models=3)
    assert sorted(ensemble.fit(X, [1, 1, 0, 0]).suggest_pairs(first, second, 3)) == [0, 2]
    ensemble.fit_pairs(first[:2], second[:2], indifferent=[True, False])
    assert ensemble.suggest_pairs(first, second, 3).tolist() == [2]


@pytest.mark.parametrize("member", [ChoquetRanker, ChoquetRegressor])
def test_scores_with_weights_in_a_pipeline_under_routing(member):
    X = np.random.default_rng(0).random((20, 4))
    y, counts = TRUTH(X), np.arange(20) % 3
    ensemble = ChoquetEnsemble(member(C=10, max_order=1, backend="open"), n_models=2)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(CriteriaScaler(), ensemble.set_score_request(sample_weight=True)).fit(X, y)
        repeated = pipeline.score(X.repeat(counts, axis=0), y.repeat(counts))
        assert pipeline.score(X, y, sample_weight=counts) == pytest.approx(repeated)
