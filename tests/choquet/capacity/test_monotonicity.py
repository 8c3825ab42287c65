from itertools import combinations
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aggfit import ChoquetModel
from aggfit.choquet.capacity import monotonicity

N = 6
terms = st.dictionaries(st.frozensets(st.integers(0, N - 1), min_size=2), st.integers(-2, 2), max_size=8)
models = st.builds(
    lambda own, rest: ChoquetModel(dict.fromkeys(range(N), own) | rest, range(N)), st.integers(0, 3), terms
)


def satisfied(model):
    capacity = model.to_vector()
    return [capacity[A] >= capacity[A ^ 1 << i] for A in range(2**N) for i in range(N) if A >> i & 1]


@given(models)
def test_small_models_agree_with_every_constraint_listed(model):
    assert model.is_monotone() is all(satisfied(model))
    assert model.monotonicity_degree() == pytest.approx(np.mean(satisfied(model)))


@settings(max_examples=100)
@given(models, st.integers(0, 3))
def test_the_shortcuts_for_large_models_are_never_wrong(model, limit):
    with patch.object(monotonicity, "MAX_TABLE_CRITERIA", limit):
        assert model.is_monotone() in (all(satisfied(model)), None)
        assert model.monotonicity_degree() == pytest.approx(np.mean(satisfied(model)), abs=0.02)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_tolerance_is_relative_to_the_total(unit):
    assert ChoquetModel({0: unit, 1: -1e-7 * unit}, range(2)).is_monotone() is True
    assert ChoquetModel({0: unit, 1: -1e-5 * unit}, range(2)).is_monotone() is False


@pytest.mark.parametrize(("own", "monotone"), [(99, True), (98.5, False)])
def test_order_two_is_exact_at_a_hundred_criteria(own, monotone):
    masses = dict.fromkeys(range(1, 100), 1) | {(0, i): -1 for i in range(1, 100)} | {0: own}
    model = ChoquetModel(masses, range(100))
    assert model.is_monotone() is monotone
    assert (model.monotonicity_degree() == 1) is monotone


def test_few_large_terms_are_exact():
    inner, outer = tuple(range(40)), tuple(range(80))
    assert ChoquetModel({inner: 2, outer: -1}, range(80)).is_monotone() is False
    assert ChoquetModel({inner: 1, outer[40:]: 1, outer: -1}, range(80)).is_monotone() is True


def test_a_tangled_model_is_unknown():
    # Each triple is outweighed by its pairs, so it is monotone, but no cheap bound shows that.
    masses = {(0, i, j): -1 for i, j in combinations(range(1, 25), 2)}
    masses |= {(0, i): 24 for i in range(1, 25)} | dict.fromkeys(range(1, 25), 24)
    model = ChoquetModel(masses, range(25))
    assert model.is_monotone() is None
    assert model.monotonicity_degree() == 1
