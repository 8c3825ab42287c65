"""What the estimators share: parameters, the choice of C, and the fitted model."""

import warnings
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from aggfit.backends import BACKENDS
from aggfit.choquet.diagnostics import (
    CriteriaWarning,
    NothingLearnedWarning,
    differing_ranges,
    why_nothing_learned,
)
from aggfit.choquet.estimators.selection import choose_C
from aggfit.choquet.estimators.training import Fold, Training
from aggfit.choquet.learners.contract import Fit, Settings
from aggfit.choquet.learners.table import LEARNERS, learn
from aggfit.choquet.model import ChoquetModel
from aggfit.core.arrays import Floats, RandomStateLike, TableLike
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

CLike: TypeAlias = float | Sequence[float] | Floats | str
"""What the parameter C takes."""


class ChoquetEstimator(BaseEstimator):
    """The base of `ChoquetRanker`, whose docstring describes the parameters, and `ChoquetRegressor`."""

    model_: ChoquetModel
    cv_errors_: pd.Series | None

    def __init__(
        self,
        method: str = "reweighted_l2",
        C: CLike = "cv",
        monotone: bool = False,
        max_order: int | None = None,
        formulation: str = "fast",
        backend: str = "auto",
        scaler: CriteriaScaler | None = None,
        tol: float = Settings.tol,
        max_iter: int = Settings.max_iter,
        random_state: RandomStateLike = None,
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
        require_choice("method", self.method, list(LEARNERS))
        require_choice("formulation", self.formulation, ("fast", "literal"))
        require_choice("backend", self.backend, BACKENDS)
        if self.formulation == "literal" and LEARNERS[self.method].literal is None:
            raise ValueError(f'method="{self.method}" has no literal formulation. Use formulation="fast".')
        self._given_Cs()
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

    def _given_Cs(self) -> list[float] | None:
        if isinstance(self.C, str) and self.C == "cv":
            return None
        return positive_numbers(self.C, 'C must be "cv", a positive number or a list of them')

    def _fit(self, training: Training, settings: Settings) -> None:
        """Choose C, learn the masses, and set the fitted attributes."""
        ranges = None if training.scaler else differing_ranges(training.X, training.criteria)
        for message in filter(None, [ranges, training.wrong_way()]):
            warnings.warn(message, CriteriaWarning, stacklevel=3)

        C, settings = self._choose(training, settings)
        (fit,) = learn(training.examples, [C or 1.0], settings)
        warn_unless_converged(fit, settings, stacklevel=4)
        if fit.learned_nothing(training.examples):
            fixed_C = C if self.cv_errors_ is None else None
            message = why_nothing_learned(fit, training.examples, fixed_C)
            warnings.warn(message, NothingLearnedWarning, stacklevel=3)
        self.C_ = C
        self.max_order_ = settings.max_order
        self._record(fit, training)

    def _record(self, fit: Fit, training: Training) -> None:
        nothing = fit.learned_nothing(training.examples)
        self.model_ = model_of(fit, training)
        self.n_iter_ = fit.n_iter
        self.report_ = FitReport(
            objective=float(fit.objective),
            converged=bool(fit.converged),
            backends=fit.backends,
            n_iter=fit.n_iter,
            scale=0.0 if nothing else float(fit.masses.sum()) * training.unit,
            nothing_learned=nothing,
        )
        record_criteria(self, training.criteria)

    def _choose(self, training: Training, settings: Settings) -> tuple[float | None, Settings]:
        """The C and the settings of the last fit. Also sets `cv_errors_`."""
        Cs = self._given_Cs()
        self.cv_errors_ = None
        if not LEARNERS[settings.method].takes_C:
            return None, settings
        if Cs is not None and len(set(Cs)) == 1:
            return Cs[0], settings
        # With too few examples to hold any out, this takes the smallest C that fits them best.
        folds = training.folds(settings.seed) or [Fold(training.examples, training.examples)]
        C, self.cv_errors_ = choose_C(folds, Cs, settings)
        return C, settings

    def _scores(self, X: TableLike, name: str = "X") -> Floats:
        check_is_fitted(self)
        model = self.model_
        matrix = scaled_matrix(X, model.criteria, model.scaler, name=name)
        return model.phi.scores(matrix, model.members, model.values)


def model_of(fit: Fit, training: Training) -> ChoquetModel:
    """The masses, scaled to sum to 1. If nothing was learned, the equal-weight mean."""
    n = len(training.criteria)
    if fit.learned_nothing(training.examples):
        return ChoquetModel.from_terms(
            np.eye(n, dtype=bool), np.full(n, 1 / n), training.criteria, training.scaler
        )
    return ChoquetModel.from_terms(
        fit.members, fit.masses / fit.masses.sum(), training.criteria, training.scaler
    )


def warn_unless_converged(fit: Fit, settings: Settings, stacklevel: int) -> None:
    if not fit.converged:
        message = f"The fit did not converge within max_iter={settings.max_iter}. Raise max_iter or tol."
        warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel)
