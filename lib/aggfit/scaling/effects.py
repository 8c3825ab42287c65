"""What a table says of its columns: which share a scale, and what each does when the others are held.

That takes one linear fit, by the model's own loss. A plain correlation would mislead, since dear flats are
also large.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import approx_fprime, minimize
from scipy.special import ndtri

from aggfit.core.arrays import Floats, Integers
from aggfit.evaluation.losses import ClassLoss, Loss, PairLoss, ScoreLoss
from aggfit.evaluation.ranking import Ranking

WORD_EFFECT = 0.7
"""The prior's standard deviation of what an unordered word adds to a score. It pulls words together."""
CLEAR = 2.5
"""A slope is clear if it is this many standard errors from zero."""
MORE_THAN_A_HINT = 1.5
_CLEAR_PEAK = 3.5
_LOWER_SIDE = 0.3
"""A peak's lower side is this share of its higher one at least."""
_ROWS_PER_COLUMN = 10
"""Fewer rows than this show no peak."""
_TINY_SLOPE = 0.02
"""Below this share of the steepest, a slope may only make up for a bend elsewhere."""
_SLOPE_PRIOR = 5.0
"""The prior's standard deviation. It matters only where the rows can be fitted exactly."""
_MAX_PAIRS = 20_000
_FALSE_ALARMS = 0.01
"""The chance that some innocent column of a table is said to run backwards."""
_ENOUGH_VALUES = 10
"""Fewer distinct values than this have no quartiles to speak of."""
_SQUEEZED = 0.05
"""A column with a long tail has its middle half in less than this share of its range."""
_ENOUGH_ROWS = 10
"""In fewer rows, columns of one scale can differ in many ways by chance."""
_USUAL_TOPS = (1, 5, 7, 10, 20, 100)
_RARELY_REACHED = (1, 100)
_NEAR_THE_TOP = 0.8
"""Answers on one short scale all come near its top: 4 beside 5 may, but 3 beside 4 or 5 beside 7 do not."""


def common_scale(X: Floats, *, strict: bool) -> tuple[float, float] | None:
    """The lowest and the highest value, if the columns came on one scale.

    Minima need it `strict`. Years of age and beats a minute both lie in 0 to 100, but in other parts of it.
    """
    ends = pd.DataFrame({"low": np.fmin.reduce(X), "high": np.fmax.reduce(X)}).dropna()
    low, high = float(ends["low"].min()), float(ends["high"].max())
    if round(low, 9) >= 0 and round(high, 9) <= 1:
        return low, high
    ends = ends[ends["low"] < ends["high"]]
    is_mixed = (
        ends["low"].max() >= ends["high"].min() or (ends["high"] - ends["low"]).min() < (high - low) / 3
    )
    if strict and is_mixed and len(X) >= _ENOUGH_ROWS and len(ends) > 1:
        return None
    names, _ = sharing(ends)
    return (low, high) if len(names) == len(ends) or (names and not strict) else None


def sharing(ends: pd.DataFrame, stated: bool = False) -> tuple[list[Any], tuple[float, float]]:
    """The columns that came on one scale, if most did, and that scale.

    `ends` has each one's `low` and `high`. With `stated`, all are known to share one.
    """
    low = ends["low"]
    high = ends["high"]
    for top in _USUAL_TOPS:
        on_it = (low >= 0) & (high <= top) & ((high > 0.4 * top) | (top == 1))
        if top not in _RARELY_REACHED and not stated:
            on_it &= high >= _NEAR_THE_TOP * high.max()
        mostly = top in _RARELY_REACHED and on_it.sum() >= max(3, 0.75 * len(ends))
        if on_it.all() or (mostly and not stated):
            return ends.index[on_it].tolist(), (0.0, float(top))
    pooled = (float(low.min()), float(high.max()))
    alike = (high - low >= 0.7 * (pooled[1] - pooled[0])).all()
    return ends.index.tolist() if alike or stated else [], pooled


def is_squeezed(column: Floats) -> bool:
    """Whether a long tail, such as that of populations, leaves most values almost alike."""
    values = np.unique(column[~np.isnan(column)])
    if len(values) < _ENOUGH_VALUES:
        return False
    return bool(np.ptp(np.quantile(values, [0.25, 0.75])) < _SQUEEZED * np.ptp(values))


def loss_of(kind: str, y: Floats, weight: Floats, groups: Integers | None = None) -> Loss:
    """For a target whose `kind` is "score", "classes" or "rank". A higher y is better."""
    if kind == "score":
        return ScoreLoss((y - np.median(y)) / (y.std() or 1.0), intercept=True, weight=weight)
    ranking = Ranking.of(y, len(y), groups)
    if kind == "classes":
        return ClassLoss(ranking.level, weight)
    return PairLoss.of_table(ranking.sample(_MAX_PAIRS, np.random.default_rng(0), weight), weight)


class Effects:
    """`numbers` holds ordered words as their places, and `words` the unordered ones.

    `answers_per_row` is less than 1 where rows are copies, and more where each is a count of people.
    """

    def __init__(
        self, numbers: pd.DataFrame, words: pd.DataFrame, loss: Loss, answers_per_row: float = 1.0
    ) -> None:
        # A few far values would decide a slope, and their ranks can't.
        near = numbers.apply(lambda column: column.rank() if is_squeezed(column.to_numpy(float)) else column)
        self.numbers = (near - near.mean()) / near.std().where(near.max() > near.min(), np.inf)
        self.loss = loss
        self.answers_per_row = answers_per_row
        self.is_word = {name: pd.get_dummies(column, dtype=float) for name, column in words.items()}
        # That a cell is empty may itself say something, which must not be read into the slopes.
        gaps = self.numbers.isna()
        self.indicators = np.hstack([*self.is_word.values(), gaps.loc[:, gaps.any()]]).astype(float)

    @property
    def beyond_doubt(self) -> float:
        """So many standard errors that none of this table's columns is likely to reach it by chance."""
        return float(-ndtri(_FALSE_ALARMS / max(self.numbers.shape[1], 1)))

    def backwards(self, names: Sequence[Hashable], *, on_one_scale: bool) -> list[Hashable]:
        """Which of these seem to run backwards. On one scale they seldom do, so it must be beyond doubt."""
        if not names:
            return []
        evidence = self.evidence()
        if on_one_scale:
            hinted = [name for name in names if evidence[name] < -1]
            return [
                n for n in hinted if evidence[n] < -self.beyond_doubt or self._need_of(n) > self.beyond_doubt
            ]
        # With the others held, one of several alike columns gets either sign. Alone it gets the likelier.
        evidence = evidence.where(evidence.abs() > MORE_THAN_A_HINT, evidence + self.trends())
        return [name for name in names if evidence[name] < 0]

    def class_scores(self, level: Integers, weight: Floats) -> Floats:
        """Each class's place on the line that parts the classes best: Fisher's first discriminant."""
        design = self._design(self.numbers)
        design -= np.average(design, axis=0, weights=weight)
        roots = np.sqrt(np.bincount(level, weight))
        totals = (np.eye(len(roots))[level] * weight[:, None]).T @ design / roots[:, None]
        spread = (design.T * weight) @ design + np.eye(design.shape[1]) * weight.sum() / 100
        return np.linalg.eigh(totals @ np.linalg.solve(spread, totals.T)).eigenvectors[:, -1] / roots

    def trends(self) -> pd.Series:
        """For each column of numbers, its slope with no other held, in standard errors."""
        pulls = -self.loss(np.zeros(len(self.numbers)), self.loss.start()).by_score
        votes = self.numbers.fillna(0).mul(pulls - pulls.mean(), axis=0)
        return votes.sum() / (np.sqrt((votes**2).sum() / self.answers_per_row) + 1e-12)

    def misfit(self, without: Sequence[Hashable] = ()) -> float:
        """Minus the log-likelihood of the linear fit, with its prior."""
        design = self._design(self.numbers.drop(columns=list(without)))
        return self._objective(self._fit(design), design)[0]

    def evidence(self, without: Sequence[Hashable] = ()) -> pd.Series:
        """For each column of numbers, its slope in standard errors."""
        numbers = self.numbers.drop(columns=list(without))
        slopes, errors = self._slopes(numbers)
        clear_at_most = np.where(abs(slopes) < _TINY_SLOPE * abs(slopes).max(initial=0), 1, np.inf)
        return pd.Series((slopes / errors).clip(-clear_at_most, clear_at_most), numbers.columns)

    def peaks(self) -> dict[Hashable, int]:
        """The columns with a clear rise and then a clear fall, and for each a row that is at its top."""
        if len(self.numbers) * self.answers_per_row < _ROWS_PER_COLUMN * self.numbers.shape[1]:
            return {}
        bent = self.numbers.loc[:, self.numbers.nunique() > 2]
        slopes, errors = self._slopes(self.numbers, bent**2)
        linear = pd.Series(slopes[: self.numbers.shape[1]], self.numbers.columns)
        peaks = {}
        for place, name in enumerate(bent, len(linear)):
            if slopes[place] < -_CLEAR_PEAK * errors[place]:  # a parabola says where to look for the top
                top = int((bent[name] + linear[name] / (2 * slopes[place])).abs().argmin())
                if self._has_two_sides(name, bent[name].iloc[top], linear):
                    peaks[name] = top
        return peaks

    def word_values(self) -> dict[Hashable, pd.Series]:
        """What each unordered word adds to the score."""
        point = self._fit(self._design(self.numbers))
        values = {}
        first = self.numbers.shape[1]
        for name, columns in self.is_word.items():
            values[name] = pd.Series(point[first : first + columns.shape[1]], columns.columns)
            first += columns.shape[1]
        return values

    def _need_of(self, name: Hashable) -> float:
        """`evidence` by likelihood. Where rows are ordered almost exactly, a slope's error is huge."""
        rows, columns = self.numbers.shape
        gain = (
            (self.misfit([name]) - self.misfit()) * self.answers_per_row * max(rows - columns - 1, 0) / rows
        )
        return float(np.sqrt(2 * max(gain, 0)))

    def _has_two_sides(self, name: Hashable, top: float, linear: pd.Series) -> bool:
        column = self.numbers[name]
        sides = pd.DataFrame({"up": column.clip(upper=top), "down": -column.clip(lower=top)})
        # An interaction bends a column too. min(a, b) is linear but for |a − b|, so hold that as well.
        upward = self.numbers * np.sign(linear)
        others = upward.drop(columns=[name])
        slopes, errors = self._slopes(sides, others, others**2, others.sub(upward[name], axis=0).abs())
        heights = slopes[:2] * sides.std()
        are_clear = all(slopes[:2] > _CLEAR_PEAK * errors[:2])
        return are_clear and heights.min() > _LOWER_SIDE * heights.max()

    def _design(self, *parts: pd.DataFrame) -> Floats:
        centred = [np.nan_to_num(part.to_numpy(float) - part.mean().to_numpy(float)) for part in parts]
        return np.hstack([*centred, self.indicators])

    def _slopes(self, *parts: pd.DataFrame) -> tuple[Floats, Floats]:
        """The slopes of these columns, and their standard errors from the curvature of the loss."""
        design = self._design(*parts)
        if not design.shape[1]:
            return np.zeros(0), np.zeros(0)
        point = self._fit(design)
        curvature = approx_fprime(point, lambda at: self._objective(at, design)[1], 1e-6)
        variances = np.abs(np.diag(np.linalg.pinv(np.atleast_2d(curvature))))
        rows, columns = design.shape
        few_rows = rows / max(rows - columns - 1, 1)  # a fit to few rows understates their noise
        count = columns - self.indicators.shape[1]
        return point[:count], np.sqrt(variances[:count] * few_rows / self.answers_per_row) + 1e-12

    def _fit(self, design: Floats) -> Floats:
        start = np.r_[np.zeros(design.shape[1]), self.loss.start()]
        if not len(start):
            return start
        bounds = [(-30, 30)] * len(start)
        return minimize(self._objective, start, (design,), "L-BFGS-B", jac=True, bounds=bounds).x

    def _objective(self, point: Floats, design: Floats) -> tuple[float, Floats]:
        slopes, own = np.split(point, [design.shape[1]])
        prior = np.full(len(slopes), _SLOPE_PRIOR)
        prior[len(slopes) - self.indicators.shape[1] :] = WORD_EFFECT
        total, by_score, by_own = self.loss(design @ slopes, own)
        total += np.sum((slopes / prior) ** 2) / 2
        return total, np.r_[by_score @ design + slopes / prior**2, by_own]
