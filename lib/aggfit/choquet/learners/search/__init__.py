"""A direct search over coalitions, with no table of 2ⁿ entries and nothing to tune.

The data seldom single out one model, so many are sampled (posterior.py) and their average is put into few
terms (stepwise.py). Scores may single one out, and then that is taken.

Here a chain is the sequence of sampled models, and a term's price is what it must gain to be kept.
"""

from dataclasses import replace

import numpy as np

from aggfit.backends import Solver
from aggfit.choquet.learners.contract import Fit, Learner, Settings
from aggfit.choquet.learners.examples import Examples, Kind
from aggfit.choquet.learners.search.constrained import (
    best_few_masses,
    best_masses,
    keep_firm_comparisons,
    terms_for_a_monotone_fit,
)
from aggfit.choquet.learners.search.posterior import independent_share, sample_posterior
from aggfit.choquet.learners.search.stepwise import select_for_scores, summarise
from aggfit.core.arrays import Floats, Members

_CLEAR_GAIN = 3.0
"""A gain in log-likelihood over coin tossing that luck seldom gives."""
_GAIN_PER_ANSWER = 0.03
"""A handful of answers can't gain that much, yet they are all that there is to go on. This is enough."""


def search(examples: Examples, settings: Settings) -> Fit:
    """Few terms that explain the examples, or none if nothing does. The objective is the examples' loss."""
    max_order = min(settings.max_order or examples.n, examples.n)
    solver = Solver(settings.backend)
    rng = np.random.default_rng(settings.seed)
    patience = settings.max_iter / Settings.max_iter
    tidy = _tidy(examples)
    nothing = Fit(
        members=np.zeros((0, examples.n), dtype=bool),
        masses=np.zeros(0),
        objective=examples.loss(np.zeros(len(examples))),
    )
    if not len(tidy):
        return nothing

    if examples.kind is Kind.SCORES:
        problem, members, posterior = select_for_scores(tidy, max_order, rng, patience)
        members = terms_for_a_monotone_fit(problem, members, settings, solver)
        members, masses = best_masses(problem, members, settings, solver)
    else:
        tidy = replace(tidy, weight=tidy.weight * independent_share(tidy))
        posterior = sample_posterior(tidy, max_order, rng, patience)
        if posterior.gain < min(_CLEAR_GAIN, _GAIN_PER_ANSWER * tidy.weight.sum()):
            return nothing
        problem, members = summarise(posterior, tidy, max_order, rng)
        members = terms_for_a_monotone_fit(problem, members, settings, solver)
        members, masses = best_few_masses(problem, members, settings, solver)
        members, masses = keep_firm_comparisons(tidy, members, masses, settings, solver)

    intercept = _best_intercept(tidy, members, masses) if examples.intercept else 0.0
    return Fit(
        members=members,
        masses=masses,
        objective=examples.loss(examples.gaps(members, masses) + intercept),
        intercept=intercept,
        converged=posterior.converged if posterior else True,
        n_iter=posterior.steps if posterior else 1,
        backends=solver.used,
    )


def _advice(settings: Settings) -> str:
    return (
        "The search did not converge: its early and late samples disagree, so another random_state may give "
        f"another model. Set max_iter={8 * max(settings.max_iter, Settings.max_iter)} to let it run "
        "up to 8 times as long."
    )


LEARNER = Learner(
    lambda examples, Cs, settings: [search(examples, settings)] * len(Cs), advice=_advice, samples=True
)


def _best_intercept(examples: Examples, members: Members, masses: Floats) -> float:
    """The median residual, which minimises the absolute loss."""
    residuals = examples.target - examples.gaps(members, masses)
    return float(np.quantile(residuals, 0.5, weights=examples.weight, method="inverted_cdf"))


def _tidy(examples: Examples) -> Examples:
    """The informative rows, merged and sorted, so that a weight of 2 is exactly a repeated row."""
    informative = examples.intercept | (examples.first != examples.second).any(axis=1)
    examples = examples.take(informative & (examples.weight > 0))
    if not len(examples):
        return examples
    merged = examples.merged()
    # Weights that sum to 1 mean shares, not that less than one answer was given.
    return replace(merged, weight=merged.weight / min(examples.weight.mean(), 1))
