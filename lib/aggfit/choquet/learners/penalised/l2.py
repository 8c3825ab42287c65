"""Herin's (P_L2): minimise C Σ ε + ½ ‖m‖². It is the first step of Algorithm 1."""

import numpy as np

from aggfit.choquet.learners.contract import Fit, Learner, Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.penalised import literal
from aggfit.choquet.learners.penalised.masses import Masses
from aggfit.choquet.learners.penalised.problem import Problem, count_candidates
from aggfit.choquet.learners.penalised.steps import Steps, for_each_C

_TABLES_OF_A_DENSE_MODEL = 8


def l2(examples: Examples, Cs: list[float], settings: Settings) -> list[Fit]:
    problem = Problem.of(examples, settings, ridge=True, more_tables=_TABLES_OF_A_DENSE_MODEL)
    return for_each_C(one_step, Masses.ones(problem.coalitions), problem, Cs, settings)


def one_step(ones: Masses, steps: Steps, settings: Settings) -> tuple[Masses, bool]:
    """α ← solution of (D_L2), then Eq. (14)."""
    return steps.solve(weighted_by=ones), True


def likely_C(examples: Examples, settings: Settings) -> float:
    count = count_candidates(examples, settings)
    return 3e4 / examples.weight.sum() / (examples.spread or 1.0) ** 2 / np.sqrt(count)


LEARNER = Learner(l2, literal.each_C(literal.l2), likely_C, penalty_degree=2)
