"""The guesses that the rows can settle: a code or a value, a year that counts or not, labels or amounts.

Both readings get a quick linear model, which predicts each row from the others. A clear winner is taken, and
otherwise the likelier reading stays.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy.optimize import isotonic_regression

from aggfit.core import Floats, weight_vector
from aggfit.scaling import is_squeezed, spelling
from aggfit_cli.advice import Choice, flag, in_rows, some
from aggfit_cli.plan import cells
from aggfit_cli.plan.roles import is_described, most_labels
from aggfit_cli.plan.target import Target, is_whole
from aggfit_cli.plan.weights import answers_per_row, row_weights
from aggfit_cli.plan.words import respelled
from aggfit_cli.settings import CommandSettings

_CLEAR_GAIN = 6.0
"""In log-likelihood of held-out rows. An idle column gains this much less than once in a thousand times."""
_WORTH_IT = 0.98
"""However many the rows, a winner leaves at most this share of the squared error."""
_OFF_THE_CURVE = 0.1
"""Of the variance in what labels are worth, at least this share is off every curve with one peak or none."""
_RIDGE = 0.01
_WON = "Held-out rows clearly favour that."
_STAYS = "That is likelier, and held-out rows don't favour the other reading."


class LinearTest:
    """Least squares on the target, or on its ranks if only the order counts, within each group."""

    def __init__(self, lessons: pd.DataFrame, target: Target) -> None:
        self.lessons = lessons
        self._groups = pd.factorize(lessons.get("group", np.zeros(len(lessons))))[0]
        self._root = np.sqrt(weight_vector(row_weights(lessons), len(lessons)))
        y = lessons["target"].groupby(self._groups).rank() if target.kind == "rank" else lessons["target"]
        self._y = self._centred(target.sign * y.to_numpy(float)[:, None])[:, 0]

    def misses(self, columns: Sequence[pd.Series]) -> Floats:
        """Each row's residual, when it is left out of the fit."""
        X = self._centred(np.hstack([np.zeros((len(self._y), 1)), *map(self._features, columns)]))
        pulls = np.linalg.solve(X.T @ X + _RIDGE * np.eye(X.shape[1]), X.T)
        leverage = np.einsum("ij,ji->i", X, pulls)
        return (self._y - X @ (pulls @ self._y)) / np.maximum(1 - leverage, 1e-9)

    def prefers(self, table: pd.DataFrame, name: str, other: pd.Series) -> bool:
        """Whether the `other` reading of a column is clearly better than the table's, which may lack it."""
        rest = _others(table, name)
        own = [table[name]] if name in table else []
        return self._is_clear(self._error([*rest, *own]), self._error([*rest, other]), table)

    def turns(self, table: pd.DataFrame, values: pd.Series, gaps: pd.Series, likely_gaps: bool) -> bool:
        """Whether the less likely of the two is clearly better. Far values may count as the nearest end."""
        rest = _others(table, str(values.name))
        gaps = _pulled_in(gaps)
        readings = gaps.fillna(values), values.clip(gaps.min(), gaps.max()), gaps
        *as_values, as_gaps = (self._error([*rest, reading]) for reading in readings)
        if likely_gaps:  # a code may well go with an end, so only its own size speaks for it
            return self._is_clear(as_gaps, as_values[0], table)
        return self._is_clear(min(as_values), as_gaps, table)

    def has_a_pattern(self, misses: Floats, column: pd.Series, table: pd.DataFrame) -> bool:
        """Whether these misses go with the column's values. It spares most columns the full test."""
        left = misses - pd.Series(misses).groupby(self.of(column), dropna=False).transform("mean").to_numpy()
        return self._is_clear(np.sum(misses**2), np.sum(left**2), table)

    def of(self, column: pd.Series) -> pd.Series:
        return column.loc[self.lessons["row"]].reset_index(drop=True)

    def _error(self, columns: Sequence[pd.Series]) -> float:
        return float(np.sum(self.misses(columns) ** 2))

    def _is_clear(self, before: float, after: float, table: pd.DataFrame) -> bool:
        rounding = 1e-6 * float(self._y @ self._y)
        ratio = (after + rounding) / (before + rounding)
        if ratio >= _WORTH_IT:
            return False
        X = table.loc[self.lessons["row"]].set_axis(self.lessons.index)
        answers = (len(X) - self._groups.max() - 1) * min(answers_per_row(X, self.lessons), 1)
        return bool(-answers / 2 * np.log(ratio) > _CLEAR_GAIN)

    def _features(self, column: pd.Series) -> Floats:
        column = self.of(column)
        if not is_numeric_dtype(column):
            return pd.get_dummies(respelled(column)).to_numpy(float)
        column = column.astype(float)
        return ((column - column.mean()) / column.std()).fillna(0).to_numpy()[:, None]

    def _centred(self, X: Floats) -> Floats:
        return (X - pd.DataFrame(X).groupby(self._groups).transform("mean").to_numpy()) * self._root[:, None]


def settled(
    columns: pd.DataFrame, maybe: dict[str, Choice], test: LinearTest, settings: CommandSettings
) -> tuple[pd.DataFrame, CommandSettings, list[Choice]]:
    """The criteria as the rows favour them, and the settings with their codes for a gap.

    A column that is `maybe` a criterion is left out, for that reason, unless it wins its place.
    """
    stated = (*settings.use, *settings.levels, *settings.unordered, *settings.gap_codes)
    likely = {name: cells.likely_codes(columns[name]) for name in columns if name not in stated}
    codes = likely | dict(settings.gap_codes)
    cleaned = pd.DataFrame({name: cells.without(columns[name], codes.get(name, ())) for name in columns})
    table = cleaned.drop(columns=list(maybe))
    choices = [
        Choice(name, f"{some(own) or 'nothing'} is read as a gap", "You said so.")
        for name, own in settings.gap_codes.items()
        if name in table
    ]
    for name, why in maybe.items():
        reading = cleaned[name] if "year" in why.reason else _as_labels(cleaned[name])
        if test.prefers(table, name, reading):
            table[name] = reading
            why = Choice(name, "a criterion", f"{_WON} If it is none: {flag('ignore', name)}")
        choices.append(why)

    found: dict[str, Sequence] = {n: likely[n] for n in maybe if n not in table and likely.get(n)}
    misses = test.misses(_others(table, None))
    for name in [name for name in table if name in likely]:
        column = table[name]
        is_short = is_numeric_dtype(column) and column.nunique() <= most_labels(len(misses))
        has_a_pattern = is_short and test.has_a_pattern(misses, column, table)
        for suspect, is_likely in ((likely[name], True), (_possible_codes(column, has_a_pattern), False)):
            if not suspect:
                continue
            values = columns[name] if is_likely else table[name]
            gaps = cells.without(values, suspect)
            wins = is_numeric_dtype(values) and test.turns(table, values, gaps, is_likely)
            are_gaps, earlier = is_likely != wins, found.get(name, ())
            table[name] = gaps if are_gaps else values
            choices.append(_about_codes(values, suspect, earlier, are_gaps, _WON if wins else _STAYS))
            if is_likely or wins:
                found[name] = [*earlier, *(suspect if are_gaps else ())]
        if has_a_pattern and not is_described(name, settings) and _are_labels(table, name, test):
            table[name] = _as_labels(table[name])
            choices.append(Choice(name, "its numbers are labels", f"{_WON} If not: {flag('use', name)}"))
    in_order = [name for name in columns if name in table]
    return table[in_order], replace(settings, gap_codes={**settings.gap_codes, **found}), choices


def _possible_codes(column: pd.Series, has_a_pattern: bool) -> list:
    """Far values, or the 0 or the 6 that a survey puts beside its scale. They are likelier to be real."""
    if not is_numeric_dtype(column):
        return []
    far = cells.far_values(column)
    if far and not is_squeezed(column.mask(column.isin(far)).to_numpy(float)):
        return far
    values = set(column.dropna())
    if not has_a_pattern or not values <= set(range(11)) or len(values) < 5:
        return []
    return [0] if 0 in values else [6] * (max(values) == 6)


def _about_codes(column: pd.Series, codes: list, earlier: Sequence, are_gaps: bool, why: str) -> Choice:
    name = str(column.name)
    where = in_rows(column.index[column.notna() & cells.without(column, codes).isna()])
    reading = "a gap" if are_gaps else "a value"
    other = flag("use", name) if are_gaps else flag("gap_codes", *earlier, *codes, column=name)
    return Choice(name, f"{some(codes, 12)} is read as {reading}, in {where}", f"{why} If not: {other}")


def _are_labels(table: pd.DataFrame, name: str, test: LinearTest) -> bool:
    """Whether a value for each number clearly beats the nearest curve that only rises, falls or peaks."""
    column = table[name]
    if not is_numeric_dtype(column) or not is_whole(column.dropna()) or column.nunique() < 3:
        return False
    misses = test.misses(_others(table, name))
    by_value = pd.Series(misses).groupby(test.of(column)).agg(["mean", "size"])
    worth, size = by_value.to_numpy().T

    def peaked(top: int) -> Floats:
        sides = (slice(top), True), (slice(top, None), False)
        fits = (isotonic_regression(worth[side], weights=size[side], increasing=up) for side, up in sides)
        return np.concatenate([fit.x for fit in fits])

    curves = [peaked(top) for top in range(len(worth) + 1)]
    curve = min(curves, key=lambda curve: size @ (curve - worth) ** 2)
    if size @ (worth - curve) ** 2 < _OFF_THE_CURVE * size @ (worth - size @ worth / size.sum()) ** 2:
        return False
    amounts = table.assign(**{name: column.map(pd.Series(curve, by_value.index))})
    return test.prefers(amounts, name, _as_labels(column))


def _others(table: pd.DataFrame, name: str | None) -> list[pd.Series]:
    return [_pulled_in(column) for label, column in table.items() if label != name]


def _pulled_in(column: pd.Series) -> pd.Series:
    """One wild cell that is not on trial would decide every test."""
    if not is_numeric_dtype(column):
        return column
    low, high = column.astype(float).quantile([0.05, 0.95])
    return column.astype(float).clip(2 * low - high, 2 * high - low) if low < high else column


def _as_labels(column: pd.Series) -> pd.Series:
    return column.map(spelling, na_action="ignore").astype(object)
