"""The short formula that comes closest to the average of many models."""

import numpy as np
from numpy.random import Generator

from aggfit.choquet.capacity.coalitions import blocks, minima
from aggfit.choquet.learners.problem import Examples
from aggfit.choquet.learners.search.posterior import Posterior
from aggfit.choquet.learners.search.stepwise import LeastSquares, Stepwise
from aggfit.core.arrays import Bools, Floats

POINTS = 1000
TERM_PRICE = 0.025
"""A term must remove this share of the variance that remains between the draws anyway."""
READABLE_TERMS, SURCHARGE = 15, 0.075
"""Terms that make the formula longer than this cost that much more."""


def summarise(
    posterior: Posterior, examples: Examples, max_order: int, rng: Generator
) -> tuple[LeastSquares, Bools]:
    """The problem of imitating the posterior mean, and the coalitions chosen for it."""
    points = _typical_alternatives(examples, rng)
    scores = np.zeros((len(points), len(posterior.masses)))
    for part in blocks(len(posterior.members), len(points)):
        scores += minima(points, posterior.members[part]) @ posterior.masses[:, part].T
    free_level = examples.intercept or not examples.two_sided.all()
    if free_level:
        scores -= scores.mean(axis=0)
    mean = scores.mean(axis=1)
    # Only the order that a draw gives matters, so a draw that is merely sharper is no disagreement.
    total = mean @ mean or 1.0
    doubt = np.mean((scores - np.outer(mean, mean @ scores / total)) ** 2, axis=1).sum()
    doubt = np.clip(doubt, 1e-6 * total, 0.1 * total)

    problem = LeastSquares(Examples.scores(points, mean, intercept=free_level))
    # Of two coalitions that do equally well, take the smaller.
    prices = TERM_PRICE * (1 + 1e-3 * np.arange(max_order + 1))

    def cost(rss: Floats, terms: int) -> Floats:
        return rss / doubt + SURCHARGE * max(terms - READABLE_TERMS, 0)

    stepwise = Stepwise(problem, cost, prices, max_terms=len(points) // 2)
    return problem, stepwise.descend(posterior.members[:0], hints=posterior.members)[0]


def _typical_alternatives(examples: Examples, rng: Generator) -> Floats:
    """The alternatives seen. If they are few, others are made by recombining their values."""
    seen = examples.first if examples.two_sided.all() else np.vstack([examples.first, examples.second])
    wanted = max(POINTS, 10 * examples.n)
    if len(seen) >= wanted:
        return seen[rng.choice(len(seen), wanted, replace=False)]
    rows = rng.integers(len(seen), size=(wanted - len(seen), examples.n))
    recombined = np.take_along_axis(seen, rows, axis=0)
    repeated = seen[rng.integers(len(seen), size=len(rows))]
    return np.vstack([seen, np.where(rng.random((len(rows), 1)) < 0.5, recombined, repeated)])
