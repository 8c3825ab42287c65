"""A direct search over coalitions, with no table of 2ⁿ entries and nothing to tune.

The data seldom single out one model, so many are sampled and their average is put into few terms.
"""

from dataclasses import replace

import numpy as np

from aggfit.backends import Solver
from aggfit.choquet.learners.design import gaps_of
from aggfit.choquet.learners.problem import Examples, Fit, Settings
from aggfit.choquet.learners.search.monotone import monotone_masses
from aggfit.choquet.learners.search.posterior import sample_posterior
from aggfit.choquet.learners.search.scores import select_for_scores
from aggfit.choquet.learners.search.summary import summarise
from aggfit.core.arrays import Bools, Floats

_CLEAR_GAIN = 3.0
"""A gain in log-likelihood over coin tossing that luck seldom gives."""
_PAIRS_PER_ALTERNATIVE = 3.0


def search(examples: Examples, settings: Settings) -> Fit:
    """Few terms that explain the examples, or none if nothing does. The objective is the examples' loss."""
    max_order = min(settings.max_order or examples.n, examples.n)
    solver, rng = Solver(settings.backend), np.random.default_rng(settings.seed)
    tidy = _tidy(examples)
    nothing = Fit(
        members=np.zeros((0, examples.n), dtype=bool),
        masses=np.zeros(0),
        objective=examples.loss(np.zeros(len(examples))),
    )
    if not len(tidy):
        return nothing

    steps = 1
    if tidy.two_sided.all():
        problem, members = select_for_scores(tidy, max_order, rng)
    else:
        tidy = replace(tidy, weight=tidy.weight * _independent_share(tidy))
        posterior = sample_posterior(tidy, max_order, rng)
        # A handful of answers can't gain much, yet they are all that there is to go on.
        if posterior.gain < min(_CLEAR_GAIN, 0.03 * tidy.weight.sum()):
            return nothing
        problem, members = summarise(posterior, tidy, max_order, rng)
        steps = posterior.steps

    masses = problem.solve(members)
    if settings.monotone and (masses < 0).any():
        members, masses = monotone_masses(problem, members, solver)
    intercept = _best_intercept(tidy, members, masses) if examples.intercept else 0.0
    return Fit(
        members=members,
        masses=masses,
        objective=examples.loss(gaps_of(examples, members, masses) + intercept),
        intercept=intercept,
        n_iter=steps,
        backends=solver.used,
    )


def _best_intercept(examples: Examples, members: Bools, masses: Floats) -> float:
    """The median residual, which minimises the absolute loss."""
    residuals = examples.target - gaps_of(examples, members, masses)
    return float(np.quantile(residuals, 0.5, weights=examples.weight, method="inverted_cdf"))


def _independent_share(examples: Examples) -> float:
    """Whatever the model misses about an alternative recurs in all its pairs, so they count for less."""
    alternatives = len(np.unique(np.r_[examples.first, examples.second], axis=0))
    return min(1.0, _PAIRS_PER_ALTERNATIVE * alternatives / len(examples))


def _tidy(examples: Examples) -> Examples:
    """The informative rows, merged and sorted, so that a weight of 2 is exactly a repeated row."""
    informative = examples.intercept | (examples.first != examples.second).any(axis=1)
    examples = examples.take(informative & (examples.weight > 0))
    if not len(examples):
        return examples
    rows = np.column_stack([examples.first, examples.second, examples.target, examples.two_sided])
    _, kept, place = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    # Weights that sum to 1 mean shares, not that less than one answer was given.
    weight = np.bincount(place.ravel(), examples.weight) / min(examples.weight.mean(), 1)
    return replace(examples.take(kept), weight=weight)
