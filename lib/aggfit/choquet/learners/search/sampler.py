"""A reversible-jump Metropolis chain over sparse Choquet models."""

from math import exp, log, sqrt

import numpy as np
from numba import njit
from numpy.random import Generator

from aggfit.choquet.learners.search.kernels import Levels, Singles, centre, fill_column, shifted_loss
from aggfit.choquet.learners.search.moves import (
    alter_coalition,
    below,
    draw_coalition,
    draw_mass,
    log_mass_proposal,
    unite_coalitions,
)
from aggfit.choquet.learners.search.prior import log_magnitude, log_sharpness, log_signs
from aggfit.core.arrays import Bools, Floats, Integers

# Cumulative shares of the moves. Deaths take the rest, which must equal the share of births.
_NUDGE, _TRANSFER, _ALTER, _BIRTH = 0.15, 0.3, 0.7, 0.85
_STEPS_PER_BELIEF_UPDATE = 50
_MAX_SHARPNESS = 1e4  # exact scores would drive it past what single precision can hold


@njit(cache=True, nogil=True)
def run_chain(
    levels: Levels,
    unit: float,
    weight: Singles,
    target: Singles,
    constant: Singles,
    laws: Floats,
    max_terms: int,
    steps: int,
    draws: int,
    rng: Generator,
) -> tuple[Bools, Floats, Floats, Floats]:
    """Members, masses (zero in an empty slot), precision and loss of models from the chain's last 3/4.

    A row's log-odds are its model gap − precision · target + intercept · constant. For comparisons
    `target` and `constant` are zero. A score stands as two opposite rows, whose likelihoods multiply
    to the logistic density of its residual.
    """
    n, p, spare = len(levels), len(weight), max_terms
    members, sizes = np.zeros((spare + 1, n), np.bool_), np.zeros(spare + 1, np.int64)
    masses, columns = np.zeros(spare + 1), np.zeros((spare + 1, p), np.float32)
    gaps, trial, scratch = np.zeros(p, np.float32), np.zeros(p, np.float32), np.zeros(2 * p, np.int32)
    drawn_members, drawn_masses = np.zeros((draws, spare + 1, n), np.bool_), np.zeros((draws, spare + 1))
    drawn_losses, log_laws = np.zeros(draws), np.log(laws)

    count, negatives, sharpness, stride, law = 0, 0, 1.0, 0.3, laws.sum(axis=0) / len(laws)
    precision, intercept, precisions = 1.0, 0.0, np.zeros(draws)
    scores = weight.sum() / 2 if target.any() else 0.0
    loss = shifted_loss(gaps, gaps, -precision, target, intercept, constant, weight)
    thinning = 3 * steps // (4 * draws)
    for remaining in range(steps - 1, -1, -1):
        draw = remaining // thinning
        if remaining % thinning == 0 and draw < draws:
            for slot in range(count):
                _copy(members[slot], drawn_members[draw, slot])
                drawn_masses[draw, slot] = masses[slot]
            precisions[draw], drawn_losses[draw] = precision, loss

        if remaining % _STEPS_PER_BELIEF_UPDATE == 0:
            # At first all sizes stay open, or the first few terms would lock the law in.
            if 8 * remaining < 7 * steps:
                law = laws[_draw_law(log_laws, sizes[:count], rng)]
            sharpness = _draw_sharpness(sharpness, masses[:count], rng)
            # Scale all masses with their prior: one at a time, they would take very long to grow.
            factor = exp(0.1 * rng.normal())
            new_loss = shifted_loss(trial, gaps, factor - 1, gaps, 0.0, gaps, weight)
            odds = loss - new_loss + log_sharpness(factor * sharpness) - log_sharpness(sharpness)
            if log(rng.random()) < odds + scores * log(factor) and factor * sharpness < _MAX_SHARPNESS:
                for slot in range(count):
                    masses[slot] *= factor
                sharpness, precision, intercept = factor * sharpness, factor * precision, factor * intercept
                # Summed afresh, or the rounding errors in the gaps would be scaled up too.
                _sum_terms(trial, columns, masses[:count])
                loss = shifted_loss(gaps, trial, -precision, target, intercept, constant, weight)
            if constant[0]:
                change = 3 * rng.normal() / sqrt(scores)
                new_loss = shifted_loss(trial, gaps, change, constant, 0.0, gaps, weight)
                if log(rng.random()) < loss - new_loss:
                    intercept, loss, gaps, trial = intercept + change, new_loss, trial, gaps

        # Every move gives new masses to two slots, of which the second may be the spare.
        move, first, second = rng.random(), below(count, rng), spare
        first_mass, second_mass, odds = masses[first], 0.0, 0.0
        if _ALTER <= move < _BIRTH:
            if count == max_terms:
                continue
            if draw >= draws and count and rng.random() < 0.5:
                unite_coalitions(members, sizes, count, rng)
                if sizes[spare] >= len(law) or rng.random() > 10 * law[sizes[spare]]:
                    continue
            else:
                draw_coalition(members, sizes, law, rng)
            second_mass = draw_mass(sharpness, rng)
            odds = -log_mass_proposal(second_mass, sharpness)
        elif count == 0:
            continue
        elif move < _TRANSFER:
            change = stride * sqrt(sizes[first]) * rng.normal() * exp(0.5 * rng.normal())
            first_mass += change
            other = below(count, rng)
            if move >= _NUDGE and other != first:
                second, second_mass = other, masses[other] - change
        elif move < _ALTER:
            odds = alter_coalition(members, sizes, first, law, rng)
            if odds == -np.inf:
                continue
            first_mass, second_mass = 0.0, first_mass
        else:
            first_mass, odds = 0.0, log_mass_proposal(first_mass, sharpness)

        new_count, new_negatives = count, negatives
        for mass, sign in ((masses[first], -1), (masses[second], -1), (first_mass, 1), (second_mass, 1)):
            if mass != 0:
                new_count += sign
                new_negatives += sign * (mass < 0)
                odds += sign * log_magnitude(mass, sharpness)
        if new_count != count or new_negatives != negatives:
            odds += log_signs(new_count, new_negatives) - log_signs(count, negatives)
        born = second == spare and second_mass != 0
        if born:
            fill_column(columns[spare], levels, unit, members[spare], scratch)
            if constant[0]:
                centre(columns[spare], constant)
        a, b = first_mass - masses[first], second_mass - masses[second]
        new_loss = shifted_loss(trial, gaps, a, columns[first], b, columns[second], weight)
        accepted = log(rng.random()) < odds + loss - new_loss

        if move < _TRANSFER and draw >= draws:
            stride *= 1.02 if accepted else 0.99  # during burn-in only, towards a third accepted
        if accepted:
            masses[first], masses[second] = first_mass, second_mass
            if born:
                _move_term(members, sizes, masses, columns, spare, first if new_count == count else count)
            elif new_count < count:
                _move_term(members, sizes, masses, columns, new_count, first)
            count, negatives, loss, gaps, trial = new_count, new_negatives, new_loss, trial, gaps
    return drawn_members, drawn_masses, precisions, drawn_losses


@njit(cache=True)
def _draw_law(log_laws: Floats, sizes: Integers, rng: Generator) -> int:
    """A Gibbs step, by the Gumbel trick."""
    best, chosen = -np.inf, 0
    for law in range(len(log_laws)):
        score = -log(rng.standard_exponential())
        for size in sizes:
            score += log_laws[law, size]
        if score > best:
            best, chosen = score, law
    return chosen


@njit(cache=True)
def _draw_sharpness(sharpness: float, masses: Floats, rng: Generator) -> float:
    proposed = sharpness * exp(rng.normal() / sqrt(len(masses) + 1))
    odds = log_sharpness(proposed) - log_sharpness(sharpness)
    for mass in masses:
        odds += log_magnitude(mass, proposed) - log_magnitude(mass, sharpness)
    return proposed if log(rng.random()) < odds else sharpness


@njit(cache=True)
def _sum_terms(gaps: Singles, columns: Singles, masses: Floats) -> None:
    gaps[:] = 0
    for term in range(len(masses)):
        mass = np.float32(masses[term])
        for row in range(len(gaps)):
            gaps[row] += mass * columns[term, row]


@njit(cache=True)
def _move_term(members: Bools, sizes: Integers, masses: Floats, columns: Singles, old: int, new: int) -> None:
    _copy(members[old], members[new])
    _copy(columns[old], columns[new])
    sizes[new], masses[new] = sizes[old], masses[old]
    masses[old] = 0


@njit(cache=True)
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """Slice assignment takes numba seconds to compile, and doesn't vectorise."""
    for i in range(len(source)):
        target[i] = source[i]
