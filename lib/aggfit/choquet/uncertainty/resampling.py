"""Fits to bootstrap samples."""

from dataclasses import replace

import numpy as np

from aggfit.choquet.learners.contract import Fit, Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.table import learn
from aggfit.core.arrays import Integers
from aggfit.core.progress import fit_each
from aggfit.evaluation.bootstrap import Sources


def fit_resampled(
    examples: Examples, sources: Sources, C: float, settings: Settings, n_models: int, n_jobs: int | None
) -> tuple[list[Fit], list[Integers]]:
    """The fits, and how often each saw each source. All is drawn here, so `n_jobs` changes nothing."""
    rng = np.random.default_rng(settings.seed)
    samples = [(sources.draw(rng), int(rng.integers(2**32))) for _ in range(n_models)]
    arguments = [
        (examples, sources, times, C, replace(settings.quiet(), seed=seed)) for times, seed in samples
    ]
    fits = fit_each(_fit, arguments, "Resampling", settings.verbose, n_jobs)
    return fits, [times for times, _ in samples]


def _fit(examples: Examples, sources: Sources, times: Integers, C: float, settings: Settings) -> Fit:
    weight = examples.weight * sources.repeats(times)
    return learn(replace(examples, weight=weight), [C], settings)[0]
