"""The sheets that show a model's numbers: Model, Curves, Words and Spellings. Formulas read them here."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from openpyxl import Workbook
from openpyxl.utils import get_column_letter

from aggfit import ChoquetModel, StableMean
from aggfit.core import Classes, Line, Maximum, term_name
from aggfit.scaling import spelling
from aggfit_cli.spreadsheet.cells import CellFormula, Content, put, tidied
from aggfit_cli.spreadsheet.criteria import Model, SheetCriterion, power_of, tiers_of

_GAP_RULES = {
    "unused": "no effect",
    "needed": "no prediction",
    "average": "its average is used",
    "left out": "the others count more",
}
_MEANS = {
    1.0: "The score is the weighted mean of the utilities.",
    0.0: "The score is the weighted geometric mean of the utilities.",
}
_POWER_MEAN = "The score is the weighted mean of utility^power, raised to 1/power."
_SMALL = 0.001
_MAX_NAME_WIDTH = 90
_WIDTH = 20


@dataclass(frozen=True)
class SheetTable:
    """Where a table's values are, as absolute references. Rows count from 0."""

    sheet: str
    headers: list[str]
    first_row: int
    length: int

    def cell(self, header: str, row: int = 0) -> str:
        return f"{self.sheet}!{self._address(header, row)}"

    def column(self, header: str, length: int | None = None) -> str:
        """The whole column, or its first cells."""
        last = (self.length if length is None else length) - 1
        return f"{self.cell(header)}:{self._address(header, last)}"

    def across(self, row: int) -> str:
        """A row, without its name."""
        return f"{self.cell(self.headers[1], row)}:{self._address(self.headers[-1], row)}"

    def _address(self, header: str, row: int) -> str:
        return f"${get_column_letter(self.headers.index(header) + 1)}${self.first_row + row}"


class Page:
    """A sheet of tables, one below the other."""

    def __init__(self, book: Workbook, name: str, title: str, *notes: str) -> None:
        self.sheet = book.create_sheet(name)
        self.sheet.sheet_view.showGridLines = False
        self.sheet.sheet_properties.pageSetUpPr.fitToPage = True
        self.sheet.page_setup.fitToHeight = 0
        self.row = 1
        self.longest_name = _WIDTH
        self._write([title], "page title")
        for note in notes:
            self._write([note], "plain")

    @property
    def next_first_row(self) -> int:
        """The row of the next table's first values, after a space, its title, its note and its header."""
        return self.row + 4

    def table(
        self, title: str, note: str, fixed: dict[str, Sequence[Content]], **editable: Sequence[Content]
    ) -> SheetTable:
        """Add a table. The `fixed` columns only inform, and those in `editable` are parameters."""
        columns = fixed | editable
        rows = list(zip(*columns.values(), strict=True))
        table = SheetTable(self.sheet.title, list(columns), self.next_first_row, len(rows))
        self.row += 1
        self._write([title], "table title")
        self._write([note], "plain")
        self._write([header.replace("_", " ") for header in columns], "header")
        for row in rows:
            for place, content in enumerate(row):
                style = "fixed" if place < len(fixed) else _parameter_style(content)
                put(self.sheet.cell(self.row, place + 1), content, style)
            self.row += 1
        self.longest_name = max([self.longest_name, *(len(str(row[0])) for row in rows)])
        self.sheet.column_dimensions["A"].width = min(self.longest_name + 2, _MAX_NAME_WIDTH)
        for column in range(2, len(columns) + 1):
            self.sheet.column_dimensions[get_column_letter(column)].width = _WIDTH
        return table

    def _write(self, texts: Sequence[str], style: str) -> None:
        for column, text in enumerate(texts, start=1):
            put(self.sheet.cell(self.row, column), text, style)
        self.row += 1


class Parameters:
    """Write the sheets, and keep the place of each table. Those in a dict go by a criterion's place."""

    def __init__(
        self, book: Workbook, model: Model, criteria: list[SheetCriterion], line: Line, target: str
    ) -> None:
        page = Page(
            book,
            "Model",
            f"The model of {target}",
            "Each value becomes a utility, the utilities give a score, and the score gives the prediction.",
            "The sheet Predict reads the yellow cells. Change one, and every row follows.",
        )
        self.criteria = _criteria_table(page, criteria)
        if isinstance(model, StableMean):
            self.weights = _weights_table(page, model, criteria)
            if power_of(model) not in _MEANS:
                note = "Any number but 0. With −1 this is the harmonic mean."
                self.power = page.table("Power", note, {"of": ["the mean"]}, power=[power_of(model)])
        else:
            self.terms = _terms_table(page, model, criteria)
        self.line = page.table(
            "Prediction",
            "prediction = intercept + scale × score",
            {"of": [target]},
            intercept=[line.intercept],
            scale=[line.scale],
        )
        if classes := classes_of(model):
            self.classes = _classes_table(page, classes)
            self.sharpness = page.table(
                "Chances",
                "The chance of a class or a better one is 1 / (1 + exp(−sharpness × (score − its cut))).",
                {"of": [target]},
                sharpness=[classes.sharpness],
            )
        self.curves = _curve_tables(book, criteria)
        self.words = _word_tables(book, criteria)
        self.spellings = _spelling_tables(book, criteria)


def classes_of(model: Model) -> Classes | None:
    if isinstance(model, ChoquetModel) and isinstance(model.output, Classes):
        return model.output
    return None


def term_names(model: ChoquetModel, criteria: list[SheetCriterion]) -> list[str]:
    names = [criterion.name for criterion in criteria]
    terms = [(Maximum if row.min() < 0 else tuple)(tuple(compress(names, row))) for row in model.signs]
    return [term_name(term, model.terms) for term in terms]


def _parameter_style(content: Content) -> str:
    """Only the display is rounded, and only where four decimals say enough."""
    if not isinstance(content, float):
        return "fixed"
    return "editable" if content.is_integer() or abs(content) < _SMALL else "editable decimal"


def _criteria_table(page: Page, criteria: list[SheetCriterion]) -> SheetTable:
    fixed: dict[str, Sequence[Content]] = {
        "criterion": [criterion.name for criterion in criteria],
        "utility": [_source_of_utility(criterion) for criterion in criteria],
        "if it is empty": [_GAP_RULES[criterion.gap] for criterion in criteria],
    }
    editable: dict[str, Sequence[Content]] = {}
    note = "A criterion's utility is what its value is worth."
    ends = [None if criterion.words else criterion.ends for criterion in criteria]
    if any(ends):
        note = (
            "A number is scaled from 0 at one end to 1 at the other. Past an end, its utility has that slope."
        )
        editable["scales_to_0"] = [pair and pair[0] for pair in ends]
        editable["scales_to_1"] = [pair and pair[1] for pair in ends]
        for side, name in enumerate(["slope_below_0", "slope_above_1"]):
            editable[name] = [pair and c.end_slopes[side] for pair, c in zip(ends, criteria, strict=True)]
    if criteria[0].average is not None:
        editable["average_utility"] = [criterion.average for criterion in criteria]
    return page.table("Criteria", note, fixed, **editable)


def _source_of_utility(criterion: SheetCriterion) -> str:
    if criterion.words:
        return "see the sheet Words"
    if criterion.curve is not None:
        return "see the sheet Curves"
    return "the number itself" if criterion.ends is None else "the scaled number"


def _terms_table(page: Page, model: ChoquetModel, criteria: list[SheetCriterion]) -> SheetTable:
    meaning = "min(a, b) is the lesser" if model.terms == "min" else "a·b is the product"
    meaning += " and max(a, b) the greater" if model.max_masses else ""
    note = f"The score is the sum of mass × term, where {meaning} of two utilities."
    return page.table("Score", note, {"term": term_names(model, criteria)}, mass=model.coefficients.tolist())


def _weights_table(page: Page, mean: StableMean, criteria: list[SheetCriterion]) -> SheetTable:
    weights, *fallbacks = tiers_of(mean).tolist()
    note = _MEANS.get(power_of(mean), _POWER_MEAN)
    if fallbacks:
        note += " A row uses the first column that gives any of its values a weight."
    columns = {f"fallback_{number}": tier for number, tier in enumerate(fallbacks, start=1)}
    names = [criterion.name for criterion in criteria]
    return page.table("Score", note, {"criterion": names}, weight=weights, **columns)


def _classes_table(page: Page, classes: Classes) -> SheetTable:
    # Programs disagree on how a formula shows a truth value, so those are written as words.
    labels = [label if type(label) in (int, float) else str(label) for label in classes.labels.tolist()]
    return page.table(
        "Classes",
        "A row gets the last class whose threshold its score is above.",
        {"class": labels},
        threshold=[None, *classes.thresholds.tolist()],
        cut=[None, *classes.cuts.tolist()],
    )


def _curve_tables(book: Workbook, criteria: list[SheetCriterion]) -> dict[int, SheetTable]:
    tables = {}
    page = None
    for place, criterion in enumerate(criteria):
        if criterion.curve is None or criterion.ends is None or criterion.words:
            continue
        page = page or Page(book, "Curves", "What each number is worth", "Straight lines join the points.")
        knots = criterion.curve.knots.tolist()
        worst, best = criterion.ends
        tables[place] = page.table(
            criterion.name,
            "The scaled numbers must rise from 0 to 1.",
            {"number, as fitted": [float(f"{worst + knot * (best - worst):.8g}") for knot in knots]},
            scaled=knots,
            utility=criterion.curve.values.tolist(),
        )
    return tables


def _word_tables(book: Workbook, criteria: list[SheetCriterion]) -> dict[int, SheetTable]:
    tables = {}
    page = None
    for place, criterion in enumerate(criteria):
        if not criterion.words:
            continue
        page = page or Page(
            book, "Words", "What each word is worth", "Letter case and stray spaces don't count."
        )
        rows = range(page.next_first_row, page.next_first_row + len(criterion.words))
        fixed: dict[str, list[Content]] = {
            "word": [*criterion.words],
            "matched as": [CellFormula(tidied(f"A{row}")) for row in rows],
            "place": [*range(1, len(rows) + 1)],
        }
        note = "These words have an order. A row with any other word gets no prediction."
        if criterion.unordered:
            note = "These words have no order."
            fixed["word"].append("(any other word)")
            fixed["matched as"].append(None)
            fixed["place"].append(len(rows) + 1)
        utilities = criterion.word_utilities().tolist()
        tables[place] = page.table(criterion.name, note, {**fixed}, utility=utilities)
    return tables


def _spelling_tables(book: Workbook, criteria: list[SheetCriterion]) -> dict[int, SheetTable]:
    tables = {}
    page = None
    for place, criterion in enumerate(criteria):
        # Each once, as `tidied` sees them, since the places of all that match are added up.
        distinct = {" ".join(spelling(typed).lower().split()): typed for typed in criterion.spellings}
        for word in ("", *criterion.words):
            distinct.pop(" ".join(word.lower().split()), None)
        if not distinct:
            continue
        page = page or Page(book, "Spellings", "What else a cell may hold")
        rows = range(page.next_first_row, page.next_first_row + len(distinct))
        meant = [criterion.spellings[typed] for typed in distinct.values()]
        fixed: dict[str, Sequence[Content]] = {
            "typed": list(distinct.values()),
            "matched as": [CellFormula(tidied(f"A{row}")) for row in rows],
            "counts as": ["(empty)" if word is None else word for word in meant],
            "place": [-1 if word is None else criterion.words.index(word) + 1 for word in meant],
        }
        tables[place] = page.table(criterion.name, "A place of −1 stands for an empty cell.", fixed)
    return tables
