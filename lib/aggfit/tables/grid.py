"""A file's cells before they have a meaning, and the limits on their number."""

import unicodedata
from typing import NamedTuple

from openpyxl.utils import get_column_letter

MAX_BYTES = 50_000_000
MAX_CELLS = 5_000_000
_LETTERED_COLUMNS = 16_384  # as many as a spreadsheet has
UNCOMPUTED = "#UNCOMPUTED"  # stands in for a formula that has no result

Cell = str | float
"""Tidied text, "" if empty, or a number that a workbook stored as one."""


class Row(NamedTuple):
    number: int
    """As the user's editor or spreadsheet shows it."""
    cells: list[Cell]


def tidy(text: str) -> str:
    """Drop the padding that nobody can see, and give each accent one spelling."""
    if text.isascii():
        return text.strip(" \t\r\n\0")
    return unicodedata.normalize("NFC", text).strip("\0\u200b\ufeff ").strip()


def as_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")


def filled(row: Row) -> list[int]:
    return [position for position, cell in enumerate(row.cells) if cell != ""]


def letter(position: int) -> str:
    return get_column_letter(position + 1) if position < _LETTERED_COLUMNS else f"#{position + 1}:"


def address(row_number: int, position: int) -> str:
    return f"cell {letter(position)}{row_number}"


def label(row: Row) -> str:
    """The text of the first cell that holds anything."""
    return next((as_text(cell) for cell in row.cells if cell != ""), "")


class TooLargeError(ValueError):
    """Input past a limit."""


def require_size(what: str, *, n_bytes: int = 0, n_cells: int = 0) -> None:
    if n_bytes > MAX_BYTES or n_cells > MAX_CELLS:
        limit = f"{MAX_BYTES // 10**6} MB" if n_bytes > MAX_BYTES else f"{MAX_CELLS:,} cells"
        raise TooLargeError(f"{what} is past the limit of {limit}. Save only the part that you need.")
