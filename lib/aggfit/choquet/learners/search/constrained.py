"""The masses that fit best on given coalitions, under monotonicity and any other constraints."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import expit

from aggfit.backends import Program, Solver
from aggfit.choquet.capacity.coalitions import sizes_of
from aggfit.choquet.constraints import Constraints
from aggfit.choquet.constraints.monotone import Monotonicity
from aggfit.choquet.constraints.nearest import cutting_planes, violated_rows, with_terms
from aggfit.choquet.learners.contract import Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.repair import offered_terms
from aggfit.choquet.learners.search.stepwise import LeastSquares
from aggfit.core.arrays import Bools, Floats, Members

MONOTONICITY = Monotonicity()
_NEGLIGIBLE = 1e-5
"""A mass below this share of the total size is what an interior-point solver leaves of zero."""
_JITTER = 1e-9
"""Added to the Hessian's diagonal, since columns may be dependent."""
_SMALL_SHARES = (1e-4, 1e-3, 3e-3, 1e-2, 2e-2)
"""A constrained fit tries in turn to do without the masses below each of these shares of the total size."""
_SPARED_SHARE = 2e-3
"""It may give up this share of the variance that it explains for that."""


def best_masses(
    problem: LeastSquares, members: Members, settings: Settings, solver: Solver
) -> tuple[Members, Floats]:
    """The terms and their masses. Others may join, where monotonicity or a constraint needs them."""
    masses = problem.solve(members)
    unit = np.abs(masses).sum()
    if settings.monotone and (masses < 0).any():
        members, masses = _monotone_masses(problem, members, masses, solver)
    if masses.any() and violated_rows(settings.constraints, members, masses / unit):
        members, masses = _constrained_masses(problem, members, unit, settings, solver)
    return members, masses


def best_few_masses(
    problem: LeastSquares, offered: Members, settings: Settings, solver: Solver
) -> tuple[Members, Floats]:
    """`best_masses`, giving up the least missed terms until at most `settings.max_terms` are left."""
    while True:
        members, masses = best_masses(problem, offered, settings, solver)
        if settings.max_terms is None or len(members) <= settings.max_terms or len(offered) == 1:
            return members, masses
        fewer = [np.delete(offered, term, axis=0) for term in range(len(offered))]
        offered = min(fewer, key=lambda terms: problem.unexplained(terms, problem.solve(terms)))


def terms_for_a_monotone_fit(
    problem: LeastSquares, members: Members, settings: Settings, solver: Solver
) -> Members:
    """These terms, or if it fits better, with each negative one moved to the nearest union of two others.

    A monotone formula can subtract a term only if positive terms inside it cover its criteria, as in
    min(A) + min(B) − min(A ∪ B). Noise easily leaves one criterion uncovered, and the whole term would go.
    """
    if not settings.monotone or not len(members):
        return members
    terms = members.astype(np.int8)
    is_negative = (problem.solve(members) < 0) & (sizes_of(members) > 1)
    positive = terms[~is_negative & (sizes_of(members) > 1)]
    unions = np.array([a | b for a, b in combinations(positive, 2) if a.sum() * b.sum() > 0])
    if not is_negative.any() or not len(unions):
        return members
    distances = np.abs(terms[is_negative, None] - unions).sum(axis=2)
    moved = np.vstack([terms[~is_negative], unions[distances.argmin(axis=1)]])
    moved = np.unique(moved[sizes_of(moved) <= (settings.max_order or terms.shape[1])], axis=0)

    def misfit(offered: Members) -> float:
        return problem.unexplained(*_monotone_masses(problem, offered, problem.solve(offered), solver))

    return min(members, moved.astype(members.dtype), key=misfit)


def with_singles_first(members: Members, masses: Floats) -> tuple[Members, Floats]:
    """The same model, with each of the n single criteria as one of its first n terms."""
    is_single = sizes_of(members) == 1
    own_masses = masses[is_single] @ members[is_single]
    singles = np.eye(members.shape[1], dtype=bool)
    return np.vstack([singles, members[~is_single]]), np.r_[own_masses, masses[~is_single]]


def _monotone_masses(
    problem: LeastSquares, members: Members, masses: Floats, solver: Solver
) -> tuple[Members, Floats]:
    """From the free optimum. Single criteria may join, to make up for negative terms that hold them."""
    members, masses = with_singles_first(members, masses)
    n = members.shape[1]
    unit = np.abs(masses).sum()
    movable = masses != 0
    movable[:n] |= members[masses < 0].any(axis=0)
    masses = _least_squares_under([MONOTONICITY], problem, members, masses / unit, movable, unit, solver)

    # Make good what the solver's tolerance left, so that monotonicity holds to rounding.
    masses[np.abs(masses) < _NEGLIGIBLE] = 0
    masses[:n] += MONOTONICITY.shortfalls(members, masses)
    kept = np.abs(masses) > 1e-14
    return members[kept], unit * masses[kept]


def _constrained_masses(
    problem: LeastSquares, members: Members, unit: float, settings: Settings, solver: Solver
) -> tuple[Members, Floats]:
    """The best masses on these terms and those on offer, less the small ones that the fit can spare.

    They meet the constraints to the solver's tolerance, and `learn` then makes that exact.
    """
    families = [*settings.constraints, MONOTONICITY] if settings.monotone else [*settings.constraints]

    def fitted(terms: Members) -> Floats:
        free = problem.solve(terms) / unit
        movable = np.ones(len(terms), dtype=bool)
        return unit * _least_squares_under(families, problem, terms, free, movable, unit, solver)

    members = np.unique(np.vstack([members, offered_terms(members.shape[1], settings)]), axis=0)[::-1]
    masses = fitted(members)
    # A bound on a share of the total pulls a little on every mass, so few come out as zero.
    least = problem.unexplained(members, masses)
    bearable = least + _SPARED_SHARE * (1 - least)
    for small in _SMALL_SHARES:
        kept = np.abs(masses) > small * np.abs(masses).sum()
        if kept.any() and not kept.all():
            refitted = fitted(members[kept])
            if problem.unexplained(members[kept], refitted) <= bearable:
                members = members[kept]
                masses = refitted
    kept = np.abs(masses) > _NEGLIGIBLE * unit
    return members[kept], masses[kept]


def _least_squares_under(
    families: list[Constraints],
    problem: LeastSquares,
    members: Members,
    masses: Floats,
    movable: Bools,
    unit: float,
    solver: Solver,
) -> Floats:
    """The best masses that meet the rows, given the free optimum. Both are in this `unit`."""
    length = np.linalg.norm(problem.target)
    columns = problem.columns(members[movable]) * unit / length
    hessian = columns.T @ columns
    hessian += _JITTER * np.trace(hessian) / len(hessian) * np.eye(len(hessian))
    cost = -columns.T @ problem.target / length

    def solve(rows: Floats) -> Floats:
        masses[movable] = solver.solve(Program(cost, -np.inf, np.inf, rows[:, movable], 0.0, None, hessian)).x
        return masses

    return cutting_planes(families, members, masses, solve)


# Keep the comparisons that a user weighs far above the rest.
#
# The sampled models respect them. But the short formula imitates those models on typical alternatives, and
# so does its monotone version, and neither step sees a weight.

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
