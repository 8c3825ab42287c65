"""Put the criteria on one scale, each running from worst to best, and change no more than that takes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from aggfit import CriteriaScaler
from aggfit.choquet.diagnostics import slopes
from analysis.own_data.options import Options
from analysis.own_data.roles import Choice, places, rank_correlation
from analysis.own_data.words import natural_order

_USUAL_TOPS = (1, 5, 7, 10, 20, 100)


@dataclass(frozen=True)
class Scaling:
    scaler: CriteriaScaler | None
    shared: tuple[float, float] | None
    """The scale that all criteria came on, if there is one."""
    choices: list[Choice]


def choose_scaling(X: pd.DataFrame, y: pd.Series, options: Options) -> Scaling:
    """`y` is higher for better rows."""
    levels = {name: _levels(X[name], y, options) for name in X if _has_words(X[name], options)}
    numbers = X.drop(columns=list(levels))
    bounds = {name: ends for name, ends in options.bounds.items() if name in X}
    sharing, shared = _sharing(numbers.drop(columns=list(bounds)), options.scale)
    backwards = _backwards(X.assign(**{name: places(X[name], levels[name]) for name in levels}), y)

    choices, lower = [], [name for name in numbers if name in options.lower_is_better]
    for name in levels:
        reason = "You gave its levels."
        if name not in options.levels:
            levels[name], reason = _directed(X[name], levels[name], name in backwards, options)
        choices.append(Choice(name, f"worst first: {', '.join(map(str, levels[name]))}", reason))
    choices += [Choice(name, "lower is better", "You said so.") for name in lower]
    guess = not lower and options.scale != "none"
    for name in backwards:
        if name in numbers and name not in (*lower, *options.higher_is_better):
            reason = "Better rows have clearly lower values."
            if guess and name not in sharing:
                lower.append(name)
                choices.append(
                    Choice(name, "lower is better", f"{reason} If that is wrong, name it in HIGHER.")
                )
            else:
                choices.append(Choice(name, "higher is better, doubtfully", f"{reason} Consider LOWER."))

    choices += [
        Choice(name, f"scaled from {ends} to [0, 1]", "You gave its bounds.") for name, ends in bounds.items()
    ]
    if sharing:
        as_they_are = len(sharing) == X.shape[1] and not lower
        span = f"{shared[0]:g} to {shared[1]:g}"
        reason = f"They share a scale, {span}, so stretching each would distort the weights."
        decision = "left as they are" if as_they_are else "scaled together to [0, 1]"
        reason = (
            "You said so."
            if options.scale == "none"
            else f"{reason} If their units differ, set SCALE=minmax."
        )
        choices.append(Choice(_listed(sharing, X), decision, reason))
        if as_they_are:
            return Scaling(None, shared, choices)
    if rest := [name for name in numbers if name not in (*sharing, *bounds)]:
        reason = "Their ranges differ. If they share a scale all the same, set SCALE=none."
        reason = "You said so." if options.scale == "minmax" else reason
        choices.append(Choice(_listed(rest, X), "each scaled from its own range to [0, 1]", reason))
    scaler = CriteriaScaler(lower, levels or None, bounds | dict.fromkeys(sharing, shared) or None)
    return Scaling(scaler, shared if len(sharing) == X.shape[1] else None, choices)


def _has_words(column: pd.Series, options: Options) -> bool:
    return column.name in options.levels or not is_numeric_dtype(column)


def _levels(column: pd.Series, y: pd.Series, options: Options) -> list[str]:
    if column.name in options.levels:
        return options.levels[column.name]
    by_target = y.groupby(column).mean().sort_values(kind="stable").index.tolist()
    return natural_order(by_target) or by_target


def _directed(
    column: pd.Series, words: list[str], backwards: bool, options: Options
) -> tuple[list[str], str]:
    if not natural_order(words):
        return words, (
            "These words have no known order, so they follow their rows' mean target, which flatters the "
            "held-out figures a little. Give LEVELS, or IGNORE the column."
        )
    if column.name in (*options.lower_is_better, *options.higher_is_better):
        return words[:: -1 if column.name in options.lower_is_better else 1], "You gave its direction."
    reason = "The order is the words' own, and the direction is the data's. If it is wrong, give LEVELS."
    return words[:: -1 if backwards else 1], reason


def _sharing(numbers: pd.DataFrame, scale: str) -> tuple[list[str], tuple[float, float]]:
    """The columns that came on one scale, if most did, and that scale."""
    low, high = numbers.min(), numbers.max()
    pooled = (float(low.min()), float(high.max()))
    if scale == "minmax" or numbers.empty:
        return [], pooled
    for top in _USUAL_TOPS:
        on_it = (low >= 0) & (high <= top) & ((high > 0.4 * top) | (top == 1))
        if on_it.all() or (scale == "auto" and top in (1, 100) and on_it.sum() >= max(3, 0.75 * len(on_it))):
            return numbers.columns[on_it].tolist(), (0.0, float(top))
    alike = ((high - low) >= 0.7 * (pooled[1] - pooled[0])).all()
    return numbers.columns.tolist() if alike or scale == "none" else [], pooled


def _backwards(numbers: pd.DataFrame, y: pd.Series) -> list[str]:
    """The columns that clearly fall as y rises, by their least-squares slope or by their rank correlation.

    Where columns overlap either sign can mislead, so one counts only if the other does not contradict it,
    unless the correlation is strong.
    """
    numbers = numbers[y.notna()]
    y = y.dropna()
    standard = ((numbers - numbers.mean()) / numbers.std()).fillna(0).to_numpy(float)
    centred = ((y - y.mean()) / y.std()).to_numpy()
    noise = 2 / np.sqrt(len(y))
    backwards = []
    for name, slope, error in zip(numbers, *slopes(standard, centred), strict=True):
        correlation = rank_correlation(numbers[name], y)
        clear_slope = slope < -max(2 * error, 0.01)
        clear_fall = correlation < -noise and (slope < 2 * error or correlation < -0.5)
        if (clear_slope and correlation < noise) or clear_fall:
            backwards.append(name)
    return backwards


def _listed(names: list[str], X: pd.DataFrame) -> str:
    return f"all {len(names)} criteria" if len(names) == X.shape[1] > 1 else ", ".join(names)
