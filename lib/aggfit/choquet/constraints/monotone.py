"""Monotonicity: v(A) ≥ v(A∖i), or Σ_{B⊆A, i∈B} m_B ≥ 0, for each coalition A and each i in it.

That is n · 2ⁿ⁻¹ rows. The fast learners, whose masses are too many for explicit rows, meet them as `Cuts`
up to 20 criteria, and by a sufficient condition beyond.
"""

from dataclasses import dataclass, field
from functools import reduce

import numpy as np
from scipy import sparse

from aggfit.choquet.capacity.coalitions import MAX, MIN, Coalitions, members_of
from aggfit.choquet.capacity.monotonicity import tightest_rows
from aggfit.choquet.capacity.transforms import local_minima, subset_sum
from aggfit.core.arrays import Bools, Floats, Integers, Members

MAX_CRITERIA_FOR_CUTS = 20
"""Looking for violated rows takes n transforms of 2ⁿ⁻¹ values. Past this n, that is too slow."""
_TOLERANCE = 1e-9
"""A smaller violation, as a share of the total mass, is rounding."""


@dataclass(frozen=True)
class Monotonicity:
    """The rows as Constraints.

    A criterion that shares terms with more than `MAX_CRITERIA_FOR_CUTS` others gets the sufficient condition.
    """

    def rows(self, coalitions: Coalitions) -> sparse.csr_array:
        contains = sparse.csr_array([[1.0]])  # contains[A, B] = [B ⊆ A]
        for _ in range(coalitions.n):
            contains = sparse.kron([[1, 0], [1, 1]], contains, format="csr")
        subsets = contains[:, np.abs(coalitions.masks)]
        sets = np.arange(2**coalitions.n)
        blocks = []
        for i, signs in enumerate(coalitions.members.T):
            # A maximum counts if its other criteria are outside A. Sets that lack i get empty rows.
            mirrored = subsets[sets[::-1] ^ (1 << i)]
            blocks.append(subsets * (signs == MIN) + mirrored * (signs == MAX))
        rows = sparse.vstack(blocks).tocsr()
        rows.eliminate_zeros()
        return rows

    def violated(self, members: Members, masses: Floats) -> Floats:
        """Each criterion's worst row, if that is broken. The masses' sizes should total about 1."""
        rows = tightest_rows(members, masses, MAX_CRITERIA_FOR_CUTS).astype(float)
        return rows[rows @ masses < -_TOLERANCE]

    def needed_terms(self, n: int) -> Bools:
        return np.eye(n, dtype=bool)

    def shortfalls(self, members: Members, masses: Floats) -> Floats:
        """How much each criterion's own mass must rise for all its rows to hold."""
        rows = tightest_rows(members, masses, MAX_CRITERIA_FOR_CUTS)
        return np.array([max(-masses[row].sum(), 0) for row in rows])


@dataclass(frozen=True)
class Cuts:
    """Some of the rows. That of A and i has the key i · 2ⁿ + A."""

    n: int
    keys: Integers = field(default_factory=lambda: np.zeros(0, dtype=np.int64))

    def __len__(self) -> int:
        return len(self.keys)

    def corners(self) -> tuple[Floats, Floats]:
        """The alternatives that are 1 on A, and 1 on A∖i. A row asks that the first score no less."""
        with_i = self.keys & (2**self.n - 1)
        without_i = with_i ^ (1 << (self.keys >> self.n))
        return members_of(with_i, self.n).astype(float), members_of(without_i, self.n).astype(float)

    def violated_others(self, coalitions: Coalitions, masses: Floats, limit: int) -> Integers:
        """The keys of up to `limit` violated rows that are not among these, the worst first."""
        tables = coalitions.to_tables(masses)
        total = max(abs(masses.sum()), 1e-3 * np.abs(masses).sum())  # masses may cancel
        keys = []
        depths = []
        for i in range(self.n):
            gains = reduce(np.add, (_gains(table, i)[::sign] for sign, table in tables.items()))
            # Neighbouring sets give nearly the same row, so the worst of them will do.
            others = local_minima(np.ascontiguousarray(gains), -_TOLERANCE * total)
            keys.append((i << self.n) | _insert_bit(others, i))
            depths.append(gains[others])
        found = np.concatenate(keys)[np.argsort(np.concatenate(depths), kind="stable")]
        return found[~np.isin(found, self.keys)][:limit]


def _gains(masses: Floats, i: int) -> Floats:
    """What i adds to each set of the others, given a table of minima. For maxima, read it backwards."""
    return subset_sum(masses.reshape(-1, 2, 1 << i)[:, 1].flatten())


def _insert_bit(masks: Integers, place: int) -> Integers:
    below = masks & ((1 << place) - 1)
    return ((masks ^ below) << 1) | (1 << place) | below


# The sufficient condition: m_i + Σ_{A∋i, |A|>1} min(0, m_A) ≥ 0 for each criterion i.
#
# Each criterion's own mass outweighs the negative masses that hold it. That implies monotonicity, and is
# equivalent to it up to order 2. Once we know which masses are negative, it is only n rows.


def sufficient_rows(coalitions: Coalitions, negative: Bools) -> sparse.csr_array:
    """Row i adds up criterion i's own mass, and the `negative` ones that hold it."""
    counted = np.flatnonzero(coalitions.is_singleton | negative)
    term, criterion = np.nonzero(coalitions.take(counted).members)
    entries = np.ones(len(term))
    return sparse.csr_array((entries, (criterion, counted[term])), (coalitions.n, len(coalitions)))


def lifted_prices(coalitions: Coalitions, price: Floats, lift: Floats) -> Floats:
    """Each coalition's price in a dual, given `lift`: the sum of its criteria's multipliers λ_i.

    Only a single criterion or a negative mass appears in the rows, and so is lifted. A price that the
    lift would carry past zero stops there, for the mass is then zero.
    """
    raised = price + lift
    return np.where(coalitions.is_singleton | (raised < 0), raised, np.maximum(price, 0))
