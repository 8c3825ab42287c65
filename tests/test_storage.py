import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from aggfit import ChoquetModel, CriteriaScaler, StableMean, load
from aggfit.core.outputs import Line
from aggfit.core.saved import NEWEST_VERSION

FIXTURES = Path(__file__).parent / "fixtures"
NAMES = ["choquet_v1.json", "stable_mean_v1.json"]
CARS = pd.DataFrame({"safety": ["med", "high"], "price": [10, 25]})


def test_version_1_choquet_model():
    model = load(FIXTURES / "choquet_v1.json")
    assert model(CARS).tolist() == [0.25 + 0.125 / 2 + 0.625 / 2, 0.25 / 4 + 0.125 + 0.625 / 4]
    assert clone(model.scaler).fit_transform(CARS).to_numpy().tolist() == [[0.5, 1], [1, 0.25]]


def test_version_1_stable_mean():
    mean = load(FIXTURES / "stable_mean_v1.json")
    assert mean.criteria == (2020, "2020", ("a", 1))
    np.testing.assert_allclose(mean(np.array([[4, 9, 1], [np.nan, np.nan, 7]])), [6, 7])


@pytest.mark.parametrize("name", NAMES)
def test_an_old_file_is_saved_again_whole_in_the_newest_format(name, tmp_path):
    load(FIXTURES / name).save(tmp_path / name)
    old, new = (json.loads((folder / name).read_text()) for folder in (FIXTURES, tmp_path))
    assert (old.pop("version"), new["version"]) == (1, NEWEST_VERSION)
    assert holds(new, old)


def holds(new, old):
    return all(holds(new[key], old[key]) for key in old) if isinstance(old, dict) else new == old


plain = st.text(max_size=4) | st.integers(-5, 3000) | st.floats(-9, 9) | st.dates(datetime.date(1900, 1, 1))
labels = st.lists(plain | st.tuples(plain, plain), min_size=3, max_size=3, unique=True)


@given(
    criteria=labels,
    seed=st.integers(0, 99),
    generator=st.sampled_from([None, "arithmetic", "harmonic", 2, np.float32(-0.5)]),
    scaled=st.booleans(),
)
def test_round_trip_predicts_to_the_last_bit(tmp_path_factory, criteria, seed, generator, scaled):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((9, 3)), columns=pd.Index(criteria, dtype=object, tupleize_cols=False))
    scaler = CriteriaScaler(criteria[:1], bounds=np.array([-0.1, 1.3])).fit(X) if scaled else None
    if generator is None:
        model = ChoquetModel({tuple(criteria[i:]): rng.normal() for i in range(3)}, criteria, scaler)
    else:
        model = StableMean([*rng.random(2), 0], criteria, generator, [rng.random(3)], scaler)
        X.iloc[0, :2] = np.nan
    path = tmp_path_factory.mktemp("models") / "my model.json"
    model.save(path)
    loaded = load(path)
    assert repr(loaded.criteria) == repr(tuple(criteria))
    assert loaded(X).tolist() == model(X).tolist()


@pytest.mark.parametrize(
    ("model", "message"),
    [(StableMean([1], ["a"], np.sqrt), "own generator"), (ChoquetModel({}, [frozenset("a")]), "label")],
)
def test_a_refusal_leaves_the_old_file(model, message, tmp_path):
    path = tmp_path / "model.json"
    path.write_text("old")
    with pytest.raises(ValueError, match=message):
        model.save(path)
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (NAMES[0], '"version": 1', '"version": 5', "version 5.*newer.*Upgrade"),
        (NAMES[0], '"version": 1', '"version": 3, "later": 1', "holds .'later'.*Upgrade"),
        (NAMES[0], '"version": 1', '"version": 1, "reading": {"gap_codes": [9]}', "damaged.*gap_codes"),
        (NAMES[0], '"version": 1', '"version": true', "damaged.*version"),
        (NAMES[0], '"aggfit"', '"other"', "not a saved aggfit model"),
        (NAMES[0], "}}}\n}", "", "not JSON"),
        (NAMES[0], "0.25", "NaN", "finite"),
        (NAMES[0], "0.25, ", "", "3 finite numbers"),
        (NAMES[0], "[0, 1]", "[0, -1]", "not a coalition"),
        (NAMES[0], "[0, 1]", "[0]", "twice"),
        (NAMES[0], '[null, ["low", ', "[null, [", "levels of 'safety'"),
        (NAMES[1], "0.5, 0.5", "0.5, 5", "sum to 1"),
        (NAMES[1], "geometric", "os.system", "damaged.*generator"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(name, old, new, message, tmp_path):
    (tmp_path / name).write_text((FIXTURES / name).read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        load(tmp_path / name)


@pytest.mark.parametrize("name", NAMES)
def test_every_field_is_required_and_checked(name, tmp_path):
    document = json.loads((FIXTURES / name).read_text())
    for key in document:
        rest = {other: value for other, value in document.items() if other != key}
        for damaged in (rest, *({**rest, key: junk} for junk in ("x", {"x": 1}, [[{}]], [10**400]))):
            (tmp_path / name).write_text(json.dumps(damaged))
            with pytest.raises(ValueError, match=name):
                load(tmp_path / name)


@pytest.mark.parametrize("name", NAMES)
def test_an_empty_reading_is_kept(name, tmp_path):
    model = load(FIXTURES / name)
    model.reading = {}
    model.save(tmp_path / name)
    assert load(tmp_path / name).reading == {}


@pytest.mark.parametrize("kind", ["mean", "choquet"])
def test_a_file_keeps_a_line_and_gap_codes(kind, tmp_path):
    scaler = CriteriaScaler(bounds=(0, 10)).fit(pd.DataFrame({"a": [1], "b": [2]}))
    if kind == "mean":
        model = StableMean({"a": 3, "b": 1}, scaler=scaler)
    else:
        model = ChoquetModel({"a": 0.75, "b": 0.25}, ["a", "b"], scaler, missing="stable")
    model.output = Line(1, 100)
    model.reading = {"gap_codes": {"b": [-99, "dk"]}}
    model.save(tmp_path / "m.json")
    loaded = load(tmp_path / "m.json")
    rows = pd.DataFrame({"b": [8, -99.0, "dk"], "a": [4, 4, 4]})
    np.testing.assert_allclose(loaded(rows), [0.5, 0.4, 0.4])
    np.testing.assert_allclose(loaded.predict(rows), [51, 41, 41])
    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "m.json").read_text()
    assert json.loads((tmp_path / "m.json").read_text())["version"] == 4
