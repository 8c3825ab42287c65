"""The work that is measured. Each function runs in its own capped process and returns one row."""

import subprocess
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor

from aggfit import ChoquetClassifier, ChoquetRanker, ChoquetRegressor, StableMeanRegressor
from aggfit.core import Floats
from aggfit.evaluation import share_in_order
from aggfit.papers import herin
from analysis import ROOT
from analysis.benchmarks.checks import largest_violation
from analysis.harness.settings import load
from analysis.harness.stopwatch import timed, timed_warm
from analysis.herin.data import random_model, random_pairs, simulate
from analysis.herin.trials import fit_at, inversions
from analysis.real import random_units

HERIN = {name: load("herin")[name].value for name in ("test_pairs", "masses", "noise")}
TEST_ROWS = 1000
_TOLERANCE = 1e-6  # the largest violation of a monotonicity constraint that counts as none
FLATS = ROOT / "analysis" / "own_data" / "flats.csv"


def dense_product(*, n: int, pairs: int) -> dict[str, Any]:
    """One P diag(d) Pᵀ as NumPy writes it. Building P is not timed."""
    rng = np.random.default_rng(0)
    P = herin.matrix(*random_pairs(n, pairs, rng))
    d = rng.random(P.shape[1])
    return {"seconds": timed(lambda: (P * d) @ P.T)[1]}


def ranking(*, n: int, pairs: int, data_sets: int = 1, **parameters: Any) -> dict[str, Any]:
    """`ChoquetRanker(**parameters)` on Herin's generator: means over the data sets, and the worst faults."""
    ranker = ChoquetRanker(scaler=None, backend="open", random_state=0, **parameters)
    small = simulate(n=min(n, 10), pairs=60, seed=0, **HERIN)
    _warm_up(
        lambda: (
            clone(ranker).set_params(C=ranker.C if ranker.C in ("cv", None) else 100).fit_pairs(*small.train)
        )
    )

    rows, faults = [], set()
    for seed in range(data_sets):
        data = simulate(n=n, pairs=pairs, seed=seed, max_order=ranker.max_order, **HERIN)
        _, seconds = timed_warm(partial(ranker.fit_pairs, *data.train))
        rows.append((seconds, 1 - ranker.score_pairs(*data.test), len(ranker.model_.coefficients)))
        faults.add(_fault(ranker))
        if ranker.monotone and largest_violation(ranker.model_) > _TOLERANCE:
            faults.add("not monotone")
    means = dict(zip(("seconds", "error", "terms"), map(fmean, zip(*rows, strict=True)), strict=True))
    return means | {"fault": max(faults)}


def paper(
    *, n: int, pairs: int, C: float, data_sets: int = 1, method: str = "reweighted_l2", dense: bool = False
) -> dict[str, Any]:
    """A fit by `aggfit.papers.herin`, on the data of `ranking`: means over the data sets."""
    fit = partial(fit_at, C, method, backend="open", dense=dense)
    _warm_up(partial(fit, simulate(n=5, pairs=60, seed=0, **HERIN).train))
    rows = []
    for seed in range(data_sets):
        data = simulate(n=n, pairs=pairs, seed=seed, **HERIN)
        model, row = fit(data.train)
        rows.append((row["seconds"], inversions(model, data.test), len(model.values)))
    return dict(zip(("seconds", "error", "terms"), np.mean(rows, axis=0), strict=True))


def stable_weights(*, rows: int, n: int, missing: float) -> dict[str, Any]:
    """Noisy weighted means of the cells that are present. `error` is the largest error of a weight."""
    rng = np.random.default_rng(0)
    weights, X = rng.dirichlet(np.ones(n)), rng.random((rows, n))
    present = rng.random((rows, n)) >= missing
    present[~present.any(axis=1), 0] = True
    noise = rng.normal(0, load("beliakov_missing")["noise"].value, rows)
    y = (X * present) @ weights / (present @ weights) + noise
    X[~present] = np.nan

    regressor: Any = StableMeanRegressor(backend="open")
    _warm_up(lambda: regressor.fit(X[:200], y[:200]))
    _, seconds = timed_warm(lambda: regressor.fit(X, y))
    error = float(np.abs(regressor.model_.weights.to_numpy() - weights).max())
    return {"seconds": seconds, "error": error, "fault": _fault(regressor)}


def table(*, learner: str, rows: int, n: int, tables: int = 3, **parameters: Any) -> dict[str, Any]:
    """A "ranker", a "regressor", a "classifier" or monotone "boosting" on five true terms with noise.

    Each column has a unit and a sign of its own, which only boosting is told.
    `seconds` is the tables' median, and `error` the mean share of held-out pairs out of order.
    """
    estimators = {
        "ranker": ChoquetRanker(backend="open"),
        "regressor": ChoquetRegressor(backend="open"),
        "classifier": ChoquetClassifier(backend="open"),
        "boosting": HistGradientBoostingRegressor(),
    }
    estimator = estimators[learner].set_params(**parameters)
    measured, faults = [], set()
    for seed in range(tables):
        X, y, X_test, true_scores = _noisy_table(rows, n, seed)
        units = random_units(n, np.random.default_rng(seed))
        X, X_test = X * units, X_test * units
        if learner == "boosting":
            estimator.set_params(monotonic_cst=np.sign(units).astype(int))
        if learner == "classifier":
            y = pd.qcut(y, 3, labels=False)
        if not seed:
            _warm_up(partial(clone(estimator).fit, X[:40], y[:40]))
        _, seconds = timed_warm(partial(estimator.fit, X, y))
        score = estimator.predict if learner == "boosting" else estimator.model_
        measured.append((seconds, 1 - share_in_order(score(X_test), true_scores, None, None)))
        faults.add("" if learner == "boosting" else _fault(estimator))
    times, errors = zip(*measured, strict=True)
    return {"seconds": median(times), "slowest": max(times), "error": fmean(errors), "fault": max(faults)}


def _noisy_table(rows: int, n: int, seed: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Rows and their noisy scores, then test rows and their true scores."""
    rng = np.random.default_rng(seed)
    truth = random_model(n, rng, masses=5)
    X, X_test = rng.random((rows, n)), rng.random((TEST_ROWS, n))
    return X, truth(X) + rng.normal(0, 0.03, rows), X_test, truth(X_test)


def first_search(*, rows: int, n: int) -> dict[str, Any]:
    """A ranker's search with no warm-up, on rows that need no compiled code to draw."""
    rng = np.random.default_rng(0)
    X = rng.random((rows, n))
    y = X[:, 0] + X[:, 1:3].min(axis=1) + rng.normal(0, 0.03, rows)
    ranker = ChoquetRanker(backend="open")
    _, seconds = timed(lambda: ranker.fit(X, y))
    return {"seconds": seconds, "fault": _fault(ranker)}


def start_up(*, arguments: list[str]) -> dict[str, Any]:
    """The whole of a new Python process with these arguments, which must not import matplotlib."""
    run = partial(subprocess.run, capture_output=True, text=True, check=True)
    imports = run([sys.executable, "-X", "importtime", *arguments]).stderr.split()
    _, seconds = timed(lambda: run([sys.executable, *arguments]))
    return {"seconds": seconds, "fault": "loads matplotlib" if "matplotlib" in imports else ""}


def command(*, copies: int) -> dict[str, Any]:
    """The whole of `aggfit fit`, imports included, on the flats. Further copies of them are each jittered."""
    flats = pd.concat([pd.read_csv(FLATS)] * copies, ignore_index=True)
    numbers = flats.select_dtypes("number")
    jitter = np.random.default_rng(0).normal(0, 0.05, numbers.shape) * numbers.std().to_numpy()
    jitter[: len(flats) // copies] = 0
    flats[numbers.columns] = (numbers + jitter).round(2)
    if copies > 1:
        flats["flat"] += " " + flats.index.astype(str)
    return _time_the_command(flats)


def command_on_a_table(*, rows: int, n: int) -> dict[str, Any]:
    """The same on the first of the simulated tables."""
    X, y, _, _ = _noisy_table(rows, n, seed=0)
    return _time_the_command(pd.DataFrame(X).add_prefix("x").assign(rating=y).round(4))


def _time_the_command(table: pd.DataFrame) -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "table.csv"), index=False)
        line = [sys.executable, "-m", "aggfit_cli", "fit", "table.csv", "--target", "rating"]
        fit = partial(subprocess.run, line, cwd=folder, capture_output=True, check=True)
        fit()  # compiles the kernels
        return {"seconds": timed(fit)[1]}


def idle_method(*, sizes: list[int]) -> dict[str, Any]:
    """The workbench, with its workers' start, for a method that scores a row by its sum."""
    from analysis import workbench  # it brings matplotlib, which would count in the other cases' memory

    methods = {"sum": lambda better, worse: partial(np.sum, axis=1)}
    return {"seconds": timed(lambda: workbench.herin(methods, sizes=sizes, jobs=2))[1]}


def scores(n: int, rows: int) -> tuple[dict[str, Any], Floats]:
    """What a learner from scores is given (`X`, `y`, `X_test`), and the noise-free scores of `X_test`."""
    rng = np.random.default_rng(0)
    truth = random_model(n, rng, masses=HERIN["masses"])
    X, X_test = rng.random((rows, n)), rng.random((TEST_ROWS, n))
    y = truth(X) + rng.uniform(-HERIN["noise"], HERIN["noise"], rows)
    return {"X": X.tolist(), "y": y.clip(0, 1).tolist(), "X_test": X_test.tolist()}, truth(X_test)


def regression(*, X: Any, y: Any, X_test: Any, **parameters: Any) -> dict[str, Any]:
    """Our side of the comparison with the peers, with the result that `peer_fits` gives for them."""
    X, y = np.array(X), np.array(y)
    regressor = ChoquetRegressor(monotone=True, backend="open", random_state=0, **parameters)
    _warm_up(lambda: clone(regressor).set_params(C=regressor.C and 10).fit(X[:40, :6], y[:40]))
    return {
        "seconds": timed_warm(lambda: regressor.fit(X, y))[1],
        "predictions": regressor.predict(X_test).tolist(),
        "capacity": regressor.model_.to_vector().tolist(),
        "fault": _fault(regressor),
    }


def _warm_up(fit: Callable[[], object]) -> None:
    with warnings.catch_warnings(action="ignore"):
        fit()


def _fault(estimator: Any) -> str:
    """A fit that gives up is quick, and must not pass for a fast one."""
    if estimator.report_.nothing_learned:
        return "learned nothing"
    return "" if estimator.report_.converged else "did not converge"
