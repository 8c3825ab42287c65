"""The learners by name, and `learn`, through which everything calls them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aggfit.choquet.constraints.monotone import Monotonicity
from aggfit.choquet.learners import search
from aggfit.choquet.learners.contract import Fit, Learner, Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.penalised import l1, l2, reweighted

LEARNERS: dict[str, Learner] = {
    "reweighted_l2": reweighted.LEARNER,
    "l1": l1.LEARNER,
    "l2": l2.LEARNER,
    "search": search.LEARNER,
}

_VISIBLE_VIOLATION = 1e-7
"""As a share of the total mass. It is a tenth of what `ChoquetModel.is_monotone` lets pass."""


def learn(examples: Examples, Cs: Sequence[float], settings: Settings) -> list[Fit]:
    """One fit for each C. Fits of the same examples share work, but never change each other's answer."""
    learner = LEARNERS[settings.method]
    algorithm = learner.literal if settings.formulation == "literal" else learner.fast
    assert algorithm is not None, "the estimator checks that there is such a formulation"
    examples = examples.take(examples.weight > 0)

    # A learner sees criteria on a scale of length 1. That is the same problem, with other masses and C.
    penalty_unit = examples.unit**learner.penalty_degree
    distinct = sorted(set(Cs))
    fits = algorithm(examples.in_own_unit(), [C * penalty_unit for C in distinct], settings)
    by_C = {}
    for C, fit in zip(distinct, fits, strict=True):
        fit = replace(fit, masses=fit.masses / examples.unit, objective=fit.objective / penalty_unit)
        by_C[C] = _without_violations(fit) if settings.monotone else fit
    return [by_C[C] for C in Cs]


def _without_violations(fit: Fit) -> Fit:
    """A solver's tolerance is relative to its own program. Where it shows, raise a criterion's own mass."""
    shortfalls = Monotonicity().shortfalls(fit.members, fit.masses)
    short = shortfalls > _VISIBLE_VIOLATION * abs(fit.masses.sum())
    singles = np.eye(len(shortfalls), dtype=bool)
    return replace(
        fit, members=np.r_[fit.members, singles[short]], masses=np.r_[fit.masses, shortfalls[short]]
    )
