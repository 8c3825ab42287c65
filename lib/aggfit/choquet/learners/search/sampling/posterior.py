"""Models drawn in proportion to how well they explain the examples."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from aggfit.choquet.capacity.coalitions import keys_of, signed
from aggfit.choquet.capacity.terms import Products
from aggfit.choquet.learners.examples import Examples, Kind
from aggfit.choquet.learners.search.sampling.convergence import halves_agree
from aggfit.choquet.learners.search.sampling.kernels import LEVELS
from aggfit.choquet.learners.search.sampling.prior import MEAN, kind_laws, size_laws
from aggfit.choquet.learners.search.sampling.sampler import run_chain
from aggfit.choquet.learners.search.sampling.state import Answers, Laws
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
