"""Herin's matrix P for some rows and coalitions, reached by whichever route is cheaper."""

from functools import cached_property

import numpy as np
from scipy.linalg.blas import dsyrk

from aggfit.choquet.capacity.chain import Chains
from aggfit.choquet.capacity.coalitions import Coalitions, blocks, integrate, minima
from aggfit.choquet.capacity.transforms import subset_sum, superset_sum
from aggfit.choquet.learners.problem import Examples
from aggfit.core.arrays import Bools, Floats, Integers
from aggfit.core.memory import require_memory


def columns(rows: Examples, members: Bools) -> Floats:
    """P itself: φ(first) − φ(second)."""
    matrix = minima(rows.first, members)
    if rows.second.any():
        matrix -= minima(rows.second, members)
    return matrix


def gaps_of(rows: Examples, members: Bools, masses: Floats) -> Floats:
    """P m for a fitted model. Both sides go together, so that a dense model builds its table once."""
    first, second = np.split(integrate(np.r_[rows.first, rows.second], members, masses), 2)
    return first - second


class Design:
    """Products with P: through tables of 2ⁿ values while coalitions are many, else with explicit columns."""

    def __init__(self, rows: Examples, coalitions: Coalitions) -> None:
        self.rows, self.coalitions = rows, coalitions
        self._tabled = coalitions.favours_table(len(rows))

    def gaps(self, masses: Floats) -> Floats:
        """P m"""
        if self._tabled:
            return self._chains.read(subset_sum(self.coalitions.to_table(masses)))
        return self._matrix @ masses

    def pull(self, multipliers: Floats) -> Floats:
        """Pᵀα"""
        if self._tabled:
            return self.coalitions.from_table(superset_sum(self._chains.scatter(multipliers)))
        return multipliers @ self._matrix

    def columns(self, chosen: Integers, part: slice = slice(None)) -> Floats:
        """A copy of P[chosen, part]."""
        if self._tabled:
            return columns(self.rows.take(chosen), self.coalitions.members[part])
        return self._matrix.T[part].take(chosen, axis=1).T

    def gram(self, scale: Floats, chosen: Integers, known: int) -> Floats:
        """P[chosen[known:]] diag(scale²) P[chosen]ᵀ. Entries above the whole's diagonal are undefined."""
        if self._tabled and self._chain_gram_is_cheaper(chosen, known):
            table = self.coalitions.to_table(scale)
            return self._chains.gram(subset_sum(np.square(table, out=table)), chosen, known)
        gram = np.zeros((len(chosen) - known, len(chosen)))
        for part in blocks(len(scale), len(chosen)):
            scaled = self.columns(chosen, part)
            scaled *= scale[part]
            gram += scaled[known:] @ scaled.T if known else dsyrk(1.0, scaled).T
        return gram

    def _chain_gram_is_cheaper(self, chosen: Integers, known: int) -> bool:
        """Compares rough nanoseconds per chosen row."""
        new, n = len(chosen) - known, self.rows.n
        explicit = len(self.coalitions) * (0.04 * new + 0.3 * n)
        return 0.5 * new * self._chains.terms_per_row(chosen) ** 2 + 0.2 * n * 2**n / len(chosen) < explicit

    @cached_property
    def _chains(self) -> Chains:
        return Chains(self.rows.first, self.rows.second)

    @cached_property
    def _matrix(self) -> Floats:
        purpose = f"A table of {len(self.rows):,} examples by {len(self.coalitions):,} coalitions"
        advice = 'Lower max_order, or use method="search".'
        require_memory(24 * len(self.rows) * len(self.coalitions), purpose, advice)
        return columns(self.rows, self.coalitions.members)
