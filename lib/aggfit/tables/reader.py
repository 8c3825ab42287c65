"""`read_table`: bytes to rows, rows to a layout, and its columns to a DataFrame."""

import os
import re
import warnings
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from aggfit.core.inputs import one_or_many
from aggfit.tables.cells import parse_number
from aggfit.tables.columns import Column
from aggfit.tables.delimited import read_delimited
from aggfit.tables.grid import MAX_BYTES, Row, as_text, filled, require_size
from aggfit.tables.layout import Layout, find_layout
from aggfit.tables.workbook import read_workbook

_SUMMARY = re.compile(r"((grand )?totals?|sum|average|mean):?", re.IGNORECASE)
_SUMMARY_ROUNDING = 0.01
"""A typed total or mean may be off by this share."""
_XLSX_SIGNATURE = b"PK\x03\x04"
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    header_row: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Iterable[str | float] | str | float | None = (),
    text: Iterable[str | float] | str | float | None = (),
) -> pd.DataFrame:
    r"""Read a CSV, TSV or xlsx file as people save it, of at most 50 MB and 5 million cells.

    Titles, notes and a last row of totals are left out. The options are needed only for a file that could be
    read in two ways, and the error then says which.

    Parameters
    ----------
    path : str or path
        The file. Its content, not its extension, says what kind it is.
    sheet : str, optional
        The name of a workbook's sheet.
    header_row : int, optional
        The row that names the columns, counted from 1.
    separator : str, optional
        The character between cells, such as ";".
    decimal : {".", ","}, optional
        The decimal mark.
    encoding : str, optional
        Such as "cp1251". Without it, a file that is not Unicode is read by a guess, with a warning.
    missing : str, number or list of them, optional
        Further spellings of a missing value, such as -99.
    text : str, number or list of them, optional
        The columns to keep as text.

    Returns
    -------
    DataFrame
        Each column holds numbers or text, with NaN for a missing value. 45% is 0.45.

    Raises
    ------
    ValueError
        If the file is ambiguous or broken. The message names the cell, and the fix.

    Examples
    --------
    >>> from pathlib import Path
    >>> from aggfit import read_table
    >>> _ = Path("cars.csv").write_text("name;price;share\nMini;1.250,5;25%\nVan;980;n/a")
    >>> read_table("cars.csv")
       name   price  share
    0  Mini  1250.5   0.25
    1   Van   980.0    NaN
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be "." or ",", not {decimal!r}.')
    if separator is not None and (not isinstance(separator, str) or not re.fullmatch(r'[^"\r\n]', separator)):
        raise ValueError(f'separator must be one character, such as ";", not {separator!r}.')
    gaps = _texts(missing)
    words = _texts(text)
    try:
        rows, separator = _read_rows(Path(path).expanduser(), sheet, encoding, separator)
        layout = find_layout(rows, header_row)
        if unknown := sorted(words - set(layout.names.values())):
            raise ValueError(f"text names {unknown}, but the columns are {list(layout.names.values())}.")
        for note in layout.notes:
            if not _label(note).startswith("```"):
                warnings.warn(f"Row {note.number} was left out as a note: {_label(note)!r}.", stacklevel=2)
        table, doubts = _read_body(layout, separator, decimal, gaps, words)
        for doubt in doubts:
            warnings.warn(doubt, stacklevel=2)
        return table
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def _texts(values: object) -> set[str]:
    return set() if values is None else set(map(str, one_or_many(values)))


def _read_rows(
    path: Path, sheet: str | None, encoding: str | None, separator: str | None
) -> tuple[list[Row], str | None]:
    """The content says what kind of file this is, since extensions are often wrong."""
    require_size(path.stat().st_size, "the file")
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    require_size(len(data), "the file")  # a pipe has no size until it is read
    if data.startswith(_XLSX_SIGNATURE):
        return read_workbook(data, sheet), None
    if data.startswith(_XLS_SIGNATURE):
        raise ValueError("this is an xls workbook, or one with a password. Save it as a plain xlsx or CSV.")
    if sheet is not None:
        raise ValueError(f"sheet={sheet!r} was given, but this is not a workbook. Leave it out.")
    return read_delimited(data, encoding, separator)


def _read_body(
    layout: Layout, separator: str | None, decimal: str | None, missing: Collection[str], text: set[str]
) -> tuple[pd.DataFrame, list[str]]:
    """The table without any last row of totals, and what to warn of."""
    last = layout.body[-1]
    notes = []
    if len(layout.body) > 2 and _SUMMARY.fullmatch(_label(last)):
        table, doubts = _read_columns(
            replace(layout, body=layout.body[:-1]), separator, decimal, missing, text
        )
        if _summarises(last, layout, table):
            return table, [f"Row {last.number} was left out: it sums up the other rows.", *doubts]
        notes = [
            f"Row {last.number}, {_label(last)!r}, was kept as data. Delete it if it sums up the others."
        ]
    table, doubts = _read_columns(layout, separator, decimal, missing, text)
    return table, notes + doubts


def _read_columns(
    layout: Layout, separator: str | None, decimal: str | None, missing: Collection[str], text: set[str]
) -> tuple[pd.DataFrame, list[str]]:
    columns = [Column(name, at, layout.body, missing, name in text) for at, name in layout.names.items()]
    marks = set().union(*(column.decimal_marks() for column in columns))
    likely = next(iter(marks)) if len(marks) == 1 else None
    if not marks and separator != ";":
        # Semicolons come from countries where 1.234 is a thousand. Elsewhere only 1,234 is in doubt.
        likely = None if any(column.has_commas() for column in columns) else "."
    table = pd.DataFrame({column.name: column.read(decimal, likely) for column in columns})
    return table, [column.doubt for column in columns if column.doubt]


def _label(row: Row) -> str:
    return as_text(row.cells[filled(row)[0]])


def _summarises(row: Row, layout: Layout, table: pd.DataFrame) -> bool:
    """Whether most of the row's numbers are the sums or the means of their columns."""
    matches = []
    for position, name in layout.names.items():
        number = parse_number(row.cells[position])
        if number and pd.api.types.is_numeric_dtype(table[name]):
            readings = [[value] for value in (number.point, number.comma) if value is not None]
            summaries = [table[name].sum(), table[name].mean()]
            matches.append(np.isclose(readings, summaries, rtol=_SUMMARY_ROUNDING).any())
    return bool(2 * sum(matches) > len(matches))
