"""Read a user's file, and find in it the columns that they name."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from aggfit import read_table
from aggfit.core import suggestion
from aggfit_cli.advice import Choice, in_flags
from aggfit_cli.plan.words import folded
from aggfit_cli.settings import (
    ABOUT,
    BY_COLUMN,
    CELLS,
    COLUMN,
    COLUMNS,
    READING,
    CommandSettings,
    Given,
    split,
)

_DIRECTIONS = ("lower_is_better", "higher_is_better", "peaked", "unordered")
_ROLES = ("group", "respondent", "weight", "available")
DESCRIBING = (*_DIRECTIONS, "use", "levels", "bounds")
"""The settings that speak of a column as a criterion."""
_CLASHES = {
    "target": ("ignore", "group", "respondent", "weight", "available", "peaked", "unordered"),
    "use": ("ignore", "group"),
    "lower_is_better": ("higher_is_better", "peaked", "unordered", "levels"),
    "higher_is_better": ("peaked", "unordered"),
    "unordered": ("peaked", "levels", "bounds"),
    "levels": ("bounds",),
}
"""No column can be in a setting and in one of those listed with it."""
_MOST_REMARKS = 3


@dataclass(frozen=True)
class Source:
    table: pd.DataFrame
    """Its rows are numbered from 1."""
    unread: dict[str, str]
    """Why each of these columns could only be kept as text. It matters only if the column is needed."""
    units: dict[str, str]
    remarks: list[Choice]
    """A remark on one column has that column as its subject."""
    path: Path
    options: Given

    @cached_property
    def as_typed(self) -> pd.DataFrame:
        """The same table, with each cell as the text that the file holds."""
        with warnings.catch_warnings(action="ignore"):  # they are among the remarks
            return read_table(self.path, raw=True, **self.options).set_axis(self.table.index)

    def with_labels(self, *names: str | None) -> pd.DataFrame:
        """The table, in which these columns only name things. So 1.1 and 1.10 differ, and 8:00 stays."""
        table = self.table.copy()
        for name in filter(None, (find_column(name, table) for name in names)):
            has_decimals = table[name].dtype.kind == "f" and (table[name] % 1 > 0).any()
            if has_decimals or ":" in self.units.get(name, ""):
                table[name] = self.as_typed[name].where(table[name].notna())
        return table

    def refusal(self, message: str) -> ValueError:
        """With the remarks, since a misread column often lies behind a later fault."""
        reasons = [remark.reason for remark in self.remarks[:_MOST_REMARKS]]
        if not reasons:
            return ValueError(message)
        return ValueError(
            f"{message.rstrip('.')}. But first check how the file was read: {' '.join(reasons)}"
        )


def read(path: Path, given: Mapping[str, Any]) -> Source:
    options = {key: given[key] for key in READING if key in given}
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as raised:
        try:
            table = read_table(path, lenient=True, **options)
        except ValueError as error:
            raise ValueError(in_flags(str(error))) from None
    unread = {name: in_flags(why) for name, why in table.attrs.pop("unread", {}).items()}
    remarks: list[Choice] = []
    for text in (str(warning.message) for warning in raised):
        column = next((name for name in table if f"olumn {name!r}" in text), path.name)
        remarks.append(Choice(column, "a note on how it was read", in_flags(text)))
    table.index += 1
    return Source(table, unread, table.attrs.pop("units"), remarks, path, options)


def with_cells_of(table: pd.DataFrame, used: Iterable[str | None], typed: pd.DataFrame) -> pd.DataFrame:
    """Every cell as it was typed, except in the `used` columns where it was read as something else."""
    shown = typed[list(table)].astype(object)
    for name in set(used) & set(table):
        is_plain = pd.to_numeric(typed[name], errors="coerce").astype(object).eq(table[name].astype(object))
        shown[name] = shown[name].where(is_plain, table[name].astype(object))
    return shown


def find_column(name: object, columns: Iterable[str]) -> str | None:
    """The column of that name, whatever its case and spaces."""
    columns = list(columns)
    if name in columns:
        return str(name)
    alike = [column for column in columns if folded(column) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def require_column(setting: str, name: object, columns: Iterable[str]) -> str:
    found = find_column(name, columns)
    if found is None:
        raise ValueError(f"{setting} names {name!r}, which is no column. {suggestion(name, list(columns))}")
    return found


def settings_for(columns: list[str], given: Given, flags: Given) -> CommandSettings:
    """With the table's own spelling of each column. What a flag says of a column wins over the file."""
    flags = _respelled(flags, columns)
    kept = {key: value for key, value in given.items() if key not in flags or _adds(key, flags[key])}
    given = _respelled(kept, columns)
    for key, value in flags.items():
        rivals = {*_CLASHES.get(key, ()), *(other for other in _CLASHES if key in _CLASHES[other])}
        if key in (*_DIRECTIONS, "levels"):
            rivals |= {"ignore", "levels"} - {key}
        if key in _ROLES:
            rivals |= set(DESCRIBING)
        if key == "use":
            rivals.add("gap_codes")
        for rival in rivals & given.keys():
            given[rival] = _less(given[rival], _named(value) - _named(flags.get(rival)))
    for key, value in flags.items():
        given[key] = _joined(key, given[key], value) if key in given else value

    for first, others in _CLASHES.items():
        for second in others:
            for name in sorted(_named(given.get(first)) & _named(given.get(second))):
                raise ValueError(f"Column {name!r} is in both {first} and {second}. Take it out of one.")
    return CommandSettings(**given)


def with_spellings_of(given: Given, flags: Given) -> Given:
    """The flags, with the file's `missing` and `text` added. Those come before any column is known."""
    shared = [key for key in flags.keys() & given.keys() if ABOUT[key]["form"] is CELLS and flags[key]]
    return flags | {key: _joined(key, given[key], flags[key]) for key in shared}


def _adds(key: str, value: object) -> bool:
    """Whether a flag adds to what the file lists. An empty one clears the list."""
    form = ABOUT[key]["form"]
    return form is BY_COLUMN or (form is COLUMNS and key != "same_scale" and bool(value))


def _joined(key: str, first: Any, second: Any) -> Any:
    if not isinstance(second, dict):
        return [*first, *(item for item in second if str(item) not in map(str, first))]
    if key == "gap_codes":
        second = {name: codes and _joined(key, first.get(name, ()), codes) for name, codes in second.items()}
    return first | second


def _respelled(given: Given, columns: list[str]) -> Given:
    respelled = dict(given)
    for key, value in given.items():
        form = ABOUT[key]["form"]
        if form is COLUMN and value and key not in ("winner", "loser"):
            respelled[key] = require_column(key, value, columns)
        elif form is BY_COLUMN:
            respelled[key] = {require_column(key, name, columns): entry for name, entry in value.items()}
        elif form is COLUMNS:
            items = [value] if isinstance(value, str) else value
            parts = [[item] if find_column(item, columns) else split(str(item)) for item in items]
            respelled[key] = [require_column(key, name, columns) for part in parts for name in part]
    return respelled


def _named(value: Any) -> set[str]:
    return ({value} if isinstance(value, str) else set(value or ())) - {""}


def _less(value: Any, names: set[str]) -> object:
    if isinstance(value, dict):
        return {name: entry for name, entry in value.items() if name not in names}
    return [name for name in value if name not in names] if isinstance(value, list) else value
