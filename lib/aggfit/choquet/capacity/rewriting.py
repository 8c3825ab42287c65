"""Other ways to write the same formula."""

import numpy as np

from aggfit.choquet.capacity.coalitions import MAX, is_maximum, masks_of, members_of, signed, sizes_of
from aggfit.choquet.capacity.transforms import superset_sum
from aggfit.choquet.capacity.vectors import cardinality_order
from aggfit.core.arrays import Floats, Members
from aggfit.core.memory import require_memory


def merged(members: Members, masses: Floats) -> tuple[Members, Floats]:
    """With each term once, in one order, so that equal formulas round alike and agree to the last bit."""
    order = cardinality_order(members)
    members = members.take(order, axis=0)
    is_new = np.ones(len(masses), dtype=bool)
    is_new[1:] = (members[1:] != members[:-1]).any(axis=1)
    totals = np.bincount(np.cumsum(is_new) - 1, masses[order]).astype(float)
    return members.take(np.flatnonzero(is_new)[totals != 0], axis=0), totals[totals != 0]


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
