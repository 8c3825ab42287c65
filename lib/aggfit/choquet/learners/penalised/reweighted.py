"""Herin's Algorithms 1 and 2: ridge steps, each weighted by the squared masses of the last."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from aggfit.backends import Solver
from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.choquet.learners.penalised.ridge import Ridge
from aggfit.choquet.learners.penalised.working_set import Dual
from aggfit.choquet.learners.problem import Examples, Fit, Settings
from aggfit.core.arrays import Floats, Integers

NEGLIGIBLE = 1e-6
"""A mass this small beside the largest is set to zero, and never returns."""


@dataclass(frozen=True)
class _Run:
    """The values of C whose steps have been the same so far, and where those steps led."""

    Cs: list[float]
    coalitions: Coalitions
    masses: Floats
    dual: Dual | None = None
    n_iter: int = 0


def reweighted_l2(
    examples: Examples, coalitions: Coalitions, Cs: list[float], settings: Settings, step_type: type[Ridge]
) -> dict[float, Fit]:
    """Every C starts from m = 1. With method="l2", the first step is the answer."""
    solver, fits = Solver(settings.backend), {}
    runs = [_Run(sorted(Cs), coalitions, np.broadcast_to(1.0, len(coalitions)))]
    while runs:
        run = runs.pop()
        step, waiting, dual = step_type(examples, run.coalitions, run.masses, solver), run.Cs, run.dual
        while waiting:
            masses, dual = step.solve(waiting[-1], dual)
            # Any C that no multiplier reaches has this same answer.
            needed = (np.abs(dual.alpha[: len(examples)]) / examples.weight).max()
            split = min(int(np.searchsorted(waiting, needed)), len(waiting) - 1)
            waiting, shared = waiting[:split], waiting[split:]
            change, penalty, largest, total = _compare(masses, run.masses)
            collapsed = has_collapsed(total, examples)
            converged = settings.method == "l2" or change <= settings.tol or collapsed
            if converged or run.n_iter + 1 == settings.max_iter:
                kept = np.flatnonzero(masses)
                members, loss = run.coalitions.take(kept).members, examples.loss(dual.slack + examples.target)
                for C in shared:
                    fits[C] = Fit(
                        members=members,
                        masses=masses[kept],
                        objective=penalty + C * loss,
                        intercept=dual.intercept,
                        converged=converged,
                        n_iter=run.n_iter + 1,
                        backends=solver.used,
                    )
            else:
                runs.append(_Run(shared, *_survivors(run.coalitions, masses, largest), dual, run.n_iter + 1))
            del masses  # at 28 criteria this is 2 GB
    return fits


def has_collapsed(total_size: float, examples: Examples) -> bool:
    """Masses that move no gap only shrink further, by squaring, and never settle in relative terms."""
    return total_size * examples.spread < 1e-9


def _survivors(coalitions: Coalitions, masses: Floats, largest: float) -> tuple[Coalitions, Floats]:
    count = _zero_below(masses, NEGLIGIBLE * largest)
    if count == len(masses) or (coalitions.complete and count > max(len(masses) // 8, 5000)):
        return coalitions, masses  # a list of the survivors would take more room than it saves
    kept: Integers = np.flatnonzero(masses)
    return coalitions.take(kept), masses[kept]


@njit(cache=True, nogil=True)
def _zero_below(masses: Floats, threshold: float) -> int:
    count = 0
    for i in range(len(masses)):
        survives = abs(masses[i]) > threshold
        masses[i] = masses[i] if survives else 0.0
        count += survives
    return count


@njit(cache=True, nogil=True, error_model="numpy")
def _compare(new: Floats, old: Floats) -> tuple[float, float, float, float]:
    """The largest relative change of a mass, the penalty, and the largest and the total size of the masses.

    One pass, because each temporary array would be a table of 2ⁿ values.
    """
    change = penalty = largest = total = 0.0
    for i in range(len(new)):
        if old[i] != 0:
            ratio = new[i] / old[i]
            change, penalty = max(change, abs(ratio - 1)), penalty + ratio * ratio / 2
            largest, total = max(largest, abs(new[i])), total + abs(new[i])
    return change, penalty, largest, total
