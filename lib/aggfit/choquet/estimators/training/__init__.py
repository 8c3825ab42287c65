"""What a user gave to a fit, checked and scaled: pairs, a table with ranks, or a table with scores."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from aggfit.choquet.learners.examples import Examples
from aggfit.core.arrays import Floats
from aggfit.core.inputs import Criteria
from aggfit.evaluation.bootstrap import Sources
from aggfit.evaluation.folds import MIN_ROWS, N_FOLDS, stratified_folds
from aggfit.evaluation.ranking import Ranking
from aggfit.scaling.scaler import CriteriaScaler

MAX_PAIRS = 4000
"""A table with more pairs than this gives a sample of them."""


class Fold(NamedTuple):
    train: Examples
    test: Examples


class Sample(NamedTuple):
    """Examples, and the answers, rows or groups that a bootstrap draws for them."""

    examples: Examples
    sources: Sources


class Training(ABC):
    """All that an estimator or an ensemble needs of its data."""

    criteria: Criteria
    scaler: CriteriaScaler | None
    X: Floats
    """Every alternative, scaled."""
    ranking: Ranking
    """What is known of their order."""
    examples: Examples
    centre: float = 0.0
    unit: float = 1.0
    """The examples' targets are (y − centre) / unit."""

    @abstractmethod
    def wrong_way(self) -> str | None:
        """A message if some criterion seems to run backwards."""

    def folds(self, seed: int) -> list[Fold]:
        """Folds with a like share of each kind of target in each. None if the examples are too few."""
        examples = self.examples
        if len(examples) < MIN_ROWS:
            return []
        fold = stratified_folds(examples.target, N_FOLDS, np.random.default_rng(seed))
        return [Fold(examples.take(fold != k), examples.take(fold == k)) for k in range(N_FOLDS)]

    def comparisons(self, seed: int) -> Sample:
        """The pairs whose order is known."""
        better, worse = self.ranking.sample(MAX_PAIRS, np.random.default_rng(seed))
        sources = Sources.of_rows(better, worse, self.ranking.group)
        return Sample(Examples.comparisons(self.X[better], self.X[worse]), sources)

    def to_resample(self, seed: int) -> Sample:
        """What an ensemble's members learn from. The sources are numbered as those of `comparisons`."""
        return self.comparisons(seed)
