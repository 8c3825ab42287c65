"""The curves' step: move them downhill on a smooth loss, by L-BFGS, while the learner's masses are held.

A row's score is Σ_i w_i u_i + s · (the held model's score). The weights w and the factor s are free, so that
no curve bends just to make up for a poor mass. With no model held, this fits an additive one.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from aggfit.choquet.capacity.indices import shapley
from aggfit.choquet.capacity.terms import Terms
from aggfit.choquet.estimators.training.losses import Loss
from aggfit.choquet.estimators.utilities.shapes import Shape, Shapes
from aggfit.core.arrays import Floats, Members

# The priors' standard deviations. Scores are in log-odds, or in standard deviations of y.
BEND = 0.6
"""Of the log of a segment's steepness. It pulls a curve toward the straight line."""
WORD_EFFECT = 0.7
"""Of what an unordered word adds to the score. It pulls the words toward each other."""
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
