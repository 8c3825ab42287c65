"""Choosing coalitions for scores: the one best model if it stands out, else a summary of many."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.search.sampling.posterior import Posterior, sample_posterior
from aggfit.choquet.learners.search.sampling.prior import log_coalition_counts
from aggfit.choquet.learners.search.stepwise import Cost, LeastSquares, Stepwise
from aggfit.choquet.learners.search.summary import summarise
from aggfit.core.arrays import Floats, Members

_EXACT = 1e-14
"""A fit that leaves less than this share of the variance is exact, to rounding."""
_ROBUST_ROUNDS = 4
_MAX_START = 130
"""The most terms that a descent starts from."""
_LUCK_PER_TERM = 4.0
"""Fitting one term to the very rows that judge it explains about this many rows' noise."""
_CLEARLY_LESS_NOISE = 0.8
_OVERSHOOTS = 4
_OVERSHOOT_TERMS = 15
_USUAL_QUANTILE = 0.85
_OUTLIER = 2.5
"""A miss this many times the usual quantile is about four standard deviations."""


def select_for_scores(
    examples: Examples, max_order: int, rng: Generator, patience: float
) -> tuple[LeastSquares, Members, Posterior | None]:
    """A least-squares problem, the coalitions on which to solve it, and the draws if it imitates them."""
    problem = LeastSquares(examples)
    singles = np.eye(examples.n, dtype=bool)
    if not problem.target.any() or not problem.columns(singles).any():
        return problem, singles[:0], None

    posterior = sample_posterior(examples, max_order, rng, patience)
    draw = posterior.members[posterior.masses[0] != 0]
    members = _select(problem, [singles, draw], posterior.members, max_order)
    for _ in range(_ROBUST_ROUNDS):
        robust = _discount_outliers(examples, problem, members)
        if np.allclose(robust.examples.weight, problem.examples.weight, rtol=0.1, atol=0):
            break
        chosen = _select(robust, [members, draw], posterior.members, max_order)
        if not len(chosen):
            break  # the rows that stand out are the signal
        problem = robust
        members = chosen
    if not len(members) or _is_exact(problem, members):
        return problem, members, None

    imitation, summary = summarise(posterior, examples, max_order, rng)
    direct = problem.unexplained(members, problem.solve(members))
    averaged = problem.unexplained(summary, imitation.solve(summary))
    left_by_luck = np.exp(-_LUCK_PER_TERM * len(members) / examples.weight.sum())
    if direct < left_by_luck * averaged:
        return problem, members, None
    return imitation, summary, posterior


def _dense_start(examples: Examples, max_order: int) -> Members:
    """All coalitions up to the highest order that the rows can determine."""
    n = examples.n
    limit = min(_MAX_START, 0.8 * len(examples))
    # Either kind of term alone can write any formula of these orders.
    totals = np.cumsum(np.exp(log_coalition_counts(n)[1 : min(max_order, 10) + 1]))
    return Coalitions.up_to(n, max(1, int((totals <= limit).sum())), examples.terms.signs[:1]).members


def _select(problem: LeastSquares, starts: list[Members], hints: Members, max_order: int) -> Members:
    """The best of the descents from each start, by the evidence and a price for each term."""
    examples = problem.examples
    n = examples.n
    size = examples.weight.sum() - examples.intercept
    prices = log_coalition_counts(n)[: max_order + 1] + np.log1p(np.arange(max_order + 1))
    prices[2:] += np.log(len(examples.terms.signs))
    prices[1] = min(prices[1], 1.0)  # a criterion is in the table because someone thinks that it matters
    max_terms = int(min(len(examples) - examples.intercept, max(size - 1, 1), _MAX_START + n))
    cost = _evidence(float(problem.target @ problem.target), size)
    stepwise = Stepwise(problem, cost, prices, max_terms)

    members = starts[0][:0]
    value = 0.0
    dense = _dense_start(examples, max_order)
    for start in [*starts, dense]:
        # Pruning many terms is slow, and pointless unless they explain clearly more.
        if start is dense and _noise(problem, dense) > _CLEARLY_LESS_NOISE * _noise(problem, members):
            break
        other, other_value = stepwise.descend(start, hints)
        if other_value < value:
            members = other
            value = other_value
        if _is_exact(problem, members) and 2 * len(members) <= len(examples):
            return members

    # Terms that pay only together are reached by overshooting at a discount, then pruning.
    for _ in range(_OVERSHOOTS):
        room = min(max_terms, len(members) + _OVERSHOOT_TERMS)
        generous = replace(stepwise, prices=prices / 4, max_terms=room)
        other, other_value = stepwise.descend(generous.descend(members)[0])
        if other_value > value - 1e-3:
            break
        members = other
        value = other_value
    return members


def _noise(problem: LeastSquares, members: Members) -> float:
    """The unexplained share per degree of freedom."""
    return problem.unexplained(members, problem.solve(members)) / max(len(problem.target) - len(members), 1)


def _is_exact(problem: LeastSquares, members: Members) -> bool:
    return problem.unexplained(members, problem.solve(members)) <= _EXACT


def _evidence(total: float, size: float) -> Cost:
    """Minus the log marginal likelihood under Zellner's g-prior at its best g, relative to no terms."""

    def cost(rss: Floats, terms: int) -> Floats:
        if terms == 0:
            return np.zeros_like(rss)
        freedom = max(size - terms, 0.5)
        left = np.clip(rss / total, _EXACT, freedom / (freedom + terms))
        shares = freedom * np.log(left / freedom) + terms * np.log((1 - left) / terms)
        return (shares + (freedom + terms) * np.log(freedom + terms)) / 2

    return cost


def _discount_outliers(examples: Examples, problem: LeastSquares, members: Members) -> LeastSquares:
    """Reweight until no row counts for more than one that is just an outlier."""
    gaps = examples.columns(members)
    for _ in range(20):
        masses = problem.solve(members)
        misses = np.abs(examples.target - gaps @ masses - problem.intercept(members, masses))
        usual = np.quantile(misses, _USUAL_QUANTILE, weights=examples.weight, method="inverted_cdf")
        limit = max(_OUTLIER * usual, 1e-9 * np.ptp(examples.target), np.finfo(float).tiny)
        weight = examples.weight * (limit / np.maximum(misses, limit)) ** 2
        if np.allclose(weight, problem.examples.weight, rtol=0.01, atol=0):
            break
        problem = LeastSquares(replace(examples, weight=weight))
    return problem
