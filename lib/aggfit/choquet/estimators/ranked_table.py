"""A table with ranks or classes, turned into comparisons to learn from and to hold out."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from aggfit.choquet.capacity.coalitions import integrate
from aggfit.choquet.estimators.selection import Folds
from aggfit.choquet.learners.learn import learn, learned_nothing
from aggfit.choquet.learners.problem import Examples, Settings
from aggfit.core.arrays import Bools, Floats
from aggfit.evaluation.folds import MIN_ROWS, N_FOLDS, has_many_groups, table_folds
from aggfit.evaluation.heldout import misordered, standard_error
from aggfit.evaluation.ranking import Ranking

MAX_PAIRS = 4000
MAX_HELD_OUT_PAIRS = 20_000


class RankedTable:
    def __init__(self, X: Floats, ranking: Ranking, seed: int) -> None:
        self.X, self.ranking, self._rng = X, ranking, np.random.default_rng(seed)
        self.examples = self._sample(np.ones(len(X), dtype=bool), MAX_PAIRS)

    @cached_property
    def held_out_rows(self) -> list[Bools]:
        """The rows of each fold that leaves pairs on both sides. A tiny table has no such fold."""
        if len(self.X) < MIN_ROWS:
            return []
        fold = table_folds(self.ranking.level, self.ranking.group, N_FOLDS, self._rng)
        splits = (fold == k for k in range(N_FOLDS))
        return [
            rows
            for rows in splits
            if self.ranking.take(rows).n_pairs() and self.ranking.take(~rows).n_pairs()
        ]

    @cached_property
    def folds(self) -> Folds:
        return [
            (self._sample(~rows, MAX_PAIRS), self._sample(rows, MAX_HELD_OUT_PAIRS))
            for rows in self.held_out_rows
        ]

    def or_weighted_sum(self, C: float, settings: Settings) -> tuple[float, Settings]:
        """Keep this choice if it clearly beats a barely penalised weighted sum on held-out rows.

        On a noisy table every C either drops small weights or admits chance interactions, and the
        least error of many Cs flatters. A weighted sum does neither, so it gets the benefit of the doubt.
        """
        power = {"l1": 1, "l2": 2}.get(settings.method, 0)  # how the penalty grows as the units shrink
        light = 1e4 / len(self.examples) / (self.examples.spread or 1.0) ** power
        plain = light, replace(settings, max_order=1)
        if not self.folds or learned_nothing(learn(self.examples, [light], plain[1])[0], self.examples):
            return C, settings
        (plain_losses, counts), (losses, _) = self._losses(*plain), self._losses(C, settings)
        group = self.ranking.group if has_many_groups(self.ranking.group, N_FOLDS) else None
        error, _ = standard_error(plain_losses - losses, counts, group, paired=True)
        # Noise is what flatters, and a model that halves the errors has met little of it.
        needed = 1.0 if 2 * losses.sum() < plain_losses.sum() else 2.5
        return (C, settings) if (plain_losses - losses).sum() / counts.sum() > needed * error else plain

    def _losses(self, C: float, settings: Settings) -> Floats:
        """What `misordered` says of each row when it is held out."""
        losses = np.zeros((2, len(self.X)))
        for rows, (train, _) in zip(self.held_out_rows, self.folds, strict=True):
            (fit,) = learn(train, [C], settings)
            scores = integrate(self.X[rows], fit.members, fit.masses)
            losses[:, rows] = misordered(self.ranking.take(rows), scores)
        return losses

    def _sample(self, rows: Bools, limit: int) -> Examples:
        better, worse = self.ranking.take(rows).sample(limit, self._rng)
        return Examples.comparisons(self.X[rows][better], self.X[rows][worse])
