"""Lists of coalitions. `members[t, i]` says that criterion i is in coalition t, as does bit i of its mask."""

from functools import cached_property
from itertools import combinations
from math import comb
from typing import Self

import numpy as np

from aggfit.choquet.capacity.chain import MAX_CRITERIA
from aggfit.choquet.capacity.transforms import subset_sum
from aggfit.core.arrays import Bools, Floats, Integers
from aggfit.core.memory import require_memory

_BLOCK_VALUES = 1 << 21
"""How many entries of explicit columns are made at a time."""
# Rough times, in units of one addition of a transform.
_TIME_PER_ENTRY = 5
_TIME_PER_SORTED_VALUE = 250
_TIME_PER_READ_VALUE = 40


class Coalitions:
    """A list of coalitions, as rows of booleans or as bit masks, each made when first needed.

    Given neither, it is all 2ⁿ − 1 in binary order, and takes no memory.
    """

    def __init__(self, n: int, members: Bools | None = None, masks: Integers | None = None) -> None:
        self.n = n
        self._members = members
        self._masks = masks
        self.complete = members is None and masks is None

    @classmethod
    def up_to(cls, n: int, order: int | None) -> Self:
        """All coalitions of at most `order` criteria."""
        if order is None or order >= n:
            return cls(n)
        count = count_coalitions(n, order)
        purpose = f"Listing the coalitions of up to {order} of {n} criteria"
        require_memory(count * (2 * n + 150), purpose, 'Lower max_order, or use method="search".')
        by_size = []
        for size in range(1, order + 1):
            chosen = np.array(list(combinations(range(n), size)))
            members = np.zeros((len(chosen), n), dtype=bool)
            np.put_along_axis(members, chosen, True, axis=1)
            by_size.append(members)
        return cls(n, np.concatenate(by_size))

    def __len__(self) -> int:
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

    def favours_table(self, n_rows: int, *, often: bool = False) -> bool:
        """Whether a transform of 2ⁿ values beats explicit columns, in time or in memory.

        If the rows are used `often`, the time to sort them hardly counts.
        """
        if self.n > MAX_CRITERIA:
            return False
        entries = n_rows * len(self)
        per_value = _TIME_PER_READ_VALUE if often else _TIME_PER_SORTED_VALUE
        table_time = self.n * (2**self.n + per_value * n_rows)
        columns_are_slower = _TIME_PER_ENTRY * entries > table_time
        columns_are_larger = 2 * entries > max(2**self.n, 10 * _BLOCK_VALUES)
        return columns_are_slower or columns_are_larger


def count_coalitions(n: int, order: int | None) -> int:
    """How many coalitions have from 1 to `order` of n criteria."""
    if order is None or order >= n:
        return 2**n - 1
    return sum(comb(n, size) for size in range(1, order + 1))


def members_of(masks: Integers, n: int) -> Bools:
    as_bytes = np.ascontiguousarray(masks, dtype="<i8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(as_bytes, axis=1, count=n, bitorder="little").view(bool)


def masks_of(members: Bools) -> Integers:
    as_bytes = np.zeros((len(members), 8), dtype=np.uint8)
    packed = np.packbits(members, axis=1, bitorder="little")
    as_bytes[:, : packed.shape[1]] = packed
    return as_bytes.view("<i8").ravel()


def blocks(n_terms: int, n_rows: int) -> list[slice]:
    """Split terms so that the explicit columns of each part take little memory."""
    step = max(1, _BLOCK_VALUES // max(n_rows, 1))
    return [slice(start, start + step) for start in range(0, n_terms, step)]
