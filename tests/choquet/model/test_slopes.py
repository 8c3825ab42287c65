import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aggfit import ChoquetModel, CriteriaScaler
from aggfit.scaling.curves import Curve

ENDS = pd.DataFrame({"time": [1, 5], "price": [1000, 9000], "comfort": [0, 10]})
SCALER = CriteriaScaler(["time", "price"]).fit(ENDS)
STRAIGHT = Curve([0, 1], [0, 1])
ADDITIVE = {"time": 0.25, "price": 0.5, "comfort": 0.25}


@given(
    seed=st.integers(0, 999),
    options=st.sampled_from([("min", "stable"), ("min", "average"), ("product", "average")]),
)
def test_rates_match_finite_differences_in_the_raw_table(seed, options):
    rng = np.random.default_rng(seed)
    terms, missing = options
    coalitions = [*ENDS, ("time", "price"), ("time", "comfort"), tuple(ENDS)]
    masses = dict(zip(coalitions, rng.uniform(0.1, 1, 6), strict=True))
    curves = [Curve([0, 0.3, 0.6, 1], np.r_[0, np.cumsum(rng.dirichlet([9] * 3))]) for _ in ENDS]
    model = ChoquetModel(
        masses, ENDS, SCALER, curves=curves, terms=terms, missing=missing, averages=[0.5] * 3
    )
    X = pd.DataFrame(rng.uniform(ENDS.iloc[0], ENDS.iloc[1], (6, 3)), columns=ENDS.columns)
    X.loc[:2, "comfort"] = np.nan
    per_hour = (model(X.assign(time=X["time"] + 1e-7)) - model(X)) / 1e-7
    per_cent = (model(X.assign(price=X["price"] + 1e-4)) - model(X)) / 1e-4
    np.testing.assert_allclose(model.trade_off(X, "time", "price"), per_hour / per_cent, rtol=1e-4)


def test_a_weighted_sum_has_one_rate_and_its_sign_is_the_directions():
    model = ChoquetModel(ADDITIVE, ENDS, SCALER)
    assert model.trade_off(ENDS, "time", "price") == pytest.approx([1000, 1000])
    assert model.trade_off([2, 2000, 3], "comfort", "price") == pytest.approx(-400)


@pytest.mark.parametrize("size", [0, 1e-9, 1, 1e9])
def test_without_a_scaler_values_may_have_any_size(size):
    assert ChoquetModel(ADDITIVE, ENDS).trade_off([size, -size, 0], "time", "price") == pytest.approx(0.5)


def test_a_knot_takes_the_mean_of_its_sides_and_an_end_the_inner_slope():
    model = ChoquetModel(ADDITIVE, ENDS, SCALER, curves=[Curve([0, 0.5, 1], [0, 0.8, 1]), STRAIGHT, STRAIGHT])
    X = pd.DataFrame({"time": [0.5, 1, 3, 5], "price": 2000, "comfort": 1})
    assert model.trade_off(X, "time", "price") == pytest.approx([400, 400, 1000, 1600])


def test_a_tie_counts_half_but_at_an_end_only_the_inner_side_counts():
    model = ChoquetModel({("time", "comfort"): 0.5, "price": 0.5}, ENDS, SCALER)
    rows = [[3, 2000, 5], [1, 2000, 10], [5, 2000, 0]]
    assert model.trade_off(rows, "time", "price") == pytest.approx([1000, 2000, 0])


def test_zero_slopes_and_gaps():
    masses = {"time": 0.3, "comfort": 0.3, ("time", "comfort"): -0.3, "price": 0.7}
    model = ChoquetModel(masses, ENDS, SCALER, missing="stable")
    X = pd.DataFrame({"time": np.linspace(3, 5, 30), "price": 2345, "comfort": 9})
    assert (model.trade_off(X, "time", "price") == 0).all()
    assert np.isnan(model.trade_off(X, "price", "time")).all()
    assert np.isnan(model.trade_off([[None, 2000, 1], [2, None, 1]], "time", "price")).all()


def test_a_constant_column_is_worth_nothing():
    scaler = CriteriaScaler().fit(ENDS.assign(time=1))
    assert ChoquetModel(ADDITIVE, ENDS, scaler).trade_off([1, 2000, 3], "time", "price") == 0


def test_words():
    X = pd.DataFrame({"seat": ["hard", "fair", "soft"], "price": [0, 50, 100], "line": "red"})
    scaler = CriteriaScaler(levels={"seat": list(X["seat"])}, unordered="line").fit(X)
    curves = [Curve([0, 0.5, 1], [0, 0.8, 1]), STRAIGHT, STRAIGHT]
    model = ChoquetModel({"seat": 0.5, "price": 0.5}, X, scaler, curves=curves)
    assert model.trade_off(X, "seat", "price") == pytest.approx([80, 50, 20])
    with pytest.raises(ValueError, match="'line' is unordered"):
        model.trade_off(X, "line", "price")
    with pytest.raises(ValueError, match="Did you mean 'price'"):
        model.trade_off(X, "seat", "Price")


@pytest.mark.parametrize("sign", [1, -1])
def test_an_outlier_in_the_fitted_range_leaves_the_rates_right(sign):
    scaler = CriteriaScaler([0] if sign < 0 else []).fit([[0, 0], [1e7, 1]])
    curve = Curve([0, 1e-7, 1], [0, 0.9, 1]) if sign > 0 else Curve([0, 1 - 1e-7, 1], [0, 0.1, 1])
    model = ChoquetModel({0: 0.5, 1: 0.5}, [0, 1], scaler, curves=[curve, STRAIGHT])
    assert model.trade_off([[0.5, 0.5], [5e6, 0.5]], 0, 1) == pytest.approx(
        [sign * 0.9, sign * 1e-8], rel=1e-4
    )
