"""The learners by name, and `learn`, through which everything calls them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aggfit.choquet.constraints.bounds import Bound
from aggfit.choquet.learners import search
from aggfit.choquet.learners.contract import Fit, Learner, Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.penalised import l1, l2, reweighted
from aggfit.choquet.learners.repair import repaired

LEARNERS: dict[str, Learner] = {
    "reweighted_l2": reweighted.LEARNER,
    "l1": l1.LEARNER,
    "l2": l2.LEARNER,
    "search": search.LEARNER,
}

_LARGEST_C = 1e8
"""For a typical weight of 1. The loss is piecewise linear, so from some C on the masses stay the same.
A C past this would only make the programs too badly scaled to solve."""


def learn(examples: Examples, Cs: Sequence[float], settings: Settings) -> list[Fit]:
    """One fit for each C. Fits of the same examples share work, but never change each other's answer."""
    examples.require_valid_values()
    fits = _solve(examples, Cs, settings)
    if not settings.constraints or settings.monotone:
        return fits

    # Bounds are shares of the total mass, so masses with a total of zero or less can evade them.
    # Where only the constraints led to that, ask too that no importance exceed 1, which forbids it.
    at_most_one = [Bound({(i,): -1.0}, least=-1.0) for i in range(examples.n)]
    guarded = replace(settings, constraints=(*settings.constraints, *at_most_one))
    for k, C in enumerate(Cs):
        if fits[k].learned_nothing(examples) and not fits[k].is_zero(examples):
            (free,) = _solve(examples, [C], replace(settings, constraints=()))
            if not free.learned_nothing(examples):
                (fits[k],) = _solve(examples, [C], guarded)
    return fits


def _solve(examples: Examples, Cs: Sequence[float], settings: Settings) -> list[Fit]:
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
        fits.append(repaired(fit, examples, settings))
    return fits
