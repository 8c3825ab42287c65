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
from aggfit.choquet.estimators.utilities.shapes import Shape
from aggfit.core.arrays import Bools, Floats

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
        return self.offset + self.factor * np.nan_to_num(utilities)


class Held(NamedTuple):
    """A model whose masses sum to 1."""

    terms: Terms
    members: Bools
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
        weights, _, _, shapes = self._unpack(found.x)
        return shapes, weights

    def start(self) -> Floats:
        return np.concatenate(self._parts)

    def objective(self, point: Floats) -> tuple[float, Floats]:
        """The loss plus the priors, and its gradient."""
        weights, factor, own, shapes = self._unpack(point)
        values = [shape.curve().values for shape in shapes]
        utilities = (self._basis @ np.concatenate(values)).reshape(self.X.shape) if shapes else self.X
        seen = self.cells(utilities)
        held_scores = np.zeros(len(seen))
        slopes = np.broadcast_to(weights, seen.shape)
        if self.held:
            terms, members, masses = self.held
            held_scores = terms.scores(seen, members, masses)
            slopes = slopes + factor * terms.slopes(seen, members, masses)

        total, by_score, by_own = self.loss(seen @ weights + factor * held_scores, own)
        total += float(weights @ weights + factor**2) / (2 * WEIGHT**2)
        by_weight = by_score @ seen + weights / WEIGHT**2
        by_factor = by_score @ held_scores + factor / WEIGHT**2
        by_values = self._by_values(by_score[:, None] * slopes * self.cells.factor) if shapes else []

        by_shapes = []
        for i, (shape, by_value) in enumerate(zip(shapes, by_values, strict=True)):
            if shape.signs is None:  # the prior on unordered words
                importance = weights[i] + factor * self._importance[i]
                apart = (values[i] - values[i].mean()) / WORD_EFFECT
                total += importance**2 * (apart @ apart) / 2
                by_value += importance**2 * apart / WORD_EFFECT
                by_weight[i] += importance * (apart @ apart)
                by_factor += importance * (apart @ apart) * self._importance[i]
            bend = shape.bend() / BEND
            total += float(bend @ bend) / 2
            by_shapes.append(shape.gradient(by_value) + bend / BEND)
        return total, np.concatenate([by_weight, [by_factor], by_own, *by_shapes])

    @cached_property
    def _parts(self) -> list[Floats]:
        """What a point holds, at the start: w, s, the loss's own parameters, and those of each shape."""
        n = self.X.shape[1]
        weights = np.full(n, 0.0 if self.held else 1 / n)
        return [weights, np.ones(1), self.loss.start(), *(shape.parameters for shape in self.shapes)]

    def _unpack(self, point: Floats) -> tuple[Floats, float, Floats, list[Shape]]:
        ends = np.cumsum([len(part) for part in self._parts])
        weights, (factor,), own, *parameters = np.split(point, ends[:-1])
        shapes = [replace(shape, parameters=new) for shape, new in zip(self.shapes, parameters, strict=True)]
        return weights, factor, own, shapes

    def _by_values(self, by_cell: Floats) -> list[Floats]:
        """From a gradient in the cells' utilities to one in each curve's values."""
        ends = np.cumsum([len(shape.knots) for shape in self.shapes])
        return np.split(self._basis.T @ by_cell.ravel(), ends[:-1])

    @cached_property
    def _basis(self) -> sparse.csr_array:
        return _interpolation(self.X, self.shapes)

    @cached_property
    def _importance(self) -> Floats:
        return shapley(self.held.members, self.held.masses) if self.held else np.zeros(self.X.shape[1])


def _interpolation(X: Floats, shapes: list[Shape]) -> sparse.csr_array:
    """The matrix that takes the values at all the knots to the utilities of all the cells, row by row."""
    left = np.empty(X.shape, dtype=int)
    share = np.empty(X.shape)
    first_knot = 0
    for i, shape in enumerate(shapes):
        place = np.interp(np.nan_to_num(X[:, i]), shape.knots, np.arange(len(shape.knots)))
        segment = np.minimum(place.astype(int), len(shape.knots) - 2)
        left[:, i] = first_knot + segment
        share[:, i] = place - segment
        first_knot += len(shape.knots)
    entries = np.stack([1 - share, share], axis=-1).ravel()
    knots = np.stack([left, left + 1], axis=-1).ravel()
    return sparse.csr_array((entries, knots, np.arange(0, len(entries) + 1, 2)), (X.size, first_knot))
