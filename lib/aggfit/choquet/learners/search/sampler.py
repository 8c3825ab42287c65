"""A reversible-jump Metropolis chain over sparse Choquet models. Start at `run_chain`."""

from collections.abc import Iterator
from math import exp, log, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from aggfit.choquet.capacity.coalitions import MAX, MIN
from aggfit.choquet.learners.search.prior import MEAN, log_magnitude, log_sharpness, log_signs
from aggfit.core.arrays import Bools, Floats, Integers
from aggfit.core.compiled import compiled

# The sampler's passes over the data, in single precision so that they vectorise.
#
# They are long, so copying them into each caller would slow the compiler and gain nothing.
# Plain loops stand for slice assignments, which are slow to compile too.

Singles = NDArray[np.float32]
Levels = NDArray[np.int32]

LEVELS = 2**30
"""Criteria are rounded to this many steps."""
_PER_LEVEL = np.float32(1 / LEVELS)
_ZERO = np.float32(0)
_ONE = np.float32(1)
_LOG2 = np.float32(np.log(2))
_SLOPE = np.float32(1 / (8 * np.log(2)))


@compiled(part_of_a_loop=True, forceinline=False, fastmath=True)
def fill_column(
    column: Singles, levels: Levels, step: float, member: Bools, sign: int, lowest: Levels
) -> None:
    """Set `column` to the coalition's minimum or maximum on each better alternative less that on the worse.

    Minima of integers are several times faster than those of floats. `lowest` is scratch space.
    """
    flip = np.int32(-1 if sign < 0 else 0)  # level ^ −1 is −level − 1, and the 1 cancels in the difference
    for row in range(len(lowest)):
        lowest[row] = LEVELS
    for i in range(len(member)):
        if member[i]:
            for row in range(len(lowest)):
                lowest[row] = min(lowest[row], np.int32(levels[i, row] ^ flip))
    worse = lowest[len(column) :]
    for row in range(len(column)):
        column[row] = np.float32(sign * step) * np.float32(np.int32(lowest[row] - worse[row]))


@compiled(part_of_a_loop=True, forceinline=False, fastmath=True)
def fill_column_of_products(
    column: Singles, levels: Levels, step: float, member: Bools, worse: Singles
) -> None:
    """The same for the coalition's product. `worse` is scratch space."""
    for row in range(len(column)):
        column[row] = worse[row] = step * LEVELS
    for i in range(len(member)):
        if member[i]:
            of_worse = levels[i, len(column) :]
            for row in range(len(column)):
                column[row] *= _PER_LEVEL * np.float32(levels[i, row])
                worse[row] *= _PER_LEVEL * np.float32(of_worse[row])
    for row in range(len(column)):
        column[row] -= worse[row]


@compiled(part_of_a_loop=True, forceinline=False, fastmath=True)
def fill_column_of_means(column: Singles, levels: Levels, step: float, member: Bools, size: int) -> None:
    """The same for the coalition's mean."""
    for row in range(len(column)):
        column[row] = 0
    for i in range(len(member)):
        if member[i]:
            of_worse = levels[i, len(column) :]
            for row in range(len(column)):
                column[row] += np.float32(step / size) * np.float32(np.int32(levels[i, row] - of_worse[row]))


@compiled(part_of_a_loop=True, forceinline=False, fastmath=True)
def centre(column: Singles, constant: Singles) -> None:
    """Take out the part along `constant`, whose entries are all ±1, so that no move upsets the intercept."""
    mean = _ZERO
    for row in range(len(column)):
        mean += column[row] * constant[row]
    mean /= np.float32(len(column))
    for row in range(len(column)):
        column[row] -= mean * constant[row]


@compiled(part_of_a_loop=True, forceinline=False, fastmath=True)
def shifted_loss(
    out: Singles,
    gaps: Singles,
    a: float,
    first: Singles,
    b: float,
    second: Singles,
    weight: Singles,
    two_sided: bool,
) -> float:
    """Set `out = gaps + a · first + b · second`, and return its weighted logistic loss.

    A `two_sided` row also pays for the opposite gap.
    A quartic stands for log(1 + exp(−|gap|)): it is within 0.02 of it, and needs no exponential.
    """
    a32 = np.float32(a)
    b32 = np.float32(b)
    mirror = _ONE if two_sided else _ZERO
    tail = (_ONE + mirror) * _LOG2
    total = _ZERO
    for row in range(len(gaps)):
        gap = gaps[row] + a32 * first[row] + b32 * second[row]
        out[row] = gap
        near = max(_ZERO, _ONE - _SLOPE * abs(gap))
        near *= near
        total += weight[row] * (max(mirror * gap, -gap) + tail * near * near)
    return float(total)


@compiled(part_of_a_loop=True, forceinline=False)
def sum_terms(gaps: Singles, columns: Singles, masses: Floats) -> None:
    for row in range(len(gaps)):
        gaps[row] = 0
    for term in range(len(masses)):
        mass = np.float32(masses[term])
        for row in range(len(gaps)):
            gaps[row] += mass * columns[term, row]


@compiled(part_of_a_loop=True, forceinline=False)
def copy(source: Singles, target: Singles) -> None:
    for i in range(len(source)):
        target[i] = source[i]


# What the sampler works on. Numba takes named tuples of arrays where Python would take objects.
#
# It passes a tuple field by field, which is slow to compile. So there are several small ones.


class Answers(NamedTuple):
    """The examples. A row's log-odds are its model gap − precision · target + intercept · constant.

    For comparisons `target` and `constant` are zero. A score counts as a win for each side: the two
    likelihoods multiply to the logistic density of its residual.
    """

    levels: Levels
    step: float
    """`step · levels[i]` is criterion i of all the better alternatives, then of all the worse."""
    weight: Singles
    target: Singles
    constant: Singles
    n_scores: float
    """Their total weight, or 0 for comparisons."""
    products: bool = False
    """Whether a term multiplies its criteria. Then level 0 is the value 0, and LEVELS is 1."""


class Laws(NamedTuple):
    """The prior's equally likely beliefs about a term. A row of each is drawn along with the model."""

    sizes: Floats
    kinds: Floats


class Chain(NamedTuple):
    """The current model. Its terms fill the first `now.count` slots; a move builds a new one in the last."""

    members: Bools
    kinds: Integers
    """MIN, MAX or MEAN. A single criterion's makes no difference."""
    sizes: Integers
    masses: Floats
    law: Floats
    """The prior's current chance of each size of coalition: one of the laws, or at first their mean."""
    kind_law: Floats
    """The same for each kind of term."""
    now: Any
    """A record of the numbers in `_NUMBERS`."""


class Rows(NamedTuple):
    """What the current model makes of each row of the answers."""

    columns: Singles
    """One for each slot of the chain."""
    gaps: Singles
    """Each row's log-odds."""
    trial_gaps: Singles
    scratch: Levels


_NUMBERS = [
    ("count", np.int64),  # of terms
    ("negatives", np.int64),  # of negative masses
    ("loss", np.float64),  # minus the log-likelihood
    ("sharpness", np.float64),  # the prior's typical mass
    ("stride", np.float64),  # the typical nudge of a mass
    ("precision", np.float64),
    ("intercept", np.float64),
]
_FIRST_STRIDE = 0.3


def empty_chain(answers: Answers, laws: Laws, max_terms: int) -> tuple[Chain, Rows]:
    """A model with no terms. Its gaps and loss are yet to be computed."""
    n_rows = len(answers.weight)
    slots = max_terms + 1
    now = np.zeros(1, _NUMBERS).view(np.recarray)[0]
    now.sharpness = 1.0
    now.precision = 1.0
    now.stride = _FIRST_STRIDE
    chain = Chain(
        members=np.zeros((slots, len(answers.levels)), bool),
        kinds=np.ones(slots, np.int64),
        sizes=np.zeros(slots, np.int64),
        masses=np.zeros(slots),
        law=laws.sizes.mean(axis=0),
        kind_law=laws.kinds.mean(axis=0),
        now=now,
    )
    rows = Rows(
        columns=np.zeros((slots, n_rows), np.float32),
        gaps=np.zeros(n_rows, np.float32),
        trial_gaps=np.zeros(n_rows, np.float32),
        scratch=np.zeros(2 * n_rows, np.int32),
    )
    return chain, rows


# The sampler's proposals: nudge a mass, pass some of it to another term, or alter, add or drop a term.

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


# The chain itself.

# Cumulative shares of the moves. Deaths take the rest, which must equal the share of births.
_NUDGE = 0.15
_TRANSFER = 0.3
_ALTER = 0.7
_BIRTH = 0.85

_NOTICE = "Compiling the search for this computer, which takes several seconds the first time."
_STEPS_PER_BELIEF_UPDATE = 50
_MAX_SHARPNESS = 1e4
"""Exact scores would drive it past what single precision can hold."""


def run_chain(
    answers: Answers, laws: Laws, max_terms: int, steps: int, draws: int, rng: Generator
) -> Iterator[Chain]:
    """The chain, at `draws` evenly spaced steps of its last three quarters. The first quarter is burn-in."""
    chain, rows = empty_chain(answers, laws, max_terms)
    with np.errstate(divide="ignore"):
        log_laws = Laws(*map(np.log, laws))
    thinning = 3 * steps // (4 * draws)
    burn_in = steps - draws * thinning
    done = 0
    for stop in range(burn_in + thinning - 1, steps, thinning):
        _advance(chain, rows, answers, log_laws, done, stop, burn_in, steps, rng)
        done = stop
        yield chain
    _advance(chain, rows, answers, log_laws, done, steps, burn_in, steps, rng)


# Numba optimises a function again in each caller, and in that one's callers. So the parts of a step are
# pasted in with inline="always", and optimised once. `_nrt=False` turns off the counting of references.
@compiled(notice=_NOTICE, _nrt=False)
def _advance(
    chain: Chain,
    rows: Rows,
    answers: Answers,
    log_laws: Laws,
    start: int,
    stop: int,
    burn_in: int,
    steps: int,
    rng: Generator,
) -> None:
    if start == 0:
        _recompute_gaps(chain, rows, answers)
    for step in range(start, stop):
        remaining = steps - 1 - step
        if remaining % _STEPS_PER_BELIEF_UPDATE == 0:
            # In the first eighth all sizes stay open, or the first few terms would lock the law in.
            if 8 * remaining < 7 * steps:
                _update_law(chain, chain.law, log_laws.sizes, chain.sizes, 1, rng)
                _update_law(chain, chain.kind_law, log_laws.kinds, chain.kinds, 2, rng)
            _update_sharpness(chain, rng)
            _update_scale(chain, rows, answers, rng)
            _update_intercept(chain, rows, answers, rng)
        _update_terms(chain, rows, answers, step < burn_in, rng)


@compiled(inline="always")
def _update_terms(chain: Chain, rows: Rows, answers: Answers, burning_in: bool, rng: Generator) -> None:
    """Propose one move, and make it with Metropolis's chance."""
    kind = rng.random()
    term = below(chain.now.count, rng)
    if _ALTER <= kind < _BIRTH:
        move = birth(chain, term, burning_in, rng)
    elif chain.now.count == 0:
        return
    elif kind < _TRANSFER:
        move = nudge(chain, term, kind >= _NUDGE, rng)
    elif kind < _ALTER:
        move = alter(chain, term, rng)
    else:
        move = death(chain, term)
    if move.log_odds == IMPOSSIBLE:
        return

    log_odds, count, negatives = _with_the_prior(chain, move)
    loss = _trial_loss(chain, rows, answers, move)
    accepted = log(rng.random()) < log_odds + chain.now.loss - loss
    if accepted:
        _make(chain, rows.columns, move, count)
        chain.now.negatives = negatives
        chain.now.loss = loss
        copy(rows.trial_gaps, rows.gaps)
    if burning_in and kind < _TRANSFER:
        chain.now.stride *= 1.02 if accepted else 0.99  # towards a third accepted


@compiled(part_of_a_loop=True)
def _with_the_prior(chain: Chain, move: Move) -> tuple[float, int, int]:
    """The move's log-odds with the masses' prior, and how many terms and negative masses it leaves."""
    log_odds = move.log_odds
    count = chain.now.count
    negatives = chain.now.negatives
    leaving = ((chain.masses[move.first], -1), (chain.masses[move.second], -1))
    coming = ((move.first_mass, 1), (move.second_mass, 1))
    for mass, change in leaving + coming:
        if mass != 0:
            count += change
            negatives += change * (mass < 0)
            log_odds += change * log_magnitude(mass, chain.now.sharpness)
    if count != chain.now.count or negatives != chain.now.negatives:
        log_odds += log_signs(count, negatives) - log_signs(chain.now.count, chain.now.negatives)
    return log_odds, count, negatives


@compiled(inline="always")
def _trial_loss(chain: Chain, rows: Rows, answers: Answers, move: Move) -> float:
    """The loss after the move. Its gaps are left in `trial_gaps`."""
    first = rows.columns[move.first]
    second = rows.columns[move.second]
    if move.second == len(chain.masses) - 1 and move.second_mass != 0:
        if chain.kinds[-1] == MEAN:
            fill_column_of_means(second, answers.levels, answers.step, chain.members[-1], chain.sizes[-1])
        elif answers.products:
            fill_column_of_products(second, answers.levels, answers.step, chain.members[-1], rows.trial_gaps)
        else:
            fill_column(
                second, answers.levels, answers.step, chain.members[-1], chain.kinds[-1], rows.scratch
            )
        if answers.constant[0]:
            centre(second, answers.constant)
    a = move.first_mass - chain.masses[move.first]
    b = move.second_mass - chain.masses[move.second]
    return _loss_after(rows, answers, a, first, b, second)


@compiled(inline="always")
def _loss_after(rows: Rows, answers: Answers, a: float, first: Singles, b: float, second: Singles) -> float:
    return shifted_loss(rows.trial_gaps, rows.gaps, a, first, b, second, answers.weight, answers.n_scores > 0)


@compiled(inline="always")
def _make(chain: Chain, columns: Singles, move: Move, count: int) -> None:
    """Set the masses, and keep the `count` terms in the first slots."""
    spare = len(chain.masses) - 1
    chain.masses[move.first] = move.first_mass
    chain.masses[move.second] = move.second_mass
    if chain.masses[spare] != 0:
        _move_term(chain, columns, spare, move.first if count == chain.now.count else chain.now.count)
    elif count < chain.now.count:
        _move_term(chain, columns, count, move.first)
    chain.now.count = count


@compiled(part_of_a_loop=True)
def _move_term(chain: Chain, columns: Singles, old: int, new: int) -> None:
    for i in range(chain.members.shape[1]):
        chain.members[new, i] = chain.members[old, i]
    copy(columns[old], columns[new])
    chain.kinds[new] = chain.kinds[old]
    chain.sizes[new] = chain.sizes[old]
    chain.masses[new] = chain.masses[old]
    chain.masses[old] = 0


@compiled(part_of_a_loop=True, forceinline=False)
def _update_law(
    chain: Chain, current: Floats, log_laws: Floats, drawn: Integers, least_size: int, rng: Generator
) -> None:
    """A Gibbs step, by the Gumbel trick, for the law behind what each term of `least_size` up has `drawn`."""
    best = -np.inf
    chosen = 0
    for law in range(len(log_laws)):
        score = -log(rng.standard_exponential())
        for term in range(chain.now.count):
            if chain.sizes[term] >= least_size:
                score += log_laws[law, drawn[term]]
        if score > best:
            best = score
            chosen = law
    for outcome in range(len(current)):
        current[outcome] = exp(log_laws[chosen, outcome])


@compiled(inline="always")
def _update_sharpness(chain: Chain, rng: Generator) -> None:
    current = chain.now.sharpness
    proposed = current * exp(rng.standard_normal() / sqrt(chain.now.count + 1))
    log_odds = log_sharpness(proposed) - log_sharpness(current)
    for term in range(chain.now.count):
        log_odds += log_magnitude(chain.masses[term], proposed) - log_magnitude(chain.masses[term], current)
    if log(rng.random()) < log_odds:
        chain.now.sharpness = proposed


@compiled(inline="always")
def _update_scale(chain: Chain, rows: Rows, answers: Answers, rng: Generator) -> None:
    """Scale all masses together with their prior: one at a time, they would take very long to grow."""
    now = chain.now
    factor = exp(0.1 * rng.standard_normal())
    loss = _loss_after(rows, answers, factor - 1, rows.gaps, 0.0, rows.gaps)
    log_odds = now.loss - loss + log_sharpness(factor * now.sharpness) - log_sharpness(now.sharpness)
    accepted = log(rng.random()) < log_odds + answers.n_scores * log(factor)
    if accepted and factor * now.sharpness < _MAX_SHARPNESS:
        for term in range(now.count):
            chain.masses[term] *= factor
        now.sharpness *= factor
        now.precision *= factor
        now.intercept *= factor
        _recompute_gaps(chain, rows, answers)  # or their rounding errors would be scaled up too


@compiled(inline="always")
def _update_intercept(chain: Chain, rows: Rows, answers: Answers, rng: Generator) -> None:
    if not answers.constant[0]:
        return
    change = 3 * rng.standard_normal() / sqrt(answers.n_scores)
    loss = _loss_after(rows, answers, change, answers.constant, 0.0, rows.gaps)
    if log(rng.random()) < chain.now.loss - loss:
        chain.now.intercept += change
        chain.now.loss = loss
        copy(rows.trial_gaps, rows.gaps)


@compiled(inline="always")
def _recompute_gaps(chain: Chain, rows: Rows, answers: Answers) -> None:
    now = chain.now
    model_gaps = rows.trial_gaps
    sum_terms(model_gaps, rows.columns, chain.masses[: now.count])
    now.loss = shifted_loss(
        rows.gaps,
        model_gaps,
        -now.precision,
        answers.target,
        now.intercept,
        answers.constant,
        answers.weight,
        answers.n_scores > 0,
    )
