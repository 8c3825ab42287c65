"""What goes into a cell, and how it looks. Text is always text: only a `CellFormula` is calculated."""

import re

from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.styles import Alignment, Border, Font, NamedStyle, PatternFill, Side

MAX_TEXT = 32_767
"""The characters that Excel holds in a cell."""
# The format writes a character that XML can't hold as _x0001_. So text that looks like that is escaped too.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{1,4}_)")
_STARTS_A_FORMULA = ("=", "+", "-", "@", "'")
_OTHER_SPACES = ('"\u00a0"', '"\u3000"', "CHAR(9)", "CHAR(10)", "CHAR(13)")


class CellFormula(str):
    """A formula without its `=`. It never holds a user's text, but refers to the cell that does."""


Content = CellFormula | str | float | None


def put(cell: Cell, content: Content, style: str = "plain") -> None:
    """Fill a cell, in one of the styles of `add_styles`."""
    cell.style = style
    if isinstance(content, CellFormula):
        cell.value = f"={content}"
    elif isinstance(content, str):
        escaped = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", content)
        if len(escaped) > MAX_TEXT:
            raise ValueError(
                f"The text {content[:30]!r}… is too long for a cell, which holds {MAX_TEXT:,} characters."
            )
        cell.value = escaped
        cell.data_type = "s"
        if content.startswith(_STARTS_A_FORMULA):
            cell.quotePrefix = True  # so that it is still text after someone edits the cell
    else:
        cell.value = content


def tidied(cell: str) -> str:
    """A formula for a cell's text in lower case, without stray spaces."""
    text = f'{cell}&""'
    for space in _OTHER_SPACES:
        text = f'SUBSTITUTE({text},{space}," ")'
    return f"LOWER(TRIM({text}))"


def add_styles(book: Workbook, decimals: int) -> None:
    """Yellow cells are for typing in, and green ones hold results. A prediction shows these decimals."""
    line = Side("thin", color="D0D0D0")
    grid = Border(line, line, line, line)
    heading = Alignment("center", "center", wrap_text=True)
    # Wrapped text would overlap the next row, since a row's height doesn't follow its formulas.
    one_line = Alignment("left", shrink_to_fit=True)
    editable = {"fill": _fill("FFF9E5"), "border": grid, "alignment": Alignment("center")}
    result = {"fill": _fill("EAF4EA"), "border": grid, "alignment": Alignment("center")}
    styles: dict[str, dict[str, object]] = {
        "plain": {},
        "page title": {"font": _font(size=14, bold=True)},
        "table title": {"font": _font(size=12, bold=True)},
        "hint": {"font": _font(size=9, color="595959"), "alignment": heading},
        "header": {"font": _font(bold=True, color="FFFFFF"), "fill": _fill("1F4E79"), "alignment": heading},
        "working header": {"font": _font(size=9), "fill": _fill("E7E7E7"), "alignment": heading},
        "fixed": {"border": grid, "alignment": one_line},
        "editable": editable,
        "editable decimal": editable | {"number_format": "0.0000"},
        # The text format keeps a typed 1/2 from becoming a date, and 007 from becoming 7.
        "editable word": editable | {"number_format": "@"},
        "prediction": result | {"number_format": "0." + "0" * decimals},
        "class": result,
        "chance": result | {"number_format": "0.0%"},
        "message": {
            "font": _font(color="9C3D00"),
            "border": grid,
            "alignment": one_line,
        },
    }
    for name, look in styles.items():
        book.add_named_style(NamedStyle(name, **({"font": _font()} | look)))


def _font(size: int = 11, bold: bool = False, color: str = "000000") -> Font:
    return Font("Calibri", size=size, bold=bold, color=color)


def _fill(color: str) -> PatternFill:
    return PatternFill("solid", fgColor=color)
