"""Bootstrap samples, as the number of times that each example is drawn, and the fits to them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from joblib import Parallel, delayed

from aggfit.choquet.learners.learn import learn
from aggfit.choquet.learners.problem import Examples, Fit, Settings
from aggfit.core.arrays import Bools, Floats, Integers

MIN_GROUPS = 10
"""Fewer groups than this are too few to resample, so their rows are."""


@dataclass(frozen=True)
class Sources:
    """What is drawn: answers, rows or groups. Example k rests on sources `first[k]` and `second[k]`."""

    first: Integers
    second: Integers
    count: int

    @classmethod
    def independent(cls, count: int) -> Self:
        return cls(np.arange(count), np.arange(count), count)

    @classmethod
    def of_rows(cls, first: Integers, second: Integers, group: Integers) -> Self:
        """For examples that rest on rows of a table, whose groups are numbered from 0."""
        if group.max() + 1 >= MIN_GROUPS:
            return cls(group[first], group[second], int(group.max()) + 1)
        return cls(first, second, len(group))

    def draw(self, rng: np.random.Generator) -> Integers:
        """How often each source is drawn, in a sample that leaves some example to learn from."""
        while True:
            times = np.bincount(rng.integers(self.count, size=self.count), minlength=self.count)
            if self.repeats(times).any():
                return times

    def repeats(self, times: Integers) -> Integers:
        return times[self.first] * np.where(self.first == self.second, 1, times[self.second])

    def unseen(self, times: Integers) -> Bools:
        return (times[self.first] == 0) & (times[self.second] == 0)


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
