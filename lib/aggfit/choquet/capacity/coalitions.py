"""Lists of coalitions, and the minima and integrals over them."""

from functools import cached_property
from itertools import combinations
from math import comb
from typing import Self

import numpy as np
from numba import njit

from aggfit.choquet.capacity.chain import MAX_CRITERIA, Chains
from aggfit.choquet.capacity.transforms import subset_sum
from aggfit.core.arrays import Bools, Floats, Integers
from aggfit.core.memory import require_memory

_BLOCK_VALUES = 1 << 21


class Coalitions:
    """A list of coalitions, as rows of booleans or as bit masks, each made when first needed.

    Given neither, it is all 2ⁿ − 1 in binary order, and takes no memory.
    """

    def __init__(self, n: int, members: Bools | None = None, masks: Integers | None = None) -> None:
        self.n, self._members, self._masks = n, members, masks
        self.complete = members is None and masks is None

    @classmethod
    def up_to(cls, n: int, order: int | None) -> Self:
        """All coalitions of at most `order` criteria."""
        if order is None or order >= n:
            return cls(n)
        count = sum(comb(n, size) for size in range(1, order + 1))
        purpose = f"Listing the coalitions of up to {order} of {n} criteria"
        require_memory(count * (2 * n + 150), purpose, 'Lower max_order, or use method="search".')
        blocks = []
        for size in range(1, order + 1):
            chosen = np.array(list(combinations(range(n), size)))
            blocks.append(np.zeros((len(chosen), n), dtype=bool))
            np.put_along_axis(blocks[-1], chosen, True, axis=1)
        return cls(n, np.concatenate(blocks))

    def __len__(self) -> int:
        return self.count

    @property
    def count(self) -> int:
        """The length, even where it is too large for `len`."""
        listed = self._masks if self._members is None else self._members
        return 2**self.n - 1 if listed is None else len(listed)

    @cached_property
    def members(self) -> Bools:
        return members_of(self.masks, self.n) if self._members is None else self._members

    @cached_property
    def masks(self) -> Integers:
        if self._members is not None:
            return masks_of(self._members)
        return np.arange(1, 2**self.n) if self._masks is None else self._masks

    def take(self, indices: Integers) -> Self:
        if self._members is not None:
            return type(self)(self.n, self._members[indices])
        return type(self)(self.n, masks=indices + 1 if self.complete else self.masks[indices])

    def to_table(self, values: Floats) -> Floats:
        """A new table of 2ⁿ values, zero off this list."""
        table = np.zeros(2**self.n)
        table[slice(1, None) if self.complete else self.masks] = values
        return table

    def from_table(self, table: Floats) -> Floats:
        return table[1:] if self.complete else table[self.masks]

    def sum_over_members(self, per_criterion: Floats) -> Floats:
        """Σ_{i∈A} per_criterion[i], for each coalition A."""
        if not self.complete:
            return np.einsum("ti,i->t", self.members, per_criterion)
        table = np.zeros(2**self.n)
        table[1 << np.arange(self.n)] = per_criterion
        return subset_sum(table)[1:]

    @cached_property
    def is_singleton(self) -> Bools:
        return self.sum_over_members(np.ones(self.n)) == 1

    def favours_table(self, n_rows: int) -> bool:
        """Whether a transform of 2ⁿ values beats explicit columns, in time or in memory."""
        if self.n > MAX_CRITERIA:
            return False
        entries = n_rows * len(self)
        is_slower = 5 * entries > self.n * (2**self.n + 250 * n_rows)
        return is_slower or 2 * entries > max(2**self.n, 10 * _BLOCK_VALUES)


def members_of(masks: Integers, n: int) -> Bools:
    as_bytes = np.ascontiguousarray(masks, dtype="<i8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(as_bytes, axis=1, count=n, bitorder="little").view(bool)


def masks_of(members: Bools) -> Integers:
    as_bytes = np.zeros((len(members), 8), dtype=np.uint8)
    as_bytes[:, : -(-members.shape[1] // 8)] = np.packbits(members, axis=1, bitorder="little")
    return as_bytes.view("<i8").ravel()


def minima(X: Floats, members: Bools) -> Floats:
    """φ(X): each row's minimum over each coalition."""
    return _minima(np.array(X.T, dtype=float, order="C"), np.ascontiguousarray(members)).T


def blocks(n_terms: int, n_rows: int) -> list[slice]:
    """Split terms so that the explicit columns of each part take little memory."""
    step = max(1, _BLOCK_VALUES // max(n_rows, 1))
    return [slice(start, start + step) for start in range(0, n_terms, step)]


def integrate(X: Floats, members: Bools, masses: Floats) -> Floats:
    """The Choquet integral of each row."""
    coalitions = Coalitions(X.shape[1], members)
    # Many rows must not make a sparse model of many criteria allocate a huge table.
    if coalitions.favours_table(min(len(X), 1000)):
        return Chains(X, np.zeros_like(X)).read(subset_sum(coalitions.to_table(masses)))
    parts = (minima(X, members[part]) @ masses[part] for part in blocks(len(masses), len(X)))
    return sum(parts, np.zeros(len(X)))


@njit(cache=True, nogil=True)
def _minima(columns: Floats, members: Bools) -> Floats:
    n, p = columns.shape
    result = np.empty((len(members), p))
    for term in range(len(members)):
        least = result[term]
        least[:] = np.inf
        for i in range(n):
            if members[term, i]:
                column = columns[i]
                for row in range(p):
                    # Adding zero stops the compiler from using masked stores, which are far slower.
                    least[row] = (column[row] if column[row] < least[row] else least[row]) + 0.0
    return result
