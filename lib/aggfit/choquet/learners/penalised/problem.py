"""What the penalised learners share: the coalitions on offer, their matrix P, and the constraints."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property, reduce
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dsyrk

from aggfit.backends import Solver
from aggfit.choquet.capacity.chain import Chains
from aggfit.choquet.capacity.coalitions import Coalitions, blocks
from aggfit.choquet.capacity.terms import Terms
from aggfit.choquet.capacity.transforms import require_tables, subset_sum, superset_sum
from aggfit.choquet.constraints import Constraints
from aggfit.choquet.constraints.monotone import MAX_CRITERIA_FOR_CUTS
from aggfit.choquet.learners.contract import Settings
from aggfit.choquet.learners.examples import Examples, Kind
from aggfit.core.arrays import Floats, Integers
from aggfit.core.cost import require_memory

# Rough nanoseconds, by which the route to a Gram matrix is chosen.
_MULTIPLY = 0.04
_MINIMUM = 0.3
_LOOK_UP = 0.5
_TRANSFORM = 0.2
_READ = 0.2
_FEWEST_TRANSFORMS = 8
"""They are done in batches, so about this many go to waste."""

_BYTES_PER_ENTRY = 24
"""Of an explicit P: itself, and two copies on the way."""
_BYTES_PER_ENTRY_WITH_NO_OPERATOR = 64
"""Then the early, dense steps are explicit too, and a step holds the P of the one before."""


class Design:
    """Products with P = φ(first) − φ(second).

    They go through tables of 2ⁿ values while the coalitions are many, and else use explicit columns.
    """

    def __init__(
        self,
        first: Floats,
        second: Floats,
        terms: Terms,
        coalitions: Coalitions,
        operators: dict[int, Chains] | None = None,
    ) -> None:
        """`operators` are those of these rows, by sign, as far as earlier designs have made them."""
        self.first = first
        self.second = second
        self.terms = terms
        self.coalitions = coalitions
        self._tabled = terms.operator is not None and coalitions.favours_table(len(first), often=True)
        self.operators = {} if operators is None else operators

    def __len__(self) -> int:
        return len(self.first)

    def on(self, columns: Integers) -> "Design":
        """P[:, columns]"""
        return Design(self.first, self.second, self.terms, self.coalitions.take(columns), self.operators)

    def gaps(self, masses: Floats) -> Floats:
        """P m"""
        if self._tabled:
            tables = self.coalitions.to_tables(masses)
            return reduce(np.add, (self._operator(sign).read(subset_sum(tables[sign])) for sign in tables))
        return self.matrix @ masses

    def prices(self, multipliers: Floats) -> Floats:
        """Pᵀα"""
        if self._tabled:
            signs = self.coalitions.signs
            tables = {sign: superset_sum(self._operator(sign).scatter(multipliers)) for sign in signs}
            return self.coalitions.from_tables(tables)
        return multipliers @ self.matrix

    def columns(self, chosen: Integers, part: slice = slice(None)) -> Floats:
        """A copy of P[chosen, part]."""
        if self._tabled:
            members = self.coalitions.members[part]
            return self.terms.differences(self.first[chosen], self.second[chosen], members)
        return self.matrix.T[part].take(chosen, axis=1).T

    def cross(self, rows: sparse.csr_array, chosen: Integers) -> Floats:
        """rows · P[chosen]ᵀ"""
        if self._tabled:
            return np.array([self.gaps(row)[chosen] for row in _one_by_one(rows)])
        used = np.unique(rows.indices)
        return rows[:, used] @ self.matrix.T[np.ix_(used, chosen)]

    def gram(self, scale: Floats, chosen: Integers, known: int) -> Floats:
        """P[chosen[known:]] diag(scale²) P[chosen]ᵀ. Entries above the whole's diagonal are undefined."""
        route = self._cheapest_route(chosen, known) if self._tabled else "columns"
        if route != "columns":
            grams = []
            for sign, table in self.coalitions.to_tables(scale).items():
                squares = np.square(table, out=table)
                if route == "transforms":
                    grams.append(self._operator(sign).gram_by_transforms(squares, chosen, known))
                else:
                    grams.append(self._operator(sign).gram(subset_sum(squares), chosen, known))
            return reduce(np.add, grams)
        gram = np.zeros((len(chosen) - known, len(chosen)))
        for part in blocks(len(scale), len(chosen)):
            scaled = self.columns(chosen, part)
            scaled *= scale[part]
            gram += scaled[known:] @ scaled.T if known else dsyrk(1.0, scaled).T
        return gram

    def _cheapest_route(self, chosen: Integers, known: int) -> str:
        """Compares the times per chosen row and per sign."""
        n = self.coalitions.n
        new = len(chosen) - known
        signs = self.coalitions.signs
        terms_per_row = self._operator(signs[0]).terms_per_row(chosen)
        transform = _TRANSFORM * n * 2**n / len(chosen)
        times = {
            "columns": len(self.coalitions) / len(signs) * (_MULTIPLY * new + _MINIMUM * n),
            "look-ups": _LOOK_UP * new * terms_per_row**2 + transform,
            "transforms": (new + _FEWEST_TRANSFORMS) * (_READ * terms_per_row + transform),
        }
        return min(times, key=times.__getitem__)

    def _operator(self, sign: int) -> Chains:
        if sign not in self.operators:
            assert self.terms.operator is not None
            self.operators[sign] = self.terms.operator(self.first, self.second, sign)
        return self.operators[sign]

    @cached_property
    def matrix(self) -> Floats:
        """P itself."""
        purpose = f"A table of {len(self):,} examples by {len(self.coalitions):,} coalitions"
        advice = 'Lower max_order, or use method="search".'
        bytes_per_entry = _BYTES_PER_ENTRY if self.terms.operator else _BYTES_PER_ENTRY_WITH_NO_OPERATOR
        require_memory(bytes_per_entry * len(self) * len(self.coalitions), purpose, advice)
        return self.terms.differences(self.first, self.second, self.coalitions.members)


def _one_by_one(rows: sparse.csr_array) -> Iterator[Floats]:
    """Each row as an array. Together they may not fit in memory."""
    for start, end in pairwise(rows.indptr):
        yield np.bincount(rows.indices[start:end], rows.data[start:end], rows.shape[1]).astype(
            float, copy=False
        )


MAX_CRITERIA_FOR_RIDGE_CUTS_ON_SCORES = 9
"""In a ridge step on scores about as many cuts bind as there are masses, so they get costly sooner."""
# How many tables of 2ⁿ values are alive at once.
_TABLES = 4
_TABLES_FOR_MONOTONICITY = 12
_TABLES_PER_CONSTRAINT = 5


class Monotone(Enum):
    """How a fit is kept monotone."""

    NOT = auto()
    BY_CUTS = auto()
    BY_SUFFICIENT_CONDITION = auto()


@dataclass(frozen=True)
class Problem:
    """Herin's (P) without its penalty and its C."""

    examples: Examples
    coalitions: Coalitions
    monotone: Monotone
    constraints: tuple[Constraints, ...]
    solver: Solver
    operators: dict[int, Chains] | None = None
    """Those of an earlier design on the same examples."""

    @classmethod
    def of(cls, examples: Examples, settings: Settings, *, ridge: bool, more_tables: int = 0) -> Self:
        """On every coalition that the settings allow. Raises if their tables would not fit."""
        n = examples.n
        coalitions = Coalitions.up_to(n, settings.max_order, examples.terms.signs)
        if coalitions.complete:
            tables = _TABLES + more_tables + _TABLES_FOR_MONOTONICITY * settings.monotone
            if examples.terms.operator is not None:
                tables += _TABLES_PER_CONSTRAINT * len(settings.constraints)
                require_tables(n, tables * (2 * len(examples.terms.signs) - 1))
            require_few_criteria(examples)

        many_cuts_bind = ridge and coalitions.complete and examples.kind is Kind.SCORES
        most_criteria = MAX_CRITERIA_FOR_RIDGE_CUTS_ON_SCORES if many_cuts_bind else MAX_CRITERIA_FOR_CUTS
        if not settings.monotone:
            monotone = Monotone.NOT
        elif n <= most_criteria:
            monotone = Monotone.BY_CUTS
        else:
            monotone = Monotone.BY_SUFFICIENT_CONDITION
        return cls(examples, coalitions, monotone, settings.constraints, Solver(settings.backend))

    def on(self, coalitions: Coalitions) -> Self:
        if coalitions is self.coalitions:
            return self
        return replace(self, coalitions=coalitions, operators=self.design.operators)

    @cached_property
    def design(self) -> Design:
        """P"""
        examples = self.examples
        return Design(examples.first, examples.second, examples.terms, self.coalitions, self.operators)

    @cached_property
    def listed_rows(self) -> sparse.csr_array:
        """The rows of `constraints`."""
        if not self.constraints:
            return sparse.csr_array((0, len(self.coalitions)))
        return sparse.vstack([family.rows(self.coalitions) for family in self.constraints], format="csr")


def require_few_criteria(examples: Examples) -> None:
    """For a fit that gives every coalition a mass."""
    most = examples.terms.max_criteria
    if examples.n > most:
        of_terms = "" if examples.terms.operator else ' with terms="product"'
        raise ValueError(f'Past {most} criteria{of_terms}, set a small max_order or use method="search".')


def count_candidates(examples: Examples, settings: Settings) -> int:
    """How many coalitions may carry a mass. Raises if they are too many."""
    return len(Problem.of(examples, settings, ridge=False).coalitions)
