"""Models drawn in proportion to how well they explain the examples."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from aggfit.choquet.learners.problem import Examples
from aggfit.choquet.learners.search.kernels import LEVELS
from aggfit.choquet.learners.search.prior import size_laws
from aggfit.choquet.learners.search.sampler import run_chain
from aggfit.core.arrays import Bools, Floats

DRAWS = 60
MIN_STEPS, STEPS_PER_CRITERION = 40_000, 5_000


@dataclass(frozen=True)
class Posterior:
    """`masses[d, t]` is the mass of coalition `members[t]` in draw d."""

    members: Bools
    masses: Floats
    gain: float
    """For comparisons, the log-likelihood that a typical draw gains on tossing a coin."""
    steps: int


def sample_posterior(examples: Examples, max_order: int, rng: Generator) -> Posterior:
    """Masses are in log-odds for comparisons, and in the target's unit for scores."""
    n, both = examples.n, examples.two_sided
    # A two-sided row, such as an indifference, is a win for each side.
    values = np.vstack([examples.first, examples.second[both], examples.second, examples.first[both]])
    weight = np.r_[examples.weight, examples.weight[both]].astype(np.float32)
    signs = np.r_[np.ones(len(examples)), -np.ones(both.sum())].astype(np.float32)
    target, target_unit = np.zeros_like(signs), 1.0
    if both.all():
        centred = examples.target - examples.intercept * np.median(examples.target)
        target_unit = np.abs(centred).mean()
        target[:] = np.r_[centred, -centred] / target_unit

    low, span = values.min(), np.ptp(values)
    values = (values - low) / span
    spread = (values[: len(examples)] if both.all() else values).std(axis=0).mean()
    step = float(np.float32(1 / (LEVELS * (spread if spread > 1e-9 else 1.0))))
    levels = np.ascontiguousarray(np.rint(values.T * LEVELS), dtype=np.int32)
    steps = max(MIN_STEPS, STEPS_PER_CRITERION * n)
    constant, laws = signs * np.float32(examples.intercept), size_laws(n, max_order)
    members, masses, precisions, losses = run_chain(
        levels, step, weight, target, constant, laws, 60 + 2 * n, steps, DRAWS, rng
    )

    masses *= step * LEVELS / span
    if both.all():
        masses *= target_unit / precisions[:, None]
    draw, slot = np.nonzero(masses)
    distinct, term = np.unique(members[draw, slot], axis=0, return_inverse=True)
    table = np.zeros((DRAWS, len(distinct)))
    np.add.at(table, (draw, term.ravel()), masses[draw, slot])
    return Posterior(distinct, table, float(weight.sum() * np.log(2) - losses.mean()), steps)
