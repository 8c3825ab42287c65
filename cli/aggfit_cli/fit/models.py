"""Fit one model to some of the lessons."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from aggfit import (
    ChoquetClassifier,
    ChoquetModel,
    ChoquetRanker,
    ChoquetRegressor,
    CriteriaScaler,
    StableMean,
    StableMeanRegressor,
)
from aggfit.choquet import ChoquetEstimator, Statement
from aggfit.core import Classes, Line, weight_vector
from aggfit.scaling import Curve
from aggfit_cli.fit.messages import in_the_commands_words
from aggfit_cli.formula import Formula
from aggfit_cli.plan import Plan
from aggfit_cli.plan.criteria import scaler_for, stated_ends
from aggfit_cli.plan.weights import row_weights
from aggfit_cli.plan.words import folded

_STRAIGHT = Curve(np.array([0.0, 1.0]), np.array([0.0, 1.0]))


@dataclass(frozen=True, kw_only=True)
class Recipe:
    family: str
    """"mean", "regressor", "ranker" or "classifier"."""
    equal: bool = False
    curves: bool = False
    max_order: int | None = None
    terms: str = "min"
    gaps: str = "error"
    method: str = "search"
    C: float | str = "cv"
    constraints: tuple[Statement, ...] = ()
    backend: str = "open"


@dataclass(frozen=True)
class Fitted(Formula):
    C: float | None = None
    nothing_learned: bool = False
    converged: bool = True


def fit(plan: Plan, recipe: Recipe, lessons: pd.DataFrame, curves_of: ChoquetModel | None = None) -> Fitted:
    """`curves_of` is a model whose curves are kept, so that only the masses are learned."""
    with in_the_commands_words():
        if recipe.family == "mean":
            return _fit_mean(plan, lessons, recipe.backend)

        X = plan.X(lessons)
        # The search draws columns by their place, so a fixed order keeps the file's own from mattering.
        by_name = sorted(X, key=folded)
        places = [by_name.index(name) for name in X]
        if recipe.curves and curves_of is None:
            scaler = scaler_for(plan.criteria, curves=True)
            estimator = _learn(plan, recipe, lessons, X[by_name], scaler)
            reader = _reordered(estimator.model_, places, clone(scaler).fit(X))
        else:
            reader = curves_of or _equal_weights(plan, lessons, recipe.gaps)
            seen = pd.DataFrame({"mean": reader(X)}) if recipe.equal else reader.utilities(X)[by_name]
            estimator = _learn(plan, recipe, lessons, seen)
        learned = estimator.model_
        model = reader if recipe.equal else reader.with_terms(learned.signs[:, places], learned.coefficients)
        return _with_output(model, estimator, plan, lessons)


def _fit_mean(plan: Plan, lessons: pd.DataFrame, backend: str) -> Fitted:
    scaler = _scaler_of_a_mean(plan, lessons)
    line = Line(0, 1)
    if stated := stated_ends(plan.target.name, plan.settings):
        low, high = (plan.criteria[0].shared or (0, 1)) if scaler is None else (0, 1)
        worst, best = sorted(plan.target.sign * end for end in stated)
        line = Line(worst - low * (best - worst) / (high - low), (best - worst) / (high - low))
    solvers = "open" if backend == "piqp" else backend  # which solves no LP
    X = plan.X(lessons).set_axis(lessons["row"])
    y = (plan.y(lessons) - line.intercept) / line.scale
    regressor = StableMeanRegressor(plan.settings.generator, solvers, scaler)
    mean = regressor.fit(X, y, sample_weight=row_weights(lessons)).model_
    own = mean.output or Line(0, 1)
    sign = plan.target.sign
    mean.output = Line(sign * (line.intercept + line.scale * own.intercept), sign * line.scale * own.scale)
    _open_ends(mean, plan)
    report = regressor.report_
    return Fitted(mean, nothing_learned=report.nothing_learned, converged=report.converged)


def _open_ends(model: ChoquetModel | StableMean, plan: Plan) -> None:
    """The plan's ends are the scaler's bounds, so that all folds share them. But only the user's own clip."""
    if model.scaler is not None:
        numbers = [criterion.name for criterion in plan.criteria if criterion.ends]
        model.scaler.open_ended_ = tuple(name for name in numbers if name not in plan.settings.bounds)


def _reordered(model: ChoquetModel, places: list[int], scaler: CriteriaScaler) -> ChoquetModel:
    """Its curves and its rule for gaps, for the columns in the scaler's order."""
    assert model.curves is not None
    curves = [model.curves[place] for place in places]
    averages = None if model.averages is None else model.averages[places]
    return ChoquetModel({}, scaler.criteria_, scaler, curves=curves, missing=model.missing, averages=averages)


def _learn(
    plan: Plan, recipe: Recipe, lessons: pd.DataFrame, X: pd.DataFrame, scaler: CriteriaScaler | None = None
) -> ChoquetEstimator:
    """With a scaler, it learns curves too."""
    parameters: dict[str, Any] = {
        "method": recipe.method,
        "C": recipe.C,
        "monotone": plan.settings.monotone,
        "max_order": recipe.max_order,
        "terms": recipe.terms,
        "backend": recipe.backend,
        "scaler": scaler,
        "curves": scaler is not None,
        "missing": recipe.gaps,
        "constraints": recipe.constraints,
    }
    y = plan.y(lessons)
    weight = row_weights(lessons)
    if recipe.family == "ranker":
        return ChoquetRanker(**parameters).fit(X, y, lessons.get("group"), sample_weight=weight)
    people = lessons.get("respondent")
    if recipe.family == "regressor":
        return ChoquetRegressor(**parameters).fit(X, y, groups=people, sample_weight=weight)
    labels = plan.target.labels(lessons["target"])
    classes = pd.Categorical(labels, labels[y.sort_values().index].unique(), ordered=True)
    return ChoquetClassifier(**parameters).fit(X, classes, weight, groups=people)


def _with_output(
    model: ChoquetModel, estimator: ChoquetEstimator, plan: Plan, lessons: pd.DataFrame
) -> Fitted:
    """The model, with what the estimator learned of the way from a score to the target."""
    output = estimator.to_model().output
    sign = plan.target.sign
    if isinstance(output, Line):
        output = Line(sign * output.intercept, sign * output.scale)
    line = _line_through_classes(model, plan, lessons) if isinstance(output, Classes) else Line(0, 1)
    report = estimator.report_
    _open_ends(model, plan)
    return Fitted(model.with_output(output), line, estimator.C_, report.nothing_learned, report.converged)


def _line_through_classes(model: ChoquetModel, plan: Plan, lessons: pd.DataFrame) -> Line:
    """By least squares. Unlike a predicted class, it can pass the ends of the scale."""
    scores = model(plan.X(lessons))
    root = np.sqrt(weight_vector(row_weights(lessons), len(scores)))
    return Line(*np.linalg.lstsq(np.c_[root, root * scores], root * lessons["target"])[0])


def _equal_weights(plan: Plan, lessons: pd.DataFrame, gaps: str) -> ChoquetModel:
    """A model that reads each number in a straight line, and gives each unordered word its learned value."""
    criteria = list(plan.table)
    X = plan.X(lessons)
    scaler = None if _needs_no_scaler(plan) else scaler_for(plan.criteria, curves=False).fit(X)
    curves = None
    if scaler is not None and scaler.unordered_:
        values = _word_values(plan, lessons)
        is_stable = X.isna().any() & (gaps == "stable")
        curves = [
            _word_curve(values[name], scaler.levels_[name], is_stable[name]) if name in values else _STRAIGHT
            for name in X
        ]
    masses = dict.fromkeys(criteria, 1 / len(criteria))
    model = ChoquetModel(masses, criteria, scaler, curves=curves)
    if gaps == "error":
        return model
    means = model.utilities(X).mean()
    averages = means.fillna(means.mean())
    return ChoquetModel(masses, criteria, scaler, curves=curves, missing=gaps, averages=averages)


def _word_curve(values: pd.Series, words: list[str], has_stable_gaps: bool) -> Curve:
    heights = np.r_[values[words], values.mean()]  # the last knot is for words never seen
    ends = np.r_[heights, [0] if has_stable_gaps else []]  # 0 is what a gap was worth
    return Curve(np.linspace(0, 1, len(heights)), (heights - ends.min()) / (np.ptp(ends) or 1.0))


def _word_values(plan: Plan, lessons: pd.DataFrame) -> dict[str, pd.Series]:
    """A word that these lessons lack is worth what the others are on average."""
    unordered = {c.name: c.words for c in plan.criteria if c.direction == "unordered"}
    values = plan.effects(lessons).word_values() if unordered else {}
    return {
        name: values[name].reindex(words, fill_value=np.nan_to_num(values[name].astype(float).mean()))
        for name, words in unordered.items()
    }


def _scaler_of_a_mean(plan: Plan, lessons: pd.DataFrame) -> CriteriaScaler | None:
    """A mean has no curves, so unordered words take the order of their learned values."""
    if _needs_no_scaler(plan):
        return None
    values = _word_values(plan, lessons)
    orders = {name: values[name].sort_values().index.tolist() for name in values}
    criteria = [
        replace(c, direction="higher", words=orders[c.name]) if c.name in orders else c for c in plan.criteria
    ]
    return scaler_for(criteria, curves=False)


def _needs_no_scaler(plan: Plan) -> bool:
    return all(criterion.shared and criterion.direction == "higher" for criterion in plan.criteria)
