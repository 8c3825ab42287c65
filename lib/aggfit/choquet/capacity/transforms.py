"""Sums over subsets and supersets, in place, on tables of 2ⁿ values indexed by bit mask."""

import numpy as np

from aggfit.core.arrays import Floats, Integers
from aggfit.core.compiled import compiled
from aggfit.core.memory import require_memory

_CACHED_VALUES = 1 << 12  # a block this small is finished while it sits in the fastest cache


def require_tables(n: int, count: int) -> None:
    require_memory(
        count * 8 * 2**n,
        f"Working on all 2^{n} coalitions of {n} criteria",
        'Use fewer criteria, a small max_order, or method="search".',
    )


def subset_sum(table: Floats) -> Floats:
    """ζ: replace table[A] by the sum of table[B] over all B ⊆ A. Masses to a capacity: Eq. (6)."""
    _sum_along_bits(table, False)
    return table


def superset_sum(table: Floats) -> Floats:
    """The transpose of ζ: replace table[A] by the sum of table[B] over all B ⊇ A."""
    _sum_along_bits(table, True)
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
    stride = width
    while stride < len(tables):
        stride = _sum_bits(tables, stride, downward)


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


@compiled()
def _sum_along_bits(table: Floats, downward: bool) -> None:
    block = min(len(table), _CACHED_VALUES)
    for end in range(block, len(table) + 1, block):
        part = table[end - block : end]
        stride = 1
        if block >= 64:
            _sum_low_bits(part, downward)
            stride = 64
        while stride < block:
            stride = _sum_bits(part, stride, downward)
        # Join finished neighbours at once, while they are still in a slower cache.
        while stride < len(table) and end % min(4 * stride, len(table)) == 0:
            stride = _sum_bits(table[end - min(4 * stride, len(table)) : end], stride, downward)


@compiled()
def _sum_bits(table: Floats, stride: int, downward: bool) -> int:
    """Sum along the bit at `stride` and, if there is one, the next. Returns the stride after them."""
    if 2 * stride == len(table):
        source = table[stride:] if downward else table[:stride]
        sink = table[:stride] if downward else table[stride:]
        for i in range(stride):
            sink[i] += source[i]
        return 2 * stride
    for start in range(0, len(table), 4 * stride):
        a = table[start : start + stride]
        b = table[start + stride : start + 2 * stride]
        c = table[start + 2 * stride : start + 3 * stride]
        d = table[start + 3 * stride : start + 4 * stride]
        if downward:
            _sum_quarters(d, c, b, a)
        else:
            _sum_quarters(a, b, c, d)
    return 4 * stride


@compiled()
def _sum_quarters(a: Floats, b: Floats, c: Floats, d: Floats) -> None:
    for i in range(len(a)):
        w, x, y, z = a[i], b[i], c[i], d[i]  # all loads before any store, or the loop is not vectorised
        b[i] = x + w
        c[i] = y + w
        d[i] = (z + y) + (x + w)


@compiled()
def _sum_low_bits(table: Floats, downward: bool) -> None:
    """The six lowest bits. Their runs are too short for vector loops, but unroll well."""
    for start in range(0, len(table), 64):
        if downward:
            _sum_run(table, start + 63, -1)
        else:
            _sum_run(table, start, 1)


@compiled(inline="always")
def _sum_run(table: Floats, start: int, direction: int) -> None:
    for i in range(16):
        _sum_four(table, start + direction * 4 * i, direction)
    for j in range(4):
        for i in range(4):
            _sum_four(table, start + direction * (16 * j + i), direction * 4)
    for i in range(16):
        _sum_four(table, start + direction * i, direction * 16)


@compiled(inline="always")
def _sum_four(table: Floats, start: int, step: int) -> None:
    # Unsigned indices spare the test for a negative one.
    a = np.uint64(start)
    b = np.uint64(start + step)
    c = np.uint64(start + 2 * step)
    d = np.uint64(start + 3 * step)
    w, x, y, z = table[a], table[b], table[c], table[d]
    table[b] = x + w
    table[c] = y + w
    table[d] = (z + y) + (x + w)
