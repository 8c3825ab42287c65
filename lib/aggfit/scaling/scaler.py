"""Put criteria on the common scale that an aggregation function needs."""

import warnings
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from aggfit.core.arrays import Floats, TableLike
from aggfit.core.inputs import Criteria, criteria_matrix, criteria_table, label_at, one_or_many
from aggfit.core.parameters import require_criteria

Ends = Sequence[float] | Floats
"""A column's (low, high)."""


class CriteriaScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Map each criterion linearly to [0, 1], where 1 is best.

    Values past the ends are clipped, a constant column becomes 0.5, and NaN stays NaN. Leave columns that
    already share a scale unscaled: stretching each to its own range distorts the weights.

    Parameters
    ----------
    lower_is_better : list of columns, or one column, default ()
        The columns in which a small number is good. A dict or a mask is an error.
    levels : dict of {column: list of words}, optional
        Each column's words, worst first. They are evenly spaced, and an unknown word is an error.
        `2`, `2.0` and `"2"` are one word. A column that is an ordered pandas Categorical needs no entry.
    bounds : dict of {column: (low, high)}, or one (low, high) for every column of numbers, optional
        These ends replace the observed ones. Other columns span the values that `fit` sees.

    Attributes
    ----------
    criteria_ : tuple
        The columns, in order.
    worst_, best_ : array
        For each column, the values that become 0 and 1. Words count from 0.
    levels_ : dict of {column: list of str}
        The words of each column of words, as text.

    Examples
    --------
    >>> from aggfit import CriteriaScaler
    >>> import pandas as pd
    >>> cars = pd.DataFrame({"price": [10, 20, 50], "safety": ["low", "high", "med"]})
    >>> scaler = CriteriaScaler(lower_is_better=["price"], levels={"safety": ["low", "med", "high"]})
    >>> scaler.fit_transform(cars)
       price  safety
    0   1.00     0.0
    1   0.75     1.0
    2   0.00     0.5
    """

    def __init__(
        self,
        lower_is_better: Iterable[Hashable] | Hashable = (),
        levels: Mapping[Any, Iterable[object]] | None = None,
        bounds: Mapping[Any, Ends] | Ends | None = None,
    ) -> None:
        self.lower_is_better = lower_is_better
        self.levels = levels
        self.bounds = bounds

    def fit(self, X: TableLike, y: object = None) -> Self:
        """Find each column's worst and best value. Warn of values outside `bounds`.

        Parameters
        ----------
        X : DataFrame or 2-d array
            A row for each alternative. NaN is a missing cell.
        y : ignored
            Accepted for the sake of a Pipeline.

        Returns
        -------
        CriteriaScaler
            This scaler, fitted.

        Examples
        --------
        >>> CriteriaScaler(lower_is_better=[0]).fit([[10, 1], [50, 3]]).best_.tolist()
        [10.0, 3.0]
        """
        table = criteria_table(X)
        criteria = tuple(table.columns.tolist())
        levels = self._checked_levels(table)
        flipped = self._checked_flips(criteria, levels)
        bounds = self._checked_bounds(criteria, levels)
        matrix = _encode(table, levels, "X")

        # A column with nothing in it counts as constant.
        low = np.nan_to_num(np.fmin.reduce(matrix))
        high = np.nan_to_num(np.fmax.reduce(matrix))
        for place, criterion in enumerate(criteria):
            if criterion in levels:
                low[place] = 0
                high[place] = len(levels[criterion]) - 1
            elif criterion in bounds:
                low[place], high[place] = bounds[criterion]
                if ((matrix[:, place] < low[place]) | (matrix[:, place] > high[place])).any():
                    message = f"Column {criterion!r} has values outside its bounds {bounds[criterion]}."
                    warnings.warn(f"{message} They are clipped.", UserWarning, stacklevel=2)

        flip = np.array([criterion in flipped for criterion in criteria])
        self.worst_ = np.where(flip, high, low)
        self.best_ = np.where(flip, low, high)
        self.criteria_ = criteria
        self.levels_ = levels
        record_criteria(self, criteria)
        return self

    def transform(self, X: TableLike) -> Floats | pd.DataFrame:
        """Put a table on the fitted scale.

        Parameters
        ----------
        X : DataFrame or 2-d array
            A DataFrame's columns are matched by name, and extra ones are dropped.

        Returns
        -------
        DataFrame or array
            Values in [0, 1], or NaN. A DataFrame comes back as one, so that names survive a Pipeline.

        Examples
        --------
        >>> CriteriaScaler().fit([[10], [50]]).transform([[20], [99]]).tolist()
        [[0.25], [1.0]]
        """
        check_is_fitted(self)
        table = criteria_table(X, criteria=self.criteria_)
        matrix = scaled_matrix(table, self.criteria_, self, allow_missing=True)
        return pd.DataFrame(matrix, table.index, table.columns) if isinstance(X, pd.DataFrame) else matrix

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked_levels(self, table: pd.DataFrame) -> dict[Hashable, list[str]]:
        given = {} if self.levels is None else self.levels
        if not isinstance(given, Mapping):
            raise ValueError(f"levels must be a dict of {{column: words, worst first}}, not {given!r}.")
        require_criteria("levels", given, table.columns.tolist())
        ordered = {
            label: dtype.categories
            for label, dtype in table.dtypes.items()
            if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered
        }
        levels = {}
        for label, words in {**ordered, **given}.items():
            in_order = isinstance(words, Iterable) and not isinstance(words, str | set | frozenset | Mapping)
            texts = [_text(word) for word in words] if in_order else []
            if not texts or len(set(texts)) < len(texts):
                raise ValueError(f"levels[{label!r}] must list each word once, worst first, not {words!r}.")
            levels[label] = texts
        return levels

    def _checked_flips(self, criteria: Criteria, levels: Collection[Hashable]) -> list[Hashable]:
        given = () if self.lower_is_better is None else self.lower_is_better
        if isinstance(given, Mapping):
            raise ValueError(
                f"lower_is_better must be a list of columns, not the dict {given!r}. "
                "List only the columns in which a small number is good."
            )
        flipped = one_or_many(given)
        require_criteria("lower_is_better", flipped, criteria)
        if both := [label for label in flipped if label in levels and label in (self.levels or {})]:
            raise ValueError(
                f"Column {both[0]!r} is in both levels and lower_is_better. Levels already go from worst "
                "to best, so list them in that order and take the column out of lower_is_better."
            )
        return flipped

    def _checked_bounds(
        self, criteria: Criteria, levels: Collection[Hashable]
    ) -> dict[Hashable, tuple[float, float]]:
        if self.bounds is None:
            return {}
        if not isinstance(self.bounds, Mapping):
            return dict.fromkeys(criteria, _interval(self.bounds, "bounds"))
        require_criteria("bounds", self.bounds, criteria)
        if both := [label for label in self.bounds if label in levels]:
            raise ValueError(f"Column {both[0]!r} has levels, which set its ends. Take it out of bounds.")
        return {label: _interval(ends, f"bounds[{label!r}]") for label, ends in self.bounds.items()}


def fit_criteria(
    estimator: BaseEstimator, X: TableLike, *, allow_missing: bool = False
) -> tuple[Floats, Criteria, CriteriaScaler | None]:
    """Start an estimator's `fit`: return X scaled, its criteria, and a fitted clone of `estimator.scaler`.

    Also sets the estimator's `n_features_in_` and `feature_names_in_`.
    """
    table = criteria_table(X)
    criteria = tuple(table.columns.tolist())
    scaler = fit_scaler(estimator.scaler, table)
    matrix = scaled_matrix(table, criteria, scaler, allow_missing=allow_missing)
    record_criteria(estimator, criteria)
    return matrix, criteria, scaler


def fit_scaler(scaler: object, table: pd.DataFrame) -> CriteriaScaler | None:
    """A fitted clone of an estimator's `scaler` argument."""
    if scaler is None:
        return None
    if not isinstance(scaler, CriteriaScaler):
        raise ValueError(f"scaler must be a CriteriaScaler or None, not {scaler!r}. Others go in a Pipeline.")
    return clone(scaler).fit(table)


def scaled_matrix(
    X: TableLike,
    criteria: Sequence[Hashable],
    scaler: CriteriaScaler | None,
    *,
    name: str = "X",
    allow_missing: bool = False,
) -> Floats:
    """What a model sees of X: columns matched to `criteria`, then scaled if there is a scaler."""
    if scaler is None:
        return criteria_matrix(X, name=name, criteria=criteria, allow_missing=allow_missing)[0]
    table = criteria_table(X, name=name, criteria=criteria)
    matrix = _encode(table, scaler.levels_, name, allow_missing)
    span = scaler.best_ - scaler.worst_
    scaled = (matrix - scaler.worst_) / np.where(span == 0, 1, span)
    scaled[(span == 0) & ~np.isnan(matrix)] = 0.5
    return scaled.clip(0, 1) + 0.0  # adding zero turns −0.0 into 0.0


def require_fitted_scaler(scaler: object, criteria: Criteria) -> None:
    """Check the `scaler` argument of a model."""
    if scaler is None:
        return
    if not isinstance(scaler, CriteriaScaler) or not hasattr(scaler, "criteria_"):
        raise ValueError(f"scaler must be None or a CriteriaScaler on which fit was called, not {scaler!r}.")
    if tuple(scaler.criteria_) != criteria:
        raise ValueError(
            f"scaler was fitted on the columns {list(scaler.criteria_)}, but the criteria are "
            f"{list(criteria)}. Fit it on the same columns, in the same order."
        )


def record_criteria(estimator: BaseEstimator, criteria: Criteria) -> None:
    """Set the attributes through which scikit-learn knows an estimator's input."""
    estimator.n_features_in_ = len(criteria)
    if all(isinstance(criterion, str) for criterion in criteria):
        estimator.feature_names_in_ = np.array(criteria, dtype=object)
    elif hasattr(estimator, "feature_names_in_"):
        del estimator.feature_names_in_


def _encode(
    table: pd.DataFrame, levels: Mapping[Hashable, list[str]], name: str, allow_missing: bool = True
) -> Floats:
    """The table as numbers, with each word replaced by its place among the levels."""
    table = table.copy(deep=False)
    for place, label in enumerate(table.columns.tolist()):
        if label in levels:
            table.isetitem(place, _places(table.iloc[:, place], levels[label], f"{name}, column {label!r},"))
    return criteria_matrix(table, name=name, allow_missing=allow_missing)[0]


def _places(column: pd.Series, words: list[str], name: str) -> Floats:
    codes, seen = pd.factorize(column)
    texts = [_text(word) for word in seen]
    for code, text in enumerate(texts):
        if text not in words:
            row = label_at(column.index, np.argmax(codes == code))
            raise ValueError(
                f"{name} has {text!r} in row {row!r}, which is not among its levels {words}. "
                "Correct the cell, or add the word to levels."
            )
    return np.array([*map(words.index, texts), np.nan])[codes]  # a missing cell has code −1


def _text(word: object) -> str:
    """One spelling for 2, 2.0 and "2", as a column such as (2, 4, "more") is read in any of those ways."""
    if isinstance(word, float | np.floating) and float(word).is_integer():
        word = int(word)
    return str(word).strip()


def _interval(ends: object, name: str) -> tuple[float, float]:
    try:
        low, high = np.asarray(ends, dtype=float).reshape(2).tolist()
    except (TypeError, ValueError):
        low = high = np.nan
    if not -np.inf < low < high < np.inf:
        raise ValueError(f"{name} must be two finite numbers (low, high) with low < high, not {ends!r}.")
    return low, high
