"""The fast learners are held to the paper's programs, and those to their definitions."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning

from aggfit import ChoquetRanker
from aggfit.backends import Solver
from aggfit.choquet.diagnostics import NothingLearnedWarning
from aggfit.papers import herin
from analysis.herin.data import simulate
from analysis.herin.trials import objective

METHODS = {
    "l1": (herin.l1, {"method": "l1"}),
    "l2": (herin.l2, {"method": "l2"}),
    "reweighted_l2": (herin.algorithm_1, {}),
    "constrained": (herin.algorithm_2, {"monotone": True}),
}


def comparisons(n, pairs, seed):
    return simulate(n=n, pairs=pairs, test_pairs=1, masses=4, noise=0.05, seed=seed, signed=True).train


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("n", "pairs", "seed"), [(3, 60, 0), (5, 25, 1), (6, 100, 2)])
def test_the_library_finds_the_same_masses_and_objective(method, n, pairs, seed, backend):
    learn, parameters = METHODS[method]
    better, worse = comparisons(n, pairs, seed)
    P = herin.matrix(better, worse)
    m = learn(P, 10, backend)
    ranker = ChoquetRanker(C=10, backend=backend, **parameters).fit_pairs(better, worse)
    assert ranker.report_.objective == pytest.approx(objective(method, P, m, 10), rel=1e-4)
    assert ranker.report_.scale == pytest.approx(m.sum(), rel=1e-4)
    assert ranker.model_.to_vector("mobius") == pytest.approx(herin.model(m).to_vector("mobius"), abs=1e-4)


@pytest.mark.parametrize(
    ("learn", "n"), [(herin.algorithm_1, 13), (herin.l2, 11), (herin.l1, 7), (herin.algorithm_2, 5)]
)
def test_the_operator_gives_the_masses_of_the_printed_program(learn, n, backend):
    better, worse = comparisons(n, 60, 0)
    dense = learn(herin.matrix(better, worse), 100, backend)
    assert learn(herin.operator(better, worse), 100, backend) == pytest.approx(dense, abs=1e-4)


@given(
    n=st.integers(2, 5),
    monotone=st.booleans(),
    shares=st.lists(st.sampled_from([0, 0.3, 1, "ones"]), min_size=1, max_size=3),
    seed=st.integers(0, 99),
)
def test_a_step_is_the_printed_one_whatever_came_before(n, monotone, shares, seed):
    """Masses leave and return, and the operator has served another C."""
    rng = np.random.default_rng(seed)
    better, worse = rng.random((2, 12, n))
    lazy = herin.operator(better, worse)
    herin.l2(lazy, 0.5, "open")
    fast, printed = (herin.ridge(P, 7, "open", monotone) for P in (lazy, herin.matrix(better, worse)))
    for share in shares:
        d = (
            np.ones(2**n - 1)
            if share == "ones"
            else rng.uniform(0.1, 3, 2**n - 1) * (rng.random(2**n - 1) < share)
        )
        assert fast(d) == pytest.approx(printed(d), abs=2e-4)


def test_on_a_dense_P_the_backend_gets_every_step(monkeypatch):
    programs, solve = [], Solver.solve
    monkeypatch.setattr(Solver, "solve", lambda *given: programs.append(given) or solve(*given))
    counts = []
    for build in (herin.matrix, herin.operator):
        programs.clear()
        step = herin.ridge(build(*comparisons(5, 25, 1)), 10, "open")
        for size in (1, 2, 3):
            step(np.full(31, size))
        counts.append(len(programs))
    assert counts == [3, 1]


def test_the_primal_and_the_dual_take_the_same_step(backend):
    P = herin.matrix(*comparisons(4, 30, 0))
    d = np.random.default_rng(0).random(15).round(1)
    by_dual = d * (P.T @ herin.dual((P * d) @ P.T, 3, backend))
    assert herin.primal(P, d, 3, backend) == pytest.approx(by_dual, abs=1e-5)


def test_algorithm_2_is_monotone_where_algorithm_1_is_not():
    P = herin.matrix(*comparisons(6, 100, 2))
    assert not herin.model(herin.algorithm_1(P, 10, "open")).is_monotone()
    assert herin.model(herin.algorithm_2(P, 10, "open")).is_monotone()


@given(
    n=st.integers(1, 12), p=st.integers(1, 40), share=st.sampled_from([0, 0.1, 1]), seed=st.integers(0, 99)
)
def test_the_operator_multiplies_as_the_matrix_does(n, p, share, seed):
    rng = np.random.default_rng(seed)
    better, worse = rng.integers(-2, 5, (2, p, n))
    P, lazy = herin.matrix(better, worse), herin.operator(better, worse)
    m, alpha = rng.normal(size=2**n - 1), rng.normal(size=p)
    d = m**2 * (rng.random(len(m)) < share)
    for product_with in [
        lambda P: P @ m,
        lambda P: P.T @ alpha,
        lambda P: P @ P.T,
        lambda P: (P * d) @ P.T,
        lambda P: (2 * P * d) @ (d * P).T,
        lambda P: (P * m).T @ alpha,
        lambda P: np.array(P.T.shape),
        lambda P: P[:, d > 0],
        lambda P: P[:, [-1, 0, 0]],
        lambda P: (P * m)[1:, 1::2],
        lambda P: P[:, 0],
    ]:
        np.testing.assert_allclose(product_with(lazy), product_with(P), rtol=1e-9, atol=1e-7)


def test_the_matrix_holds_differences_of_minima_in_the_order_of_the_model():
    x, y = np.array([2, 9, 5]), np.array([4, 1, 3])
    coalitions = [np.array(bits[::-1], dtype=bool) for bits in product([0, 1], repeat=3)][1:]
    (row,) = herin.matrix([x], [y])
    assert row.tolist() == [x[A].min() - y[A].min() for A in coalitions]
    m = np.arange(1, 8) / 28
    assert herin.model(m)(x) - herin.model(m)(y) == pytest.approx(row @ m)


@pytest.mark.parametrize("masses", [[0, 0, 0], [1, -3, 1]])
def test_masses_that_cannot_be_scaled_are_not_reversed(masses):
    with pytest.warns(NothingLearnedWarning):
        assert herin.model(masses).masses == {(0,): 0.5, (1,): 0.5}


def test_too_small_a_C_ends_and_a_loop_that_never_settles_says_so():
    P = herin.matrix(*comparisons(3, 20, 0))
    assert np.linalg.norm(herin.algorithm_1(P, 1e-3, "open")) < herin.COLLAPSED
    with pytest.warns(ConvergenceWarning):
        herin.reweight(lambda m: -m, P)


ROWS = [[0.1, 0.9], [0.5, 0.2]]
LAZY = herin.operator(ROWS, ROWS[::-1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: herin.matrix(ROWS, ROWS[:1]), "2 rows but worse has 1"),
        (lambda: herin.operator(ROWS, [[0, np.nan], [1, 1]]), "missing value"),
        (lambda: herin.matrix(np.ones((500, 35)), np.ones((500, 35))), "herin.operator"),
        (lambda: herin.operator(np.ones((1, 45)), np.ones((1, 45))), "of memory"),
        (lambda: herin.algorithm_1(LAZY, 0), "C must be"),
        (lambda: herin.primal(LAZY, np.ones(3), 1), "dense P"),
        (lambda: herin.l1(2 * LAZY, 1), "neither scaled"),
        (
            lambda: herin.algorithm_2(herin.operator(np.ones((1, 21)), np.ones((1, 21))), 1),
            "20 criteria at most",
        ),
        (lambda: herin.ridge(LAZY, 1)(np.ones(4)), "3 finite values"),
        (lambda: herin.ridge(LAZY, 1)([1, np.nan, 1]), "3 finite values"),
        (lambda: herin.ridge(herin.matrix(ROWS, ROWS), 1)([1, -1, 1]), "none negative"),
        (lambda: herin.dual(np.triu(np.ones((2, 2))), 1), "symmetric"),
        (lambda: herin.model(np.ones(4)), "2ⁿ − 1"),
        (lambda: (LAZY * np.array([1, -1, 1])) @ LAZY.T, "negative"),
        (lambda: LAZY @ herin.operator(ROWS, ROWS).T, "herin.matrix"),
        (lambda: LAZY.T @ LAZY, "herin.matrix"),
        (lambda: LAZY[0], "herin.matrix"),
        (lambda: np.ones(2) @ LAZY, "herin.matrix"),
        (lambda: np.asarray(LAZY), "herin.matrix"),
        (lambda: LAZY * np.ones(2), "3 columns"),
        (lambda: LAZY @ np.ones(2), "3 values"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
