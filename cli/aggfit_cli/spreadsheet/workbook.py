"""Check a model against the limits of a workbook, and write it."""

from os import PathLike

import pandas as pd
from openpyxl import Workbook

from aggfit import ChoquetModel
from aggfit.core import Line, criteria_table, replacing
from aggfit_cli.spreadsheet.cells import add_styles
from aggfit_cli.spreadsheet.criteria import Model, SheetCriterion, Spellings, criteria_of
from aggfit_cli.spreadsheet.parameters import Parameters, classes_of
from aggfit_cli.spreadsheet.predict import PredictSheet

MAX_COPIED_ROWS = 1000
EMPTY_ROWS = 200
MAX_CELLS = 200_000
"""A wide model gets fewer rows of both kinds, so that the file stays quick to write and to open."""

# A formula may name every criterion, and Excel allows it 8,192 characters.
MAX_CRITERIA = 150
# A term or a class takes two columns at most, and Excel has 16,384.
MAX_TERMS = 5000
MAX_CLASSES = 1000
# A drop-down holds 32,767.
MAX_WORDS = 30_000


def write_workbook(
    model: Model,
    path: str | PathLike[str],
    rows: pd.DataFrame,
    *,
    target: str,
    intercept: float = 0.0,
    scale: float = 1.0,
    spellings: Spellings | None = None,
) -> None:
    """Write a model as live formulas, with a sheet to type new rows into.

    Parameters
    ----------
    model : ChoquetModel or StableMean
        As `aggfit.load` returns it.
    path : str or path
        The .xlsx file. It is replaced in one step, or left as it was.
    rows : DataFrame
        The criteria, as the model takes them. The first 1,000 rows at most are copied, labelled by the index.
    target : str
        The name of what is predicted.
    intercept, scale : float
        The column `prediction` is intercept + scale × score. A model's own `Line` takes their place.
    spellings : dict of {criterion: {cell: word or None}}, optional
        What else may be typed for one of the model's words, or for a gap. Its own gap codes need no entry.

    Raises
    ------
    ValueError
        If a workbook can't hold the model, or `rows` lacks a criterion.

    Examples
    --------
    >>> import openpyxl
    >>> model = ChoquetModel({"price": 0.25, ("size", "light"): 0.75}, ["price", "size", "light"])
    >>> flats = pd.DataFrame({"price": [1.0], "size": [0.5], "light": [0.8]})
    >>> write_workbook(model, "model.xlsx", flats, target="rating")
    >>> openpyxl.load_workbook("model.xlsx").sheetnames
    ['Predict', 'Model']
    """
    criteria = criteria_of(model, spellings or {})
    _require_room(model, criteria)
    table = criteria_table(rows, name="rows", criteria=model.criteria) if len(rows) else _no_rows(model)
    line = model.output if isinstance(model.output, Line) else Line(intercept, scale)

    book = Workbook()
    book.properties.creator = "aggfit"
    book.active.title = "Predict"
    add_styles(book, decimals=_decimals(line))
    tables = Parameters(book, model, criteria, line, target)
    sheet = PredictSheet(model, criteria, tables, target)
    room = MAX_CELLS // sheet.width
    empty = min(EMPTY_ROWS, room // 2)
    sheet.write(book.active, table, copied=min(len(table), MAX_COPIED_ROWS, room - empty), empty=empty)
    # openpyxl stores no results, so every program calculates on opening, and no viewer has a stale number.
    with replacing(path) as scratch:
        book.save(scratch)


def _no_rows(model: Model) -> pd.DataFrame:
    return pd.DataFrame(columns=range(len(model.criteria)))


def _decimals(line: Line) -> int:
    """How many to show: about four digits of the prediction's range, and never fewer than two."""
    exponent = int(f"{line.scale:e}".split("e")[1])
    return min(max(3 - exponent, 2), 15)


def _require_room(model: Model, criteria: list[SheetCriterion]) -> None:
    classes = classes_of(model)
    sizes = {
        "criteria": (len(criteria), MAX_CRITERIA),
        "terms": (len(model.coefficients) if isinstance(model, ChoquetModel) else 0, MAX_TERMS),
        "classes": (0 if classes is None else len(classes.labels), MAX_CLASSES),
        "words": (sum(len(criterion.words) for criterion in criteria), MAX_WORDS),
    }
    for things, (count, limit) in sizes.items():
        if count > limit:
            raise ValueError(f"The model has {count:,} {things}, and a workbook holds at most {limit:,}.")
    for criterion in criteria:
        if "" in criterion.words:
            raise ValueError(
                f"A word of {criterion.name!r} is blank, and a workbook can't tell that from a gap. "
                "Make those cells gaps, or give them a word, and fit again."
            )
