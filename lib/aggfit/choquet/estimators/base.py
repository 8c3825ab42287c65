"""What the ranker and the regressor share: parameters, the choice of C, and the fitted model."""

import warnings
from collections.abc import Callable
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from aggfit.backends import BACKENDS
from aggfit.choquet.capacity.coalitions import integrate
from aggfit.choquet.diagnostics import CriteriaWarning, NothingLearnedWarning, why_nothing_learned
from aggfit.choquet.estimators.selection import Folds, choose_C
from aggfit.choquet.learners.learn import learn, learned_nothing
from aggfit.choquet.learners.problem import Examples, Fit, Settings
from aggfit.choquet.model import ChoquetModel
from aggfit.core.arrays import Floats
from aggfit.core.inputs import Criteria
from aggfit.core.parameters import (
    is_positive,
    positive_numbers,
    require_choice,
    require_count,
    require_flag,
    seed_from,
)
from aggfit.core.report import FitReport
from aggfit.scaling.scaler import CriteriaScaler, record_criteria, scaled_matrix


class ChoquetEstimator(BaseEstimator):
    """The base of `ChoquetRanker`, whose docstring describes the parameters, and `ChoquetRegressor`."""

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
    ) -> None:
        self.method = method
        self.C = C
        self.monotone = monotone
        self.max_order = max_order
        self.formulation = formulation
        self.backend = backend
        self.scaler = scaler
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _settings(self) -> Settings:
        """Check every parameter."""
        require_choice("method", self.method, ("reweighted_l2", "l1", "l2", "search"))
        require_choice("formulation", self.formulation, ("fast", "literal"))
        require_choice("backend", self.backend, BACKENDS)
        if (self.method, self.formulation) == ("search", "literal"):
            raise ValueError('method="search" has no literal formulation. Use formulation="fast".')
        self._candidates()
        require_flag("monotone", self.monotone)
        if not is_positive(self.tol):
            raise ValueError(f"tol must be a positive number, not {self.tol!r}.")
        require_count("max_iter", self.max_iter)
        require_count("max_order", self.max_order, or_none=True)
        return Settings(
            method=self.method,
            monotone=bool(self.monotone),
            max_order=None if self.max_order is None else int(self.max_order),
            formulation=self.formulation,
            backend=self.backend,
            tol=float(self.tol),
            max_iter=int(self.max_iter),
            seed=seed_from(self.random_state),
        )

    def _candidates(self) -> list[float] | None:
        if isinstance(self.C, str) and self.C == "cv":
            return None
        return positive_numbers(self.C, 'C must be "cv", a positive number or a list of them')

    def _learn(
        self,
        examples: Examples,
        C: float | None,
        criteria: Criteria,
        scaler: CriteriaScaler | None,
        settings: Settings,
        unit: float = 1.0,
    ) -> Fit:
        """Fit, and set the fitted attributes. `unit` is what the targets were divided by."""
        (fit,) = learn(examples, [C or 1.0], settings)
        warn_unless_converged(fit, settings, stacklevel=4)
        nothing, total = learned_nothing(fit, examples), float(fit.masses.sum())
        if nothing:
            message = why_nothing_learned(fit, examples, C if self.cv_errors_ is None else None)
            warnings.warn(message, NothingLearnedWarning, stacklevel=3)
            self.model_ = ChoquetModel({(name,): 1 / len(criteria) for name in criteria}, criteria, scaler)
        else:
            self.model_ = ChoquetModel.from_terms(fit.members, fit.masses / total, criteria, scaler)
        self.C_, self.max_order_, self.n_iter_ = C, settings.max_order, fit.n_iter
        self.report_ = FitReport(
            objective=float(fit.objective),
            converged=bool(fit.converged),
            backends=fit.backends,
            n_iter=fit.n_iter,
            scale=0.0 if nothing else total * unit,
            nothing_learned=nothing,
        )
        record_criteria(self, criteria)
        return fit

    def _choose_C(
        self, examples: Examples, make_folds: Callable[[], Folds], settings: Settings
    ) -> float | None:
        """Also sets `cv_errors_`."""
        candidates = self._candidates()
        self.cv_errors_: pd.Series | None = None
        if settings.method == "search":
            return None
        if candidates is not None and len(set(candidates)) == 1:
            return candidates[0]
        # With too few examples to hold any out, this takes the smallest C that fits them best.
        C, self.cv_errors_ = choose_C(make_folds() or [(examples, examples)], candidates, settings)
        return C

    def _integral(self, X: Any, name: str = "X") -> Floats:
        check_is_fitted(self)
        model = self.model_
        return integrate(
            scaled_matrix(X, model.criteria, model.scaler, name=name), model.members, model.values
        )


def warn_of_criteria(*messages: str | None) -> None:
    for message in filter(None, messages):
        warnings.warn(message, CriteriaWarning, stacklevel=3)


def warn_unless_converged(fit: Fit, settings: Settings, stacklevel: int) -> None:
    if not fit.converged:
        message = f"The fit did not converge within max_iter={settings.max_iter}. Raise max_iter or tol."
        warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel)
