"""The estimators' Algorithm 1, which also takes scores, weights, `max_order` and 28 criteria.

Herin's tables don't run this loop, but that of aggfit/papers/herin.py. In both, step k solves

    (P_k)   minimise  C Σ_i ε_i + ½ Σ_A m_A² / (m_A⁽ᵏ⁾)²   subject to  P m + ε ≥ 1,  ε ≥ 0.

Once the masses settle, each that is not zero costs ½, so the penalty counts the terms. With
monotonicity the step is (P_k^C), and the same loop is Algorithm 2: see ridge.py.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.choquet.learners.contract import Fit, Learner, Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.penalised.problem import Problem, count_candidates
from aggfit.choquet.learners.penalised.ridge import FirstStep, Steps, is_worth_listing
from aggfit.core.arrays import Floats
from aggfit.core.compiled import compiled
from aggfit.core.progress import progress

_TABLES_OF_A_DENSE_MODEL = 8


def reweighted_l2(examples: Examples, Cs: list[float], settings: Settings) -> list[Fit]:
    """Algorithm 1 at each C. A mass that reaches zero never returns, so every C starts afresh."""
    problem = Problem.of(examples, settings, ridge=True)
    first = FirstStep()
    return [_reweight(Steps(problem, C, first), settings) for C in Cs]


def l2(examples: Examples, Cs: list[float], settings: Settings) -> list[Fit]:
    """(P_L2): minimise C Σ ε + ½ ‖m‖². It is the first step of Algorithm 1."""
    problem = Problem.of(examples, settings, ridge=True, more_tables=_TABLES_OF_A_DENSE_MODEL)
    first = FirstStep()
    once = replace(settings, max_iter=1)
    return [replace(_reweight(Steps(problem, C, first), once), converged=True) for C in Cs]


def _reweight(steps: Steps, settings: Settings) -> Fit:
    m = Masses.ones(steps.problem.coalitions)
    with progress("Ridge steps", settings.verbose, unit="steps") as tick:
        for k in range(1, settings.max_iter + 1):
            new = Masses(m.coalitions, steps.solve(m.coalitions, m.values))
            tick()
            # The masses' size depends on C and n, so each change is relative.
            converged = new.change_from(m) <= settings.tol or new.have_collapsed()
            if converged or k == settings.max_iter:
                break
            m = new.without_negligible()

    assert steps.dual is not None
    examples = steps.problem.examples
    terms = new.without_zeros()
    return Fit(
        members=terms.coalitions.members,
        masses=terms.values,
        objective=new.penalty(m) + steps.C * examples.loss(steps.dual.slack + examples.target),
        intercept=steps.dual.intercept,
        converged=converged,
        n_iter=k,
        backends=steps.problem.solver.used,
    )


def _likely_C(examples: Examples, settings: Settings) -> float:
    """The first step spreads its mass over all coalitions, and with a small C it then collapses to zero."""
    return 60 / examples.weight.sum() * count_candidates(examples, settings) ** 0.6


def _likely_C_of_l2(examples: Examples, settings: Settings) -> float:
    count = count_candidates(examples, settings)
    return 3e4 / examples.weight.sum() / (examples.spread or 1.0) ** 2 / np.sqrt(count)


REWEIGHTED_L2 = Learner(reweighted_l2, likely_C=_likely_C)
L2 = Learner(l2, likely_C=_likely_C_of_l2, penalty_degree=2)


# An iterate of Algorithm 1. At 28 criteria it takes 2 GB, so nothing here makes a temporary copy.

NEGLIGIBLE = 1e-6
"""A mass this small beside the largest is set to zero, and never returns."""
COLLAPSED = 1e-9
"""Masses whose sizes total less move no gap. They only shrink further, and never settle in relative terms."""


@dataclass(frozen=True)
class Masses:
    coalitions: Coalitions
    values: Floats

    @classmethod
    def ones(cls, coalitions: Coalitions) -> Self:
        return cls(coalitions, np.broadcast_to(1.0, len(coalitions)))

    def change_from(self, old: Self) -> float:
        """The largest change of a mass, relative to its old size."""
        return _compare(self.values, old.values)[0]

    def penalty(self, old: Self) -> float:
        """½ Σ (m / old m)²"""
        return _compare(self.values, old.values)[1]

    def have_collapsed(self) -> bool:
        return _sizes(self.values)[1] < COLLAPSED

    def without_negligible(self) -> Self:
        """This uses up the values."""
        largest = _sizes(self.values)[0]
        survivors = _zero_below(self.values, NEGLIGIBLE * largest)
        if self.coalitions.complete:
            return self.without_zeros() if is_worth_listing(survivors, len(self.values)) else self
        return self.without_zeros() if survivors < len(self.values) else self

    def without_zeros(self) -> Self:
        kept = np.flatnonzero(self.values)
        return type(self)(self.coalitions.take(kept), self.values[kept])


@compiled(error_model="numpy")
def _compare(new: Floats, old: Floats) -> tuple[float, float]:
    change = 0.0
    penalty = 0.0
    for i in range(len(new)):
        if old[i] != 0:
            ratio = new[i] / old[i]
            change = max(change, abs(ratio - 1))
            penalty += ratio * ratio / 2
    return change, penalty


@compiled()
def _sizes(masses: Floats) -> tuple[float, float]:
    """The largest size, and the total."""
    largest = 0.0
    total = 0.0
    for mass in masses:
        largest = max(largest, abs(mass))
        total += abs(mass)
    return largest, total


@compiled()
def _zero_below(masses: Floats, threshold: float) -> int:
    survivors = 0
    for i in range(len(masses)):
        survives = abs(masses[i]) > threshold
        masses[i] = masses[i] if survives else 0.0
        survivors += survives
    return survivors
