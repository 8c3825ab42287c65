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

_LARGEST_C = 1e8
"""For a typical weight of 1. The loss is piecewise linear, so from some C on the masses stay the same.
A C past this would only make the programs too badly scaled to solve."""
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
    largest_C = _LARGEST_C / float(np.median(examples.weight))
    given_Cs = [C * penalty_unit for C in Cs]
    solved_Cs = sorted({min(C, largest_C) for C in given_Cs})
    solved = dict(zip(solved_Cs, algorithm(examples.in_own_unit(), solved_Cs, settings), strict=True))

    fits = []
    for C in given_Cs:
        fit = solved[min(C, largest_C)]
        fit = replace(fit, masses=fit.masses / examples.unit)
        unpaid = (
            (C - largest_C) * examples.loss(fit.gaps(examples)) if learner.takes_C and largest_C < C else 0
        )
        fit = replace(fit, objective=(fit.objective + unpaid) / penalty_unit)
        fits.append(_without_violations(fit) if settings.monotone else fit)
    return fits


def _without_violations(fit: Fit) -> Fit:
    """A solver's tolerance is relative to its own program. Where it shows, raise a criterion's own mass."""
    shortfalls = Monotonicity().shortfalls(fit.members, fit.masses)
    short = shortfalls > _VISIBLE_VIOLATION * abs(fit.masses.sum())
    singles = np.eye(len(shortfalls), dtype=bool)
    return replace(
        fit, members=np.r_[fit.members, singles[short]], masses=np.r_[fit.masses, shortfalls[short]]
    )
