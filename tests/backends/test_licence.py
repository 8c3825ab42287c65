import gc
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import aggfit
from aggfit.backends import Program, Solver, licence

pytestmark = pytest.mark.filterwarnings("ignore::aggfit.backends.FallbackWarning")

LP = Program([1, 2], 0, 5, [[1, 1]], row_lower=1)
X = np.random.default_rng(0).random((30, 3))
y = (X[:, 0] + X.min(axis=1)) / 2


@pytest.fixture
def seats(gurobipy, monkeypatch):
    """Counts real environments. The garbage collector is off, since an idle kernel never runs it."""
    seats = SimpleNamespace(asked=[], held=set(), returned=threading.Event())

    class Counted(gurobipy.Env):
        def __init__(self, **options):
            seats.asked.append(options)
            super().__init__(**options)
            seats.held.add(id(self))

        def dispose(self):
            super().dispose()
            seats.held.discard(id(self))
            seats.returned.set()

    monkeypatch.setattr(gurobipy, "Env", Counted)
    monkeypatch.setattr(licence, "_IDLE_SECONDS", 600)
    gc.disable()
    yield seats
    gc.enable()


@pytest.mark.parametrize(
    "estimator",
    [
        aggfit.ChoquetRegressor(C=10),
        aggfit.ChoquetRegressor(C=10, monotone=True),
        aggfit.ChoquetRegressor(C=10, method="l1"),
        aggfit.StableMeanRegressor(),
    ],
)
def test_a_fit_takes_one_seat_and_gives_it_back(seats, estimator):
    assert "gurobi" in estimator.fit(X, y).report_.backends
    assert len(seats.asked) == 1
    assert not seats.held


def test_each_thread_takes_one_seat_for_all_its_solves(seats):
    def fit(_):
        solver = Solver("gurobi")
        return sum(solver.solve(LP).objective for _ in range(20))

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(fit, range(3))) == pytest.approx([20, 20, 20])
        assert len(seats.asked) == 3
        assert not seats.held


def test_a_kept_traceback_does_not_keep_the_seat(seats, monkeypatch):
    def fit():
        solver = Solver("gurobi")
        solver.solve(LP)
        raise KeyboardInterrupt

    monkeypatch.setattr(licence, "_IDLE_SECONDS", 0.05)
    with pytest.raises(KeyboardInterrupt) as kept:
        fit()
    assert seats.returned.wait(timeout=60)
    assert not seats.held
    solver = kept.traceback[-1].locals["solver"]
    assert solver.solve(LP).objective == pytest.approx(1)


def test_a_solver_that_holds_a_seat_can_be_pickled(seats):
    solver = Solver("gurobi")
    solver.solve(LP)
    assert pickle.loads(pickle.dumps(solver)).solve(LP).objective == pytest.approx(1)


def test_a_licence_that_failed_is_not_tried_again(seats, monkeypatch, tmp_path):
    monkeypatch.setenv("GRB_LICENSE_FILE", str(tmp_path / "missing.lic"))
    aggfit.StableMeanRegressor().weight_intervals(X, y, n_models=5)
    assert len(seats.asked) == 1
