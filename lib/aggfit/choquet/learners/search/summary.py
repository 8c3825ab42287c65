"""The short formula that comes closest to the average of many models."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from aggfit.choquet.capacity.coalitions import blocks
from aggfit.choquet.learners.examples import Examples, Kind
from aggfit.choquet.learners.search.sampling.posterior import Posterior
from aggfit.choquet.learners.search.stepwise import LeastSquares, Stepwise
from aggfit.core.arrays import Floats, Members

POINTS = 1000
"""How many alternatives the formula imitates the draws on."""
TERM_PRICE = 0.05
"""A term must remove this share of the variance that remains between the draws anyway."""
SMALL_WEIGHT = 1e-4
"""A single criterion is also kept if it explains this share of the scores' variance. Where the draws disagree
much, small weights would otherwise be lost, or lumped into a false minimum."""
READABLE_TERMS = 15
SURCHARGE = 0.075
"""Each term past READABLE_TERMS costs this much more, since a longer formula is hard to read."""
_DOUBT_RANGE = (1e-6, 0.1)
"""The least and the most of the scores' variance that the draws are taken to disagree on."""
_PRICE_PER_CRITERION = 1e-3
"""Of two coalitions that do equally well, this picks the smaller."""


def summarise(
    posterior: Posterior, examples: Examples, max_order: int, rng: Generator
) -> tuple[LeastSquares, Members]:
    """The problem of imitating the posterior mean, and the coalitions chosen for it."""
    points = _typical_alternatives(examples, rng)
    scores = np.zeros((len(points), len(posterior.masses)))
    for part in blocks(len(posterior.members), len(points)):
        scores += examples.terms.columns(points, posterior.members[part]) @ posterior.masses[:, part].T
    free_level = examples.intercept or examples.kind is not Kind.SCORES
    if free_level:
        scores -= scores.mean(axis=0)
    mean = scores.mean(axis=1)
    # Only the order that a draw gives matters, so a draw that is merely sharper is no disagreement.
    total = mean @ mean or 1.0
    disagreement = scores - np.outer(mean, mean @ scores / total)
    doubt = np.clip(np.mean(disagreement**2, axis=1).sum(), *np.multiply(_DOUBT_RANGE, total))

    problem = LeastSquares(replace(Examples.scores(points, mean, intercept=free_level), terms=examples.terms))
    prices = TERM_PRICE * (1 + _PRICE_PER_CRITERION * np.arange(max_order + 1))

    prices[1] = min(prices[1], SMALL_WEIGHT * total / doubt)

    def cost(rss: Floats, terms: int) -> Floats:
        return rss / doubt + SURCHARGE * max(terms - READABLE_TERMS, 0)

    stepwise = Stepwise(problem, cost, prices, max_terms=len(points) // 2)
    return problem, stepwise.descend(posterior.members[:0], hints=posterior.members)[0]


def _typical_alternatives(examples: Examples, rng: Generator) -> Floats:
    """The alternatives seen. If they are few, others are made by recombining their values."""
    seen = examples.alternatives
    wanted = max(POINTS, 10 * examples.n)
    if len(seen) >= wanted:
        return seen[rng.choice(len(seen), wanted, replace=False)]
    rows = rng.integers(len(seen), size=(wanted - len(seen), examples.n))
    recombined = np.take_along_axis(seen, rows, axis=0)
    repeated = seen[rng.integers(len(seen), size=len(rows))]
    return np.vstack([seen, np.where(rng.random((len(rows), 1)) < 0.5, recombined, repeated)])
