"""Learn the utilities with the masses: move the one while the other is held, and end on the learner's step.

That step is the same as without curves or gaps, so monotonicity and the constraints stay exact.
"""

from dataclasses import replace

import numpy as np

from aggfit.choquet.capacity import gaps
from aggfit.choquet.capacity.coalitions import sizes_of
from aggfit.choquet.estimators.smooth import PEAKED_SEGMENTS, SEGMENTS, Cells, Held, Shape, SmoothStep
from aggfit.choquet.estimators.training import Training
from aggfit.choquet.learners.contract import Fit, Settings
from aggfit.choquet.learners.table import learn
from aggfit.core.arrays import Floats
from aggfit.core.progress import Tick, progress
from aggfit.scaling.curves import Curve, apply_curves

_MAX_ROUNDS = 4
"""Each round is a whole fit of the masses, so there are few."""
_ADDITIVE_ROUNDS = 4
"""Stable gaps depend on the weights, so the additive start is repeated."""
_SETTLED = 0.003
"""The rounds end when the scores of the held model move by less than this share of the scale."""
_ABOUT_AS_GOOD = 0.01
"""A later round's error may exceed the least by this much, since the rounds also serve the priors.
It is a share of the pairs, or in standard deviations of y."""


class Utilities:
    """What the cells of some training data are worth, as far as that has been learned."""

    def __init__(self, training: Training, monotone: bool) -> None:
        """Start from an additive model."""
        self.training = training
        self.form = training.form
        self.monotone = monotone
        self.gaps = np.isnan(training.X)
        self.is_empty = np.asarray(self.gaps.all(axis=0))
        self.has_stable_gaps = self.form.missing == "stable" and bool(self.gaps[:, ~self.is_empty].any())
        self.shapes = self._straight_shapes() if self.form.curves else []
        n = len(training.criteria)
        singles = np.eye(n, dtype=bool)
        self.model = Held(self.form.phi, singles, ~self.is_empty / np.sum(~self.is_empty))
        if not (self.shapes or self.has_stable_gaps):
            return
        if any(shape.signs is None for shape in self.shapes):
            self._start_free_shapes()
        for _ in range(_ADDITIVE_ROUNDS if self.has_stable_gaps else 1):
            weights = self._move_curves(held=None) * ~self.is_empty
            if self.has_stable_gaps and weights.any():
                self.model = Held(self.form.phi, singles, weights / weights.sum())
        if self.shapes:
            training.focus_on_close_calls(self.for_the_learner() @ weights)

    @property
    def curves(self) -> tuple[Curve, ...] | None:
        scaler = self.training.scaler
        if not (scaler and self.shapes):
            return None
        return tuple(
            shape.curve_of_words(len(scaler.levels_[name])) if name in scaler.unordered_ else shape.curve()
            for name, shape in zip(self.training.criteria, self.shapes, strict=True)
        )

    def averages(self) -> Floats:
        """Each criterion's mean utility. An empty column takes that of the whole table."""
        values = np.nan_to_num(self._with_gaps())
        counts = self.training.row_weight @ ~self.gaps
        totals = self.training.row_weight @ values
        return np.where(counts > 0, totals, totals.sum()) / np.where(counts > 0, counts, counts.sum())

    def for_the_learner(self) -> Floats:
        """The utilities, as complete rows whose scores are linear in the masses."""
        if not self.gaps.any():
            return self._with_gaps()
        U = self._cells()(np.nan_to_num(self._with_gaps()))
        # Filled like other gaps, an empty column would mimic the score, or cap other criteria in a minimum.
        # At the bottom of the scale it makes every term that holds it constant, and so of no use.
        U[:, self.is_empty] = min(U.min(), 0)
        return U

    def learn(self, C: float, settings: Settings) -> Fit:
        """The masses, fitted to the utilities as this leaves them."""
        with progress("Fitting", settings.verbose, unit="rounds") as tick:
            return self._alternate(C, settings, tick)

    def _alternate(self, C: float, settings: Settings, tick: Tick) -> Fit:
        """A round can be worse than the one before, so the latest of the best is kept."""
        rounds = []
        errors = []
        rows = self.for_the_learner()
        for rounds_left in reversed(range(_MAX_ROUNDS)):
            examples = self.training.examples(rows)
            (fit,) = learn(examples, [C], settings)
            tick()
            rounds.append((fit, self.shapes, self.model))
            if not (self.shapes or self.has_stable_gaps) or fit.learned_nothing(examples):
                errors.append(np.inf)
                break
            self.model = Held(self.form.phi, fit.members, fit.masses / fit.masses.sum())
            # The gaps now follow the new masses, as they will in a prediction.
            errors.append(fit.error(self.training.examples(self.for_the_learner())))
            if not rounds_left or not (self.has_stable_gaps or (sizes_of(fit.members) > 1).any()):
                break
            if self.shapes:
                self._move_curves(self.model)
            moved = self.for_the_learner()
            if self._change(rows, moved) < _SETTLED * examples.unit:
                break
            rows = moved
        best = np.flatnonzero(np.array(errors) <= min(errors) + _ABOUT_AS_GOOD)[-1]
        fit, self.shapes, self.model = rounds[best]
        return fit

    def _change(self, before: Floats, after: Floats) -> float:
        terms, members, masses = self.model
        return float(np.std(terms.scores(after, members, masses) - terms.scores(before, members, masses)))

    def _with_gaps(self) -> Floats:
        return apply_curves(self.curves, self.training.X)

    def _cells(self) -> Cells:
        """How gaps are filled under the present model.

        Filling a stable gap with t makes the score linear in the masses. But t follows the masses, so a
        row's real residual is the linear one divided by 1 − ∂C/∂t. Without that, weight would flow to the
        emptiest column. Stretching the row about t by that factor gives the learner the real residual.
        """
        offset = np.where(self.gaps, self.averages(), 0.0)
        factor = 1.0 * ~self.gaps
        _, members, masses = self.model
        rows = self.gaps.any(axis=1) & ~self.gaps[:, members.any(axis=0)].all(axis=1)
        if self.has_stable_gaps and rows.any():
            values = self._with_gaps()[rows]
            t = gaps.stable_values(values, members, masses)[:, None]
            stretch = gaps.stretch(np.where(self.gaps[rows], t, values), self.gaps[rows], members, masses)
            factor[rows] *= stretch[:, None]
            offset[rows] = t * (1 - factor[rows])
        offset[:, self.is_empty] = 0
        return Cells(offset, factor)

    def _move_curves(self, held: Held | None) -> Floats:
        """One smooth step. Returns its additive weights."""
        X = self.training.X
        cells = self._cells()
        if not self.shapes:  # the criteria are in their own unit
            unit = np.ptp(cells(np.nan_to_num(X)), axis=0).max() or 1.0
            cells = Cells(cells.offset / unit, cells.factor / unit)
        step = SmoothStep(X, self.shapes, cells, held, self.training.loss(), self.monotone)
        self.shapes, weights = step.solve()
        return weights

    def _straight_shapes(self) -> list[Shape]:
        """A column that has no known order starts with free values."""
        scaler = self.training.scaler
        assert scaler is not None
        shapes = []
        for criterion, column in zip(self.training.criteria, self.training.X.T, strict=True):
            if criterion in scaler.unordered_:
                shape = Shape.of_words(column, self.has_stable_gaps)
            elif criterion in scaler.levels_:
                shape = Shape.straight(np.linspace(0, 1, max(len(scaler.levels_[criterion]), 2)))
            else:
                shape = Shape.increasing(column, PEAKED_SEGMENTS if criterion in scaler.peaked_ else SEGMENTS)
            shapes.append(shape.free() if criterion in scaler.peaked_ else shape)
        return shapes

    def _start_free_shapes(self) -> None:
        """Give each knot the mean standing of the rows near it, refine that, and then fix each peak."""
        loss = self.training.loss()
        standing = -loss(np.zeros(len(self.gaps)), loss.start()).by_score
        for i, shape in enumerate(self.shapes):
            if shape.signs is None:
                present = ~self.gaps[:, i]
                count = len(shape.knots)
                nearest = (
                    np.interp(self.training.X[present, i], shape.knots, np.arange(count)).round().astype(int)
                )
                means = np.bincount(nearest, standing[present], count) / (
                    np.bincount(nearest, minlength=count) + 1
                )
                self.shapes[i] = replace(shape, parameters=means / (np.ptp(means) or 1.0))

        scaler = self.training.scaler
        assert scaler is not None
        if scaler.peaked_:
            self._move_curves(held=None)
        for criterion in scaler.peaked_:
            i = self.training.criteria.index(criterion)
            self.shapes[i] = self.shapes[i].peaked()
