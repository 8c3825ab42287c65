"""Does adding a criterion to a coalition ever lower its capacity?

Criterion i gains v(S ∪ i) − v(S) = Σ m(A) over the terms A ∋ i that *count* at S: the minima whose other
criteria are all in S, and the maxima whose other criteria are all outside it. So its gains are themselves a
set function, whose terms are those that hold i, with i taken out.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from aggfit.choquet.capacity.coalitions import is_maximum, masks_of, members_of, sizes_of
from aggfit.choquet.capacity.transforms import subset_sum
from aggfit.core.arrays import Bools, Floats, Integers, Members

TOLERANCE = 1e-6
"""A violation this small, as a share of the total mass, doesn't count."""
MAX_TABLE_CRITERIA = 21
"""The most partners for which a criterion's gains are all listed."""
SAMPLES = 4096
"""How many gains are drawn where there are too many to list."""


def is_monotone(members: Members, masses: Floats) -> bool | None:
    """True or False when that is proved, None when it would cost too much to know."""
    answer: bool | None = True
    for partners, gains in _doubtful_criteria(members, masses):
        at_least, at_most = _least_gain(partners, gains)
        if at_most < -TOLERANCE:
            return False
        if at_least < -TOLERANCE:
            answer = None
    return answer


def monotonicity_degree(members: Members, masses: Floats) -> float:
    """The share of the constraints v(A) ≥ v(A∖i) that hold, sampled where i has too many partners."""
    violated = 0.0
    sampled = False
    for partners, gains in _doubtful_criteria(members, masses):
        exact = partners.shape[1] <= MAX_TABLE_CRITERIA
        values = _table(partners, gains) if exact else _sample(partners, gains, 0.5)
        violated += float(np.mean(values < -TOLERANCE))
        sampled |= not exact
    if sampled and not violated and is_monotone(members, masses) is False:
        return float(np.nextafter(1, 0))  # too rare for the sample, but 1 would claim monotonicity
    return 1 - violated / members.shape[1]


def tightest_rows(members: Members, masses: Floats, exact_partners: int) -> Bools:
    """For each criterion, the terms whose sum is its least gain, or past `exact_partners` a bound on that."""
    rows = np.zeros(members.shape[::-1], dtype=bool)
    for i, row in enumerate(rows):
        holding, partners = _partners(members, i)
        count = partners.shape[1]
        if 0 < count <= exact_partners and (masses[holding] < 0).any():
            worst = members_of(np.array([_table(partners, masses[holding]).argmin()]), count) != 0
            row[holding] = _counts(partners, worst)[0]
        else:
            row[holding] = (masses[holding] < 0) | ~partners.any(axis=1)
    return rows


def _partners(members: Members, i: int) -> tuple[Integers, Members]:
    """The terms that hold criterion i, and the other criteria in them."""
    holding = np.flatnonzero(members[:, i])
    partners = members.take(holding, axis=0)
    partners[:, i] = 0
    return holding, partners.compress(partners.any(axis=0), axis=1)


def _doubtful_criteria(members: Members, masses: Floats) -> Iterator[tuple[Members, Floats]]:
    """The terms of each criterion's gains, unless its own mass outweighs all its negative ones."""
    size = np.abs(masses).sum()
    masses = masses / (masses.sum() if masses.sum() > 1e-12 * size else size or 1)
    worst_case = np.where(sizes_of(members) == 1, masses, np.minimum(masses, 0))
    for i in np.flatnonzero(np.einsum("t,ti->i", worst_case, np.abs(members)) < -TOLERANCE):
        holding, partners = _partners(members, int(i))
        yield partners, masses[holding]


def _least_gain(partners: Members, gains: Floats) -> tuple[float, float]:
    """Bounds on the minimum of the set function. They are equal unless a part is too large for a table."""
    if partners.shape[1] <= MAX_TABLE_CRITERIA:
        least = float(_table(partners, gains).min())
        return least, least

    maxima = is_maximum(partners)
    sides = [(partners[side] != 0, gains[side]) for side in (~maxima, maxima)]
    at_least, at_most = np.sum([_least_of_one_sign(*side) for side in sides], axis=0)
    if (sides[0][0].any(axis=0) & sides[1][0].any(axis=0)).any():  # then no one set may give both least gains
        at_most = _sample(partners, gains, np.linspace(0, 1, SAMPLES)[:, None]).min()
    return float(at_least), float(at_most)


def _least_of_one_sign(partners: Bools, gains: Floats) -> tuple[float, float]:
    """Maxima count at S as minima do at its complement, so this serves either."""
    # The minimum is at a union of negative terms, so terms that reach outside them don't count.
    needed = partners[gains < 0].any(axis=0)
    inside = ~partners[:, ~needed].any(axis=1)
    partners = partners[inside][:, needed]
    gains = gains[inside]
    at_least = at_most = float(gains[~partners.any(axis=1)].sum())
    for part, values in _independent_parts(partners, gains):
        part = _merge_twins(part, values)
        if part.shape[1] <= MAX_TABLE_CRITERIA:
            low = high = _table(part, values).min()
        else:
            low = values[values < 0].sum()
            high = min(0, values.sum(), _sample(part, values, np.linspace(0, 1, SAMPLES)[:, None]).min())
        at_least += float(low)
        at_most += float(high)
    return at_least, at_most


def _independent_parts(partners: Bools, gains: Floats) -> Iterator[tuple[Bools, Floats]]:
    """Groups of terms that share no criterion with another group, so that their minima add up."""
    links = csr_array(partners)
    count, group = connected_components(links.T @ links, directed=False)
    for label in range(count):
        columns = partners[:, group == label]
        rows = columns.any(axis=1)
        yield columns[rows], gains[rows]


def _merge_twins(partners: Bools, gains: Floats) -> Bools:
    """Criteria that are in the same negative terms enter the minimum together: make them one."""
    twins: dict[bytes, list[int]] = {}
    for column, pattern in enumerate(partners[gains < 0].T):
        twins.setdefault(pattern.tobytes(), []).append(column)
    return np.column_stack([partners[:, columns].any(axis=1) for columns in twins.values()])


def _table(partners: Members, gains: Floats) -> Floats:
    """The set function at every coalition."""
    if not partners.shape[1]:
        return np.array([gains.sum()])
    masks = masks_of(partners)

    def summed(side: Bools) -> Floats:
        table = np.bincount(np.abs(masks[side]), gains[side], 2 ** partners.shape[1])
        return subset_sum(table.astype(float, copy=False))

    table = summed(masks >= 0)
    if (masks < 0).any():
        table += summed(masks < 0)[::-1]  # reversing a table takes each set to its complement
    return table


def _counts(partners: Members, present: Bools) -> Bools:
    """Whether each term (a column) counts at each coalition (a row)."""
    absent_of_minima_less_absent_of_maxima = (~present).astype(np.float32) @ partners.T.astype(np.float32)
    return absent_of_minima_less_absent_of_maxima == -sizes_of(partners) * is_maximum(partners)


def _sample(partners: Members, gains: Floats, presence: float | Floats) -> Floats:
    """The set function at random coalitions, which hold each criterion with probability `presence`."""
    rng = np.random.default_rng(len(gains))
    present = rng.random((SAMPLES, partners.shape[1])) < presence
    # With very many terms, thin the sample so that the work stays bounded.
    present = present[:: min(1 + len(gains) // 2**14, 64)]
    values = np.zeros(len(present))
    for start in range(0, len(gains), 1024):
        block = slice(start, start + 1024)
        values += _counts(partners[block], present) @ gains[block]
    return values
