"""`read_table`: bytes to rows, rows to a layout, and its columns to a DataFrame."""

import csv
import datetime
import html
import io
import json
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import xlrd
from openpyxl.utils import column_index_from_string
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from aggfit.core.inputs import one_or_many
from aggfit.tables.cells import (
    MAX_BYTES,
    UNCOMPUTED,
    Cell,
    Measured,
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
        Such as "cp1251". A file that is not UTF-8, 16 or 32 needs it.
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
        Each column holds numbers or text, with NaN for a missing value. 45% is 0.45, and 4:30 is 4.5.
        `attrs["units"]` has the unit of each column of numbers, such as "kg", "%" or "" for none.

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
            separator = None
        elif sheet is not None:
            raise ValueError(f"sheet={sheet!r} was given, but this is not a workbook. Leave it out.")
        else:
            rows, separator = read_delimited(decode(data, encoding), separator)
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
_SAMPLE_CHARACTERS = 100_000
_SAMPLE_LINES = 200
"""The separator is chosen from the start of the file, which this many lines take past any title."""


def decode(data: bytes, encoding: str | None) -> str:
    """A file that is not Unicode doesn't say its code page, and every way of guessing misreads some."""
    try:
        return data.decode(encoding or json.detect_encoding(data))
    except LookupError:
        raise ValueError(f'encoding={encoding!r} is unknown. Try "utf-8" or "cp1252".') from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f'line {line} is not {error.encoding} text. Save the table as "CSV UTF-8" or xlsx, or say its '
            'code page: encoding="cp1252" for Western Europe, encoding="cp1250" for Central, and so on.'
        ) from None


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
# Calamine reads the cells, but gives a failed formula as an empty cell. Nor does it give a number's format,
# which holds its unit. So both kinds of cell are first rewritten as text.

_ZIP = b"PK\x03\x04"
_XLS = b"\xd0\xcf\x11\xe0"
SIGNATURES = (_ZIP, _XLS)
_ODS_ERROR = re.compile(rb' office:string-value=""| calcext:value-type="error"')  # these hide its text
_MEASURED = "#MEASURED"
_ODS_UNIT = re.compile(
    rb'office:value-type="(percentage|currency)"(?: office:currency="(\w*)")? office:value="([^"]*)"'
)
_CURRENCIES = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_STYLED_NUMBER = re.compile(  # a cell with a style and a number, which may be a formula's result
    rb'<(?P<tag>(?:\w+:)?c) (?![^>]*t="(?!n")\w+")(?=[^>]*\bs="(?P<style>\d+)")'
    rb'[^>]*?\br="(?P<place>\w+)"[^>]*(?<!/)>'
    rb"(?:(?!</(?P=tag)>).)*?<(?:\w+:)?v>(?P<number>[^<]+)<.*?</(?P=tag)>",
    re.DOTALL,
)
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
_FORMULA_CELL = re.compile(  # a cell whose result is not text, its formula, and the result if it has one
    rb'<(?P<tag>(?:\w+:)?c) (?![^>]*t="str")[^>]*?\br="(?P<column>[A-Z]+)(?P<row>\d+)"[^>]*(?<!/)>'
    rb"\s*<(?:\w+:)?f\b(?:[^>]*/>|[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v>(?P<result>[^<]*))?.*?</(?P=tag)>",
    re.DOTALL,
)


def read_workbook(data: bytes, sheet: str | None, notes: list[str]) -> list[Row]:
    """The rows that hold anything, all of one length, from the named sheet or the only one in use."""
    try:
        readable = _rewritten(data, notes) if data.startswith(_ZIP) else data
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


def _rewritten(data: bytes, notes: list[str]) -> bytes:
    archive = ZipFile(io.BytesIO(data))
    require_size("the workbook, once unpacked,", n_bytes=sum(part.file_size for part in archive.infolist()))
    # This leaves out the binary sheets of xlsb, in which a failure could not be found.
    parts = {name: archive.read(name) for name in archive.namelist() if not name.endswith(".bin")}
    stale = bool(re.search(rb'fullCalcOnLoad="(1|true)"', parts.get("xl/workbook.xml", b"")))
    if re.search(rb'number-rows-spanned="(?!1")', parts.get("content.xml", b"")):
        notes.append("Cells merged down a column are read as gaps, but for the first. Save as xlsx instead.")
    units = _units_of_styles(parts.get("xl/styles.xml", b"").decode())
    rewritten = io.BytesIO()
    with ZipFile(rewritten, "w") as copy:
        for name, xml in parts.items():
            if "worksheets/" in name:
                xml = _with_units(_xlsx_sheet(xml, stale), units)
            copy.writestr(name, _ODS_UNIT.sub(_ods_unit, _ODS_ERROR.sub(b"", xml)))
    return rewritten.getvalue()


def _units_of_styles(styles: str) -> dict[int, str]:
    codes = {9: "0%", 10: "0.00%"} | dict.fromkeys(range(5, 9), "$")  # Excel's own
    for tag in re.findall(r"<(?:\w+:)?numFmt [^>]*>", styles.partition("cellXfs")[0]):
        fields = dict(re.findall(r'(\w+)="([^"]*)"', tag))
        codes[int(fields["numFmtId"])] = html.unescape(fields["formatCode"])
    tags = re.findall(r"<(?:\w+:)?xf\b[^>]*>", styles.partition("cellXfs")[2])
    ids = [int(found[1]) if (found := re.search(r'numFmtId="(\d+)"', tag)) else 0 for tag in tags]
    return {
        style: unit for style, number in enumerate(ids) if (unit := _unit_of_format(codes.get(number, "")))
    }


def _unit_of_format(code: str) -> str:
    """Of a format such as 0.0%, [$€-407]#,##0 or 0.00 "kg". A date or a time has none."""
    code = re.sub(
        r"\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].", lambda part: part[1] or "", code.partition(";")[0]
    )
    if re.search(r"[dyhsm]", re.sub(r'"[^"]*"|\\.', "", code), re.IGNORECASE):
        return ""
    if '"%"' in code or "\\%" in code:  # this one only shows the sign, and doesn't multiply
        return ""
    return "".join(re.findall(r"[%$€£¥₹°]|[^\W\d]", re.sub(r"General|[eE][-+]", "", code)))


def _with_units(xml: bytes, units: dict[int, str]) -> bytes:
    def marked(cell: re.Match[bytes]) -> bytes:
        if not (unit := units.get(int(cell["style"]))):
            return cell[0]
        text = b" ".join([_MEASURED.encode(), cell["number"], unit.encode()])
        return b'<c r="%b" t="str"><v>%b</v></c>' % (cell["place"], text)

    return _STYLED_NUMBER.sub(marked, xml) if units else xml


def _ods_unit(cell: re.Match[bytes]) -> bytes:
    currency = (cell[2] or b"").decode()
    unit = "%" if cell[1] == b"percentage" else _CURRENCIES.get(currency, currency)
    return f'office:value-type="string" office:string-value="{_MEASURED} {cell[3].decode()} {unit}"'.encode()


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
    if data.startswith(_XLS):  # it can't be rewritten, so xlrd finds the failures and the units
        book = xlrd.open_workbook(file_contents=data, logfile=io.StringIO(), formatting_info=True)
        units = [
            _unit_of_format(book.format_map[style.format_key].format_str or "") for style in book.xf_list
        ]
        for cells, originals in zip(grid, book.sheet_by_name(page.name).get_rows(), strict=False):
            for position, original in enumerate(originals[: len(cells)]):
                if original.ctype == xlrd.XL_CELL_ERROR:
                    cells[position] = xlrd.error_text_from_code[original.value]
                elif original.ctype == xlrd.XL_CELL_NUMBER and units[original.xf_index]:
                    cells[position] = Measured(original.value, units[original.xf_index])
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
    if isinstance(value, datetime.timedelta):
        seconds = round(abs(value.total_seconds()))
        return f"{'-' * (value.days < 0)}{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    if isinstance(value, str) and (cell := re.fullmatch(rf"{_MEASURED} ([-+.\deE]+) (\S*)", value)):
        return Measured(float(cell[1]), cell[2])
    return float(value) if isinstance(value, int | float) else tidy(str(value).replace("\r\n", "\n"))
