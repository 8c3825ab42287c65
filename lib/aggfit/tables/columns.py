"""Decide whether a column holds numbers or words, and read it so."""

import math
import re
from collections import Counter

import numpy as np
import pandas as pd

from aggfit.tables.cells import UNCOMPUTED, Cell, Number, Row, address, as_text, is_missing, parse_number

MAX_LEVELS = 12
"""A column with more distinct values than this is not a set of ordered levels."""
LEVEL_SHARE = 0.1
LEVEL_COUNT = 3
"""Words among numbers are levels, not slips, if they fill this share of cells and each occurs this often."""
MAX_EXACT_INTEGER = 2**53  # past this, a float loses digits

_OPEN_LEVEL = re.compile(
    r"[<>≤≥]=? ?\d+|\d+ ?(\+|[-–] ?\d+)|(\d+[ _-]?)?(or |and )?"
    r"(more|less|fewer|plus|over|under)( than)?( ?\d+)?|none|few|several|many",
    re.IGNORECASE,
)
_FAILED = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!|##+)|Err:\d+")
_CODE = re.compile(r"0\d+|\d{16,}")  # digits that a number would lose
_CHOICES = re.compile(r"([1-9]|1\d)(, ?([1-9]|1\d))*")  # a survey's "tick all that apply"
_TWICE = re.compile(r"\b(\d+)\b.*\b\1\b")
# Eurostat's letters, stars and daggers, a raised letter, or a mark in brackets.
_FLAG = re.compile(r"(?<=[\d:%])( [bcdefpu]{1,2}| ?[*†‡ᵃᵇᶜᵈᵉ]+| ?\([a-zA-Z]\)| ?\[\w{1,2}\])$")


def _without_flags(name: str, cells: list[Cell], notes: list[str]) -> list[Cell]:
    """Take the flags off values such as 70.2 p, if the rest of the column is plain numbers."""
    distinct = dict.fromkeys(cells)
    bare = {cell: _FLAG.sub("", cell) for cell in distinct if isinstance(cell, str) and _FLAG.search(cell)}
    plain = [cell for cell in distinct if cell not in bare and not is_missing(cell)]
    if not bare or not plain or not all(map(parse_number, plain)):
        return cells
    notes.append(f"Flags were dropped from column {name!r}: {list(bare)[:3]}. Check that they are no units.")
    return [bare.get(as_text(cell), cell) for cell in cells]


class Column:
    """One column's cells. Each distinct cell is parsed once."""

    def __init__(self, name: str, position: int, body: list[Row], text: bool, notes: list[str]) -> None:
        self.name = name
        self._position = position
        self._body = body
        self._stated_text = text
        cells = [row.cells[position] for row in body]
        self._cells = cells if text else _without_flags(name, cells, notes)
        self._counts = Counter(self._cells)
        self._present = [cell for cell in self._counts if not is_missing(cell)]
        self._numbers = {cell: number for cell in self._present if (number := parse_number(cell))}
        self._words = [as_text(cell) for cell in self._present if cell not in self._numbers]
        self.is_text = text or self._holds_text()
        if self.is_text and not text and (doubt := self._doubt()):
            notes.append(doubt)

    def decimal_marks(self) -> Counter[str]:
        """How many distinct cells can only be read with each mark."""
        numbers = () if self.is_text or self._words else self._numbers.values()
        return Counter("." if n.comma is None else "," for n in numbers if n.point is None or n.comma is None)

    def has_commas(self) -> bool:
        return not self.is_text and any("," in as_text(cell) for cell in self._numbers)

    def may_list_choices(self) -> bool:
        """No list names a choice twice, as 4,4 would."""
        cells = map(as_text, self._present)
        return self.has_commas() and all(_CHOICES.fullmatch(c) and not _TWICE.search(c) for c in cells)

    def as_words(self) -> pd.Series:
        gaps = self._gaps_among_words()
        return pd.Series([np.nan if cell in gaps else as_text(cell) for cell in self._cells])

    def read(self, stated: str | None, likely: str | None) -> pd.Series:
        """Read with the `stated` decimal mark, else the column's own, else the file's `likely` one."""
        for word in self._words:
            if word == UNCOMPUTED:
                raise self._error(word, "a formula with no result. Recalculate the workbook and save it.")
            if _FAILED.fullmatch(word) and not self._stated_text:
                raise self._error(word, "the result of a formula that failed. Mend it, or empty the cell.")
        if self.is_text:
            return self.as_words()
        if self._words:
            raise self._stray(self._words[0])
        self._require_one_unit()
        own = self.decimal_marks()
        mark = stated or max(own, key=own.__getitem__, default=likely)  # an error then names the rarer one
        values = {cell: self._value(cell, number, mark) for cell, number in self._numbers.items()}
        column = np.array([values.get(cell, np.nan) for cell in self._cells])
        whole = np.all((column == np.round(column)) & (np.abs(column) <= MAX_EXACT_INTEGER))
        return pd.Series(column.astype(np.int64) if whole else column)

    def _holds_text(self) -> bool:
        """Whether this is a column of words, and not one of numbers with a stray word."""
        if not self._words:
            units = {number.unit for number in self._numbers.values()}
            counted = len(units) > 1 and all(unit.isalpha() for unit in units)  # "1 star", "2 stars"
            texts = [cell for cell in self._numbers if isinstance(cell, str)]
            codes = all(map(str.isdigit, texts)) and any(map(_CODE.fullmatch, texts))
            return codes or (counted and len({u.removesuffix("s") for u in units}) == 1)
        n_words = sum(self._counts[word] for word in self._words)
        n_numbers = sum(self._counts[cell] for cell in self._numbers)
        mostly_words = n_words > n_numbers and len(self._words) >= len(self._numbers)
        return mostly_words or self._are_levels(n_words / (n_words + n_numbers))

    def _stray(self, word: str) -> ValueError:
        advice = f'Correct it, take off any flag, or set missing=["{word}"] if it marks a gap'
        if word == self._cells[0]:
            advice += f", or delete row {self._body[0].number} if it holds units or more names"
        return self._error(word, f'which is not a number. {advice}. For words, set text=["{self.name}"].')

    def _doubt(self) -> str | None:
        """5more is plainly a level, but None or tbd beside numbers may be a level or a gap."""
        unclear = [w for w in self._words if w.casefold() == "none" or not _OPEN_LEVEL.fullmatch(w)]
        if not self._numbers or not unclear or not (len(self._words) == 1 or self._are_levels(1.0)):
            return None
        words = ", ".join(f'"{word}"' for word in unclear)
        return (
            f"Column {self.name!r} was read as text, because it has {words} among its numbers. "
            f'Set missing=[{words}] if that marks a gap, or text=["{self.name}"] if it is a level.'
        )

    def _are_levels(self, share_of_words: float) -> bool:
        """A few whole numbers beside words that are no slips of the hand, as in 2, 3, 4, 5more."""
        if len(self._numbers) + len(self._words) > MAX_LEVELS:
            return False
        if not all(re.fullmatch(r"[-+]?\d+", as_text(cell)) for cell in self._numbers):
            return False
        common = share_of_words >= LEVEL_SHARE
        return all(
            _OPEN_LEVEL.fullmatch(w) or (common and self._counts[w] >= LEVEL_COUNT) for w in self._words
        )

    def _gaps_among_words(self) -> set[Cell]:
        """The cells that mark a gap. Beside + a dash is a rating, and among names NA is a name."""
        gaps = {cell for cell in self._counts if is_missing(cell)}
        if "+" in self._counts or "++" in self._counts:
            gaps -= {"-", "--"}
        distinct = len(self._words) + len(self._numbers)
        unique = all(self._counts[word] == 1 for word in self._words)
        countries = all(re.fullmatch("[A-Z]{2}", word) for word in self._words)
        if self._words and (distinct > MAX_LEVELS or unique or countries):  # names: NA is Namibia
            gaps = {cell for cell in gaps if not as_text(cell).isalpha()}
        return gaps

    def unit(self) -> str | None:
        """Of a column that was read as numbers. None if they are all zero."""
        numbers = [number for number in self._numbers.values() if number.point or number.comma]
        if not numbers or self.is_text:
            return None
        # A workbook gives every duration its seconds.
        has_no_seconds = all(as_text(cell).endswith(":00") for cell in self._numbers)
        return "h:mm" if numbers[0].unit == "h:mm:ss" and has_no_seconds else numbers[0].unit

    def _require_one_unit(self) -> None:
        """Zero is the same in any unit."""
        units = {cell: n.unit for cell, n in self._numbers.items() if n.point or n.comma}
        if len(set(units.values())) > 1:
            usual = Counter(units.values()).most_common(1)[0][0]
            odd = next(cell for cell, unit in units.items() if unit != usual)
            others = f"are in {usual}" if usual else "have no unit"
            advice = f'Write the column in one unit, with no flags. For words, set text=["{self.name}"].'
            raise self._error(odd, f"but other cells {others}. {advice}")

    def _value(self, cell: Cell, number: Number, mark: str | None) -> float:
        if mark is None and number.point != number.comma:
            advice = 'Set decimal="." for the first or decimal="," for the second.'
            raise self._error(cell, f"which may mean {number.point:g} or {number.comma:g}. {advice}")
        value = number.comma if mark == "," else number.point
        if value is None:
            raise self._error(cell, f"but the decimal mark here is {mark!r}. Write all numbers in one way.")
        if not math.isfinite(value):
            raise self._error(cell, "which is too large a number. Correct it, or empty the cell.")
        return value

    def _error(self, cell: Cell, problem: str) -> ValueError:
        number = self._body[self._cells.index(cell)].number
        where = f"{address(number, self._position)} (row {number}, column {self.name!r})"
        return ValueError(f"{where} holds {as_text(cell)[:60]!r}, {problem}")


def read_columns(
    columns: list[Column], separator: str | None, decimal: str | None, notes: list[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table, and the error of each column that had to stay text. A workbook has no `separator`."""
    consistent = [column for column in columns if len(column.decimal_marks()) < 2]
    lists = [column for column in consistent if column.may_list_choices()]
    others = [column for column in consistent if column not in lists]
    sure = {decimal} if decimal else {mark for column in others for mark in column.decimal_marks()}
    for column in lists:
        column.is_text = "," not in sure and ("." in sure or separator is None)
    for column in consistent:
        unsupported = column in lists and "," not in sure and (column.is_text or separator != ";")
        if unsupported or (len(sure) == 2 and "," in column.decimal_marks()):
            kind = "text" if column.is_text else "numbers"
            notes.append(
                f"Column {column.name!r} was read as {kind}, but its commas may mark decimals or lists of "
                f'choices. Set text=["{column.name}"] for lists, or decimal="," if all decimals have commas.'
            )
    marks = {mark for column in consistent for mark in column.decimal_marks()}
    likely = next(iter(marks)) if len(marks) == 1 else None
    if not marks and separator != ";":
        # Semicolons come from countries where 1.234 is a thousand. Elsewhere only 1,234 is in doubt.
        likely = None if lists or any(column.has_commas() for column in consistent) else "."
    values = {}
    unread = {}
    for column in columns:
        try:
            values[column.name] = column.read(decimal, likely)
        except ValueError as error:
            values[column.name] = column.as_words()
            unread[column.name] = str(error)
    table = pd.DataFrame(values)
    units = {column.name: column.unit() for column in columns if column.name not in unread}
    table.attrs["units"] = {name: unit for name, unit in units.items() if unit is not None}
    return table, unread
