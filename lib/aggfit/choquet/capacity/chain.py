"""The chain operator: products with Herin's p × 2ⁿ matrix P, without the matrix.

Sort x, let δ_k be its k-th increment and X_k the criteria from the k-th smallest on. Then
min_{i∈A} x_i = Σ_k δ_k [A ⊆ X_k], which is Herin's Eq. (2). So a row of P is at most 2n
signed terms (set, weight). Maxima are the minima of −x, negated.
"""

import numpy as np
from scipy import sparse

from aggfit.choquet.capacity.transforms import sum_side_by_side
from aggfit.core.arrays import Floats, Integers
from aggfit.core.compiled import compiled

MAX_CRITERIA = 30  # sets are 32-bit masks
_WIDTH = 16
"""So many tables are transformed side by side, which suits vector instructions."""


class Chains:
    """The terms of the rows first − second: a sparse matrix T with P = T ζ."""

    def __init__(self, first: Floats, second: Floats, sign: int = 1) -> None:
        """A `sign` of −1 gives the P of maxima."""
        if sign < 0:
            first, second = -second, -first
        starts, sets, weights = _terms(np.ascontiguousarray(first), np.ascontiguousarray(second))
        self._terms = sparse.csr_array((weights, sets, starts), shape=(len(first), 1 << first.shape[1]))

    def terms_per_row(self, rows: Integers) -> float:
        return float(np.diff(self._terms.indptr)[rows].mean())

    def read(self, capacity: Floats) -> Floats:
        """P m, given the table ζ(m)."""
        return self._terms @ capacity

    def scatter(self, multipliers: Floats) -> Floats:
        """The table whose superset sums are Pᵀα."""
        return self._terms.T @ multipliers

    def gram(self, summed: Floats, rows: Integers, known: int) -> Floats:
        """P[rows[known:]] diag(d) P[rows]ᵀ up to the diagonal, given the table ζ(d)."""
        return _gram(*self._as_lists(rows), summed, known)

    def gram_by_transforms(self, d: Floats, rows: Integers, known: int) -> Floats:
        """The same, given the table d. Each row takes two transforms, which is quicker for few criteria."""
        return _gram_by_transforms(*self._as_lists(rows), d, known)

    def _as_lists(self, rows: Integers) -> tuple[Integers, Integers, Floats]:
        """Row i has the sets and weights from `starts[i]` to `starts[i + 1]`."""
        terms = self._terms[rows]
        return terms.indptr.astype(np.int64), terms.indices.astype(np.uint32), terms.data


@compiled()
def _terms(first: Floats, second: Floats) -> tuple[Integers, Integers, Floats]:
    p, n = first.shape
    starts = np.zeros(p + 1, np.int32)
    sets = np.empty(2 * n * p, np.int32)
    weights = np.empty(2 * n * p)
    order = np.empty(n, np.int64)
    size = 0
    for row in range(p):
        # Both chains start at the set of all criteria, so those two terms are one.
        sets[size] = (1 << n) - 1
        weights[size] = first[row].min() - second[row].min()
        size += weights[size] != 0  # a term of weight zero is overwritten
        for x, sign in ((first[row], 1.0), (second[row], -1.0)):
            for i in range(n):  # insertion sort: argsort would allocate on every row
                k = i
                while k and x[order[k - 1]] > x[i]:
                    order[k] = order[k - 1]
                    k -= 1
                order[k] = i
            remaining = (1 << n) - 1
            for k in range(1, n):
                remaining ^= 1 << order[k - 1]
                sets[size] = remaining
                weights[size] = sign * (x[order[k]] - x[order[k - 1]])
                size += weights[size] != 0
        starts[row + 1] = size
    return starts, sets[:size], weights[:size]


@compiled(fastmath={"contract"})
def _gram(starts: Integers, sets: Integers, weights: Floats, summed: Floats, known: int) -> Floats:
    """K_ij = Σ_k Σ_l w_ik w_jl D[S_ik & S_jl]."""
    p = len(starts) - 1
    gram = np.zeros((p - known, p))
    partial = np.empty(len(sets))
    for i in range(known, p):
        end = starts[i + 1]
        partial[:end] = 0
        # Two of row i's sets meet all other sets in one sweep. Their subsets stay in cache meanwhile.
        for k in range(starts[i], end, 2):
            a = sets[k]
            b = sets[min(k + 1, end - 1)]
            weight_a = weights[k]
            weight_b = weights[k + 1] if k + 1 < end else 0.0
            for term in range(end):
                other = sets[term]
                partial[term] += weight_a * summed[a & other] + weight_b * summed[b & other]
        for j in range(i + 1):
            total = 0.0
            for term in range(starts[j], starts[j + 1]):
                total += weights[np.uint64(term)] * partial[np.uint64(term)]
            gram[i - known, j] = total
    return gram


@compiled(fastmath={"contract"})
def _gram_by_transforms(starts: Integers, sets: Integers, weights: Floats, d: Floats, known: int) -> Floats:
    """Column i of K is T ζ (d ∘ ζᵀ T_i)."""
    p = len(starts) - 1
    gram = np.zeros((p - known, p))
    tables = np.empty(len(d) * _WIDTH)
    by_set = tables.reshape(len(d), _WIDTH)
    totals = np.empty(_WIDTH)
    for first in range(known, p, _WIDTH):
        last = min(first + _WIDTH, p)
        tables[:] = 0
        for i in range(first, last):
            for term in range(starts[i], starts[i + 1]):
                by_set[sets[term], i - first] += weights[term]
        sum_side_by_side(tables, _WIDTH, True)
        for coalition in range(len(d)):
            _scale(by_set[coalition], d[coalition])
        sum_side_by_side(tables, _WIDTH, False)

        for j in range(last):
            totals[:] = 0
            for term in range(starts[j], starts[j + 1]):
                _add(totals, weights[term], by_set[sets[term]])
            for i in range(first, last):
                gram[i - known, j] = totals[i - first]
    return gram


@compiled(part_of_a_loop=True)
def _scale(values: Floats, factor: float) -> None:
    for k in range(len(values)):
        values[k] *= factor


@compiled(part_of_a_loop=True, fastmath={"contract"})
def _add(totals: Floats, factor: float, values: Floats) -> None:
    for k in range(len(totals)):
        totals[k] += factor * values[k]
