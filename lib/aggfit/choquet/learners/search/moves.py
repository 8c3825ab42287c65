"""The sampler's proposals.

The last row of `members` is a spare in which a move builds a new coalition. A move returns the log of
its Hastings ratio times the prior ratio of the coalitions, or −∞ if it can't be made.
"""

from math import exp, log

import numpy as np
from numba import njit
from numpy.random import Generator

from aggfit.choquet.learners.search.prior import log_magnitude
from aggfit.core.arrays import Bools, Floats, Integers

_POSITIVE_BIRTHS, _SMALL_BIRTH = 0.7, 0.15


@njit(cache=True)
def below(limit: int, rng: Generator) -> int:
    """A random index. Numba's `rng.integers` allocates an array at each call."""
    return int(rng.random() * limit)


@njit(cache=True)
def _nth(member: Bools, state: bool, rank: int) -> int:
    for i in range(len(member)):
        rank -= member[i] == state
        if rank < 0:
            return i
    return -1


@njit(cache=True)
def alter_coalition(members: Bools, sizes: Integers, term: int, law: Floats, rng: Generator) -> float:
    """Copy a term with one criterion added, dropped or exchanged."""
    n, size, kind = members.shape[1], sizes[term], below(3, rng)
    drop, add = kind <= 1, kind >= 1
    sizes[-1] = size + add - drop
    if (add and size == n) or not 0 < sizes[-1] < len(law):
        return -np.inf
    for i in range(n):
        members[-1, i] = members[term, i]
    if drop:
        members[-1, _nth(members[term], True, below(size, rng))] = False
    if add:
        members[-1, _nth(members[term], False, below(n - size, rng))] = True
    return log(law[sizes[-1]] / law[size])


@njit(cache=True)
def draw_coalition(members: Bools, sizes: Integers, law: Floats, rng: Generator) -> None:
    """Draw from the prior, which therefore cancels."""
    size, left = 1, rng.random() - law[1]
    while left > 0 and size < len(law) - 1:
        size += 1
        left -= law[size]
    sizes[-1] = size
    members[-1] = False
    while size:
        i = below(members.shape[1], rng)
        size -= not members[-1, i]
        members[-1, i] = True


@njit(cache=True)
def unite_coalitions(members: Bools, sizes: Integers, count: int, rng: Generator) -> None:
    """Build the union of two or three terms, which may be parts that stand in for one true coalition.

    No move undoes this with a known chance, so it serves only during burn-in.
    """
    one, other = below(count, rng), below(count, rng)
    third = below(count, rng) if rng.random() < 0.5 else one
    sizes[-1] = 0
    for i in range(members.shape[1]):
        members[-1, i] = members[one, i] | members[other, i] | members[third, i]
        sizes[-1] += members[-1, i]


@njit(cache=True)
def draw_mass(sharpness: float, rng: Generator) -> float:
    """A new term's mass. Half are small, since a model that already fits rejects large ones."""
    size = abs(rng.normal()) * sharpness * (_SMALL_BIRTH if rng.random() < 0.5 else 1.0)
    return size if rng.random() < _POSITIVE_BIRTHS else -size


@njit(cache=True)
def log_mass_proposal(mass: float, sharpness: float) -> float:
    """The density of `draw_mass`."""
    large = log_magnitude(mass, sharpness)
    both = large + log(0.5 + 0.5 * exp(log_magnitude(mass, _SMALL_BIRTH * sharpness) - large))
    return both + log(_POSITIVE_BIRTHS if mass > 0 else 1 - _POSITIVE_BIRTHS)
