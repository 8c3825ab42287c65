import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict, cross_val_score

from aggfit import ChoquetClassifier, ChoquetEnsemble, ChoquetRegressor

X = np.random.default_rng(0).random((60, 2))
LEVEL = (3 * X.mean(axis=1)).astype(int)
CLASSIFIER = ChoquetClassifier(curves=False, backend="open")


def classes(labels):
    return pd.Series(pd.Categorical.from_codes(LEVEL, labels, ordered=True))


@pytest.mark.parametrize("scale", [1, [1000, -3]])
@pytest.mark.parametrize(
    "wrapped",
    [
        ChoquetClassifier(),
        ChoquetEnsemble(ChoquetClassifier(), 2),
        VotingClassifier([("ours", ChoquetClassifier())], voting="soft"),
        BaggingClassifier(ChoquetClassifier(), 2, random_state=0),
        CalibratedClassifierCV(ChoquetClassifier(), cv=2),
    ],
    ids=lambda wrapped: type(wrapped).__name__,
)
def test_ordered_words_survive_a_wrapper_that_sorts_them(wrapped, scale):
    y = classes(["low", "medium", "high"])
    fit = sklearn.clone(wrapped).fit(X * scale, y)
    assert fit.classes_.tolist() == ["high", "low", "medium"]
    assert np.mean(fit.classes_[fit.predict_proba(X * scale).argmax(axis=1)] == y) > 0.85


def test_held_out_probabilities_are_in_the_order_that_a_scorer_takes():
    y = classes(["low", "medium", "high"])
    chances = cross_val_predict(ChoquetClassifier(), X, y, cv=2, method="predict_proba")
    assert np.mean(np.array(["high", "low", "medium"])[chances.argmax(axis=1)] == y) > 0.85
    verdict = pd.Series(
        pd.Categorical.from_codes(1 * (X.sum(axis=1) > 1), ["reject", "accept"], ordered=True)
    )
    assert cross_val_score(ChoquetClassifier(), X, verdict, cv=2, scoring="roc_auc").min() > 0.95


@pytest.mark.parametrize("estimator", [CLASSIFIER, ChoquetRegressor(C=10, backend="open")])
def test_groups_are_routed_to_the_fit(estimator, monkeypatch):
    seen = []
    read = type(estimator)._read
    monkeypatch.setattr(type(estimator), "_read", lambda *given: seen.append(given[3]) or read(*given))
    with sklearn.config_context(enable_metadata_routing=True):
        GridSearchCV(estimator, {"max_order": [1]}, cv=GroupKFold(2)).fit(X, LEVEL, groups=np.arange(60) // 6)
    assert [len(groups) for groups in seen] == [30, 30, 60]
