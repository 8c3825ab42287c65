"""Settle what is "auto" about a table: the classes' order, the scaler, curves, and the rule for gaps."""

import math
import warnings
from collections.abc import Hashable
from copy import copy
from dataclasses import replace

import numpy as np

from aggfit.choquet.diagnostics import CriteriaWarning
from aggfit.choquet.estimators.training import ClassTable, Training
from aggfit.choquet.estimators.utilities import Utilities
from aggfit.choquet.learners.contract import Settings
from aggfit.choquet.learners.table import learn
from aggfit.core.arrays import Floats, Integers
from aggfit.evaluation.heldout import MIN_ROWS, N_FOLDS, NEGLIGIBLE, Errors, TableFolds
from aggfit.evaluation.losses import ClassLoss
from aggfit.scaling.effects import CLEAR, MORE_THAN_A_HINT, Effects
from aggfit.scaling.scaler import CriteriaScaler, new_scaler, shaped_columns

_PAIRS_TO_TRY = 1000
"""Trial fits only choose between two readings, so they learn from no more pairs than this."""
_FEW_VALUES = 5
_NEARLY_EMPTY = 0.1
"""A column with fewer values than `_FEW_VALUES`, in less than this share of the rows."""


def read(training: Training, settings: Settings) -> Settings:
    """Give the training data their scaler and their final form. Stable gaps make the settings monotone."""
    form = training.form
    if isinstance(training, ClassTable) and not training.has_order:
        training.put_in_order(_class_order(training, new_scaler(form.scaler)))
    scaler, curves = _scaler_and_curves(training, settings)
    training.use(scaler, replace(form, curves=curves))
    if form.missing == "auto":
        training.form = replace(training.form, missing=_rule_for_gaps(training, settings))
    elif form.missing == "stable" and (names := _nearly_empty(training)):
        _warn(f"The column(s) {names} have too few values to learn an importance from, if gaps are stable.")
    return replace(settings, monotone=settings.monotone or training.form.missing == "stable")


def _scaler_and_curves(training: Training, settings: Settings) -> tuple[CriteriaScaler | None, bool]:
    form = training.form
    if form.scaler is None and form.curves is not True:
        return None, False
    scaler = new_scaler(form.scaler)
    is_ours = isinstance(form.scaler, str)
    curves = bool(is_ours or shaped_columns(scaler)) if form.curves == "auto" else bool(form.curves)
    effects = scaler._read(training.table, training.loss(), curves=curves)
    _warn_of_stated_directions(scaler, effects)
    peaks = effects.peaks() if is_ours and curves else {}
    peaks = {name: top for name, top in peaks.items() if name in scaler._undirected}

    scale = scaler._common_scale(training.table)
    backwards = effects.backwards(scaler._undirected, on_one_scale=scale is not None)
    if scale and (backwards or peaks):
        U = scaler._on_scale(*scale)._scaled(training.table)
        changed = _worth_changing(training, U, effects, backwards, peaks, settings)
        peaks = {name: top for name, top in peaks.items() if name in changed}
        backwards = [name for name in changed if name in scaler._undirected and name not in peaks]
    scaler._turn(backwards)
    scaler.peaked_ = tuple(name for name in training.criteria if name in (*scaler.peaked_, *peaks))

    if not (is_ours and scale) or form.curves is True:
        return scaler, curves
    if backwards or peaks:
        return scaler if curves else scaler._on_scale(*scale), curves
    needs_unit_range = form.terms == "product" and (scale[0] < 0 or scale[1] > 1)
    return scaler._on_scale(*scale) if needs_unit_range else None, False


def _worth_changing(
    training: Training,
    U: Floats,
    effects: Effects,
    backwards: list[Hashable],
    peaks: dict[Hashable, int],
    settings: Settings,
) -> list[Hashable]:
    """Of columns on one scale that a linear fit nominates, those that a Choquet fit is clearly better for.

    With y = max(a, b) + a little of c, and c near min(a, b), c rises. Yet its slope is steeply negative.
    """
    trends = effects.trends()
    plain = [name for name in backwards if trends[name] < 0 and name not in peaks]
    others = [[name] for name in dict.fromkeys([*peaks, *backwards]) if name not in plain]
    U = np.where(np.isnan(U), np.ma.masked_invalid(U).mean(axis=0).filled(0), U)
    least = _held_out(training, U, settings)
    changed: list[Hashable] = []
    for names in filter(None, [plain, *others]):
        trial = U.copy()
        for name in names:
            column = trial[:, training.criteria.index(name)]
            distance = np.abs(column - column[peaks[name]]) if name in peaks else column
            column[:] = 1 - distance / (distance.max() if name in peaks else 1)
        errors = _held_out(training, trial, settings)
        if errors and least and _is_clearly_lower(errors, least):
            U, least = trial, errors
            changed += names

    # Where most of a scale runs backwards, so do the columns that are too weak to show it, unless that hurts.
    evidence = effects.evidence()
    if len(set(changed) - set(peaks)) <= (evidence > effects.beyond_doubt).sum():
        return changed
    weak = evidence.index[evidence.between(-effects.beyond_doubt, MORE_THAN_A_HINT)]
    weak = [name for name in weak if name not in changed]
    if not weak:
        return changed
    errors = _held_out(training, np.where([name in weak for name in training.criteria], 1 - U, U), settings)
    return changed if errors and least and _is_clearly_lower(least, errors) else [*changed, *weak]


def _rule_for_gaps(training: Training, settings: Settings) -> str:
    """Stable gaps, unless they can't be had, or an additive model errs less on held-out rows without them."""
    if not np.isnan(training.X).any():
        return "error"
    if not settings.monotone or training.form.terms == "product" or _nearly_empty(training):
        return "average"

    def errors(rule: str) -> Errors | None:
        trial = copy(training)
        trial.form = replace(training.form, missing=rule)
        return _held_out(
            trial, Utilities(trial, monotone=True).for_the_learner(), replace(settings, max_order=1)
        )

    stable, average = errors("stable"), errors("average")
    return "average" if stable and average and stable.mean - average.mean > NEGLIGIBLE else "stable"


def _nearly_empty(training: Training) -> list[Hashable]:
    """A stable gap follows the score whatever its weight, so only the rows with a value say what that is."""
    counts = np.sum(~np.isnan(training.X), axis=0)
    too_few = (counts > 0) & (counts < min(_FEW_VALUES, _NEARLY_EMPTY * len(training.X)))
    return [training.criteria[i] for i in np.flatnonzero(too_few)]


def _held_out(training: Training, U: Floats, settings: Settings) -> Errors | None:
    """The pairs that a monotone search on these utilities gets wrong. None if the rows are too few."""
    search = Settings(
        method="search",
        monotone=True,
        max_order=settings.max_order,
        backend=settings.backend,
        seed=settings.seed,
    )
    ranking, weight = training.to_test()
    rng = np.random.default_rng(settings.seed)
    folds = TableFolds.deal(ranking, N_FOLDS, rng).with_pairs_on_both_sides()
    if len(U) < MIN_ROWS or len(folds.held_out) < 2:
        return None
    scores = np.zeros(len(U))
    for rows in folds.held_out:
        pairs = training.compare(U[~rows], ranking.take(~rows).sample(_PAIRS_TO_TRY, rng, weight[~rows]))
        (fit,) = learn(pairs, [1.0], search)
        scores[rows] = pairs.terms.scores(U[rows], fit.members, fit.masses)
    return Errors.in_order(folds, scores, weight)


def _is_clearly_lower(errors: Errors, other: Errors) -> bool:
    gain = errors.gain_over(other)
    return gain.size > max(MORE_THAN_A_HINT * gain.standard_error, NEGLIGIBLE)


def _class_order(table: ClassTable, scaler: CriteriaScaler) -> Integers:
    """The sorted classes' places, worst first. Numbers may move too, since wrappers number words."""
    effects = scaler._read(table.table, table.loss(), curves=True)
    level, weight = table.ranking.level, table.row_weight

    def in_order(order: Integers) -> Effects:
        trial = copy(effects)
        trial.loss = ClassLoss(np.argsort(order)[level], weight)
        return trial

    order = np.arange(len(table.labels))
    likeliest = np.argsort(effects.class_scores(level, weight), kind="stable")
    is_free = any(isinstance(label, str) for label in table.labels)
    if abs(np.diff(likeliest)).max() > 1:
        # The best of k! orders gains about log k! by chance. The alphabet's order has no such claim.
        needed = 0 if is_free else math.lgamma(len(order) + 1) + 1
        if in_order(order).misfit() - in_order(likeliest).misfit() > needed:
            order, is_free = likeliest, True

    # The reverse fits as well once every column is turned. Take it if it turns fewer, or suits what was said.
    evidence = in_order(order).evidence()
    votes = np.sign(evidence) * (evidence.abs() >= CLEAR)
    stated = votes.drop(scaler._undirected).drop(list(scaler.peaked_)).sum()
    lead = stated or is_free * (votes.sum() or evidence.sum())
    return order[::-1] if lead < 0 else order


def _warn_of_stated_directions(scaler: CriteriaScaler, effects: Effects) -> None:
    stated = [name for name in effects.numbers if name not in (*scaler._undirected, *scaler.peaked_)]
    names = effects.backwards(stated, on_one_scale=True)
    trends = effects.trends() if names else {}
    if names := [name for name in names if trends[name] < 0]:
        _warn(
            f"The column(s) {names} seem to run the wrong way: as you gave their direction or their order, a "
            "better value goes with a worse result. So they will count for little."
        )


def _warn(message: str) -> None:
    warnings.warn(message, CriteriaWarning, stacklevel=3)
