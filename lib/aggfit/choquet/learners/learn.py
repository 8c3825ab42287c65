"""From examples and settings to raw masses: picks the algorithm."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aggfit.choquet.capacity.chain import MAX_CRITERIA
from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.choquet.capacity.monotonicity import tightest_rows
from aggfit.choquet.capacity.transforms import require_tables
from aggfit.choquet.learners.penalised import literal
from aggfit.choquet.learners.penalised.l1 import l1
from aggfit.choquet.learners.penalised.reweighted import reweighted_l2
from aggfit.choquet.learners.penalised.ridge import Ridge, RidgeWithCuts
from aggfit.choquet.learners.penalised.sufficient import RidgeWithSigns
from aggfit.choquet.learners.problem import MAX_CRITERIA_FOR_CUTS, Examples, Fit, Monotonicity, Settings
from aggfit.choquet.learners.search import search

_STEPS = {Monotonicity.FREE: Ridge, Monotonicity.CUTS: RidgeWithCuts, Monotonicity.SUFFICIENT: RidgeWithSigns}


def learn(examples: Examples, Cs: Sequence[float], settings: Settings) -> list[Fit]:
    """One fit for each C. Fits of the same examples share work, but never change each other's answer."""
    examples = examples.take(examples.weight > 0)
    if settings.method == "search":
        return [search(examples, settings)] * len(Cs)
    fits = _learn_with_penalty(examples, Cs, settings)
    return [_without_violations(fit) for fit in fits] if settings.monotone else fits


def _learn_with_penalty(examples: Examples, Cs: Sequence[float], settings: Settings) -> list[Fit]:
    if settings.formulation == "literal":
        algorithm = literal.l1 if settings.method == "l1" else literal.reweighted_l2
        return [algorithm(examples, C, settings) for C in Cs]
    coalitions, distinct = candidates(examples.n, settings), sorted(set(Cs))
    if settings.method == "l1":
        fits = l1(examples, coalitions, distinct, settings)
    else:
        fits = reweighted_l2(
            examples, coalitions, distinct, settings, _STEPS[settings.monotonicity(examples)]
        )
    return [fits[C] for C in Cs]


def _without_violations(fit: Fit) -> Fit:
    """A solver's tolerance is relative to its own program. Where it shows, raise a criterion's own mass."""
    rows = tightest_rows(fit.members, fit.masses, MAX_CRITERIA_FOR_CUTS)
    gains = np.array([fit.masses[row].sum() for row in rows])
    short = gains < -1e-7 * abs(fit.masses.sum())
    members = np.r_[fit.members, np.eye(len(rows), dtype=bool)[short]]
    return replace(fit, members=members, masses=np.r_[fit.masses, -gains[short]])


def candidates(n: int, settings: Settings) -> Coalitions:
    """The coalitions that may carry a mass. Raises if the fast formulation's tables would not fit."""
    coalitions = Coalitions.up_to(n, settings.max_order)
    if coalitions.complete:
        dense_answer = settings.method == "l2"  # its model lists every coalition
        require_tables(n, 4 + 8 * dense_answer + 12 * settings.monotone)
        if n > MAX_CRITERIA:
            raise ValueError(f'Past {MAX_CRITERIA} criteria, set a small max_order or use method="search".')
    return coalitions


def learned_nothing(fit: Fit, examples: Examples) -> bool:
    """Whether the raw masses total about zero, or less, so that normalising them would magnify noise."""
    total, size = fit.masses.sum(), np.abs(fit.masses).sum()
    return bool(total <= 1e-6 * size or total * examples.spread <= 1e-4)
