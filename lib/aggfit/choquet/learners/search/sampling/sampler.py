"""A reversible-jump Metropolis chain over sparse Choquet models."""

from collections.abc import Iterator
from math import exp, log, sqrt

import numpy as np
from numpy.random import Generator

from aggfit.choquet.learners.search.sampling import moves
from aggfit.choquet.learners.search.sampling.kernels import (
    Singles,
    centre,
    copy,
    fill_column,
    fill_column_of_means,
    fill_column_of_products,
    shifted_loss,
    sum_terms,
)
from aggfit.choquet.learners.search.sampling.moves import IMPOSSIBLE, Move
from aggfit.choquet.learners.search.sampling.prior import MEAN, log_magnitude, log_sharpness, log_signs
from aggfit.choquet.learners.search.sampling.state import Answers, Chain, Laws, Rows, empty_chain
from aggfit.core.arrays import Floats, Integers
from aggfit.core.compiled import compiled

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
    term = moves.below(chain.now.count, rng)
    if _ALTER <= kind < _BIRTH:
        move = moves.birth(chain, term, burning_in, rng)
    elif chain.now.count == 0:
        return
    elif kind < _TRANSFER:
        move = moves.nudge(chain, term, kind >= _NUDGE, rng)
    elif kind < _ALTER:
        move = moves.alter(chain, term, rng)
    else:
        move = moves.death(chain, term)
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
