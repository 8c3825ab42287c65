"""Tables as surveys, statistical offices and databases export them."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

pytestmark = pytest.mark.filterwarnings("error")


def column(cells, beside="4.5", separator=","):
    return f"a{separator}b\n" + "".join(f'"{beside}"{separator}"{cell}"\n' for cell in cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "=3", "=3", "5", "6", "7", "8", "9", "10", "11-15", "11-15", "16", "17"],
        ["1.5", "see note", "2.5"],
        ["1", "#REF!", "2"],
        ["5 kg", "700 g"],
        ["1.5", "2,5", "3.5"],
    ],
)
def test_a_lenient_read_keeps_a_bad_column_and_its_error(read, cells):
    with pytest.raises(ValueError, match="column 'b'") as strict:
        read(column(cells, beside="1.234"))
    table = read(column(cells, beside="4"), lenient=True)
    assert table.to_dict("list") == {"a": [4] * len(cells), "b": cells}
    assert table.attrs["unread"] == {"b": str(strict.value)}


def test_a_lenient_read_still_refuses_a_broken_file(read):
    assert read("a,b\n1,2", lenient=True).attrs["unread"] == {}
    with pytest.raises(ValueError, match="row 3 has 1 cell"):
        read("a,b\n1,2\n3", lenient=True)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("cells", [["1,3", "2", "2,4"], ["3,1", "2,10"], ["1,3", "1,2,3", "2", "4"]])
def test_lists_of_choices_beside_decimals_are_text(read, cells, separator):
    content = column(cells, separator=separator)
    with pytest.warns(UserWarning, match="'b' was read as text.*lists of choices"):
        assert read(content)["b"].tolist() == cells
    assert read(content, text="b")["b"].tolist() == cells


@pytest.mark.parametrize(("cells", "beside"), [(["1,3", "2"], "4"), (["1,30", "2"], "4.5")])
def test_commas_that_nothing_else_supports_give_a_warning(read, cells, beside):
    with pytest.warns(UserWarning, match="'b' was read as numbers.*lists of choices"):
        assert read(column(cells, beside))["b"].tolist() == [1.3, 2]


@pytest.mark.parametrize(
    ("beside", "separator", "options"), [("0,25", ",", {}), ("4", ";", {}), ("4", ",", {"decimal": ","})]
)
def test_decimal_commas_with_support_give_none(read, beside, separator, options):
    assert read(column(["1,3", "2"], beside, separator), **options)["b"].tolist() == [1.3, 2]


QUESTIONS = "The food?,The service?,branch\n"
IMPORT_IDS = ",".join(f'"{{""ImportId"":""QID{i}""}}"' for i in (1, 2, 3)) + "\n"
WORDS = "good,fair,north\npoor,good,south\nfair,poor,north\ngood,good,south\n" * 10
NUMBERS = "4,3,north\n1,5,south\n" * 5


@pytest.mark.parametrize("options", [{}, {"header_row": 1}])
@pytest.mark.parametrize("answers", [WORDS, NUMBERS], ids=["words", "numbers"])
@pytest.mark.parametrize(
    "more", [[QUESTIONS, IMPORT_IDS], [QUESTIONS], ["Response,Response,\n"], ["points,1 to 5 stars,name\n"]]
)
def test_more_rows_of_names_are_left_out_and_named(read, more, answers, options):
    with pytest.warns(UserWarning, match="left out as more names") as caught:
        table = read("Q1,Q2,branch\n" + "".join(more) + answers, **options)
    assert [str(warning.message)[:5] for warning in caught] == ["Row 2", "Row 3"][: len(more)]
    assert_frame_equal(table, read("Q1,Q2,branch\n" + answers))


def test_a_survey_with_one_answer(read):
    with pytest.warns(UserWarning, match="left out as more names"):
        assert read("Q1,Q2,branch\n" + QUESTIONS + IMPORT_IDS + "good,fair,north").shape == (1, 3)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("superb,good,north\n" + WORDS, {}),
        ("n/a,n/a,east\n" + NUMBERS, {}),
        ("tbd,tbd,east\n" + NUMBERS, {"missing": "tbd"}),
        ("Ann,Oslo,red\nBo,Rome,blue\nCy,Bern,green\n", {}),
    ],
)
def test_an_unusual_first_row_is_still_data(read, content, options):
    assert len(read("a,b,c\n" + content, **options)) == content.count("\n")


@pytest.mark.parametrize(
    "content",
    [
        *(
            f"name,size\n{rule}\nAnn,1\nBo,2"
            for rule in ("----,----", "-,-", "--,--", "===,===", "—,—", "___")
        ),
        "| name | size |\n|:---|---:|\n| Ann | 1 |\n| Bo | 2 |",
        "|name|size|\n|-|:-:|\n|Ann|1|\n|Bo|2|",
        " name | size\n------+-----\n Ann  |    1\n Bo   |    2",
        "+------+------+\n| name | size |\n+------+------+\n| Ann | 1 |\n| Bo | 2 |\n+------+------+",
    ],
)
def test_a_row_of_dashes_is_no_data(read, content):
    assert read(content).to_dict("list") == {"name": ["Ann", "Bo"], "size": [1, 2]}


def test_dashes_beside_pluses_are_ratings(read):
    assert read("a,b\n-,--\n+,++").to_dict("list") == {"a": ["-", "+"], "b": ["--", "++"]}


@pytest.mark.parametrize("title", ["", "Table 1. The index,,,,\n\n"])
@pytest.mark.parametrize("mark", ["a", '"a,b"', "*", "(1)", "[2]"])
def test_columns_of_footnotes_go_by_their_letter(read, title, mark):
    table = read(f"{title}land,index,,health,\nAvia,0.9,,81,\nBrel,0.8,{mark},80,\nCorm,0.7,,71,{mark}\n")
    assert list(table) == ["land", "index", "column C", "health", "column E"]
    assert table["health"].tolist() == [81, 80, 71]


@pytest.mark.parametrize("row", ["Van,1,5", "Smith,John,Paris"])
def test_a_cell_that_slipped_past_the_names_is_refused(read, row):
    with pytest.raises(ValueError, match=r"cell C3 .*no name"):
        read(f"a,b,\nUte,2,\n{row}\n")


@pytest.mark.parametrize("flag", [" p", " bu", " e", "*", " **", "†", " (p)", "(E)", "[1]", "ᵃ"])
def test_flags_after_values_are_dropped(read, flag):
    cells = ["61.5 ", f"70.2{flag}", ": ", f":{flag}"]
    with pytest.warns(UserWarning, match="Flags were dropped from column 'b'"):
        assert_frame_equal(read(column(cells))[["b"]], pd.DataFrame({"b": [61.5, 70.2, np.nan, np.nan]}))
    assert read(column(cells), text="b")["b"][1] == f"70.2{flag}"


@pytest.mark.parametrize("cells", [["61.5", "70.2 m"], ["61.5", "70.2p", "3"], ["61.5 e", "70.2 p"]])
def test_what_may_be_a_flag_or_a_unit_is_refused(read, cells):
    with pytest.raises(ValueError, match=r"cell B3 .*flag"):
        read(column(cells))


def test_stars_throughout_are_no_flags(read):
    assert read(column(["3*", "4*", "5*"]))["b"].tolist() == ["3*", "4*", "5*"]
