"""Each criterion's direction and ends. What isn't said is learned, and an unclear direction is a doubt."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from aggfit import CriteriaScaler
from aggfit.scaling import CLEAR, MORE_THAN_A_HINT, Effects, sharing, spelling
from aggfit_cli.advice import Choice, Doubt, flag, some
from aggfit_cli.plan.target import places
from aggfit_cli.plan.words import known_order, respelled
from aggfit_cli.settings import CommandSettings

SETTING_OF = {
    "higher": "higher_is_better",
    "lower": "lower_is_better",
    "peaked": "peaked",
    "unordered": "unordered",
}
MEANING_OF = {
    "higher": "higher is better",
    "lower": "lower is better",
    "peaked": "best in the middle",
    "unordered": "no order",
}


@dataclass(frozen=True, kw_only=True)
class Criterion:
    name: str
    direction: str = "higher"
    basis: str = "unsure"
    """Of the direction: "given", "clear" or "unsure". Words with no known order have "learned" values."""
    words: list[str] | None = None
    """From least to most, if they have an order."""
    ends: tuple[float, float] | None = None
    """The lowest and highest number that counts."""
    shared: tuple[float, float] | None = None
    """The scale that it has in common with others, if any."""

    @property
    def worst_first(self) -> list[str]:
        assert self.words is not None
        return self.words[::-1] if self.direction == "lower" else self.words

    @property
    def meaning(self) -> str:
        if self.words and self.direction in ("higher", "lower"):
            return " < ".join(self.worst_first)
        return MEANING_OF[self.direction]


def as_described(column: pd.Series, learned: pd.Series, settings: CommandSettings) -> Criterion:
    """From the settings and the column alone. Its ends are those of the `learned` rows."""
    name = str(column.name)
    stated = next((way for way, key in SETTING_OF.items() if name in getattr(settings, key)), None)
    criterion = Criterion(name=name, direction=stated or "higher", basis="given" if stated else "unsure")
    if name in settings.levels:
        levels = list(map(spelling, settings.levels[name]))
        falls = [word for word in known_order(levels) or () if word in levels] == levels[::-1]
        if falls and stated != "peaked":
            return replace(criterion, direction="lower", basis="given", words=levels[::-1])
        return replace(criterion, basis="given", words=levels)
    if is_numeric_dtype(column) and stated != "unordered":
        seen = (float(column[learned].min()), float(column[learned].max()))
        return replace(criterion, ends=stated_ends(name, settings) or seen)

    if name in settings.bounds:
        raise ValueError(f"Column {name!r} holds words, so it has no bounds. Take it out of them.")
    words = respelled(column).dropna().unique().tolist()
    are_codes = all(map(str.isdecimal, words))
    order = None if stated == "unordered" or (are_codes and not stated) else known_order(words)
    if order:
        return replace(criterion, words=order)
    if stated not in (None, "unordered"):
        raise ValueError(
            f"Column {name!r} holds words whose order is not known. Instead of a direction, list them, "
            f"worst first, as in {flag('levels', *words[:20], column=name)}"
        )
    basis = "given" if stated else "learned"
    return replace(criterion, direction="unordered", basis=basis, words=sorted(words))


def stated_ends(name: str, settings: CommandSettings) -> tuple[float, float] | None:
    if name not in settings.bounds:
        return None
    ends = pd.to_numeric(pd.Series(settings.bounds[name], dtype=object), errors="coerce").astype(float)
    if len(ends) != 2 or not -np.inf < ends[0] < ends[1] < np.inf:
        raise ValueError(f"The bounds of {name!r} must be two numbers, low < high: {settings.bounds[name]}.")
    return float(ends[0]), float(ends[1])


def as_numbers(X: pd.DataFrame, criteria: list[Criterion]) -> pd.DataFrame:
    """The criteria that have an order, with each word as its place."""
    ordered = [criterion for criterion in criteria if criterion.direction != "unordered"]
    columns = {c.name: places(X[c.name], c.words) if c.words else X[c.name].astype(float) for c in ordered}
    return pd.DataFrame(columns, X.index)


def with_shared_scale(
    criteria: list[Criterion], settings: CommandSettings
) -> tuple[list[Criterion], list[Choice]]:
    """Stretching each of several ratings to its own range would distort their weights."""
    free = {c.name: c.ends for c in criteria if c.ends and c.name not in settings.bounds}
    if settings.same_scale is not None:
        free = {name: ends for name, ends in free.items() if name in settings.same_scale}
    if len(free) < 2 or settings.scale == "minmax":
        return criteria, []
    stated = settings.scale == "none" or settings.same_scale is not None
    names, scale = sharing(pd.DataFrame(free, ["low", "high"]).T, stated)
    if not names:
        return criteria, []
    reason = "You said so." if stated else f"If their units differ: {flag('same_scale', '')}"
    choice = Choice(some(names), f"on one scale, {scale[0]:g} to {scale[1]:g}", reason)
    return [replace(c, shared=scale) if c.name in names else c for c in criteria], [choice]


def with_directions(
    criteria: list[Criterion], effects: Effects, settings: CommandSettings
) -> tuple[list[Criterion], list[Choice]]:
    can_peak = not settings.names_a_model and settings.model in (None, "curves", "interactions")
    evidence = effects.evidence()
    peaks = effects.peaks()
    directed = []
    choices: list[Choice] = []
    for criterion in criteria:
        name = criterion.name
        slope = evidence.get(name, 0.0)
        if criterion.basis == "unsure" and name in peaks and can_peak:
            criterion = replace(criterion, direction="peaked", basis="clear")
            other = f"{flag('higher_is_better', name)} or {flag('lower_is_better', name)}"
            reason = f"The target clearly rises with it, and then falls. If that can't be: {other}"
            choices.append(Choice(name, criterion.meaning, reason))
        elif criterion.basis == "unsure":
            is_clear = abs(slope) >= CLEAR and name not in peaks
            # Ratings on one scale nearly always run the same way, so a mere hint doesn't turn one.
            falls = slope < (-MORE_THAN_A_HINT if criterion.shared else 0)
            basis = "clear" if is_clear else "unsure"
            criterion = replace(criterion, direction="lower" if falls else "higher", basis=basis)
            choices.append(_learned_direction(criterion))
        else:
            choices.append(_described_direction(criterion, slope, settings))
        directed.append(criterion)
    return directed, choices


def scaler_for(criteria: list[Criterion], *, curves: bool) -> CriteriaScaler:
    """A curve has a scale of its own, so it needs no shared one. Only a curve can have a peak."""

    def named(test: Callable[[Criterion], object]) -> list[str]:
        return [criterion.name for criterion in criteria if test(criterion)]

    return CriteriaScaler(
        lower_is_better=named(lambda c: c.direction == "lower" and not c.words),
        levels={c.name: c.worst_first for c in criteria if c.words} or None,
        bounds={c.name: c.ends if curves else c.shared or c.ends for c in criteria if c.ends} or None,
        unordered=named(lambda c: c.direction == "unordered"),
        peaked=named(lambda c: c.direction == "peaked" and curves),
    )


def _learned_direction(criterion: Criterion) -> Choice:
    name = criterion.name
    turned = flag("higher_is_better" if criterion.direction == "lower" else "lower_is_better", name)
    if criterion.basis == "clear":
        return Choice(name, criterion.meaning, f"That is clear with the others held. If not: {turned}")
    kept = flag(SETTING_OF[criterion.direction], name)
    reason = f"The rows show no clear direction. Say {kept} or {turned}, or if it has no order, "
    return Doubt(name, f"unsure, taken as {criterion.meaning}", reason + flag("unordered", name))


def _described_direction(criterion: Criterion, slope: float, settings: CommandSettings) -> Choice:
    name = criterion.name
    if criterion.basis == "learned":
        levels = flag("levels", "worst", "...", "best", column=name)
        return Choice(name, criterion.meaning, f"Each word's value is learned. If they have one: {levels}")
    against = {"higher": -slope, "lower": slope}.get(criterion.direction, 0)
    if against < CLEAR:
        return Choice(name, criterion.meaning, "You said so.")
    if name in settings.levels:
        turned = flag("levels", *criterion.worst_first[::-1], column=name)
    else:
        other = "higher" if criterion.direction == "lower" else "lower"
        turned = f"{flag(SETTING_OF[other], name)} in place of {flag(SETTING_OF[criterion.direction], name)}"
    reason = f"You said so, but the rows clearly show the opposite, so it will count for little. Try {turned}"
    return Doubt(name, criterion.meaning, reason)
