"""What a user gave to a fit, checked: pairs, or a table with ranks, scores or classes."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets

from aggfit.choquet.capacity.terms import TERMS, Terms
from aggfit.choquet.estimators.selection import Fold, example_folds
from aggfit.choquet.learners.examples import Examples
from aggfit.core.arrays import Bools, Floats, Integers, TableLike, VectorLike
from aggfit.core.inputs import (
    criteria_matrix,
    criteria_table,
    is_positive,
    label_at,
    refuse_cells,
    row_values,
    target_vector,
    weight_vector,
)
from aggfit.evaluation.bootstrap import Sources
from aggfit.evaluation.heldout import MIN_ROWS, N_FOLDS, TableFolds, has_many_groups
from aggfit.evaluation.losses import ClassLoss, Loss, PairLoss, ScoreLoss
from aggfit.evaluation.ranking import Ranking, RowPairs, group_codes
from aggfit.scaling.scaler import CriteriaScaler, require_no_shapes

MAX_PAIRS = 4000
"""A table with more pairs than this gives a sample of them, since pairs grow as the square of the rows."""


@dataclass(frozen=True, kw_only=True)
class Form:
    """The estimator's parameters that say how a model reads a row. reading.py settles any "auto"."""

    scaler: CriteriaScaler | str | None = None
    curves: bool | str = False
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
    """A `table` of alternatives, and what was said of them. Those of weight zero are not in it.

    Curves and gaps change what the alternatives are worth, so methods take their utilities U, shaped like X.
    """

    ranking: Ranking
    """What is known of the alternatives' order."""
    row_weight: Floats
    scaler: CriteriaScaler | None
    X: Floats
    """The table through the scaler. `use` sets both."""
    y_centre: float = 0.0
    y_unit: float = 1.0
    """The examples' targets are (y − y_centre) / y_unit."""

    def __init__(self, form: Form, **tables: pd.DataFrame) -> None:
        """The alternatives are the rows of these tables, whose names are for messages."""
        self.form = form
        self.table = pd.concat(tables) if len(tables) > 1 else next(iter(tables.values()))
        self.criteria = tuple(self.table.columns.tolist())
        if self.table.isna().all(axis=None):
            raise ValueError("Every cell is missing (NaN). Give at least one value.")
        for name, table in tables.items():
            if form.missing == "error":
                refuse_cells(table.isna().to_numpy(), np.zeros(table.shape), table, name)
            numbers = (
                table
                if form.scaler is None
                else table.select_dtypes(exclude=["object", "category", "string"])
            )
            if numbers.size:
                criteria_matrix(numbers, name=name, allow_missing=True)

    def use(self, scaler: CriteriaScaler | None, form: Form) -> None:
        self.scaler = scaler
        self.form = form
        if not form.curves:
            require_no_shapes(scaler)
        self.X = scaler._scaled(self.table) if scaler else criteria_matrix(self.table, allow_missing=True)[0]
        if form.terms == "product" and ((self.X < 0) | (self.X > 1)).any():
            raise ValueError('terms="product" needs values from 0 to 1, and so a scaler.')

    @abstractmethod
    def examples(self, U: Floats) -> Examples:
        """What the learner is given."""

    @abstractmethod
    def loss(self) -> Loss:
        """What the curves are fitted by."""

    @abstractmethod
    def folds(self, U: Floats, seed: int) -> list[Fold]:
        """For choosing C. There are none if the examples are too few."""

    def to_test(self) -> tuple[Ranking, Floats]:
        """The order that held-out rows are tested on, and their weights."""
        return self.ranking, self.row_weight

    def focus_on_close_calls(self, scores: Floats) -> None:
        """If the examples are a sample, favour those that these scores of the alternatives barely settle."""
        return

    def comparisons(self, U: Floats, seed: int) -> Sample:
        """The pairs whose order is known."""
        pairs = self.ranking.sample(MAX_PAIRS, np.random.default_rng(seed), self.row_weight)
        return Sample(self.compare(U, pairs), Sources.of_rows(pairs.better, pairs.worse, self._units()))

    def to_resample(self, U: Floats, seed: int) -> Sample:
        """What an ensemble's members learn from. The sources are numbered as those of `comparisons`."""
        return self.comparisons(U, seed)

    def compare(self, U: Floats, pairs: RowPairs) -> Examples:
        return replace(
            Examples.comparisons(U[pairs.better], U[pairs.worse], pairs.weight), terms=self.form.phi
        )

    def _units(self) -> Integers:
        """The rows that a bootstrap keeps together."""
        return self.ranking.group


# The comparisons that a user gives.


class PairTable(Training):
    """X is the better alternatives, then the worse."""

    def __init__(
        self,
        form: Form,
        better: TableLike,
        worse: TableLike,
        sample_weight: VectorLike | None = None,
        indifferent: VectorLike | None = None,
        groups: VectorLike | None = None,
    ) -> None:
        tables = _matched_tables(better, worse)
        given = len(tables["better"])
        weight = weight_vector(sample_weight, given)
        kept = weight > 0
        super().__init__(form, **{name: table[kept] for name, table in tables.items()})
        self.weight = weight[kept]
        self.tied = _indifference_mask(indifferent, given)[kept]
        self.person = np.unique(group_codes(groups, given)[kept], return_inverse=True)[1]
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

    def to_test(self) -> tuple[Ranking, Floats]:
        """A pair weighs the product of its rows' weights. An indifference tests no order."""
        return self.ranking, np.tile(np.sqrt(self.weight * np.where(self.tied, 1e-9, 1)), 2)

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

    def to_test(self) -> tuple[Ranking, Floats]:
        """Scores can be compared across groups."""
        return Ranking(self.ranking.level, 0 * self.ranking.group), self.row_weight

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


class RankedTable(Training):
    def __init__(
        self,
        form: Form,
        X: TableLike,
        y: VectorLike,
        groups: VectorLike | None,
        sample_weight: VectorLike | None,
        seed: int,
    ) -> None:
        table = criteria_table(X)
        weight = weight_vector(sample_weight, len(table))
        kept = weight > 0
        super().__init__(form, X=table[kept])
        given = Ranking.of(y, len(table), groups).take(kept)
        self.ranking = Ranking.of_values(given.level, pd.factorize(given.group)[0])
        if not self.ranking.n_pairs():
            raise ValueError("sample_weight leaves no pair to compare. Give more rows a positive weight.")
        self.row_weight = weight[kept]
        self._rng = np.random.default_rng(seed)

    def examples(self, U: Floats) -> Examples:
        return self.compare(U, self._pairs)

    def focus_on_close_calls(self, scores: Floats) -> None:
        """Once curves fit well, nearly every random pair is easy, and says nothing of what is still wrong.

        A pair is picked by the size of its gap and not by its sign, so the choice adds no bias.
        """
        pool = self.ranking.sample(_POOL, self._rng, self.row_weight)
        pool = pool.take(self._rng.permutation(len(pool.weight)))
        gaps = scores[pool.better] - scores[pool.worse]
        errors = np.count_nonzero(gaps <= 0)
        if len(gaps) <= MAX_PAIRS or errors > _FEW_ERRORS * len(gaps):
            return
        by_closeness = np.argsort(np.abs(gaps), kind="stable")
        n_close = max(_CLOSE_CALLS_PER_ERROR * errors, MAX_PAIRS // 2)
        # The pool is shuffled, so its first close pairs and its first other ones are random samples.
        close = np.sort(by_closeness[:n_close])[: MAX_PAIRS // 2]
        others = np.sort(by_closeness[n_close:])[: MAX_PAIRS // 2]
        self._pairs = pool.take(np.r_[close, others])

    def loss(self) -> Loss:
        return PairLoss.of_table(self._pairs, self.row_weight)

    def folds(self, U: Floats, seed: int) -> list[Fold]:
        """Rows are held out, not pairs, so that no row is on both sides."""
        if len(U) < MIN_ROWS:
            return []
        return [
            Fold(self._among(U, ~rows, MAX_PAIRS), self._among(U, rows, _MAX_HELD_OUT_PAIRS))
            for rows in self._row_folds().with_pairs_on_both_sides().held_out
        ]

    @cached_property
    def _pairs(self) -> RowPairs:
        return self.ranking.sample(MAX_PAIRS, self._rng, self.row_weight)

    def _row_folds(self) -> TableFolds:
        return TableFolds.deal(self.ranking, N_FOLDS, self._rng, self.X)

    def _among(self, U: Floats, rows: Bools, limit: int) -> Examples:
        return self.compare(U[rows], self.ranking.take(rows).sample(limit, self._rng, self.row_weight[rows]))


# A table whose rows are in ordered classes. The learner sees it as a ranked table.

ClassWeight = Mapping[Hashable, float] | str | None


class ClassTable(RankedTable):
    """Any two rows are compared. Groups only stay together in the folds and the bootstrap.

    `labels` are the classes, worst first. Unless y `has_order`, they start sorted.
    """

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
        labels, level, self.has_order = ordered_classes(y, len(table))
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

        # Weights that sum to 1 mean shares, not that less than one row was given.
        merged = np.bincount(place.ravel(), weight[counted]) / min(weight[counted].mean(), 1)
        super().__init__(form, table.iloc[kept], level, None, merged, seed)
        self.labels = labels[seen]
        self.person = np.unique(group[kept], return_inverse=True)[1]

    def put_in_order(self, order: Integers) -> None:
        self.labels = self.labels[order]
        self.ranking = Ranking(np.argsort(order)[self.ranking.level], self.ranking.group)

    def use(self, scaler: CriteriaScaler | None, form: Form) -> None:
        """Sorted again as they are now read, so that no column's sign changes the sample of pairs."""
        super().use(scaler, form)
        rows = np.lexsort([self.person, self.ranking.level, *self.X.T])
        self.table, self.X, self.ranking = self.table.iloc[rows], self.X[rows], self.ranking.take(rows)
        self.person, self.row_weight = self.person[rows], self.row_weight[rows]

    def loss(self) -> ClassLoss:
        return ClassLoss(self.ranking.level, self.row_weight)

    def compare(self, U: Floats, pairs: RowPairs) -> Examples:
        return super().compare(U, pairs._replace(weight=pairs.weight / pairs.weight.mean()))

    def _units(self) -> Integers:
        return self.person

    def _row_folds(self) -> TableFolds:
        by_person = TableFolds.deal(Ranking(self.ranking.level, self.person), N_FOLDS, self._rng)
        return TableFolds(self.ranking, by_person.held_out, whole_groups=False)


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


def ordered_classes(y: VectorLike, n_rows: int) -> tuple[np.ndarray, Integers, bool]:
    """The classes, each row's place among them, and whether y states that order. If not, they are sorted."""
    column = class_column(y, n_rows)
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        return _label_array(column.cat.categories.tolist()), column.cat.codes.to_numpy(dtype=int), True

    values = np.array(column.tolist())
    if values.dtype.kind == "f" and np.isfinite(values).all() and (values % 1).any():
        raise ValueError(
            "Unknown label type: y is continuous. For scores, use ChoquetRegressor or ChoquetRanker. "
            "For classes such as half stars, pass pd.Categorical(y, ordered=True)."
        )
    check_classification_targets(values)
    labels, level = np.unique(values, return_inverse=True)
    return labels, level, False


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
