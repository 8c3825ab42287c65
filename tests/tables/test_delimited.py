import contextlib
import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from aggfit import read_table
from aggfit.tables import cells

CLEAN = "name,price,share,doors\nZoé,1250.5,0.25,2\nNA,980,,5more\nVan,-3.5,0.125,4\n"
EXPECTED = pd.DataFrame(
    {
        "name": ["Zoé", "NA", "Van"],
        "price": [1250.5, 980, -3.5],
        "share": [0.25, np.nan, 0.125],
        "doors": ["2", "5more", "4"],
    }
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "utf-16-le"]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ENCODINGS),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ", ",\xa0")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", "\n\n", ",\n", "\n,,,\n  \n")),
        *(CLEAN.replace(",,", f",{gap},") for gap in ("-", "NA", "n/a", "..", "#N/A", "NaN", " ")),
        *(title + CLEAN for title in ("Cars\n\n", "Cars, by price\n", "Cars,,,\n,,,\n", "sep=,\n")),
        "Exported,2024-01-05\nRows,3\n" + CLEAN,
        "Who,Criteria,,More\n" + CLEAN,
        f"```csv\n{CLEAN}```\n",
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
        CLEAN.replace("Van", ' "Van" '),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("0.25", "25%").replace("0.125", "12.5 %"),
        CLEAN.replace("1250.5", '"1,250.5"').replace("-3.5", "(3.5)"),
        CLEAN.replace("1250.5", "1.2505E+03").replace("-3.5", "−3.5"),
        CLEAN.replace("1250.5", "$1250.5").replace("980", "$980").replace("-3.5", "-$3.5"),
        GERMAN,
        "Cars, by price, 2024\n" + GERMAN,
        GERMAN.replace("1250", "1.250"),
        GERMAN.replace("1250", "1\u202f250"),
    ],
)
def test_reads_as_the_clean_file(read, content):
    assert_frame_equal(read(content), EXPECTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,b\n1,"1,234"\n2,5\n', r"cell B2 .* 1234 or 1\.234.*decimal="),
        ("a;b\n1;7\n2;1.234\n", "cell B3 .*decimal="),
        ("a;b\n1;1,5\n2;2,5\n3;2.5\n", "cell B4 .*decimal mark"),
        ("a,b\n1,10\n2,abc\n3,30\n", r"cell B3 \(row 3, column 'b'\) holds 'abc'"),
        ("a,b\n" + "1,2\n1,3\n" * 20 + "1,l\n", "cell B42 .*not a number"),
        ("a,b\n1,0.7\n2,<1\n3,1.2\n", "cell B3"),
        ("a,b\n1,10²\n2,5\n3,6\n", "cell B2"),
        ("a,b\n1,5%\n2,6%\n3,7\n", "cell B4 .*one unit"),
        ("a,b\n1,5 kg\n2,6 kg\n3,700 g\n", "cell B4 .*one unit"),
        ("a,b\n1,#DIV/0!\n", "cell B2 .*formula"),
        ("a,b\n1,1e999\n", "cell B2 .*too large"),
        ("a,b\n1,2\n3,inf\n5,6\n", "cell B3"),
        ("a,b\nkg,m\n1.5,2\n3,4\n", "cell A2 .*units"),
        ("a,b,c\n1,2,3\n4,5\n7,8,9\n", "row 3 has 2 cells"),
        ("a,b,c\n1,2,3\n4,5,5,\n7,8,9\n", "row 3 has 4 cells"),
        ("name,b,c\nx,2,3\ny,5,6\nz", "row 4 has 1 cell"),
        ("a,b\nx,1,2\ny,3,4\n", "cell C2 .*no name"),
        ("a,b,a \n1,2,3\n", "'a' is a duplicate.*A1.*C1"),
        ("x,1,2\ny,3,4\n", "row 1 should name the columns"),
        ('a,b\n"x,1\n"y,2\n', "row 2 .*quotation mark"),
        ("a,b\n", "no data"),
        (" \n", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89", "not .*text"),
        (b"a,b\n\x01\x02\x03", "not a text file"),
        (b"\xd0\xcf\x11\xe0", "damaged"),
    ],
)
def test_doubt_is_an_error_that_names_the_place(read, content, message):
    with pytest.raises(ValueError, match=f"table.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ('a,b\n1,"1,234"\n', {"decimal": "."}, [1234]),
        ('a,b\n1,"1,234"\n', {"decimal": ","}, [1.234]),
        ("a;b\n0,5;1.234\n", {}, [1234]),
        ("a,b\n1,1.234\n", {}, [1.234]),
        ("a,b\n1,-99.0\n2,tbd\n3,4\n", {"missing": [-99, "tbd"]}, [np.nan, np.nan, 4]),
        ("a,b\n1,10\n2,abc\n3,30\n", {"text": "b"}, ["10", "abc", "30"]),
        ("x,y\n\na,b\n1,2\n", {"header_row": 3}, [2]),
        ("a b\n1 2\n", {"separator": " "}, [2]),
        ("a,b\n1,Москва\n".encode("cp1251"), {"encoding": "cp1251"}, ["Москва"]),
        ("a,b\n1,007\n2,12\n", {}, ["007", "12"]),
        ("a,b\n1,12345678901234567891\n", {}, ["12345678901234567891"]),
        ("a,b\n1,low\n2,NA\n3,low\n4,none\n", {}, ["low", np.nan, "low", "none"]),
        ("a,b\n1,NO\n2,NA\n3,NO\n4,..\n", {}, ["NO", "NA", "NO", np.nan]),
        ("a,b\n1,+\n2,-\n3,++\n", {}, ["+", "-", "++"]),
        ("a,b\n1,Golf\n2,911\n3,Polo\n", {}, ["Golf", "911", "Polo"]),
        ("a,b\n1,1 star\n2,2 stars\n", {}, ["1 star", "2 stars"]),
        (",b\nx,1\ny,2\n", {}, [1, 2]),
        ("b\n1\n\n2\n", {}, [1, 2]),
    ],
)
def test_reads_a_column(read, content, options, expected):
    assert_frame_equal(read(content, **options)[["b"]], pd.DataFrame({"b": expected}))


@pytest.mark.parametrize(
    "options",
    [
        {"decimal": ";"},
        {"separator": "ab"},
        {"encoding": "x"},
        {"header_row": 0},
        {"text": "x"},
        {"sheet": "x"},
    ],
)
def test_a_bad_option_is_named(read, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        read(CLEAN, **options)


@pytest.mark.parametrize("ending", ["Total,2227,0.375,\n", "\nOur own survey\n", "Source: us, and them\n"])
def test_rows_that_are_left_out_are_reported(read, ending):
    with pytest.warns(UserWarning, match=r"Row \d was left out"):
        assert_frame_equal(read(CLEAN + ending), EXPECTED)


def test_a_firm_called_total_is_kept(read):
    with pytest.warns(UserWarning, match="kept as data"):
        assert read("firm,size\nBP,3\nShell,4\nTotal,5\n")["size"].tolist() == [3, 4, 5]


def test_limits(read, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(cells.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="limit of 50 MB"):
        read_table(tmp_path / "huge.csv")
    with pytest.raises(ValueError, match="limit of 5,000,000 cells"):
        read("1,2\n" * (cells.MAX_CELLS // 2 + 1))


@pytest.mark.parametrize("name", ["car_evaluation", "ocean_health_2013", "statistical_performance"])
def test_public_tables_agree_with_pandas(shared_data, name):
    path = shared_data / f"{name}.csv"
    assert_frame_equal(read_table(path), pd.read_csv(path), check_dtype=False)


numbers = st.floats(allow_infinity=False) | st.integers(-9999, 9999).map(float)
names = st.text('abé ,;"\n\t=$', max_size=6).map(lambda middle: f"x{middle}x")


@settings(max_examples=150)
@given(
    rows=st.lists(st.tuples(names, numbers, numbers), max_size=6),
    separator=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    encoding=st.sampled_from(ENCODINGS[:-1]),
    title=st.sampled_from([[], [["A title"], []]]),
)
def test_round_trip(read, rows, separator, mark, encoding, title):
    rows = [*rows, ("last", 0.5, 0.25)]
    cells = [[name, *(repr(value).replace(".", mark) for value in values)] for name, *values in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([*title, ["name", "a", "b"], *cells])
    expected = pd.DataFrame(rows, columns=["name", "a", "b"])
    assert_frame_equal(read(text.getvalue().encode(encoding, "replace")), expected, check_exact=True)


@settings(max_examples=300)
@given(st.binary(max_size=40) | st.text('ab01,;.\n\t"%-( #:', max_size=40))
@pytest.mark.filterwarnings("ignore:Row", "ignore:The file is not Unicode")
def test_any_file_gives_a_table_or_a_message(read, content):
    try:
        assert not read(content).empty
    except ValueError as error:
        assert str(error).endswith(".")


def test_a_first_row_of_words_that_recur_is_not_taken_for_names(read):
    content = "low,med,high\nlow,high,high\nmed,med,low"
    with pytest.raises(ValueError, match=r"'low' in cell A1 recurs.*header_row=1"):
        read(content)
    assert read(content, header_row=1).shape == (2, 3)


@pytest.mark.parametrize("content", ["age,smoker\n30,smoker\n41,never", "0,1\n0,1\n1,1"])
def test_plain_names_may_recur(read, content):
    assert read(content).shape == (2, 2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("cells", "word"), [("1 2 3 None 5", "None"), ("1 tbd 2 tbd 3 tbd", "tbd"), ("tbd 4.5 tbd", "tbd")]
)
def test_a_word_that_may_be_a_gap_warns_until_it_is_settled(read, cells, word):
    content = "size,rating\n" + "".join(f"7,{cell}\n" for cell in cells.split())
    with pytest.warns(UserWarning, match=f"'rating' was read as text.*missing=.\"{word}\""):
        assert read(content)["rating"].tolist() == cells.split()
    assert read(content, text="rating")["rating"].tolist() == cells.split()
    assert read(content, missing=word)["rating"].isna().sum() == cells.count(word)


@pytest.mark.filterwarnings("error")
def test_plain_levels_and_names_give_no_warning(read):
    table = read("doors,seats,model\n2,2,Panda\n4,more,500\n5more,4,Punto")
    assert table.iloc[1].tolist() == ["4", "more", "500"]


def test_missing_and_text_take_one_value_or_none(read):
    content = "a,b\n1,-99\n2,3"
    assert read(content, missing=-99)["b"].isna().tolist() == [True, False]
    assert_frame_equal(read(content, missing=None, text=None), read(content))
    assert read("2023,2024\n1,2", text=2024).iloc[0].tolist() == [1, "2"]


@pytest.mark.parametrize(
    ("encoding", "city"), [("cp1252", "Århus"), ("cp1250", "Łódź"), ("cp1251", "Казань"), ("cp932", "東京")]
)
def test_a_code_page_is_asked_for_by_its_line(read, encoding, city):
    content = f"city,size\nParis,1\n{city},2\n".encode(encoding)
    with pytest.raises(ValueError, match=r"line 3 .*encoding="):
        read(content)
    assert read(content, encoding=encoding)["city"].tolist() == ["Paris", city]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_unicode_is_never_taken_for_a_code_page(read, encoding):
    assert read(("a,b\n" + "✓,✗\n" * 30).encode(encoding)).iloc[0].tolist() == ["✓", "✗"]


@pytest.mark.parametrize(
    ("cells", "unit", "numbers"),
    [
        (["4:48", "0:30", "26:15"], "h:mm", [4.8, 0.5, 26.25]),
        (["1:00:36", "0:30:00", "-2:15:00"], "h:mm:ss", [1.01, 0.5, -2.25]),
        (["1h 30m", "2h15", "0:06"], "h:mm", [1.5, 2.25, 0.1]),
        (["3 kg", "0", "4.5 kg"], "kg", [3, 0, 4.5]),
        (["3", "0", "4.5"], "", [3, 0, 4.5]),
    ],
)
def test_a_column_keeps_its_unit(read, cells, unit, numbers):
    table = read("name,size\n" + "".join(f"x,{cell}\n" for cell in cells))
    assert table["size"].tolist() == pytest.approx(numbers)
    assert table.attrs["units"] == {"size": unit}


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("content", [CLEAN, "a,b\n" + "1,2.5\n" * 50, "city,region\nParis,north\nNice,south"])
def test_utf_16_with_no_mark_is_right_or_refused(read, content, encoding):
    assert_frame_equal(read(content.encode(encoding), encoding=encoding), read(content))
    with contextlib.suppress(ValueError):
        assert_frame_equal(read(content.encode(encoding)), read(content))


@pytest.mark.filterwarnings("error")
def test_unicode_and_a_stated_encoding_give_no_warning(read):
    late = "city,size\n" + "Paris,1\n" * 30_000 + "Łódź,2\n"
    assert read(late)["city"].iloc[-1] == "Łódź"
    assert read("city,size\nŁódź,2".encode("cp1250"), encoding="cp1250")["city"].tolist() == ["Łódź"]


def test_a_wrong_encoding_names_the_line(read):
    with pytest.raises(ValueError, match="line 3 is not utf-8"):
        read("a,b\né,1\n".encode() + "é,2\n".encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["BMI", "ID3", "MZ", "GIF89a"])
def test_a_first_name_is_no_file_signature(read, name, encoding):
    table = read(f"{name},city\n21,München\n25,Orléans\n".encode(encoding))
    assert table.to_dict("list") == {name: [21, 25], "city": ["München", "Orléans"]}


def test_raw_cells_are_as_typed(read):
    content = "Title\n\nphone,version,mark\n+4915,1.10,n/a\n+4916,2.0,-99\n"
    table = read(content, raw=True, missing=-99)
    assert table.to_numpy().tolist() == [["+4915", "1.10", "n/a"], ["+4916", "2.0", "-99"]]
