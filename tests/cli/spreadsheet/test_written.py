"""What the file holds before any program has calculated it."""

import re
from itertools import combinations

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.formula.translate import Translator

from aggfit import ChoquetModel, CriteriaScaler, StableMean
from aggfit.choquet.model import Classes
from aggfit.scaling.curves import Curve
from aggfit_cli.spreadsheet import workbook, write_workbook
from aggfit_cli.spreadsheet.predict import HEADER_ROW

EXCEL_2007 = {"ABS", "AND", "CHAR", "COUNT", "COUNTA", "EXACT", "EXP", "IF", "IFERROR", "INDEX", "ISERROR"}
EXCEL_2007 |= {"ISNUMBER", "LEN", "LN", "LOWER", "MAX", "MID", "MIN", "N", "PRODUCT", "SUBSTITUTE", "SUM"}
EXCEL_2007 |= {"SUMPRODUCT", "TRIM"}
ROWS = pd.DataFrame({"=size": [1.0, 3.0], "=kind": ["=flat", "007"]})
CURVES = [Curve([0, 1], [0, 1]), Curve([0, 0.5, 1], [0, 1, 0.5])]
MODEL = ChoquetModel(
    {("=size", "=kind"): 1}, ROWS.columns, CriteriaScaler(unordered=["=kind"]).fit(ROWS), curves=CURVES
).with_output(Classes(["=no", "=yes"], [0.5], 3, [0.5]))


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "EMPTY_ROWS", 3)
    return tmp_path / "model.xlsx"


def written(path, model=MODEL, rows=ROWS):
    write_workbook(model, path, rows, target="=rating")
    return openpyxl.load_workbook(path)


def cells(book):
    return [cell for sheet in book for row in sheet.iter_rows() for cell in row if cell.value is not None]


def formulas(book):
    return [cell for cell in cells(book) if cell.data_type == "f"]


def test_users_text_is_in_no_formula(path):
    book = written(path)
    theirs = [cell for cell in cells(book) if re.search("size|kind|flat|rating|=no|=yes", str(cell.value))]
    assert {cell.parent.title for cell in theirs} == {"Predict", "Model", "Curves", "Words"}
    assert {cell.data_type for cell in theirs} == {"s"}
    assert all(cell.quotePrefix for cell in theirs if cell.value.startswith("="))


def test_a_viewer_that_does_not_calculate_finds_no_number(path):
    book = written(path)
    stored = openpyxl.load_workbook(path, data_only=True)
    assert {stored[cell.parent.title][cell.coordinate].value for cell in formulas(book)} == {None}
    assert "Enable Editing" in stored["Predict"]["A3"].value
    assert book.calculation.fullCalcOnLoad


def test_words_have_a_drop_down_and_the_text_format_in_every_row(path):
    book = written(path)
    sheet = book["Predict"]
    (drop_down,) = sheet.data_validations.dataValidation
    ((name, words),) = book.defined_names[drop_down.formula1].destinations
    assert [cell.value for (cell,) in book[name][words]] == ["007", "=flat"]
    column = [cell for (cell,) in sheet[str(drop_down.sqref)]]
    assert [cell.value for cell in column] == ["=flat", "007", None, None, None]
    assert {cell.number_format for cell in column} == {"@"}


def test_a_copied_row_has_the_formulas_of_its_new_place(path):
    sheet = written(path)["Predict"]
    pairs = list(zip(sheet[HEADER_ROW + 1], sheet[sheet.max_row], strict=True))[3:]
    copies = [
        Translator(first.value, first.coordinate).translate_formula(last.coordinate) for first, last in pairs
    ]
    assert copies == [last.value for _, last in pairs]


def test_rows_are_matched_by_name_and_bad_cells_stay_visible(path):
    rows = pd.DataFrame(
        {"other": 0, "=kind": [7.0, None, " x ", pd.NA], "=size": ["2.5", "big", np.inf, True]}
    )
    sheet = written(path, rows=rows)["Predict"]
    copied = list(sheet.iter_rows(HEADER_ROW + 1, HEADER_ROW + 4, max_col=3, values_only=True))
    assert copied == [(1, 2.5, "7"), (2, "big", None), (3, "inf", "x"), (4, 1, None)]


def test_only_the_first_rows_are_copied_and_the_sheet_says_so(path):
    sheet = written(path, ChoquetModel({"a": 1}, ["a"]), pd.DataFrame({"a": range(1500)}))["Predict"]
    assert [cell.value for cell in sheet["B"][HEADER_ROW:]] == [*range(1000), None, None, None]
    assert "The first 1,000 of 1,500 rows" in sheet["A2"].value
    assert "rows 1006 to 1008 are free" in sheet["A2"].value


@pytest.mark.parametrize("name", ["rent", "Prediction", "two\nlines", "w" * 256])
def test_a_sort_stays_in_a_table_of_the_filled_rows(path, name):
    sheet = written(path, ChoquetModel({name: 1}, [name]), pd.DataFrame({name: [5, 7, 6]}))["Predict"]
    (table,) = sheet.tables.values()
    rows = sheet[table.ref]
    assert [row[1].value for row in rows[table.headerRowCount :]] == [5, 7, 6]
    assert len(rows[0]) == sheet.max_column == len(set(map(str.lower, table.column_names)))
    assert table.headerRowCount == (name == "rent")
    if table.headerRowCount:
        assert table.column_names == [cell.value for cell in rows[0]]


def test_a_wide_model_gets_fewer_rows(path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_CELLS", 300)
    sheet = written(path, rows=pd.concat([ROWS] * 50))["Predict"]
    assert 250 < (sheet.max_row - HEADER_ROW) * sheet.max_column <= 300
    assert sheet.cell(sheet.max_row, 2).value is None


def largest_models():
    criteria = range(workbook.MAX_CRITERIA)
    alone = dict.fromkeys(criteria, 1.0)
    pairs = list(combinations(criteria[1:], 2))[: workbook.MAX_TERMS - len(criteria) - 1]
    cuts = np.arange(workbook.MAX_CLASSES - 1)
    classes = Classes(np.arange(workbook.MAX_CLASSES), cuts, 1, cuts)
    interacting = alone | dict.fromkeys([*pairs, tuple(criteria[1:])], 1.0)
    yield ChoquetModel(interacting, criteria, missing="stable").with_output(classes)
    yield ChoquetModel(alone, criteria, missing="stable", averages=np.ones(len(criteria)))
    yield StableMean(alone, criteria, 2, np.eye(len(criteria))[:30])
    yield MODEL


@pytest.mark.parametrize("model", [*largest_models()], ids=["terms", "additive", "mean", "words"])
def test_the_largest_models_are_within_old_excels_limits(path, model, monkeypatch):
    monkeypatch.setattr(workbook, "EMPTY_ROWS", 1)
    book = written(path, model, pd.DataFrame())
    texts = {cell.value for cell in formulas(book)}
    assert book["Predict"].max_column <= 16_384
    # As it would be in a row far down the sheet.
    assert max(len(re.sub(rf"(?<=[A-Z]){HEADER_ROW + 1}\b", "999999", text)) for text in texts) <= 8192
    assert set(re.findall(r"([A-Z.]+)\(", " ".join(texts))) <= EXCEL_2007


def with_words(words):
    rows = pd.DataFrame({"a": words})
    return ChoquetModel({"a": 1}, ["a"], CriteriaScaler(levels={"a": words}).fit(rows)), rows


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        (StableMean(np.ones(151)), pd.DataFrame(), "151 criteria, and a workbook holds at most 150"),
        (ChoquetModel.from_vector(np.arange(2**13), "mobius"), pd.DataFrame(), "8,191 terms"),
        (StableMean([1], generator=np.exp), pd.DataFrame(), "your own generator"),
        (*with_words([" ", "x"]), "A word of 'a' is blank"),
        (*with_words(["x" * 40_000]), "too long for a cell"),
        (MODEL, ROWS[["=size"]], "lacks the column"),
    ],
)
def test_a_refusal_names_its_cause_and_keeps_the_old_file(path, model, rows, message):
    path.write_text("old")
    with pytest.raises(ValueError, match=message):
        write_workbook(model, path, rows, target="y")
    assert path.read_text() == "old"


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    def fail(book, scratch):
        scratch.write_text("half")
        raise OSError("disk full")

    path.write_text("old")
    monkeypatch.setattr(openpyxl.Workbook, "save", fail)
    with pytest.raises(OSError, match="disk full"):
        written(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
