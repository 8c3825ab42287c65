"""Unordered and peaked columns."""

import numpy as np
import pandas as pd
import pytest

from aggfit import ChoquetModel, CriteriaScaler, StableMean, StableMeanRegressor
from aggfit.scaling import OutOfRangeWarning

X = pd.DataFrame({"town": ["Ur", "Ayr ", None, "Ayr"], "code": [10, 2, 2, np.nan], "heat": [0, 1, 2, 4]})


def test_words_are_sorted_and_a_new_one_takes_the_last_place():
    scaler = CriteriaScaler(unordered=["code", "town"], peaked="heat").fit(X)
    assert scaler.unordered_ == ("town", "code")
    assert scaler.peaked_ == ("heat",)
    assert scaler.levels_ == {"town": ["Ayr", "Ur"], "code": ["2", "10"]}
    expected = [[0.5, 0.5, 0], [0, 0, 0.25], [np.nan, 0, 0.5], [0, np.nan, 1]]
    np.testing.assert_array_equal(scaler.transform(X), expected)
    with pytest.warns(OutOfRangeWarning, match=r"'town', has 1 word.*\['Rome'\]"):
        assert scaler.transform([["Rome", "10", 2]]).tolist() == [[1, 0.5, 0.5]]


def test_levels_may_give_the_words_and_a_categoricals_order_is_ignored():
    town = X[["town"]]
    scaler = CriteriaScaler(levels={"town": ["Ur", "Rome", "Ayr"]}, unordered="town").fit(town)
    assert scaler.levels_["town"] == ["Ayr", "Rome", "Ur"]
    ordered = pd.DataFrame({"town": pd.Categorical(["Ur", "Ayr"], ["Ur", "Rome", "Ayr"], ordered=True)})
    assert CriteriaScaler(unordered="town").fit(ordered).levels_["town"] == ["Ayr", "Ur"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"peaked": "town"}, "'town' is in both unordered and peaked"),
        ({"lower_is_better": "town"}, "both lower_is_better and unordered"),
        ({"lower_is_better": "heat", "peaked": "heat"}, "both lower_is_better and peaked"),
        ({"bounds": {"town": (0, 1)}}, "'town' is unordered, so it has no ends"),
        ({"peaked": "Heat"}, "peaked names 'Heat'.*Did you mean 'heat'"),
        ({"peaked": {"heat": 2}}, "peaked must be a list"),
        ({"levels": {"town": ["Ayr"]}}, "'Ur' in row 0, which is not among its levels"),
    ],
)
def test_contradictions(options, message):
    with pytest.raises(ValueError, match=message):
        CriteriaScaler(unordered="town", **options).fit(X)


@pytest.mark.parametrize("shape", ["unordered", "peaked"])
def test_shapes_need_curves(shape):
    heat = X[["heat"]]
    scaler = CriteriaScaler(**{shape: "heat"}).fit(heat)
    for build in (
        lambda: ChoquetModel({"heat": 1}, ["heat"], scaler),
        lambda: StableMean({"heat": 1}, scaler=scaler),
        lambda: StableMeanRegressor(scaler=scaler).fit(heat, [0, 0, 1, 1]),
    ):
        with pytest.raises(ValueError, match=rf"{shape}=\['heat'\].*curves=True"):
            build()
