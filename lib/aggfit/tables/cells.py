"""A file's cells, the limits on their number, and what each may mean."""

import re
import unicodedata
from typing import NamedTuple

from openpyxl.utils import get_column_letter

MAX_BYTES = 50_000_000
MAX_CELLS = 5_000_000
_LETTERED_COLUMNS = 16_384  # as many as a spreadsheet has
UNCOMPUTED = "#UNCOMPUTED"  # stands in for a formula that has no result

Cell = str | float
"""Tidied text, "" if empty, or a number that a workbook stored as one."""


class Measured(float):
    """A workbook's number whose format shows a unit. It differs from the same number with another."""

    unit: str

    def __new__(cls, value: float, unit: str) -> "Measured":
        number = super().__new__(cls, value)
        number.unit = unit
        return number

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Measured) and (float(self), self.unit) == (float(other), other.unit)

    def __hash__(self) -> int:
        return hash((float(self), self.unit))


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


# What one cell may mean: a gap, a number or a word.

MISSING = frozenset(
    {"", "-", "--", "–", "—", "−", ".", "..", "...", "…", "?", ":"}
    | {"na", "n/a", "n.a.", "n.a", "#n/a", "<na>", "nan", "null"}
)
_CURRENCY = "[$€£¥₹]"
# A sign, a currency, digits, an exponent and a unit, as in -$1,250.5 or 12 kg.
_PARTS = re.compile(
    rf"(?P<sign>[-+]?)(?:(?P<currency>{_CURRENCY}) ?)?(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?:[eE](?P<exponent>[-+]?\d{1,4}))?"
    rf"(?: ?(?P<symbol>%|{_CURRENCY}|°[CF]?|[kcm]?m|k?g)| (?P<unit>[^\W\d][\w/.]{{0,7}}))?"
)
# For each decimal mark, the digits that suit it: plain, or in threes with one other mark between.
_DIGITS = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}([{other}' ])(?:\d{{3}}\1)*\d{{3}})(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
_PLAIN = re.compile(r"-?\d+(?:\.(?:\d{1,2}|\d{4,}))?")
"""A number that needs no more parsing. Three decimals are left out, since 1.234 may be a thousand."""
_DURATION = re.compile(
    r"(?P<sign>-?)(?P<hours>\d+)(?::(?P<minutes>[0-5]\d)(?P<seconds>:[0-5]\d(?:\.\d+)?|\.\d+)?"
    r"| ?h(?:ours?|rs?)? ?(?P<written>[0-5]?\d) ?(?:m|mins?|minutes?)?)"
)
_SIGNS = str.maketrans("−–’", "--'")


class Number(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma. None where it cannot be."""

    point: float | None
    comma: float | None
    unit: str = ""


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.casefold() in MISSING


def _as_hours(duration: re.Match[str]) -> Number:
    """Two fields may be minutes and seconds instead, so they have another unit than three."""
    rest = duration["seconds"] or ""
    minutes = int(duration["minutes"] or duration["written"]) + float(rest.lstrip(":") or 0) / (
        60 if ":" in rest else 1
    )
    hours = (int(duration["hours"]) + minutes / 60) * (-1 if duration["sign"] else 1)
    return Number(hours, hours, "h:mm:ss" if ":" in rest else "h:mm")


def parse_number(cell: Cell) -> Number | None:
    """The cell's readings as a number, or None if it has none."""
    if not isinstance(cell, str):
        return Number(float(cell), float(cell), getattr(cell, "unit", ""))
    if duration := _DURATION.fullmatch(cell):
        return _as_hours(duration)
    if _PLAIN.fullmatch(cell):
        return Number(float(cell), None if "." in cell else float(cell))
    if re.search(r"\d[²³¹⁰-⁹]", cell):  # normalising would turn 10² into 102
        return None
    text = unicodedata.normalize("NFKC", cell).translate(_SIGNS)
    if accounting := re.fullmatch(r"\((.+)\)|(.*\d)-", text):  # (3.5) and 3.5- are negative
        text = "-" + (accounting[1] or accounting[2])
    parts = _PARTS.fullmatch(text)
    if not parts or (parts["sign"] and parts["inner_sign"]):
        return None
    unit = (parts["currency"] or "") + (parts["symbol"] or parts["unit"] or "")
    exponent = int(parts["exponent"] or 0) - (2 if unit == "%" else 0)

    def value(mark: str) -> float | None:
        if not _DIGITS[mark].fullmatch(parts["digits"]):
            return None
        digits = re.sub(rf"[^\d{mark}]", "", parts["digits"]).replace(",", ".")
        return float(f"{parts['sign']}{parts['inner_sign']}{digits}e{exponent}")

    number = Number(value("."), value(","), unit)
    return None if number.point is None and number.comma is None else number
