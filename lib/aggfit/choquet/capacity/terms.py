"""The terms of a model: what a coalition's mass multiplies.

A model scores x by Σ_A m_A · φ_A(x), which is Herin's Eq. (7). Her φ_A is a minimum.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from aggfit.choquet.capacity.chain import MAX_CRITERIA, Chains
from aggfit.choquet.capacity.coalitions import MAX, MIN, Coalitions, blocks, is_maximum, sizes_of
from aggfit.choquet.capacity.transforms import subset_sum
from aggfit.core.arrays import Floats, Integers, Members
from aggfit.core.compiled import compiled

_MOST_ROWS_THAT_COUNT = 1000
"""Many rows must not make a sparse model of many criteria allocate a table of 2ⁿ values."""


class Terms(ABC):
    """One kind of term. coalitions.py says what `members` holds."""

    signs: ClassVar[tuple[int, ...]] = (MIN,)
    """Those with which a learner is offered each coalition."""
    operator: ClassVar[type[Chains] | None] = None
    """Products with the columns of all 2ⁿ coalitions, without those columns, if there is such a way."""
    max_criteria: ClassVar[int]
    """The most criteria for which a learner may give every coalition a mass."""
    any_scale: ClassVar[bool]
    """Whether shifting and stretching all criteria alike does just that to each term."""

    @abstractmethod
    def columns(self, X: Floats, members: Members) -> Floats:
        """φ(X), with a row for each alternative and a column for each coalition."""

    @abstractmethod
    def slopes(self, X: Floats, members: Members, masses: Floats) -> Floats:
        """The derivative of each row's score in each criterion."""

    def differences(self, first: Floats, second: Floats, members: Members) -> Floats:
        """φ(first) − φ(second)."""
        matrix = self.columns(first, members)
        if second.any():
            matrix -= self.columns(second, members)
        return matrix

    def scores(self, X: Floats, members: Members, masses: Floats) -> Floats:
        """⟨m, φ(x)⟩ for each row x."""
        coalitions = Coalitions(X.shape[1], members)
        total = np.zeros(len(X))
        if self.operator and coalitions.favours_table(min(len(X), _MOST_ROWS_THAT_COUNT)):
            for sign, table in coalitions.to_tables(masses).items():
                total += self.operator(X, np.zeros_like(X), sign).read(subset_sum(table))
            return total
        for part in blocks(len(masses), len(X)):
            total += self.columns(X, members[part]) @ masses[part]
        return total


class Extrema(Terms):
    """φ_A(x) = min_{i∈A} x_i, as in Herin's Eq. (4), or max_{i∈A} x_i. Any sum of them is a Choquet integral.

    A minimum says that all of A must be good, and a maximum that any one will do.
    """

    signs: ClassVar[tuple[int, ...]] = (MIN, MAX)
    operator = Chains
    max_criteria = MAX_CRITERIA
    any_scale = True

    def columns(self, X: Floats, members: Members) -> Floats:
        by_criterion = np.array(X.T, dtype=float, order="C")
        return _extrema(by_criterion, np.ascontiguousarray(members).view(np.int8)).T

    def slopes(self, X: Floats, members: Members, masses: Floats) -> Floats:
        """A term's mass goes to the criterion that gives its value. Those that tie share it."""
        return _slopes_of_extrema(np.ascontiguousarray(X), *_as_lists(members), np.ascontiguousarray(masses))


class Minima(Extrema):
    signs = (MIN,)


class Maxima(Extrema):
    signs = (MAX,)


class Products(Terms):
    """φ_A(x) = Π_{i∈A} x_i, for x in [0, 1]: the multilinear model of Herin's conclusion.

    It agrees with the Choquet integral at the cube's corners, so it has the same indices and monotonicity.
    """

    max_criteria = 14  # with no operator, every step works on all 16,383 columns
    any_scale = False

    def columns(self, X: Floats, members: Members) -> Floats:
        by_criterion = np.array(X.T, dtype=float, order="C")
        return _products(by_criterion, np.ascontiguousarray(members)).T

    def slopes(self, X: Floats, members: Members, masses: Floats) -> Floats:
        """The score is linear in each criterion: its slope is the terms that hold it, without it."""
        slopes = np.empty(X.shape)
        for i, holding in enumerate(members.T != 0):
            partners = members[holding]
            partners[:, i] = False
            slopes[:, i] = self.scores(X, partners, masses[holding])
        return slopes


MINIMA = Minima()
PRODUCTS = Products()
TERMS: dict[str, Terms] = {"min": MINIMA, "max": Maxima(), "both": Extrema(), "product": PRODUCTS}


def _as_lists(members: Members) -> tuple[Integers, Integers, Floats]:
    """Term t holds `criteria[starts[t]:starts[t + 1]]`, and has `signs[t]`."""
    starts = np.r_[0, np.cumsum(sizes_of(members))]
    return starts, np.nonzero(members)[1].copy(), np.where(is_maximum(members), -1.0, 1.0)


@compiled()
def _slopes_of_extrema(
    X: Floats, starts: Integers, criteria: Integers, signs: Floats, masses: Floats
) -> Floats:
    slopes = np.zeros(X.shape)
    for row in range(len(X)):
        for term in range(len(masses)):
            least = np.inf
            ties = 1
            for k in range(starts[term], starts[term + 1]):
                value = signs[term] * X[row, criteria[k]]
                ties = 1 if value < least else ties + (value == least)
                least = min(least, value)
            for k in range(starts[term], starts[term + 1]):
                if signs[term] * X[row, criteria[k]] == least:
                    slopes[row, criteria[k]] += masses[term] / ties
    return slopes


@compiled()
def _extrema(by_criterion: Floats, members: Members) -> Floats:
    """sign · min(sign · x)"""
    n, p = by_criterion.shape
    result = np.empty((len(members), p))
    for term in range(len(members)):
        least = result[term]
        least[:] = np.inf
        sign = 1.0
        for i in range(n):
            if members[term, i]:
                sign = float(members[term, i])
                column = by_criterion[i]
                for row in range(p):
                    value = sign * column[row]
                    # Adding zero stops the compiler from using masked stores, which are far slower.
                    least[row] = (value if value < least[row] else least[row]) + 0.0
        if sign < 0:
            least *= -1
    return result


@compiled()
def _products(by_criterion: Floats, members: Members) -> Floats:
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
