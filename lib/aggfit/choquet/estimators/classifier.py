"""Sort alternatives into ordered classes: a Choquet score, and thresholds on it."""

from dataclasses import replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from aggfit.choquet.estimators.base import ChoquetEstimator, CLike, ConstraintsLike
from aggfit.choquet.estimators.smooth import WEIGHT
from aggfit.choquet.estimators.training import ClassTable, ClassWeight, Training, class_column
from aggfit.choquet.learners.contract import Fit, Settings
from aggfit.choquet.model import ChoquetModel
from aggfit.core.arrays import Floats, RandomStateLike, TableLike, VectorLike
from aggfit.core.inputs import listed, weight_vector
from aggfit.core.outputs import Classes
from aggfit.scaling.scaler import CriteriaScaler

_LEAST_SHARPNESS = 1e-6
"""A better score never makes a better class less likely."""
_HALVINGS = 60


class ChoquetClassifier(ClassifierMixin, ChoquetEstimator):
    """Learn a score that orders the classes, and then the chance of each class at each score.

    The masses come from comparisons of rows in different classes, as for `ChoquetRanker`. The chances are a
    cumulative logit: the log-odds of a class above k rise in a straight line with the score.
    The parameters and attributes are those of `ChoquetRanker`, but that `curves` is True, and these.

    Parameters
    ----------
    class_weight : dict of {class: float} or "balanced", optional
        Multiplies the weight of each class's rows. "balanced" gives all classes the same total.

    Attributes
    ----------
    classes_ : array
        The classes, sorted, as scikit-learn expects.
    order_ : array
        The classes, worst first. Unless y is an ordered Categorical, this order is learned.
    thresholds_ : array
        A row is predicted to be above `order_[k]` if its score `model_(X)` exceeds `thresholds_[k]`.

    Examples
    --------
    >>> import numpy as np
    >>> marks = np.random.default_rng(0).uniform(0, 20, (200, 2))
    >>> classifier = ChoquetClassifier(curves=False).fit(marks, marks.min(axis=1) > 10)
    >>> list(classifier.model_.largest_terms(1))
    [(0, 1)]
    >>> classifier.thresholds_.round()
    array([10.])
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
        curves: bool | str = True,
        terms: str = "auto",
        missing: str = "auto",
        constraints: ConstraintsLike = (),
        class_weight: ClassWeight = None,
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
        self.class_weight = class_weight

    def fit(
        self,
        X: TableLike,
        y: VectorLike,
        sample_weight: VectorLike | None = None,
        *,
        groups: VectorLike | None = None,
    ) -> Self:
        """Learn from each row's class.

        Parameters
        ----------
        X : table of shape (rows, criteria)
        y : array of shape (rows,)
            Words, whole numbers, booleans or an ordered Categorical.
        sample_weight : array of shape (rows,), optional
            A weight of 2 counts like a repeated row.
        groups : array of shape (rows,), optional
            Who judged each row. If there are nine or more, each one's rows stay together in cross-validation.

        Returns
        -------
        self

        Examples
        --------
        >>> verdict = ["low", "low", "medium", "medium", "high", "high"]
        >>> ChoquetClassifier().fit([[1, 2], [2, 1], [5, 4], [4, 5], [8, 9], [9, 8]], verdict).order_.tolist()
        ['low', 'medium', 'high']
        """
        settings = self._settings()
        self._fit(self._read(X, y, groups, settings, sample_weight), settings)
        return self

    def predict(self, X: TableLike) -> np.ndarray:
        """Each row's most likely class.

        Parameters
        ----------
        X : table of shape (rows, criteria)

        Returns
        -------
        ndarray of shape (rows,)

        Examples
        --------
        >>> classifier = ChoquetClassifier().fit([[1, 2], [2, 1], [7, 8], [8, 9]], [0, 0, 1, 1])
        >>> classifier.predict([[2, 2], [8, 8]])
        array([0, 1])
        """
        scores = self._scores(X)
        return self._output.predict(scores)

    def predict_proba(self, X: TableLike) -> Floats:
        """The chance of each class.

        Parameters
        ----------
        X : table of shape (rows, criteria)

        Returns
        -------
        ndarray of shape (rows, classes)
            The columns follow `classes_`.

        Examples
        --------
        >>> classifier = ChoquetClassifier().fit([[1, 2], [2, 1], [7, 8], [8, 9]], [0, 0, 1, 1])
        >>> classifier.predict_proba([[8, 8]]).round(1)
        array([[0., 1.]])
        """
        scores = self._scores(X)
        return self._output.probabilities(scores)

    def score(self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None) -> float:
        """The share of rows whose class is predicted.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        float

        Examples
        --------
        >>> classifier = ChoquetClassifier().fit([[1, 2], [2, 1], [7, 8], [8, 9]], [0, 0, 1, 1])
        >>> classifier.score([[2, 2], [8, 8]], [1, 1])
        0.5
        """
        scores = self._scores(X)
        return share_right(self._output, scores, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on classes that have no order
        return tags

    def _read(
        self,
        X: TableLike,
        y: VectorLike,
        groups: VectorLike | None,
        settings: Settings,
        sample_weight: VectorLike | None = None,
    ) -> Training:
        return ClassTable(self._form(), X, y, sample_weight, self.class_weight, groups, settings.seed)

    def _fit_output(self, fit: Fit, training: Training, U: Floats) -> None:
        assert isinstance(training, ClassTable)
        self._output = cumulative_logit(self.model_, U, training)
        self.model_ = self.model_.with_output(self._output)
        self.classes_ = self._output.classes
        self.order_ = self._output.labels
        self.thresholds_ = self._output.thresholds

    def _to_output(self) -> Classes:
        return self._output


def share_right(classes: Classes, scores: Floats, y: VectorLike, sample_weight: VectorLike | None) -> float:
    """Accuracy. scikit-learn's would refuse labels such as 1.5, or the intervals of `pd.cut`."""
    actual = class_column(y, len(scores))
    labels = classes.labels.tolist()
    if not {isinstance(label, str) for label in actual} & {isinstance(label, str) for label in labels}:
        raise ValueError(f"y holds {listed(actual.unique().tolist())}, but the classes are {listed(labels)}.")
    is_right = classes.predict(scores).astype(object) == actual.to_numpy(dtype=object)
    return float(np.average(is_right, weights=weight_vector(sample_weight, len(scores))))


def cumulative_logit(model: ChoquetModel, U: Floats, table: ClassTable) -> Classes:
    """The chances of the table's classes at each of the model's scores, where U holds its utilities."""
    scores = model._sum_of_terms(U)
    loss = table.loss()
    middle = float(np.median(scores))
    span = float(np.ptp(scores)) or 1.0
    standard = (scores - middle) / span

    def objective(point: Floats) -> tuple[float, Floats]:
        slope = point[0]
        total, by_score, by_own = loss(slope * standard, point[1:])
        prior = (slope / WEIGHT) ** 2 / 2
        return total + prior, np.r_[by_score @ standard + slope / WEIGHT**2, by_own]

    start = np.r_[1.0, loss.start()]
    bounds = [(_LEAST_SHARPNESS, None), (None, None)] + [(-30, 30)] * (len(start) - 2)
    point = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-12}).x
    sharpness = float(point[0] / span)
    cuts = middle + loss.cuts(point[1:]) / sharpness
    classes = Classes(labels=table.labels, cuts=cuts, sharpness=sharpness, thresholds=cuts)
    labels = table.labels.tolist()
    columns = sorted(range(len(labels)), key=lambda place: (isinstance(labels[place], str), labels[place]))
    return replace(classes, thresholds=_where_the_likeliest_class_changes(classes), columns=tuple(columns))


def _where_the_likeliest_class_changes(classes: Classes) -> Floats:
    """That class only rises with the score, and it does so between the first cut and the last."""
    count = len(classes.cuts)
    low = np.full(count, classes.cuts[0])
    high = np.full(count, classes.cuts[-1])
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        has_risen = classes.probabilities(middle).argmax(axis=1) > np.arange(count)
        low = np.where(has_risen, low, middle)
        high = np.where(has_risen, middle, high)
    return low
