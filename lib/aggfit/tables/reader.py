"""`read_table`: bytes to rows, rows to a layout, and its columns to a DataFrame."""

import codecs
import csv
import io
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from zipfile import ZipFile

import charset_normalizer
import pandas as pd
import xlrd
from openpyxl.utils import column_index_from_string
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from aggfit.core.inputs import one_or_many
from aggfit.tables.cells import (
    MAX_BYTES,
    UNCOMPUTED,
    Cell,
    Row,
    TooLargeError,
    as_text,
    filled,
    require_size,
    tidy,
)
from aggfit.tables.columns import Column, read_columns
from aggfit.tables.layout import find_layout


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
    lenient: bool = False,
    raw: bool = False,
) -> pd.DataFrame:
    r"""Read a CSV, TSV, xlsx, xls or ods file as people save it, of at most 50 MB and 5 million cells.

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
        Such as "cp1251". Without it, the code page of a file that is not Unicode is guessed, with a warning.
    missing : str, number or list of them, optional
        Further spellings of a missing value, such as -99.
    text : str, number or list of them, optional
        The columns to keep as text.
    lenient : bool, default False
        Keep a column that can't be read as text, for a caller that needs only some columns. Its error goes
        into `attrs["unread"]`, by the column's name: raise it if you do need that column.
    raw : bool, default False
        Give the same rows and columns with each cell as it was typed, such as "1.10" or "n/a".

    Returns
    -------
    DataFrame
        Each column holds numbers or text, with NaN for a missing value. 45% is 0.45.
        `attrs["encoding"]` is the encoding that was used, or None for a workbook.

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
    notes: list[str] = []
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        require_size("the file", n_bytes=len(data))
        if data.startswith(SIGNATURES):
            rows = read_workbook(data, sheet, notes)
            separator = encoding = None
        elif sheet is not None:
            raise ValueError(f"sheet={sheet!r} was given, but this is not a workbook. Leave it out.")
        else:
            content, encoding = decode(data, encoding, notes)
            rows, separator = read_delimited(content, separator)
        names, body = find_layout(rows, header_row, _texts(missing), notes)
        words = _texts(text)
        if unknown := sorted(words - set(names.values())):
            raise ValueError(f"text names {unknown}, but the columns are {list(names.values())}.")
        if raw:
            table, unread = _as_typed(rows, body, names), dict[str, str]()
        else:
            columns = [Column(name, position, body, name in words, notes) for position, name in names.items()]
            table, unread = read_columns(columns, separator, decimal, notes)
        if unread and not lenient:
            raise ValueError(next(iter(unread.values())))
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None
    for note in notes:
        warnings.warn(note, stacklevel=2)
    table.attrs["encoding"] = encoding
    table.attrs["unread"] = {name: f"{os.fspath(path)}: {error}" for name, error in unread.items()}
    return table


def _as_typed(rows: list[Row], body: list[Row], names: dict[int, str]) -> pd.DataFrame:
    typed = dict(rows)  # the body has lost the cells that `missing` names
    cells = [[as_text(typed[row.number][position]) for position in names] for row in body]
    return pd.DataFrame(cells, columns=list(names.values()))


def _texts(values: object) -> set[str]:
    return set() if values is None else set(map(str, one_or_many(values)))


# From the bytes of a CSV or TSV file to rows of cells.

_SEPARATORS = "\t;|,"  # the comma comes last, to lose ties: it also occurs in numbers and names
_CODE_PAGES = ("cp1252", "cp1251", "cp1253", "cp932", "gb18030")
"""Western, Cyrillic, Greek, Japanese and Chinese. With more to choose from, short files are misread."""
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", *_CODE_PAGES]
_SAMPLE_CHARACTERS = 100_000
_SAMPLE_LINES = 200
"""The separator is chosen from the start of the file, which this many lines take past any title."""


def decode(data: bytes, stated: str | None, notes: list[str]) -> tuple[str, str]:
    """The file's text, and its encoding: the stated one, or else the likeliest."""
    encoding = stated or _likeliest_encoding(data)
    try:
        text = data.decode(encoding)
    except LookupError:
        raise ValueError(f'encoding={encoding!r} is unknown. Try "utf-8" or "cp1252".') from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f'line {line} is not {encoding} text. Save the table as "CSV UTF-8" or xlsx, '
            'or set the encoding, such as encoding="cp1252".'
        ) from None
    # Most bytes mean something in every code page, so only the user can tell that a guess was right.
    if not stated and encoding in _CODE_PAGES and not text.isascii():
        example = next(cell for cell in re.split(rf"[{_SEPARATORS}\r\n]", text) if not cell.isascii())
        notes.append(
            f"The file is not Unicode, and was read as {encoding}, which gives {example[:60]!r}. "
            'If that is wrong, set the encoding, such as encoding="cp1252" or encoding="cp1250".'
        )
    return text, encoding


def _likeliest_encoding(data: bytes) -> str:
    """By charset-normalizer's measures. Signs such as £ leave ties, which go to the commoner encoding."""
    # A table is mostly digits and separators, so it needs more samples than prose, and may look messier.
    found = charset_normalizer.from_bytes(
        data, steps=20, chunk_size=2048, threshold=1, cp_isolation=_ENCODINGS
    )
    ranks = {
        name: (name in _CODE_PAGES, match.chaos, -match.coherence, _ENCODINGS.index(name))
        for match in found
        for name in match.could_be_from_charset
    }
    return codecs.lookup(min(ranks, key=ranks.__getitem__, default="utf_8")).name


def read_delimited(text: str, separator: str | None) -> tuple[list[Row], str]:
    """The rows that hold anything, and the separator."""
    text = re.sub(r"\r+\n|\r", "\n", text).lstrip("\ufeff")
    if re.search(r"[\x01-\x08\x0e-\x19]|\0[^\0]\0[^\0]\0", text):
        raise ValueError('this is not a text file. Save it as CSV or xlsx, or try encoding="utf-16-le".')
    text = text.removesuffix("\x1a")  # DOS's end of file
    if declared := re.match(r'"?sep=(.)"?[,;\t]*(?=\n)', text):  # Excel's first line
        separator = separator or declared[1]
        text = text[declared.end() :]
    separator = separator or _guess_separator(text)
    require_size("the table", n_cells=text.count(separator) + text.count("\n"))
    try:
        return _split(text, separator), separator
    except ValueError:  # perhaps only for spaces after a closing quotation mark
        unpadded = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', text, flags=re.MULTILINE)
        return _split(unpadded, separator), separator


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


# From the bytes of an xlsx, xls or ods workbook to rows of cells.
#
# Calamine reads the cells, but gives a failed formula as an empty cell. So those are first rewritten as text.

_ZIP = b"PK\x03\x04"
_XLS = b"\xd0\xcf\x11\xe0"
SIGNATURES = (_ZIP, _XLS)
_ODS_ERROR = re.compile(rb' office:string-value=""| calcext:value-type="error"')  # these hide its text
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
_FORMULA_CELL = re.compile(  # a cell whose result is not text, its formula, and the result if it has one
    rb'<(?P<tag>(?:\w+:)?c) (?![^>]*t="str")[^>]*?\br="(?P<column>[A-Z]+)(?P<row>\d+)"[^>]*(?<!/)>'
    rb"\s*<(?:\w+:)?f\b(?:[^>]*/>|[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v>(?P<result>[^<]*))?.*?</(?P=tag)>",
    re.DOTALL,
)


def read_workbook(data: bytes, sheet: str | None, notes: list[str]) -> list[Row]:
    """The rows that hold anything, all of one length, from the named sheet or the only one in use."""
    try:
        readable = _with_failures_as_text(data, notes) if data.startswith(_ZIP) else data
        book = CalamineWorkbook.from_filelike(io.BytesIO(readable))
        pages = {page.name: page for page in book.sheets_metadata if page.typ == SheetTypeEnum.WorkSheet}
        visible = [name for name, page in pages.items() if page.visible == SheetVisibleEnum.Visible]
        wanted = [name for name in pages if name == sheet] if sheet else visible
        used = {name: rows for name in wanted if (rows := _rows(book.get_sheet_by_name(name), data))}
    except TooLargeError:
        raise
    except Exception as error:  # each library passes on whatever its zip and XML readers raise
        raise ValueError(
            f"this is not an xlsx, xls or ods workbook, or it is damaged or has a password ({error}). "
            "Save it again as xlsx or CSV."
        ) from error
    if sheet and not wanted:
        raise ValueError(f"there is no sheet {sheet!r}. Set sheet to one of {list(pages)}.")
    tables = [name for name, rows in used.items() if any(len(filled(row)) > 1 for row in rows)]
    choices = tables if len(tables) == 1 else list(used)
    if len(choices) > 1:
        raise ValueError(f'the sheets {choices} all hold data. Choose one, such as sheet="{choices[0]}".')
    if others := [name for name in used if name not in choices]:
        notes.append(f"The sheets {others} were left out as notes: they have one column.")
    return used[choices[0]] if choices else []


def _with_failures_as_text(data: bytes, notes: list[str]) -> bytes:
    archive = ZipFile(io.BytesIO(data))
    require_size("the workbook, once unpacked,", n_bytes=sum(part.file_size for part in archive.infolist()))
    # This leaves out the binary sheets of xlsb, in which a failure could not be found.
    parts = {name: archive.read(name) for name in archive.namelist() if not name.endswith(".bin")}
    stale = bool(re.search(rb'fullCalcOnLoad="(1|true)"', parts.get("xl/workbook.xml", b"")))
    if re.search(rb'number-rows-spanned="(?!1")', parts.get("content.xml", b"")):
        notes.append("Cells merged down a column are read as gaps, but for the first. Save as xlsx instead.")
    rewritten = io.BytesIO()
    with ZipFile(rewritten, "w") as copy:
        for name, xml in parts.items():
            is_sheet = "worksheets/" in name
            copy.writestr(name, _xlsx_sheet(xml, stale) if is_sheet else _ODS_ERROR.sub(b"", xml))
    return rewritten.getvalue()


def _xlsx_sheet(xml: bytes, stale: bool) -> bytes:
    """A `stale` workbook asks to be recalculated. There, a column whose results are all 0 has none yet."""
    places = _FILLED_CELL.findall(xml)
    width = max((column_index_from_string(column.decode()) for column, _ in places), default=0)
    height = max((int(row) for _, row in places), default=0)
    require_size("a sheet", n_cells=width * height)  # calamine sets memory aside for the empty cells too
    computed = {cell["column"] for cell in _FORMULA_CELL.finditer(xml) if (cell["result"] or b"0") != b"0"}

    def marked(cell: re.Match[bytes]) -> bytes:
        if cell["result"] and (not stale or cell["column"] in computed):
            return cell[0]
        return b'<c r="%b%b" t="str"><v>%b</v></c>' % (cell["column"], cell["row"], UNCOMPUTED.encode())

    return re.sub(rb' t="e"(?=[^<]*>)', b' t="str"', _FORMULA_CELL.sub(marked, xml))


def _rows(page: CalamineSheet, data: bytes) -> list[Row]:
    require_size(f"the sheet {page.name!r}", n_cells=(page.total_height + 1) * (page.total_width + 1))
    grid = [[_value(value) for value in values] for values in page.to_python(skip_empty_area=False)]
    if data.startswith(_XLS):  # it can't be rewritten, so xlrd finds the failures
        sheet = xlrd.open_workbook(file_contents=data, logfile=io.StringIO()).sheet_by_name(page.name)
        for cells, originals in zip(grid, sheet.get_rows(), strict=False):
            for position, original in enumerate(originals):
                if original.ctype == xlrd.XL_CELL_ERROR:
                    cells[position] = xlrd.error_text_from_code[original.value]
    rows = [Row(number, cells) for number, cells in enumerate(grid, start=1) if any(c != "" for c in cells)]
    # A value merged down a column belongs to each of its rows, but is stored in the first alone.
    for (top, left), (bottom, right) in page.merged_cell_ranges or []:
        for cells in grid[top + 1 : bottom + 1]:
            if left == right < len(cells):
                cells[left] = grid[top][left]
    return rows


def _value(value: object) -> Cell:
    if isinstance(value, bool):
        return str(value).upper()
    return float(value) if isinstance(value, int | float) else tidy(str(value).replace("\r\n", "\n"))
