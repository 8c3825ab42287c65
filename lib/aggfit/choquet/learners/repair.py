"""A solver's tolerance is relative to its own program. Where it shows in a fit, it is made good here."""

from dataclasses import replace

import numpy as np

from aggfit.backends import Solver, SolverError
from aggfit.choquet.constraints import Constraints
from aggfit.choquet.constraints.monotone import Monotonicity
from aggfit.choquet.constraints.nearest import made_exact, violated_rows
from aggfit.choquet.learners.contract import Fit, Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.core.arrays import Bools, Floats, Members

_VISIBLE_VIOLATION = 1e-7
"""As a share of the total mass. It is a tenth of what `ChoquetModel.is_monotone` lets pass."""
_ROUNDING = 1e-6
"""A mass below this share of the largest is what a solver leaves of zero."""


def repaired(fit: Fit, examples: Examples, settings: Settings) -> Fit:
    if settings.monotone:
        # A stable gap follows the row's other criteria, however small their masses are.
        kept = np.abs(fit.masses) > _ROUNDING * np.abs(fit.masses).max(initial=0)
        fit = replace(fit, members=fit.members[kept], masses=fit.masses[kept])
    if settings.constraints and not fit.learned_nothing(examples):
        members, masses = meeting_constraints(fit.members, fit.masses, settings)
        return replace(fit, members=members, masses=masses)
    return _made_monotone(fit) if settings.monotone else fit


def families_of(settings: Settings) -> list[Constraints]:
    return [*settings.constraints, Monotonicity()] if settings.monotone else [*settings.constraints]


def offered_terms(n: int, settings: Settings) -> Bools:
    """The single criteria, and the terms that the constraints need, up to `max_order`."""
    needed = [family.needed_terms(n) for family in settings.constraints]
    terms = np.unique(np.vstack([np.eye(n, dtype=bool), *needed]), axis=0)
    return terms[terms.sum(axis=1) <= (settings.max_order or n)]


def meeting_constraints(members: Members, masses: Floats, settings: Settings) -> tuple[Members, Floats]:
    """The nearest masses with the same positive total that meet the constraints and monotonicity."""
    families = families_of(settings)
    total = masses.sum()
    if not violated_rows(families, members, masses / total):
        return members, masses
    offered = offered_terms(members.shape[1], settings)
    exact = made_exact(families, members, masses / total, offered, Solver(settings.backend))
    if exact is None:
        raise SolverError("No model was found that meets the constraints exactly. Loosen a bound.")
    return exact[0], total * exact[1]


def _made_monotone(fit: Fit) -> Fit:
    """With no other constraint to respect, it is enough to raise a criterion's own mass."""
    shortfalls = Monotonicity().shortfalls(fit.members, fit.masses)
    short = shortfalls > _VISIBLE_VIOLATION * abs(fit.masses.sum())
    singles = np.eye(len(shortfalls), dtype=bool)
    return replace(
        fit, members=np.r_[fit.members, singles[short]], masses=np.r_[fit.masses, shortfalls[short]]
    )
