import logging
import subprocess
import sys
import warnings

import numpy as np
import pytest

import aggfit
from aggfit.backends import FallbackWarning, Program, Solution, Solver, SolverError, gurobi, highs, piqp

LP = Program(np.array([1.0, 2]), 0, 5, np.ones((1, 2)), row_lower=1)
QP = Program(-np.ones(2), 0, 5, hessian=np.eye(2))


@pytest.fixture(params=["not installed", "no valid licence"])
def obstacle(request, monkeypatch, tmp_path):
    if request.param == "not installed":
        monkeypatch.setitem(sys.modules, "gurobipy", None)
    else:
        pytest.importorskip("gurobipy")
        monkeypatch.setenv("GRB_LICENSE_FILE", str(tmp_path / "missing.lic"))
    return request.param


def test_without_gurobi_the_optimum_is_the_same_and_the_user_hears_once(obstacle):
    solvers = [Solver(), Solver()]
    with pytest.warns(FallbackWarning, match=obstacle) as heard:
        objectives = [solver.solve(program).objective for solver in solvers for program in (LP, QP)]
    assert objectives == pytest.approx([1, -1, 1, -1])
    assert len(heard) == 1
    assert all("gurobi" not in solver.used for solver in solvers)


def test_a_backend_named_outright_raises(obstacle):
    with pytest.raises(SolverError, match=obstacle):
        Solver("gurobi").solve(LP)


def test_a_program_past_the_size_limit_is_still_solved():
    solver = Solver()
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        solution = solver.solve(Program(-np.ones(300), 0, 5, hessian=np.eye(300)))
    assert solution.objective == pytest.approx(-150)
    assert (solver.used, len(heard)) in [(("piqp",), 1), (("gurobi",), 0)]  # the latter with a full licence


def test_a_wrong_answer_is_caught_and_its_solver_not_asked_again(monkeypatch):
    asked = []

    def answer_wrongly(program, basis):
        asked.append(program)
        return Solution(program, np.zeros(2), np.zeros(0))

    monkeypatch.setattr(highs, "solve", answer_wrongly)
    solver = Solver("open")
    assert [solver.solve(QP).objective, solver.solve(QP).objective] == pytest.approx([-1, -1])
    assert (len(asked), solver.used) == (1, ("piqp",))


def test_piqp_takes_no_lp():
    with pytest.raises(SolverError, match="quadratic"):
        Solver("piqp").solve(LP)


def test_a_misspelt_backend_lists_the_choices():
    with pytest.raises(ValueError, match=r"backend must be one of .*'highs'.* not 'HiGHS'"):
        Solver("HiGHS")


def hard_lp():
    rng = np.random.default_rng(0)
    return Program(rng.normal(size=80), -1, 1, rng.normal(size=(80, 80)), -1, 1)


def test_gurobi_solves_the_singular_qps_of_an_ordinary_table(gurobipy, caplog):
    """Rounding makes this table's Gram matrices look non-convex, which once stalled the fit."""
    rng = np.random.default_rng(0)
    X = rng.random((200, 5))
    y = 0.3 * X[:, 0] + 0.2 * X[:, 1:].mean(1) + 0.3 * X[:, 1:3].min(1) + 0.2 * X[:, 2:].min(1)
    y += rng.normal(0, 0.03, 200)
    with caplog.at_level(logging.INFO, "aggfit"), warnings.catch_warnings(action="ignore"):
        fit = aggfit.ChoquetRegressor(C="cv").fit(X, y)
    assert "gurobi" in fit.report_.backends
    assert "PSD" not in caplog.text
    assert "work limit" not in caplog.text


def test_gurobi_refuses_a_non_convex_qp(gurobipy):
    with pytest.raises(SolverError, match="not positive semi-definite"):
        Solver("gurobi").solve(Program([0, 0], -1, 1, hessian=[[0, 1], [1, 0]]))


def test_past_its_work_limit_gurobi_gives_way(gurobipy, monkeypatch):
    monkeypatch.setattr(gurobi, "_LEAST_WORK", 0)
    assert Solver("gurobi").solve(hard_lp()).objective < 0  # what its size allows is enough
    monkeypatch.setattr(gurobi, "_WORK_PER_OPERATION", 1e-12)
    solver = Solver()
    with pytest.warns(FallbackWarning, match="work limit"):
        solver.solve(hard_lp())
    assert solver.used == ("highs",)


def test_past_its_iteration_limit_highs_tries_its_other_method(monkeypatch):
    expected = Solver("highs").solve(hard_lp()).objective
    monkeypatch.setattr(highs, "_ITERATIONS_PER_VARIABLE_OR_ROW", 0)
    monkeypatch.setattr(highs, "_LEAST_SIMPLEX_ITERATIONS", 5)
    with pytest.raises(SolverError, match="Iteration limit"):
        highs.solve(hard_lp(), None)
    assert Solver("highs").solve(hard_lp()).objective == pytest.approx(expected)


@pytest.mark.parametrize(("iterations", "n_answers"), [(100, 1), (1, 2)])
def test_each_answer_is_checked_once(iterations, n_answers, monkeypatch):
    checked = []

    def check(solution, check=Solution.check):
        checked.append(solution)
        return check(solution)

    monkeypatch.setattr(Solution, "check", check)
    monkeypatch.setitem(piqp._SETTINGS, "max_iter", iterations)
    assert Solver("piqp").solve(QP).objective == pytest.approx(-1)
    assert len(checked) == n_answers


def what_a_new_process_says():
    code = (
        "import sys; sys.modules['gurobipy'] = None\n"
        "from aggfit.backends import Program, Solver\n"
        "for _ in range(3): Solver().solve(Program([1], 0, 1))"
    )
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stderr


def test_the_warning_is_one_line_with_no_source():
    (line,) = what_a_new_process_says().splitlines()
    assert "FallbackWarning: Falling back from Gurobi" in line
    assert ".py" not in line
