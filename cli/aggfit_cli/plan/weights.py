"""How much each row counts: the number of people who gave it, or a survey's weight."""

import re

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from aggfit_cli.plan.roles import is_a_unit
from aggfit_cli.plan.target import is_whole, spaced

_NAME = re.compile(
    r"^wg?t|(weights?|wg?h?t|gewicht)(?![a-z])|^(n|w|pw|freq|frequency|counts?|cases|tally)$"
    r"|^((n|no|num|number)\W*(of)?[\W_]*)?(respondents|responses|answers|obs|observations|voters|votes)$"
)
_MEAN_OF_ONE = 0.005
"""Survey weights are scaled to a mean of 1, but for rounding."""
_CELLS_PER_PROFILE = 1.8
_FEWEST_PROFILES = 6
_SMALL_COUNT = 10
"""Counts of people have some cell as small as this. Weights that scale up to a population have none."""


def read_weights(column: pd.Series) -> pd.Series:
    for row, cell in column[column.notna() & ~(pd.to_numeric(column, errors="coerce") >= 0)].items():
        raise ValueError(f"The weight {column.name!r} is {cell!r} in row {row}. Give numbers, 0 or more.")
    return column.astype(float)


def row_weights(lessons: pd.DataFrame) -> pd.Series | None:
    """With a mean of about 1. A pair counts for the product of its rows', so a question's gets a root."""
    if "weight" not in lessons:
        return None
    weights = lessons["weight"] / lessons["weight"].mean()
    if "group" in lessons:
        return weights / np.sqrt(weights.groupby(lessons["group"]).transform("mean"))
    return weights


def looks_like_weights(column: pd.Series, others: pd.DataFrame, target: pd.Series) -> bool:
    """By its name or its mean, or because the `others` list each profile once for each answer."""
    values = column.dropna()
    if not is_numeric_dtype(values) or values.nunique() < 2 or values.min() < 0:
        return False
    if _NAME.search(spaced(str(column.name))):
        return True
    if not is_whole(values):
        return values.min() > 0 and abs(values.mean() - 1) < _MEAN_OF_ONE
    if others.columns.empty or others.assign(**{str(column.name): target}).duplicated().any():
        return False
    profiles = len(others.drop_duplicates())
    is_crossed = _FEWEST_PROFILES <= profiles <= len(others) / _CELLS_PER_PROFILE
    is_crossed &= values.min() <= _SMALL_COUNT
    return is_crossed and target.nunique() < min(values.nunique(), profiles)


def answers_per_row(X: pd.DataFrame, lessons: pd.DataFrame) -> float:
    """Less than 1 where rows are copies or measure one unit again, and more where each counts people."""
    if "respondent" in lessons and is_a_unit(lessons["respondent"], X.select_dtypes("number")):
        return lessons["respondent"].nunique() / len(lessons)
    if "weight" in lessons and is_whole(lessons["weight"]) and lessons["weight"].min() <= _SMALL_COUNT:
        return float(lessons["weight"].mean())
    if "profile" in lessons:  # by the median, since on short scales a few rows are equal by chance
        rows = pd.concat([X, lessons[["profile", "target"]]], axis=1, ignore_index=True)
        return float(1 / rows.value_counts(dropna=False).median())
    return 1.0
