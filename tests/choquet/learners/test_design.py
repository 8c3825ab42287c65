"""The transforms and the chain operator against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from aggfit.choquet.capacity.coalitions import Coalitions, masks_of, members_of
from aggfit.choquet.capacity.terms import MINIMA
from aggfit.choquet.capacity.transforms import local_minima, mobius, subset_sum, superset_sum
from aggfit.choquet.constraints.monotone import Cuts
from aggfit.choquet.learners.penalised.problem import Design

seeds = st.integers(0, 10_000)


def phi(X, masks):
    n = X.shape[1]
    return np.array([X[:, [i for i in range(n) if mask >> i & 1]].min(axis=1) for mask in masks]).T


@pytest.mark.parametrize("n", [0, 1, 2, 3, 4, 5, 8, 12, 13, 14, 15, 17])
def test_transforms_sum_over_subsets_and_supersets(n):
    rng = np.random.default_rng(n)
    table, masks = rng.integers(-9, 10, 2**n).astype(float), np.arange(2**n)
    below, above = subset_sum(table.copy()), superset_sum(table.copy())
    for mask in [0, 2**n - 1, *rng.integers(2**n, size=20)]:
        assert below[mask] == table[masks & mask == masks].sum()
        assert above[mask] == table[masks & mask == mask].sum()
    assert np.array_equal(mobius(below), table)


def test_local_minima_break_ties_towards_the_smaller_set():
    assert local_minima(np.array([0.0, -1, 0, -1, 0, 0, -2, -0.5]), -0.1).tolist() == [1, 6]


@given(n=st.integers(1, 62), seed=seeds)
def test_masks_round_trip(n, seed):
    masks = np.random.default_rng(seed).integers(2**n, size=5)
    assert np.array_equal(masks_of(members_of(masks, n)), masks)


@pytest.mark.parametrize("route", ["columns", "table", "look-ups", "transforms"])
@given(n=st.integers(1, 7), order=st.sampled_from([None, 1, 2]), ties=st.booleans(), seed=seeds)
def test_every_route_equals_the_dense_product(route, n, order, ties, seed):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(2, 25, n)).round(0 if ties else 9)
    coalitions = Coalitions.up_to(n, order)
    P = phi(first, coalitions.masks) - phi(second, coalitions.masks)
    design = Design(first, second, MINIMA, coalitions)
    design._tabled = route != "columns"
    design._cheapest_route = lambda *_: "columns" if route == "table" else route
    m, alpha, chosen = rng.normal(size=P.shape[1]), rng.normal(size=25), rng.permutation(25)[:21]
    assert design.gaps(m) == pytest.approx(P @ m, abs=1e-11)
    assert design.prices(alpha) == pytest.approx(alpha @ P, abs=1e-11)
    assert design.cross(sparse.csr_array(m[None]), chosen)[0] == pytest.approx(P[chosen] @ m, abs=1e-11)
    for known in (0, 3):
        dense = (P[chosen[known:]] * m**2) @ P[chosen].T
        assert np.tril(design.gram(m, chosen, known), known) == pytest.approx(
            np.tril(dense, known), abs=1e-10
        )


@pytest.mark.parametrize("terms", [3, 1023])
def test_integrate_is_a_sum_of_minima(terms):
    rng = np.random.default_rng(0)
    X, masks, masses = rng.normal(size=(50, 10)), rng.permutation(1023)[:terms] + 1, rng.normal(size=terms)
    assert MINIMA.scores(X, members_of(masks, 10), masses) == pytest.approx(phi(X, masks) @ masses)


@given(n=st.integers(2, 6), seed=seeds)
def test_cuts_include_the_worst_violation_and_only_violations(n, seed):
    masses = np.random.default_rng(seed).normal(0.3, 1, 2**n - 1)
    masks = np.arange(1, 2**n)
    gains = [masses[(masks & A == masks) & (masks >> i & 1 == 1)].sum() for A in masks for i in range(n)]
    first, second = Cuts(n, Cuts(n).violated_others(Coalitions(n), masses, limit=99)).corners()
    found = (phi(first, masks) - phi(second, masks)) @ masses
    assert (found < 0).all()
    assert found.min(initial=0) == pytest.approx(min(*gains, 0))
