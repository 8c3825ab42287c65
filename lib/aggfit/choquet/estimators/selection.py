"""Choosing C by cross-validation."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from aggfit.choquet.learners.design import gaps_of
from aggfit.choquet.learners.learn import candidates, learn, learned_nothing
from aggfit.choquet.learners.problem import Examples, Fit, Settings
from aggfit.evaluation.folds import MIN_ROWS, N_FOLDS, stratified_folds

Folds = Sequence[tuple[Examples, Examples]]

_MAX_WIDENINGS = 6
_MOST_COALITIONS_FOR_FINE_GRID = 2**16
_CLEARLY_LOWER = 0.95  # the error is flat over decades of C, where noise alone often favours an end


def example_folds(examples: Examples, seed: int) -> Folds:
    """Folds of independent examples, with a like share of each kind of target in each."""
    if len(examples) < MIN_ROWS:
        return []
    fold = stratified_folds(examples.target, N_FOLDS, np.random.default_rng(seed))
    return [(examples.take(fold != k), examples.take(fold == k)) for k in range(N_FOLDS)]


def choose_C(folds: Folds, Cs: Sequence[float] | None, settings: Settings) -> tuple[float, pd.Series]:
    """The C with the least held-out error, and the error at each C tried. A tie goes to the smallest.

    Without `Cs`, the grid starts where this size of problem tends to need it, and widens while the error
    is still falling at one of its ends.
    """
    if Cs is not None:
        errors = _errors(folds, sorted(set(Cs)), settings)
        return float(errors.idxmin()), errors
    train = folds[0][0]
    centre = round(2 * np.log10(_likely_C(train, settings)))
    is_costly = candidates(train.n, settings).count > _MOST_COALITIONS_FOR_FINE_GRID
    steps = [centre + step for step in ((-2, 0, 2) if is_costly else (-2, -1, 0, 1))]
    errors = _errors(folds, _grid(steps), settings)
    for _ in range(_MAX_WIDENINGS):
        values = errors.to_numpy()
        if np.isinf(values).all() or values[-1] < _CLEARLY_LOWER * values[:-1].min():
            steps = [*steps, added := steps[-1] + 2]
        elif values[0] < _CLEARLY_LOWER * values[1:].min():
            steps = [added := steps[0] - 1, *steps]
        else:
            break
        errors = pd.concat([errors, _errors(folds, _grid([added]), settings)]).sort_index()
    return float(errors.idxmin()), errors


def _grid(half_decades: list[int]) -> list[float]:
    return [10 ** (step / 2) for step in half_decades]


def _likely_C(train: Examples, settings: Settings) -> float:
    """The loss is a sum, so C falls with the examples' total weight."""
    per_example, unit = 1 / (train.weight.sum() or 1.0), train.spread or 1.0
    count = candidates(train.n, settings).count
    if settings.method == "l1":
        # Every score pulls on the masses, but only the few comparisons near their margin do.
        return (60 if train.two_sided.all() else 2000) * per_example / unit
    if settings.method == "l2":
        return 3e4 * per_example / unit**2 / np.sqrt(count)
    # The first step spreads its mass over all coalitions, and a small C then collapses to zero.
    return 60 * per_example * count**0.6


def _errors(folds: Folds, Cs: list[float], settings: Settings) -> pd.Series:
    by_fold = Parallel()(delayed(_fold_errors)(train, test, Cs, settings) for train, test in folds)
    total_weight = sum(test.weight.sum() for _, test in folds) or 1.0
    return pd.Series(
        np.sum(by_fold, axis=0) / total_weight, index=pd.Index(Cs, name="C"), name="error"
    ).round(9)


def _fold_errors(train: Examples, test: Examples, Cs: list[float], settings: Settings) -> list[float]:
    fits = learn(train, Cs, settings)
    return [np.inf if learned_nothing(fit, train) else _error(fit, test) for fit in fits]


def _error(fit: Fit, test: Examples) -> float:
    """Weighted: 1 for a preference out of order and ½ for a tie, and the size of a two-sided residual."""
    gaps = gaps_of(test, fit.members, fit.masses) + fit.intercept
    residuals = np.abs(gaps - test.target)
    if test.two_sided.all():
        return float(test.weight @ residuals)
    # Raw gaps grow with C, so an indifference counts by its gap beside the preferences' typical gap.
    typical = np.abs(gaps[~test.two_sided]).mean() or 1.0
    misordered = np.where(np.abs(gaps) <= 1e-9 * typical, 0.5, gaps < 0)
    return float(test.weight @ np.where(test.two_sided, np.minimum(residuals / typical, 1), misordered))
