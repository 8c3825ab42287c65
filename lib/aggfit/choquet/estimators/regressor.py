"""Learn a Choquet integral from scores."""

from typing import Self

from sklearn.base import RegressorMixin

from aggfit.choquet.estimators.base import ChoquetEstimator, CLike, ConstraintsLike
from aggfit.choquet.estimators.training import ScoredTable, Training
from aggfit.choquet.learners.contract import Fit, Settings
from aggfit.core.arrays import Floats, RandomStateLike, TableLike, VectorLike
from aggfit.core.inputs import require_flag
from aggfit.core.outputs import Line
from aggfit.scaling.scaler import CriteriaScaler


class ChoquetRegressor(RegressorMixin, ChoquetEstimator):
    """Predict `intercept_ + scale_ · model_(X)`, from a table as it comes.

    A penalised method minimises penalty(m) + C · Σ |residual|.
    Residuals are in standard deviations of y, so the model does not depend on y's units. `score` is R².
    The parameters and attributes are those of `ChoquetRanker`, and these.

    Parameters
    ----------
    fit_intercept : bool
        Whether to fit an intercept, which is not penalised.

    Attributes
    ----------
    intercept_, scale_ : float
        In y's units. If nothing was learned, they are y's median (0 without an intercept) and 0.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((30, 3))
    >>> y = 2 + 10 * (0.4 * X[:, 0] + 0.6 * X[:, 1:].min(axis=1))
    >>> regressor = ChoquetRegressor().fit(X, y)
    >>> regressor.model_
    ChoquetModel(0.6·min(x1, x2) + 0.4·x0)
    >>> round(regressor.intercept_, 3), round(regressor.scale_, 3)
    (2.0, 10.0)
    """

    def __init__(
        self,
        method: str = "auto",
        C: CLike = None,
        monotone: bool | str = "auto",
        max_order: int | None = None,
        *,
        backend: str = "auto",
        scaler: CriteriaScaler | str | None = "auto",
        tol: float = Settings.tol,
        max_iter: int = Settings.max_iter,
        random_state: RandomStateLike = None,
        fit_intercept: bool = True,
        curves: bool | str = "auto",
        terms: str = "auto",
        missing: str = "auto",
        constraints: ConstraintsLike = (),
        verbose: bool = False,
    ) -> None:
        super().__init__(method, C, monotone, max_order, backend=backend, scaler=scaler, tol=tol)
        self.max_iter = max_iter
        self.random_state = random_state
        self.curves = curves
        self.terms = terms
        self.missing = missing
        self.constraints = constraints
        self.verbose = verbose
        self.fit_intercept = fit_intercept

    def fit(
        self,
        X: TableLike,
        y: VectorLike,
        *,
        groups: VectorLike | None = None,
        sample_weight: VectorLike | None = None,
    ) -> Self:
        """Learn from each row's score.

        Parameters
        ----------
        X : table of shape (rows, criteria)
        y : array of shape (rows,)
            In any unit. Higher is better.
        groups : array of shape (rows,), optional
            Who gave each score. If there are nine or more, each one's rows stay together in cross-validation.
        sample_weight : array of shape (rows,), optional
            A weight of 2 is a row that was given twice.

        Returns
        -------
        self

        Examples
        --------
        >>> ChoquetRegressor().fit([[0, 1], [1, 0], [1, 1], [0, 0]], [0, 0, 5, 0]).model_
        ChoquetModel(1·min(x0, x1))
        """
        settings = self._settings()
        self._fit(self._read(X, y, groups, settings, sample_weight), settings)
        return self

    def predict(self, X: TableLike) -> Floats:
        """Predict each row's score.

        Parameters
        ----------
        X : table of shape (rows, criteria)

        Returns
        -------
        ndarray of shape (rows,)
            In y's units.

        Examples
        --------
        >>> regressor = ChoquetRegressor().fit([[0, 1], [1, 0], [1, 1], [0, 0]], [0, 0, 5, 0])
        >>> regressor.predict([[0.4, 0.9]]).round(3)
        array([2.])
        """
        return self._scores(X) * self.scale_ + self.intercept_

    def _read(
        self,
        X: TableLike,
        y: VectorLike,
        groups: VectorLike | None,
        settings: Settings,
        sample_weight: VectorLike | None = None,
    ) -> Training:
        require_flag("fit_intercept", self.fit_intercept)
        return ScoredTable(self._form(), X, y, groups, bool(self.fit_intercept), sample_weight)

    def _fit_output(self, fit: Fit, training: Training, U: Floats) -> None:
        self.scale_ = self.report_.scale
        self.intercept_ = training.y_centre
        if not self.report_.nothing_learned:
            self.intercept_ += training.y_unit * float(fit.intercept)

    def _to_output(self) -> Line:
        return Line(self.intercept_, self.scale_)
