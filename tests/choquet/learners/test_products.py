"""The multilinear model, for every learner."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aggfit.choquet.capacity.coalitions import Coalitions
from aggfit.choquet.capacity.terms import PRODUCTS
from aggfit.choquet.learners.examples import Examples
from aggfit.choquet.learners.search.posterior import _as_answers
from aggfit.choquet.learners.search.sampler import fill_column_of_products
from aggfit.choquet.learners.table import learn
from tests.choquet.learners.test_learn import (
    METHODS,
    OPEN,
    assert_matches_literal,
    examples,
    table,
    worst_violation,
)


def truth(X):
    return 0.3 * X[:, 0] + 0.7 * X[:, 1] * X[:, 2]


def narrow(*shape):
    """Far from filling [0, 1], so that any shifting or stretching would show."""
    return np.random.default_rng(0).uniform(0.3, 0.8, shape)


def test_columns_are_products():
    X = narrow(5, 4)
    members = Coalitions(4).members
    assert PRODUCTS.columns(X, members) == pytest.approx(np.where(members, X[:, None], 1).prod(axis=2))


def test_the_samplers_columns_are_products():
    data = replace(Examples.comparisons(*narrow(2, 9, 4)), terms=PRODUCTS)
    answers, unit, _ = _as_answers(data)
    column, scratch = np.zeros((2, 9), np.float32)
    member = np.array([True, False, True, True])
    fill_column_of_products(column, answers.levels, answers.step, member, scratch)
    expected = data.first[:, member].prod(axis=1) - data.second[:, member].prod(axis=1)
    assert column / unit == pytest.approx(expected, abs=1e-6)


@settings(max_examples=30)
@given(
    kind=st.sampled_from(["preferences", "ties", "scores"]),
    method=st.sampled_from(METHODS),
    monotone=st.booleans(),
    max_order=st.sampled_from([None, 2]),
    seed=st.integers(0, 1000),
)
def test_fast_matches_literal(kind, method, monotone, max_order, seed):
    data = replace(examples(5, 40, kind, seed), terms=PRODUCTS)
    assert_matches_literal(data, 10, replace(OPEN, method=method, monotone=monotone, max_order=max_order))


@pytest.mark.parametrize("monotone", [False, True])
@pytest.mark.parametrize("method", [*METHODS, "search"])
def test_exact_scores_give_the_true_masses(method, monotone):
    X = narrow(80, 4)
    data = replace(Examples.scores(X, truth(X) + 2), terms=PRODUCTS)
    (fit,) = learn(data, [1e4], replace(OPEN, method=method, monotone=monotone))
    assert table(fit) == pytest.approx(np.bincount([0b1, 0b110], [0.3, 0.7], 16), abs=1e-4)
    assert fit.intercept == pytest.approx(2, abs=1e-4)


@pytest.mark.parametrize("monotone", [False, True])
def test_the_search_finds_a_product_among_many_criteria(monotone):
    X, Y = np.random.default_rng(0).random((2, 400, 20))
    swap = (truth(X) < truth(Y))[:, None]
    data = replace(Examples.comparisons(np.where(swap, Y, X), np.where(swap, X, Y)), terms=PRODUCTS)
    (fit,) = learn(data, [1], replace(OPEN, method="search", monotone=monotone))
    assert table(fit)[[0b1, 0b110]] / fit.masses.sum() == pytest.approx([0.3, 0.7], abs=0.06)
    assert not monotone or worst_violation(fit) <= 1e-9


@pytest.mark.parametrize("n", [15, 40])
def test_many_criteria_need_a_max_order(n):
    data = replace(examples(n, 30), terms=PRODUCTS)
    with pytest.raises(ValueError, match='Past 14 criteria with terms="product", set a small max_order'):
        learn(data, [1], OPEN)
    (fit,) = learn(data, [10], replace(OPEN, method="l2", max_order=2))
    assert (fit.gaps(data) > 0).all()


def test_too_many_columns_are_refused(monkeypatch):
    monkeypatch.setattr("aggfit.core.cost._memory_limit", lambda: 10**8)
    with pytest.raises(ValueError, match="1,000 examples by 16,383 coalitions"):
        learn(replace(examples(14, 1000), terms=PRODUCTS), [1], replace(OPEN, method="l1"))


def test_criteria_outside_the_unit_interval_are_refused():
    X = 100 * narrow(20, 3)
    with pytest.raises(ValueError, match="from 0 to 1"):
        learn(replace(Examples.scores(X, truth(X)), terms=PRODUCTS), [1], replace(OPEN, method="search"))
