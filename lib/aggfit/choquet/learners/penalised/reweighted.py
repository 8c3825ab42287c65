"""Herin's Algorithm 1: ridge steps, each of which penalises most the masses that were smallest in the last.

Step k solves

    (P_k)   minimise  C Σ_i ε_i + ½ Σ_A m_A² / (m_A⁽ᵏ⁾)²   subject to  P m + ε ≥ 1,  ε ≥ 0.

Once the masses settle, each that is not zero costs ½, so the penalty counts the terms. With
monotonicity the step is (P_k^C), and the same loop is Algorithm 2: see cuts.py.
"""

from aggfit.choquet.learners.contract import Fit, Learner, Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.penalised import literal
from aggfit.choquet.learners.penalised.masses import NEGLIGIBLE as NEGLIGIBLE
from aggfit.choquet.learners.penalised.masses import Masses
from aggfit.choquet.learners.penalised.problem import Problem, count_candidates
from aggfit.choquet.learners.penalised.steps import Steps, for_each_C


def reweighted_l2(examples: Examples, Cs: list[float], settings: Settings) -> list[Fit]:
    """Algorithm 1 at each C. A mass that reaches zero never returns, so every C starts afresh."""
    problem = Problem.of(examples, settings, ridge=True)
    m = Masses.ones(problem.coalitions)  # m⁽⁰⁾ ← (1, …, 1)
    return for_each_C(algorithm_1, m, problem, Cs, settings)


def algorithm_1(m: Masses, steps: Steps, settings: Settings) -> tuple[Masses, bool]:
    """The paper's loop from m⁽ᵏ⁾ = m on. Returns the last masses, and whether they converged."""
    while True:
        # D_k ← diag(m ⊙ m)⁻¹;  α ← solution of (D_k);  m⁽ᵏ⁺¹⁾ ← Σ_i α_i D_k⁻¹ P_i, by Eq. (12);  k ← k + 1
        new = steps.solve(weighted_by=m)

        # until ‖m⁽ᵏ⁺¹⁾ − m⁽ᵏ⁾‖ ≤ ε. The masses' size depends on C and n, so each change is relative.
        # Masses that have all collapsed to zero can't change again either.
        converged = new.change_from(m) <= settings.tol or new.have_collapsed()
        if converged or steps.k == settings.max_iter:
            return new, converged

        # The new masses weigh the next step. One near zero would only shrink further, so it leaves.
        m = new.without_negligible()


def likely_C(examples: Examples, settings: Settings) -> float:
    """The first step spreads its mass over all coalitions, and with a small C it then collapses to zero."""
    return 60 / examples.weight.sum() * count_candidates(examples, settings) ** 0.6


LEARNER = Learner(reweighted_l2, literal.each_C(literal.reweighted_l2), likely_C)
