"""What a user gave to a fit, checked and scaled: pairs, or a table with ranks, scores or classes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from aggfit.choquet.capacity.terms import TERMS, Terms
from aggfit.choquet.estimators.selection import Fold
from aggfit.choquet.estimators.training.losses import Loss
from aggfit.choquet.learners.examples import Examples
from aggfit.core.arrays import Floats, Integers
from aggfit.evaluation.bootstrap import Sources
from aggfit.evaluation.ranking import Ranking
from aggfit.scaling.scaler import CriteriaScaler, fit_scaler, require_no_shapes, scaled_matrix

MAX_PAIRS = 4000
"""A table with more pairs than this gives a sample of them, since pairs grow as the square of the rows."""


@dataclass(frozen=True, kw_only=True)
class Form:
    """The estimator's parameters that say how a model reads a row, already checked."""

    scaler: CriteriaScaler | None = None
    curves: bool = False
    terms: str = "min"
    missing: str = "error"

    @property
    def phi(self) -> Terms:
        return TERMS[self.terms]


class Sample(NamedTuple):
    """Examples, and the answers, rows or groups that a bootstrap draws for them."""

    examples: Examples
    sources: Sources


class Training(ABC):
    """Some alternatives, X, and what was said of them.

    Curves and gaps change what the alternatives are worth, so methods take their utilities U, shaped like X.
    """

    ranking: Ranking
    """What is known of the alternatives' order."""
    y_centre: float = 0.0
    y_unit: float = 1.0
    """The examples' targets are (y − y_centre) / y_unit."""

    def __init__(self, form: Form, **tables: pd.DataFrame) -> None:
        """The alternatives are the rows of these tables, whose names are for messages."""
        self.form = form
        whole = pd.concat(tables) if len(tables) > 1 else next(iter(tables.values()))
        self.criteria = tuple(whole.columns.tolist())
        self.scaler = fit_scaler(
            CriteriaScaler() if form.curves and form.scaler is None else form.scaler, whole
        )
        if not form.curves:
            require_no_shapes(self.scaler)
        allow_missing = form.missing != "error"
        self.X: Floats = np.vstack(
            [
                scaled_matrix(table, self.criteria, self.scaler, name=name, allow_missing=allow_missing)
                for name, table in tables.items()
            ]
        )
        self.row_weight = np.ones(len(self.X))
        if np.isnan(self.X).all():
            raise ValueError("Every cell is missing (NaN). Give at least one value.")
        if form.terms == "product" and ((self.X < 0) | (self.X > 1)).any():
            raise ValueError('terms="product" needs values from 0 to 1. Pass scaler=CriteriaScaler().')

    @abstractmethod
    def examples(self, U: Floats) -> Examples:
        """What the learner is given."""

    @abstractmethod
    def loss(self) -> Loss:
        """What the curves are fitted by."""

    @abstractmethod
    def folds(self, U: Floats, seed: int) -> list[Fold]:
        """For choosing C. There are none if the examples are too few."""

    @abstractmethod
    def wrong_way(self, U: Floats) -> str | None:
        """A message if some criterion seems to run backwards."""

    def focus_on_close_calls(self, scores: Floats) -> None:
        """If the examples are a sample, favour those that these scores of the alternatives barely settle."""
        return

    def comparisons(self, U: Floats, seed: int) -> Sample:
        """The pairs whose order is known."""
        better, worse = self.ranking.sample(MAX_PAIRS, np.random.default_rng(seed))
        return Sample(self.compare(U, better, worse), Sources.of_rows(better, worse, self.ranking.group))

    def to_resample(self, U: Floats, seed: int) -> Sample:
        """What an ensemble's members learn from. The sources are numbered as those of `comparisons`."""
        return self.comparisons(U, seed)

    def compare(self, U: Floats, better: Integers, worse: Integers) -> Examples:
        """These rows beat those."""
        weight = self.row_weight[better] * self.row_weight[worse]
        return replace(Examples.comparisons(U[better], U[worse], weight), terms=self.form.phi)
