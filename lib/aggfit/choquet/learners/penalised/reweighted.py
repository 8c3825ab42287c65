"""The estimators' Algorithm 1, which also takes scores, weights, `max_order` and 28 criteria.

Herin's tables don't run this loop, but that of aggfit/papers/herin.py. In both, step k solves

    (P_k)   minimise  C Σ_i ε_i + ½ Σ_A m_A² / (m_A⁽ᵏ⁾)²   subject to  P m + ε ≥ 1,  ε ≥ 0.

Once the masses settle, each that is not zero costs ½, so the penalty counts the terms. With
monotonicity the step is (P_k^C), and the same loop is Algorithm 2: see cuts.py.
"""

from dataclasses import replace

import numpy as np

from aggfit.choquet.learners.contract import Fit, Learner, Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.penalised.masses import NEGLIGIBLE as NEGLIGIBLE
from aggfit.choquet.learners.penalised.masses import Masses
from aggfit.choquet.learners.penalised.problem import Problem, count_candidates
from aggfit.choquet.learners.penalised.ridge.kernel import GramCache
from aggfit.choquet.learners.penalised.steps import Steps
from aggfit.core.progress import progress

_TABLES_OF_A_DENSE_MODEL = 8


def reweighted_l2(examples: Examples, Cs: list[float], settings: Settings) -> list[Fit]:
    """Algorithm 1 at each C. A mass that reaches zero never returns, so every C starts afresh."""
    problem = Problem.of(examples, settings, ridge=True)
    unweighted = GramCache()
    return [_reweight(Steps(problem, C, unweighted), settings) for C in Cs]


def l2(examples: Examples, Cs: list[float], settings: Settings) -> list[Fit]:
    """(P_L2): minimise C Σ ε + ½ ‖m‖². It is the first step of Algorithm 1."""
    problem = Problem.of(examples, settings, ridge=True, more_tables=_TABLES_OF_A_DENSE_MODEL)
    unweighted = GramCache()
    once = replace(settings, max_iter=1)
    return [replace(_reweight(Steps(problem, C, unweighted), once), converged=True) for C in Cs]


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
