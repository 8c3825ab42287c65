"""Format 2. The fixtures' predictions are worked out here from the numbers in the files."""

import copy
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from aggfit import ChoquetModel, StableMeanRegressor, load
from aggfit.choquet.model import Classes
from aggfit.scaling import OutOfRangeWarning

FIXTURES = Path(__file__).parents[2] / "fixtures"
CLASSES = FIXTURES / "choquet_v2_classes.json"
LINE = FIXTURES / "choquet_v2_line.json"
FLATS = pd.DataFrame(
    [[20, "north", 20], [30, "south", 30], [10, "east", 30], [20, None, 15], [None, None, None]],
    columns=["price", "district", "warmth"],
)


def test_the_saved_classifier():
    model = load(CLASSES)
    scores = [
        0.25 * 0.75 + 0.25 * 1 + 0.5 * 0.75,
        0,
        0.25 * 1 + 0.25 * 0.5 + 0.5 * 0.25,  # "east" is new
        (0.25 * 0.75 + 0.5 * 0.5) / 0.75,  # the district's weight goes to the others
        0.25 * 0.5 + 0.25 * 0.25 + 0.5 * 0.5,  # the averages
    ]
    with pytest.warns(OutOfRangeWarning, match="'east'"):
        assert model(FLATS) == pytest.approx(scores)
        assert model.predict(FLATS).tolist() == ["accept", "reject", "maybe", "maybe", "maybe"]
    above = 1 / (1 + np.exp([1, 3]))
    assert model.predict_proba(FLATS[1:2])[0] == pytest.approx([1 - above[0], above[0] - above[1], above[1]])
    refitted = clone(model.scaler).fit(FLATS)
    assert refitted.unordered_ == model.scaler.unordered_ == ("district",)
    assert refitted.peaked_ == model.scaler.peaked_ == ("warmth",)


def test_the_saved_regressor():
    rows = [[0.5, 0.5], [1, None]]
    assert load(LINE)(rows).tolist() == [0.125 + 0.75 / 4, 0.25 + 0.75 / 4]
    assert load(LINE).predict(rows).tolist() == [15, 17]
    with pytest.raises(ValueError, match="no classes"):
        load(LINE).predict_proba(rows)


@pytest.mark.parametrize("path", [CLASSES, LINE])
def test_loading_and_saving_keeps_every_field(path, tmp_path):
    load(path).save(tmp_path / "again.json")
    old, new = (json.loads(file.read_text()) for file in (path, tmp_path / "again.json"))
    if old["scaler"]:
        old["scaler"]["open_ended"] = [False] * len(old["criteria"])
    if "labels" in old["output"]:
        old["output"]["columns"] = list(range(len(old["output"]["labels"])))
    assert new == old | {"version": 4, "max_coalitions": [], "max_masses": []}


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([1, 5], dtype=np.uint8),
        np.array([1, 2**60 + 1]),
        np.array([1.0, 2.0]),
        np.array([0.1, 0.7], dtype=np.float32),
        np.array(["1", "très bien"]),
        np.array(["no", "yes"], dtype=object),
        np.array([np.int64(2), "more"], dtype=object),
    ],
)
def test_labels_keep_their_type(labels, tmp_path):
    ChoquetModel({0: 1}, [0]).with_output(Classes(labels, [0.5], 3, [0.5])).save(tmp_path / "m.json")
    predicted = load(tmp_path / "m.json").predict([[0], [1]])
    assert predicted.dtype == labels.dtype
    assert predicted.tolist() == labels.tolist()


@pytest.mark.parametrize(
    "labels",
    [np.array(["2020", "2021"], dtype="datetime64[ns]"), np.array([b"a", b"b"]), np.array([0, np.inf])],
)
def test_labels_that_would_not_come_back_are_not_saved(labels, tmp_path):
    model = ChoquetModel({0: 1}, [0]).with_output(Classes(labels, [0.5], 3, [0.5]))
    with pytest.raises(ValueError, match="can't be saved"):
        model.save(tmp_path / "m.json")


def test_a_fitted_mean_saves_itself(tmp_path):
    X = [[0.2, 0.6], [1.0, 0.2], [0.4, None], [0.0, 0.8]]
    StableMeanRegressor(backend="open").fit(X, [0.3, 0.8, 0.4, 0.2]).save(tmp_path / "m.json")
    assert load(tmp_path / "m.json").predict(X) == pytest.approx([0.3, 0.8, 0.4, 0.2])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"min"', '"median"', "terms must be one of"),
        ('"min"', '"product"', "needs minima or maxima"),
        ('"stable"', '"skip"', "missing must be one of"),
        ("[0.5, 0.25, 0.75]", "[0.5, 0.25]", "'averages' must hold 3"),
        ("[0.5, 0.25, 0.75]", "[0.5, 0.25, 20]", "averages must lie between 0 and 1"),
        ('"knots": [0.0, 0.5', '"knots": [0.0, 1.5', "'price' needs knots that rise"),
        ("[0.0, 0.75, 1.0]", "[0.0, 7.5, 1.0]", "'price' needs values between"),
        ('[0.0, 0.5, 1.0], "values": [1.0, 0.0,', '[0.0, 1.0], "values": [1.0,', "a knot for each word"),
        ('["north", "south"]', '["north"]', "levels of 'district'"),
        ('"unordered", "peaked"]', '"unordered", "round"]', "'shapes' must hold"),
        ('"classes"', '"tree"', "'line' or 'classes'"),
        ('"maybe"', '"reject"', "each class once"),
        ('"object"', '"int64"', "not of the type 'int64'"),
        ("[0.3, 0.7]", "[0.7, 0.3]", "thresholds must never fall"),
        ("4.0", "-4.0", "sharpness must be 0 or more"),
    ],
)
def test_a_damaged_field_is_named(old, new, message, tmp_path):
    (tmp_path / "m.json").write_text(CLASSES.read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"is damaged: .*{message}"):
        load(tmp_path / "m.json")


@pytest.mark.parametrize("path", [CLASSES, LINE])
def test_every_new_field_is_needed_and_checked(path, tmp_path):
    whole = json.loads(path.read_text())
    places = [(None, key) for key in ("terms", "curves", "missing", "averages", "output")]
    places += [("output", key) for key in whole["output"]]
    places += [("scaler", "shapes")] if whole["scaler"] else []
    for owner, key in places:
        for junk in ("removed", "text", {}, [[]], True):
            document = copy.deepcopy(whole)
            fields = document[owner] if owner else document
            fields[key] = junk
            if junk == "removed":
                del fields[key]
            (tmp_path / "m.json").write_text(json.dumps(document))
            with pytest.raises(ValueError, match=f"is damaged: .*{key}"):
                load(tmp_path / "m.json")
