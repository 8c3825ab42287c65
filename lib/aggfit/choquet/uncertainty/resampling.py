"""Fits to bootstrap samples."""

from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from aggfit.choquet.learners.contract import Fit, Settings
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.table import learn
from aggfit.core.arrays import Floats, Integers
from aggfit.evaluation.bootstrap import Sources


def fit_resampled(
    examples: Examples, sources: Sources, C: float, settings: Settings, n_models: int, n_jobs: int | None
) -> tuple[list[Fit], list[Integers]]:
    """The fits, and how often each saw each source. All is drawn here, so `n_jobs` changes nothing."""
    rng = np.random.default_rng(settings.seed)
    samples = [(sources.draw(rng), int(rng.integers(2**32))) for _ in range(n_models)]
    fits = Parallel(n_jobs)(
        delayed(_fit)(examples, examples.weight * sources.repeats(times), C, replace(settings, seed=seed))
        for times, seed in samples
    )
    return fits, [times for times, _ in samples]


def _fit(examples: Examples, weight: Floats, C: float, settings: Settings) -> Fit:
    return learn(replace(examples, weight=weight), [C], settings)[0]
