"""Choosing C by cross-validation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from aggfit.choquet.capacity.coalitions import count_coalitions
from aggfit.choquet.estimators.training import Fold
from aggfit.choquet.estimators.training.ranked import RankedTable
from aggfit.choquet.learners.contract import Fit, Settings
from aggfit.choquet.learners.examples import Examples, Kind
from aggfit.choquet.learners.table import LEARNERS, learn
from aggfit.core.arrays import Bools, Floats
from aggfit.evaluation.heldout import Errors

# The grid is in half decades from a learner's likely C.
_FINE_GRID = (-2, -1, 0, 1)
_COARSE_GRID = (-2, 0, 2)
_MOST_COALITIONS_FOR_FINE_GRID = 2**16
_MAX_WIDENINGS = 6
_CLEARLY_LOWER = 0.95
"""The error is flat over decades of C, where noise alone often favours an end."""

_LIGHT_PENALTY = 1e4
"""C times the number of examples, for a fit that the penalty hardly touches."""
_CLEAR_LEAD = 2.5
"""In standard errors."""


def choose_C(
    folds: Sequence[Fold], Cs: Sequence[float] | None, settings: Settings
) -> tuple[float, pd.Series]:
    """The C with the least held-out error, and the error at each C tried. A tie goes to the smallest.

    Without `Cs`, the grid starts where this size of problem tends to need it, and widens while the error
    is still falling at one of its ends.
    """
    errors = _errors_on_a_grid(folds, settings) if Cs is None else _errors(folds, sorted(set(Cs)), settings)
    return float(errors.idxmin()), errors


def or_weighted_sum(table: RankedTable, U: Floats, C: float, settings: Settings) -> tuple[float, Settings]:
    """Keep this choice if it clearly beats a barely penalised weighted sum on held-out rows.

    On a noisy table every C either drops small weights or admits chance interactions, and the
    least error of many Cs flatters. A weighted sum does neither, so it gets the benefit of the doubt.
    """
    examples = table.examples(U)
    folds = table.folds(U, settings.seed)
    penalty_unit = (examples.spread or 1.0) ** LEARNERS[settings.method].penalty_degree
    plain_C = _LIGHT_PENALTY / len(examples) / penalty_unit
    plain = replace(settings, max_order=1)
    if not folds or learn(examples, [plain_C], plain)[0].learned_nothing(examples):
        return C, settings

    def held_out_errors(C: float, settings: Settings) -> Errors:
        def scores(k: int, rows: Bools) -> Floats:
            (fit,) = learn(folds[k].train, [C], settings)
            return examples.terms.scores(U[rows], fit.members, fit.masses)

        return Errors.in_order(table.row_folds, table.row_folds.predict(scores))

    baseline = held_out_errors(plain_C, plain)
    errors = held_out_errors(C, settings)
    gain = errors.gain_over(baseline)
    # Noise is what flatters, and a model that halves the errors has met little of it.
    lead_needed = 1.0 if errors.mean < baseline.mean / 2 else _CLEAR_LEAD
    return (C, settings) if gain.size > lead_needed * gain.standard_error else (plain_C, plain)


def _errors_on_a_grid(folds: Sequence[Fold], settings: Settings) -> pd.Series:
    learner = LEARNERS[settings.method]
    assert learner.likely_C is not None
    train = folds[0].train

    def errors_at(half_decades: list[int]) -> pd.Series:
        # The grid moves with the criteria's unit, so that the formula doesn't.
        Cs = [10 ** (step / 2) / train.unit**learner.penalty_degree for step in half_decades]
        return _errors(folds, Cs, settings)

    centre = round(2 * np.log10(learner.likely_C(train.in_own_unit(), settings)))
    is_costly = count_coalitions(train.n, settings.max_order) > _MOST_COALITIONS_FOR_FINE_GRID
    steps = [centre + step for step in (_COARSE_GRID if is_costly else _FINE_GRID)]
    errors = errors_at(steps)
    for _ in range(_MAX_WIDENINGS):
        values = errors.to_numpy()
        if np.isinf(values).all() or values[-1] < _CLEARLY_LOWER * values[:-1].min():
            added = max(steps) + 2
        elif values[0] < _CLEARLY_LOWER * values[1:].min():
            added = min(steps) - 1
        else:
            break
        steps.append(added)
        errors = pd.concat([errors, errors_at([added])]).sort_index()
    return errors


def _errors(folds: Sequence[Fold], Cs: list[float], settings: Settings) -> pd.Series:
    by_fold = Parallel()(delayed(_fold_errors)(fold, Cs, settings) for fold in folds)
    total_weight = sum(fold.test.weight.sum() for fold in folds) or 1.0
    errors = pd.Series(np.sum(by_fold, axis=0) / total_weight, index=pd.Index(Cs, name="C"), name="error")
    return errors.round(9)  # so that rounding breaks no tie


def _fold_errors(fold: Fold, Cs: list[float], settings: Settings) -> list[float]:
    fits = learn(fold.train, Cs, settings)
    return [np.inf if fit.learned_nothing(fold.train) else _error(fit, fold.test) for fit in fits]


def _error(fit: Fit, test: Examples) -> float:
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
