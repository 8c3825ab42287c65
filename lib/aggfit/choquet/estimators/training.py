"""What a user gave to a fit, checked and scaled: pairs, or a table with ranks, scores or classes."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets

from aggfit.choquet.capacity.terms import TERMS, Terms
from aggfit.choquet.diagnostics import ClassOrderWarning, differing_ranges, wrong_way
from aggfit.choquet.estimators.selection import Fold, example_folds
from aggfit.choquet.estimators.smooth import ClassLoss, Loss, PairLoss, ScoreLoss
from aggfit.choquet.learners.examples import Examples
from aggfit.core.arrays import Bools, Floats, Integers, TableLike, VectorLike
from aggfit.core.inputs import criteria_table, is_positive, label_at, row_values, target_vector, weight_vector
from aggfit.evaluation.bootstrap import Sources
from aggfit.evaluation.heldout import MIN_ROWS, N_FOLDS, TableFolds, has_many_groups
from aggfit.evaluation.ranking import Ranking, group_codes
from aggfit.scaling.scaler import CriteriaScaler, fit_scaler, require_no_shapes, scaled_matrix

MAX_PAIRS = 4000
"""A table with more pairs than this gives a sample of them, since pairs grow as the square of the rows."""


@dataclass(frozen=True, kw_only=True)
class Form:
    """The estimator's parameters that say how a model reads a row, already checked."""

    scaler: CriteriaScaler | None = None
    curves: bool = False
    terms: str = "min"
    missing: str = "error"

    @property
    def phi(self) -> Terms:
        return TERMS[self.terms]


class Sample(NamedTuple):
    """Examples, and the answers, rows or groups that a bootstrap draws for them."""

    examples: Examples
    sources: Sources


class Training(ABC):
    """Some alternatives, X, and what was said of them.

    Curves and gaps change what the alternatives are worth, so methods take their utilities U, shaped like X.
    """

    ranking: Ranking
    """What is known of the alternatives' order."""
    y_centre: float = 0.0
    y_unit: float = 1.0
    """The examples' targets are (y − y_centre) / y_unit."""

    def __init__(self, form: Form, **tables: pd.DataFrame) -> None:
        """The alternatives are the rows of these tables, whose names are for messages."""
        self.form = form
        whole = pd.concat(tables) if len(tables) > 1 else next(iter(tables.values()))
        self.criteria = tuple(whole.columns.tolist())
        self.scaler = fit_scaler(
            CriteriaScaler() if form.curves and form.scaler is None else form.scaler, whole
        )
        if not form.curves:
            require_no_shapes(self.scaler)
        allow_missing = form.missing != "error"
        self.X: Floats = np.vstack(
            [
                scaled_matrix(table, self.criteria, self.scaler, name=name, allow_missing=allow_missing)
                for name, table in tables.items()
            ]
        )
        self.row_weight = np.ones(len(self.X))
        if np.isnan(self.X).all():
            raise ValueError("Every cell is missing (NaN). Give at least one value.")
        if form.terms == "product" and ((self.X < 0) | (self.X > 1)).any():
            raise ValueError('terms="product" needs values from 0 to 1. Pass scaler=CriteriaScaler().')

    @abstractmethod
    def examples(self, U: Floats) -> Examples:
        """What the learner is given."""

    @abstractmethod
    def loss(self) -> Loss:
        """What the curves are fitted by."""

    @abstractmethod
    def folds(self, U: Floats, seed: int) -> list[Fold]:
        """For choosing C. There are none if the examples are too few."""

    @abstractmethod
    def wrong_way(self, U: Floats) -> str | None:
        """A message if some criterion seems to run backwards."""

    def focus_on_close_calls(self, scores: Floats) -> None:
        """If the examples are a sample, favour those that these scores of the alternatives barely settle."""
        return

    def comparisons(self, U: Floats, seed: int) -> Sample:
        """The pairs whose order is known."""
        better, worse = self.ranking.sample(MAX_PAIRS, np.random.default_rng(seed))
        return Sample(self.compare(U, better, worse), Sources.of_rows(better, worse, self.ranking.group))

    def to_resample(self, U: Floats, seed: int) -> Sample:
        """What an ensemble's members learn from. The sources are numbered as those of `comparisons`."""
        return self.comparisons(U, seed)

    def compare(self, U: Floats, better: Integers, worse: Integers) -> Examples:
        """These rows beat those."""
        weight = self.row_weight[better] * self.row_weight[worse]
        return replace(Examples.comparisons(U[better], U[worse], weight), terms=self.form.phi)


# The comparisons that a user gives.


class PairTable(Training):
    """X is the better alternatives, then the worse. A pair of weight zero counts for the scaler alone."""

    def __init__(
        self,
        form: Form,
        better: TableLike,
        worse: TableLike,
        sample_weight: VectorLike | None = None,
        indifferent: VectorLike | None = None,
        groups: VectorLike | None = None,
    ) -> None:
        super().__init__(form, **_matched_tables(better, worse))
        given = len(self.X) // 2
        weight = weight_vector(sample_weight, given)
        kept = weight > 0
        self.weight = weight[kept]
        self.tied = _indifference_mask(indifferent, given)[kept]
        self.person = np.unique(group_codes(groups, given)[kept], return_inverse=True)[1]
        self.X = self.X[np.tile(kept, 2)]
        self.row_weight = np.tile(self.weight, 2)

        # Each pair is a group of two levels, even an indifference: that too is an answer.
        self.places = np.arange(len(self.weight))
        self.ranking = Ranking(level=np.repeat([1, 0], len(self.places)), group=np.tile(self.places, 2))

    def examples(self, U: Floats) -> Examples:
        better, worse = np.split(U, 2)
        return replace(Examples.comparisons(better, worse, self.weight, self.tied), terms=self.form.phi)

    def loss(self) -> Loss:
        # Weights that sum to 1 mean shares, not that less than one answer was given.
        weight = self.weight / min(self.weight.mean(), 1)
        return PairLoss(self.places, self.places + len(self.places), np.where(self.tied, 0.5, 1.0), weight)

    def folds(self, U: Floats, seed: int) -> list[Fold]:
        return example_folds(self.examples(U), seed, self.person)

    def wrong_way(self, U: Floats) -> str | None:
        pairs = self.examples(U)
        return wrong_way(pairs.first - pairs.second, pairs.target, pairs.weight, self.criteria)

    def comparisons(self, U: Floats, seed: int) -> Sample:
        return Sample(self.examples(U), Sources.of_rows(self.places, self.places, self.person))


def _matched_tables(better: TableLike, worse: TableLike) -> dict[str, pd.DataFrame]:
    """Both sides, with the same columns in the same order."""
    first = criteria_table(better, name="better")
    second = criteria_table(worse, name="worse")
    if first.shape != second.shape:
        raise ValueError(
            f"better has shape {first.shape} but worse has shape {second.shape}. "
            "Give both one row per comparison and the same columns."
        )
    named = first if hasattr(better, "columns") else second
    criteria = tuple(named.columns.tolist())
    return {
        "better": criteria_table(better, name="better", criteria=criteria),
        "worse": criteria_table(worse, name="worse", criteria=criteria),
    }


def _indifference_mask(indifferent: VectorLike | None, n_pairs: int) -> Bools:
    if indifferent is None:
        return np.zeros(n_pairs, dtype=bool)
    flags = row_values(indifferent, n_pairs, "indifferent")
    for row in np.flatnonzero(~flags.astype(object).isin([0, 1]))[:1]:
        raise ValueError(
            f"indifferent must be True or False for each pair, but row {row} has {flags.tolist()[row]!r}."
        )
    return flags.to_numpy(dtype=bool, copy=True)


# A table with a score for each row.


class ScoredTable(Training):
    """Targets are in standard deviations of y, so that no fit depends on y's unit."""

    def __init__(
        self,
        form: Form,
        X: TableLike,
        y: VectorLike,
        groups: VectorLike | None,
        intercept: bool,
        sample_weight: VectorLike | None = None,
    ) -> None:
        table = criteria_table(X)
        weight = weight_vector(sample_weight, len(table))
        super().__init__(form, X=table[weight > 0])
        values = target_vector(y, len(table))[weight > 0]
        self.ranking = Ranking.of_values(values, group_codes(groups, len(table))[weight > 0])
        self.row_weight = weight = weight[weight > 0]
        self.intercept = intercept
        self.y_centre = (
            float(np.quantile(values, 0.5, method="inverted_cdf", weights=weight)) if intercept else 0.0
        )
        variance = np.average((values - np.average(values, weights=weight)) ** 2, weights=weight)
        self.y_unit = float(np.sqrt(variance) if np.ptp(values) else abs(values[0]) or 1.0)
        self.target = (values - self.y_centre) / self.y_unit

    def examples(self, U: Floats) -> Examples:
        """Copies of a row become one row with a weight, so that none is on both sides of a fold."""
        return self._each_row(U).merged()

    def loss(self) -> Loss:
        return ScoreLoss(self.target, self.intercept, self.row_weight)

    def folds(self, U: Floats, seed: int) -> list[Fold]:
        if has_many_groups(self.ranking.group, N_FOLDS):
            return example_folds(self._each_row(U), seed, self.ranking.group)
        return example_folds(self.examples(U), seed)

    def wrong_way(self, U: Floats) -> str | None:
        rows = self.examples(U)
        if not np.ptp(rows.target):
            return None
        table = np.c_[rows.first, rows.target]
        centred = table - np.average(table, axis=0, weights=rows.weight)
        return wrong_way(centred[:, :-1], centred[:, -1], rows.weight, self.criteria)

    def to_resample(self, U: Floats, seed: int) -> Sample:
        rows = np.arange(len(U))
        return Sample(self._each_row(U), Sources.of_rows(rows, rows, self.ranking.group))

    def _each_row(self, U: Floats) -> Examples:
        return replace(Examples.scores(U, self.target, self.row_weight, self.intercept), terms=self.form.phi)


# A table with ranks or classes, turned into comparisons to learn from and to hold out.

_MAX_HELD_OUT_PAIRS = 20_000
_POOL = 40_000
_CLOSE_CALLS_PER_ERROR = 3
"""A pool's closest pairs, this many for each that is out of order, supply half of a focused sample."""
_FEW_ERRORS = 0.05
"""With more than this share of pairs out of order, close calls are mostly noise."""
ANSWERS_PER_ROW = 1.5
"""A row's noise recurs in all its pairs. Together they say about as much as this many independent answers."""
_PAIRS_PER_ROW = 2
_MANY_ROWS = 500
"""From this many rows in a fold, so few pairs for each pick as good a C as more do. With fewer they don't."""

RowPairs = tuple[Integers, Integers]
"""The better rows, and the worse."""


class RankedTable(Training):
    def __init__(self, form: Form, X: TableLike, y: VectorLike, groups: VectorLike | None, seed: int) -> None:
        super().__init__(form, X=criteria_table(X))
        self.ranking = Ranking.of(y, len(self.X), groups)
        self._rng = np.random.default_rng(seed)
        self._pairs = self.ranking.sample(MAX_PAIRS, self._rng)

    def examples(self, U: Floats) -> Examples:
        return self.compare(U, *self._pairs)

    def focus_on_close_calls(self, scores: Floats) -> None:
        """Once curves fit well, nearly every random pair is easy, and says nothing of what is still wrong.

        A pair is picked by the size of its gap and not by its sign, so the choice adds no bias.
        """
        better, worse = self._pool
        errors = np.count_nonzero(scores[better] <= scores[worse])
        if len(better) <= MAX_PAIRS or errors > _FEW_ERRORS * len(better):
            return
        by_closeness = np.argsort(np.abs(scores[better] - scores[worse]), kind="stable")
        n_close = max(_CLOSE_CALLS_PER_ERROR * errors, MAX_PAIRS // 2)
        # The pool is shuffled, so its first close pairs and its first other ones are random samples.
        close = np.sort(by_closeness[:n_close])[: MAX_PAIRS // 2]
        others = np.sort(by_closeness[n_close:])[: MAX_PAIRS // 2]
        chosen = np.r_[close, others]
        self._pairs = (better[chosen], worse[chosen])

    def loss(self) -> Loss:
        count = len(self._pairs[0])
        share = min(1.0, ANSWERS_PER_ROW * len(self.X) / count)
        better, worse = self._pairs
        return PairLoss(
            better, worse, np.ones(count), share * self.row_weight[better] * self.row_weight[worse]
        )

    def folds(self, U: Floats, seed: int) -> list[Fold]:
        """Rows are held out, not pairs, so that no row is on both sides."""
        if len(self.X) < MIN_ROWS:
            return []
        return [
            Fold(_thinned(self.compare(U, *train), int((~rows).sum()), seed), self.compare(U, *test), U[rows])
            for (train, test), rows in zip(self._pairs_by_fold, self.row_folds.held_out, strict=True)
        ]

    def wrong_way(self, U: Floats) -> str | None:
        standing = self.ranking.n_worse() - self.ranking.reversed().n_worse()
        rows = pd.DataFrame(np.c_[U, standing])
        centred = (rows - rows.groupby(self.ranking.group).transform("mean")).to_numpy()
        return wrong_way(centred[:, :-1], centred[:, -1], np.ones(len(rows)), self.criteria)

    @cached_property
    def _pool(self) -> RowPairs:
        better, worse = self.ranking.sample(_POOL, self._rng)
        order = self._rng.permutation(len(better))
        return better[order], worse[order]

    @cached_property
    def row_folds(self) -> TableFolds:
        """The rows behind each of `folds`."""
        return TableFolds.deal(self.ranking, N_FOLDS, self._rng, self.X).with_pairs_on_both_sides()

    @cached_property
    def _pairs_by_fold(self) -> list[tuple[RowPairs, RowPairs]]:
        return [
            (self._sample(~rows, MAX_PAIRS), self._sample(rows, _MAX_HELD_OUT_PAIRS))
            for rows in self.row_folds.held_out
        ]

    def _sample(self, rows: Bools, limit: int) -> RowPairs:
        better, worse = self.ranking.take(rows).sample(limit, self._rng)
        places = np.flatnonzero(rows)
        return places[better], places[worse]


def _thinned(pairs: Examples, n_rows: int, seed: int) -> Examples:
    """Fewer pairs, weighted so that a chance term gains as much on them as on all. So C means the same."""
    count = _PAIRS_PER_ROW * n_rows
    if n_rows < _MANY_ROWS or len(pairs) <= count:
        return pairs
    kept = pairs.take(np.random.default_rng(seed).permutation(len(pairs))[:count])
    answers = ANSWERS_PER_ROW * n_rows
    return replace(kept, weight=kept.weight * (len(pairs) + answers) / (count + answers))


# A table whose rows are in ordered classes. The learner sees it as a ranked table.

ClassWeight = Mapping[Hashable, float] | str | None


class ClassTable(RankedTable):
    """Any two rows are compared. Groups only stay together in the folds and the bootstrap."""

    def __init__(
        self,
        form: Form,
        X: TableLike,
        y: VectorLike,
        sample_weight: VectorLike | None,
        class_weight: ClassWeight,
        groups: VectorLike | None,
        seed: int,
    ) -> None:
        table = criteria_table(X)
        weight = weight_vector(sample_weight, len(table))
        labels, level = ordered_classes(y, len(table))
        weight = weight * _class_weights(class_weight, labels, level, weight)[level]
        group = group_codes(groups, len(table))

        # Sorted and merged, so that a weight of 2 is exactly a repeated row, and one of 0 no row.
        columns = [column if column.dtype.kind in "fiub" else column.map(str) for _, column in table.items()]
        codes = [pd.factorize(column, sort=True)[0] for column in columns]
        counted = np.flatnonzero(weight > 0)
        keys = np.column_stack([*codes, level, group])[counted]
        _, first, place = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        kept = counted[first]
        seen, level = np.unique(level[kept], return_inverse=True)
        if len(seen) < 2:
            raise ValueError(
                f"y has one class, {labels[seen].tolist()[0]!r}. Give rows of two classes or more."
            )

        super().__init__(form, table.iloc[kept], level, None, seed)
        self.labels = labels[seen]
        _warn_unless_sorted(self.labels.tolist())
        self.person = np.unique(group[kept], return_inverse=True)[1]
        # Weights that sum to 1 mean shares, not that less than one row was given.
        self.row_weight = np.bincount(place.ravel(), weight[counted]) / min(weight[counted].mean(), 1)

    def loss(self) -> ClassLoss:
        return ClassLoss(self.ranking.level, self.row_weight)

    def compare(self, U: Floats, better: Integers, worse: Integers) -> Examples:
        pairs = super().compare(U, better, worse)
        return replace(pairs, weight=pairs.weight / pairs.weight.mean())

    def comparisons(self, U: Floats, seed: int) -> Sample:
        better, worse = self.ranking.sample(MAX_PAIRS, np.random.default_rng(seed))
        return Sample(self.compare(U, better, worse), Sources.of_rows(better, worse, self.person))

    @cached_property
    def row_folds(self) -> TableFolds:
        by_person = TableFolds.deal(Ranking(self.ranking.level, self.person), N_FOLDS, self._rng)
        return TableFolds(self.ranking, by_person.held_out, whole_groups=False).with_pairs_on_both_sides()


def class_column(y: VectorLike, n_rows: int) -> pd.Series:
    """Each row's class. A Categorical keeps its order."""
    if y is None:
        target_vector(y, n_rows)
    if isinstance(y, pd.DataFrame) and y.dtypes.tolist() == ["category"]:
        y = y.iloc[:, 0]  # an array would lose the order
    is_categorical = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
    column = row_values(pd.Series(y) if is_categorical else y, n_rows, "y")
    for row in np.flatnonzero(column.isna())[:1]:
        raise ValueError(
            f"y has a missing value (NaN) in row {label_at(column.index, row)!r}. Correct or drop it."
        )
    return column


def ordered_classes(y: VectorLike, n_rows: int) -> tuple[np.ndarray, Integers]:
    """The classes, worst first, and each row's place among them."""
    column = class_column(y, n_rows)
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        return _label_array(column.cat.categories.tolist()), column.cat.codes.to_numpy(dtype=int)

    values = np.array(column.tolist())
    if values.dtype.kind == "f" and np.isfinite(values).all() and (values % 1).any():
        raise ValueError(
            "Unknown label type: y is continuous. For scores, use ChoquetRegressor or ChoquetRanker. "
            "For classes such as half stars, pass pd.Categorical(y, ordered=True)."
        )
    check_classification_targets(values)
    labels, level = np.unique(values, return_inverse=True)
    if labels.dtype.kind in "US":
        message = (
            f"y's words have no stated order, so they are taken as {labels.tolist()}, worst first. "
            "Give the order with pd.Categorical(y, worst_to_best, ordered=True)."
        )
        warnings.warn(message, UserWarning, stacklevel=5)
    return labels, level


def _warn_unless_sorted(labels: list[Hashable]) -> None:
    """Only a direct fit can tell: a wrapper hands over the classes' places in sorted order."""
    if not pd.Index(labels).is_monotonic_increasing:
        message = (
            f"The classes {labels} are not in sorted order. This fit is right, but scikit-learn's wrappers "
            'and scorers, such as VotingClassifier, BaggingClassifier and "roc_auc", would sort them and '
            "go wrong with no warning. Give those y.cat.codes."
        )
        warnings.warn(message, ClassOrderWarning, stacklevel=5)


def _label_array(labels: list[Hashable]) -> np.ndarray:
    """numpy would turn the numbers of (1, 2, "more") into text."""
    array = np.array(labels)
    return array if array.tolist() == labels else pd.Series(labels, dtype=object).to_numpy()


def _class_weights(class_weight: ClassWeight, labels: np.ndarray, level: Integers, weight: Floats) -> Floats:
    if class_weight is None:
        return np.ones(len(labels))
    if isinstance(class_weight, Mapping):
        for label in class_weight.keys() - labels.tolist():
            raise ValueError(f"class_weight names {label!r}, but the classes are {labels.tolist()}.")
        given = [class_weight.get(label, 1) for label in labels.tolist()]
        if not all(value == 0 or is_positive(value) for value in given):
            raise ValueError(f"class_weight must give each class a number, 0 or more, not {class_weight!r}.")
        return np.array(given, dtype=float)
    if not isinstance(class_weight, str) or class_weight != "balanced":
        raise ValueError(f'class_weight must be None, "balanced" or a dict by class, not {class_weight!r}.')
    totals = np.bincount(level, weight, len(labels))
    return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)


# Columns that a fit can't do justice to, put into words.

_ENOUGH_VALUES = 10
"""Fewer distinct values than this get about a knot each, and have no quartiles to speak of."""
_SQUEEZED = 0.02
"""A column's middle half fills less than this share of its range: too little for a curve to spread out."""
_FEW_VALUES = 5
_NEARLY_EMPTY = 0.1
"""A column with fewer values than `_FEW_VALUES`, in less than this share of the rows."""


def doubts(training: Training, U: Floats) -> list[str]:
    """What to warn of, given the utilities that the learner will see."""
    messages = [
        None if training.scaler else differing_ranges(training.X, training.criteria),
        _squeezed(training) if training.form.curves else None,
        _nearly_empty(training) if training.form.missing == "stable" else None,
        training.wrong_way(U),
    ]
    return [message for message in messages if message]


def is_squeezed(column: Floats, scale_length: float = 1.0) -> bool:
    """Whether a long tail, such as that of populations, leaves most values almost alike."""
    values = np.unique(column[~np.isnan(column)])
    if len(values) < _ENOUGH_VALUES:
        return False
    return bool(np.ptp(np.quantile(values, [0.25, 0.75])) < _SQUEEZED * scale_length)


def _squeezed(training: Training) -> str | None:
    """The prior keeps a curve too straight to spread such values out again."""
    names = [
        name for name, column in zip(training.criteria, training.X.T, strict=True) if is_squeezed(column)
    ]
    if not names:
        return None
    return (
        f"In the column(s) {names}, most values are squeezed into a sliver of the range, where a curve can "
        "hardly tell them apart. Correct any outlier, take logarithms, or set CriteriaScaler's bounds."
    )


def _nearly_empty(training: Training) -> str | None:
    """A stable gap follows the score whatever its weight, so only the rows with a value say what that is."""
    counts = np.sum(~np.isnan(training.X), axis=0)
    too_few = (counts > 0) & (counts < min(_FEW_VALUES, _NEARLY_EMPTY * len(training.X)))
    names = [training.criteria[i] for i in np.flatnonzero(too_few)]
    if not names:
        return None
    return (
        f"The column(s) {names} have fewer than {_FEW_VALUES} values, too few to learn an importance from. "
        'With missing="stable" it may come out at any size. Drop them.'
    )
