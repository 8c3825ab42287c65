"""Learn a Choquet integral from scores."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from aggfit.choquet.diagnostics import differing_ranges, wrong_way
from aggfit.choquet.estimators.base import ChoquetEstimator, warn_of_criteria
from aggfit.choquet.estimators.selection import example_folds
from aggfit.choquet.learners.problem import Examples, Settings
from aggfit.core.arrays import Floats
from aggfit.core.inputs import target_vector
from aggfit.core.parameters import require_flag
from aggfit.scaling.scaler import CriteriaScaler, fit_criteria


class ChoquetRegressor(RegressorMixin, ChoquetEstimator):
    """Predict `intercept_ + scale_ · model_(X)`, by minimising penalty(m) + C · Σ |residual|.

    Residuals are in standard deviations of y, so the model does not depend on y's units.
    The parameters and attributes are those of `ChoquetRanker`, and:

    Parameters
    ----------
    fit_intercept : whether to fit an intercept, which is not penalised.

    Attributes
    ----------
    intercept_, scale_ : in y's units. If nothing was learned, they are y's median and 0.
    """

    def __init__(
        self,
        method: str = "reweighted_l2",
        C: Any = "cv",
        monotone: bool = False,
        max_order: int | None = None,
        formulation: str = "fast",
        backend: str = "auto",
        scaler: CriteriaScaler | None = None,
        tol: float = Settings.tol,
        max_iter: int = Settings.max_iter,
        random_state: Any = None,
        fit_intercept: bool = True,
    ) -> None:
        super().__init__(
            method, C, monotone, max_order, formulation, backend, scaler, tol, max_iter, random_state
        )
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any) -> Self:
        settings = self._settings()
        require_flag("fit_intercept", self.fit_intercept)
        X, criteria, scaler = fit_criteria(self, X)
        X, y, weight = _distinct_rows(X, target_vector(y, len(X)))
        warn_of_criteria(
            None if scaler else differing_ranges(X, criteria),
            wrong_way(X - np.average(X, axis=0, weights=weight), _deviation(y, weight), weight, criteria),
        )
        spread = target_unit(y, weight)
        median = np.quantile(y, 0.5, weights=weight, method="inverted_cdf")
        centre = float(median) if self.fit_intercept else 0.0
        examples = Examples.scores(X, (y - centre) / spread, weight, bool(self.fit_intercept))
        C = self._choose_C(examples, lambda: example_folds(examples, settings.seed), settings)
        fit = self._learn(examples, C, criteria, scaler, settings, spread)
        self.scale_ = self.report_.scale
        self.intercept_ = centre if self.report_.nothing_learned else centre + spread * float(fit.intercept)
        return self

    def predict(self, X: Any) -> Floats:
        return self._integral(X) * self.scale_ + self.intercept_


def target_unit(y: Floats, weight: Floats | None = None) -> float:
    """What residuals are measured in: y's standard deviation, or its size if it is constant."""
    return float(np.sqrt(np.average(_deviation(y, weight) ** 2, weights=weight)) or abs(y[0]) or 1.0)


def _deviation(y: Floats, weight: Floats | None) -> Floats:
    return y - np.average(y, weights=weight) if np.ptp(y) else np.zeros(len(y))


def _distinct_rows(X: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """Merge the copies of a row into one with a weight, so that no row is on both sides of a fold."""
    rows, copies = np.unique(np.c_[X, y], axis=0, return_counts=True)
    return rows[:, :-1].copy(), rows[:, -1].copy(), copies.astype(float)
