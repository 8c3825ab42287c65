"""The sampler's proposals: nudge a mass, pass some of it to another term, or alter, add or drop a term."""

from math import exp, log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from aggfit.choquet.capacity.coalitions import MAX, MIN
from aggfit.choquet.learners.search.sampling.prior import MEAN, log_magnitude
from aggfit.choquet.learners.search.sampling.state import Chain
from aggfit.core.arrays import Bools
from aggfit.core.compiled import compiled

_POSITIVE_BIRTHS = 0.7
_SMALL_BIRTH = 0.15
"""Half the new masses are this much smaller, since a model that already fits rejects large ones."""
_RECASTS = 0.2
"""This share of the alterations change a term's kind."""
_UNION_BOOST = 10
"""A union of terms is tried this many times as often as the prior would draw its size."""
IMPOSSIBLE = -np.inf


class Move(NamedTuple):
    """New masses for two slots. Zero drops a term, and a mass in the spare slot adds one."""

    first: int
    first_mass: float
    second: int
    second_mass: float
    log_odds: float
    """The log of the Hastings ratio times the coalitions' prior ratio, or IMPOSSIBLE."""


@compiled(part_of_a_loop=True)
def nudge(chain: Chain, term: int, transfer: bool, rng: Generator) -> Move:
    """Change a term's mass. A transfer takes the change from another term."""
    change = (
        chain.now.stride * sqrt(chain.sizes[term]) * rng.standard_normal() * exp(0.5 * rng.standard_normal())
    )
    other = below(chain.now.count, rng)
    if transfer and other != term:
        return Move(term, chain.masses[term] + change, other, chain.masses[other] - change, 0.0)
    return Move(term, chain.masses[term] + change, len(chain.masses) - 1, 0.0, 0.0)


@compiled(part_of_a_loop=True)
def alter(chain: Chain, term: int, rng: Generator) -> Move:
    """Drop, exchange or add one of a term's criteria, or change its kind. The mass stays."""
    spare = len(chain.masses) - 1
    n = chain.members.shape[1]
    size = chain.sizes[term]
    recast = rng.random() < _RECASTS
    change = below(3, rng)
    drop = change <= 1 and not recast
    add = change >= 1 and not recast
    new_size = size + add - drop
    if (add and size == n) or not 0 < new_size < len(chain.law):
        return Move(term, 0.0, spare, 0.0, IMPOSSIBLE)

    chain.sizes[spare] = new_size
    chain.kinds[spare] = chain.kinds[term] if size > 1 and not recast else _draw_kind(chain, rng)
    if recast and (size == 1 or chain.kinds[spare] == chain.kinds[term]):
        return Move(term, 0.0, spare, 0.0, IMPOSSIBLE)
    for i in range(n):
        chain.members[spare, i] = chain.members[term, i]
    if drop:
        chain.members[spare, _nth(chain.members[term], True, below(size, rng))] = False
    if add:
        chain.members[spare, _nth(chain.members[term], False, below(n - size, rng))] = True
    return Move(term, 0.0, spare, chain.masses[term], log(chain.law[new_size] / chain.law[size]))


@compiled(inline="always")
def birth(chain: Chain, term: int, burning_in: bool, rng: Generator) -> Move:
    """Add a term. The given one stays as it is."""
    spare = len(chain.masses) - 1
    possible = chain.now.count < spare
    if possible and burning_in and chain.now.count and rng.random() < 0.5:
        size = _unite_coalitions(chain, rng)
        possible = size < len(chain.law) and rng.random() <= _UNION_BOOST * chain.law[size]
    elif possible:
        _draw_coalition(chain, rng)
    if not possible:
        return Move(term, 0.0, spare, 0.0, IMPOSSIBLE)
    mass = _draw_mass(chain.now.sharpness, rng)
    return Move(term, chain.masses[term], spare, mass, -_log_mass_proposal(mass, chain.now.sharpness))


@compiled(part_of_a_loop=True)
def death(chain: Chain, term: int) -> Move:
    spare = len(chain.masses) - 1
    return Move(term, 0.0, spare, 0.0, _log_mass_proposal(chain.masses[term], chain.now.sharpness))


@compiled(part_of_a_loop=True)
def below(limit: int, rng: Generator) -> int:
    """A random index. Numba's `rng.integers` allocates an array at each call."""
    return int(rng.random() * limit)


@compiled(part_of_a_loop=True)
def _nth(member: Bools, state: bool, rank: int) -> int:
    for i in range(len(member)):
        rank -= member[i] == state
        if rank < 0:
            return i
    return -1


@compiled(part_of_a_loop=True)
def _draw_kind(chain: Chain, rng: Generator) -> int:
    """From the prior, which therefore cancels."""
    left = rng.random() - chain.kind_law[MEAN]
    return MEAN if left < 0 else MAX if left < chain.kind_law[MAX] else MIN


@compiled(part_of_a_loop=True)
def _draw_coalition(chain: Chain, rng: Generator) -> None:
    """Fill the spare slot from the prior, which therefore cancels."""
    size = 1
    left = rng.random() - chain.law[1]
    while left > 0 and size < len(chain.law) - 1:
        size += 1
        left -= chain.law[size]
    chain.sizes[-1] = size
    chain.kinds[-1] = _draw_kind(chain, rng)
    for i in range(chain.members.shape[1]):
        chain.members[-1, i] = False
    while size:
        i = below(chain.members.shape[1], rng)
        size -= not chain.members[-1, i]
        chain.members[-1, i] = True


@compiled(part_of_a_loop=True)
def _unite_coalitions(chain: Chain, rng: Generator) -> int:
    """Fill it with the union of two or three terms, which may be parts of one true coalition. Its size.

    No move undoes this with a known chance, so it serves only during burn-in.
    """
    members = chain.members
    one = below(chain.now.count, rng)
    other = below(chain.now.count, rng)
    third = below(chain.now.count, rng) if rng.random() < 0.5 else one
    chain.kinds[-1] = chain.kinds[one] if chain.sizes[one] > 1 else _draw_kind(chain, rng)
    chain.sizes[-1] = 0
    for i in range(members.shape[1]):
        members[-1, i] = members[one, i] | members[other, i] | members[third, i]
        chain.sizes[-1] += members[-1, i]
    return chain.sizes[-1]


@compiled(part_of_a_loop=True)
def _draw_mass(sharpness: float, rng: Generator) -> float:
    size = abs(rng.standard_normal()) * sharpness * (_SMALL_BIRTH if rng.random() < 0.5 else 1.0)
    return size if rng.random() < _POSITIVE_BIRTHS else -size


@compiled(part_of_a_loop=True)
def _log_mass_proposal(mass: float, sharpness: float) -> float:
    """The density of `_draw_mass`."""
    large = log_magnitude(mass, sharpness)
    both = large + log(0.5 + 0.5 * exp(log_magnitude(mass, _SMALL_BIRTH * sharpness) - large))
    return both + log(_POSITIVE_BIRTHS if mass > 0 else 1 - _POSITIVE_BIRTHS)
