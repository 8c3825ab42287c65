"""Columns that are nearly copies or sums of each other. No fit can tell which of them earns the credit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from aggfit.core import Floats
from aggfit.scaling import CLEAR, Effects
from aggfit_cli.advice import Choice, Doubt, flag, some
from aggfit_cli.plan.criteria import Criterion

Names = Sequence[str]

_NEARLY = 0.1
"""The share of a column's variance that the others may leave unexplained: a variance inflation of 10."""
_NEXT_TO_NOTHING = 0.002
_SPARE_ROWS = 10
"""With fewer rows than this beyond one for each column, chance alone makes sums."""
_RIDGE = 1e-7


def with_overlaps(
    criteria: list[Criterion], choices: list[Choice], effects: Effects, groups: pd.Series | None, kept: Names
) -> tuple[list[Criterion], list[Choice]]:
    """One doubt in place of those that overlaps cause. Directions that they hid are learned without them."""
    derived, parts = _find_overlaps(effects.numbers, groups)
    if not derived:
        return criteria, choices
    evidence = effects.evidence(without=derived)
    unsure = [c.name for c in criteria if c.basis == "unsure" and c.name in (*derived, *parts)]
    for name in set(unsure) & set(derived):
        evidence[name] = effects.evidence(without=list({*derived, *parts} - {name}))[name]
    hidden = {n: "higher" if evidence[n] > 0 else "lower" for n in unsure if abs(evidence[n]) >= CLEAR}
    criteria = [replace(c, direction=hidden.get(c.name, c.direction)) for c in criteria]

    kind = "copies or sums" if len(derived) > 1 else "a weighted sum" if len(parts) > 1 else "a copy"
    reason = "The rows can't say which of them earns the credit, so add up their influence. "
    if guessed := [f"{c.name} ({c.meaning})" for c in criteria if c.name in unsure]:
        reason += f"Check the directions of {some(guessed, len(guessed))}. "
    reason += f"To count each thing once: {flag('ignore', *derived)}. To keep all: {flag('use', *derived)}"
    remark = Choice if set(derived) <= set(kept) else Doubt
    others = [c for c in choices if not (c.subject in unsure and c.decision.startswith("unsure"))]
    return criteria, [remark(some(derived), f"nearly {kind} of {some(parts, 8)}", reason), *others]


def _find_overlaps(numbers: pd.DataFrame, groups: pd.Series | None) -> tuple[Names, Names]:
    """The columns that nearly follow from others, and those others. Only what differs in a group counts."""
    groups = pd.Series(0, numbers.index) if groups is None else groups
    numbers = numbers.loc[:, numbers.notna().mean() >= 0.5]
    complete = numbers.notna().all(axis=1)
    if complete.sum() - groups[complete].nunique() >= numbers.shape[1] + _SPARE_ROWS:
        numbers, groups = numbers[complete], groups[complete]
    centred = (numbers - numbers.groupby(groups).transform("mean")).fillna(0)
    centred = centred.loc[:, centred.std() > _RIDGE * numbers.std()]
    rows = len(centred) - groups.nunique()
    if rows < centred.shape[1] + _SPARE_ROWS:
        return [], []
    correlations = centred.corr()
    involved = set()
    while found := _closest(correlations, rows):
        correlations = correlations.drop(index=found[0], columns=found[0])
        involved |= set(found)
    names = [name for name in numbers if name in involved]
    return [n for n in names if n not in correlations], [n for n in names if n in correlations]


def _closest(correlations: pd.DataFrame, rows: int) -> Names:
    """The column that the others explain best, and then the few that it takes."""
    names = correlations.columns
    if len(names) < 2:
        return []
    precision = np.linalg.inv(correlations.to_numpy() + _RIDGE * np.eye(len(names)))
    column = int(precision.diagonal().argmax())
    unexplained = rows / (rows - len(names) + 1) / precision[column, column]
    if unexplained > _NEARLY:
        return []
    pull = _with_fewest(precision, column, min(2 * unexplained + _NEXT_TO_NOTHING, _NEARLY))
    members = np.flatnonzero(pull)
    # A total stands alone on its side of the equation. Of two copies, the later one is taken for the copy.
    sides = [side for side in (members[pull[members] > 0], members[pull[members] < 0]) if len(side) == 1]
    whole = members[-1] if len(members) == 2 else sides[0][0] if sides else column
    return [names[whole], *names[members[members != whole]]]


def _with_fewest(precision: Floats, column: int, limit: float) -> Floats:
    """A column's row of the precision matrix, less the others that it can do without. Those hold 0."""
    others = [place for place in range(len(precision)) if place != column]
    while len(others) > 1:
        losses = precision[column, others] ** 2 / precision.diagonal()[others]
        if (precision[column, column] - losses.min()) * limit < 1:
            break
        least = others.pop(int(losses.argmin()))
        precision = precision - np.outer(precision[least], precision[least]) / precision[least, least]
    return precision[column] * np.isin(np.arange(len(precision)), [column, *others])
