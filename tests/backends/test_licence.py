import pickle
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import aggfit
from aggfit.backends import Program, Solver
from aggfit.backends import gurobi as licence

pytestmark = pytest.mark.filterwarnings("ignore::aggfit.backends.FallbackWarning")

LP = Program([1, 2], 0, 5, [[1, 1]], row_lower=1)
X = np.random.default_rng(0).random((30, 3))
y = (X[:, 0] + X.min(axis=1)) / 2


@pytest.fixture
def seats(gurobipy, monkeypatch):
    """Counts real environments."""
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
    monkeypatch.setattr(licence, "_seats", defaultdict(licence.Seat))
    yield seats
    for seat in licence._seats.values():
        seat.release()


@pytest.mark.parametrize(
    "estimator",
    [
        aggfit.ChoquetRegressor(C=10),
        aggfit.ChoquetRegressor(C=10, monotone=True),
        aggfit.ChoquetRegressor(C=10, method="l1"),
        aggfit.StableMeanRegressor(),
    ],
)
def test_fits_in_a_row_share_one_seat(seats, estimator):
    for _ in range(2):
        assert "gurobi" in estimator.fit(X, y).report_.backends
    assert len(seats.asked) == 1


def test_the_refits_of_a_bootstrap_share_one_seat(seats):
    aggfit.StableMeanRegressor().weight_intervals(X, y, n_models=5)
    assert len(seats.asked) == 1


def test_each_thread_takes_one_seat_for_all_its_solves(seats):
    together = threading.Barrier(3)

    def fit(_):
        together.wait(timeout=60)
        return sum(Solver("gurobi").solve(LP).objective for _ in range(20))

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(fit, range(3))) == pytest.approx([20, 20, 20])
        assert len(seats.asked) == 3


def test_a_forked_process_does_not_use_its_parents_seat(seats, monkeypatch):
    parents = licence.own_seat()
    monkeypatch.setattr(licence, "os", SimpleNamespace(getpid=lambda: -1))
    assert licence.own_seat() is not parents


def test_an_idle_seat_is_given_back_even_after_an_error(seats, monkeypatch):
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
