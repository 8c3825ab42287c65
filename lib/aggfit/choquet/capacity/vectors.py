"""Other ways to write a capacity: as a flat vector, or in one kind of term."""

from itertools import accumulate, combinations
from math import comb
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from aggfit.choquet.capacity.coalitions import MAX, is_maximum, masks_of, members_of, signed, sizes_of
from aggfit.choquet.capacity.transforms import mobius, require_tables, subset_sum, superset_sum
from aggfit.core.arrays import Floats, Integers, Members
from aggfit.core.cost import require_memory
from aggfit.core.inputs import require_choice

# Capacities as the flat vectors of kappalab and pyfmtools.
#
# In binary order a coalition's place is its bit mask, the first criterion being the lowest bit.
# Cardinality order goes {}, {1}, {2}, {3}, {1,2}, {1,3}, {2,3}, {1,2,3}; in that order the Möbius
# vector of a k-additive capacity may stop after the coalitions of size k.


def read_vector(values: ArrayLike, kind: str, order: str, n: int | None) -> tuple[Members, Floats]:
    """The terms of a vector. Only a vector that stops early needs the number of criteria, n."""
    _check_layout(kind, order)
    vector = _checked_vector(values)
    if n is not None and (kind, order) == ("mobius", "cardinality"):
        lengths = list(accumulate(comb(n, size) for size in range(n)))
        if len(vector) in lengths[1:]:
            places = np.flatnonzero(vector)
            coalitions = _coalitions_up_to(n, lengths.index(len(vector)))
            members = np.zeros((len(places), n), dtype=bool)
            for row, place in zip(members, places, strict=True):
                row[list(coalitions[place])] = True
            return members, vector[places]

    n = len(vector).bit_length() - 1 if n is None else n
    if len(vector) != 2**n:
        raise ValueError(
            f"values has {len(vector)} entries, but n criteria need 2ⁿ, the empty set first. A k-additive "
            "vector may be shorter: give it with kind='mobius', order='cardinality' and its criteria."
        )
    if order == "cardinality":
        vector[_masks_by_cardinality(n)] = vector.copy()
    if kind == "capacity":
        # The transform adds and subtracts 2^|A| rounded values; below that error a mass is zero.
        noise = np.abs(vector) * 4 * np.finfo(float).eps
        subset_sum(noise)
        mobius(vector)
        vector[np.abs(vector) <= np.minimum(noise, 1e-10 * np.abs(vector).max())] = 0
    masks = np.flatnonzero(vector)
    return members_of(masks, n), vector[masks]


def write_vector(members: Members, masses: Floats, kind: str, order: str, max_order: int | None) -> Floats:
    _check_layout(kind, order)
    n = members.shape[1]
    if max_order is not None:
        if (kind, order) != ("mobius", "cardinality"):
            raise ValueError("max_order shortens only a vector with kind='mobius' and order='cardinality'.")
        largest = members.sum(axis=1).max(initial=1)
        if not isinstance(max_order, Integral) or max_order < largest:
            raise ValueError(f"max_order must be a whole number, at least {largest}, or terms would be lost.")
        if max_order < n:
            return _short_vector(members, masses, max_order)

    require_tables(n, 1 if order == "binary" else 5)
    vector = np.zeros(2**n)
    vector[masks_of(members)] = masses
    if kind == "capacity":
        subset_sum(vector)
    return vector if order == "binary" else vector[_masks_by_cardinality(n)]


def cardinality_order(members: Members) -> Integers:
    """The permutation that puts terms in cardinality order, with any maxima after all the minima."""
    return np.lexsort((*(~np.packbits(members, axis=1)).T[::-1], sizes_of(members), is_maximum(members)))


def _short_vector(members: Members, masses: Floats, max_order: int) -> Floats:
    n = members.shape[1]
    require_tables(sum(comb(n, size) for size in range(max_order + 1)).bit_length(), 10)
    by_coalition = {
        tuple(np.flatnonzero(row).tolist()): mass for row, mass in zip(members, masses, strict=True)
    }
    return np.array([by_coalition.get(coalition, 0.0) for coalition in _coalitions_up_to(n, max_order)])


def _masks_by_cardinality(n: int) -> Integers:
    return cardinality_order(members_of(np.arange(2**n), n))


def _coalitions_up_to(n: int, max_order: int) -> list[tuple[int, ...]]:
    return [coalition for size in range(max_order + 1) for coalition in combinations(range(n), size)]


def _check_layout(kind: str, order: str) -> None:
    require_choice("kind", kind, ("capacity", "mobius"))
    require_choice("order", order, ("binary", "cardinality"))


def _checked_vector(values: ArrayLike) -> Floats:
    try:
        vector = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"values must be a flat sequence of numbers: {error}") from None
    if vector.ndim != 1 or len(vector) < 2:
        raise ValueError(f"values must be a flat sequence of 2ⁿ numbers, but has shape {vector.shape}.")
    for place in np.flatnonzero(~np.isfinite(vector))[:1]:
        raise ValueError(f"values[{place}] is {vector[place]}. Every entry must be finite.")
    if abs(vector[0]) > 1e-12 * np.abs(vector).max():
        raise ValueError(f"values[0] belongs to the empty set, so it must be 0, not {vector[0]}.")
    vector[0] = 0
    return vector


# Other ways to write the same formula.


def merged(members: Members, masses: Floats) -> tuple[Members, Floats]:
    """With each term once, in one order, so that equal formulas round alike and agree to the last bit."""
    order = cardinality_order(members)
    members = members.take(order, axis=0)
    is_new = np.ones(len(masses), dtype=bool)
    is_new[1:] = (members[1:] != members[:-1]).any(axis=1)
    totals = np.bincount(np.cumsum(is_new) - 1, masses[order]).astype(float)
    return members.take(np.flatnonzero(is_new)[totals != 0], axis=0), totals[totals != 0]


def without_twins(members: Members, masses: Floats) -> tuple[Members, Floats]:
    """Where a pair has both a minimum and a maximum, the smaller mass goes to min + max = a + b.

    Each term must appear once. Afterwards one may appear again.
    """
    pairs = np.flatnonzero(sizes_of(members) == 2)
    maxima = pairs[is_maximum(members[pairs])]
    if not len(maxima):
        return members, masses
    minimum_of = {(members[term] != 0).tobytes(): term for term in np.setdiff1d(pairs, maxima)}
    masses = masses.copy()
    own = np.zeros(members.shape[1])
    for term in maxima:
        if (twin := minimum_of.get((members[term] != 0).tobytes())) is not None:
            common = min(masses[[term, twin]], key=abs)
            masses[[term, twin]] -= common
            own[members[term] != 0] += common
    return np.vstack([members, np.eye(len(own), dtype=members.dtype)]), np.r_[masses, own]


def rewritten(members: Members, masses: Floats, sign: int) -> tuple[Members, Floats]:
    """In terms of one sign: max_A = Σ (−1)^{|B|+1} min_B over the B ⊆ A, and the same with the two swapped.

    A coalition may then appear more than once.
    """
    is_other = (is_maximum(members) != (sign == MAX)) & (sizes_of(members) > 1)
    if not is_other.any():
        return members, masses
    others = members[is_other] != 0
    one_by_one = np.sum(2.0 ** sizes_of(others))
    at_once = 2.0 ** others.any(axis=0).sum()
    count = int(min(one_by_one, at_once))
    purpose = f"Writing this formula in one kind of term, which takes up to {count:,} of them,"
    require_memory(count * (4 * members.shape[1] + 40), purpose, "Use min_masses and max_masses.")

    groups = [slice(None)] if at_once < one_by_one else [slice(t, t + 1) for t in range(len(others))]
    subsets, values = zip(
        *(_expanded(others[group], masses[is_other][group]) for group in groups), strict=True
    )
    terms = np.vstack([signed(members[~is_other], sign), signed(np.vstack(subsets), sign)])
    return terms, np.concatenate([masses[~is_other], *values])


def _expanded(members: Members, masses: Floats) -> tuple[Members, Floats]:
    """Through one table over the criteria that these terms use."""
    used = np.flatnonzero(members.any(axis=0))
    table = np.zeros(2 ** len(used))
    np.add.at(table, masks_of(members[:, used]), masses)
    masks = np.flatnonzero(superset_sum(table)[1:]) + 1
    subsets = np.zeros((len(masks), members.shape[1]), dtype=bool)
    subsets[:, used] = members_of(masks, len(used))
    return subsets, np.where(sizes_of(subsets) % 2, table[masks], -table[masks])
