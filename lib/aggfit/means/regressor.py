"""Learn a stable mean from scores, with any pattern of missing cells."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from aggfit.backends import BACKENDS, Solver
from aggfit.core.arrays import Floats
from aggfit.core.inputs import criteria_table, target_vector, weight_vector
from aggfit.core.parameters import require_choice, require_count, require_fraction, seed_from
from aggfit.core.report import FitReport
from aggfit.means.fitting import Fitter
from aggfit.means.generators import GeneratorLike, as_generator
from aggfit.means.model import StableMean
from aggfit.means.observations import Observations, warn_if_off_scale
from aggfit.means.problem import Problem, Weights
from aggfit.scaling.scaler import CriteriaScaler, fit_criteria

_LP_BACKENDS = tuple(name for name in BACKENDS if name != "piqp")


class StableMeanRegressor(RegressorMixin, BaseEstimator):
    """Minimise Σ |g(mean(x)) − g(y)| over the weights of a `StableMean`. NaN in X is a missing cell.

    The minimum is global when at most one column has gaps, and otherwise the best of a few local ones.

    Parameters
    ----------
    generator : "arithmetic", "geometric", "harmonic", a power, or a strictly monotone function g.
    backend : "auto", "open", "gurobi" or "highs".
    scaler : a CriteriaScaler, fitted with the model and kept in it. It leaves y alone.
    tol : stop when the objective can fall by no more than this share of itself.
    max_iter : the most LPs in one search. Reaching it warns.

    Attributes
    ----------
    model_ : the fitted StableMean. Its fallback weights cover every row that has any value.
    report_ : a FitReport, whose objective is the sum above.
    """

    model_: StableMean

    def __init__(
        self,
        generator: GeneratorLike = "arithmetic",
        backend: str = "auto",
        scaler: CriteriaScaler | None = None,
        *,
        tol: float = 1e-8,
        max_iter: int = 300,
    ) -> None:
        self.generator = generator
        self.backend = backend
        self.scaler = scaler
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the weights. y must be on the same scale as the criteria."""
        self._fit(X, y)
        return self

    def predict(self, X: Any) -> Floats:
        """The mean of each row's present criteria, and NaN for a row with none."""
        check_is_fitted(self, "model_")
        return self.model_(criteria_table(X, criteria=self.model_.criteria))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² over the rows that have a prediction. A row with every cell missing has none."""
        predicted = self.predict(X)
        target, weight = target_vector(y, len(predicted)), weight_vector(sample_weight, len(predicted))
        scored = ~np.isnan(predicted)
        if not weight[scored].any():
            raise ValueError("X has no row to score. Give rows with a value and a positive sample_weight.")
        return float(r2_score(target[scored], predicted[scored], sample_weight=weight[scored]))

    def weight_intervals(
        self, X: Any, y: Any, *, level: float = 0.9, n_models: int = 200, random_state: Any = None
    ) -> pd.DataFrame:
        """Each criterion's `weight` fitted to X and y, with `low` and `high` percentiles of the bootstrap.

        The `n_models` refits to resampled rows run through joblib. This estimator is left as it is.
        A `random_state` of None acts as 0.
        """
        require_fraction("level", level, 0.9)
        require_count("n_models", n_models, 2)
        seeds = np.random.default_rng(seed_from(random_state)).integers(2**63, size=n_models)
        whole = clone(self)
        problem = whole._fit(X, y)
        refits = Parallel()(
            delayed(_refit)(problem, seed, self.backend, self.tol, self.max_iter) for seed in seeds
        )
        if unfinished := sum(not refit.converged for refit in refits):
            self._warn_unconverged(f"{unfinished} of {n_models} refits")
        samples = [refit.tiers[0] for refit in refits]
        low, high = np.quantile(samples, [(1 - level) / 2, (1 + level) / 2], axis=0)
        weight = whole.model_.weights
        # Percentiles can miss the estimate by a hair, as when it sits at zero.
        return weight.to_frame().assign(low=np.minimum(low, weight), high=np.maximum(high, weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.regressor_tags.poor_score = True  # a mean can't follow an arbitrary linear target
        return tags

    def _fit(self, X: Any, y: Any) -> Problem:
        require_fraction("tol", self.tol, 1e-8)
        require_count("max_iter", self.max_iter)
        require_choice("backend", self.backend, _LP_BACKENDS)
        generator, solver = as_generator(self.generator), Solver(self.backend)
        table = criteria_table(X)
        matrix, criteria, scaler = fit_criteria(self, table, allow_missing=True)
        target = target_vector(y, len(matrix))
        observations = Observations.of(
            matrix, target, generator, criteria, table.index, scaled=scaler is not None
        )
        problem = observations.problem()

        found = Fitter(solver, self.tol, self.max_iter).fit(problem)
        tiers = observations.completed(found.tiers)
        self.model_ = StableMean(tiers[0], criteria, self.generator, tiers[1:], scaler)
        self.n_iter_ = found.n_iter
        self.report_ = FitReport(
            objective=observations.objective(tiers),
            converged=found.converged,
            backends=solver.used,
            n_iter=found.n_iter,
        )
        if not found.converged:
            self._warn_unconverged("The fit")
        warn_if_off_scale(matrix, target, self.model_(table))
        return problem

    def _warn_unconverged(self, subject: str) -> None:
        message = f"{subject} stopped at max_iter={self.max_iter} before converging. Raise max_iter or tol."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def _refit(problem: Problem, seed: int, backend: str, tol: float, max_iter: int) -> Weights:
    rows = np.random.default_rng(seed).choice(len(problem), len(problem))
    # Resampling moves the weights far more than further digits or starting points do.
    return Fitter(Solver(backend), max(tol, 1e-5), max_iter, extra_starts=0).fit(problem.take(rows))
