import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import check_estimator

from aggfit import CriteriaScaler
from aggfit.scaling import OutOfRangeWarning

CARS = pd.DataFrame(
    {"price": [10, 30, 15], "seats": ["2", "more", None], "wheels": [4, 4, np.nan], "mark": [5, 6, 7]},
    index=["a", "b", "c"],
)
SEATS = {"seats": [2, 4, "more"]}


def test_each_kind_of_column_by_hand():
    scaled = CriteriaScaler(["price"], SEATS, {"mark": (0, 10)}).fit_transform(CARS)
    expected = [[1, 0, 0.5, 0.5], [0, 1, 0.5, 0.6], [0.75, np.nan, np.nan, 0.7]]
    pd.testing.assert_frame_equal(scaled, pd.DataFrame(expected, CARS.index, CARS.columns))


def test_unseen_extremes_are_clipped_and_numbers_match_their_words():
    scaler = CriteriaScaler("price", SEATS).fit(CARS)
    new = pd.DataFrame({"mark": [99, -99], "wheels": [3, 6], "seats": [4.0, 2.0], "price": [99, 0]})
    with pytest.warns(OutOfRangeWarning, match="4 value.*2 in 'price', 2 in 'mark'"):
        scaled = scaler.transform(new)
    assert scaled.to_numpy().tolist() == [[0, 0.5, 0.5, 1], [1, 0, 0.5, 0]]


def test_an_ordered_categorical_brings_its_own_levels():
    X = pd.DataFrame({"risk": pd.Categorical(["low", "mid"], ["low", "mid", "high"], ordered=True)})
    assert CriteriaScaler(lower_is_better=["risk"]).fit_transform(X)["risk"].tolist() == [1, 0.5]


def test_values_outside_the_given_bounds_warn():
    with pytest.warns(UserWarning, match="Column 1 has values outside"):
        assert CriteriaScaler(bounds=(0, 10)).fit_transform([[5, 20]]).tolist() == [[0.5, 1]]


def test_the_table_is_left_as_it_was():
    table = CARS.copy()
    CriteriaScaler(levels=SEATS).fit_transform(table)
    pd.testing.assert_frame_equal(table, CARS)


@given(arrays(float, (6, 3), elements=st.integers(-1000, 1000), unique=True))
def test_agrees_with_min_max_scaling(X):
    expected = MinMaxScaler().fit_transform(X * [1, -1, 1])
    np.testing.assert_allclose(CriteriaScaler(lower_is_better=[1]).fit_transform(X), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"lower_is_better": ["prise"]}, "lower_is_better names 'prise'.*Did you mean 'price'"),
        ({"lower_is_better": [True, False]}, "lower_is_better names True"),
        ({"lower_is_better": ["seats"]}, "'seats' is in both"),
        ({"levels": None}, "column 'seats', has 'more' in row 'b'.*levels"),
        ({"levels": {"seats": [2, 4]}}, "column 'seats', has 'more' in row 'b'"),
        ({"levels": {"seat": [2, 4]}}, "levels names 'seat'"),
        ({"levels": {"seats": {2, "more"}}}, "worst first"),
        ({"levels": {"seats": [2, "2", "more"]}}, "each word once"),
        ({"levels": ["low", "high"]}, "levels must be a dict"),
        ({"bounds": {"mark": (10, 0)}}, r"bounds\['mark'\]"),
        ({"bounds": {"Mark": (0, 10)}}, "bounds names 'Mark'"),
        ({"bounds": {"seats": (0, 10)}}, "'seats' has levels"),
        ({"lower_is_better": {"price": True, "mark": False}}, "lower_is_better must be a list"),
        ({"bounds": 5}, "bounds must be two"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        CriteriaScaler(**{"levels": SEATS, **parameters}).fit(CARS)


def test_passes_scikit_learns_checks():
    results = check_estimator(CriteriaScaler(), on_skip=None, on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []
