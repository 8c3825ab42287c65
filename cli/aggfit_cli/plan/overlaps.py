"""Columns that are nearly copies or sums of each other. No fit can tell which of them earns the credit."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from aggfit.core import Floats
from aggfit.scaling import CLEAR, Effects
from aggfit_cli.advice import Choice, Doubt, flag, some
from aggfit_cli.plan.criteria import Criterion
from aggfit_cli.settings import CommandSettings

_NEARLY = 0.1
"""The share of a column's variance that the others may leave unexplained: a variance inflation of 10."""
_NEXT_TO_NOTHING = 0.002
_SPARE_ROWS = 10
"""With fewer rows than this beyond one for each column, chance alone makes sums."""
_RIDGE = 1e-7


@dataclass(frozen=True)
class Overlap:
    """The `derived` columns nearly follow from the `parts`."""

    derived: list[str]
    parts: list[str]

    @property
    def names(self) -> list[str]:
        return [*self.derived, *self.parts]


def with_overlaps(
    criteria: list[Criterion],
    choices: list[Choice],
    effects: Effects,
    groups: pd.Series | None,
    settings: CommandSettings,
) -> tuple[list[Criterion], list[Choice]]:
    for overlap in _find_overlaps(effects.numbers, groups):
        criteria, choices = _said_once(overlap, criteria, choices, effects, settings)
    return criteria, choices


def _find_overlaps(numbers: pd.DataFrame, groups: pd.Series | None) -> list[Overlap]:
    """Rows are compared within their groups, so only what differs there counts."""
    groups = pd.Series(0, numbers.index) if groups is None else groups
    numbers = numbers.loc[:, numbers.notna().mean() >= 0.5]
    complete = numbers.notna().all(axis=1)
    if complete.sum() - groups[complete].nunique() >= numbers.shape[1] + _SPARE_ROWS:
        numbers, groups = numbers[complete], groups[complete]
    centred = (numbers - numbers.groupby(groups).transform("mean")).fillna(0)
    centred = centred.loc[:, centred.std() > _RIDGE * numbers.std()]
    rows = len(centred) - groups.nunique()
    if rows < centred.shape[1] + _SPARE_ROWS:
        return []
    correlations = centred.corr()
    overlaps: list[Overlap] = []
    while found := _closest(correlations, rows):
        correlations = correlations.drop(index=found.derived, columns=found.derived)
        linked = [other for other in overlaps if set(other.names) & set(found.names)]
        overlaps = [other for other in overlaps if other not in linked]
        derived = {name for each in (found, *linked) for name in each.derived}
        parts = {name for each in (found, *linked) for name in each.parts} - derived
        overlaps.append(
            Overlap(*([name for name in numbers if name in chosen] for chosen in (derived, parts)))
        )
    return overlaps


def _said_once(
    overlap: Overlap,
    criteria: list[Criterion],
    choices: list[Choice],
    effects: Effects,
    settings: CommandSettings,
) -> tuple[list[Criterion], list[Choice]]:
    """One doubt in place of those that the overlap causes. Directions that it hid are learned without it."""
    evidence = effects.evidence(without=overlap.derived)
    unsure = [c.name for c in criteria if c.basis == "unsure" and c.name in overlap.names]
    for name in set(unsure) & set(overlap.derived):
        evidence[name] = effects.evidence(without=[other for other in overlap.names if other != name])[name]
    hidden = {
        name: "higher" if evidence[name] > 0 else "lower" for name in unsure if abs(evidence[name]) >= CLEAR
    }
    criteria = [replace(c, direction=hidden.get(c.name, c.direction)) for c in criteria]

    caused = [c for c in choices if c.subject in unsure and c.decision.startswith("unsure")]

    are_many = len(overlap.derived) > 1
    if len(overlap.parts) == 1:
        decision = f"nearly {'copies' if are_many else 'a copy'} of {overlap.parts[0]}"
    else:
        decision = f"nearly {'copies or sums' if are_many else 'a weighted sum'} of {some(overlap.parts, 8)}"
    reason = "The rows can't say which of them earns the credit, so add up their influence. "
    if guessed := [f"{c.name} ({c.meaning})" for c in criteria if c.name in unsure]:
        reason += f"Check the directions of {some(guessed, len(guessed))}. "
    reason += f"To count each thing once: {flag('ignore', *overlap.derived)}"
    if set(overlap.derived) <= set(settings.use):
        said = Choice(some(overlap.derived), decision, reason)
    else:
        said = Doubt(
            some(overlap.derived), decision, f"{reason}. To keep all: {flag('use', *overlap.derived)}"
        )
    return criteria, [said, *(choice for choice in choices if choice not in caused)]


def _closest(correlations: pd.DataFrame, rows: int) -> Overlap | None:
    """The column that the others explain best, with the few that it takes."""
    names = correlations.columns
    if len(names) < 2:
        return None
    precision = np.linalg.inv(correlations.to_numpy() + _RIDGE * np.eye(len(names)))
    column = int(precision.diagonal().argmax())
    unexplained = rows / (rows - len(names) + 1) / precision[column, column]
    if unexplained > _NEARLY:
        return None
    pull = _with_fewest(precision, column, min(2 * unexplained + _NEXT_TO_NOTHING, _NEARLY))
    members = np.flatnonzero(pull)
    # A total stands alone on its side of the equation. Of two copies, the later one is taken for the copy.
    sides = [side for side in (members[pull[members] > 0], members[pull[members] < 0]) if len(side) == 1]
    whole = members[-1] if len(members) == 2 else sides[0][0] if sides else column
    return Overlap([names[whole]], names[members[members != whole]].tolist())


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
