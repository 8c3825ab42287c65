"""The learners by name, and `learn`, through which everything calls them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aggfit.choquet.constraints.expert import Bound
from aggfit.choquet.learners import search
from aggfit.choquet.learners.contract import Fit, Learner, Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.penalised import l1, reweighted
from aggfit.choquet.learners.repair import repaired
from aggfit.core.cost import one_blas_thread

LEARNERS: dict[str, Learner] = {
    "reweighted_l2": reweighted.REWEIGHTED_L2,
    "l1": l1.LEARNER,
    "l2": reweighted.L2,
    "search": search.LEARNER,
}

_LARGEST_C = 1e8
"""For a typical weight of 1. The loss is piecewise linear, so from some C on the masses stay the same.
A C past this would only make the programs too badly scaled to solve."""
_SAME_ERROR = 1e-6
"""Two fits that are both exact differ by less."""
_BACKWARDS = 1.0
"""In standard errors. Answers that follow a monotone model seldom lean further back."""


@one_blas_thread()
def learn(examples: Examples, Cs: Sequence[float], settings: Settings) -> list[Fit]:
    """One fit for each C. Fits of the same examples share work, but never change each other's answer."""
    examples.require_valid_values()
    fits = _solve(examples, Cs, settings)
    if settings.monotone:
        return fits
    return [_with_a_positive_total(fit, examples, C, settings) for fit, C in zip(fits, Cs, strict=True)]


def _with_a_positive_total(fit: Fit, examples: Examples, C: float, settings: Settings) -> Fit:
    """Masses that total zero or less can't be scaled to sum to 1. Look for others that do as well."""
    if not fit.learned_nothing(examples) or fit.is_zero(examples):
        return fit

    # Bounds are shares of the total mass, so masses with a total of zero or less can evade them.
    # Where only the constraints led to that, ask too that no importance exceed 1, which forbids it.
    free = replace(settings, constraints=())
    if settings.constraints and not _solve(examples, [C], free)[0].learned_nothing(examples):
        at_most_one = [Bound({(i,): -1.0}, least=-1.0) for i in range(examples.n)]
        (fit,) = _solve(examples, [C], replace(settings, constraints=(*settings.constraints, *at_most_one)))
    if not fit.learned_nothing(examples) or _runs_backwards(examples):
        return fit

    # Herin's programs don't say that the best row beats the worst, and a few examples may not either.
    (monotone,) = _solve(examples, [C], replace(settings, monotone=True))
    is_as_good = monotone.error(examples) <= fit.error(examples) + _SAME_ERROR
    return monotone if is_as_good and not monotone.learned_nothing(examples) else fit


def _runs_backwards(examples: Examples) -> bool:
    """Whether some criterion falls with the target more clearly than any rises. It saves a slow refit."""
    leads = examples.first - examples.second
    if examples.intercept:
        leads = leads - np.average(leads, axis=0, weights=examples.weight)
    votes = leads * (examples.weight * examples.target)[:, None]
    trends = votes.sum(axis=0) / np.linalg.norm(votes, axis=0).clip(np.finfo(float).tiny)
    return bool(trends.min() + trends.max() < -_BACKWARDS)


def _solve(examples: Examples, Cs: Sequence[float], settings: Settings) -> list[Fit]:
    learner = LEARNERS[settings.method]
    examples = examples.take(examples.weight > 0)

    # A learner sees criteria on a scale of length 1. That is the same problem, with other masses and C.
    penalty_unit = examples.unit**learner.penalty_degree
    largest_C = _LARGEST_C / float(np.median(examples.weight))
    given_Cs = [C * penalty_unit for C in Cs]
    solved_Cs = sorted({min(C, largest_C) for C in given_Cs})
    solved = dict(zip(solved_Cs, learner.algorithm(examples.in_own_unit(), solved_Cs, settings), strict=True))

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
