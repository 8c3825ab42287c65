"""Predict each lesson from a model that was fitted without it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from aggfit import ChoquetModel
from aggfit.choquet.estimators.comparison import NEGLIGIBLE
from aggfit.core.inputs import weight_vector
from aggfit.evaluation.folds import N_FOLDS, TableFolds, stratified_folds
from aggfit.evaluation.heldout import Errors
from aggfit.evaluation.ranking import Ranking, group_codes
from aggfit_cli.fit.models import Recipe, fit
from aggfit_cli.fit.work import Work
from aggfit_cli.formula import TIE_DECIMALS
from aggfit_cli.plan import Plan
from aggfit_cli.plan.weights import row_weights

_ONE_STANDARD_ERROR = 0.68


@dataclass(frozen=True)
class Trial:
    """How one recipe did on held-out lessons."""

    predicted: pd.DataFrame
    """Each lesson's `score` and `prediction`, and with classes its `class`."""
    in_order: Errors
    in_value: Errors
    errors: Errors
    """Whichever of the two the recipe is judged by."""
    negligible: float
    has_interactions: bool

    def clearly_beats(self, other: Self) -> bool:
        """By more than a standard error."""
        low, _ = self.errors.gain_interval(other.errors, _ONE_STANDARD_ERROR)
        return low > 0 and other.errors.mean - self.errors.mean > self.negligible


class Tester:
    """Deals the folds once, and fits no recipe to them twice."""

    def __init__(self, plan: Plan, work: Work) -> None:
        self.plan = plan
        self.work = work
        self._trials: dict[Recipe, Trial] = {}
        lessons = plan.lessons
        rng = np.random.default_rng(0)
        ranking = Ranking.of(plan.y(lessons), len(lessons), lessons.get("group"))
        self.folds = TableFolds.deal(ranking, N_FOLDS, rng)
        self.by_respondent = "respondent" in lessons and lessons["respondent"].nunique() >= N_FOLDS
        together = lessons.get("respondent" if self.by_respondent else "profile")
        if together is not None:
            units = group_codes(together, len(lessons))
            sizes = np.bincount(units)
            levels = np.bincount(units, ranking.sort_key()) / sizes
            is_by_size = self.by_respondent or self.folds.whole_groups
            fold = stratified_folds(sizes if is_by_size else levels, N_FOLDS, rng)[units]
            self.folds = replace(self.folds, held_out=[fold == k for k in range(N_FOLDS)], units=units)

    @property
    def can_test(self) -> bool:
        """Whether the folds leave something to learn from, and something to test."""
        ranking = self.folds.ranking
        learns = all(ranking.take(~rows).n_pairs() for rows in self.folds.held_out)
        return learns and sum(bool(ranking.take(rows).n_pairs()) for rows in self.folds.held_out) > 1

    @property
    def fold_numbers(self) -> pd.Series:
        return pd.Series(np.argmax(self.folds.held_out, axis=0) + 1)

    def test(self, recipes: dict[str, Recipe], label: str) -> dict[str, Trial]:
        new = [recipe for recipe in dict.fromkeys(recipes.values()) if recipe not in self._trials]
        tasks = [(self.plan, recipe, rows) for recipe in new for rows in self.folds.held_out]
        results = iter(self.work.each(label, _predict_fold, tasks) if tasks else [])
        for recipe in new:
            parts, interacting = zip(*(next(results) for _ in self.folds.held_out), strict=True)
            self._trials[recipe] = self._judge(recipe, pd.concat(parts).sort_index(), any(interacting))
        return {name: self._trials[recipe] for name, recipe in recipes.items()}

    def median_error(self) -> float:
        """The error of always guessing the median of the other folds."""
        y = self.plan.lessons["target"]
        weight = self.plan.lessons.get("weight", pd.Series(1.0, y.index))
        errors = y.copy()
        for rows in self.folds.held_out:
            errors[rows] = abs(y[rows] - _median(y[~rows], weight[~rows]))
        return float(np.average(errors, weights=weight))

    def _judge(self, recipe: Recipe, predicted: pd.DataFrame, has_interactions: bool) -> Trial:
        y = self.plan.lessons["target"]
        predicted = predicted.round({"score": TIE_DECIMALS})  # or the last bit would decide a tie
        weight = weight_vector(row_weights(self.plan.lessons), len(y))
        in_order = Errors.in_order(self.folds, predicted["score"].to_numpy(), weight)
        misses = abs(predicted["prediction"] - y).to_numpy()
        in_value = Errors(self.folds, weight * misses, weight, of_pairs=False)
        by_value = recipe.family in ("mean", "regressor")
        negligible = NEGLIGIBLE * (y.std(ddof=0) if by_value else 1)
        errors = in_value if by_value else in_order
        return Trial(predicted, in_order, in_value, errors, negligible, has_interactions)


def _predict_fold(plan: Plan, recipe: Recipe, held_out: np.ndarray) -> tuple[pd.DataFrame, bool]:
    """Also returns whether the model had a term of several criteria."""
    formula = fit(plan, recipe, plan.lessons[~held_out])
    predicted = formula.predict(plan.X(plan.lessons[held_out]))
    # A row can't be scored if this fold's model uses none of its criteria.
    typical = predicted[["score", "prediction"]].median()
    model = formula.model
    return predicted.fillna(typical), isinstance(model, ChoquetModel) and any(
        map(_is_joint, [*model.min_masses, *model.max_masses])
    )


def _median(values: pd.Series, weight: pd.Series) -> float:
    ends = (np.quantile(sign * values, 0.5, weights=weight, method="inverted_cdf") * sign for sign in (1, -1))
    return float(sum(ends) / 2)


def _is_joint(coalition: tuple) -> bool:
    return len(coalition) > 1
