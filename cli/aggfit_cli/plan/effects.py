"""What each column does to the target when the others are held: one linear fit, by the model's own loss.

A plain correlation would mislead, since dear flats are also large.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.optimize import approx_fprime, minimize

from aggfit.choquet import ANSWERS_PER_ROW, WORD_EFFECT, ClassLoss, Loss, PairLoss, ScoreLoss
from aggfit.core import Floats, weight_vector
from aggfit.evaluation import Ranking
from aggfit_cli.plan.cells import far_values
from aggfit_cli.plan.target import is_whole
from aggfit_cli.plan.weights import row_weights

CLEAR = 2.5
"""A slope is clear if it is this many standard errors from zero."""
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
_SMALL_COUNT = 10
"""Counts of people have some cell as small as this. Weights that scale up to a population have none."""


class Effects:
    """`numbers` holds ordered words as their places, and `words` the unordered ones. A higher y is better."""

    def __init__(
        self, numbers: pd.DataFrame, words: pd.DataFrame, y: pd.Series, lessons: pd.DataFrame, kind: str
    ) -> None:
        near = numbers.apply(lambda column: column.mask(column.isin(far_values(column))))
        self.numbers = (near - near.mean()) / near.std().replace(0, 1)
        self.loss = _loss(y, lessons.get("group"), row_weights(lessons), kind)
        self.answers_per_row = _answers_per_row(numbers.join(words), lessons)
        self.is_word = {name: pd.get_dummies(words[name], dtype=float) for name in words}
        # That a cell is empty may itself say something, which must not be read into the slopes.
        gaps = self.numbers.isna()
        self.indicators = np.hstack([*self.is_word.values(), gaps.loc[:, gaps.any()]]).astype(float)

    def evidence(self, without: Sequence[str] = ()) -> pd.Series:
        """For each column of numbers, its slope in standard errors."""
        numbers = self.numbers.drop(columns=list(without))
        slopes, errors = self._slopes(numbers)
        clear_at_most = np.where(abs(slopes) < _TINY_SLOPE * abs(slopes).max(initial=0), 1, np.inf)
        return pd.Series((slopes / errors).clip(-clear_at_most, clear_at_most), numbers.columns)

    def peaks(self) -> list[str]:
        """The columns with a clear rise and then a clear fall. A parabola says where to look for the top."""
        if len(self.numbers) * self.answers_per_row < _ROWS_PER_COLUMN * self.numbers.shape[1]:
            return []
        bent = self.numbers.loc[:, self.numbers.nunique() > 2]
        slopes, errors = self._slopes(self.numbers, bent**2)
        linear = pd.Series(slopes[: self.numbers.shape[1]], self.numbers.columns)
        peaks = []
        for place, name in enumerate(bent, len(linear)):
            is_concave = slopes[place] < -_CLEAR_PEAK * errors[place]
            if is_concave and self._has_two_sides(name, -linear[name] / (2 * slopes[place]), linear):
                peaks.append(name)
        return peaks

    def word_values(self) -> dict[str, pd.Series]:
        """What each unordered word adds to the score."""
        point = self._fit(self._design(self.numbers))
        values = {}
        first = self.numbers.shape[1]
        for name, columns in self.is_word.items():
            values[name] = pd.Series(point[first : first + columns.shape[1]], columns.columns)
            first += columns.shape[1]
        return values

    def _has_two_sides(self, name: str, vertex: float, linear: pd.Series) -> bool:
        column = self.numbers[name]
        top = column[(column - vertex).abs().idxmin()]
        sides = pd.DataFrame({"up": column.clip(upper=top), "down": -column.clip(lower=top)})
        # An interaction bends a column too. min(a, b) is linear but for |a − b|, so hold that as well.
        upward = self.numbers * np.sign(linear)
        others = upward.drop(columns=name)
        slopes, errors = self._slopes(sides, others, others**2, others.sub(upward[name], axis=0).abs())
        heights = slopes[:2] * sides.std()
        are_clear = all(slopes[:2] > _CLEAR_PEAK * errors[:2])
        return are_clear and heights.min() > _LOWER_SIDE * heights.max()

    def _design(self, *parts: pd.DataFrame) -> Floats:
        return np.hstack([*((part - part.mean()).fillna(0) for part in parts), self.indicators]).astype(float)

    def _slopes(self, *parts: pd.DataFrame) -> tuple[Floats, Floats]:
        """The slopes of these columns, and their standard errors from the curvature of the loss."""
        design = self._design(*parts)
        point = self._fit(design)
        curvature = approx_fprime(point, lambda at: self._objective(at, design)[1], 1e-6)
        variances = np.abs(np.diag(np.linalg.pinv(np.atleast_2d(curvature))))
        rows, columns = design.shape
        few_rows = rows / max(rows - columns - 1, 1)  # a fit to few rows understates their noise
        count = columns - self.indicators.shape[1]
        return point[:count], np.sqrt(variances[:count] * few_rows / self.answers_per_row) + 1e-12

    def _fit(self, design: Floats) -> Floats:
        start = np.r_[np.zeros(design.shape[1]), self.loss.start()]
        bounds = [(-30, 30)] * len(start)
        return minimize(self._objective, start, (design,), "L-BFGS-B", jac=True, bounds=bounds).x

    def _objective(self, point: Floats, design: Floats) -> tuple[float, Floats]:
        slopes, own = np.split(point, [design.shape[1]])
        prior = np.full(len(slopes), _SLOPE_PRIOR)
        prior[len(slopes) - self.indicators.shape[1] :] = WORD_EFFECT
        total, by_score, by_own = self.loss(design @ slopes, own)
        total += np.sum((slopes / prior) ** 2) / 2
        return total, np.r_[by_score @ design + slopes / prior**2, by_own]


def _answers_per_row(X: pd.DataFrame, lessons: pd.DataFrame) -> float:
    """Less than 1 where rows are copies, and more where each is a count of people."""
    if "weight" in lessons and is_whole(lessons["weight"]) and lessons["weight"].min() <= _SMALL_COUNT:
        return float(lessons["weight"].mean())
    if "profile" in lessons:  # by the median, since on short scales a few rows are equal by chance
        rows = pd.concat([X, lessons[["profile", "target"]]], axis=1, ignore_index=True)
        return float(1 / rows.value_counts(dropna=False).median())
    return 1.0


def _loss(y: pd.Series, groups: pd.Series | None, weights: pd.Series | None, kind: str) -> Loss:
    weight = weight_vector(weights, len(y))
    if kind == "score":
        return ScoreLoss(((y - y.median()) / y.std()).to_numpy(), intercept=True, weight=weight)
    ranking = Ranking.of(y, len(y), groups)
    if kind == "classes":
        return ClassLoss(ranking.level, weight)
    better, worse = ranking.sample(_MAX_PAIRS, np.random.default_rng(0))
    share = min(1.0, ANSWERS_PER_ROW * len(y) / len(better))
    return PairLoss(better, worse, wins=np.ones(len(better)), weight=share * weight[better] * weight[worse])
