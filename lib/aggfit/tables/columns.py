"""Decide whether a column holds numbers or words, and read it so."""

import math
import re
from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from aggfit.tables.cells import Number, is_missing, parse_number
from aggfit.tables.grid import MAX_EXACT_INTEGER, Cell, Row, address, as_text

MAX_LEVELS = 12
"""A column with more distinct values than this is not a set of ordered levels."""
LEVEL_SHARE = 0.1
LEVEL_COUNT = 3
"""Words among numbers are levels, not slips, if they fill this share of cells and each occurs this often."""

_OPEN_LEVEL = re.compile(
    r"[<>≤≥]=? ?\d+|\d+ ?(\+|[-–] ?\d+)|(\d+[ _-]?)?(or |and )?"
    r"(more|less|fewer|plus|over|under)( than)?( ?\d+)?|none|few|several|many",
    re.IGNORECASE,
)
_FAILED = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!|##+)")
_CODE = re.compile(r"0\d+|\d{16,}")


class Column:
    """One column's cells. Each distinct cell is parsed once."""

    def __init__(
        self, name: str, position: int, body: list[Row], missing: Collection[str], text: bool
    ) -> None:
        self.name = name
        self._position = position
        self._body = body
        self._cells = [row.cells[position] for row in body]
        self._counts = Counter(self._cells)
        stated = set(map(_spelling, missing))
        self._stated_gaps = {cell for cell in self._counts if stated and _spelling(cell) in stated}
        present = [cell for cell in self._counts if not is_missing(cell) and cell not in self._stated_gaps]
        self._numbers = {cell: number for cell in present if (number := parse_number(cell))}
        self._words = [as_text(cell) for cell in present if cell not in self._numbers]
        self.is_text = text or self._holds_text()
        self.doubt = self._doubt() if self.is_text and not text else None
        """A warning, if the column is text only because of a word that may mark a gap."""

    def decimal_marks(self) -> set[str]:
        """The marks that some cell can only be read with."""
        numbers = () if self.is_text else self._numbers.values()
        return {"." if n.comma is None else "," for n in numbers if n.point is None or n.comma is None}

    def has_commas(self) -> bool:
        return not self.is_text and any("," in as_text(cell) for cell in self._numbers)

    def read(self, stated: str | None, likely: str | None) -> pd.Series:
        """Read with the `stated` decimal mark, else the column's own, else the file's `likely` one."""
        if self.is_text:
            gaps = self._gaps_among_words()
            return pd.Series([np.nan if cell in gaps else as_text(cell) for cell in self._cells])
        self._require_one_unit()
        own = self.decimal_marks()
        if len(own) == 2:
            own = {self._commoner_mark()}  # the error then names a cell that has the rarer one
        mark = stated or next(iter(own), likely)
        values = {cell: self._value(cell, number, mark) for cell, number in self._numbers.items()}
        column = np.array([values.get(cell, np.nan) for cell in self._cells])
        whole = np.all((column == np.round(column)) & (np.abs(column) <= MAX_EXACT_INTEGER))
        return pd.Series(column.astype(np.int64) if whole else column)

    def _commoner_mark(self) -> str:
        decimals = [number for number in self._numbers.values() if number.point != number.comma]
        marks = Counter("," if number.point is None else "." for number in decimals)
        return marks.most_common(1)[0][0]

    def _holds_text(self) -> bool:
        """Whether this is a column of words. A stray word among numbers is an error."""
        for word in self._words:
            if _FAILED.fullmatch(word):
                raise self._error(word, "the result of a formula that failed. Mend it, or empty the cell.")
        if not self._words:
            units = {number.unit for number in self._numbers.values()}
            counted = len(units) > 1 and all(unit.isalpha() for unit in units)  # "1 star", "2 stars"
            return self._are_codes() or (counted and len({u.removesuffix("s") for u in units}) == 1)
        n_words = sum(self._counts[word] for word in self._words)
        n_numbers = sum(self._counts[cell] for cell in self._numbers)
        if self._are_levels(n_words / (n_words + n_numbers)):
            return True
        if n_words > n_numbers and len(self._words) >= len(self._numbers):
            return True
        word = self._words[0]
        advice = f'Correct it, or set missing=["{word}"] if it marks a gap'
        if word == self._cells[0]:
            advice += f", or delete row {self._body[0].number} if it holds units or more names"
        raise self._error(
            word, f'which is not a number. {advice}. If the column holds words, set text=["{self.name}"].'
        )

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

    def _are_codes(self) -> bool:
        """Digits that a number would lose: leading zeros, or more than a float holds."""
        texts = [cell for cell in self._numbers if isinstance(cell, str)]
        return all(map(str.isdigit, texts)) and any(map(_CODE.fullmatch, texts))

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
        return gaps | self._stated_gaps

    def _require_one_unit(self) -> None:
        """Zero is the same in any unit."""
        units = {cell: n.unit for cell, n in self._numbers.items() if n.point or n.comma}
        if len(set(units.values())) > 1:
            usual = Counter(units.values()).most_common(1)[0][0]
            odd = next(cell for cell, unit in units.items() if unit != usual)
            others = f"are in {usual}" if usual else "have no unit"
            raise self._error(
                odd,
                f"but other cells {others}. Write the whole column in one unit. "
                f'If it holds words, set text=["{self.name}"].',
            )

    def _value(self, cell: Cell, number: Number, mark: str | None) -> float:
        if mark is None and number.point != number.comma:
            raise self._error(
                cell,
                f'which may mean {number.point:g} or {number.comma:g}. Set decimal="." for the first '
                'or decimal="," for the second.',
            )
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


def _spelling(cell: Cell) -> str:
    """One text for -99, -99.0 and -99,00."""
    return re.sub(r"^(-?\d+)[.,]00?$", r"\1", as_text(cell))
