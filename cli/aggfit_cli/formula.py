"""A fitted model as the command uses it: on rows that it may be unable to score, and among choices."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from aggfit import ChoquetModel, StableMean
from aggfit.core import Classes, Line
from aggfit.scaling import quiet_about_range

TIE_DECIMALS = 12
"""Scores that differ only past this are equal."""
_UNCHANGED = Line(0, 1)


@dataclass(frozen=True)
class Formula:
    """A model, and what the command learned beside it."""

    model: ChoquetModel | StableMean
    line_beside: Line = _UNCHANGED
    """For a model with no line of its own: one of classes, or one whose line is in an older summary.json."""
    sharpness: float | None = field(default=None, kw_only=True)
    """With choices, an alternative's probability is in proportion to exp(sharpness × score)."""
    at_random: float = field(default=0.0, kw_only=True)
    """But this share of the probability is spread evenly, for the choices that no score explains."""

    @property
    def line(self) -> Line:
        return self.model.output if isinstance(self.model.output, Line) else self.line_beside

    @property
    def classes(self) -> Classes | None:
        return self.model.output if isinstance(self.model.output, Classes) else None

    @property
    def importances(self) -> pd.Series:
        return self.model.weights if isinstance(self.model, StableMean) else self.model.shapley()

    @property
    def used(self) -> list[str]:
        """The criteria that can move a score."""
        if isinstance(self.model, StableMean):
            counts = sum(self.model.fallback_weights, self.model.weights).to_numpy() > 0
        else:
            counts = self.model.signs.any(axis=0)
        return [str(name) for name, is_used in zip(self.model.criteria, counts, strict=True) if is_used]

    def lacking(self, table: pd.DataFrame) -> pd.DataFrame:
        """The gaps that keep a row from being scored."""
        gaps = table[self.used].isna()
        if isinstance(self.model, ChoquetModel) and self.model.missing == "error":
            return gaps
        return gaps.mul(gaps.all(axis=1), axis=0)

    def score(self, table: pd.DataFrame) -> pd.Series:
        """The model's own value, higher for better rows. NaN for a row that it can't score."""
        X = table.loc[~self.lacking(table).any(axis=1), list(self.model.criteria)]
        with quiet_about_range():
            return pd.Series(self.model(X) if len(X) else [], X.index, float).reindex(table.index)

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """Each row's `score` and `prediction`, and with classes its `class`."""
        scores = self.score(table)
        predicted = pd.DataFrame({"score": scores, "prediction": self.line.predict(scores)})
        if self.classes:
            known = scores.dropna()
            predicted["class"] = pd.Series(self.classes.predict(known).tolist(), known.index, object)
        return predicted


def probabilities(
    scores: pd.Series, groups: pd.Series | None, sharpness: float, at_random: float
) -> pd.Series:
    """That each row is the one chosen in its group. All of a group's are unknown if one of its scores is."""
    groups = pd.Series(0, scores.index) if groups is None else groups
    odds = np.exp(sharpness * (scores - scores.groupby(groups).transform("max")))
    within = odds.groupby(groups)
    chances = (1 - at_random) * odds / within.transform("sum") + at_random / within.transform("size")
    return chances.mask(lacks_a_score(scores, groups))


def lacks_a_score(scores: pd.Series, groups: pd.Series | None) -> pd.Series:
    """Whether a row's group has a row with none."""
    groups = pd.Series(0, scores.index) if groups is None else groups[scores.index]
    return groups.isin(groups[scores.isna()].dropna())


def shares(chances: pd.Series, labels: pd.Series, weight: pd.Series | float) -> pd.Series:
    """Each label's share of all the choices."""
    totals = (chances * weight).groupby(labels, sort=False).sum()
    return totals / totals.sum()


def ranks(scores: pd.Series | pd.DataFrame, groups: pd.Series | None) -> pd.Series | pd.DataFrame:
    """1 is the best in its group, and equal scores share the better rank."""
    rounded = scores.round(TIE_DECIMALS)
    return (rounded if groups is None else rounded.groupby(groups)).rank(method="min", ascending=False)
