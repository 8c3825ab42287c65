"""Put criteria on the common scale that an aggregation function needs."""

import warnings
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from aggfit.core.arrays import Bools, Floats, TableLike
from aggfit.core.display import criterion_name
from aggfit.core.inputs import (
    Criteria,
    criteria_index,
    criteria_matrix,
    criteria_table,
    listed,
    one_or_many,
    require_criteria,
    row_values,
    target_vector,
)
from aggfit.evaluation.losses import Loss
from aggfit.scaling.effects import Effects, common_scale, loss_of
from aggfit.scaling.words import encode, sorted_words, spelling, word_columns

Ends = Sequence[float] | Floats
"""A column's (low, high)."""
UNIT_ROUNDING = 1e-9
"""How far rounding may carry a value past an end of [0, 1]."""
_DECIMALS = 10


class CriteriaScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Map each criterion linearly to [0, 1], where 1 is best.

    What you don't say is learned from the target, if there is one: which columns run backwards, and the
    order of words. A constant column becomes 0.5, and NaN stays NaN. `transform` clips values past the ends,
    and a model goes on past those that are not `bounds`. Passing an end by more than a fifth of the range
    gives an `OutOfRangeWarning`.

    Parameters
    ----------
    lower_is_better : list of columns, or one column, optional
        All the columns in which a small number is good, so `[]` says that there is none. By default they are
        learned, but `levels` and ordered Categoricals are never turned. A dict or a mask is an error.
    levels : dict of {column: list of words}, optional
        Each column's words, worst first. They are evenly spaced, and an unknown word is an error.
        `2`, `2.0` and `"2"` are one word. A column that is an ordered pandas Categorical needs no entry.
    bounds : dict of {column: (low, high)}, or one (low, high) for every column of numbers, optional
        These ends replace the observed ones. Other columns span the values that `fit` sees.
    unordered : list of columns, or one column, default ()
        Columns of words or number codes with no order, for a model with curves. Their words are those that
        `fit` sees, or those in `levels`. Of k words, word j becomes j/k. A new word becomes 1, and warns.
    peaked : list of columns, or one column, default ()
        Columns that are best somewhere in the middle, for a model with curves. They are scaled as usual.

    Attributes
    ----------
    criteria_ : tuple
        The columns, in order.
    worst_, best_ : array
        For each column, the values that become 0 and 1. Words count from 0.
    levels_ : dict of {column: list of str}
        The words of each column of words, as text. Unordered words are sorted.
    lower_is_better_, unordered_, peaked_ : tuple
        Those criteria, in column order.
    open_ended_ : tuple
        The criteria that a model doesn't clip.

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

    # Older files lack these.
    open_ended_: Criteria = ()
    unordered_: Criteria = ()
    peaked_: Criteria = ()

    def __init__(
        self,
        lower_is_better: Iterable[Hashable] | Hashable | None = None,
        levels: Mapping[Any, Iterable[object]] | None = None,
        bounds: Mapping[Any, Ends] | Ends | None = None,
        *,
        unordered: Iterable[Hashable] | Hashable = (),
        peaked: Iterable[Hashable] | Hashable = (),
    ) -> None:
        self.lower_is_better = lower_is_better
        self.levels = levels
        self.bounds = bounds
        self.unordered = unordered
        self.peaked = peaked

    def fit(self, X: TableLike, y: object = None) -> Self:
        """Find each column's worst and best value. Warn of values outside `bounds`.

        Parameters
        ----------
        X : DataFrame or 2-d array
            A row for each alternative. NaN is a missing cell.
        y : array of shape (rows,), optional
            Numbers or an ordered Categorical, where higher is better. Without these nothing is turned.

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
        standing = _standing(y, len(table))
        if standing is None:
            return self._measure(table)
        effects = self._read(table, loss_of("score", standing, np.ones(len(table))), curves=False)
        self._turn(effects.backwards(self._undirected, on_one_scale=bool(self._common_scale(table))))
        return self

    @property
    def lower_is_better_(self) -> Criteria:
        falls = dict(zip(self.criteria_, self.worst_ > self.best_, strict=True))
        return tuple(name for name in self.criteria_ if falls[name] and name not in self.peaked_)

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
        >>> CriteriaScaler().fit([[10], [50]]).transform([[20], [55]]).tolist()
        [[0.25], [1.0]]
        """
        check_is_fitted(self)
        table = criteria_table(X, criteria=self.criteria_)
        every_column = np.ones(len(self.criteria_), dtype=bool)
        matrix = scaled_matrix(table, self.criteria_, self, allow_missing=True, watched=every_column).clip(
            0, 1
        )
        return pd.DataFrame(matrix, table.index, table.columns) if isinstance(X, pd.DataFrame) else matrix

    def fit_transform(self, X: TableLike, y: object = None, **fit_params: object) -> Any:
        """Fit the scaler to a table, and put that table on its scale.

        Parameters
        ----------
        X : DataFrame or 2-d array
            A row for each alternative. NaN is a missing cell.
        y : array of shape (rows,), optional
            As for `fit`. In a Pipeline `unordered` and `peaked` are lost, so they are refused with a target.
        **fit_params : ignored

        Returns
        -------
        DataFrame or array
            As from `transform`.

        Examples
        --------
        >>> CriteriaScaler().fit_transform([[10], [20], [50]]).tolist()
        [[0.0], [0.25], [1.0]]
        """
        self.fit(X, y)
        if (shaped := [*self.unordered_, *self.peaked_]) and y is not None:  # a Pipeline passes y
            raise ValueError(
                f"The next step of a Pipeline can't know that {shaped} are unordered or peaked, and would "
                "take higher for better. Pass this scaler as the estimator's scaler= instead."
            )
        with quiet_about_range():  # fit has warned of values outside the bounds
            return self.transform(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _measure(self, table: pd.DataFrame, words: Sequence[Hashable] = ()) -> Self:
        """Set the fitted attributes from what was said. These further columns of `words` have no order."""
        criteria = tuple(table.columns.tolist())
        unordered = _named_columns("unordered", self.unordered, criteria)
        unordered = tuple(name for name in criteria if name in (*unordered, *words))
        peaked = _named_columns("peaked", self.peaked, criteria)
        levels = self._checked_levels(table, unordered)
        flipped = _named_columns("lower_is_better", self.lower_is_better, criteria)
        self._require_one_direction(flipped, unordered, peaked)
        bounds = self._checked_bounds(criteria, levels)
        matrix = encode(table, levels, "X")

        # A column with nothing in it counts as constant.
        low = np.nan_to_num(np.fmin.reduce(matrix))
        high = np.nan_to_num(np.fmax.reduce(matrix))
        for place, criterion in enumerate(criteria):
            if criterion in levels:  # with no order, the last place is for words not yet seen
                low[place] = 0
                high[place] = len(levels[criterion]) - (criterion not in unordered)
            elif criterion in bounds:
                low[place], high[place] = bounds[criterion]
                if ((matrix[:, place] < low[place]) | (matrix[:, place] > high[place])).any():
                    message = f"Column {criterion!r} has values outside its bounds {bounds[criterion]}."
                    warnings.warn(f"{message} They are clipped.", UserWarning, stacklevel=3)

        self.worst_ = low
        self.best_ = high
        self.criteria_ = criteria
        self.levels_ = levels
        self.unordered_ = unordered
        self.peaked_ = peaked
        self.open_ended_ = tuple(name for name in criteria if name not in (*levels, *bounds))
        self._turn(flipped)
        record_criteria(self, criteria)
        return self

    def _read(self, table: pd.DataFrame, loss: Loss, *, curves: bool) -> Effects:
        """`_measure`, and give any other words their values: by `curves` later, or else by an order now.

        Returns the effects of the columns, each the way that it then runs.
        """
        criteria = tuple(table.columns.tolist())
        described = [*self._checked_levels(table, ()), *_named_columns("unordered", self.unordered, criteria)]
        directed = [
            name
            for key in ("lower_is_better", "peaked")
            for name in _named_columns(key, getattr(self, key), criteria)
        ]
        words = word_columns(table, [*described, *directed])
        scaled = pd.DataFrame(self._measure(table, words)._scaled(table), columns=criteria_index(criteria))
        is_word = np.array([name in self.unordered_ for name in criteria])
        effects = Effects(scaled.loc[:, ~is_word], scaled.loc[:, is_word], loss)
        if words and not curves:
            values = effects.word_values()
            for name in words:
                self.levels_[name] = [
                    self.levels_[name][place] for place in np.argsort(values[name].to_numpy())
                ]
                self.best_[criteria.index(name)] -= 1
            self.unordered_ = tuple(name for name in self.unordered_ if name not in words)
        return effects

    def _scaled(self, table: pd.DataFrame, name: str = "X") -> Floats:
        """To learn from. It is rounded, so that no fit depends on a column's unit through the last bit."""
        matrix = scaled_matrix(table, self.criteria_, self, name=name, allow_missing=True)
        return matrix.clip(0, 1).round(_DECIMALS) + 0.0

    @property
    def _undirected(self) -> list[Hashable]:
        """The columns whose direction nobody gave."""
        if self.lower_is_better is not None:
            return []
        return [name for name in self.criteria_ if name not in (*self.levels_, *self.peaked_)]

    def _turn(self, names: Collection[Hashable]) -> None:
        turned = np.array([criterion in names for criterion in self.criteria_])
        self.worst_, self.best_ = np.where(turned, [self.best_, self.worst_], [self.worst_, self.best_])

    def _common_scale(self, table: pd.DataFrame, *, strict: bool = True) -> tuple[float, float] | None:
        return None if self.levels_ else common_scale(encode(table, {}, "X"), strict=strict)

    def _on_scale(self, low: float, high: float) -> Self:
        """A copy that gives all columns these ends, so that none is stretched more than another."""
        scaler = copy(self)
        scaler.worst_, scaler.best_ = np.where(self.worst_ > self.best_, [[high], [low]], [[low], [high]])
        return scaler

    def _checked_levels(self, table: pd.DataFrame, unordered: Criteria) -> dict[Hashable, list[str]]:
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
            texts = [spelling(word) for word in words] if in_order else []
            if not texts or len(set(texts)) < len(texts):
                raise ValueError(f"levels[{label!r}] must list each word once, worst first, not {words!r}.")
            levels[label] = texts
        for label in unordered:
            column = table.iloc[:, table.columns.tolist().index(label)]
            levels[label] = sorted_words(levels[label] if label in given else column.dropna())
            if not levels[label]:
                raise ValueError(
                    f"Column {label!r} is unordered, but has no words. Drop it, or give its levels."
                )
        return levels

    def _require_one_direction(self, flipped: Criteria, unordered: Criteria, peaked: Criteria) -> None:
        directions = {"lower_is_better": flipped, "unordered": unordered, "peaked": peaked}
        for first, second in combinations(directions, 2):
            if both := [label for label in directions[first] if label in directions[second]]:
                raise ValueError(f"Column {both[0]!r} is in both {first} and {second}. It can be only one.")
        if both := [label for label in flipped if label in (self.levels or {})]:
            raise ValueError(
                f"Column {both[0]!r} is in both levels and lower_is_better. Levels already go from worst "
                "to best, so list them in that order and take the column out of lower_is_better."
            )
        if both := [
            label for label in unordered if isinstance(self.bounds, Mapping) and label in self.bounds
        ]:
            raise ValueError(f"Column {both[0]!r} is unordered, so it has no ends. Take it out of bounds.")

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


def _standing(y: Any, n_rows: int) -> Floats | None:
    """Each row's rank by a target. None if there is none, or it has no order."""
    if y is None or np.asarray(y).shape not in ((n_rows,), (n_rows, 1)):
        return None
    column = row_values(
        pd.Series(y) if getattr(y, "dtype", None) == "category" else y, n_rows, "y"
    ).infer_objects()
    has_order = column.cat.ordered if column.dtype == "category" else column.dtype.kind in "fiub"
    return target_vector(column.rank(), n_rows) if has_order and column.nunique() > 1 else None


def new_scaler(given: object) -> CriteriaScaler:
    """For an estimator's `scaler`: a clone of it, one that learns everything, or one that turns nothing."""
    if isinstance(given, CriteriaScaler):
        return clone(given)
    if given is None or (isinstance(given, str) and given == "auto"):
        return CriteriaScaler(None if given else ())
    raise ValueError(
        f'scaler must be "auto", a CriteriaScaler or None, not {given!r}. Others go in a Pipeline.'
    )


def scaled_matrix(
    X: TableLike,
    criteria: Sequence[Hashable],
    scaler: CriteriaScaler | None,
    *,
    name: str = "X",
    allow_missing: bool = False,
    watched: Bools | None = None,
) -> Floats:
    """What a model sees of X: columns matched to `criteria`, then scaled but not clipped.

    In the `watched` columns, values that the scaler's fit gives no ground for cause an `OutOfRangeWarning`.
    """
    if scaler is None:
        return criteria_matrix(X, name=name, criteria=criteria, allow_missing=allow_missing)[0]
    table = criteria_table(X, name=name, criteria=criteria)
    matrix = encode(table, scaler.levels_, name, allow_missing=allow_missing, unordered=scaler.unordered_)
    span = scaler.best_ - scaler.worst_
    scaled = (matrix - scaler.worst_) / np.where(span == 0, 1, span)
    scaled[(span == 0) & ~np.isnan(matrix)] = 0.5
    if watched is not None:
        warn_of_far_values(scaled, watched, criteria, name)
        for place, criterion in enumerate(criteria):
            if watched[place] and criterion in scaler.unordered_:
                warn_of_new_words(sorted_words(table.iloc[scaled[:, place] == 1, place]), criterion, name)
    return scaled + 0.0  # adding zero turns −0.0 into 0.0


def shaped_columns(scaler: CriteriaScaler) -> dict[str, list[Hashable]]:
    """Those that only a curve can read, as "unordered" or "peaked"."""
    fitted = "_" * hasattr(scaler, "criteria_")
    given = {shape: getattr(scaler, shape + fitted) for shape in ("unordered", "peaked")}
    return {
        shape: one_or_many(names)
        for shape, names in given.items()
        if names is not None and one_or_many(names)
    }


def require_no_shapes(scaler: CriteriaScaler | None) -> None:
    """Without curves, a model would read unordered and peaked columns as "higher is better"."""
    for shape, columns in (shaped_columns(scaler) if scaler else {}).items():
        raise ValueError(
            f"The scaler has {shape}={columns}, which only a Choquet model with curves can use. "
            f"Fit one with curves=True, or give those columns a direction and take them out of {shape}."
        )


def readings(scaler: CriteriaScaler | None) -> dict[str, list[str]]:
    """For a printed model: the criteria of which more is not simply better."""
    if scaler is None:
        return {}
    kinds = {
        "lower is better": scaler.lower_is_better_,
        "peaked": scaler.peaked_,
        "unordered": scaler.unordered_,
    }
    return {kind: list(map(criterion_name, names)) for kind, names in kinds.items() if names}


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


def _named_columns(name: str, given: object, criteria: Criteria) -> Criteria:
    """The criteria that a parameter lists, in column order."""
    if isinstance(given, Mapping):
        rule = "in which a small number is good" if name == "lower_is_better" else f"that are {name}"
        raise ValueError(
            f"{name} must be a list of columns, not the dict {given!r}. List only the columns {rule}."
        )
    labels = [] if given is None else one_or_many(given)
    require_criteria(name, labels, criteria)
    return tuple(criterion for criterion in criteria if criterion in labels)


def _interval(ends: object, name: str) -> tuple[float, float]:
    try:
        low, high = np.asarray(ends, dtype=float).reshape(2).tolist()
    except (TypeError, ValueError):
        low = high = np.nan
    if not -np.inf < low < high < np.inf:
        raise ValueError(f"{name} must be two finite numbers (low, high) with low < high, not {ends!r}.")
    return low, high


# Warn of new values that a scaler's fit gives no ground for.

FAR = 0.2
"""How far past an end is worth a warning, as a share of the range. New rows often pass it by a little."""


class OutOfRangeWarning(UserWarning):
    """New rows hold numbers far outside a scaler's fitted range, or unordered words that it never saw."""


@contextmanager
def quiet_about_range() -> Iterator[None]:
    """For rows that aren't new to the user: those of the fit itself, and held-out folds."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", OutOfRangeWarning)
        yield


def warn_of_far_values(unclipped: Floats, watched: Bools, criteria: Sequence[Hashable], name: str) -> None:
    counts = ((unclipped < -FAR) | (unclipped > 1 + FAR)).sum(axis=0) * watched
    if counts.any():
        columns = [f"{count} in {label!r}" for label, count in zip(criteria, counts, strict=True) if count]
        warnings.warn(
            f"{name} has {counts.sum()} value(s) far outside the range that the scaler was fitted on: "
            f"{', '.join(columns)}. No row seen says what they are worth. Check their units.",
            OutOfRangeWarning,
            stacklevel=2,
        )


def warn_of_new_words(words: Sequence[str], criterion: Hashable, name: str) -> None:
    if words:
        warnings.warn(
            f"{name}, column {criterion!r}, has {len(words)} word(s) that the scaler was not fitted on: "
            f"{listed(words)}. They get a neutral value. Check their spelling.",
            OutOfRangeWarning,
            stacklevel=2,
        )
