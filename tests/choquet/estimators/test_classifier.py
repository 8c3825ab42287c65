import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.utils.estimator_checks import check_estimator

import aggfit
from aggfit import ChoquetClassifier
from aggfit.choquet.estimators.training import ClassTable, Form

RNG = np.random.default_rng(0)
X = RNG.random((1500, 3))
SCORE = 0.4 * X[:, 0] + 0.6 * X[:, 1:].min(axis=1)
CUTS = np.array([0.3, 0.5])
LEVEL = np.digitize(SCORE + RNG.logistic(0, 0.04, len(X)), CUTS)
WORDS = ["reject", "maybe", "accept"]


@pytest.mark.filterwarnings("ignore")
def test_passes_scikit_learns_checks():
    results = check_estimator(ChoquetClassifier(), on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_the_true_thresholds_and_chances_are_found():
    fit = ChoquetClassifier(curves=False).fit(X, LEVEL)
    above = expit((SCORE[:, None] - CUTS) / 0.04)
    chances = -np.diff(above, prepend=1, append=0)
    assert_allclose(fit.thresholds_, CUTS, atol=0.03)
    assert np.abs(fit.predict_proba(X) - chances).mean() < 0.025


def test_ordered_words_are_predicted_by_the_thresholds_and_saved(tmp_path):
    fit = ChoquetClassifier().fit(X[:300], pd.Categorical.from_codes(LEVEL[:300], WORDS, ordered=True))
    assert (fit.order_.tolist(), fit.classes_.tolist()) == (WORDS, sorted(WORDS))
    assert_array_equal(fit.predict(X), fit.order_[np.searchsorted(fit.thresholds_, fit.model_(X))])
    assert_array_equal(fit.predict(X), fit.classes_[fit.predict_proba(X).argmax(axis=1)])
    fit.save(tmp_path / "model.json")
    saved = aggfit.load(tmp_path / "model.json")
    assert_array_equal(saved.predict(X), fit.predict(X))
    assert_allclose(saved.predict_proba(X), fit.predict_proba(X))


def test_a_weight_is_a_repeated_row():
    weight = np.arange(60) % 3
    weighted = ChoquetClassifier().fit(X[:60], LEVEL[:60], weight)
    repeated = ChoquetClassifier().fit(X[:60].repeat(weight, axis=0), LEVEL[:60].repeat(weight))
    assert_allclose(weighted.predict_proba(X[:60]), repeated.predict_proba(X[:60]))


@pytest.mark.parametrize("class_weight", ["balanced", {True: 8}], ids=str)
def test_a_heavier_class_is_predicted_more_often(class_weight):
    good = SCORE[:400] + np.random.default_rng(1).normal(0, 0.1, 400) > 0.65
    plain = ChoquetClassifier().fit(X[:400], good).predict(X)
    favoured = ChoquetClassifier(class_weight=class_weight).fit(X[:400], good).predict(X)
    assert favoured.dtype == bool
    assert favoured.sum() > 1.5 * plain.sum()


@pytest.mark.parametrize("words", [WORDS, ["low", "medium", "high"], ["a", "b", "c"], ["c", "b", "a"]])
def test_plain_words_get_the_order_that_turns_no_column(words):
    fit = ChoquetClassifier().fit(X[:200], np.array(words)[LEVEL[:200]])
    assert fit.order_.tolist() == words
    assert repr(fit.model_).endswith(f"classes: {' < '.join(words)})") and "lower" not in repr(fit.model_)
    assert fit.score(X[200:], np.array(words)[LEVEL[200:]]) > 0.75


def test_numbers_keep_their_order_unless_another_is_clearly_better():
    assert ChoquetClassifier().fit(X[:200], np.array([1, 2, 0])[LEVEL[:200]]).order_.tolist() == [1, 2, 0]
    falling = ChoquetClassifier().fit(X[:200], 2 - LEVEL[:200])
    assert (falling.order_.tolist(), falling.model_.scaler.lower_is_better_) == ([0, 1, 2], (0, 1, 2))
    told = ChoquetClassifier(scaler=None).fit(X[:200], 2 - LEVEL[:200])
    assert told.order_.tolist() == [2, 1, 0]
    rare = np.where(np.arange(200) < 2, 3, LEVEL[:200])  # two rows can't say where their class belongs
    assert ChoquetClassifier().fit(X[:200], np.where(SCORE[:200] > 0.8, 3, rare)).order_.tolist() == [
        0,
        1,
        2,
        3,
    ]


@pytest.mark.parametrize(
    ("y", "parameters", "message"),
    [
        ([1] * 6, {}, "one class"),
        ([0, 1, np.nan, 0, 1, 0], {}, "row 2"),
        ([0.1, 0.2, 0.3, 0.4, 0.5, 0.6], {}, "continuous"),
        ([0, 1] * 3, {"class_weight": {2: 1}}, "class_weight names 2"),
        ([0, 1] * 3, {"class_weight": "even"}, "balanced"),
    ],
)
def test_bad_classes_are_named(y, parameters, message):
    with pytest.raises(ValueError, match=message):
        ChoquetClassifier(**parameters).fit(X[:6], y)


STEPS = np.arange(12.0)[:, None]


@pytest.mark.parametrize("labels", [[1, 1.5, 2], [2, 4, "more"], list(pd.interval_range(0, 3))])
def test_any_ordered_categories_are_predicted_and_scored(labels):
    y = pd.Categorical.from_codes(np.repeat([0, 1, 2], 4), labels, ordered=True)
    fit = ChoquetClassifier().fit(STEPS, pd.DataFrame({"verdict": y}))
    assert fit.predict([[0], [5.5], [11]]).tolist() == labels
    assert fit.score([[0], [11]], y[:2], sample_weight=[3, 1]) == 0.75


def test_fractions_are_told_how_to_be_classes():
    with pytest.raises(ValueError, match=r"half stars, pass pd\.Categorical"):
        ChoquetClassifier().fit(STEPS, np.repeat([1, 1.5, 2], 4))


def test_words_are_not_scored_against_numbers():
    with pytest.raises(ValueError, match="but the classes are"):
        ChoquetClassifier().fit(STEPS, np.repeat([0, 1], 6)).score([[0]], ["0"])


def test_an_ensemble_of_classifiers_predicts_and_saves_classes(tmp_path):
    y = pd.Categorical.from_codes(LEVEL[:100], WORDS, ordered=True)
    ensemble = aggfit.ChoquetEnsemble(ChoquetClassifier(), n_models=3).fit(X[:100], y)
    true_classes = np.array(WORDS)[np.digitize(SCORE[100:], CUTS)]
    assert ensemble.order_.tolist() == WORDS
    assert ensemble.score(X[100:], true_classes) > 0.8
    ensemble.save(tmp_path / "model.json")
    model = aggfit.load(tmp_path / "model.json")
    assert_array_equal(model.predict(X[:100]), ensemble.predict(X[:100]))
    assert_allclose(model.predict_proba(X[:100]), ensemble.predict_proba(X[:100]))
    assert len(ensemble.suggest_pairs(X[100:120], X[120:140], 2)) == 2
    assert not hasattr(aggfit.ChoquetEnsemble(), "predict_proba")


def test_a_bootstrap_draws_whole_groups_of_classified_rows():
    table = ClassTable(Form(), X[:60], LEVEL[:60], None, None, np.arange(60) // 5, seed=0)
    assert table.to_resample(X[:60], seed=0).sources.count == 12
