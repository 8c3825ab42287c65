"""Keep the comparisons that a user weighs far above the rest.

The sampled models respect them. But the short formula imitates those models on typical alternatives, and
so does its monotone version, and neither step sees a weight.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from aggfit.backends import Solver
from aggfit.choquet.constraints.nearest import with_terms
from aggfit.choquet.learners.contract import Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.repair import offered_terms
from aggfit.choquet.learners.search.constrained import best_masses, with_singles_first
from aggfit.choquet.learners.search.stepwise import LeastSquares
from aggfit.core.arrays import Floats, Members

FIRM_WEIGHT = 20
"""A comparison is firm if it weighs this many times as much as the median one, which marks it as a rule."""
_MAX_NEWTON_STEPS = 20
_SETTLED = 1e-4
"""Newton's method stops when a step gains less than this share of the loss."""
_LEAST_CURVATURE = 1e-3
"""The loss is almost straight far from zero, where a plain Newton step would have no end."""


def keep_firm_comparisons(
    examples: Examples, members: Members, masses: Floats, settings: Settings, solver: Solver
) -> tuple[Members, Floats]:
    """The same terms, unless they break a firm comparison. Then they are refitted to the weighted answers."""
    firm = examples.take(examples.weight >= FIRM_WEIGHT * np.quantile(examples.weight, 0.5, method="lower"))
    if not firm.two_sided.any() and (firm.gaps(members, masses) > 0).all():
        return members, masses
    members, masses = with_singles_first(members, masses)
    members, masses = with_terms(members, masses, offered_terms(examples.n, settings))
    return _logistic_fit(examples, members, settings, solver)


def _logistic_fit(
    examples: Examples, members: Members, settings: Settings, solver: Solver
) -> tuple[Members, Floats]:
    """Newton's method from zero. Each step is a least-squares problem under the constraints."""
    columns = examples.columns(members)
    wins = np.where(examples.two_sided, 0.5, 1.0)

    def loss(masses: Floats) -> float:
        gaps = columns @ masses
        return float(examples.weight @ (np.logaddexp(0, gaps) - wins * gaps))

    masses = np.zeros(len(members))
    for _ in range(_MAX_NEWTON_STEPS):
        gaps = columns @ masses
        chance = expit(gaps)
        curvature = np.maximum(chance * (1 - chance), _LEAST_CURVATURE)
        working = replace(
            examples, target=gaps + (wins - chance) / curvature, weight=examples.weight * curvature
        )
        terms, values = best_masses(LeastSquares(working), members, settings, solver)
        step = (members[:, None] == terms).all(axis=2) @ values - masses

        before = loss(masses)
        share = min((1, 1 / 2, 1 / 4, 1 / 16, 0), key=lambda share: loss(masses + share * step))
        masses = masses + share * step
        if before - loss(masses) < _SETTLED * before:
            break
    return members[masses != 0], masses[masses != 0]
