import json
import pickle
from itertools import combinations, permutations
from math import factorial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from aggfit import ChoquetModel, CriteriaScaler

KNOWN = json.loads(Path(__file__).with_name("known_answers.json").read_text())["cases"]
CAR = ChoquetModel({"price": 0.5, ("speed", "price"): 0.2, ("comfort",): 0.3}, ["price", "speed", "comfort"])
models = st.dictionaries(st.frozensets(st.integers(0, 4), min_size=1), st.floats(-1, 1), max_size=8).map(
    lambda masses: ChoquetModel(masses, range(5))
)


@pytest.mark.parametrize("case", KNOWN.values(), ids=KNOWN)
@pytest.mark.parametrize(("program", "order"), [("kappalab", "cardinality"), ("pyfmtools", "binary")])
@pytest.mark.parametrize("kind", ["capacity", "mobius"])
def test_known_answers(case, program, order, kind):
    known = case[program]
    model = ChoquetModel.from_vector(known[f"{kind}_{order}_order"], kind, order)
    assert_allclose(model(case["X"]), known["choquet"])
    for written in ("capacity", "mobius"):
        assert_allclose(model.to_vector(written, order), known[f"{written}_{order}_order"], atol=1e-12)
    for index in {"shapley", "banzhaf", "orness", "veto", "favor"} & set(known):
        assert_allclose(getattr(model, index)(), known[index])
    assert_allclose(model.interactions(), case["kappalab"]["interaction"], atol=1e-12)


def test_rounding_in_a_capacity_makes_no_terms():
    model = ChoquetModel.from_vector(KNOWN["herin_example2"]["pyfmtools"]["capacity_binary_order"])
    assert list(model.masses) == [(0,), (1,), (2,), (3,), (0, 1, 2, 3)]


@given(models, st.lists(st.floats(-9, 9), min_size=5, max_size=5))
def test_the_integral_is_the_sorted_sum_of_capacities(model, x):
    order = np.argsort(x)
    steps = np.diff(np.sort(x), prepend=0)
    expected = sum(step * model.capacity(order[k:]) for k, step in enumerate(steps))
    assert model(x) == pytest.approx(expected, abs=1e-9)
    assert model.explain(x).sum() == pytest.approx(expected, abs=1e-9)


@given(models)
def test_shapley_is_the_mean_gain_over_all_orders(model):
    capacity, expected = model.to_vector(), np.zeros(5)
    for order in permutations(range(5)):
        expected[list(order)] += np.diff(capacity[np.cumsum([0, *(1 << i for i in order)])])
    assert_allclose(model.shapley(), expected / factorial(5), atol=1e-12)


@given(models, st.sampled_from(["capacity", "mobius"]), st.sampled_from(["binary", "cardinality"]))
def test_vectors_round_trip(model, kind, order):
    again = ChoquetModel.from_vector(model.to_vector(kind, order), kind, order)
    assert_allclose(again.to_vector("mobius"), model.to_vector("mobius"), atol=1e-12)


def test_cardinality_order_past_one_byte_of_criteria():
    model = ChoquetModel.from_vector(np.arange(2**10), "mobius", "cardinality")
    listed = [coalition for size in range(1, 11) for coalition in combinations(range(10), size)]
    assert list(model.masses.items()) == list(zip(listed, range(1, 2**10), strict=True))


def test_a_k_additive_vector_stops_at_size_k():
    vector = CAR.to_vector("mobius", "cardinality", max_order=2)
    assert vector.tolist() == [0, 0.5, 0, 0.3, 0.2, 0, 0]
    assert (
        ChoquetModel.from_vector(vector, "mobius", "cardinality", criteria=CAR.criteria).masses == CAR.masses
    )


def test_a_hundred_and_fifty_criteria_need_no_table():
    model = ChoquetModel({(0,): 0.4, (70, 149): 0.6}, range(150))
    assert model(np.arange(150.0)) == pytest.approx(42)
    assert model.shapley()[[0, 70, 149]].tolist() == [0.4, 0.3, 0.3]
    assert model.interactions().loc[149, 70] == 0.6
    assert len(model.to_vector("mobius", "cardinality", max_order=2)) == 1 + 150 + 150 * 149 // 2
    with pytest.raises(ValueError, match="150 criteria"):
        model.to_vector()


def test_coalitions_are_tuples_in_column_order():
    assert CAR.masses == {("price",): 0.5, ("comfort",): 0.3, ("price", "speed"): 0.2}
    assert [CAR.capacity(c) for c in [(), "price", {"speed", "price"}]] == [0, 0.5, 0.7]
    assert pickle.loads(pickle.dumps(CAR)).masses == CAR.masses


def test_repeated_terms_add_up():
    members = [[True, True], [True, False], [True, True], [False, True], [False, True]]
    assert ChoquetModel.from_terms(members, [1, 2, 3, 4, -4], ["a", "b"]).masses == {
        ("a",): 2,
        ("a", "b"): 4,
    }


def test_explain_splits_a_gap_in_the_scaled_criteria():
    cars = pd.DataFrame({"price": [10, 30], "speed": [1, 2], "comfort": ["poor", "fine"]})
    scaler = CriteriaScaler(["price"], {"comfort": ["poor", "fine"]}).fit(cars)
    model = ChoquetModel(CAR.masses, CAR.criteria, scaler)
    parts = model.explain(cars.iloc[0][::-1], versus={"comfort": "fine", "speed": 2, "price": 30})
    assert list(parts.items()) == [(("price",), 0.5), (("comfort",), -0.3), (("price", "speed"), 0)]
    assert model.explain(cars[:1])[("price",)] == model(cars)[0] == 0.5


def test_the_jupyter_view_keeps_names_as_text():
    html = ChoquetModel({("<b>",): 1.2, ("<b>", "$a$"): -0.2}, ["<b>", "$a$"])._repr_html_()
    assert "1.2·&lt;b&gt; − 0.2·min(&lt;b&gt;, <span>$</span>a<span>$</span>)" in html
    assert "<b>" not in html
    assert "1.100" in html
    assert "Not monotone" in html


def test_a_long_formula_is_cut_short():
    assert "(993 smaller terms)" in repr(ChoquetModel.from_vector(np.arange(2**10), "mobius"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ChoquetModel({("prise",): 1}, ["price"]), "Did you mean 'price'"),
        (lambda: ChoquetModel({(0, 1): 1, (1, 0): 1}, [0, 1]), "twice"),
        (lambda: ChoquetModel({(0, 0): 1}, [0, 1]), "repeats"),
        (lambda: ChoquetModel({(): 1}, [0]), "empty coalition"),
        (lambda: ChoquetModel({0: np.nan}, [0]), "finite"),
        (lambda: ChoquetModel([0, 1], [0]), "from_vector"),
        (lambda: ChoquetModel({}, ["a", "a"]), "each once"),
        (lambda: ChoquetModel({0: 1}, [0], CriteriaScaler()), "fit was called"),
        (lambda: ChoquetModel({0: 1}, [0], CriteriaScaler().fit([[1, 2]])), "same columns"),
        (lambda: ChoquetModel({0: 1}, [0]).orness(), "two criteria"),
        (lambda: ChoquetModel({0: 1, 1: -1}, [0, 1]).veto(), "positive total"),
        (lambda: ChoquetModel.from_vector([0, 1, 1]), "3 entries"),
        (lambda: ChoquetModel.from_vector([0.5, 1]), "empty set"),
        (lambda: ChoquetModel.from_vector([0, np.inf]), r"values\[1\]"),
        (lambda: ChoquetModel.from_vector([0, 1], kind="moebius"), "kind"),
        (lambda: CAR.to_vector(order="size"), "order"),
        (lambda: CAR.to_vector("mobius", "cardinality", max_order=1), "at least 2"),
        (lambda: CAR([[1, np.nan, 1]]), "row 0, column 'speed'"),
        (lambda: CAR.explain(np.eye(3)), "one alternative"),
        (lambda: CAR.explain([1, 1, 1], versus=[1, 1]), "versus has 2 features"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_mask_is_not_a_coalition():
    for mask in ([False, True], np.array([False, True])):
        with pytest.raises(ValueError, match="not among the criteria"):
            ChoquetModel({0: 0.25, 1: 0.75}, range(2)).capacity(mask)
    assert ChoquetModel({False: 0.25, True: 0.75}, [False, True]).capacity([True]) == 0.75
