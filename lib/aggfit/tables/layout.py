"""Find the header and the data among titles, notes and empty columns."""

import re
from collections import Counter
from dataclasses import dataclass

from aggfit.tables.cells import is_missing, parse_number
from aggfit.tables.grid import Cell, Row, address, as_text, filled, letter

_NOTE = re.compile(r"(sources?|notes?)\b|[*#©]|```", re.IGNORECASE)
TOP_ROWS = 200
"""The header is looked for among this many rows, whose lower half shows the table's width."""


@dataclass(frozen=True)
class Layout:
    names: dict[int, str]
    """Each column's name, by its position in the file."""
    body: list[Row]
    notes: list[Row]
    """Lines of text below the data."""


def find_layout(rows: list[Row], header_row: int | None) -> Layout:
    if not rows:
        raise ValueError("the file is empty. Check that it is the right file.")
    header = _find_header(rows) if header_row is None else _row_numbered(rows, header_row)
    body = [row for row in rows if row.number > header.number]
    end = _end_of_data(body) if len(filled(header)) > 1 else len(body)
    if end == 0:
        raise ValueError(f"there is no data below the column names in row {header.number}. Add some rows.")
    _require_even(header, body[:end])
    return Layout(_names(header, body[:end]), body[:end], body[end:])


def _row_numbered(rows: list[Row], number: int) -> Row:
    for row in rows:
        if row.number == number:
            return row
    raise ValueError(f"header_row={number!r} is not a row with anything in it. Count rows from 1.")


def _find_header(rows: list[Row]) -> Row:
    """The first row that names every column, if it reads as names. Else the first that is mostly filled."""
    top = rows[:TOP_ROWS]
    counts = Counter(position for row in top[len(top) // 2 :] for position in filled(row))
    used = set(sorted(counts)[1:])  # a column of row names often has no name itself
    candidates = [row for row in top if not _is_preamble(row, len(counts))] or top
    complete = next((row for row in candidates if used <= set(filled(row))), None)
    if complete and _reads_as_names(complete, top):
        above = [row for row in candidates if row.number < complete.number]
        # Rows of data above it would mean a second table, not a title.
        if not any(sum(parse_number(cell) is not None for cell in row.cells) > 1 for row in above):
            return complete
    header = next((row for row in candidates if 2 * len(filled(row)) > len(counts)), candidates[0])
    if (position := _stray_number(header)) is not None:
        raise ValueError(
            f"row {header.number} should name the columns, but {address(header.number, position)} holds "
            f"the number {as_text(header.cells[position])}. Add a row of names, or set header_row to the "
            "number of the row that has them."
        )
    if (position := _recurring_word(header, top)) is not None:
        raise ValueError(
            f"row {header.number} should name the columns, but {header.cells[position]!r} in "
            f"{address(header.number, position)} recurs in its column, as data would. Add a row of names, "
            f"or set header_row={header.number} if these are the names."
        )
    return header


def _is_preamble(row: Row, width: int) -> bool:
    """Whether the row is a title, a line such as "Exported: today", or a Markdown fence."""
    positions = filled(row)
    first = as_text(row.cells[positions[0]])
    is_title = len(positions) == 1 and (width > 2 or (width == 2 and positions == [0]))
    return is_title or (len(positions) <= 2 and first.endswith(":")) or first.startswith("```")


def _reads_as_names(candidate: Row, rows: list[Row]) -> bool:
    cells = {(position, candidate.cells[position]) for position in filled(candidate)}
    recurs = any(cells & set(enumerate(row.cells)) for row in rows if row.number > candidate.number)
    return not recurs and _stray_number(candidate) is None and not any(is_missing(c) for _, c in cells)


def _recurring_word(header: Row, rows: list[Row]) -> int | None:
    """The position of a word that recurs below itself, unless a name above numbers shows this is a header."""
    below = [row.cells for row in rows if row.number > header.number]
    recurring = []
    for position in filled(header):
        name = header.cells[position]
        if _is_bare_number(name):
            continue
        column = [cells[position] for cells in below if position < len(cells)]
        if name in column:
            recurring.append(position)
        elif not is_missing(name):
            present = [cell for cell in column if not is_missing(cell)]
            if present and all(map(parse_number, present)):
                return None
    return next(iter(recurring), None)


def _stray_number(row: Row) -> int | None:
    """The position of a number that is no likely name. Years are likely, and so is pandas' 0, 1, 2..."""
    numbers = {position: as_text(cell) for position, cell in enumerate(row.cells) if _is_bare_number(cell)}
    texts = list(numbers.values())
    years = all(re.fullmatch(r"(19|20)\d\d", text) for text in texts)
    if len(texts) > 1 and (years or texts == [str(i) for i in range(len(texts))]):
        return None
    return next(iter(numbers), None)


def _is_bare_number(cell: Cell) -> bool:
    number = parse_number(cell)
    return number is not None and not number.unit[:1].isalpha()


def _end_of_data(body: list[Row]) -> int:
    """Where the closing notes begin: lone texts that follow a blank row, or that say they are notes."""
    end = len(body)
    for index in reversed(range(len(body))):
        row = body[index]
        first = as_text(row.cells[filled(row)[0]])
        says_so = bool(_NOTE.match(first))
        is_text = not any(parse_number(cell) for cell in row.cells)
        if not is_text or (len(filled(row)) > 1 and not (says_so and ":" in first)):
            break
        if says_so or (index > 0 and row.number > body[index - 1].number + 1):
            end = index
    return end


def _require_even(header: Row, body: list[Row]) -> None:
    """A row with a cell too many or too few has its values under the wrong names."""
    needed = filled(header)[-1] + 1
    usual = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    for row in body:
        length = len(row.cells)
        if length < needed or length not in (needed, usual, len(header.cells)):
            raise ValueError(
                f"row {row.number} has {length} cells, but row {header.number} names {needed} columns. "
                "Give each row one cell per column, even if empty, and put quotation marks around any "
                "cell that contains the separator."
            )


def _names(header: Row, body: list[Row]) -> dict[int, str]:
    """Each column's name. Only a column just before the first name may lack one."""
    names = {position: " ".join(as_text(header.cells[position]).split()) for position in filled(header)}
    first = min(names)
    for position in sorted(set(range(max(len(row.cells) for row in body))) - set(names)):
        row = next((r for r in body if position < len(r.cells) and r.cells[position] != ""), None)
        if row and position == first - 1:
            names[position] = f"column {letter(position)}"
        elif row:
            raise ValueError(
                f"{address(row.number, position)} (row {row.number}) holds {as_text(row.cells[position])!r}, "
                f"but its column has no name in row {header.number}. Name the column or clear the cell. If "
                "the row has slipped, put quotation marks around the cell that contains the separator."
            )
    seen: dict[str, int] = {}
    for position, name in names.items():
        if seen.setdefault(name, position) != position:
            raise ValueError(
                f"the column name {name!r} is a duplicate: it is in {address(header.number, seen[name])} and "
                f"in {address(header.number, position)}. Rename one of them."
            )
    return dict(sorted(names.items()))
