"""Sums over subsets and supersets, in place, on tables of 2ⁿ values indexed by bit mask."""

import numpy as np

from aggfit.core.arrays import Floats, Integers
from aggfit.core.compiled import compiled
from aggfit.core.cost import require_memory

_CACHED_VALUES = 1 << 14  # a block this small is finished while it sits in the processor's cache


def require_tables(n: int, count: int) -> None:
    require_memory(
        count * 8 * 2**n,
        f"Working on all 2^{n} coalitions of {n} criteria",
        'Use fewer criteria, a small max_order, or method="search".',
    )


def subset_sum(table: Floats) -> Floats:
    """ζ: replace table[A] by the sum of table[B] over all B ⊆ A. Masses to a capacity: Eq. (6)."""
    sum_side_by_side(table, 1, False)
    return table


def superset_sum(table: Floats) -> Floats:
    """The transpose of ζ: replace table[A] by the sum of table[B] over all B ⊇ A."""
    sum_side_by_side(table, 1, True)
    return table


def mobius(table: Floats) -> Floats:
    """The inverse of ζ. A capacity to masses: Eq. (5)."""
    for bit in range(len(table).bit_length() - 1):
        halves = table.reshape(-1, 2, 1 << bit)
        halves[:, 1] -= halves[:, 0]
    return table


@compiled()
def sum_side_by_side(tables: Floats, width: int, downward: bool) -> None:
    """`subset_sum`, or if `downward` `superset_sum`, of `width` tables whose entries alternate."""
    block = min(len(tables), _CACHED_VALUES)
    for start in range(0, len(tables), block):
        _sum_bits_from(width, tables[start : start + block], downward)
    _sum_bits_from(block, tables, downward)


@compiled()
def _sum_bits_from(stride: int, table: Floats, downward: bool) -> None:
    """Two bits at a time, which halves the passes over the table."""
    while 4 * stride <= len(table):
        step = -stride if downward else stride
        for first in range(3 * stride * downward, len(table), 4 * stride):
            # Unsigned indices spare the test for a negative one, which would keep the loop from vectorising.
            a, b = np.uint64(first), np.uint64(first + step)
            c, d = np.uint64(first + 2 * step), np.uint64(first + 3 * step)
            for i in range(np.uint64(stride)):
                w, x, y, z = table[a + i], table[b + i], table[c + i], table[d + i]
                table[b + i], table[c + i], table[d + i] = x + w, y + w, (z + y) + (x + w)
        stride *= 4
    for low in range(len(table) - stride):  # the last bit, if one is left
        table[low + stride * (not downward)] += table[low + stride * downward]


@compiled()
def local_minima(table: Floats, below: float) -> Integers:
    """The sets under `below` that no one added or removed criterion lowers. A tie goes to the smaller set."""
    found = []
    for mask in range(len(table)):
        value = table[mask]
        if value >= below:
            continue
        bit = 1
        while bit < len(table) and (value < table[mask ^ bit] if mask & bit else value <= table[mask ^ bit]):
            bit <<= 1
        if bit >= len(table):
            found.append(mask)
    return np.array(found, dtype=np.int64)
