"""A Choquet integral, held as its non-zero terms."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from copy import copy
from functools import cached_property
from itertools import compress
from numbers import Real
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd

from aggfit.choquet.capacity import indices, monotonicity, vectors
from aggfit.choquet.capacity.coalitions import MAX, MIN, is_maximum, signed
from aggfit.choquet.capacity.gaps import fill_stably
from aggfit.choquet.capacity.terms import TERMS, Terms
from aggfit.choquet.capacity.vectors import merged, rewritten, without_twins
from aggfit.core import display, saved
from aggfit.core.arrays import Bools, Floats, Members, RowLike, TableLike, VectorLike
from aggfit.core.display import Maximum
from aggfit.core.inputs import (
    as_row,
    as_rows,
    cell_name,
    criteria_index,
    criteria_table,
    criteria_tuple,
    finite_array,
    label_at,
    one_or_many,
    refuse_cells,
    require_choice,
    require_criteria,
)
from aggfit.core.outputs import Classes, Line, Output, output_fields, output_from_fields
from aggfit.scaling.curves import Curve, checked_curves, end_slopes, outside_unit_range, utilities_of
from aggfit.scaling.fields import curves_fields, curves_from_fields, scaler_fields, scaler_from_fields
from aggfit.scaling.scaler import (
    CriteriaScaler,
    readings,
    require_fitted_scaler,
    require_no_shapes,
    scaled_matrix,
)
from aggfit.scaling.words import without_gap_codes

__all__ = ["ChoquetModel", "Classes", "Coalition", "Line", "Maximum", "choquet_from_fields"]

Coalition = tuple[Hashable, ...]
Label = Coalition | Maximum
"""Of a term of the formula."""
MISSING = ("error", "stable", "average")
"""What a model can do about a gap."""


class ChoquetModel:
    """A Choquet integral: the score Σ_A m(A) · min_{i ∈ A} x_i. To change a model, build another.

    It may also have terms m′(A) · max_{i ∈ A} x_i, which say that any one of A will do. Since
    min(a, b) + max(a, b) = a + b, both on one pair are written as a sum and the remainder.
    A coalition A is a tuple of criteria, never a boolean mask. A lone name stands for a tuple of one.
    Indices such as `shapley` come from the non-zero masses, so they work at any number of criteria.
    In Jupyter a model shows its formula, its importances and whether it is monotone.

    Parameters
    ----------
    masses : dict of {coalition: float}
        The Möbius masses m(A). Coalitions left out have mass 0. The masses are not normalised.
    criteria : list
        The criteria's names, in column order.
    scaler : CriteriaScaler, optional
        A fitted scaler that inputs go through first.
    max_masses : dict of {coalition: float}, optional
        The masses m′(A) of maxima.
    curves : list of Curve, optional
        For each criterion, in column order, the utility of its scaled values. They need a scaler. The terms,
        the indices and monotonicity are then about these utilities, which a formula writes as u(name).
    terms : {"min", "product"}, default "min"
        "product" is the multilinear model Σ_A m(A) · Π_{i ∈ A} x_i. It needs utilities in [0, 1].
    missing : {"error", "stable", "average"}, default "error"
        What a gap means. "average" gives it the criterion's average: use it for a value that nobody recorded.
        "stable" gives it the value that the row then scores: use it for a criterion that doesn't apply.
        That needs a monotone model without products. A gap in a criterion that no term uses is no error.
    averages : array, optional
        Each criterion's mean utility. "average" needs them, and so does "stable" for a row with no values.

    Attributes
    ----------
    signs : array of shape (terms, criteria)
        The formula as written. `signs[t, i]` is 1 (True) if term t is a minimum that holds criterion i, −1 if
        it is a maximum that does, and else 0. Terms are in the order of `min_masses`, then `max_masses`.
    coefficients : array of shape (terms,)
        Each of those terms' mass.
    output : Line, Classes or None
        What `predict` makes of a score. A model that an estimator saved has the estimator's.
    reading : dict or None
        How `aggfit fit` read this model's table, for `aggfit predict`. Its "gap_codes" are gaps here too.

    Examples
    --------
    >>> from aggfit import ChoquetModel
    >>> model = ChoquetModel({"price": 0.25, ("size", "light"): 0.75}, ["price", "size", "light"])
    >>> model
    ChoquetModel(0.75·min(size, light) + 0.25·price)
    >>> model.shapley().to_dict()
    {'price': 0.25, 'size': 0.375, 'light': 0.375}
    """

    def __init__(
        self,
        masses: Mapping[Any, float],
        criteria: Iterable[Hashable],
        scaler: CriteriaScaler | None = None,
        *,
        max_masses: Mapping[Any, float] | None = None,
        curves: Iterable[Curve] | None = None,
        terms: str = "min",
        missing: str = "error",
        averages: VectorLike | None = None,
    ) -> None:
        self.criteria = criteria_tuple(criteria)
        require_fitted_scaler(scaler, self.criteria)
        self.scaler = scaler
        if curves is None:
            require_no_shapes(scaler)
        self.curves = None if curves is None else checked_curves(curves, scaler)
        self.output: Output | None = None
        self.reading: saved.Fields | None = None
        if terms in ("max", "both"):
            raise ValueError(f'terms="{terms}" is for an estimator. Give a model its maxima as max_masses.')
        require_choice("terms", terms, ["min", "product"])
        self.terms = terms
        self._set_gap_rule(missing, averages)
        minima = self._read_masses(masses, MIN, "masses")
        maxima = self._read_masses({} if max_masses is None else max_masses, MAX, "max_masses")
        self._set_terms(np.vstack([minima[0], maxima[0]]), np.r_[minima[1], maxima[1]])

    @classmethod
    def from_terms(
        cls,
        members: Members,
        values: Floats,
        criteria: Iterable[Hashable],
        scaler: CriteriaScaler | None = None,
        *,
        curves: Iterable[Curve] | None = None,
        terms: str = "min",
        missing: str = "error",
        averages: VectorLike | None = None,
    ) -> Self:
        """Build a model from arrays like its `members` and `values`, or its `signs` and `coefficients`.

        Parameters
        ----------
        members : array of shape (terms, criteria)
            The criteria in each term: True or 1 for those of a minimum, and −1 for those of a maximum.
        values : array of shape (terms,)
            Each term's mass. The masses of a repeated coalition add up.
        criteria : list
            The criteria's names, in column order.
        scaler : CriteriaScaler, optional
            A fitted scaler that inputs go through first.
        curves, terms, missing, averages : optional
            As for `ChoquetModel`.

        Returns
        -------
        ChoquetModel

        Examples
        --------
        >>> ChoquetModel.from_terms([[True, False], [True, True]], [0.4, 0.6], ["a", "b"])
        ChoquetModel(0.6·min(a, b) + 0.4·a)
        """
        model = cls({}, criteria, scaler, curves=curves, terms=terms, missing=missing, averages=averages)
        members = np.asarray(members)
        values = np.asarray(values, dtype=float)
        if values.ndim != 1 or members.shape != (len(values), len(model.criteria)):
            raise ValueError("members must have one row for each of values and one column per criterion.")
        if not np.isfinite(values).all() or not members.any(axis=1).all():
            raise ValueError("Each term needs a finite mass in values and at least one criterion in members.")
        maxima = is_maximum(members)
        if (members[maxima] > 0).any():
            raise ValueError("A row of members is a minimum or a maximum, so it can't hold both 1 and −1.")
        model._set_terms(signed(members, np.where(maxima, MAX, MIN)), values)
        return model

    @classmethod
    def from_vector(
        cls,
        values: VectorLike,
        kind: str = "capacity",
        order: str = "binary",
        *,
        criteria: Iterable[Hashable] | None = None,
    ) -> Self:
        """Build a model from a value for every coalition, as `to_vector` writes them.

        Parameters
        ----------
        values : array of 2ⁿ floats
            The empty set comes first.
        kind : {"capacity", "mobius"}, default "capacity"
            Whether the values are v(A) or m(A).
        order : {"binary", "cardinality"}, default "binary"
            The order of the coalitions: see `to_vector`.
        criteria : list, optional
            The criteria's names, by default 0..n−1. Given these, a Möbius vector in cardinality order may
            stop after any size of coalition.

        Returns
        -------
        ChoquetModel

        Examples
        --------
        >>> ChoquetModel.from_vector([0, 0.4, 0, 1], criteria=["a", "b"])
        ChoquetModel(0.6·min(a, b) + 0.4·a)
        """
        names = None if criteria is None else criteria_tuple(criteria)
        members, masses = vectors.read_vector(values, kind, order, None if names is None else len(names))
        return cls.from_terms(members, masses, names or range(members.shape[1]))

    def with_terms(self, members: Members, values: Floats) -> Self:
        """The same model with other masses.

        Parameters
        ----------
        members, values : arrays
            As for `from_terms`.

        Returns
        -------
        ChoquetModel
            It keeps the scaler, the curves, the kind of terms, the rule for gaps and the output.

        Examples
        --------
        >>> ChoquetModel({"a": 1}, ["a", "b"], terms="product").with_terms([[True, True]], [1.0])
        ChoquetModel(1·a·b)
        """
        model = self.from_terms(
            members,
            values,
            self.criteria,
            self.scaler,
            curves=self.curves,
            terms=self.terms,
            missing=self.missing,
            averages=self.averages,
        )
        model.output = self.output
        model.reading = self.reading
        return model

    def with_output(self, output: Output | None) -> Self:
        """A copy whose `predict` turns scores into the target's units, or into classes.

        Parameters
        ----------
        output : Line, Classes or None
            From `aggfit.choquet.model`. None leaves the scores as they are.

        Returns
        -------
        ChoquetModel

        Examples
        --------
        >>> from aggfit.choquet.model import Line
        >>> ChoquetModel({"a": 1}, ["a"]).with_output(Line(10, 4)).predict([[0.5]]).tolist()
        [12.0]
        """
        if not isinstance(output, Output | None):
            raise ValueError(f"output must be a Line, Classes or None, not {output!r}.")
        model = copy(self)
        model.output = output
        return model

    def to_vector(
        self, kind: str = "capacity", order: str = "binary", *, max_order: int | None = None
    ) -> Floats:
        """A value for every coalition, as other tools take them.

        Parameters
        ----------
        kind : {"capacity", "mobius"}, default "capacity"
            Whether the values are v(A) or m(A).
        order : {"binary", "cardinality"}, default "binary"
            "binary" is pyfmtools' order: {}, {1}, {2}, {1,2}, {3}, …
            "cardinality" is kappalab's: {}, {1}, {2}, {3}, {1,2}, {1,3}, …
        max_order : int, optional
            Stop a Möbius vector in cardinality order after the coalitions of this size.

        Returns
        -------
        array of floats
            2ⁿ values, or fewer with `max_order`. The empty set comes first.

        Examples
        --------
        >>> model = ChoquetModel({"price": 0.25, ("size", "light"): 0.75}, ["price", "size", "light"])
        >>> model.to_vector("mobius", "cardinality", max_order=2).tolist()
        [0.0, 0.25, 0.0, 0.0, 0.0, 0.0, 0.75]
        """
        return vectors.write_vector(self.members, self.values, kind, order, max_order)

    @property
    def phi(self) -> Terms:
        """The functions φ_A that the masses multiply."""
        return TERMS[self.terms]

    @property
    def end_slopes(self) -> Floats | None:
        """With a scaler: each utility's slope below its scaled range, and above it. A slope of 0 clips."""
        return self.scaler and end_slopes(self.scaler, self.curves) * (self.terms != "product")

    @cached_property
    def min_masses(self) -> dict[Coalition, float]:
        """The formula's single criteria and minima (or products), small coalitions first."""
        minima = ~is_maximum(self.signs)
        return self._by_coalition(self.signs[minima], self.coefficients[minima])

    @cached_property
    def max_masses(self) -> dict[Coalition, float]:
        """The formula's maxima, small coalitions first."""
        maxima = is_maximum(self.signs)
        return self._by_coalition(self.signs[maxima], self.coefficients[maxima])

    @cached_property
    def masses(self) -> dict[Coalition, float]:
        """The non-zero Möbius masses, small coalitions first. A maximum of k criteria takes 2ᵏ − 1."""
        return self._by_coalition(self.members, self.values)

    @cached_property
    def members(self) -> Bools:
        """The coalitions of `masses`: `members[t, i]` says that criterion i is in coalition t."""
        return self._mobius[0] != 0

    @cached_property
    def values(self) -> Floats:
        """The values of `masses`."""
        return self._mobius[1]

    @property
    def labels(self) -> list[Label]:
        """A label for each term of the formula: a tuple of its criteria, or for a maximum a `Maximum`."""
        return [*self.min_masses, *map(Maximum, self.max_masses)]

    def __call__(self, X: TableLike | RowLike) -> Any:
        """Score alternatives.

        Parameters
        ----------
        X : DataFrame or 2-d array; or one alternative as a Series, a dict or a flat list
            Columns are matched by name, and extra ones are ignored. If the model or X has no names, they
            are matched by position. The labels 0..n−1, in that order, count as no names unless one of them
            is a criterion. NaN or None is a gap: see `missing`.

        Returns
        -------
        array or float
            The score of each row, or of the one alternative.

        Examples
        --------
        >>> model = ChoquetModel({"price": 0.25, ("size", "light"): 0.75}, ["price", "size", "light"])
        >>> model({"price": 1, "size": 0.5, "light": 0.8})
        0.625
        >>> model([[1, 0, 1], [0, 1, 1]]).tolist()
        [0.25, 0.75]
        """
        scores = self._scores(X)
        return scores if as_row(X) is None else float(scores[0])

    def predict(self, X: TableLike | RowLike) -> np.ndarray:
        """What the estimator that saved this model predicts. With no `output`, the scores.

        Parameters
        ----------
        X : DataFrame or 2-d array
            As for calling the model. One alternative counts as a table of one row.

        Returns
        -------
        array
            For each row, a number in the target's units or a class's label.

        Examples
        --------
        >>> ChoquetModel({("a", "b"): 1}, ["a", "b"]).predict([[0.5, 1], [1, 0]]).tolist()
        [0.5, 0.0]
        """
        scores = self._scores(X)
        return scores if self.output is None else self.output.predict(scores)

    def predict_proba(self, X: TableLike | RowLike) -> Floats:
        """The probability of each class, for a model that a classifier saved.

        Parameters
        ----------
        X : DataFrame or 2-d array
            As for `predict`.

        Returns
        -------
        array of shape (rows, classes)
            The columns follow `output.classes`, which are the classifier's `classes_`.

        Examples
        --------
        >>> classes = Classes(["no", "yes"], cuts=[0.5], sharpness=10, thresholds=[0.5])
        >>> ChoquetModel({"a": 1}, ["a"]).with_output(classes).predict_proba([[0.6]]).round(2).tolist()
        [[0.27, 0.73]]
        """
        if not isinstance(self.output, Classes):
            raise ValueError(
                "This model has no classes, so no probabilities. A classifier's save keeps them."
            )
        return self.output.probabilities(self._scores(X))

    def utilities(self, X: TableLike | RowLike, *, filled: bool = False) -> Any:
        """Each cell after the scaler and its curve.

        Parameters
        ----------
        X : DataFrame or 2-d array; or one alternative as a Series, a dict or a flat list
            As for calling the model.
        filled : bool
            Whether each gap gets the value that the score gives it. Otherwise it stays NaN.

        Returns
        -------
        DataFrame, Series or array
            It has names if X has.

        Examples
        --------
        >>> scaler = CriteriaScaler().fit([[10], [50]])
        >>> model = ChoquetModel({0: 1}, [0], scaler, curves=[Curve([0, 0.5, 1], [0, 0.8, 1])])
        >>> model.utilities([[20], [30]]).tolist()
        [[0.4], [0.8]]
        """
        rows = as_rows(X)
        table = criteria_table(rows, criteria=self.criteria)
        matrix = self._filled(table) if filled else self._utilities(self._scaled(table, "X"))
        if isinstance(rows, pd.DataFrame):
            frame = pd.DataFrame(matrix, table.index, table.columns)
            return frame if rows is X else frame.iloc[0]
        return matrix if rows is X else matrix[0]

    def trade_off(self, X: TableLike | RowLike, criterion: Hashable, unit: Hashable) -> Any:
        """For each row, how many units of `unit` one unit of `criterion` is worth, in the table's own units.

        It is the ratio of the score's two slopes, so it is about small changes. It is positive when both run
        the same way: an hour less is worth so many cents less.

        - At a curve's knot, or a tie inside a minimum, a slope is the mean of its two sides.
        - At an end of the scaler's range, or past one that clips, it is the inner slope.
        - A row with a gap in either criterion gives NaN. Other gaps are filled as for the score.
        - Where the score doesn't move with `criterion`, the answer is 0. Where it doesn't move with `unit`,
          no amount of that makes up for anything, and the answer is NaN.
        - For ordered words, one unit is one step along the levels. Unordered words have no unit: an error.

        Parameters
        ----------
        X : DataFrame or 2-d array; or one alternative as a Series, a dict or a flat list
            As for calling the model.
        criterion : criterion
            What to put a value on.
        unit : criterion
            What to measure that value in.

        Returns
        -------
        array or float
            The rate for each row, or for the one alternative. `np.nanmedian` sums up a table.

        Examples
        --------
        >>> trips = pd.DataFrame({"hours": [1, 3], "price": [50, 10]})
        >>> scaler = CriteriaScaler(lower_is_better=["hours", "price"]).fit(trips)
        >>> model = ChoquetModel({"hours": 0.2, "price": 0.8}, ["hours", "price"], scaler)
        >>> model.trade_off(trips, "hours", "price").round(2).tolist()
        [5.0, 5.0]
        """
        require_criteria("trade_off", [criterion, unit], self._place_of)
        table = criteria_table(as_rows(X), criteria=self.criteria)
        scaled = self._scaled(table, "X")
        self._fill(scaled, table, "X")  # refuses the rows that can't be scored
        gain = self._raw_slope(scaled, table, criterion)
        cost = self._raw_slope(scaled, table, unit)
        rates = gain / np.where(cost == 0, np.nan, cost) + 0.0  # adding zero turns −0.0 into 0.0
        return rates if as_row(X) is None else float(rates[0])

    def capacity(self, coalition: Iterable[Hashable] | Hashable) -> float:
        """The score v(A) of an alternative that is 1 on these criteria and 0 on the rest.

        Parameters
        ----------
        coalition : tuple of criteria, or one criterion
            The set A.

        Returns
        -------
        float
            The sum of the masses inside A.

        Examples
        --------
        >>> model = ChoquetModel({"price": 0.25, ("size", "light"): 0.75}, ["price", "size", "light"])
        >>> model.capacity(("price", "size"))
        0.25
        """
        corner = np.zeros((1, len(self.criteria)))
        corner[0, list(self._places(coalition))] = 1
        return float(self.coefficients[self.phi.columns(corner, self.signs)[0] == 1].sum())

    def is_monotone(self) -> bool | None:
        """Whether improving a criterion (with curves, its utility) never lowers the score.

        A violation of 10⁻⁶ of the total mass is allowed. The answer is exact at order 2, for a few large
        terms, and wherever `monotonicity_degree` is.

        Returns
        -------
        bool or None
            None if deciding would cost too much.
        """
        return self._monotone

    def monotonicity_degree(self) -> float:
        """The share of the constraints v(A) ≥ v(A∖i) that hold, to within 10⁻⁶ of the total mass.

        It is exact when each criterion shares terms with at most 21 others, or has a mass of its own that
        outweighs its negative terms. Elsewhere it is sampled, with a fixed seed.
        """
        return monotonicity.monotonicity_degree(self.signs, self.coefficients)

    def shapley(self) -> pd.Series:
        """Each criterion's importance. They add up to the total mass."""
        return self._by_criterion(indices.shapley(self.signs, self.coefficients), "shapley")

    def banzhaf(self) -> pd.Series:
        """What each criterion adds to a coalition, on average over all coalitions."""
        return self._by_criterion(indices.banzhaf(self.signs, self.coefficients), "banzhaf")

    def veto(self) -> pd.Series:
        """How far a bad value of each criterion forces a bad score, from 0 to 1.

        It needs min terms, two criteria or more, and a positive total mass.
        """
        self._require_minima()
        return self._by_criterion(indices.veto(self.signs, self.coefficients), "veto")

    def favor(self) -> pd.Series:
        """How far a good value of each criterion ensures a good score, from 0 to 1.

        It needs min terms, two criteria or more, and a positive total mass.
        """
        self._require_minima()
        return self._by_criterion(indices.favor(self.signs, self.coefficients), "favor")

    def interactions(self) -> pd.DataFrame:
        """Shapley's interaction of each pair: positive if both are needed, negative if either will do."""
        labels = criteria_index(self.criteria)
        return pd.DataFrame(indices.interactions(self.signs, self.coefficients), labels, labels)

    def orness(self) -> float:
        """Where the model lies between the minimum (0) and the maximum (1). A weighted mean has 0.5.

        It needs min terms, two criteria or more, and a positive total mass.
        """
        self._require_minima()
        return indices.orness(self.signs, self.coefficients)

    def explain(self, x: RowLike, versus: RowLike | None = None) -> pd.Series:
        """Split a score, or a lead over another alternative, among the terms.

        Parameters
        ----------
        x : Series, dict or flat list
            One alternative.
        versus : Series, dict or flat list, optional
            Another alternative, to compare it with.

        Returns
        -------
        Series
            Each term's part by its label, the largest first. They sum to x's score, less that of `versus`.
            Gaps are filled as for the score.

        Examples
        --------
        >>> model = ChoquetModel({"price": 0.25, ("size", "light"): 0.75}, ["price", "size", "light"])
        >>> model.explain([0, 1, 1], versus=[1, 1, 0.5]).to_dict()
        {('size', 'light'): 0.375, ('price',): -0.25}
        """
        parts = self._term_values(x, "x")
        if versus is not None:
            parts -= self._term_values(versus, "versus")
        parts += 0.0  # turns −0.0 into 0.0
        series = pd.Series(parts, criteria_index(self.labels), name="contribution")
        return series.iloc[np.argsort(-np.abs(parts), kind="stable")]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, with its scaler, curves and output, as JSON, for `aggfit.load`.

        Parameters
        ----------
        path : str or path
            The file is replaced in one step, or left as it was. Missing folders are made.

        Examples
        --------
        >>> import aggfit
        >>> ChoquetModel({("a", "b"): 1}, ["a", "b"]).save("model.json")
        >>> aggfit.load("model.json")
        ChoquetModel(1·min(a, b))
        """
        coalitions = [np.flatnonzero(row).tolist() for row in self.signs]
        masses = self.coefficients.tolist()
        n_minima = len(masses) - is_maximum(self.signs).sum()
        fields = {
            "model": "choquet",
            "coalitions": coalitions[:n_minima],
            "masses": masses[:n_minima],
            "max_coalitions": coalitions[n_minima:],
            "max_masses": masses[n_minima:],
            "scaler": scaler_fields(self.scaler),
            "terms": self.terms,
            "curves": curves_fields(self.curves),
            "missing": self.missing,
            "averages": None if self.averages is None else self.averages.tolist(),
            "output": output_fields(self.output),
        }
        saved.write(path, self.criteria, fields, reading=self.reading)

    def largest_terms(self, count: int) -> dict[Label, float]:
        """The formula's terms of greatest magnitude.

        Parameters
        ----------
        count : int
            The most terms to return.

        Returns
        -------
        dict of {label: float}
            The largest first. See `labels`.

        Examples
        --------
        >>> model = ChoquetModel({"price": 0.25, ("size", "light"): 0.75}, ["price", "size", "light"])
        >>> model.largest_terms(1)
        {('size', 'light'): 0.75}
        """
        largest = np.argsort(-np.abs(self.coefficients), kind="stable")[:count]
        return {self._label(self.signs[term]): float(self.coefficients[term]) for term in largest}

    @property
    def formula(self) -> str:
        """The score as text, largest terms first. A long one is cut short."""
        shown = self.largest_terms(display.MAX_TERMS)
        terms = [(mass, self.term_name(coalition)) for coalition, mass in shown.items()]
        return display.linear_formula(terms, len(self.coefficients) - len(shown))

    def term_name(self, coalition: Label) -> str:
        """How the formula writes a term.

        Parameters
        ----------
        coalition : tuple or Maximum
            A key of `masses`, or one of `labels`, as `explain` gives them.

        Returns
        -------
        str

        Examples
        --------
        >>> ChoquetModel({("size", "light"): 1}, ["size", "light"]).term_name(("size", "light"))
        'min(size, light)'
        """
        return display.term_name(coalition, self.terms, of="{}" if self.curves is None else "u({})")

    def __repr__(self) -> str:
        gaps = "" if self.missing == "error" else f", missing={self.missing!r}"
        notes = display.remarks(readings(self.scaler))
        if isinstance(self.output, Classes):
            notes.append(f"classes: {' < '.join(map(str, self.output.labels))}")
        return f"ChoquetModel({'; '.join([self.formula + gaps, *notes])})"

    def _repr_html_(self) -> str:
        monotone = display.MONOTONICITY_NOTES[self.is_monotone()]
        notes = [monotone]
        if self.curves is not None:
            notes = [display.CURVES_NOTE, monotone.replace("a criterion", "a criterion's utility")]
        elif self.scaler is not None:
            notes.append(display.SCALER_NOTE)
        notes += display.remarks(readings(self.scaler))
        if self.missing != "error":
            notes.append(display.GAP_NOTES[self.missing])
        if self.output is not None:
            notes.append(self.output.describe())
        kind = "Choquet integral" if self.terms == "min" else "Multilinear model"
        title = f"{kind} (criteria: {len(self.criteria)}, terms: {len(self.coefficients):,})"
        table = display.bar_table(self.shapley(), "Importance (Shapley)")
        return display.model_card(title, f"score = {self.formula}", table, notes)

    # From a table to its scores: scale, apply the curves, fill the gaps, and sum the terms.

    def _scores(self, X: TableLike | RowLike) -> Floats:
        return self._sum_of_terms(self._filled(as_rows(X)))

    def _sum_of_terms(self, utilities: Floats) -> Floats:
        return self.phi.scores(utilities, self.signs, self.coefficients)

    def _filled(self, X: TableLike, name: str = "X") -> Floats:
        """The matrix that the terms see."""
        table = criteria_table(X, name=name, criteria=self.criteria)
        return self._fill(self._scaled(table, name), table, name)

    def _scaled(self, table: pd.DataFrame, name: str) -> Floats:
        table = without_gap_codes(table, self.reading)
        return scaled_matrix(
            table, self.criteria, self.scaler, name=name, allow_missing=True, watched=self._used
        )

    def _utilities(self, scaled: Floats) -> Floats:
        return utilities_of(scaled, self.curves, self.end_slopes)

    def _fill(self, scaled: Floats, table: pd.DataFrame, name: str) -> Floats:
        """The utilities of scaled values, with no gaps. `table` names the cell at fault."""
        utilities = self._utilities(scaled)
        if self.terms == "product":
            for row, column in np.argwhere(outside_unit_range(utilities) & self._used)[:1]:
                raise ValueError(
                    f'terms="product" needs values in [0, 1], but {name} has {utilities[row, column]:g} '
                    f"in {cell_name(table, row, column)}. Give the model a CriteriaScaler."
                )
        gaps = np.isnan(utilities) & self._used
        if self.missing == "error":
            refuse_cells(gaps, utilities, table, name)
        if self.missing == "stable" and gaps.any():
            if self.is_monotone() is False:
                raise ValueError(
                    f'{name} has gaps, and missing="stable" needs a monotone model, which this is not. '
                    'Use monotone masses, or missing="average".'
                )
            utilities = fill_stably(utilities, self.signs, self.coefficients)
        if self.averages is not None:
            return np.where(np.isnan(utilities), self.averages, utilities)
        for row, _ in np.argwhere(np.isnan(utilities) & self._used)[:1]:
            raise ValueError(
                f"{name} has no value in row {label_at(table.index, row)!r} for any criterion that the model "
                "uses. Drop the row, or give the model averages."
            )
        return np.nan_to_num(utilities)  # no term reads these cells

    def _raw_slope(self, scaled: Floats, table: pd.DataFrame, criterion: Hashable) -> Floats:
        """How much each row's score rises per unit of a criterion, as the table gives it."""

        def score(moved: Floats) -> Floats:
            return self._sum_of_terms(self._fill(moved, table, "X"))

        if self.scaler is not None and criterion in self.scaler.unordered_:
            raise ValueError(
                f"{criterion!r} is unordered, so it has no unit to trade. Compare rows with explain."
            )
        place = self._place_of[criterion]
        curve = None if self.curves is None else self.curves[place]
        if (beyond := self.end_slopes) is not None:
            scaled = np.where(beyond.any(axis=1), scaled, scaled.clip(0, 1))
        slopes = slope(score, scaled, place, curve, in_unit_range=self._in_unit_range)
        if self.scaler is None:
            return slopes
        span = self.scaler.best_[place] - self.scaler.worst_[place]
        return slopes / span if span else 0 * slopes  # a constant column always scales to the same value

    @property
    def _in_unit_range(self) -> bool:
        return self.scaler is not None or self.terms == "product"

    @cached_property
    def _used(self) -> Bools:
        """Which criteria are in some term."""
        return np.asarray(self.signs.any(axis=0))

    def _require_minima(self) -> None:
        if self.terms != "min":
            raise ValueError(
                'Orness, veto and favor describe a Choquet integral, and this model has terms="product". '
                "Its shapley, banzhaf and interactions still hold."
            )

    def _set_gap_rule(self, missing: str, averages: VectorLike | None) -> None:
        require_choice("missing", missing, MISSING)
        if missing == "stable" and self.terms != "min":
            raise ValueError('missing="stable" needs minima or maxima. With products, use missing="average".')
        if missing == "average" and averages is None:
            raise ValueError('missing="average" needs averages: the mean utility of each criterion.')
        self.missing = missing
        self.averages: Floats | None = None
        if averages is None:
            return
        if isinstance(averages, pd.Series | Mapping):
            averages = criteria_table(as_rows(averages), name="averages", criteria=self.criteria).iloc[0]
        self.averages = finite_array(averages, "averages", len(self.criteria))
        if self._in_unit_range and outside_unit_range(self.averages).any():
            raise ValueError("averages must lie between 0 and 1: they are utilities, not raw values.")

    def _read_masses(self, masses: Mapping[Any, float], sign: int, name: str) -> tuple[Members, Floats]:
        if not isinstance(masses, Mapping | pd.Series):
            raise ValueError(f"{name} must be a dict of {{coalition: mass}}. For a vector, use from_vector.")
        mass_of: dict[tuple[tuple[int, ...], int], float] = {}
        for coalition, mass in masses.items():
            term = self._places(coalition), MAX if isinstance(coalition, Maximum) else sign
            if not isinstance(mass, Real) or not np.isfinite(float(mass)):
                raise ValueError(f"The mass of {coalition!r} must be a finite number, not {mass!r}.")
            if term in mass_of:
                raise ValueError(f"{name} gives the coalition {coalition!r} twice. Keep one entry.")
            mass_of[term] = float(mass)
        if mass_of.pop(((), sign), 0):
            raise ValueError(f"{name} gives the empty coalition a mass. It must have none.")
        members = np.zeros((len(mass_of), len(self.criteria)), dtype=bool)
        for row, (places, _) in zip(members, mass_of, strict=True):
            row.put(places, True)
        return signed(members, np.array([sign for _, sign in mass_of])), np.array(list(mass_of.values()))

    def _set_terms(self, members: Members, values: Floats) -> None:
        if self.terms == "product" and is_maximum(members).any():
            raise ValueError('A model with terms="product" can\'t have maxima.')
        self.signs, self.coefficients = merged(*without_twins(*merged(members, values)))

    @cached_property
    def _mobius(self) -> tuple[Members, Floats]:
        return merged(*rewritten(self.signs, self.coefficients, MIN))

    @cached_property
    def _monotone(self) -> bool | None:
        return monotonicity.is_monotone(self.signs, self.coefficients)

    @cached_property
    def _place_of(self) -> dict[Hashable, int]:
        return {criterion: place for place, criterion in enumerate(self.criteria)}

    def _places(self, coalition: Iterable[Hashable] | Hashable) -> tuple[int, ...]:
        """The columns of a coalition. A lone name stands for its singleton."""
        names = one_or_many(coalition)
        require_criteria("A coalition", names, self._place_of)
        places = [self._place_of[name] for name in names]
        if len(set(places)) < len(places):
            raise ValueError(f"The coalition {coalition!r} repeats a criterion. Name each once.")
        return tuple(sorted(places))

    def _coalition(self, row: Members) -> Coalition:
        return tuple(compress(self.criteria, row.tolist()))

    def _label(self, row: Members) -> Label:
        return Maximum(self._coalition(row)) if row.min() < 0 else self._coalition(row)

    def _by_coalition(self, members: Members, values: Floats) -> dict[Coalition, float]:
        return dict(zip(map(self._coalition, members), values.tolist(), strict=True))

    def _by_criterion(self, values: Floats, name: str) -> pd.Series:
        return pd.Series(values, criteria_index(self.criteria), name=name)

    def _term_values(self, x: RowLike, name: str) -> Floats:
        matrix = self._filled(as_rows(x), name)
        if len(matrix) != 1:
            raise ValueError(f"{name} must be one alternative, but has {len(matrix)} rows.")
        return self.phi.columns(matrix, self.signs)[0] * self.coefficients


# The slope of a score in one criterion, for trade-offs.
#
# The score is piecewise linear in each criterion, so a small step gives the slope itself, less rounding.
# One step passes through curves, terms and gaps alike, and at a kink it gives the mean of the two sides.

_STEP = 2.0**-20
"""As a share of the values' size. It leaves a slope about nine digits."""
_SHARE_OF_SEGMENT = 2.0**-10
"""An outlier makes a curve's other segments narrow, and a step must stay well inside them."""
_ROUNDING = 1e-13
"""A change in the score below this share of its size is no change."""


def slope(
    score: Callable[[Floats], Floats], X: Floats, place: int, curve: Curve | None, *, in_unit_range: bool
) -> Floats:
    """Each row's ∂score/∂x in one column, or NaN at a gap. At an end of [0, 1] it is the inner slope."""
    size = 1.0 if in_unit_range else np.nan_to_num(np.abs(X)).max(axis=1)
    step = _STEP * np.where(size > 0, size, 1.0)
    if curve is not None:
        step = np.minimum(step, _SHARE_OF_SEGMENT * np.diff(curve.knots).min())
    below = X.copy()
    above = X.copy()
    below[:, place] -= step
    above[:, place] += step
    if in_unit_range:
        inside = np.abs(X - 0.5) <= 0.5
        below = np.where(inside, below.clip(0, 1), below)
        above = np.where(inside, above.clip(0, 1), above)

    low = score(below)
    high = score(above)
    rise = np.where(np.abs(high - low) > _ROUNDING * np.abs(high), high - low, 0.0)
    return rise / (above[:, place] - below[:, place])


# Read the fields that `ChoquetModel.save` wrote. core/saved.py describes them.


def choquet_from_fields(fields: saved.Fields) -> ChoquetModel:
    """The model that a file holds."""
    criteria = saved.criteria_of(fields)
    saved.require_fields(fields, "scaler", "coalitions", "masses")
    scaler = scaler_from_fields(fields["scaler"], criteria, fields["version"])
    members = _members(fields["coalitions"], len(criteria))
    masses = saved.as_numbers(fields["masses"], "masses", len(members))
    if fields["version"] == 1:
        return ChoquetModel.from_terms(members, masses, criteria, scaler)

    if "max_masses" in fields or "max_coalitions" in fields:
        saved.require_fields(fields, "max_coalitions", "max_masses")
        maxima = signed(_members(fields["max_coalitions"], len(criteria)), MAX)
        members = np.vstack([members, maxima])
        masses = np.r_[masses, saved.as_numbers(fields["max_masses"], "max_masses", len(maxima))]
    saved.require_fields(fields, "terms", "curves", "missing", "averages", "output")
    averages = fields["averages"]
    model = ChoquetModel.from_terms(
        members,
        masses,
        criteria,
        scaler,
        curves=curves_from_fields(fields["curves"]),
        terms=fields["terms"],
        missing=fields["missing"],
        averages=None if averages is None else saved.as_numbers(averages, "averages", len(criteria)),
    )
    return model.with_output(output_from_fields(fields["output"]))


def _members(field: object, n_criteria: int) -> Members:
    coalitions = saved.as_list(field, "coalitions")
    members = np.zeros((len(coalitions), n_criteria), dtype=bool)
    for row, places in zip(members, coalitions, strict=True):
        in_range = isinstance(places, list) and all(type(i) is int and 0 <= i < len(row) for i in places)
        saved.require(in_range and 0 < len(set(places)) == len(places), f"{places!r} is not a coalition")
        row[places] = True
    saved.require(len(set(map(frozenset, coalitions))) == len(coalitions), "a coalition appears twice")
    return members
