"""The active-set method against a solver, and its Cholesky updates against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aggfit.backends import Program, Solver
from aggfit.choquet.learners.penalised import dual as pivoting
from aggfit.choquet.learners.penalised.dual import BoxDual, Gram

seeds = st.integers(0, 2**32 - 1)


@given(
    size=st.integers(1, 60),
    rank=st.integers(1, 70),
    ties=st.booleans(),
    intercept=st.booleans(),
    formed=st.booleans(),
    seed=seeds,
)
def test_pivoting_reaches_a_solvers_optimum_from_any_start(size, rank, ties, intercept, formed, seed):
    rng = np.random.default_rng(seed)
    features = (0.5 * rng.normal(size=(rank, size))).round(0 if ties else 9)  # ties give copies and zeros
    K = features.T @ features
    is_cut = (rng.random(size) < 0.2) & (np.arange(size) > 0)
    upper = np.where(is_cut, np.inf, rng.uniform(0.1, 3, size))
    lower = np.where(~is_cut & intercept, -upper, 0.0)
    target = np.where(is_cut, 0, rng.normal(size=size))
    balance = 1.0 * (~is_cut & intercept)
    program = BoxDual(target=target, lower=lower, upper=upper, balance=balance, total=0.05 * intercept)

    gram = Gram.of_entries(K) if formed else Gram.of_features(features)
    alpha, _ = program.by_pivoting(gram, rng.normal(size=size), 0.0)

    expected = Solver("piqp").solve(
        Program(-target, lower, upper, balance[None], program.total, program.total, K)
    )
    assert alpha @ K @ alpha / 2 - target @ alpha == pytest.approx(expected.objective, abs=1e-6)
    assert np.array_equal(alpha, alpha.clip(lower, upper))
    assert balance @ alpha == pytest.approx(program.total, abs=1e-8)


def test_pivoting_gives_up_on_a_program_with_no_optimum():
    zeros = np.zeros(2)
    program = BoxDual(target=np.ones(2), lower=zeros, upper=np.ones(2), balance=np.ones(2), total=5.0)
    assert program.by_pivoting(Gram.of_entries(np.eye(2)), zeros, 0.0) is None


@given(size=st.integers(2, 12), seed=seeds)
def test_the_factor_follows_rows_that_come_and_go(size, seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(size, size + 5))
    K = features @ features.T
    factor = np.full((size, size), np.nan)
    for row in range(size):
        pivoting.cholesky_extend(factor, K[row, :row].copy(), K[row, row])
    assert np.triu(factor) == pytest.approx(np.linalg.cholesky(K).T)

    vector = rng.normal(size=size)
    solved = vector.copy()
    pivoting.cholesky_solve_transposed(factor, solved)
    place = int(rng.integers(size))
    pivoting.cholesky_remove(factor, size, place, solved)
    pivoting.cholesky_solve(factor, solved[:-1])
    kept = np.arange(size) != place
    assert solved[:-1] == pytest.approx(np.linalg.solve(K[np.ix_(kept, kept)], vector[kept]))
