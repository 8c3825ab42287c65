"""Lists of coalitions, each of which stands for the minimum of its criteria or for their maximum.

`members[t, i]` is 0 if criterion i is not in coalition t, and else the coalition's *sign*: 1 (or True) for
a minimum, and −1 for a maximum, since max(x) = −min(−x). A single criterion counts as a minimum.
A coalition's mask has bit i set if it holds criterion i, and has the same sign.
"""

from functools import cached_property
from itertools import combinations
from math import comb
from typing import Self

import numpy as np

from aggfit.choquet.capacity.chain import MAX_CRITERIA
from aggfit.choquet.capacity.transforms import subset_sum
from aggfit.core.arrays import Bools, Floats, Integers, Members
from aggfit.core.cost import require_memory

MIN = 1
MAX = -1

_BLOCK_VALUES = 1 << 21
"""How many entries of explicit columns are made at a time."""
# Rough times, in units of one addition of a transform.
_TIME_PER_ENTRY = 5
_TIME_PER_SORTED_VALUE = 250
_TIME_PER_READ_VALUE = 40

_Index = slice | Bools | Integers


class Coalitions:
    """A list of coalitions, as members or as masks, each made when first needed.

    Given neither, it takes no memory: it is all 2ⁿ − 1 of the first of `signs` in binary order, and then
    those of the second that have several criteria.
    """

    def __init__(
        self,
        n: int,
        members: Members | None = None,
        masks: Integers | None = None,
        signs: tuple[int, ...] = (MIN,),
    ) -> None:
        self.n = n
        self._members = members
        self._masks = masks
        self._signs = signs
        self.complete = members is None and masks is None

    @classmethod
    def up_to(cls, n: int, order: int | None, signs: tuple[int, ...] = (MIN,)) -> Self:
        """All coalitions of at most `order` criteria. The single ones come first, unless that is all."""
        if order is None or order >= n:
            return cls(n, signs=signs)
        count = count_coalitions(n, order, signs)
        purpose = f"Listing the coalitions of up to {order} of {n} criteria"
        require_memory(count * (2 * n + 150), purpose, 'Lower max_order, or use method="search".')
        by_size: list[Members] = [np.eye(n, dtype=bool)]
        for size in range(2, order + 1):
            chosen = np.array(list(combinations(range(n), size)))
            members = np.zeros((len(chosen), n), dtype=bool)
            np.put_along_axis(members, chosen, True, axis=1)
            by_size += [signed(members, sign) for sign in signs]
        return cls(n, np.concatenate(by_size))

    def __len__(self) -> int:
        listed = self._masks if self._members is None else self._members
        return count_coalitions(self.n, None, self._signs) if listed is None else len(listed)

    @cached_property
    def members(self) -> Members:
        return members_of(self.masks, self.n) if self._members is None else self._members

    @cached_property
    def masks(self) -> Integers:
        if self._members is not None:
            return masks_of(self._members)
        return self._masks_at(np.arange(len(self))) if self._masks is None else self._masks

    def take(self, indices: Integers) -> Self:
        if self._members is not None:
            return type(self)(self.n, self._members[indices])
        return type(self)(self.n, masks=self._masks_at(indices) if self.complete else self.masks[indices])

    def _masks_at(self, indices: Integers) -> Integers:
        """Of the complete list."""
        masks = indices + 1
        if self._signs == (MIN,):
            return masks
        is_second = masks >= 2**self.n
        rank = masks[is_second] - 2**self.n
        larger_before_each_single = 2 ** np.arange(self.n) - 1 - np.arange(self.n)
        masks[is_second] = rank + 1 + np.searchsorted(larger_before_each_single, rank, side="right")
        signs = np.where(is_second, self._signs[-1], self._signs[0])
        return np.where(masks & (masks - 1), signs * masks, masks)

    @cached_property
    def _parts(self) -> dict[int, tuple[_Index, _Index]]:
        """For each sign that the list has: its coalitions' places in the list, and in a table of 2ⁿ."""
        if not self.complete:
            places = {MIN: self.masks > 0, MAX: self.masks < 0}
            if not places[MAX].any():
                return {MIN: (slice(None), self.masks)}
            return {sign: (part, np.abs(self.masks[part])) for sign, part in places.items()}
        parts: dict[int, tuple[_Index, _Index]] = {self._signs[0]: (slice(2**self.n - 1), slice(1, None))}
        for sign in self._signs[1:]:
            has_several = np.ones(2**self.n, dtype=bool)
            has_several[np.r_[0, 1 << np.arange(self.n)]] = False
            parts[sign] = (slice(2**self.n - 1, None), has_several)
        return parts

    @property
    def signs(self) -> list[int]:
        return list(self._parts)

    def to_tables(self, values: Floats) -> dict[int, Floats]:
        """For each sign a new table of 2ⁿ values, zero off this list."""
        tables = {sign: np.zeros(2**self.n) for sign in self._parts}
        for sign, (places, cells) in self._parts.items():
            tables[sign][cells] = values[places]
        return tables

    def from_tables(self, tables: dict[int, Floats]) -> Floats:
        if len(self._parts) == 1:  # a view, where it can be
            ((sign, (_, cells)),) = self._parts.items()
            return tables[sign][cells]
        values = np.empty(len(self))
        for sign, (places, cells) in self._parts.items():
            values[places] = tables[sign][cells]
        return values

    def sum_over_members(self, per_criterion: Floats) -> Floats:
        """Σ_{i∈A} per_criterion[i], for each coalition A."""
        if not self.complete:
            return np.einsum("ti,i->t", np.abs(self.members), per_criterion)
        table = np.zeros(2**self.n)
        table[1 << np.arange(self.n)] = per_criterion
        return self.from_tables(dict.fromkeys(self._signs, subset_sum(table)))

    @cached_property
    def is_singleton(self) -> Bools:
        return self.sum_over_members(np.ones(self.n)) == 1

    @property
    def is_maximum(self) -> Bools:
        if not self.complete:
            return is_maximum(self.members)
        tables = {sign: np.broadcast_to(float(sign), 2**self.n) for sign in self._signs}
        return (self.from_tables(tables) == MAX) & ~self.is_singleton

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


def count_coalitions(n: int, order: int | None, signs: tuple[int, ...] = (MIN,)) -> int:
    """How many coalitions have from 1 to `order` of n criteria."""
    if order is None or order >= n:
        return n + len(signs) * (2**n - 1 - n)
    return n + len(signs) * sum(comb(n, size) for size in range(2, order + 1))


def sizes_of(members: Members) -> Integers:
    return np.count_nonzero(members, axis=1)


def is_maximum(members: Members) -> Bools:
    return np.zeros(len(members), dtype=bool) if members.dtype == bool else members.min(axis=1, initial=0) < 0


def signed(members: Members, signs: int | Integers) -> Members:
    """The same sets of criteria with these signs, one for all or one for each. Without maxima, booleans."""
    holds = members != 0
    to_negate = (np.asarray(signs) == MAX) & (sizes_of(holds) > 1)
    return np.where(to_negate[:, None], -holds.view(np.int8), holds) if to_negate.any() else holds


def members_of(masks: Integers, n: int) -> Members:
    as_bytes = np.abs(masks).astype("<i8", copy=False).view(np.uint8).reshape(-1, 8)
    members = np.unpackbits(as_bytes, axis=1, count=n, bitorder="little").view(bool)
    return signed(members, np.sign(masks)) if masks.min(initial=0) < 0 else members


def masks_of(members: Members) -> Integers:
    as_bytes = np.zeros((len(members), 8), dtype=np.uint8)
    packed = np.packbits(members, axis=1, bitorder="little")
    as_bytes[:, : packed.shape[1]] = packed
    masks = as_bytes.view("<i8").ravel()
    return np.negative(masks, out=masks, where=is_maximum(members))


def keys_of(members: Members) -> np.ndarray:
    """A value for each coalition, by which NumPy can sort and match them at any n."""
    packed = np.c_[np.packbits(members, axis=1), is_maximum(members)]
    return np.ascontiguousarray(packed).view(f"S{packed.shape[1]}").ravel()


def blocks(n_terms: int, n_rows: int) -> list[slice]:
    """Split terms so that the explicit columns of each part take little memory."""
    step = max(1, _BLOCK_VALUES // max(n_rows, 1))
    return [slice(start, start + step) for start in range(0, n_terms, step)]
