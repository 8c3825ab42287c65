"""The sheet Predict: a row's label, its inputs, its results, and then its workings."""

import math
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd
from openpyxl.utils import get_column_letter
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.table import Table, TableColumn
from openpyxl.worksheet.worksheet import Worksheet

from aggfit import StableMean
from aggfit.scaling import spelling
from aggfit_cli.spreadsheet import scores
from aggfit_cli.spreadsheet.cells import CellFormula, Content, put
from aggfit_cli.spreadsheet.criteria import Model, SheetCriterion
from aggfit_cli.spreadsheet.parameters import Parameters, classes_of
from aggfit_cli.spreadsheet.reading import Input, Reading
from aggfit_cli.spreadsheet.workings import BLANK, ROW, Workings, in_row

HEADER_ROW = 5
"""Above it are the title, two notes and the hints."""
_FIRST_INPUT = 2
_WIDTH = 14
_MAX_WIDTH = 28
_SENTENCE_WIDTH = 45
_MAX_MESSAGE_WIDTH = 120
_HEADING_HEIGHT = 38
_LONGEST_TABLE_HEADER = 255


@dataclass(frozen=True)
class ResultColumn:
    """A column that people read."""

    header: str
    hint: str
    formula: str
    style: str


class PredictSheet:
    """Plan the columns of one row. `write` then repeats them."""

    def __init__(self, model: Model, criteria: list[SheetCriterion], tables: Parameters, target: str) -> None:
        self.criteria = criteria
        self.tables = tables
        self.target = target
        classes = classes_of(model)
        labels = [] if classes is None else [str(label) for label in classes.labels]
        self.first_result = _FIRST_INPUT + len(criteria)
        # A prediction and a message. Classes add the predicted one, and the chance of each.
        self.work = Workings(self.first_result + 2 + bool(labels) + len(labels))
        inputs = [
            Input(criterion, in_row(column), f"${get_column_letter(column)}${HEADER_ROW}")
            for column, criterion in enumerate(criteria, start=_FIRST_INPUT)
        ]
        row = Reading(self.work, model, tables, inputs, label=in_row(1))
        if isinstance(model, StableMean):
            score = scores.mean_score(self.work, model, criteria, tables, row)
        else:
            score = scores.choquet_score(self.work, model, criteria, tables, row)
        self.results = self._results(row, score, labels)

    @property
    def width(self) -> int:
        """The number of columns."""
        return self.work.first_column + len(self.work.columns) - 1

    def write(self, sheet: Worksheet, rows: pd.DataFrame, *, copied: int, empty: int) -> None:
        """Fill the sheet with the first of these rows, and then empty ones."""
        first_empty = HEADER_ROW + copied + 1
        last = HEADER_ROW + copied + empty
        shown = f"The first {copied:,} of {len(rows):,} rows are filled in. " if copied < len(rows) else ""
        free = f"rows {first_empty} to {last} are free"
        notes = [
            f"{shown}Type in the yellow cells: {free}. For more, copy a whole row.",
            "The results are formulas. If a preview shows none, open the file and click Enable Editing.",
        ]
        put(sheet["A1"], f"Predict {self.target}", "page title")
        for number, note in enumerate(notes, start=2):
            put(sheet.cell(number, 1), note)
        self._write_headers(sheet, rows.head(copied))
        self._write_inputs(sheet, rows.head(copied), last)
        self._write_formulas(sheet, last)
        self._add_drop_downs(sheet, last)
        if copied:
            sheet.add_table(_table(sheet, first_empty - 1))

        sheet.freeze_panes = sheet.cell(HEADER_ROW + 1, _FIRST_INPUT)
        sheet.sheet_view.showGridLines = False
        sheet.print_area = f"A1:{get_column_letter(self.work.first_column - 1)}{last}"
        sheet.print_title_rows = f"{HEADER_ROW}:{HEADER_ROW}"
        sheet.sheet_properties.pageSetUpPr.fitToPage = True
        sheet.page_setup.fitToHeight = 0
        sheet.page_setup.orientation = "landscape"

    def _results(self, row: Reading, score: str, labels: list[str]) -> list[ResultColumn]:
        def if_scored(formula: str, otherwise: str = BLANK) -> str:
            return f"IF(ISNUMBER({score}),{formula},{otherwise})"

        line = f"{self.tables.line.cell('intercept')}+{self.tables.line.cell('scale')}*{score}"
        hint = f"{self.target}, as a number" if labels else self.target
        results = [ResultColumn("prediction", hint, if_scored(line, row.unscored()), "prediction")]
        if labels:
            label = scores.predicted_class(self.tables, score)
            results.append(ResultColumn("predicted_class", self.target, if_scored(label), "class"))
            chances = scores.chances(self.work, self.tables, labels, score)
            for name, chance in zip(labels, chances, strict=True):
                results.append(ResultColumn(f"chance of {name}", "", if_scored(chance), "chance"))
        results.append(
            ResultColumn(
                "message", "why a row has no prediction, or what to check", row.message(score), "message"
            )
        )
        return results

    def _write_headers(self, sheet: Worksheet, rows: pd.DataFrame) -> None:
        label = "row" if rows.index.name is None else str(rows.index.name)
        columns = [(label, "any label", [str(label) for label in _labels(rows)])]
        columns += [(criterion.name, criterion.hint(), criterion.words) for criterion in self.criteria]
        columns += [(result.header, result.hint, []) for result in self.results]
        for column, (header, hint, texts) in enumerate(columns, start=1):
            put(sheet.cell(HEADER_ROW - 1, column), hint, "hint")
            put(sheet.cell(HEADER_ROW, column), header, "header")
            longest = max(len(text) for text in [*header.split(), *texts, ""])
            width = min(max(longest + 3, _WIDTH), _MAX_WIDTH)
            sheet.column_dimensions[get_column_letter(column)].width = width
        all_names = ", ".join(criterion.name for criterion in self.criteria)
        message_width = min(_SENTENCE_WIDTH + len(all_names), _MAX_MESSAGE_WIDTH)
        sheet.column_dimensions[get_column_letter(len(columns))].width = message_width

        put(sheet.cell(HEADER_ROW - 1, self.work.first_column), "workings: leave these as they are", "hint")
        for column, (title, _) in enumerate(self.work.columns, start=self.work.first_column):
            put(sheet.cell(HEADER_ROW, column), title, "working header")
        sheet.sheet_format.defaultColWidth = _WIDTH
        for row in (HEADER_ROW - 1, HEADER_ROW):
            sheet.row_dimensions[row].height = _HEADING_HEIGHT

    def _write_inputs(self, sheet: Worksheet, rows: pd.DataFrame, last: int) -> None:
        columns = [(_labels(rows), "editable")]
        for place, criterion in enumerate(self.criteria):
            contents = [_content(value, criterion) for value in rows.iloc[:, place].tolist()]
            columns.append((contents, "editable word" if criterion.words else "editable"))
        empty: list[Content] = [None] * (last - HEADER_ROW - len(rows))
        for column, (contents, style) in enumerate(columns, start=1):
            for row, content in enumerate(contents + empty, start=HEADER_ROW + 1):
                put(sheet.cell(row, column), content, style)

    def _write_formulas(self, sheet: Worksheet, last: int) -> None:
        for row in range(HEADER_ROW + 1, last + 1):
            for column, result in enumerate(self.results, start=self.first_result):
                put(sheet.cell(row, column), CellFormula(result.formula.replace(ROW, str(row))), result.style)
            for column, (_, formula) in enumerate(self.work.columns, start=self.work.first_column):
                sheet.cell(row, column, "=" + formula.replace(ROW, str(row)))

    def _add_drop_downs(self, sheet: Worksheet, last: int) -> None:
        """They only offer words. The row's message judges what is typed, or pasted past them."""
        for place, table in self.tables.words.items():
            # Excel 2007 takes a list from another sheet only by name.
            name = f"words_{place + 1}"
            words = table.column("word", len(self.criteria[place].words))
            sheet.parent.defined_names[name] = DefinedName(name, attr_text=words)
            letter = get_column_letter(_FIRST_INPUT + place)
            cells = f"{letter}{HEADER_ROW + 1}:{letter}{last}"
            sheet.add_data_validation(DataValidation("list", formula1=name, allow_blank=True, sqref=cells))


def _table(sheet: Worksheet, last: int) -> Table:
    """A sort stays inside this. An empty row's result is empty text, which would sort above every number.

    Excel takes a table with repeated or odd headers for damage, so such a table starts below them.
    """
    names = [cell.value or "" for cell in sheet[HEADER_ROW]]
    are_plain = all(name.isprintable() and 0 < len(name) <= _LONGEST_TABLE_HEADER for name in names)
    has_headers = are_plain and len({name.casefold() for name in names}) == len(names)
    columns = [
        TableColumn(id=number, name=name if has_headers else f"Column{number}")
        for number, name in enumerate(names, start=1)
    ]
    cells = f"A{HEADER_ROW + (not has_headers)}:{get_column_letter(len(names))}{last}"
    return Table(displayName="filled_rows", ref=cells, headerRowCount=int(has_headers), tableColumns=columns)


def _labels(rows: pd.DataFrame) -> list[Content]:
    """The index, unless it only counts."""
    if rows.index.name is None and pd.api.types.is_integer_dtype(rows.index):
        return [*range(1, len(rows) + 1)]
    return [spelling(label) for label in rows.index]


def _content(value: object, criterion: SheetCriterion) -> Content:
    """A cell as the model reads it. What the model would refuse is copied as text, and gets a message."""
    if pd.isna(value):
        return None
    if not criterion.words:
        with suppress(TypeError, ValueError, OverflowError):
            number = float(value)  # type: ignore[arg-type]
            if math.isfinite(number):
                return number
    return spelling(value)
