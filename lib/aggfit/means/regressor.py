"""Learn a stable mean from scores, with any pattern of missing cells."""

import warnings
from os import PathLike
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from aggfit.backends import BACKENDS, Solver
from aggfit.backends.program import Basis, Program, Solution
from aggfit.core.arrays import Floats, RandomStateLike, TableLike, VectorLike
from aggfit.core.cost import MANY_MINUTES, warn_of_wait
from aggfit.core.inputs import (
    criteria_matrix,
    criteria_table,
    require_choice,
    require_count,
    require_flag,
    require_fraction,
    seed_from,
    target_vector,
    weight_vector,
)
from aggfit.core.outputs import Line
from aggfit.core.progress import FitReport, Tick, fit_each, progress
from aggfit.evaluation.bootstrap import interval
from aggfit.means.fitting import Fitter
from aggfit.means.generators import Generator, GeneratorLike, as_generator
from aggfit.means.model import StableMean
from aggfit.means.objective import MeanProblem, Observations, Weights
from aggfit.means.target import change_of_unit, fitted_line, is_clearly_better
from aggfit.scaling.effects import loss_of
from aggfit.scaling.scaler import (
    CriteriaScaler,
    new_scaler,
    quiet_about_range,
    record_criteria,
    require_no_shapes,
)

_LP_BACKENDS = tuple(name for name in BACKENDS if name != "piqp")
_ROOM_BELOW = 0.1
"""As a share of a column's range."""
_REFIT_TOL = 1e-5
"""Resampling moves the weights far more than further digits, or further starting points, would."""
_SECONDS_PER_CELL = 5e-7
"""Of one fit, rounded from `make bench`."""


class StableMeanRegressor(RegressorMixin, BaseEstimator):
    """Learn the weights of a `StableMean` from scores, on a table with any pattern of gaps.

    It minimises Σ |g(mean(x)) − g(y)|: Beliakov's Eq. (3), measured after g. The minimum is global when at
    most one column has gaps, and otherwise the best of a few local ones. A target that no mean of the cells
    fits gets a line from the mean to y, and a scaler if it needs one.

    Parameters
    ----------
    generator : {"arithmetic", "geometric", "harmonic"}, float or function, default "arithmetic"
        The function g: t, ln t, 1/t, a power of t, or your own strictly monotone function.
    backend : {"auto", "open", "gurobi", "highs"}, default "auto"
        What solves the LPs. "auto" tries Gurobi, then the open solvers.
    scaler : "auto", CriteriaScaler or None, default "auto"
        "auto" takes none if the columns share a scale and rise, and otherwise learns one. Of your own, a
        clone is fitted with the model. None takes the columns as they are.
    tol : float, default 1e-8
        Stop when the objective can fall by no more than this share of itself.
    max_iter : int, default 300
        The most LPs in one search. Reaching it warns.
    verbose : bool, default False
        Whether to count the LPs as they are solved, and the refits of `weight_intervals`.

    Attributes
    ----------
    model_ : StableMean
        The fitted mean. Its fallback weights cover every row that has any value. Its `output` is any line.
    report_ : FitReport
        Its `objective` is the sum above. It also has `converged`, `n_iter` and `backends`.

    Examples
    --------
    >>> from aggfit import StableMeanRegressor
    >>> X = [[0.2, 0.6], [1.0, 0.2], [0.4, None], [0.0, 0.8]]
    >>> y = [0.3, 0.8, 0.4, 0.2]
    >>> StableMeanRegressor().fit(X, y).model_
    StableMean(0.75·x0 + 0.25·x1)
    """

    model_: StableMean

    def __init__(
        self,
        generator: GeneratorLike = "arithmetic",
        backend: str = "auto",
        scaler: CriteriaScaler | str | None = "auto",
        *,
        tol: float = 1e-8,
        max_iter: int = 300,
        verbose: bool = False,
    ) -> None:
        self.generator = generator
        self.backend = backend
        self.scaler = scaler
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose

    def fit(self, X: TableLike, y: VectorLike, *, sample_weight: VectorLike | None = None) -> Self:
        """Learn the weights.

        Parameters
        ----------
        X : DataFrame or 2-d array
            A row for each alternative. NaN or None is a missing cell.
        y : array or Series
            Each row's score. It is matched to rows by position.
        sample_weight : array or Series, optional
            A weight of 2 is a row that was given twice.

        Returns
        -------
        StableMeanRegressor
            This estimator, fitted.

        Examples
        --------
        >>> X = [[0.2, 0.6], [1.0, 0.2], [0.4, None], [0.0, 0.8]]
        >>> y = [0.3, 0.8, 0.4, 0.2]
        >>> StableMeanRegressor().fit(X, y).model_.weights.round(2).tolist()
        [0.75, 0.25]
        """
        self._fit(X, y, sample_weight)
        return self

    def predict(self, X: TableLike) -> Floats:
        """The mean of each row's present criteria, in y's units.

        Parameters
        ----------
        X : DataFrame or 2-d array
            A DataFrame's columns are matched by name, and extra ones are ignored.

        Returns
        -------
        array
            A score for each row, and NaN for a row with no values.

        Examples
        --------
        >>> X = [[0.2, 0.6], [1.0, 0.2], [0.4, None], [0.0, 0.8]]
        >>> y = [0.3, 0.8, 0.4, 0.2]
        >>> StableMeanRegressor().fit(X, y).predict([[1, 0], [None, 0.5]]).round(2).tolist()
        [0.75, 0.5]
        """
        check_is_fitted(self, "model_")
        return self.model_.predict(criteria_table(X, criteria=self.model_.criteria))

    def score(self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None) -> float:
        """R² over the rows that have a prediction. A row with every cell missing has none.

        Parameters
        ----------
        X : DataFrame or 2-d array
            A row for each alternative. NaN or None is a missing cell.
        y : array or Series
            Each row's score. It is matched to rows by position.
        sample_weight : array or Series, optional
            How much each row counts.

        Returns
        -------
        float
            1 for a perfect fit, and 0 for one no better than the mean of y.

        Examples
        --------
        >>> X = [[0.2, 0.6], [1.0, 0.2], [0.4, None], [0.0, 0.8]]
        >>> y = [0.3, 0.8, 0.4, 0.2]
        >>> round(StableMeanRegressor().fit(X, y).score(X, y), 3)
        1.0
        """
        predicted = self.predict(X)
        target = target_vector(y, len(predicted))
        weight = weight_vector(sample_weight, len(predicted))
        scored = ~np.isnan(predicted)
        if not weight[scored].any():
            raise ValueError("X has no row to score. Give rows with a value and a positive sample_weight.")
        return float(r2_score(target[scored], predicted[scored], sample_weight=weight[scored]))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted mean as JSON. `aggfit.load(path).predict` then predicts as this estimator does.

        Parameters
        ----------
        path : str or path
            The file is replaced in one step, or left as it was. Missing folders are made.

        Examples
        --------
        >>> import aggfit
        >>> StableMeanRegressor().fit([[0.2, 0.6], [1.0, 0.2]], [0.3, 0.8]).save("mean.json")
        >>> aggfit.load("mean.json").predict([[1, 0]]).round(2).tolist()
        [0.75]
        """
        check_is_fitted(self, "model_")
        self.model_.save(path)

    def weight_intervals(
        self,
        X: TableLike,
        y: VectorLike,
        *,
        level: float = 0.9,
        n_models: int = 200,
        random_state: RandomStateLike = None,
        verbose: bool = False,
    ) -> pd.DataFrame:
        """How sure each weight is, by the bootstrap. This estimator is left as it is.

        To use more cores, call it inside `joblib.parallel_config(n_jobs=...)`. The result is the same.

        Parameters
        ----------
        X : DataFrame or 2-d array
            A row for each alternative. NaN or None is a missing cell.
        y : array or Series
            Each row's score. It is matched to rows by position.
        level : float, default 0.9
            The share of refits that each interval holds. The intervals are not simultaneous.
        n_models : int, default 200
            The number of refits to resampled rows.
        random_state : int or numpy generator, optional
            Seeds the resampling. None acts as 0.
        verbose : bool, default False
            Whether to show the progress of the refits, even if the estimator is not `verbose`.

        Returns
        -------
        DataFrame
            For each criterion, the `weight` fitted to all rows, and the percentiles `low` and `high`,
            widened if need be to hold that weight.

        Examples
        --------
        >>> import numpy as np
        >>> random = np.random.default_rng(0)
        >>> X = random.random((100, 2))
        >>> y = X @ [0.7, 0.3] + random.normal(0, 0.02, 100)
        >>> StableMeanRegressor().weight_intervals(X, y, n_models=20).round(1)
           weight  low  high
        0     0.7  0.7   0.7
        1     0.3  0.3   0.3
        """
        require_fraction("level", level, 0.9)
        require_count("n_models", n_models, 2)
        require_flag("verbose", verbose)
        seeds = np.random.default_rng(seed_from(random_state)).integers(2**63, size=n_models)
        if (seconds := n_models * _SECONDS_PER_CELL * criteria_table(X).size) >= MANY_MINUTES:
            faster = ["a smaller n_models", "more cores, in joblib.parallel_config(n_jobs=-1)"]
            warn_of_wait(f"A bootstrap of {n_models} fits", seconds, faster, stacklevel=3)
        whole = clone(self)
        problem = whole._fit(X, y)
        arguments = [(problem, seed, self.backend, self.tol, self.max_iter) for seed in seeds]
        refits = fit_each(_refit, arguments, "Resampling", verbose or self.verbose)
        if unfinished := sum(not refit.converged for refit in refits):
            self._warn_unconverged(f"{unfinished} of {n_models} refits")
        low, high = interval(whole.model_.weights, [refit.tiers[0] for refit in refits], level)
        return whole.model_.weights.to_frame().assign(low=low, high=high)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None) -> MeanProblem:
        require_fraction("tol", self.tol, 1e-8)
        require_count("max_iter", self.max_iter)
        require_flag("verbose", self.verbose)
        require_choice("backend", self.backend, _LP_BACKENDS)
        generator = as_generator(self.generator)
        table = criteria_table(X)
        weight = weight_vector(sample_weight, len(table))
        table, y, weight = table[weight > 0], target_vector(y, len(table))[weight > 0], weight[weight > 0]
        if table.isna().all(axis=None):
            raise ValueError("Every cell of X is missing (NaN). Give at least one value.")
        record_criteria(self, tuple(table.columns.tolist()))

        plainest, fullest = self._scalers(table, y, weight, generator)
        matrix = _through(fullest, table)
        generator.transform(matrix, table.columns.tolist(), table.index)  # names a cell that it can't take
        line, error = fitted_line(matrix, y, weight, generator)
        problem = None
        if unit := change_of_unit(_through(plainest, table), y, generator):
            problem = self._solve(table, plainest, unit, y, weight)
            with quiet_about_range():  # the scaler has warned of values outside its bounds
                misses = np.ma.masked_invalid(np.abs(self.model_.predict(table) - y))
        if problem is None or is_clearly_better(
            error, np.ma.average(misses, weights=weight), y, weight, table.shape[1]
        ):
            # Noise can put a score outside the values, and so perhaps outside what g takes.
            ends = line.predict([np.nanmin(matrix), np.nanmax(matrix)])
            problem = self._solve(
                table, fullest, line, y if generator.is_arithmetic else y.clip(*ends), weight
            )
        if not self.report_.converged:
            self._warn_unconverged("The fit")
        return problem

    def _scalers(
        self, table: pd.DataFrame, y: Floats, weight: Floats, generator: Generator
    ) -> tuple[CriteriaScaler | None, CriteriaScaler | None]:
        """The plainest reading of the table, and one with any columns turned that seem to need it."""
        if self.scaler is None:
            return None, None
        scaler = new_scaler(self.scaler)
        effects = scaler._read(table, loss_of("score", y, weight), curves=False)
        require_no_shapes(scaler)
        scale = scaler._common_scale(table, strict=False)
        backwards = effects.backwards(scaler._undirected, on_one_scale=bool(scale))
        scaler._turn(backwards)
        if isinstance(self.scaler, CriteriaScaler):
            return scaler, scaler
        if scale:
            scaler = scaler._on_scale(*scale)
        if not generator.is_arithmetic:  # only a true zero may count as one
            rises = (scaler.worst_ >= 0) & (scaler.best_ > scaler.worst_)
            further = np.where(rises, 0, scaler.worst_ - _ROOM_BELOW * (scaler.best_ - scaler.worst_))
            scaler.worst_ = np.where([name in scaler.levels_ for name in table], scaler.worst_, further)
        return (None, scaler if backwards else None) if scale else (scaler, scaler)

    def _solve(
        self, table: pd.DataFrame, scaler: CriteriaScaler | None, line: Line, y: Floats, weight: Floats
    ) -> MeanProblem:
        """Set the fitted attributes, for a mean that this line takes to y."""
        matrix = _through(scaler, table)
        criteria = tuple(table.columns.tolist())
        target = (y - line.intercept) / line.scale if line.scale else np.full(len(y), np.nanmean(matrix))
        generator = as_generator(self.generator)
        observations = Observations.of(matrix, target, generator, criteria, table.index, scaled=bool(scaler))
        problem = observations.problem(weight)
        with progress("Fitting", self.verbose, unit="LPs") as tick:
            solver = _CountingSolver(self.backend, tick)
            found = Fitter(solver, self.tol, self.max_iter).fit(problem)
        tiers = observations.completed(found.tiers)
        self.model_ = StableMean(tiers[0], criteria, self.generator, tiers[1:], scaler)
        self.model_.output = None if line == Line(0, 1) else line
        self.n_iter_ = found.n_iter
        self.report_ = FitReport(
            objective=observations.objective(tiers, weight),
            converged=found.converged,
            backends=solver.used,
            n_iter=found.n_iter,
            nothing_learned=not line.scale,
        )
        return problem

    def _warn_unconverged(self, subject: str) -> None:
        message = f"{subject} stopped at max_iter={self.max_iter} before converging. Raise max_iter or tol."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def _through(scaler: CriteriaScaler | None, table: pd.DataFrame) -> Floats:
    return scaler._scaled(table) if scaler else criteria_matrix(table, allow_missing=True)[0]


class _CountingSolver(Solver):
    def __init__(self, backend: str, tick: Tick) -> None:
        super().__init__(backend)
        self._tick = tick

    def solve(self, program: Program, basis: Basis | None = None) -> Solution:
        solution = super().solve(program, basis)
        self._tick()
        return solution


def _refit(problem: MeanProblem, seed: int, backend: str, tol: float, max_iter: int) -> Weights:
    rows = np.random.default_rng(seed).choice(len(problem), len(problem))
    fitter = Fitter(Solver(backend), max(tol, _REFIT_TOL), max_iter, extra_starts=0)
    return fitter.fit(problem.take(rows))
