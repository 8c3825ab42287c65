"""A row for each question, turned into the usual layout: a row for each alternative, in groups."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from aggfit.scaling import sorted_words
from aggfit_cli.plan.words import folded

_SPELLINGS = (
    r"(?P<criterion>.*?\D)[ ._-]*(?P<label>\d+)",
    r"(?P<criterion>.+?)[ ._(-]+(?P<label>[^\W_]+)\)?",
    r"(?P<criterion>.*[a-z])(?P<label>[A-Z])",
    r"(?P<label>[^\W_]+)[ ._:-]+(?P<criterion>.+)",
    r"(?P<label>[^\W\d_]+[ _]\w)[ ._:-]+(?P<criterion>.+)",
)
"""Such as price1, price_car, priceA, car_price and "Option A: price"."""


def free_name(name: str, taken: Iterable[str]) -> str:
    """A name for a new column that replaces none of the user's."""
    taken = set(taken)
    while name in taken:
        name += "_new"
    return name


@dataclass(frozen=True)
class Questions:
    """A table with one row for each question, whose columns describe each alternative in turn."""

    parts: dict[str, tuple[str, str]]
    """For each such column, its criterion and its alternative's label."""

    @classmethod
    def candidates(cls, columns: Iterable[str], known: Iterable[object] = ()) -> list[Self]:
        """The readings of these names in which two criteria or more recur for two alternatives or more.

        An alternative whose name is `known`, such as a bicycle, then has all its columns, however few.
        """
        named = {label for label in map(folded, known) if len(label) > 1 and not label.isdecimal()}
        found = []
        for spelling in _SPELLINGS:
            matches = {name: match for name in columns if (match := re.fullmatch(spelling, name))}
            first_spelling: dict[str, str] = {}
            parts = every = {
                name: (first_spelling.setdefault(folded(m["criterion"]), m["criterion"]), folded(m["label"]))
                for name, m in matches.items()
            }
            for side in (0, 1):
                counts = Counter(part[side] for part in parts.values())
                parts = {name: part for name, part in parts.items() if counts[part[side]] > 1}
            if parts and len(set(parts.values())) == len(parts):
                found.append(
                    cls({name: part for name, part in every.items() if name in parts or part[1] in named})
                )
        return found

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(label for _, label in self.parts.values()))

    @property
    def labels_in_turn(self) -> list[str]:
        """Numbers and letters in their own order, and names in that of the columns."""
        count = all(label.isdecimal() or len(label) == 1 for label in self.labels)
        return sorted_words(self.labels) if count else self.labels

    @property
    def criteria(self) -> dict[str, str]:
        """The criterion of each such column."""
        return {name: criterion for name, (criterion, _) in self.parts.items()}

    def units(self, of_columns: dict[str, str]) -> dict[str, str]:
        """The unit of each criterion, which all its columns must share."""
        units: dict[str, str] = {}
        for column, unit in of_columns.items():
            name = self.criteria.get(column, column)
            if units.setdefault(name, unit) != unit:
                both = " and ".join(repr(each or "plain numbers") for each in (units[name], unit))
                raise ValueError(f"The columns of {name!r} are in {both}. Write them all in one unit.")
        return units

    def unlikeness(self, table: pd.DataFrame) -> float:
        """How far the columns of one criterion differ in size. In the right reading they hardly do."""
        sizes = np.log1p(table[list(self.parts)].select_dtypes("number").abs().max())
        return float(np.nan_to_num(sizes.groupby(self.criteria).std().mean()))

    def unfolded(self, table: pd.DataFrame, offered_in: pd.DataFrame | None = None) -> pd.DataFrame:
        """A row for each alternative. Two new first columns give the question's row, and the label.

        An alternative has no row if its cells are all empty, in this table or in its twin `offered_in`.
        """
        filled = (table if offered_in is None else offered_in).notna()
        criteria = set(self.criteria.values())
        shared = table.drop(columns=list(self.parts))
        shared.columns = [free_name(name, criteria) for name in shared]
        question, alternative = (free_name(new, [*shared, *criteria]) for new in ("question", "alternative"))
        blocks = []
        for label in self.labels:
            own = {name: criterion for name, (criterion, its) in self.parts.items() if its == label}
            offered = table.loc[filled[list(own)].any(axis=1), list(own)].rename(columns=own)
            labels = pd.DataFrame({question: offered.index, alternative: label}, offered.index)
            blocks.append(labels.join(shared).join(offered))
        rows = pd.concat(blocks).sort_index(kind="stable")
        return rows.set_axis(pd.RangeIndex(1, len(rows) + 1))
