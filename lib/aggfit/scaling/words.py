"""Columns of words: their spelling, and their places among the levels."""

from collections.abc import Collection, Hashable, Iterable, Mapping

import numpy as np
import pandas as pd

from aggfit.core.arrays import Floats
from aggfit.core.inputs import criteria_matrix, label_at
from aggfit.core.saved import Fields

_MOST_CODES = 7
_MANY_WORDS = 20


def spelling(word: object) -> str:
    """One spelling for 2, 2.0 and "2", as a column such as (2, 4, "more") is read in any of those ways."""
    if isinstance(word, float | np.floating) and float(word).is_integer():
        word = int(word)
    return str(word).strip()


def sorted_words(cells: Iterable[object]) -> list[str]:
    """Each word once. Whole-number codes come first, with 2 before 10."""
    words = {spelling(cell) for cell in cells}
    return sorted(words, key=lambda word: (0, len(word), word) if word.isdecimal() else (1, 0, word))


def word_columns(table: pd.DataFrame, known: Collection[Hashable]) -> list[Hashable]:
    """The columns of words, other than the `known` ones. Raises for one that is no criterion."""
    found = []
    for label, column in table.items():
        if label in known or column.dtype.kind != "O":
            continue
        cells = column.dropna().astype(object)
        is_number = pd.to_numeric(cells.where(cells.map(np.isscalar)), errors="coerce").notna()
        is_word = cells.map(lambda cell: isinstance(cell, str)).astype(bool) & ~is_number
        # Many numbers beside a word are numbers with a slip, whose cell `encode` names.
        if column.dtype != "category" and not (is_word.any() and cells[is_number].nunique() <= _MOST_CODES):
            continue
        count = cells.nunique()
        if count > max(_MANY_WORDS, len(cells) / 2) or count == len(cells) > _MOST_CODES:
            raise ValueError(
                f"Column {label!r} has {count} different words in {len(cells)} rows, so it seems to name "
                "them. Drop it, or make it the index. If it is a criterion, give CriteriaScaler its levels."
            )
        found.append(label)
    return found


def without_gap_codes(table: pd.DataFrame, reading: Fields | None) -> pd.DataFrame:
    """With gaps for the cells that a model's `reading` calls so, such as -99."""
    codes = {label: list(map(spelling, own)) for label, own in (reading or {}).get("gap_codes", {}).items()}
    return table.mask(table.map(spelling).isin(codes)) if codes else table


def encode(
    table: pd.DataFrame,
    levels: Mapping[Hashable, list[str]],
    name: str,
    *,
    allow_missing: bool = True,
    unordered: Collection[Hashable] = (),
) -> Floats:
    """The table as numbers, with each word replaced by its place among the levels.

    An unknown word is an error, except in the `unordered` columns, where its place is one past the last.
    """
    table = table.copy(deep=False)
    for place, label in enumerate(table.columns.tolist()):
        if label in levels:
            where = f"{name}, column {label!r},"
            table.isetitem(place, _places(table.iloc[:, place], levels[label], where, label in unordered))
    return criteria_matrix(table, name=name, allow_missing=allow_missing)[0]


def _places(column: pd.Series, words: list[str], name: str, unordered: bool) -> Floats:
    codes, seen = pd.factorize(column)
    place_of = {word: place for place, word in enumerate(words)}
    places: list[float] = []
    for code, text in enumerate(map(spelling, seen)):
        if text not in place_of and not unordered:
            row = label_at(column.index, np.argmax(codes == code))
            raise ValueError(
                f"{name} has {text!r} in row {row!r}, which is not among its levels {words}. "
                "Correct the cell, or add the word to levels."
            )
        places.append(place_of.get(text, len(words)))
    return np.array([*places, np.nan])[codes]  # a missing cell has code −1
