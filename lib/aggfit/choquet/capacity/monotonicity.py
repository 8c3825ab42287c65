"""Does adding a criterion to a coalition ever lower its capacity?

Criterion i gains v(S ∪ i) − v(S) = Σ m(A) over the terms A ∋ i with A∖i ⊆ S. So its gains are
themselves a set function, whose terms are those that hold i, with i taken out.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from aggfit.choquet.capacity.coalitions import masks_of, members_of
from aggfit.choquet.capacity.transforms import subset_sum
from aggfit.core.arrays import Bools, Floats, Integers

TOLERANCE = 1e-6
"""A violation this small, as a share of the total mass, doesn't count."""
MAX_TABLE_CRITERIA = 21
"""The most partners for which a criterion's gains are all listed."""
SAMPLES = 4096
"""How many gains are drawn where there are too many to list."""


def is_monotone(members: Bools, masses: Floats) -> bool | None:
    """True or False when that is proved, None when it would cost too much to know."""
    answer: bool | None = True
    for partners, gains in _doubtful_criteria(members, masses):
        at_least, at_most = _least_gain(partners, gains)
        if at_most < -TOLERANCE:
            return False
        if at_least < -TOLERANCE:
            answer = None
    return answer


def monotonicity_degree(members: Bools, masses: Floats) -> float:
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


def tightest_rows(members: Bools, masses: Floats, exact_partners: int) -> Bools:
    """For each criterion, the terms whose sum is its least gain, or past `exact_partners` a bound on that."""
    rows = np.zeros(members.shape[::-1], dtype=bool)
    for i, row in enumerate(rows):
        holding, partners = _partners(members, i)
        count = partners.shape[1]
        if 0 < count <= exact_partners:
            worst = members_of(np.array([_table(partners, masses[holding]).argmin()]), count)
            row[holding] = ~(partners & ~worst).any(axis=1)
        else:
            row[holding] = (masses[holding] < 0) | ~partners.any(axis=1)
    return rows


def _partners(members: Bools, i: int) -> tuple[Integers, Bools]:
    """The terms that hold criterion i, and the other criteria in them."""
    holding = np.flatnonzero(members[:, i])
    partners = members.take(holding, axis=0)
    partners[:, i] = False
    return holding, partners.compress(partners.any(axis=0), axis=1)


def _doubtful_criteria(members: Bools, masses: Floats) -> Iterator[tuple[Bools, Floats]]:
    """The terms of each criterion's gains, unless its own mass outweighs all its negative ones."""
    size = np.abs(masses).sum()
    masses = masses / (masses.sum() if masses.sum() > 1e-12 * size else size or 1)
    worst_case = np.where(members.sum(axis=1) == 1, masses, np.minimum(masses, 0))
    for i in np.flatnonzero(np.einsum("t,ti->i", worst_case, members) < -TOLERANCE):
        holding, partners = _partners(members, int(i))
        yield partners, masses[holding]


def _least_gain(partners: Bools, gains: Floats) -> tuple[float, float]:
    """Bounds on the minimum of the set function. They are equal unless a part is too large for a table."""
    if partners.shape[1] <= MAX_TABLE_CRITERIA:
        least = float(_table(partners, gains).min())
        return least, least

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


def _table(partners: Bools, gains: Floats) -> Floats:
    if not partners.shape[1]:
        return np.array([gains.sum()])
    table = np.bincount(masks_of(partners), gains, 2 ** partners.shape[1]).astype(float, copy=False)
    subset_sum(table)
    return table


def _sample(partners: Bools, gains: Floats, presence: float | Floats) -> Floats:
    """The set function at random coalitions, which hold each criterion with probability `presence`."""
    rng = np.random.default_rng(len(gains))
    absent = rng.random((SAMPLES, partners.shape[1])) >= presence
    # With very many terms, thin the sample so that the work stays bounded.
    absent = absent[:: min(1 + len(gains) // 2**14, 64)].astype(np.float32)
    values = np.zeros(len(absent))
    for start in range(0, len(gains), 1024):
        block = slice(start, start + 1024)
        values += (absent @ partners[block].T.astype(np.float32) == 0) @ gains[block]
    return values
