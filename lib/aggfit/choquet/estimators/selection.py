"""Choosing C by cross-validation. The estimators, Herin's tables and the workbench all call `choose_C`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from aggfit.choquet.capacity.coalitions import count_coalitions
from aggfit.choquet.learners.contract import Settings
from aggfit.choquet.learners.examples import Examples, Kind
from aggfit.choquet.learners.table import LEARNERS, learn
from aggfit.core.arrays import Floats, Integers
from aggfit.core.progress import fit_each
from aggfit.evaluation.heldout import MIN_ROWS, N_FOLDS, has_many_groups, stratified_folds

# The grid is in half decades from a learner's likely C.
_FINE_GRID = (-2, -1, 0, 1)
_COARSE_GRID = (-2, 0, 2)
_MOST_COALITIONS_FOR_FINE_GRID = 2**16
"""Past this each fit is costly, so fewer values of C are tried, further apart."""
_MANY_EXAMPLES = {Kind.COMPARISONS: 400, Kind.SCORES: 200}
"""With this many in a fold, a rise in the error is seldom noise."""
_MAX_WIDENINGS = 6
"""Each costs a fit for every fold, so an error that keeps falling must not widen the grid for ever."""
_CLEARLY_LOWER = 0.95
"""The error is flat over decades of C, where noise alone often favours an end."""


class Fold(NamedTuple):
    train: Examples
    test: Examples


class Candidate(Protocol):
    """What cross-validation asks of a fit. A `Fit` is one."""

    def gaps(self, examples: Examples) -> Floats: ...

    def learned_nothing(self, examples: Examples) -> bool: ...

    def is_zero(self, examples: Examples) -> bool: ...


FitEach = Callable[[Examples, list[float]], Iterable[Candidate]]
"""One fit to the examples for each C."""


class Grid(NamedTuple):
    """Values of C, in half decades. A few are tried `at_once`, and the rest until the error clearly rises."""

    steps: list[int]
    at_once: int
    unit: float
    """The grid moves with the criteria's unit, so that the formula doesn't."""

    @classmethod
    def usual(cls, train: Examples, settings: Settings) -> Self:
        """Around the C that this learner tends to need, on a problem of this size."""
        learner = LEARNERS[settings.method]
        assert learner.likely_C is not None
        centre = round(2 * np.log10(learner.likely_C(train.in_own_unit(), settings)))
        is_costly = count_coalitions(train.n, settings.max_order) > _MOST_COALITIONS_FOR_FINE_GRID
        steps = [centre + step for step in (_COARSE_GRID if is_costly else _FINE_GRID)]
        # Too large a C keeps hundreds of terms, and with many examples it costs more than all the others.
        at_once = len(steps) if is_costly or len(train) < _MANY_EXAMPLES[train.kind] else 2
        return cls(steps, at_once, train.unit**learner.penalty_degree)


class ChosenC(NamedTuple):
    C: float
    errors: pd.Series
    """The held-out error at each C tried."""


class _Trial(NamedTuple):
    """How one C did, on one fold or on all."""

    error: float
    learned_nothing: bool
    collapsed: bool
    """Whether the masses were zero, which a larger C may cure."""


def choose_C(
    fit_each_C: FitEach, folds: Sequence[Fold], Cs: Sequence[float] | Grid, verbose: bool = False
) -> ChosenC:
    """The C with the least held-out error. A tie goes to the smallest.

    A `Grid` widens while the error is still falling at one of its ends.
    """
    attempt = partial(_try, fit_each_C, folds, verbose)
    trials = _try_a_grid(attempt, Cs) if isinstance(Cs, Grid) else attempt(sorted(set(Cs)))
    errors = _errors(trials)
    return ChosenC(float(errors.idxmin()), errors)


def choose_for_learner(folds: Sequence[Fold], Cs: Sequence[float] | None, settings: Settings) -> ChosenC:
    """For one of `LEARNERS`. Without `Cs`, on its usual grid."""
    train = folds[0].train
    has_many_scores = train.kind is Kind.SCORES and len(train) >= _MANY_EXAMPLES[train.kind]
    if Cs is None and settings.monotone and has_many_scores and not settings.constraints:
        # Free fits then pick as good a C as monotone ones, which spend most of their time on cuts.
        free = choose_for_learner(folds, None, replace(settings, monotone=False))
        if np.isfinite(free.errors).any():
            return free
    fit_each_C = partial(learn, settings=settings.quiet())
    return choose_C(fit_each_C, folds, Cs or Grid.usual(train, settings), settings.verbose)


def example_folds(examples: Examples, seed: int, group: Integers | None = None) -> list[Fold]:
    """Many groups stay whole. Otherwise each fold gets a like share of each kind of target.

    There are no folds if the examples are too few.
    """
    if len(examples) < MIN_ROWS:
        return []
    rng = np.random.default_rng(seed)
    if group is not None and has_many_groups(group, N_FOLDS):
        fold = stratified_folds(np.bincount(group), N_FOLDS, rng)[group]
    else:
        fold = stratified_folds(examples.target, N_FOLDS, rng)
    return [Fold(examples.take(fold != k), examples.take(fold == k)) for k in range(N_FOLDS)]


def _try_a_grid(attempt: Callable[[list[float]], dict[float, _Trial]], grid: Grid) -> dict[float, _Trial]:
    def try_steps(half_decades: list[int]) -> dict[float, _Trial]:
        return attempt([10 ** (step / 2) / grid.unit for step in half_decades])

    steps = list(grid.steps)
    trials = try_steps(steps[: grid.at_once])
    for step in steps[grid.at_once :]:
        # Small values of C may all give one model, so a slight rise doesn't show that the best is behind us.
        if _errors(trials).min() < _CLEARLY_LOWER * _errors(trials).iloc[-1]:
            break
        trials |= try_steps([step])
    for _ in range(_MAX_WIDENINGS):
        values = _errors(trials).to_numpy()
        if _larger_C_may_learn(trials) if np.isinf(values).all() else _is_falling(values):
            added = max(steps) + 2
        elif _is_falling(values[::-1]):
            added = min(steps) - 1
        else:
            break
        steps.append(added)
        trials |= try_steps([added])
    return trials


def _is_falling(errors: Floats) -> bool:
    return bool(errors[-1] < _CLEARLY_LOWER * errors[:-1].min())


def _larger_C_may_learn(trials: dict[float, _Trial]) -> bool:
    """Where no C has learned anything. If the criteria run the wrong way none will, and a huge C is slow."""
    rising = [trials[C] for C in sorted(trials)]
    return rising[-1].collapsed or _is_falling(np.array([trial.error for trial in rising]))


def _errors(trials: dict[float, _Trial]) -> pd.Series:
    """A C that learned nothing counts as worst."""
    by_C = {C: np.inf if trial.learned_nothing else trial.error for C, trial in sorted(trials.items())}
    errors = pd.Series(by_C, name="error")
    return errors.rename_axis("C").round(9)  # so that rounding breaks no tie


def _try(fit_each_C: FitEach, folds: Sequence[Fold], verbose: bool, Cs: list[float]) -> dict[float, _Trial]:
    label = "Trying C = " + ", ".join(f"{C:.3g}" for C in Cs)
    by_fold = fit_each(_try_on_fold, [(fit_each_C, fold, Cs) for fold in folds], label, verbose)
    total_weight = sum(fold.test.weight.sum() for fold in folds) or 1.0
    trials = {}
    for k, C in enumerate(Cs):
        parts = [of_fold[k] for of_fold in by_fold]
        trials[C] = _Trial(
            error=sum(part.error for part in parts) / total_weight,
            learned_nothing=any(part.learned_nothing for part in parts),
            collapsed=any(part.collapsed for part in parts),
        )
    return trials


def _try_on_fold(fit_each_C: FitEach, fold: Fold, Cs: list[float]) -> list[_Trial]:
    """With the total error, not the mean. The fits themselves may be too large to keep."""
    return [
        _Trial(_error(fit, fold.test), fit.learned_nothing(fold.train), fit.is_zero(fold.train))
        for fit in fit_each_C(fold.train, Cs)
    ]


def _error(fit: Candidate, test: Examples) -> float:
    """Weighted: 1 for a preference out of order and ½ for a tie, and the size of a two-sided residual."""
    gaps = fit.gaps(test)
    residuals = np.abs(gaps - test.target)
    preferences = ~test.two_sided
    if test.kind is Kind.SCORES or not preferences.any():
        return float(test.weight @ residuals)
    # Raw gaps grow with C, so an indifference counts by its gap beside the preferences' typical gap.
    typical = np.abs(gaps[preferences]).mean() or 1.0
    misordered = np.where(np.abs(gaps) <= 1e-9 * typical, 0.5, gaps < 0)
    return float(test.weight @ np.where(preferences, misordered, np.minimum(residuals / typical, 1)))
