"""The curves' step: move them downhill on a smooth loss, by L-BFGS, while the learner's masses are held.

A row's score is Σ_i w_i u_i + s · (the held model's score). The weights w and the factor s are free, so that
no curve bends just to make up for a poor mass. With no model held, this fits an additive one.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from aggfit.choquet.capacity.indices import shapley
from aggfit.choquet.capacity.terms import Terms
from aggfit.core.arrays import Floats, Members
from aggfit.evaluation.losses import Loss
from aggfit.scaling.curves import Curve
from aggfit.scaling.effects import WORD_EFFECT, is_squeezed

# A curve as a function of free parameters, so that whatever they are, it has its shape and spans 0 to 1.

SEGMENTS = 5
"""Enough for a bend, and few enough that each segment holds many rows."""
PEAKED_SEGMENTS = 8
"""A peak sits on a knot, so it needs more of them."""
_TAILS = np.array([0.01, 0.05])


@dataclass(frozen=True)
class Shape:
    """Segment k changes the value by signs[k] · exp(parameters[k]). Without signs, they are the values."""

    knots: Floats
    parameters: Floats
    signs: Floats | None = None
    likely: Floats | None = None
    """The parameters that the prior pulls toward."""

    @classmethod
    def increasing(cls, column: Floats, segments: int) -> Self:
        """A straight line, with knots near the column's quantiles.

        Where a long tail leaves most values almost alike, it is straight in their ranks instead.
        """
        present = np.sort(column[~np.isnan(column)])
        shares = np.arange(1, segments) / segments
        if has_a_tail := is_squeezed(present):
            shares = np.r_[_TAILS, shares, 1 - _TAILS]
        inner = np.unique(present)
        if len(inner) > segments + 2:
            inner = np.quantile(present, shares, method="inverted_cdf")
        knots = np.unique(np.r_[0, inner, 1].round(12))
        if not has_a_tail:
            return cls.straight(knots)
        ranks = np.searchsorted(present, knots, "left") + np.searchsorted(present, knots, "right")
        return replace(cls.straight(ranks / np.ptp(ranks)), knots=knots)

    @classmethod
    def straight(cls, knots: Floats) -> Self:
        steps = np.log(np.diff(knots))
        return cls(knots, steps, np.ones(len(steps)), steps)

    @classmethod
    def of_words(cls, column: Floats, stable_gaps: bool) -> Self:
        """Free values, for the words that this column has. So it is they that span 0 to 1.

        Beside stable gaps, having a word at all can count. A spare knot then lets all lie at one end.
        """
        gaps = np.isnan(column)
        knots = np.unique(np.r_[column[~gaps], [1.0] * bool(stable_gaps and gaps.any())])
        return cls(knots, np.zeros(len(knots))) if len(knots) > 1 else cls.straight(np.array([0.0, 1.0]))

    def free(self) -> Self:
        return replace(self, parameters=np.zeros(len(self.knots)), signs=None)

    def peaked(self) -> Self:
        """A tent, whose top is where these free values are highest."""
        rises = np.arange(len(self.knots) - 1) < self.parameters.argmax()
        return replace(self, parameters=np.array(self.likely), signs=np.where(rises, 1.0, -1.0))

    def curve(self) -> Curve:
        return Curve(self.knots, Shapes([self]).values(self.parameters)[0])

    def curve_of_words(self, count: int) -> Curve:
        """With a knot for each of so many words, and one for any other. A word not seen gets the mean."""
        knots = np.linspace(0, 1, count + 1)
        values = np.full(len(knots), 0.5)
        if self.signs is None:
            seen = self.knots < 1
            worth = self.curve().values[seen]
            values[:] = worth.mean()
            values[np.rint(self.knots[seen] * count).astype(int)] = worth
        return Curve(knots, values)


class Shapes:
    """Several shapes as one table, with a row for each and a column for each knot.

    The methods take all the shapes' parameters, end to end. A short row is padded with one of its values.
    """

    def __init__(self, shapes: list[Shape]) -> None:
        counts = np.array([[len(shape.knots)] for shape in shapes])
        self.is_knot = np.arange(counts.max()) < counts
        self.is_free = np.array([[shape.signs is None] for shape in shapes])
        # A segment's parameter goes with the knot at its end.
        self._has_parameter = self.is_knot & (self.is_free | (np.arange(counts.max()) > 0))
        self._signs = np.zeros(self.is_knot.shape)
        self._likely = np.zeros(self.is_knot.shape)
        for row, shape in enumerate(shapes):
            if shape.signs is not None:
                self._signs[row, 1 : len(shape.knots)] = shape.signs
                self._likely[row, 1 : len(shape.knots)] = shape.likely

    def values(self, parameters: Floats) -> Floats:
        heights = self._heights(self._as_table(parameters))
        return (heights - heights.min(axis=1, keepdims=True)) / _spans(heights)

    def gradient(self, parameters: Floats, values: Floats, by_value: Floats) -> Floats:
        """From a gradient in the curves' values to one in the parameters."""
        table = self._as_table(parameters)
        heights = self._heights(table)
        rows = np.arange(len(table))
        # The lowest and the highest knot set the scale, so they move every value.
        by_height = by_value.copy()
        by_height[rows, heights.argmin(axis=1)] -= (by_value * (1 - values)).sum(axis=1)
        by_height[rows, heights.argmax(axis=1)] -= (by_value * values).sum(axis=1)
        by_height /= _spans(heights)
        by_step = by_height[:, ::-1].cumsum(axis=1)[:, ::-1]  # a step moves every later knot
        return np.where(self.is_free, by_height, by_step * self._steps(table))[self._has_parameter]

    def bend(self, parameters: Floats) -> Floats:
        """The log of each segment's steepness, which is zero for a straight line or a tent."""
        return np.where(self.is_free, 0, self._as_table(parameters) - self._likely)[self._has_parameter]

    def _as_table(self, parameters: Floats) -> Floats:
        table = np.zeros(self.is_knot.shape)
        table[self._has_parameter] = parameters
        return table

    def _steps(self, table: Floats) -> Floats:
        return self._signs * np.exp(table)

    def _heights(self, table: Floats) -> Floats:
        free_values = np.where(self.is_knot, table, table[:, :1])
        return np.where(self.is_free, free_values, self._steps(table).cumsum(axis=1))


def _spans(heights: Floats) -> Floats:
    spans = heights.max(axis=1, keepdims=True) - heights.min(axis=1, keepdims=True)
    return np.where(spans > 0, spans, 1.0)


# The priors' standard deviations. Scores are in log-odds, or in standard deviations of y.
BEND = 0.6
"""Of the log of a segment's steepness. It pulls a curve toward the straight line."""
WEIGHT = 30.0
"""Of w and s. It matters only where the examples can be fitted exactly."""
_MAX_ITERATIONS = 150
_LARGEST_LOG = 20.0


class Cells(NamedTuple):
    """What the terms see of each utility u: offset + factor · u. In a gap, the factor is zero."""

    offset: Floats
    factor: Floats

    def __call__(self, utilities: Floats) -> Floats:
        """`utilities` may hold any number in a gap, but not NaN."""
        return self.offset + self.factor * utilities


class Held(NamedTuple):
    """A model whose masses sum to 1."""

    terms: Terms
    members: Members
    masses: Floats


@dataclass
class SmoothStep:
    X: Floats
    shapes: list[Shape]
    """One for each criterion, or none if X holds the utilities themselves."""
    cells: Cells
    held: Held | None
    loss: Loss
    monotone: bool

    def solve(self) -> tuple[list[Shape], Floats]:
        """The new shapes, and w."""
        n = self.X.shape[1]
        start = self.start()
        bounds = np.tile([-_LARGEST_LOG, _LARGEST_LOG], (len(start), 1))
        # w, s and the loss's first parameter are no logs.
        bounds[: n + 1 + bool(len(self.loss.start()))] = (-np.inf, np.inf)
        bounds[0 if self.monotone else n : n + 1, 0] = 0
        options = {"maxiter": _MAX_ITERATIONS, "ftol": 1e-7, "maxcor": 30}
        found = minimize(self.objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        weights, _, _, parameters = self._unpack(found.x)
        of_each = np.split(parameters, np.cumsum([len(shape.parameters) for shape in self.shapes]))[:-1]
        return [replace(old, parameters=new) for old, new in zip(self.shapes, of_each, strict=True)], weights

    def start(self) -> Floats:
        return np.concatenate(self._parts)

    def objective(self, point: Floats) -> tuple[float, Floats]:
        """The loss plus the priors, and its gradient."""
        weights, factor, own, parameters = self._unpack(point)
        utilities = self._filled
        if self.shapes:
            values = self._table.values(parameters)
            utilities = (self._basis @ values.ravel()).reshape(self.X.shape)
        seen = self.cells(utilities)
        held_scores = np.zeros(len(seen))
        slopes = weights
        if self.held:
            terms, members, masses = self.held
            held_scores = terms.scores(seen, members, masses)
            slopes = slopes + factor * terms.slopes(seen, members, masses)

        total, by_score, by_own = self.loss(seen @ weights + factor * held_scores, own)
        total += float(weights @ weights + factor**2) / (2 * WEIGHT**2)
        by_weight = by_score @ seen + weights / WEIGHT**2
        by_factor = by_score @ held_scores + factor / WEIGHT**2
        if not self.shapes:
            return total, np.concatenate([by_weight, [by_factor], by_own])
        by_cell = by_score[:, None] * slopes * self.cells.factor
        by_value = (self._basis_transposed @ by_cell.ravel()).reshape(values.shape)

        # The prior on unordered words
        importance = weights + factor * self._importance
        apart = self._from_the_mean_word(values) / WORD_EFFECT
        spread = (apart**2).sum(axis=1)
        total += float(importance**2 @ spread) / 2
        by_value += importance[:, None] ** 2 * apart / WORD_EFFECT
        by_weight += importance * spread
        by_factor += (importance * spread) @ self._importance

        # The prior on bends
        bend = self._table.bend(parameters) / BEND
        total += float(bend @ bend) / 2
        by_parameter = self._table.gradient(parameters, values, by_value) + bend / BEND
        return total, np.concatenate([by_weight, [by_factor], by_own, by_parameter])

    @cached_property
    def _parts(self) -> list[Floats]:
        """What a point holds, at the start: w, s, the loss's own parameters, and those of each shape."""
        n = self.X.shape[1]
        weights = np.full(n, 0.0 if self.held else 1 / n)
        return [weights, np.ones(1), self.loss.start(), *(shape.parameters for shape in self.shapes)]

    def _unpack(self, point: Floats) -> tuple[Floats, float, Floats, Floats]:
        n = self.X.shape[1]
        after_own = n + 1 + len(self._parts[2])
        return point[:n], float(point[n]), point[n + 1 : after_own], point[after_own:]

    def _from_the_mean_word(self, values: Floats) -> Floats:
        """Zero for a criterion that has an order."""
        is_knot = self._table.is_knot
        means = (values * is_knot).sum(axis=1) / is_knot.sum(axis=1)
        return (values - means[:, None]) * (is_knot & self._table.is_free)

    @cached_property
    def _filled(self) -> Floats:
        return np.nan_to_num(self.X)

    @cached_property
    def _table(self) -> Shapes:
        return Shapes(self.shapes)

    @cached_property
    def _basis(self) -> sparse.csr_array:
        return _interpolation(self._filled, self.shapes)

    @cached_property
    def _basis_transposed(self) -> sparse.csc_array:
        return self._basis.T

    @cached_property
    def _importance(self) -> Floats:
        return shapley(self.held.members, self.held.masses) if self.held else np.zeros(self.X.shape[1])


def _interpolation(X: Floats, shapes: list[Shape]) -> sparse.csr_array:
    """The matrix that takes the table of `Shapes.values` to the utilities of all the cells, row by row."""
    left = np.empty(X.shape, dtype=int)
    share = np.empty(X.shape)
    width = max(len(shape.knots) for shape in shapes)
    for i, shape in enumerate(shapes):
        place = np.interp(X[:, i], shape.knots, np.arange(len(shape.knots)))
        segment = np.minimum(place.astype(int), len(shape.knots) - 2)
        left[:, i] = i * width + segment
        share[:, i] = place - segment
    entries = np.stack([1 - share, share], axis=-1).ravel()
    knots = np.stack([left, left + 1], axis=-1).ravel()
    row_starts = np.arange(0, len(entries) + 1, 2)
    return sparse.csr_array((entries, knots, row_starts), (X.size, len(shapes) * width))
