"""Models drawn in proportion to how well they explain the examples."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from aggfit.choquet.capacity.coalitions import keys_of, signed
from aggfit.choquet.capacity.terms import Products
from aggfit.choquet.learners.examples import Examples, Kind
from aggfit.choquet.learners.search.prior import MEAN, kind_laws, size_laws
from aggfit.choquet.learners.search.sampler import LEVELS, Answers, Laws, run_chain
from aggfit.core.arrays import Bools, Floats, Integers, Members

DRAWS = 60
"""The models kept from a chain. Neighbouring steps are almost the same model, so few are needed."""
MIN_STEPS = 40_000
STEPS_PER_CRITERION = 5_000
"""A shorter chain raises the held-out error, even with few criteria."""
MAX_TERMS = 60
"""A sampled model holds at most this many terms, and two more for each criterion."""
_CHECKED_ALTERNATIVES = 250
"""Convergence is judged on at most this many, so that the check stays cheap on a large table."""


@dataclass(frozen=True)
class Posterior:
    """`masses[d, t]` is the mass of coalition `members[t]` in draw d."""

    members: Members
    masses: Floats
    gain: float
    """For comparisons, the log-likelihood that a typical draw gains on tossing a coin."""
    steps: int
    converged: bool


def sample_posterior(examples: Examples, max_order: int, rng: Generator, patience: float = 1) -> Posterior:
    """Masses are in log-odds for comparisons, and in the target's unit for scores.

    A chain that has not converged gives way to one twice as long, up to `patience` times the first.
    """
    steps = max(MIN_STEPS, STEPS_PER_CRITERION * examples.n)
    posterior = _sample(examples, max_order, steps, rng)
    while not posterior.converged and 2 * posterior.steps <= patience * steps:
        posterior = _sample(examples, max_order, 2 * posterior.steps, rng)
    return posterior


def _sample(examples: Examples, max_order: int, steps: int, rng: Generator) -> Posterior:
    n = examples.n
    answers, criteria_unit, target_unit = _as_answers(examples)
    drawn: list[tuple[Integers, Bools, Integers, Floats]] = []
    losses = []
    if max_order == 1:  # a mean of any size is additive
        laws = Laws(size_laws(n, n), kind_laws(()))
    else:
        laws = Laws(size_laws(n, max_order), kind_laws(examples.terms.signs))
    for chain in run_chain(answers, laws, MAX_TERMS + 2 * n, steps, DRAWS, rng):
        per_log_odds = target_unit / chain.now.precision if examples.kind is Kind.SCORES else 1.0
        used = np.arange(chain.now.count)
        masses = chain.masses[used] * criteria_unit * per_log_odds
        drawn.append((np.full(len(used), len(drawn)), chain.members[used], chain.kinds[used], masses))
        losses.append(chain.now.loss)

    draw, drawn_terms, masses = _without_means(*map(np.concatenate, zip(*drawn, strict=True)))
    _, first, term = np.unique(keys_of(drawn_terms), return_index=True, return_inverse=True)
    distinct = drawn_terms[first]
    table = np.zeros((DRAWS, len(distinct)))
    np.add.at(table, (draw, term.ravel()), masses)
    gain = answers.weight.sum() * np.log(2) - np.mean(losses)
    converged = halves_agree(_scores_of_draws(examples, distinct, table))
    return Posterior(distinct, table[::-1].copy(), float(gain), steps, converged)  # the last draw first


def _without_means(
    draw: Integers, members: Bools, kinds: Integers, masses: Floats
) -> tuple[Integers, Members, Floats]:
    """The draws' terms, with each mean shared among its single criteria."""
    is_kept = kinds != MEAN
    mean, criterion = np.nonzero(members & ~is_kept[:, None])
    singles = np.eye(members.shape[1], dtype=bool)[criterion]
    shares = masses[mean] / members[mean].sum(axis=1)
    terms = np.vstack([singles, signed(members, kinds)[is_kept]])
    return np.r_[draw[mean], draw[is_kept]], terms, np.r_[shares, masses[is_kept]]


def _scores_of_draws(examples: Examples, members: Members, masses: Floats) -> Floats:
    """A row for each draw, and a column for each of some alternatives spread over those seen."""
    seen = examples.alternatives
    some = seen[:: 1 + len(seen) // _CHECKED_ALTERNATIVES]
    return masses @ examples.terms.columns(some, members).T


def _as_answers(examples: Examples) -> tuple[Answers, float, float]:
    """The examples in standard units, the factor on their criteria, and the divisor of their target."""
    # An indifference is listed as a win for each side. For scores, the loss sees to that.
    both = examples.two_sided & (examples.kind is not Kind.SCORES)
    values = np.vstack([examples.first, examples.second[both], examples.second, examples.first[both]])
    weight = np.r_[examples.weight, examples.weight[both]].astype(np.float32)
    signs = np.r_[np.ones(len(examples)), -np.ones(both.sum())].astype(np.float32)
    span = 1.0
    if examples.terms.any_scale:
        span = np.ptp(values)
        values = (values - values.min()) / span

    target = np.zeros_like(signs)
    target_unit = 1.0
    judged = values
    if examples.kind is Kind.SCORES:
        centred = examples.target - examples.intercept * np.median(examples.target)
        target_unit = np.abs(centred).mean()
        target[:] = centred / target_unit
        judged = values[: len(examples)]

    deviation = judged.std(axis=0).mean()
    step = float(np.float32(1 / (LEVELS * (deviation if deviation > 1e-9 else 1.0))))
    answers = Answers(
        levels=np.ascontiguousarray(np.rint(values.T * LEVELS), dtype=np.int32),
        step=step,
        weight=weight,
        target=target,
        constant=signs * np.float32(examples.intercept),
        n_scores=float(weight.sum()) if target.any() else 0.0,
        products=isinstance(examples.terms, Products),
    )
    return answers, step * LEVELS / span, target_unit


# Whether a chain has run long enough: its early draws must say what its late ones say.

MAX_R_HAT = 1.3
"""Split R̂ is near 1 if the halves differ no more than the draws within a half do."""
HARMLESS = 0.02
"""Halves whose mean scores differ by this share of the scores' variance rank alternatives almost alike."""


def halves_agree(scores: Floats) -> bool:
    """`scores[d, a]` is what draw d makes of alternative a, in the order of drawing.

    Scores are compared, not masses, since overlapping coalitions can stand in for each other.
    """
    if not scores.any():
        return True  # no draw found anything to say
    if (scores == scores[0]).all():
        return False  # the chain never moved

    # Neither a draw's level nor its sharpness changes the order that it gives.
    centred = scores - scores.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    directions = np.divide(centred, lengths, out=np.zeros_like(centred), where=lengths > 0)

    early, late = np.array_split(directions, 2)
    apart = np.sum((early.mean(axis=0) - late.mean(axis=0)) ** 2)
    within = (early.var(axis=0).sum() + late.var(axis=0).sum()) / 2
    between = apart / 2
    return bool(apart <= HARMLESS or within + between <= MAX_R_HAT**2 * within)


# How many independent answers some comparisons are worth.
#
# Pairs that share an alternative share its noise. How much that matters depends on the table: of two noisy
# classes a row is worth half an answer, and of a careful ranking several. So it is measured, as the *design
# effect* of a weighted sum that is fitted to the pairs (the sandwich of Rao and Scott, 1981).

_MOST_ANSWERS_PER_ALTERNATIVE = 3.0
"""A fit that is nearly exact has too few misses to measure the effect by."""
_WEIGHT_SPREAD = 3.0
"""The prior's standard deviation of a weight, in log-odds per standard deviation of its criterion's gaps."""
_NEWTON_STEPS = 8


def independent_share(examples: Examples) -> float:
    """The factor on each pair's weight. It is 1 if no two pairs share an alternative."""
    distinct, which = np.unique(examples.alternatives, axis=0, return_inverse=True)
    most = min(1.0, _MOST_ANSWERS_PER_ALTERNATIVE * len(distinct) / len(examples))
    weight = examples.weight
    pulls = _pulls(examples, most * weight)

    by_alternative = np.zeros((len(distinct), examples.n))
    np.add.at(by_alternative, which.ravel(), np.tile(weight[:, None] * pulls, (2, 1)))
    squares = (pulls**2).sum(axis=1)
    if_independent = weight @ squares
    shared = (by_alternative**2).sum() - 2 * weight**2 @ squares  # the products of different pairs' pulls
    return min(most, if_independent / (if_independent + shared)) if shared > 0 else most


def _pulls(examples: Examples, weight: Floats) -> Floats:
    """How each pair pulls on the weights of a logistic fit, in units of their standard errors."""
    gaps = examples.first - examples.second
    spread = np.sqrt(weight @ gaps**2 / weight.sum())
    gaps = gaps / np.where(spread > 0, spread, 1)
    wins = np.where(examples.two_sided, 0.5, 1.0)
    prior = np.eye(examples.n) / _WEIGHT_SPREAD**2
    w = np.zeros(examples.n)
    for _ in range(_NEWTON_STEPS):
        chance = expit(gaps @ w)
        hessian = (gaps.T * weight * chance * (1 - chance)) @ gaps + prior
        w += np.linalg.solve(hessian, (weight * (wins - chance)) @ gaps - prior @ w)
    return (wins - chance)[:, None] * np.linalg.solve(np.linalg.cholesky(hessian), gaps.T).T
