"""One suite for every backend."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog, lsq_linear

import aggfit
from aggfit.backends import Program, Solution, Solver, SolverError
from tests.dense_programs import dense_learners


def solve(backend, program, basis=None):
    return Solver(backend).solve(program, basis)


@pytest.fixture(autouse=True)
def skip_gurobi_without_a_licence(request):
    if hasattr(request.node, "callspec") and request.node.callspec.params.get("backend") == "gurobi":
        request.getfixturevalue("gurobipy")


def textbook_lp():
    """max 3x + 5y with x ≤ 4, 2y ≤ 12, 3x + 2y ≤ 18: the optimum is (2, 6)."""
    matrix = np.array([[1.0, 0], [0, 2], [3, 2]])
    return Program(np.array([-3.0, -5]), 0, np.inf, matrix, row_upper=np.array([4.0, 12, 18]))


@pytest.mark.parametrize("backend", ["gurobi", "highs"])
def test_lp_solved_by_hand(backend):
    solution = solve(backend, textbook_lp())
    assert solution.x == pytest.approx([2, 6])
    assert solution.objective == pytest.approx(-36)
    assert solution.row_duals == pytest.approx([0, -1.5, -1])


@pytest.mark.parametrize("backend", ["gurobi", "highs", "piqp"])
@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
def test_qp_solved_by_hand(backend, storage):
    """The point of x + y + z = 3, 0.5 ≤ x − y ≤ 9 that is nearest to the origin."""
    matrix = storage(np.array([[1.0, 1, 1], [1, -1, 0]]))
    bounds = (np.array([3, 0.5]), np.array([3.0, 9]))
    solution = solve(backend, Program(np.zeros(3), -np.inf, np.inf, matrix, *bounds, storage(np.eye(3))))
    assert solution.x == pytest.approx([1.25, 0.75, 1], abs=1e-7)
    assert solution.row_duals == pytest.approx([1, 0.25], abs=1e-7)


@pytest.mark.parametrize("backend", ["gurobi", "highs"])
@given(seed=st.integers(0, 10_000))
def test_grown_lp_from_a_warm_start_matches_scipy(backend, seed):
    rng = np.random.default_rng(seed)
    cost, matrix = rng.normal(size=9), rng.normal(size=(6, 9))
    first = solve(backend, Program(cost[:7], -1, 2, matrix[:4, :7], -1, 1))
    grown = solve(backend, Program(cost, -1, 2, matrix, -1, 1), first.basis.grown(9, 6))
    assert grown.objective == pytest.approx(
        linprog(cost, np.r_[matrix, -matrix], np.ones(12), bounds=(-1, 2)).fun
    )


@pytest.mark.parametrize("backend", ["gurobi", "open", "piqp"])
@given(seed=st.integers(0, 10_000))
def test_box_qp_matches_bounded_least_squares(backend, seed):
    rng = np.random.default_rng(seed)
    A, b = rng.normal(size=(12, 6)), rng.normal(size=12)
    solution = solve(backend, Program(-A.T @ b, 0, 0.3, hessian=A.T @ A))
    assert solution.x == pytest.approx(lsq_linear(A, b, (0, 0.3), method="bvls").x, abs=1e-6)


@pytest.mark.parametrize("backend", ["gurobi", "highs", "piqp"])
def test_infeasible_program_raises(backend):
    with pytest.raises(SolverError, match=backend):
        Solver(backend).solve(Program(np.ones(2), 0, 1, np.ones((1, 2)), 3, 4, np.eye(2)))


@pytest.mark.parametrize(
    ("x", "duals", "complaint"),
    [
        ([4, 6], [0, -1.5, -1], "breaks a constraint"),
        ([2, 5], [0, -1.5, -1], "duality gap"),
        ([2, 6], [0, 0, 0], "duality gap"),
        ([2, np.nan], [0, -1.5, -1], "NaN"),
    ],
)
def test_check_rejects_a_wrong_answer(x, duals, complaint):
    with pytest.raises(SolverError, match=complaint):
        Solution(textbook_lp(), np.array(x, dtype=float), np.array(duals, dtype=float)).check()


def test_nan_never_reaches_a_solver():
    with pytest.raises(ValueError, match="matrix holds NaN"):
        Program(np.ones(1), 0, 1, np.array([[np.nan]]))
    with pytest.raises(ValueError, match="bound"):
        Program(np.ones(1), np.nan, 1)


@pytest.mark.parametrize("backend", ["gurobi", "highs", "piqp"])
@pytest.mark.parametrize("method", ["l1", "l2", "reweighted_l2"])
def test_a_backend_named_outright_fits_alone_and_agrees(method, backend):
    rng = np.random.default_rng(0)
    X = rng.random((30, 4))
    y = (X[:, 0] + X[:, 1:3].min(axis=1)) / 2 + rng.normal(0, 0.05, 30)
    named = aggfit.ChoquetRegressor(method=method, C=10, backend=backend)
    if (method, backend) == ("l1", "piqp"):
        with pytest.raises(SolverError, match="piqp: it is only used for quadratic programs"):
            named.fit(X, y)
        return
    with dense_learners():
        literal = aggfit.ChoquetRegressor(method=method, C=10, backend="open").fit(X, y)
    assert named.fit(X, y).report_.backends == (backend,)
    assert named.report_.objective == pytest.approx(literal.report_.objective, rel=1e-5)
