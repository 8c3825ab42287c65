"""Find the header and the data among titles, notes and empty columns."""

import re
from collections import Counter

import numpy as np

from aggfit.tables.cells import (
    UNCOMPUTED,
    Cell,
    Row,
    address,
    as_text,
    filled,
    is_missing,
    label,
    letter,
    parse_number,
)

TOP_ROWS = 200
"""The header is looked for among this many rows, whose lower half shows the table's width."""
REPEATS = 4
"""A column has a pattern if its words, with all numbers counted as one word, occur this often on average."""
ROUNDING = 0.01
"""A typed total or mean may be off by this share."""

_NOTE = re.compile(r"(sources?|notes?)\b|[*#©]|```", re.IGNORECASE)
_SUMMARY = re.compile(r"((grand )?totals?|sum|average|mean):?", re.IGNORECASE)
_MARK = re.compile(r"[a-z](, ?[a-z])*|[a-z]{2}|[A-Z*†‡]|\*+|[(\[]\w{1,2}[)\]]")
_DASHES = re.compile(r"[+|:]*[-=_–—─][-=_–—─+|: ]*")


def find_layout(
    rows: list[Row], header_row: int | None, missing: set[str], notes: list[str]
) -> tuple[dict[int, str], list[Row]]:
    """The names by position, and the data with `missing` cells emptied. `notes` learns what is left out."""
    rows = [row for row in rows if not _is_rule(row, length=3)]
    if not rows:
        raise ValueError("the file is empty. Check that it is the right file.")
    header = _find_header(rows) if header_row is None else {row.number: row for row in rows}.get(header_row)
    if header is None:
        raise ValueError(f"header_row={header_row!r} is not a row with anything in it. Count rows from 1.")
    body = [row for row in rows if row.number > header.number]
    if len(filled(header)) > 1:
        if body and _is_rule(body[0], length=1) and not any("+" in row.cells for row in body):
            body = body[1:]  # beside +, a lone dash is a rating
        end = _end_of_data(body)
        closing = [row for row in body[end:] if not label(row).startswith("```")]
        notes += [f"Row {row.number} was left out as a note: {label(row)!r}." for row in closing]
        body = body[:end]
    if not body:
        raise ValueError(f"there is no data below the column names in row {header.number}. Add some rows.")
    _require_even(header, body)
    if missing:
        body = _emptied(body, missing)
    while _holds_more_names(body[0], body[1:TOP_ROWS]):
        number = body.pop(0).number
        notes.append(f"Row {number} was left out as more names or units. header_row={number} would use them.")
    names = _names(header, body)
    last = body[-1]
    if len(body) > 2 and _SUMMARY.fullmatch(label(last)):
        if _summarises(last, body[:-1], names):
            notes.append(f"Row {body.pop().number} was left out: it sums up the other rows.")
        else:
            notes.append(f"Row {last.number}, {label(last)!r}, was kept as data. Delete it if it is a total.")
    return names, body


def _is_rule(row: Row, length: int) -> bool:
    """Whether the row is a line of dashes, at least `length` long in some cell."""
    texts = (as_text(cell) for cell in row.cells if cell != "")
    return all(map(_DASHES.fullmatch, texts)) and any(len(as_text(cell)) >= length for cell in row.cells)


def _emptied(body: list[Row], missing: set[str]) -> list[Row]:
    def spelling(cell: Cell) -> str:  # one text for -99, -99.0 and -99,00
        return re.sub(r"^(-?\d+)[.,]00?$", r"\1", as_text(cell))

    stated = set(map(spelling, missing))
    gaps = {cell for cell in set().union(*(row.cells for row in body)) if spelling(cell) in stated}
    return [Row(row.number, ["" if cell in gaps else cell for cell in row.cells]) for row in body]


def _holds_more_names(row: Row, below: list[Row]) -> bool:
    """Whether the row is words that never recur, above two or more columns with a pattern, as in a survey."""
    if any(label(near).startswith('{"ImportId"') for near in [row, *below[:1]]):  # ends Qualtrics' header
        return bool(below)
    patterns = 0
    for position in filled(row):
        cell = row.cells[position]
        kinds = ["number" if parse_number(c) else c for c in _present(below, position)]
        if _is_bare_number(cell) or cell in kinds:
            return False
        if kinds and not is_missing(cell) and not parse_number(cell):
            patterns += len(kinds) >= REPEATS * len(set(kinds))
    return patterns > 1


def _present(rows: list[Row], position: int) -> list[Cell]:
    """A column's cells, less its gaps."""
    cells = (row.cells[position] for row in rows if position < len(row.cells))
    return [cell for cell in cells if not is_missing(cell)]


def _summarises(row: Row, above: list[Row], names: dict[int, str]) -> bool:
    """Whether most of the row's numbers are the sums or the means of their columns, by either mark."""
    matches = []
    for position in names:
        numbers = [number for cell in _present(above, position) if (number := parse_number(cell))]
        if numbers and (total := parse_number(row.cells[position])):
            readings = np.array([(n.point, n.comma) for n in [*numbers, total]], dtype=float)
            summaries = [readings[:-1].sum(axis=0), readings[:-1].mean(axis=0)]
            matches.append(np.isclose(readings[-1], summaries, rtol=ROUNDING).any())
    return bool(2 * sum(matches) > len(matches))


def _find_header(rows: list[Row]) -> Row:
    """The first row that names every column, if it reads as names. Else the first that is mostly filled."""
    top = rows[:TOP_ROWS]
    counts = Counter(position for row in top[len(top) // 2 :] for position in filled(row))
    # The first column may hold the rows' names, and a sparse one footnotes. Neither needs a name itself.
    used = {position for position in sorted(counts)[1:] if 2 * counts[position] > max(counts.values())}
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
            f"or set header_row={header.number} if these are the names and only data follows them."
        )
    return header


def _is_preamble(row: Row, width: int) -> bool:
    """Whether the row is a title, a line such as "Exported: today", or a Markdown fence."""
    positions = filled(row)
    is_title = len(positions) == 1 and (width > 2 or (width == 2 and positions == [0]))
    return is_title or (len(positions) <= 2 and label(row).endswith(":")) or label(row).startswith("```")


def _reads_as_names(candidate: Row, rows: list[Row]) -> bool:
    cells = {(position, candidate.cells[position]) for position in filled(candidate)}
    recurs = any(cells & set(enumerate(row.cells)) for row in rows if row.number > candidate.number)
    return not recurs and _stray_number(candidate) is None and not any(is_missing(c) for _, c in cells)


def _recurring_word(header: Row, rows: list[Row]) -> int | None:
    """The position of a word that recurs below itself, unless a name above numbers shows this is a header."""
    below = [row for row in rows if row.number > header.number]
    while below and _holds_more_names(below[0], below[1:]):
        below = below[1:]
    recurring = []
    for position in filled(header):
        name = header.cells[position]
        column = _present(below, position)
        if _is_bare_number(name) or is_missing(name):
            continue
        if name in column:
            recurring.append(position)
        elif column and all(map(parse_number, column)):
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
        says_so = bool(_NOTE.match(label(row)))
        is_text = not any(parse_number(cell) for cell in row.cells)
        if not is_text or (len(filled(row)) > 1 and not (says_so and ":" in label(row))):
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
    """Each column's name. One that lacks a name, as row names and footnotes do, goes by its letter."""
    names = {position: " ".join(as_text(header.cells[position]).split()) for position in filled(header)}
    last = max(names)
    for position in sorted(set(range(max(len(row.cells) for row in body))) - set(names)):
        for row in (r for r in body if position < len(r.cells) and r.cells[position] != ""):
            names[position] = f"column {letter(position)}"
            # Past the last name, anything but a footnote's mark may have slipped out of its column.
            if position < last or _MARK.fullmatch(as_text(row.cells[position])):
                continue
            raise ValueError(
                f"{address(row.number, position)} (row {row.number}) holds {as_text(row.cells[position])!r}, "
                f"but its column has no name in row {header.number}. Name the column or clear the cell. If "
                "the row has slipped, put quotation marks around the cell that contains the separator."
            )
    seen: dict[str, str] = {}
    for position, name in names.items():
        where = address(header.number, position)
        if name == UNCOMPUTED:
            raise ValueError(f"{where} holds a formula with no result. Recalculate the workbook and save it.")
        if seen.setdefault(name, where) != where:
            raise ValueError(f"the name {name!r} is a duplicate: see {seen[name]} and {where}. Rename one.")
    return dict(sorted(names.items()))
