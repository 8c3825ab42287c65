"""The column that says which alternative a row is. A name, such as "taxi", has a worth. A number has none."""

import re
from collections.abc import Iterable

import pandas as pd
from pandas.api.types import is_numeric_dtype

from aggfit_cli.plan.target import spaced
from aggfit_cli.plan.words import folded, respelled

_NAME = re.compile(r"(alt|alternative|option|concept)([ ._]?(id|no|number|name|label)|(_new)+)?")
_MARK = re.compile(r"(\d+|\b([a-z]|i{2,3}|iv|vi{1,3}|left|middle|right|first|second|third|fourth))$")
_MOST = 20
"""More labels than this name items, and not the few alternatives that every question offers."""


def are_named(labels: Iterable[object]) -> bool:
    """Not if they differ only by a number, a letter or a place, as "Option A" and "Option B" do."""
    return len({_MARK.sub("", folded(label)) for label in labels}) > 1


def only_numbers_them(cells: pd.Series, groups: pd.Series) -> bool:
    """Letters may be grades too, so the column's name must tell, or each must keep its place in the group."""
    if _NAME.fullmatch(spaced(str(cells.name))):
        return is_numeric_dtype(cells) or not are_named(cells.dropna().unique())
    if is_numeric_dtype(cells) or are_named(cells.dropna().unique()):
        return False
    return cells.nunique() == groups.value_counts().max() and _keeps_its_place(cells, groups)


def label_column(rows: pd.DataFrame, groups: pd.Series) -> str | None:
    """The column whose few labels each come once in a group. A telling name wins, and then a fixed place."""
    found = {}
    for name, cells in rows.items():
        is_called_so = bool(_NAME.fullmatch(spaced(str(name))))
        if cells.isna().any() or not (is_called_so or not is_numeric_dtype(cells)):
            continue
        labels = respelled(cells)
        if labels.nunique() <= _MOST and not pd.MultiIndex.from_arrays([groups, labels]).has_duplicates:
            found[str(name)] = (is_called_so, _keeps_its_place(labels, groups))
    return max(found, key=found.__getitem__, default=None)


def _keeps_its_place(cells: pd.Series, groups: pd.Series) -> bool:
    return bool(cells.groupby(groups).cumcount().groupby(cells).nunique().max() == 1)
