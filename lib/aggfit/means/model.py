"""A weighted quasi-arithmetic mean of whichever criteria are present."""

from collections.abc import Hashable, Iterable, Mapping
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from aggfit.core import display, saved
from aggfit.core.arrays import Floats, RowLike, TableLike
from aggfit.core.inputs import (
    Criteria,
    as_row,
    as_rows,
    criteria_index,
    criteria_table,
    criteria_tuple,
    one_or_many,
    require_criteria,
)
from aggfit.core.outputs import Line
from aggfit.means.generators import GeneratorLike, as_generator, weighted_terms
from aggfit.means.objective import row_weights
from aggfit.scaling.curves import end_slopes, utilities_of
from aggfit.scaling.fields import scaler_fields, scaler_from_fields
from aggfit.scaling.scaler import (
    CriteriaScaler,
    readings,
    require_fitted_scaler,
    require_no_shapes,
    scaled_matrix,
)
from aggfit.scaling.words import without_gap_codes

SUM_ROUNDING = 1e-12
"""Weights whose sum is this near 1 are not rescaled, or a saved model would change at each load."""
SAVED_SUM_ERROR = 1e-9
"""Saved weights whose sum is further than this from 1 have been altered."""


class StableMean:
    """The score g⁻¹(Σ wᵢ g(xᵢ) / Σ wᵢ), summed over the criteria that are not NaN.

    This is the quasi-arithmetic mean of Beliakov's Eq. (2), with weights that keep their proportions when
    criteria are missing, as Eq. (1) requires. In Jupyter a model shows its formula and its weights.

    Parameters
    ----------
    weights : list, dict or Series
        One per criterion, in column order or by name. They are rescaled to sum to 1.
    criteria : list, optional
        The criteria's names, in column order. By default those in `weights`, else 0..n−1.
    generator : {"arithmetic", "geometric", "harmonic"}, float or function, default "arithmetic"
        The function g: t, ln t, 1/t, a power of t, or your own strictly monotone function.
    fallback_weights : list of weightings, each given like `weights`, default ()
        A row whose present criteria all weigh zero uses the first of these that gives it any weight.
        With none left, it scores NaN.
    scaler : CriteriaScaler, optional
        A fitted scaler that inputs go through first.

    Attributes
    ----------
    output : Line or None
        What `predict` makes of a score. A mean that was fitted to a target on another scale has one.
    reading : dict or None
        How `aggfit fit` read this model's table, for `aggfit predict`. Its "gap_codes" are gaps here too.

    Examples
    --------
    >>> from aggfit import StableMean
    >>> StableMean({"exam": 3, "interview": 1}, generator="geometric")
    StableMean(exp(0.75·ln(exam) + 0.25·ln(interview)))
    """

    def __init__(
        self,
        weights: RowLike,
        criteria: Iterable[Hashable] | None = None,
        generator: GeneratorLike = "arithmetic",
        fallback_weights: Iterable[RowLike] | RowLike | None = (),
        scaler: CriteriaScaler | None = None,
    ) -> None:
        self.criteria = criteria_tuple(_default_criteria(weights) if criteria is None else criteria)
        require_fitted_scaler(scaler, self.criteria)
        require_no_shapes(scaler)
        self.generator = generator
        self.scaler = scaler
        self._g = as_generator(generator)
        tiers = [_weighting(weights, self.criteria, "weights")]
        for place, tier in enumerate(_as_list_of_weightings(fallback_weights)):
            tiers.append(_weighting(tier, self.criteria, f"fallback_weights[{place}]"))
        self._tiers = np.array(tiers)
        self.output: Line | None = None
        self.reading: saved.Fields | None = None

    @property
    def weights(self) -> pd.Series:
        """The weights of a row with nothing missing."""
        return self._by_criterion(self._tiers[0])

    @property
    def fallback_weights(self) -> tuple[pd.Series, ...]:
        """The further weightings, in the order in which a row tries them."""
        return tuple(map(self._by_criterion, self._tiers[1:]))

    @property
    def end_slopes(self) -> Floats | None:
        """With a scaler: each utility's slope below its range, and above it. A logarithm or a power clips."""
        return self.scaler and end_slopes(self.scaler, None) * self._g.is_arithmetic

    def utilities(self, X: TableLike) -> Floats:
        """Each cell after the scaler. A gap is NaN.

        Parameters
        ----------
        X : DataFrame or 2-d array

        Returns
        -------
        array

        Examples
        --------
        >>> StableMean([1], scaler=CriteriaScaler().fit([[10], [50]])).utilities([[20]]).tolist()
        [[0.25]]
        """
        return self._read(X, "X")[0]

    def weights_for(self, present_criteria: Iterable[Hashable]) -> pd.Series:
        """The weights of a row that has only some criteria, by Beliakov's Eq. (1).

        Parameters
        ----------
        present_criteria : list of criteria, or one criterion
            Those that the row has.

        Returns
        -------
        Series
            Their weights, which sum to 1. They are NaN if no weighting gives them any.

        Examples
        --------
        >>> mean = StableMean({"exam": 0.6, "interview": 0.2, "reference": 0.2})
        >>> mean.weights_for(["exam", "interview"]).round(2).to_dict()
        {'exam': 0.75, 'interview': 0.25}
        """
        names = one_or_many(present_criteria)
        require_criteria("present_criteria", names, self.criteria)
        present = np.array([criterion in names for criterion in self.criteria])
        weights = row_weights(self._tiers, present[np.newaxis])[0]
        return self._by_criterion(weights if weights.any() else weights * np.nan).iloc[present]

    def __call__(self, X: TableLike | RowLike) -> Any:
        """Score alternatives from whichever criteria they have.

        Parameters
        ----------
        X : DataFrame or 2-d array; or one alternative as a Series, a dict or a flat list
            Columns are matched as for a `ChoquetModel`. NaN or None is a missing cell.

        Returns
        -------
        array or float
            The score of each row, or of the one alternative. A row with nothing present scores NaN.

        Examples
        --------
        >>> mean = StableMean({"exam": 0.6, "interview": 0.2, "reference": 0.2})
        >>> mean({"exam": None, "interview": 0.5, "reference": 1.0})
        0.75
        """
        row = as_row(X)
        matrix, _, weights = self._read(X if row is None else row, "X")
        scored = weights.any(axis=1)
        scores = np.full(len(matrix), np.nan)
        scores[scored] = self._g.mean(matrix[scored], weights[scored])
        return scores if row is None else float(scores[0])

    def predict(self, X: TableLike | RowLike) -> Floats:
        """The score of each row, in the target's units if the mean has an `output`.

        Parameters
        ----------
        X : DataFrame or 2-d array
            As for calling the model. One alternative counts as a table of one row.

        Returns
        -------
        array
            NaN for a row with nothing present.

        Examples
        --------
        >>> StableMean({"exam": 3, "interview": 1}).predict([[1, 0], [None, 0.5]]).tolist()
        [0.75, 0.5]
        """
        scores = self(as_rows(X))
        return scores if self.output is None else self.output.predict(scores)

    def explain(self, x: RowLike, versus: RowLike | None = None) -> pd.Series:
        """Split a score, or a lead over another alternative, among the criteria.

        Parameters
        ----------
        x : Series, dict or flat list
            One alternative.
        versus : Series, dict or flat list, optional
            Another alternative, to compare it with.

        Returns
        -------
        Series
            Each part wᵢ g(xᵢ), less that of `versus`, the largest first. The parts of x sum to g(score),
            which for an arithmetic mean is the score itself.

        Examples
        --------
        >>> mean = StableMean({"exam": 0.6, "interview": 0.2, "reference": 0.2})
        >>> mean.explain([1, 0.5, 0]).to_dict()
        {'exam': 0.6, 'interview': 0.1, 'reference': 0.0}
        """
        parts = self._terms(x, "x")
        if versus is not None:
            parts = parts - self._terms(versus, "versus")
        return self._by_criterion(parts, "contribution").iloc[np.argsort(-np.abs(parts), kind="stable")]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model and its scaler as JSON, for `aggfit.load`. Your own function g can't be saved.

        Parameters
        ----------
        path : str or path
            The file is replaced in one step, or left as it was. Missing folders are made.

        Examples
        --------
        >>> import aggfit
        >>> StableMean({"exam": 3, "interview": 1}).save("mean.json")
        >>> aggfit.load("mean.json").weights.tolist()
        [0.75, 0.25]
        """
        if callable(self.generator):
            raise ValueError(
                "A mean with your own generator function can't be saved, because the file holds no code. "
                "Use a named generator or a power, or keep the weights and build the StableMean again."
            )
        fields = {
            "model": "stable_mean",
            "generator": self.generator if isinstance(self.generator, str) else float(self.generator),
            "weights": self._tiers[0].tolist(),
            "fallback_weights": self._tiers[1:].tolist(),
            "scaler": scaler_fields(self.scaler),
        }
        fields |= {"output": self.output.fields()} if self.output else {}
        saved.write(path, self.criteria, fields, reading=self.reading)

    @property
    def formula(self) -> str:
        """The score of a row with no gaps as text, largest weights first. A long one is cut short."""
        return self._formula(self._tiers[0])

    def __repr__(self) -> str:
        line = [] if self.output is None else [self.output.describe()]
        return f"StableMean({'; '.join([self.formula, *display.remarks(readings(self.scaler)), *line])})"

    def _repr_html_(self) -> str:
        notes = [
            display.MONOTONICITY_NOTES[True],
            "Where criteria are missing, the weights of the others are rescaled to sum to 1.",
        ]
        for tier in self._tiers[1:]:
            notes.append(f"If every criterion weighted above is missing: {self._formula(tier)}")
        if self.scaler is not None:
            notes.append(display.SCALER_NOTE)
        notes += display.remarks(readings(self.scaler))
        if self.output is not None:
            notes.append(self.output.describe())
        title = f"Stable weighted mean ({self._g.name} generator, criteria: {len(self.criteria)})"
        table = display.bar_table(self.weights, "Weight")
        return display.model_card(title, f"score = {self.formula}", table, notes)

    def _formula(self, weights: Floats) -> str:
        count = int(np.count_nonzero(weights))
        shown = np.argsort(-weights, kind="stable")[: min(count, display.MAX_TERMS)]
        term, inverse = self._g.notation
        terms = [(weights[i], term.format(display.term_name([self.criteria[i]]))) for i in shown]
        return inverse.format(display.linear_formula(terms, count - len(shown)))

    def _read(self, X: TableLike, name: str) -> tuple[Floats, Floats, Floats]:
        """X scaled, g of that, and each row's weights."""
        table = without_gap_codes(criteria_table(X, name=name, criteria=self.criteria), self.reading)
        used = self._tiers.sum(axis=0) > 0
        matrix = scaled_matrix(table, self.criteria, self.scaler, name=name, allow_missing=True, watched=used)
        matrix = utilities_of(matrix, None, self.end_slopes)
        transformed = self._g.transform(matrix, self.criteria, table.index)
        return matrix, transformed, row_weights(self._tiers, ~np.isnan(matrix))

    def _terms(self, x: RowLike, name: str) -> Floats:
        _, transformed, weights = self._read(as_rows(x), name)
        if len(weights) != 1:
            raise ValueError(f"{name} must be one alternative, but has {len(weights)} rows.")
        if not weights.any():
            raise ValueError(f"{name} has no score to explain: every criterion with a weight is missing.")
        return weighted_terms(transformed, weights)[0]

    def _by_criterion(self, values: Floats, name: str = "weight") -> pd.Series:
        return pd.Series(values, criteria_index(self.criteria), name=name, copy=True)


def mean_from_fields(fields: saved.Fields) -> StableMean:
    """The model that `StableMean.save` wrote."""
    criteria = saved.criteria_of(fields)
    saved.require_fields(fields, "scaler", "generator", "weights", "fallback_weights")
    scaler = scaler_from_fields(fields["scaler"], criteria, fields["version"])
    stored = [fields["weights"], *saved.as_list(fields["fallback_weights"], "fallback_weights")]
    tiers = [saved.as_numbers(tier, "weights", len(criteria)) for tier in stored]
    for tier in tiers:
        saved.require(abs(tier.sum() - 1) < SAVED_SUM_ERROR, "the weights do not sum to 1")
    mean = StableMean(tiers[0], criteria, fields["generator"], tiers[1:], scaler)
    mean.output = Line.from_fields(fields["output"]) if "output" in fields else None
    return mean


def _default_criteria(weights: RowLike) -> Iterable[Hashable]:
    return (
        list(weights.keys()) if isinstance(weights, Mapping | pd.Series) else range(np.asarray(weights).size)
    )


def _as_list_of_weightings(fallback_weights: object) -> list[object]:
    """One weighting on its own stands for a list of one."""
    if fallback_weights is None:
        return []
    if isinstance(fallback_weights, Mapping | pd.Series) or not isinstance(fallback_weights, Iterable):
        return [fallback_weights]
    weightings = list(fallback_weights)
    return [weightings] if weightings and isinstance(weightings[0], Real) else weightings


def _is_unlabelled(given: object, criteria: Criteria) -> bool:
    """Whether this is a Series whose index, 0..n−1, only counts."""
    counts = isinstance(given, pd.Series) and given.index.equals(pd.RangeIndex(len(criteria)))
    return counts and set(range(len(criteria))) != set(criteria)


def _weighting(given: object, criteria: Criteria, name: str) -> Floats:
    """One weight per criterion, in column order and summing to 1."""
    if isinstance(given, Mapping | pd.Series) and not _is_unlabelled(given, criteria):
        require_criteria(name, given.keys(), criteria)
        by_name = dict(given.items())
        if len(by_name) < len(given):
            raise ValueError(f"{name} gives a criterion twice. Keep one entry.")
        given = [by_name.get(criterion, 0.0) for criterion in criteria]
    try:
        weights = np.array(given, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be numbers, one per criterion, not {given!r}.") from None
    if weights.shape != (len(criteria),):
        raise ValueError(
            f"{name} has shape {weights.shape} for {len(criteria)} criteria. "
            "Give one number per criterion (0 to leave it out), or a dict by name."
        )
    for place in np.flatnonzero(~np.isfinite(weights) | (weights < 0))[:1]:
        raise ValueError(
            f"{name} gives {criteria[place]!r} {weights[place]}. Use a finite number, 0 or more."
        )
    total = weights.sum()
    if not 0 < total < np.inf:
        raise ValueError(f"{name} sums to {total:g}. Give numbers with a positive, finite sum.")
    return weights if abs(total - 1) < SUM_ROUNDING else weights / total
