"""The terms of a model: what a coalition's mass multiplies.

A model scores x by Σ_A m_A · φ_A(x), which is Herin's Eq. (7). For a Choquet integral φ_A is a minimum.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import ClassVar

import numpy as np

from aggfit.choquet.capacity.chain import MAX_CRITERIA, Chains
from aggfit.choquet.capacity.coalitions import Coalitions, blocks
from aggfit.choquet.capacity.transforms import subset_sum
from aggfit.core.arrays import Bools, Floats, Integers
from aggfit.core.compiled import compiled
from aggfit.core.display import criterion_name, term_name

_MOST_ROWS_THAT_COUNT = 1000
"""Many rows must not make a sparse model of many criteria allocate a table of 2ⁿ values."""


class Terms(ABC):
    """One kind of term. `members[t, i]` says that criterion i is in coalition t."""

    operator: ClassVar[type[Chains] | None] = None
    """Products with the columns of all 2ⁿ coalitions, without those columns, if there is such a way."""
    max_criteria: ClassVar[int]
    """The most criteria for which a learner may give every coalition a mass."""
    any_scale: ClassVar[bool]
    """Whether shifting and stretching all criteria alike does just that to each term."""

    @abstractmethod
    def columns(self, X: Floats, members: Bools) -> Floats:
        """φ(X), with a row for each alternative and a column for each coalition."""

    @abstractmethod
    def slopes(self, X: Floats, members: Bools, masses: Floats) -> Floats:
        """The derivative of each row's score in each criterion."""

    @abstractmethod
    def name(self, coalition: Sequence[Hashable]) -> str:
        """How a formula writes this coalition's term."""

    def differences(self, first: Floats, second: Floats, members: Bools) -> Floats:
        """φ(first) − φ(second)."""
        matrix = self.columns(first, members)
        if second.any():
            matrix -= self.columns(second, members)
        return matrix

    def scores(self, X: Floats, members: Bools, masses: Floats) -> Floats:
        """⟨m, φ(x)⟩ for each row x."""
        coalitions = Coalitions(X.shape[1], members)
        if self.operator and coalitions.favours_table(min(len(X), _MOST_ROWS_THAT_COUNT)):
            capacity = subset_sum(coalitions.to_table(masses))
            return self.operator(X, np.zeros_like(X)).read(capacity)
        total = np.zeros(len(X))
        for part in blocks(len(masses), len(X)):
            total += self.columns(X, members[part]) @ masses[part]
        return total


class Minima(Terms):
    """φ_A(x) = min_{i∈A} x_i, as in Herin's Eq. (4)."""

    operator = Chains
    max_criteria = MAX_CRITERIA
    any_scale = True

    def columns(self, X: Floats, members: Bools) -> Floats:
        by_criterion = np.array(X.T, dtype=float, order="C")
        return _minima(by_criterion, np.ascontiguousarray(members)).T

    def slopes(self, X: Floats, members: Bools, masses: Floats) -> Floats:
        """A term's mass goes to its lowest criterion. Those that tie share it."""
        return _slopes_of_minima(np.ascontiguousarray(X), *_as_lists(members), np.ascontiguousarray(masses))

    def name(self, coalition: Sequence[Hashable]) -> str:
        return term_name(coalition)


class Products(Terms):
    """φ_A(x) = Π_{i∈A} x_i, for x in [0, 1]: the multilinear model of Herin's conclusion.

    It agrees with the Choquet integral at the cube's corners, so it has the same indices and monotonicity.
    """

    max_criteria = 14  # with no operator, every step works on all 16,383 columns
    any_scale = False

    def columns(self, X: Floats, members: Bools) -> Floats:
        by_criterion = np.array(X.T, dtype=float, order="C")
        return _products(by_criterion, np.ascontiguousarray(members)).T

    def slopes(self, X: Floats, members: Bools, masses: Floats) -> Floats:
        """The score is linear in each criterion: its slope is the terms that hold it, without it."""
        slopes = np.empty(X.shape)
        for i, holding in enumerate(members.T):
            partners = members[holding]
            partners[:, i] = False
            slopes[:, i] = self.scores(X, partners, masses[holding])
        return slopes

    def name(self, coalition: Sequence[Hashable]) -> str:
        return "·".join(map(criterion_name, coalition))


MINIMA = Minima()
PRODUCTS = Products()
TERMS: dict[str, Terms] = {"min": MINIMA, "product": PRODUCTS}


def _as_lists(members: Bools) -> tuple[Integers, Integers]:
    """Term t holds `criteria[starts[t]:starts[t + 1]]`."""
    starts = np.r_[0, np.cumsum(members.sum(axis=1))]
    return starts, np.nonzero(members)[1].copy()


@compiled()
def _slopes_of_minima(X: Floats, starts: Integers, criteria: Integers, masses: Floats) -> Floats:
    slopes = np.zeros(X.shape)
    for row in range(len(X)):
        for term in range(len(masses)):
            least = np.inf
            ties = 1
            for k in range(starts[term], starts[term + 1]):
                value = X[row, criteria[k]]
                ties = 1 if value < least else ties + (value == least)
                least = min(least, value)
            for k in range(starts[term], starts[term + 1]):
                if X[row, criteria[k]] == least:
                    slopes[row, criteria[k]] += masses[term] / ties
    return slopes


@compiled()
def _minima(by_criterion: Floats, members: Bools) -> Floats:
    n, p = by_criterion.shape
    result = np.empty((len(members), p))
    for term in range(len(members)):
        least = result[term]
        least[:] = np.inf
        for i in range(n):
            if members[term, i]:
                column = by_criterion[i]
                for row in range(p):
                    # Adding zero stops the compiler from using masked stores, which are far slower.
                    least[row] = (column[row] if column[row] < least[row] else least[row]) + 0.0
    return result


@compiled()
def _products(by_criterion: Floats, members: Bools) -> Floats:
    n, p = by_criterion.shape
    result = np.ones((len(members), p))
    for term in range(len(members)):
        product = result[term]
        for i in range(n):
            if members[term, i]:
                column = by_criterion[i]
                for row in range(p):
                    product[row] *= column[row]
    return result
