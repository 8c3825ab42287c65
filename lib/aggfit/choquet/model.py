"""A Choquet integral, held as its non-zero Möbius masses."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from itertools import compress
from numbers import Real
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd

from aggfit.choquet.capacity import indices, monotonicity, vectors
from aggfit.choquet.capacity.terms import MINIMA, Terms
from aggfit.core import display, saved
from aggfit.core.arrays import Bools, Floats, RowLike, TableLike, VectorLike
from aggfit.core.inputs import as_row, criteria_index, criteria_tuple, one_or_many
from aggfit.core.parameters import require_criteria
from aggfit.scaling.fields import scaler_fields, scaler_from_fields
from aggfit.scaling.scaler import CriteriaScaler, require_fitted_scaler, scaled_matrix

Coalition = tuple[Hashable, ...]


class ChoquetModel:
    """A Choquet integral: the score Σ_A m(A) · min_{i ∈ A} x_i. To change a model, build another.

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

    Attributes
    ----------
    members : boolean array of shape (terms, criteria)
        `members[t, i]` says that criterion i is in term t. Terms are in the order of `masses`.
    values : array of shape (terms,)
        Each term's mass.

    Examples
    --------
    >>> from aggfit import ChoquetModel
    >>> model = ChoquetModel({"price": 0.25, ("size", "light"): 0.75}, ["price", "size", "light"])
    >>> model
    ChoquetModel(0.75·min(size, light) + 0.25·price)
    >>> model.shapley().to_dict()
    {'price': 0.25, 'size': 0.375, 'light': 0.375}
    """

    terms: Terms = MINIMA

    def __init__(
        self, masses: Mapping[Any, float], criteria: Iterable[Hashable], scaler: CriteriaScaler | None = None
    ) -> None:
        self.criteria = criteria_tuple(criteria)
        require_fitted_scaler(scaler, self.criteria)
        self.scaler = scaler
        if not isinstance(masses, Mapping | pd.Series):
            raise ValueError("masses must be a dict of {coalition: mass}. For a vector, use from_vector.")
        terms: dict[tuple[int, ...], float] = {}
        for coalition, mass in masses.items():
            places = self._places(coalition)
            if not isinstance(mass, Real) or not np.isfinite(float(mass)):
                raise ValueError(f"The mass of {coalition!r} must be a finite number, not {mass!r}.")
            if places in terms:
                raise ValueError(f"masses gives the coalition {coalition!r} twice. Keep one entry.")
            terms[places] = float(mass)
        if terms.pop((), 0):
            raise ValueError("masses gives the empty coalition a mass. It must have none.")
        members = np.zeros((len(terms), len(self.criteria)), dtype=bool)
        for row, places in zip(members, terms, strict=True):
            row.put(places, True)
        self._set_terms(members, np.array(list(terms.values())))

    @classmethod
    def from_terms(
        cls,
        members: Bools,
        values: Floats,
        criteria: Iterable[Hashable],
        scaler: CriteriaScaler | None = None,
    ) -> Self:
        """Build a model from arrays like its `members` and `values`.

        Parameters
        ----------
        members : boolean array of shape (terms, criteria)
            The criteria in each term.
        values : array of shape (terms,)
            Each term's mass. The masses of a repeated coalition add up.
        criteria : list
            The criteria's names, in column order.
        scaler : CriteriaScaler, optional
            A fitted scaler that inputs go through first.

        Returns
        -------
        ChoquetModel

        Examples
        --------
        >>> ChoquetModel.from_terms([[True, False], [True, True]], [0.4, 0.6], ["a", "b"])
        ChoquetModel(0.6·min(a, b) + 0.4·a)
        """
        model = cls({}, criteria, scaler)
        members = np.asarray(members, dtype=bool)
        values = np.asarray(values, dtype=float)
        if values.ndim != 1 or members.shape != (len(values), len(model.criteria)):
            raise ValueError("members must have one row for each of values and one column per criterion.")
        if not np.isfinite(values).all() or not members.any(axis=1).all():
            raise ValueError("Each term needs a finite mass in values and at least one criterion in members.")
        model._set_terms(members, values)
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

    @cached_property
    def masses(self) -> dict[Coalition, float]:
        """The non-zero masses, small coalitions first."""
        return dict(zip(map(self._coalition, self.members), self.values.tolist(), strict=True))

    def __call__(self, X: TableLike | RowLike) -> Any:
        """Score alternatives.

        Parameters
        ----------
        X : DataFrame or 2-d array; or one alternative as a Series, a dict or a flat list
            Columns are matched by name, and extra ones are ignored. If the model or X has no names, they
            are matched by position. The labels 0..n−1, in that order, count as no names unless one of them
            is a criterion. No cell may be missing.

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
        row = as_row(X)
        matrix = scaled_matrix(X if row is None else row, self.criteria, self.scaler)
        scores = self.terms.scores(matrix, self.members, self.values)
        return scores if row is None else float(scores[0])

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
        outside = np.delete(self.members, self._places(coalition), axis=1)
        return float(self.values[~outside.any(axis=1)].sum())

    def is_monotone(self) -> bool | None:
        """Whether improving a criterion never lowers the score.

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
        return monotonicity.monotonicity_degree(self.members, self.values)

    def shapley(self) -> pd.Series:
        """Each criterion's importance. They add up to the total mass."""
        return self._by_criterion(indices.shapley(self.members, self.values), "shapley")

    def banzhaf(self) -> pd.Series:
        """What each criterion adds to a coalition, on average over all coalitions."""
        return self._by_criterion(indices.banzhaf(self.members, self.values), "banzhaf")

    def veto(self) -> pd.Series:
        """How far a bad value of each criterion forces a bad score, from 0 to 1.

        It needs two criteria or more, and a positive total mass.
        """
        return self._by_criterion(indices.veto(self.members, self.values), "veto")

    def favor(self) -> pd.Series:
        """How far a good value of each criterion ensures a good score, from 0 to 1.

        It needs two criteria or more, and a positive total mass.
        """
        return self._by_criterion(indices.favor(self.members, self.values), "favor")

    def interactions(self) -> pd.DataFrame:
        """Shapley's interaction of each pair: positive if both are needed, negative if either will do."""
        labels = criteria_index(self.criteria)
        return pd.DataFrame(indices.interactions(self.members, self.values), labels, labels)

    def orness(self) -> float:
        """Where the model lies between the minimum (0) and the maximum (1). A weighted mean has 0.5.

        It needs two criteria or more, and a positive total mass.
        """
        return indices.orness(self.members, self.values)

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
            Each coalition's part, the largest first. The parts sum to x's score, less that of `versus`.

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
        series = pd.Series(parts, criteria_index(self.masses), name="contribution")
        return series.iloc[np.argsort(-np.abs(parts), kind="stable")]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model and its scaler as JSON, for `aggfit.load`.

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
        fields = {
            "model": "choquet",
            "coalitions": [np.flatnonzero(row).tolist() for row in self.members],
            "masses": self.values.tolist(),
            "scaler": scaler_fields(self.scaler),
        }
        saved.write(path, self.criteria, fields, version=1)

    def largest_terms(self, count: int) -> dict[Coalition, float]:
        """The masses of greatest magnitude.

        Parameters
        ----------
        count : int
            The most terms to return.

        Returns
        -------
        dict of {coalition: float}
            The largest first.

        Examples
        --------
        >>> model = ChoquetModel({"price": 0.25, ("size", "light"): 0.75}, ["price", "size", "light"])
        >>> model.largest_terms(1)
        {('size', 'light'): 0.75}
        """
        largest = np.argsort(-np.abs(self.values), kind="stable")[:count]
        return {self._coalition(self.members[term]): float(self.values[term]) for term in largest}

    def __repr__(self) -> str:
        return f"ChoquetModel({self._formula()})"

    def _repr_html_(self) -> str:
        notes = [display.MONOTONICITY_NOTES[self.is_monotone()]]
        if self.scaler is not None:
            notes.append(display.SCALER_NOTE)
        title = f"Choquet integral (criteria: {len(self.criteria)}, terms: {len(self.values):,})"
        table = display.bar_table(self.shapley(), "Importance (Shapley)")
        return display.model_card(title, f"score = {self._formula()}", table, notes)

    def _formula(self) -> str:
        shown = self.largest_terms(display.MAX_TERMS)
        terms = [(mass, self.terms.name(coalition)) for coalition, mass in shown.items()]
        return display.linear_formula(terms, len(self.values) - len(shown))

    def _set_terms(self, members: Bools, values: Floats) -> None:
        # One order for all equal models, so that they round alike and predict the same to the last bit.
        order = vectors.cardinality_order(members)
        members = members.take(order, axis=0)
        values = values[order]
        is_new = np.ones(len(values), dtype=bool)
        is_new[1:] = (members[1:] != members[:-1]).any(axis=1)
        totals = np.bincount(np.cumsum(is_new) - 1, values).astype(float)
        self.members: Bools = members.take(np.flatnonzero(is_new)[totals != 0], axis=0)
        self.values: Floats = totals[totals != 0]

    @cached_property
    def _monotone(self) -> bool | None:
        return monotonicity.is_monotone(self.members, self.values)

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

    def _coalition(self, row: Bools) -> Coalition:
        return tuple(compress(self.criteria, row.tolist()))

    def _by_criterion(self, values: Floats, name: str) -> pd.Series:
        return pd.Series(values, criteria_index(self.criteria), name=name)

    def _term_values(self, x: RowLike, name: str) -> Floats:
        row = as_row(x)
        matrix = scaled_matrix(x if row is None else row, self.criteria, self.scaler, name=name)
        if len(matrix) != 1:
            raise ValueError(f"{name} must be one alternative, but has {len(matrix)} rows.")
        return self.terms.columns(matrix, self.members)[0] * self.values


def choquet_from_fields(fields: saved.Fields) -> ChoquetModel:
    """The model that `ChoquetModel.save` wrote."""
    criteria = saved.criteria_of(fields)
    saved.require_fields(fields, "scaler", "coalitions", "masses")
    scaler = scaler_from_fields(fields["scaler"], criteria)
    coalitions = saved.as_list(fields["coalitions"], "coalitions")
    masses = saved.as_numbers(fields["masses"], "masses", len(coalitions))
    members = np.zeros((len(coalitions), len(criteria)), dtype=bool)
    for row, places in zip(members, coalitions, strict=True):
        in_range = isinstance(places, list) and all(type(i) is int and 0 <= i < len(row) for i in places)
        saved.require(in_range and 0 < len(set(places)) == len(places), f"{places!r} is not a coalition")
        row[places] = True
    saved.require(len(set(map(frozenset, coalitions))) == len(coalitions), "a coalition appears twice")
    return ChoquetModel.from_terms(members, masses, criteria, scaler)
