"""LibreOffice calculates the workbooks. Its results must be the library's, or those of a sum by hand."""

from itertools import combinations, product

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.escape import unescape

from aggfit import ChoquetModel, CriteriaScaler, StableMean
from aggfit.choquet.model import Classes, Line
from aggfit.scaling.curves import Curve
from aggfit_cli.spreadsheet import workbook, write_workbook
from aggfit_cli.spreadsheet.predict import HEADER_ROW

pytestmark = pytest.mark.filterwarnings("ignore::aggfit.scaling.OutOfRangeWarning")

NAN = np.nan
NAMES = ["rent", "size", "floor", "state", "area", "lifts"]
LEVELS = {"state": ["poor", "fair", "very good"]}
ODD_WORDS = [
    *[
        "a*",
        "ab",
        "a?",
        "~",
        "~*",
        "a.",
        "[a]",
        "<5",
        ">=5",
        "007",
        "7",
        "7.0",
        "1e3",
        "1000",
        "1/2",
        "2024-01-31",
    ],
    *["=1+1", "2", "+x", "-x", "@x", "'x", "x", 'say "hi"', "#N/A", "TRUE", "a,b", "<b>&", "empty", "#"],
    *[
        "bell\x07",
        "bell",
        "two\nlines",
        "_x0041_",
        "A",
        "a",
        "two  gaps",
        "two gaps",
        "Größe",
        "東京",
        "😀",
        "w" * 300,
    ],
]


def flats(count, seed, stretch=0.0):
    """With a stretch, some numbers pass the ends of an unstretched table."""
    random = np.random.default_rng(seed)
    shares = random.uniform(-stretch, 1 + stretch, (3, count))
    columns = [400 + 900 * shares[0], 20 + 70 * shares[1], 9 * shares[2]]
    columns += [random.choice(LEVELS["state"], count), random.choice(["north", "south", "west"], count), 1.0]
    return pd.DataFrame(dict(zip(NAMES, columns, strict=True)))


PLAIN = CriteriaScaler(["rent"], LEVELS | {"area": ["west", "north", "south"]}).fit(flats(30, 0))
SHAPED = CriteriaScaler(["rent"], LEVELS, unordered=["area"], peaked=["floor"]).fit(flats(30, 0))
CURVES = [
    Curve([0, 0.2, 0.7, 1], [0, 0.5, 0.6, 1]),
    Curve([0, 1], [0, 1]),
    Curve([0, 0.4, 1], [0.2, 1, 0]),
    Curve([0, 0.5, 1], [0, 0.8, 1]),
    Curve([0, 1 / 3, 2 / 3, 1], [1, 0, 0.3, 0.45]),
    Curve([0, 1], [0, 1]),
]
ADDITIVE = {"rent": 0.6, "size": 0.5, "floor": 0.2, "state": 0.3, "area": 0.4}
INTERACTING = ADDITIVE | {("rent", "state"): -0.2, ("rent", "size", "state"): 0.3, "lifts": 0.1}
AVERAGES = [0.4, 0.5, 0.6, 0.3, 0.7, 0.5]
GRADES = Classes(["bad", "=ok", "good"], cuts=[0.9, 1.4], sharpness=6, thresholds=[0.95, 1.3])

COMPLETE = flats(25, 1, stretch=0.4)
GAPPED = COMPLETE.mask(np.random.default_rng(2).random(COMPLETE.shape) < 0.35)
NEW_AREAS = COMPLETE.assign(area=COMPLETE["area"].replace("west", "east"))
ONLY_LONE_GAPS = COMPLETE.assign(floor=GAPPED["floor"], area=GAPPED["area"])
GRID = pd.DataFrame(product([NAN, 0, 0.02, 7], [NAN, 0, 3], [NAN, 0.5]), columns=list("abc"))
UNIT = pd.DataFrame(np.random.default_rng(3).random((2, 9)))
EVERY_COALITION = [coalition for size in range(1, 10) for coalition in combinations(range(9), size)]


def curved(masses, **options):
    return ChoquetModel(masses, NAMES, SHAPED, curves=CURVES, **options)


def mean(generator):
    return StableMean([3, 1, 0], list("abc"), generator, fallback_weights=[[0, 0, 1]])


def odd_words():
    rows = pd.DataFrame({"=name\x01": ODD_WORDS}, index=pd.Index(ODD_WORDS, name="=label"))
    scaler = CriteriaScaler(levels={"=name\x01": ODD_WORDS}).fit(rows)
    return ChoquetModel({"=name\x01": 1}, ["=name\x01"], scaler), rows


def one_criterion(classes):
    return ChoquetModel({"a": 1}, ["a"]).with_output(classes), pd.DataFrame(
        {"a": [-9, -0.25, 0, 0.5, 0.6, 9]}
    )


SAME_AS_LIBRARY = {
    "scaled": (ChoquetModel(INTERACTING, NAMES, PLAIN), COMPLETE),
    "curves": (curved(INTERACTING).with_output(Line(-3, 40)), NEW_AREAS),
    "products": (curved(INTERACTING, terms="product"), COMPLETE),
    "maxima": (curved({"rent": 0.3}, max_masses={("size", "state"): 0.7}, missing="stable"), ONLY_LONE_GAPS),
    "unused gaps": (curved(ADDITIVE), COMPLETE.assign(lifts=NAN)),
    "averages": (curved(INTERACTING, missing="average", averages=AVERAGES), GAPPED),
    "stable": (curved(ADDITIVE, missing="stable", averages=AVERAGES), GAPPED),
    "stable beside minima": (curved(INTERACTING, missing="stable"), ONLY_LONE_GAPS),
    "no terms": (ChoquetModel({}, list("abc")), GRID),
    "511 terms": (ChoquetModel({A: np.sin(sum(A)) for A in EVERY_COALITION}, range(9)), UNIT),
    "odd words": odd_words(),
    "scaled mean": (StableMean(ADDITIVE, NAMES, "geometric", scaler=PLAIN), GAPPED),
    "negative mean": (mean("arithmetic"), GRID - 1),
    "many tiers": (StableMean([1, 0, 0], list("abc"), 2, [[0, 0, 1], [1, 1, 0]]), GRID),
    **{f"mean {g}": (mean(g), GRID) for g in ["arithmetic", "geometric", "harmonic", 0.5, -2.5, 900, -900]},
}
CLASSIFIERS = {
    "grades": (curved(INTERACTING, missing="average", averages=AVERAGES).with_output(GRADES), GAPPED),
    "on a threshold": one_criterion(Classes([1, 2, 5], [-0.2, 0.4], 5000, [-0.25, 0.5])),
    "truth values": one_criterion(Classes([False, True], [0.1], 2, [0.1])),
    "one class": one_criterion(Classes(["only"], [], 1, [])),
}

# Each is the model, the cells typed into an empty row, and the prediction and message that they must give.
FLAT = {"rent": 400, "size": 90, "state": "fair", "area": "north"}
BOUNDED = CriteriaScaler(
    ["rent"], LEVELS, {"rent": (400, 1300), "size": (20, 90)}, unordered=["area"], peaked=["floor"]
).fit(flats(30, 0))
MASSES = {"rent": 0.5, ("size", "state"): 0.25, "area": 0.25}
TYPED_MODELS = {
    "strict": ChoquetModel(MASSES, NAMES, BOUNDED, curves=CURVES),
    "lenient": ChoquetModel(MASSES, NAMES, BOUNDED, curves=CURVES, missing="stable"),
    "filling": ChoquetModel(MASSES, NAMES, BOUNDED, curves=CURVES, missing="average", averages=AVERAGES),
    "falling": ChoquetModel({"a": 2, "b": -1}, list("abc"), missing="stable"),
    "additive": ChoquetModel({"b": 1}, list("abc"), missing="stable"),
    "product": ChoquetModel({("a", "b"): 1}, list("abc"), terms="product"),
    "geometric": mean("geometric"),
    "twins": ChoquetModel(
        {"a": 1}, ["a"], CriteriaScaler(levels={"a": ["ab", "Ab"]}).fit(pd.DataFrame({"a": ["ab"]}))
    ),
}
NONE = "see message"
TYPED = [
    ("strict", FLAT, 0.5 + 0.25 * 0.8 + 0.25, ""),
    ("strict", FLAT | {"state": " Very\u00a0 GOOD\t", "area": "NORTH "}, 1.0, ""),
    ("strict", FLAT | {"area": "n*"}, 0.7 + 0.25 * 0.45, "New word, given a neutral value: area."),
    ("strict", FLAT | {"size": 9000}, 0.95, "Far out of the range that was learned from: size."),
    ("strict", FLAT | {"size": 95, "floor": 9000}, 0.95, ""),
    ("strict", FLAT | {"rent": None, "area": " "}, NONE, "Needs a value: rent, area."),
    ("strict", FLAT | {"rent": "\u00a0"}, NONE, "Needs a value: rent."),
    ("strict", FLAT | {"rent": "400"}, NONE, "Needs a number, not text: rent."),
    (
        "strict",
        FLAT | {"state": "f*", "size": None},
        NONE,
        "Needs a value: size. Needs a word from its list: state.",
    ),
    ("strict", FLAT | {"rent": "=1/0", "area": "=NA()"}, NONE, "Holds an error: rent, area."),
    ("strict", {}, "", ""),
    ("lenient", FLAT | {"rent": None}, (0.8 + 1) / 2, "Scored without: rent."),
    ("lenient", FLAT | {"rent": None, "size": None}, NONE, "Needs a value: size."),
    ("filling", FLAT | {"size": None}, 0.75 + 0.25 * 0.5, "Empty, so its average is used: size."),
    ("filling", FLAT | {"size": "n/a"}, NONE, "Needs a number, not text: size."),
    ("filling", {}, "", ""),
    ("filling", {"floor": 3}, NONE, "Needs a value that the model uses, such as rent."),
    ("falling", {"a": 1}, NONE, "Needs a value: b."),
    ("additive", {"a": 1}, NONE, "Needs a value that the model uses, such as b."),
    ("product", {"a": 0.5, "b": 0.5, "c": 7}, 0.25, ""),
    ("product", {"a": 0.5, "b": 2}, NONE, "Must be from 0 to 1: b."),
    ("geometric", {"a": 16, "b": 1, "c": 0}, 8, ""),
    ("geometric", {"a": -1, "b": 1}, NONE, "Must be 0 or more: a."),
    ("geometric", {"row": "new"}, NONE, "Needs a value that the model uses, such as a."),
    ("twins", {"a": "Ab"}, 1, ""),
    ("twins", {"a": "AB"}, NONE, "Needs a word from its list: a."),
]


def type_rows(path, rows):
    book = openpyxl.load_workbook(path)
    sheet = book["Predict"]
    column_of = {cell.value: cell.column for cell in sheet[HEADER_ROW]}
    for row, cells in enumerate(rows, start=HEADER_ROW + 1):
        for name, value in cells.items():
            sheet.cell(row, column_of[name], value)
    book.save(path)


def halve_parameters(path):
    """Halve every yellow cell, other than the knots' places."""
    book = openpyxl.load_workbook(path)
    for sheet in book.worksheets[1:]:
        for row in sheet.iter_rows():
            for cell in row:
                if cell.style.startswith("editable") and (sheet.title, cell.column) != ("Curves", 2):
                    cell.value /= 2
    book.save(path)


@pytest.fixture(scope="module")
def results(recalculate, tmp_path_factory):
    """A function that gives the sheet Predict of a calculated workbook, with "" for a blank."""
    folder = tmp_path_factory.mktemp("written")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workbook, "EMPTY_ROWS", 2)
        for name, (model, rows) in (SAME_AS_LIBRARY | CLASSIFIERS).items():
            write_workbook(model, folder / f"{name}.xlsx", rows, target="=y")
        for name, (model, rows) in {
            "line": CLASSIFIERS["grades"],
            "own line": SAME_AS_LIBRARY["curves"],
        }.items():
            write_workbook(model, folder / f"{name}.xlsx", rows, target="y", intercept=10, scale=-2)
        write_workbook(CLASSIFIERS["grades"][0], folder / "edited.xlsx", GAPPED, target="y", intercept=4)
        halve_parameters(folder / "edited.xlsx")
        patch.setattr(workbook, "EMPTY_ROWS", 12)
        for name, model in TYPED_MODELS.items():
            write_workbook(model, folder / f"{name}.xlsx", pd.DataFrame(), target="y")
            type_rows(folder / f"{name}.xlsx", [case[1] for case in TYPED if case[0] == name])
    calculated = recalculate(folder)

    def read(name):
        sheet = openpyxl.load_workbook(calculated / f"{name}.xlsx", data_only=True)["Predict"]
        header, *rows = sheet.iter_rows(min_row=HEADER_ROW)
        workings = [cell.value for cell in header].index("message") + 1
        assert not [cell.coordinate for row in rows for cell in row[workings:] if cell.data_type == "e"]
        values = [["" if cell.value is None else cell.value for cell in row] for row in rows]
        return pd.DataFrame(values, columns=[cell.value for cell in header], dtype=object)

    return read


def assert_close(cells, expected):
    numbers = np.array([NAN if cell == NONE else cell for cell in cells[: len(expected)]], dtype=float)
    np.testing.assert_allclose(numbers, expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize("name", SAME_AS_LIBRARY)
def test_predictions_are_the_librarys(results, name):
    model, rows = SAME_AS_LIBRARY[name]
    sheet = results(name)
    assert_close(sheet["prediction"], model.predict(rows))
    assert sheet[["prediction", "message"]][len(rows) :].to_numpy().tolist() == [["", ""]] * 2


def assert_classes(sheet, model, rows):
    assert list(map(str, sheet["predicted_class"][: len(rows)])) == list(map(str, model.predict(rows)))
    for label, chances in zip(model.output.labels, model.predict_proba(rows).T, strict=True):
        assert_close(sheet[f"chance of {label}"], chances)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classes_and_chances_are_the_librarys(results, name):
    model, rows = CLASSIFIERS[name]
    assert set(model.predict(rows)) == set(model.output.labels)
    assert_classes(results(name), model, rows)


def test_the_given_line_applies_unless_the_model_has_its_own(results):
    model, rows = CLASSIFIERS["grades"]
    assert_close(results("line")["prediction"], 10 - 2 * model(rows))
    model, rows = SAME_AS_LIBRARY["curves"]
    assert_close(results("own line")["prediction"], -3 + 40 * model(rows))


@pytest.mark.parametrize("case", TYPED, ids=lambda case: f"{case[0]}: {case[3]}")
def test_a_typed_row(results, case):
    name, _, prediction, message = case
    row = results(name).iloc[[other for other in TYPED if other[0] == name].index(case)]
    assert row["prediction"] == pytest.approx(prediction, abs=1e-12)
    assert row["message"] == message


def test_the_formulas_follow_the_yellow_cells(results):
    scaler = CriteriaScaler(**SHAPED.get_params()).fit(flats(30, 0))
    numbers = [name not in scaler.levels_ for name in NAMES]
    scaler.worst_[numbers] /= 2
    scaler.best_[numbers] /= 2
    halved = ChoquetModel(
        {term: mass / 2 for term, mass in INTERACTING.items()},
        NAMES,
        scaler,
        curves=[Curve(curve.knots, np.divide(curve.values, 2)) for curve in CURVES],
        missing="average",
        averages=np.divide(AVERAGES, 2),
    ).with_output(Classes(GRADES.labels, GRADES.cuts / 2, GRADES.sharpness / 2, GRADES.thresholds / 2))
    sheet = results("edited")
    assert_close(sheet["prediction"], 2 + 0.5 * halved(GAPPED))
    assert_classes(sheet, halved, GAPPED)


def test_users_text_comes_back_as_it_was(results):
    sheet = results("odd words")
    assert [unescape(header) for header in sheet.columns[:2]] == ["=label", "=name\x01"]
    for column in (0, 1):
        for word, cell in zip(ODD_WORDS, sheet.iloc[:, column], strict=False):
            assert word in (cell, unescape(cell))
