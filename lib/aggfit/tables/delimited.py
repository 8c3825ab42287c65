"""From the bytes of a CSV or TSV file to rows of cells."""

import csv
import io
import json
import re
import warnings
from collections import Counter
from itertools import islice

import chardet

from aggfit.tables.grid import MAX_BYTES, Row, require_cells, tidy

_SEPARATORS = "\t;|,"  # the comma comes last, to lose ties: it also occurs in numbers and names
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CODE_PAGES = ("cp1252", "cp1251", "cp1253", "cp932", "gb18030")
"""Western, Cyrillic, Greek, Japanese and Chinese. With more to choose from, short files are misread."""
_SAMPLE_CHARACTERS = 100_000
_SAMPLE_LINES = 200
"""The separator is chosen from the start of the file, which this many lines take past any title."""


def read_delimited(data: bytes, encoding: str | None, separator: str | None) -> tuple[list[Row], str]:
    """The rows that hold anything, and the separator."""
    text = re.sub(r"\r+\n|\r", "\n", _decode(data, encoding)).lstrip("\ufeff")
    if re.search(r"[\x01-\x08\x0e-\x19]", text):
        raise ValueError("this is not a text file or a workbook. Save the table as CSV or xlsx.")
    text = text.removesuffix("\x1a")  # DOS's end of file
    if declared := re.match(r'"?sep=(.)"?[,;\t]*(?=\n)', text):  # Excel's first line
        separator = separator or declared[1]
        text = text[declared.end() :]
    separator = separator or _guess_separator(text)
    require_cells(text.count(separator) + text.count("\n"))
    try:
        return _split(text, separator), separator
    except ValueError:  # perhaps only for spaces after a closing quotation mark
        unpadded = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', text, flags=re.MULTILINE)
        return _split(unpadded, separator), separator


def _decode(data: bytes, stated: str | None) -> str:
    encoding = stated or _detect(data)
    try:
        text = data.decode(encoding)
    except LookupError:
        raise ValueError(f'encoding={encoding!r} is unknown. Try "utf-8" or "cp1252".') from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f'line {line} is not {encoding} text. Save the table as "CSV UTF-8" or xlsx, '
            'or set the encoding, such as encoding="cp1251".'
        ) from None
    # Most bytes mean something in every code page, so only the user can tell that a guess was right.
    if not stated and encoding in _CODE_PAGES and not text.isascii():
        cells = re.finditer(rf"[^{_SEPARATORS}\r\n]+", text)
        example = next(cell[0] for cell in cells if not cell[0].isascii())
        warnings.warn(
            f"The file is not Unicode, and was read as {encoding}, which gives {example[:60]!r}. "
            'If that is wrong, set the encoding, such as encoding="cp1250".',
            stacklevel=5,
        )
    return text


def _detect(data: bytes) -> str:
    # chardet judges by letters, so it swaps the bytes of a UTF-16 table of numbers that has no mark.
    if (marked_or_wide := json.detect_encoding(data)) != "utf-8":
        return marked_or_wide
    # Given the first word, chardet would take a column named BMI or ID3 for a picture's or a song's mark.
    sample = re.sub(rb"\A\w{2,}", b"", data)
    # Left to choose, it takes an accent here and there for Cyrillic: Zoé for Zoй. Other scripts come in runs.
    code_pages = _CODE_PAGES if re.search(rb"[\x80-\x9f\xa1-\xff]{3}", data) else ("cp1252",)
    found = chardet.detect(
        sample, include_encodings=_UNICODE + code_pages, max_bytes=MAX_BYTES, compat_names=False
    )
    return found["encoding"] or "utf-8"


def _guess_separator(text: str) -> str:
    """The one that splits the most lines into the same number of cells."""

    def agreement(separator: str) -> int:
        lines = csv.reader(io.StringIO(text[:_SAMPLE_CHARACTERS]), delimiter=separator, skipinitialspace=True)
        widths = Counter(len(cells) for cells in islice(lines, _SAMPLE_LINES) if len(cells) > 1)
        return max(widths.values(), default=0)

    best = max(_SEPARATORS, key=agreement)
    return best if agreement(best) else ","


def _split(text: str, separator: str) -> list[Row]:
    lines = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows = []
    number = 1
    try:
        for cells in lines:
            row = Row(number, [tidy(cell) for cell in cells])
            if any(row.cells):
                rows.append(row)
            number = lines.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"row {number} cannot be split into cells ({error}). "
            'Look for a quotation mark that is not closed; write one inside a quoted cell as "".'
        ) from None
    return rows
