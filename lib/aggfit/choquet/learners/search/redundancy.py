"""How many independent answers some comparisons are worth.

Pairs that share an alternative share its noise. How much that matters depends on the table: of two noisy
classes a row is worth half an answer, and of a careful ranking several. So it is measured, as the *design
effect* of a weighted sum that is fitted to the pairs (the sandwich of Rao and Scott, 1981).
"""

import numpy as np
from scipy.special import expit

from aggfit.choquet.learners.examples import Examples
from aggfit.core.arrays import Floats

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
