"""Cells that are not what they seem: codes for a gap, and numbers far from the rest of their column."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from aggfit_cli.advice import Choice, flag
from aggfit_cli.plan.words import folded, no_answers

CODES = (-9999, -999, -99, -9, 99, 999, 9999, 99999)
"""Far from the rest, these stand for a gap."""
_FAR = 2
"""A value is far if it lies this many times the others' range away from them."""
_MOST_FAR_VALUES = 3
_LONGEST_SCALE = 11
"""From its lowest value to its highest: 0 to 10, with a step to spare."""
_LIKE_A_CODE = re.compile(r"-\d|[789]|-?(([6-9])\2+|9+[5-9])")
"""What surveys write beside a scale for "refused" or "not asked": -1, 8, 77, 98 and so on."""
_MISSED_CELLS = 3
"""A hole where fewer cells than this would be expected is chance, as in the tail of a count."""


def is_far(value: float, low: float, high: float) -> bool:
    """From other values that run from `low` to `high`."""
    distance = max(low - value, value - high)
    if value in (*CODES, -1) and value < 0 <= low:
        return distance > min(1, high - low) or value != -1
    return distance > _FAR * (high - low) > 0


def far_values(column: pd.Series) -> list[float]:
    """The values that stand apart from the column's others, by a hole or by their distance."""
    codes, others = _cut_off(column)
    return list(map(_plain, sorted({*codes, *others, *_outliers(column)})))


def _cut_off(column: pd.Series) -> tuple[list[float], list[float]]:
    """The whole numbers that a hole parts from a short scale: those that look like codes, and the others.

    A scale is a run of values, none more than 1 from the next, that holds most of the cells.
    """
    counts = column.value_counts().sort_index()
    runs = [run for _, run in counts.groupby(np.cumsum(np.diff(counts.index, prepend=-np.inf) > 1))]
    scale = max((run for run in runs if len(run) > 1 and run.index[-1] > 0), key=sum, default=None)
    if scale is None or np.ptp(scale.index) > _LONGEST_SCALE or counts.index[0] == -counts.index[-1]:
        return [], []  # the last is a scale such as −2, −1, 1, 2
    outside = counts.drop(scale.index)
    is_code = outside.index.map(lambda value: bool(_LIKE_A_CODE.fullmatch(f"{value:g}"))).astype(bool)
    # One code, such as "not asked", may fill any number of cells.
    if (outside.index % 1).any() or scale.sum() <= outside.sum() - max(outside[is_code], default=0):
        return [], []

    codes: list[float] = []
    others: list[float] = []
    low, high = scale.index[[0, -1]]
    for edge, side in ((low, outside.loc[:low][::-1]), (high, outside.loc[high:])):
        if side.empty:
            continue
        density = (scale[abs(scale.index - edge) < 1].sum() + side.iloc[0]) / 2
        is_hole = density * (abs(side.index[0] - edge) - 1) >= _MISSED_CELLS or side.index[0] < 0 <= low
        if is_hole and 0 <= low <= 2 and side.index.isin(outside.index[is_code]).all():
            codes += side.index.tolist()
        elif is_hole and len(scale) > 2:
            others += side.index.tolist()
    return codes, others


def _outliers(column: pd.Series) -> list[float]:
    """The few values, if any, that are far from all the others."""
    values = np.unique(column.dropna()).tolist()
    most = min(max(_MOST_FAR_VALUES, len(values) // 50), len(values) // 3)
    for count in range(most, 0, -1):
        for n_low in range(count + 1):
            end = len(values) - count + n_low
            outside = values[:n_low] + values[end:]
            if all(is_far(value, values[n_low], values[end - 1]) for value in outside):
                are_codes = set(outside) <= set(CODES)
                if are_codes or (end - n_low > 2 and column.isin(outside).sum() < column.count() / 4):
                    return outside
    return []


def without(column: pd.Series, codes: Iterable[object]) -> pd.Series:
    """With gaps for these values. Words that are then all whole numbers become numbers."""
    wanted = set(map(folded, codes))
    coded = column.isin([value for value in column.dropna().unique() if folded(value) in wanted])
    rest = column.mask(coded)
    if coded.any() and not is_numeric_dtype(rest) and rest.dropna().astype(str).str.fullmatch(r"-?\d+").all():
        return pd.to_numeric(rest)
    return rest


def likely_codes(column: pd.Series, *, is_target: bool = False) -> list:
    """The values that look like gaps. One wild target would spoil every prediction, so it is among them."""
    if not is_numeric_dtype(column):
        return no_answers(column)
    far = [value for value in _outliers(column) if is_target or value in CODES]
    return list(map(_plain, sorted({*far, *_cut_off(column)[0]})))


def keeping_codes(choice: Choice, codes: Sequence[object]) -> Choice:
    """Using a column ends the search for its codes. So that advice names those that were found."""
    if not codes or " is read as a gap" in choice.decision:
        return choice
    to_use = flag("use", choice.subject)
    both = f"{flag('gap_codes', *codes, column=choice.subject)} {to_use}"
    return replace(choice, reason=choice.reason.replace(to_use, both))


def _plain(value: float) -> float:
    return int(value) if value % 1 == 0 else value
