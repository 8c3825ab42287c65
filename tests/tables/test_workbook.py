import datetime
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from pandas.testing import assert_frame_equal

from aggfit import read_table
from aggfit.tables.cells import MAX_BYTES

SHEET = "xl/worksheets/sheet1.xml"


def workbook(*rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


def saved(book, folder, old=b"", new=b""):
    """Save the book, then make a change to its first sheet's XML that openpyxl cannot."""
    book.save(folder / "draft.xlsx")
    with (
        zipfile.ZipFile(folder / "draft.xlsx") as draft,
        zipfile.ZipFile(folder / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as final,
    ):
        assert old in draft.read(SHEET)
        for name in draft.namelist():
            final.writestr(name, draft.read(name).replace(old, new) if name == SHEET else draft.read(name))
    return folder / "book.xlsx"


def test_a_sheet_as_people_lay_it_out(tmp_path):
    book = workbook(
        ["Our cars"],
        [],
        [None, "name ", "share", "doors", "since", "used"],
        [None, "NA", 0.25, 2, datetime.datetime(2020, 1, 2), True],
        [],
        [None, " Van", "n/a", "5more", None, False],
        [None, "Ute", "50%", 4, None, False],
    )
    book.active.merge_cells("A1:F1")
    book.active["C4"].number_format = "0%"
    book.create_sheet("Empty")
    expected = {
        "name": ["NA", "Van", "Ute"],
        "share": [0.25, np.nan, 0.5],
        "doors": ["2", "5more", "4"],
        "since": ["2020-01-02", np.nan, np.nan],
        "used": ["TRUE", "FALSE", "FALSE"],
    }
    assert_frame_equal(read_table(saved(book, tmp_path)), pd.DataFrame(expected))


def test_several_sheets_need_a_choice(tmp_path):
    book = workbook(["a", "c"], [1, 3])
    other = book.create_sheet("Other")
    other["A1"], other["A2"] = "b", 2
    with pytest.warns(UserWarning, match="'Other'.*left out as notes"):
        assert list(read_table(saved(book, tmp_path))) == ["a", "c"]
    other["B1"], other["B2"] = "d", 4
    path = saved(book, tmp_path)
    with pytest.raises(ValueError, match=r"'Sheet', 'Other'.*sheet="):
        read_table(path)
    with pytest.raises(ValueError, match="no sheet 'x'"):
        read_table(path, sheet="x")
    assert read_table(path, sheet="Other")["b"].tolist() == [2]


def test_a_formula_needs_its_result(tmp_path):
    book = workbook(["a", "b"], [1, "=A2*2"])
    with pytest.raises(ValueError, match=r"cell B2 .* a formula with no result"):
        read_table(saved(book, tmp_path))
    assert read_table(written(tmp_path, ["a", "b"], [1, ("=A2*2", 2)]))["b"].tolist() == [2]
    assert read_table(saved(book, tmp_path, b'r="B2"', b'r="B2" t="str"'))["b"].isna().all()


def test_a_merged_value_belongs_to_each_row(tmp_path):
    book = workbook(["a", "b"], [1, 7], [2], [3, 8])
    book.active.merge_cells("B2:B3")
    assert read_table(saved(book, tmp_path))["b"].tolist() == [7, 7, 8]


def test_wrongly_stated_dimensions_lose_nothing(tmp_path):
    path = saved(workbook(["a", "b"], [1, 2], [3, 4]), tmp_path, b"A1:B3", b"A1:A2")
    assert read_table(path).to_numpy().tolist() == [[1, 2], [3, 4]]


def test_a_small_file_that_unpacks_huge_is_refused(tmp_path):
    path = saved(workbook(["a"], [1]), tmp_path, b"<sheetData>", b"<sheetData>" + b" " * MAX_BYTES)
    assert path.stat().st_size < 100_000
    with pytest.raises(ValueError, match=r"unpacked.*50 MB"):
        read_table(path)


def test_damage_is_reported(tmp_path):
    path = saved(workbook(["a"], [1]), tmp_path, b"</sheetData>", b"<")
    with pytest.raises(ValueError, match="damaged"):
        read_table(path)
    path.write_bytes(path.read_bytes().replace(b"xl/styles", b"xl/\x96tyles", 1))
    with pytest.raises(ValueError, match="damaged"):
        read_table(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match="damaged"):
        read_table(path)


@settings(max_examples=15)
@given(st.lists(st.none() | st.floats(-1e9, 1e9), min_size=1, max_size=5))
def test_round_trip(tmp_path_factory, values):
    book = workbook(["row", "value"], *enumerate(values))
    table = read_table(saved(book, tmp_path_factory.mktemp("book")))
    np.testing.assert_allclose(table["value"], np.array(values, dtype=float), rtol=1e-15)


# LibreOffice saved one workbook in three formats. Its sheet Cars has a title, a merged cell and formulas.
SAVED = [Path(__file__).parent / "workbooks" / f"cars.{kind}" for kind in ("xlsx", "xls", "ods")]


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.suffix)
@pytest.mark.filterwarnings("ignore:Cells merged")
def test_each_format_tells_a_failed_formula_from_a_gap(path):
    with pytest.raises(ValueError, match=r"cell H5 .*#DIV/0!.*failed"):
        read_table(path)
    table = read_table(path, lenient=True)
    expected = {
        "name": ["Zoé", "Van", "a\nb"],
        "price": [1250.5, 0, 3],
        "double": [2501, 0, 6],
        "since": ["2020-01-01", "2020-01-02", "2020-01-03"],
        "note": [1, np.nan, np.nan],  # #N/A, and a formula that gives ""
    }
    assert_frame_equal(table[list(expected)], pd.DataFrame(expected))
    assert list(table.attrs["unread"]) == ["ratio"]


def test_merged_cells_are_filled_in_xls_and_reported_in_ods():
    assert read_table(SAVED[1], lenient=True)["maker"].tolist() == ["Acme", "Acme", "Other"]
    with pytest.warns(UserWarning, match="merged"):
        read_table(SAVED[2], lenient=True)


def written(folder, *rows):
    """Save with XlsxWriter. A tuple is a formula and its result."""
    with xlsxwriter.Workbook(folder / "book.xlsx") as book:
        page = book.add_worksheet()
        for i, row in enumerate(rows):
            for j, cell in enumerate(row):
                page.write(i, j, *((cell[0], None, cell[1]) if isinstance(cell, tuple) else (cell,)))
    return folder / "book.xlsx"


@pytest.mark.parametrize("formula", ["=A2*2", '=IF(A2<1,"low","high")', "{=SUM(A2:A3*2)}"])
def test_a_placeholder_of_zero_is_no_result(tmp_path, formula):
    path = written(tmp_path, ["a", "b", "c"], [1, formula, ("=A2-1", 0)], [2, formula, ("=A3-1", 1)])
    with pytest.raises(ValueError, match=r"cell B2 .*no result"):
        read_table(path, text="b")
    assert read_table(path, lenient=True)["c"].tolist() == [0, 1]


def test_a_name_needs_its_result_too(tmp_path):
    with pytest.raises(ValueError, match=r"cell B1 .*no result"):
        read_table(written(tmp_path, ["a", '=A1&"2"'], [1, 2]))


def rewritten(path, *changes):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    for old, new in changes:
        assert any(old in xml for xml in parts.values())
        parts = {name: xml.replace(old, new) for name, xml in parts.items()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    return path


def test_a_computed_zero_is_a_result(tmp_path):
    path = rewritten(written(tmp_path, ["a", "b"], [0, "=A2*2"]), (b' fullCalcOnLoad="1"', b""))
    assert read_table(path)["b"].tolist() == [0]


def test_strict_open_xml(tmp_path):
    old = b"http://schemas.openxmlformats.org/"
    new = b"http://purl.oclc.org/ooxml/"
    path = rewritten(
        written(tmp_path, ["name", "b"], ["Van", 1.5]),
        (old + b"spreadsheetml/2006/main", new + b"spreadsheetml/main"),
        (old + b"officeDocument/2006/relationships", new + b"officeDocument/relationships"),
    )
    assert read_table(path).to_dict("list") == {"name": ["Van"], "b": [1.5]}


def test_escaped_characters_are_decoded(tmp_path):
    path = written(tmp_path, ["first\r\nname", "b"], ["good\r\n", "a\r\nb"], ["good", "_x000D_"])
    assert read_table(path).to_dict("list") == {"first name": ["good", "good"], "b": ["a\nb", "_x000D_"]}
    path = saved(workbook(["a", "b"], ["good_x000D_", 1]), tmp_path)
    assert read_table(path)["a"].tolist() == ["good"]


def test_a_list_of_choices_beside_stored_numbers_is_text(tmp_path):
    with pytest.warns(UserWarning, match="lists of choices"):
        assert read_table(written(tmp_path, ["a", "b"], [4, "1,3"], [5, 2]))["b"].tolist() == ["1,3", "2"]


def test_typed_decimals_that_can_be_no_choices_are_numbers(tmp_path):
    table = read_table(written(tmp_path, ["a", "b"], ["1.450", "4,4"], [980, "6,3"]))
    assert table.to_dict("list") == {"a": [1450, 980], "b": [4.4, 6.3]}


def test_a_point_is_in_doubt_beside_commas_that_are(tmp_path):
    path = written(tmp_path, ["a", "b"], ["1.450", "4,7"], [980, "6,3"])
    with pytest.raises(ValueError, match=r"may mean 1\.45 or 1450"):
        read_table(path)


def test_a_cell_far_away_is_refused_before_memory_is_taken(tmp_path):
    book = workbook(["a", "b"], [1, 2])
    book.active["XFD1048576"].number_format = "0%"
    assert read_table(saved(book, tmp_path)).shape == (1, 2)
    book.active["XFD1048576"] = 1
    with pytest.raises(ValueError, match="5,000,000 cells"):
        read_table(saved(book, tmp_path))


def test_a_chart_sheet_is_no_table():
    table = read_table(Path(__file__).parent / "workbooks" / "with_chart_sheet.xls")
    assert table.to_dict("list") == {"name": ["Van", "Ute"], "price": [9, 7]}


@pytest.mark.parametrize(("code", "unit"), [("0.0%", "%"), ('0.0 "kg"', "kg"), ("[$€-407]#,##0.00", "€")])
def test_a_format_is_a_unit_as_in_a_csv(tmp_path, code, unit):
    book = workbook(["name", "size"], ["a", 0.25], ["b", 0.5])
    book.active["B2"].number_format = code
    with pytest.raises(ValueError, match="one unit"):
        read_table(saved(book, tmp_path))
    book.active["B3"].number_format = code
    table = read_table(saved(book, tmp_path))
    assert (table["size"].tolist(), table.attrs["units"]) == ([0.25, 0.5], {"size": unit})
