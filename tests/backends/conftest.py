import threading

import pytest

from aggfit.backends import Program, Solver, SolverError, fallback
from aggfit.backends import gurobi as licence


@pytest.fixture(autouse=True)
def fresh_process(monkeypatch):
    monkeypatch.setattr(fallback, "_first_notice", threading.Lock())
    monkeypatch.setattr(licence, "_refusal", None)
    licence.own_seat().release()
    monkeypatch.delenv("AGGFIT_FALLBACK_FLAG", raising=False)


@pytest.fixture
def gurobipy():
    """The module, where it has a licence."""
    module = pytest.importorskip("gurobipy")
    try:
        Solver("gurobi").solve(Program([1], 0, 1))
    except SolverError as error:
        if "no valid licence" not in str(error):
            raise
        pytest.skip("Gurobi has no licence")
    licence.own_seat().release()
    return module
