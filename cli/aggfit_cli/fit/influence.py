"""Split the gap between two rows among the criteria, and from that find what counts in a table's own rows.

output/model.js does the same split in the report.
"""

from copy import copy

import numpy as np
import pandas as pd

from aggfit import ChoquetModel, StableMean
from aggfit.core import Bools, Floats, Integers, compiled
from aggfit.means import as_generator, row_weights, weighted_terms
from aggfit.scaling import quiet_about_range
from aggfit_cli.formula import Formula
from aggfit_cli.spreadsheet.criteria import Model, power_of, tiers_of

_ROUNDING = 1e-9
"""As a share of the largest utility."""


def influence(formula: Formula, X: pd.DataFrame, lessons: pd.DataFrame) -> pd.Series:
    """Each criterion's share of how the rows of X differ from the typical row of their group.

    The shares sum to 1, unless the model tells no rows apart. Only values count, so the typical row is
    empty wherever the row is.
    """
    scored = ~formula.lacking(X).any(axis=1)
    lessons = lessons[scored]
    groups = pd.factorize(lessons["group"])[0] if "group" in lessons else np.zeros(len(lessons), int)
    weight = lessons["weight"].to_numpy(float) if "weight" in lessons else np.ones(len(lessons))

    def group_means(values: Floats | Bools) -> Floats:
        totals = np.column_stack([np.bincount(groups, weight * column) for column in values.T])
        return (totals / np.bincount(groups, weight)[:, None])[groups]

    cells = utilities(formula.model, X[scored])
    present = ~np.isnan(cells)
    typical = group_means(np.nan_to_num(cells)) / np.where(present, group_means(present), np.nan)
    # What one alternative alone has, such as the wait for a bus, can only be set against other questions'.
    is_alone = (pd.DataFrame(present).groupby(groups).sum().max() == 1).to_numpy()
    typical = np.where(is_alone & present, pd.DataFrame(cells).mean(), typical)
    parts = split(formula.model, cells, typical)
    spread = np.sqrt(np.average((parts - group_means(parts)) ** 2, axis=0, weights=weight))
    spread[(spread <= _ROUNDING * np.nanmax(np.abs(cells))) | (formula.line.scale == 0)] = 0
    return pd.Series(spread / (spread.sum() or 1), X.columns)


def utilities(model: Model, X: pd.DataFrame) -> Floats:
    """What the formula sees of each cell. A gap is NaN."""
    with quiet_about_range():
        return np.asarray(model.utilities(X), dtype=float)


def split(model: Model, rows: Floats, baselines: Floats) -> Floats:
    """Each criterion's part in each row's lead over its baseline, both given as utilities.

    A row's parts sum to its lead in score, and a cell that is the same in both, or empty in both, has none.
    """
    model = _on_utilities(model)
    if isinstance(model, StableMean):
        return _split_mean(model, rows, baselines)
    first, second = (np.ascontiguousarray(model.utilities(X, filled=True)) for X in (rows, baselines))
    signs, masses = model.signs, model.coefficients
    members = signs != 0
    joint = members.sum(axis=1) > 1
    parts = (first - second) * (masses[~joint] @ members[~joint])
    for sign in (1, -1):  # max(x) = −min(−x)
        if (terms := joint & (signs == sign).any(axis=1)).any():
            parts += _split_minima(sign * first, sign * second, members[terms], sign * masses[terms])
    empty = np.isnan(rows) & np.isnan(baselines)
    if model.missing == "stable" and empty.any():
        return _without_empty_cells(parts, empty, first - second, model.shapley().to_numpy())
    return parts


def _split_minima(rows: Floats, baselines: Floats, members: Bools, masses: Floats) -> Floats:
    """Shapley values, with no list of coalitions.

    A minimum is the length of the levels that all its cells pass. Take a level that `ups` cells pass only in
    the row, and `downs` only in the baseline. Just one mix of those passes it, and in such a game the ups
    share a gain of 1 / C(ups + downs, ups) evenly, and the downs an equal loss.
    """
    low = np.minimum(rows, baselines)
    order = np.argsort(-low, axis=1)
    return _walk_down(low, np.maximum(rows, baselines), rows > baselines, order, members, masses)


@compiled()
def _walk_down(
    low: Floats, high: Floats, rises: Bools, order: Integers, members: Bools, masses: Floats
) -> Floats:
    """From the highest level that any mix passes. Below its lower value, a cell is out of the game."""
    parts = np.zeros(low.shape)
    for row in range(len(low)):
        for term in range(len(masses)):
            level = np.inf
            ups = downs = 0
            chance = 1.0
            for i in order[row]:
                if members[term, i]:
                    level = min(level, high[row, i])
                    ups += rises[row, i]
                    downs += not rises[row, i]
                    chance *= (ups if rises[row, i] else downs) / (ups + downs)
            gain = loss = 0.0
            for i in order[row]:
                if members[term, i]:
                    share = masses[term] * chance * max(level - low[row, i], 0.0)
                    level = min(level, low[row, i])
                    gain += share / max(ups, 1)
                    loss += share / max(downs, 1)
                    parts[row, i] += gain if rises[row, i] else -loss
                    chance /= (ups if rises[row, i] else downs) / (ups + downs)
                    ups -= rises[row, i]
                    downs -= not rises[row, i]
    return parts


def _without_empty_cells(parts: Floats, empty: Bools, changes: Floats, importances: Floats) -> Floats:
    """A stable gap only follows the rest of its row, so its part goes to the rest.

    They grow as a weighted sum's would. What minima leave over is shared by size, since a common factor
    would have no limit where the parts nearly cancel.
    """
    present = ~empty @ importances / importances.sum()
    kept = np.where(empty, 0, parts) / np.where(present > _ROUNDING, present, 1)[:, None]
    sizes = abs(kept) + _ROUNDING * abs(changes) * (~empty & (importances != 0))
    total = sizes.sum(axis=1, keepdims=True)
    return kept + (parts - kept).sum(axis=1, keepdims=True) * sizes / np.where(total > 0, total, 1)


def _split_mean(mean: StableMean, rows: Floats, baselines: Floats) -> Floats:
    """A mean is a weighted sum of g, in which a gap holds the score. Its parts are stretched to add up."""
    weights = row_weights(tiers_of(mean), ~(np.isnan(rows) & np.isnan(baselines)))
    scores = np.array([mean(rows), mean(baselines)])
    first, second = (
        np.where(np.isnan(X), t[:, None], X) for X, t in zip((rows, baselines), scores, strict=True)
    )
    power = power_of(mean)
    if power == 1:
        return weighted_terms(first - second, weights)
    g = as_generator(mean.generator)
    unit = scores.max(axis=0) if power > 0 else scores.min(axis=0)  # so that no power overflows
    unit[unit == 0] = 1
    own, other = (weighted_terms(g(X / unit[:, None]), weights) for X in (first, second))
    parts = own - other
    lead = scores[0] - scores[1]
    stretch = unit / (power or 1)  # the slope of g's inverse, for rows that tie
    np.divide(lead, parts.sum(axis=1), out=stretch, where=abs(lead) > _ROUNDING * unit)
    return parts * stretch[:, None]


def _on_utilities(model: Model) -> Model:
    """The same formula, for cells that have been through the scaler and the curves."""
    bare = copy(model)
    bare.scaler = bare.reading = None
    if isinstance(bare, ChoquetModel):
        bare.curves = None
    return bare
