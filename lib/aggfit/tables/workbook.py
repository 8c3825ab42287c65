"""From the bytes of an xlsx workbook to rows of cells."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.cell import ReadOnlyCell
from openpyxl.utils import range_boundaries
from openpyxl.worksheet._read_only import ReadOnlyWorksheet

from aggfit.tables.grid import MAX_EXACT_INTEGER, Cell, Row, address, require_cells, require_size, tidy


def read_workbook(data: bytes, sheet: str | None) -> list[Row]:
    """The rows that hold anything, all of one length, from the named sheet or the only one in use."""
    with _reading():
        unpacked = sum(part.file_size for part in ZipFile(io.BytesIO(data)).infolist())
    require_size(unpacked, "the workbook, once unpacked,")
    with _reading():
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    page = _choose_sheet(book.worksheets, sheet)
    with _reading(), page._get_source() as source:  # openpyxl streams no word of formulas or merged cells
        xml = source.read()
    if re.search(rb"<(\w+:)?f[ >/]", xml):
        _require_computed(data, page)
    rows = [Row(number, [_value(cell.value) for cell in cells]) for number, cells in _scan(page)]
    rows = [row for row in rows if any(cell != "" for cell in row.cells)]
    width = max((len(row.cells) for row in rows), default=0)
    require_cells(width * len(rows))
    for row in rows:
        row.cells.extend([""] * (width - len(row.cells)))
    _fill_merged(rows, xml)
    return rows


@contextmanager
def _reading() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles and extensions
            yield
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise ValueError(
            f"this is not an xlsx workbook, or it is damaged ({error}). Save it again as xlsx or CSV."
        ) from error


def _scan(page: ReadOnlyWorksheet) -> Iterator[tuple[int, tuple[ReadOnlyCell, ...]]]:
    """Each row's number and cells, up to the limit on cells."""
    page.reset_dimensions()  # some programs state them wrongly
    rows = enumerate(page.iter_rows(), start=1)
    count = 0
    while True:
        with _reading():
            row = next(rows, None)
        if row is None:
            return
        count += max(len(row[1]), 1)
        require_cells(count)
        yield row


def _choose_sheet(pages: list[ReadOnlyWorksheet], name: str | None) -> ReadOnlyWorksheet:
    if name is not None:
        for page in pages:
            if page.title == name:
                return page
        raise ValueError(f"there is no sheet {name!r}. Set sheet to one of {[p.title for p in pages]}.")
    visible = [page for page in pages if page.sheet_state == "visible"]
    used = [page for page in visible if _has_row_of(page, 1)]
    tables = [page for page in used if _has_row_of(page, 2)]
    if len(used) > 1 and len(tables) == 1:
        notes = [page.title for page in used if page is not tables[0]]
        warnings.warn(f"The sheets {notes} were left out as notes: they have one column.", stacklevel=5)
        return tables[0]
    if len(used) > 1:
        titles = [page.title for page in used]
        raise ValueError(f'the sheets {titles} all hold data. Choose one, such as sheet="{titles[0]}".')
    if not used:
        raise ValueError("the workbook is empty. Check that it is the right file.")
    return used[0]


def _has_row_of(page: ReadOnlyWorksheet, count: int) -> bool:
    return any(sum(cell.value is not None for cell in cells) >= count for _, cells in _scan(page))


def _require_computed(data: bytes, page: ReadOnlyWorksheet) -> None:
    with _reading():
        formulas = load_workbook(io.BytesIO(data), read_only=True)[page.title]
    for (number, results), (_, sources) in zip(_scan(page), _scan(formulas), strict=True):
        for position, (result, source) in enumerate(zip(results, sources, strict=True)):
            # A formula that came out as "" has no value either, but its type is text.
            if source.data_type == "f" and result.value is None and result.data_type == "n":
                raise ValueError(
                    f"{address(number, position)} holds a formula that was never computed. "
                    "Open the workbook in a spreadsheet program and save it."
                )


def _value(value: object) -> Cell:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() if abs(value) > MAX_EXACT_INTEGER:
            return str(value)
        case int() | float():
            return float(value)
        case datetime.datetime():
            return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    return tidy(str(value))


def _fill_merged(rows: list[Row], xml: bytes) -> None:
    """A value merged down a column belongs to each of its rows, but is stored in the first alone."""
    cells = {row.number: row.cells for row in rows}
    for merged in re.findall(rb'mergeCell\s+ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"', xml):
        left, top, right, bottom = range_boundaries(merged.decode())
        if left == right and top in cells and left <= len(cells[top]):
            for number in range(top + 1, min(bottom, rows[-1].number) + 1):
                if number in cells:
                    cells[number][left - 1] = cells[top][left - 1]
