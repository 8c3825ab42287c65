"""One split of one table. Every model has its default settings, and the seed alone decides the split."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupShuffleSplit, train_test_split
from sklearn.pipeline import make_pipeline

from aggfit import (
    ChoquetClassifier,
    ChoquetRanker,
    ChoquetRegressor,
    CriteriaScaler,
    StableMeanRegressor,
    compare_with_weighted_sum,
)
from aggfit.evaluation import Ranking, misordered
from aggfit.scaling import quiet_about_range
from analysis.judgements import data

Row = dict[str, float]
OURS: dict[str, dict[str, Any]] = {
    "herin": {"method": "reweighted_l2"},
    "search": {"curves": False, "terms": "min"},
    "additive": {"curves": True, "max_order": 1},
    "curves": {"curves": True, "terms": "min"},
    "both": {"curves": True, "terms": "both"},
}
_MOST_CLASSES = 10


def ranking(table: str, method: str, seed: int, test_share: float, backend: str) -> Row:
    """The share of held-out pairs of rows that are out of order. A tie counts as half."""
    found = data.load(table)
    X, X_test, y, y_test = train_test_split(found.X, found.y, test_size=test_share, random_state=seed)
    if method in OURS:
        model = ChoquetRanker(**OURS[method], scaler=found.scaler, missing="average", backend=backend)
    else:
        model = make_pipeline(clone(found.scaler), regressor(method, X.shape[1]))
    return {"error": share_out_of_order(y_test, model.fit(X, y).predict(X_test))} | _size(model)


def raw(table: str, method: str, seed: int, test_share: float, backend: str) -> Row:
    """`ranking`, for a model that is told nothing. Each column is numbers, with a random unit and sign."""
    found = data.load(table)
    numbers = found.X.replace(
        {name: {w: k for k, w in enumerate(words)} for name, words in data.CAR_LEVELS.items()}
    )
    X = numbers.astype(float) * data.random_units(numbers.shape[1], np.random.default_rng(seed))
    X, X_test, y, y_test = train_test_split(X, found.y, test_size=test_share, random_state=seed)
    if method == "classifier":
        classes = y if y.nunique() <= _MOST_CLASSES else pd.qcut(y, _MOST_CLASSES, labels=False)
        fitted = ChoquetClassifier(backend=backend).fit(X, classes)
        return {"error": share_out_of_order(y_test, fitted.predict_proba(X_test) @ fitted.classes_)}
    model = {
        "ranker": ChoquetRanker(backend=backend),
        "regressor": ChoquetRegressor(backend=backend),
        "mean": StableMeanRegressor(backend=backend),
        "linear": regressor("linear", X.shape[1]),
        "free_boosting": HistGradientBoostingRegressor(),
    }[method].fit(X, y)
    # A stable mean has no score for a row with no values.
    return {"error": share_out_of_order(y_test, np.nan_to_num(model.predict(X_test), nan=y.median()))}


def two_classes(table: str, method: str, seed: int, test_share: float, backend: str) -> Row:
    found = data.load(table)
    good = found.y >= data.GOOD_FROM[table]
    X, X_test, y, y_test = train_test_split(found.X, good, test_size=test_share, random_state=seed)
    if method == "boosting":
        boosting = HistGradientBoostingClassifier(monotonic_cst=[1] * X.shape[1])
        model = make_pipeline(clone(found.scaler), boosting)
    else:
        model = ChoquetClassifier(**OURS[method], scaler=found.scaler, backend=backend)
    model.fit(X, y)
    auc = roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])
    return {"error": 1 - model.score(X_test, y_test), "auc": auc} | _size(model)


def ratings(table: str, method: str, seed: int, test_share: float, backend: str) -> Row:
    """The mean absolute error. Our model takes each rating for a class."""
    found = data.load(table)
    X, X_test, y, y_test = train_test_split(found.X, found.y, test_size=test_share, random_state=seed)
    if method in OURS:
        model = ChoquetClassifier(scaler=found.scaler, missing="stable", backend=backend)
    else:
        model = make_pipeline(clone(found.scaler), regressor(method, X.shape[1]))
    return {"error": np.abs(model.fit(X, y).predict(X_test) - y_test).mean()} | _size(model)


def choices(table: str, method: str, seed: int, test_share: float, backend: str) -> Row:
    """The share of held-out people's choices that are missed, and for a linear model the cents in an hour."""
    chosen, other, person = data.train_tickets()
    train, test = next(
        GroupShuffleSplit(test_size=test_share, random_state=seed).split(chosen, groups=person)
    )
    if method == "linear":
        gaps = (chosen - other) / (chosen - other).std()
        logit = LogisticRegression(C=np.inf, fit_intercept=False)
        logit.fit(pd.concat([gaps.iloc[train], -gaps.iloc[train]]), np.repeat([1, 0], len(train)))
        worth = logit.coef_[0] / (chosen - other).std()
        return {
            "error": np.mean(logit.decision_function(gaps.iloc[test]) <= 0),
            "hour": 60 * worth["time"] / worth["price"],
        }

    settings = OURS["search"] | {"max_order": 1} if method == "weighted_sum" else OURS[method]
    ranker = ChoquetRanker(**settings, scaler=CriteriaScaler(data.TICKET), backend=backend)
    ranker.fit_pairs(chosen.iloc[train], other.iloc[train], groups=person.iloc[train])
    row = {"error": 1 - ranker.score_pairs(chosen.iloc[test], other.iloc[test])} | _size(ranker)
    if method == "weighted_sum":
        row["hour"] = 60 * abs(ranker.model_.trade_off(chosen.mean(), "time", "price"))
    return row


def false_alarm(table: str, method: str, seed: int, test_share: float, backend: str) -> Row:
    """Is a simulated sum of curves, which has no interaction, said to have some?"""
    rng = np.random.default_rng(seed)
    X = rng.random((400, 5))
    truth = X ** np.exp(rng.uniform(-1.2, 1.2, 5)) @ rng.dirichlet(np.full(5, 2))
    y = truth + rng.normal(0, 0.2 * truth.std(), len(X))
    ranker = ChoquetRanker(**OURS[method], backend=backend)
    return {"error": float(compare_with_weighted_sum(ranker, X, y).interactions_help)}


QUESTIONS = {
    question.__name__: question for question in (ranking, raw, two_classes, ratings, choices, false_alarm)
}


def trial(*, question: str, **task: Any) -> list[Row]:
    with without_usual_warnings():
        return [QUESTIONS[question](**task)]


@contextmanager
def without_usual_warnings() -> Iterator[None]:
    """Some held-out values do pass the range, and some rows have no values."""
    with warnings.catch_warnings(), quiet_about_range():
        warnings.filterwarnings("ignore", ".* have no values")
        yield


def share_out_of_order(y: pd.Series, scores: np.ndarray) -> float:
    wrong, pairs = misordered(Ranking.of(y, len(y)), scores)
    return float(wrong.sum() / pairs.sum())


def regressor(method: str, n: int) -> BaseEstimator:
    if method == "linear":
        return make_pipeline(SimpleImputer(), LinearRegression())
    if method == "boosting":
        return HistGradientBoostingRegressor(monotonic_cst=[1] * n)
    from interpret.glassbox import ExplainableBoostingRegressor  # only `make judgements` installs it

    peer = ExplainableBoostingRegressor(interactions=0, monotone_constraints=[1] * n, n_jobs=1)
    return make_pipeline(SimpleImputer(), peer.set_params(feature_types=["continuous"] * n))


def _size(model: BaseEstimator) -> Row:
    return {"terms": len(model.model_.coefficients)} if hasattr(model, "model_") else {}
