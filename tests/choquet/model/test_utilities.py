"""From a table to the terms: curves, gaps and products."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aggfit import ChoquetModel, CriteriaScaler, StableMean
from aggfit.scaling.curves import Curve

NAMES = ["a", "b", "unused"]
MASSES = {"a": 0.5, ("a", "b"): 0.5}
TABLE = pd.DataFrame({"a": [0, 10, 40], "b": [1, np.nan, 5], "unused": [np.nan, 0, 1]}, index=list("xyz"))
SCALER = CriteriaScaler("b").fit(TABLE)
BENT = Curve([0, 0.5, 1], [0, 0.8, 1])
CURVED = ChoquetModel(MASSES, NAMES, SCALER, curves=[BENT] * 3, missing="average", averages=[0.5, 0.2, 0.5])


def test_utilities_keep_names_and_gaps():
    expected = pd.DataFrame([[0, 1, np.nan], [0.4, np.nan, 0], [1, 0, 1]], TABLE.index, NAMES)
    pd.testing.assert_frame_equal(CURVED.utilities(TABLE[NAMES[::-1]].assign(extra="x")), expected)
    pd.testing.assert_series_equal(CURVED.utilities(TABLE.loc["y"]), expected.loc["y"])
    np.testing.assert_array_equal(CURVED.utilities(TABLE.to_numpy()), expected)
    np.testing.assert_array_equal(CURVED.utilities([40, 5, 1]), [1, 0, 1])


def test_averages_fill_gaps_after_the_curves():
    assert CURVED(TABLE) == pytest.approx([0, 0.5 * 0.4 + 0.5 * 0.2, 0.5])
    assert CURVED.with_terms([[False, True, False]], [1])(TABLE) == pytest.approx([1, 0.2, 0])
    by_name = ChoquetModel(MASSES, NAMES, missing="average", averages={"unused": 3, "b": 2, "a": 1})
    assert by_name.averages.tolist() == [1, 2, 3]


@given(seed=st.integers(0, 999), unit=st.sampled_from([1e-6, 1, 1e6]), total=st.sampled_from([1, 7]))
def test_with_additive_masses_stable_is_beliakovs_mean(seed, unit, total):
    rng = np.random.default_rng(seed)
    weights = rng.dirichlet(np.ones(5))
    X = unit * rng.normal(size=(20, 5))
    X[:, 1:][rng.random((20, 4)) < 0.5] = np.nan
    model = ChoquetModel(dict(enumerate(total * weights)), range(5), missing="stable")
    np.testing.assert_allclose(model(X), total * StableMean(weights)(X), rtol=0, atol=1e-10 * unit)


def test_a_row_with_no_used_value_gets_the_averages():
    row = [None, None, 0.9]
    assert ChoquetModel(MASSES, NAMES, missing="stable", averages=[0.4, 0.2, 0])(row) == pytest.approx(0.3)
    with pytest.raises(ValueError, match="no value in row 0 for any criterion that the model uses"):
        ChoquetModel(MASSES, NAMES, missing="stable")(row)


@pytest.mark.parametrize("unused", [np.nan, -5, 5])
@pytest.mark.parametrize("missing", ["error", "stable", "average"])
def test_an_unused_criterion_changes_nothing(missing, unused):
    model = ChoquetModel({("a", "b"): 1}, NAMES, missing=missing, averages=[0.9] * 3)
    assert model([0.6, 0.8, unused]) == 0.6
    if missing != "error":
        assert model([0.6, None, unused]) == 0.6


def test_a_used_gap_is_named_with_advice():
    with pytest.raises(ValueError, match=r"missing value \(NaN\) in row 'y', column 'b'.*missing=\"stable\""):
        ChoquetModel(MASSES, NAMES, SCALER)(TABLE)


@pytest.mark.parametrize("options", [{"missing": "stable"}, {"missing": "average", "terms": "product"}])
def test_explanations_sum_to_the_score(options):
    model = ChoquetModel(MASSES, NAMES, SCALER, curves=[BENT] * 3, averages=[0.3] * 3, **options)
    scores = model(TABLE)
    assert model.explain(TABLE.loc["y"]).sum() == pytest.approx(scores[1])
    assert model.explain(TABLE.loc["z"], versus=TABLE.loc["y"]).sum() == pytest.approx(scores[2] - scores[1])


def test_products():
    model = ChoquetModel(MASSES, NAMES, terms="product")
    assert model([0.5, 0.5, 99]) == 0.375
    assert repr(model) == "ChoquetModel(0.5·a + 0.5·a·b)"
    assert "Multilinear model" in model._repr_html_()
    with pytest.raises(ValueError, match=r"in \[0, 1\], but X has 2 in row 0, column 'b'"):
        model([0.5, 2, 0])
    for index in (model.orness, model.veto, model.favor):
        with pytest.raises(ValueError, match="describe a Choquet integral"):
            index()


def test_the_formula_shows_curves_and_gaps():
    assert (
        repr(CURVED) == "ChoquetModel(0.5·u(a) + 0.5·min(u(a), u(b)), missing='average'; lower is better: b)"
    )
    assert "u(name) is" in CURVED._repr_html_()
    assert "takes its average" in CURVED._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"curves": [BENT] * 3}, "curves need a scaler"),
        ({"curves": [BENT], "scaler": SCALER}, "a Curve for each of the 3"),
        ({"missing": "average"}, "needs averages"),
        ({"missing": "stable", "terms": "product"}, "needs minima or maxima"),
        ({"averages": [0, np.nan, 0]}, "averages must be 3 finite"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        ChoquetModel(MASSES, NAMES, **options)


def test_stable_gaps_need_a_monotone_model():
    with pytest.raises(ValueError, match="needs a monotone model"):
        ChoquetModel({"a": 2, "b": -1}, NAMES, missing="stable")([0.5, None, 0])
