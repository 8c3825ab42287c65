"""Default fits end on the default backend, at the objective that the open solvers reach.

`AGGFIT_SWEEP=210 pytest -s tests/backends/test_sweep.py` runs the whole sweep, and prints each gap.
"""

import os

import numpy as np
import pytest
from sklearn.base import clone

import aggfit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

N_FITS = int(os.environ.get("AGGFIT_SWEEP", "10"))
# These lengths share no factor, so the sweep meets every combination of estimator, flaw and monotonicity.
ESTIMATORS = ["regressor", "ranker", "pairs", "ensemble", "mean"]
FLAWS = ["none", "ties", "constant column", "none", "ties and copies", "constant column", "constant target"]
# Each solve is accurate to a relative 1e-6, but a fit is many solves and stops at its own `tol`.
LARGEST_GAP = 1e-4


def table(seed, flaw):
    rng = np.random.default_rng(seed)
    is_in_default_test = seed < 10
    n_criteria = rng.integers(3, 6 if is_in_default_test else 9)
    n_rows = round(np.exp(rng.uniform(np.log(20), np.log(60 if is_in_default_test else 500))))
    X = rng.random((n_rows, n_criteria))
    if flaw.startswith("ties"):
        X = np.round(4 * X) / 4
    if flaw == "ties and copies":
        X[:, -1] = X[:, 0]
        X[-5:] = X[:5]
    if flaw == "constant column":
        X[:, rng.integers(n_criteria)] = rng.choice([0, 0.5, 1])
    y = 0.6 * X @ rng.dirichlet(np.ones(n_criteria)) + 0.4 * X[:, 1:3].min(axis=1)
    y += rng.normal(0, rng.choice([0, 0.03, 0.1]), n_rows)
    if flaw.startswith("ties"):
        y = np.round(y, 1)
    if flaw == "constant target":
        y[:] = 0.5
    return X, y


def fit(estimator, kind, X, y):
    """The fitted estimator that has the `report_`."""
    if kind == "ensemble":
        return aggfit.ChoquetEnsemble(estimator).fit(X, y).ranker_
    if kind == "pairs":
        rows = np.arange(len(X))
        others = np.roll(rows, 1)
        better = np.where(y >= y[others], rows, others)
        worse = np.where(y >= y[others], others, rows)
        return estimator.fit_pairs(X[better], X[worse], indifferent=y[better] == y[worse])
    return estimator.fit(X, y)


@pytest.mark.parametrize("seed", range(N_FITS))
def test_a_default_fit_reaches_the_objective_of_the_open_solvers(seed):
    kind = ESTIMATORS[seed % len(ESTIMATORS)]
    flaw = FLAWS[seed % len(FLAWS)]
    monotone = bool(seed % 2)
    if flaw == "constant target" and kind in ("ranker", "ensemble"):
        flaw = "ties"  # a ranking refuses a target that orders nothing
    X, y = table(seed, flaw)
    estimator = {
        "regressor": aggfit.ChoquetRegressor(C="cv", monotone=monotone),
        "ranker": aggfit.ChoquetRanker(C="cv", monotone=monotone),
        "pairs": aggfit.ChoquetRanker(C="cv", monotone=monotone),
        "ensemble": aggfit.ChoquetRanker(method="search", monotone=monotone),
        "mean": aggfit.StableMeanRegressor(),
    }[kind]
    if kind == "mean":
        X[:, 1:][np.random.default_rng(seed).random(X[:, 1:].shape) < 0.15] = np.nan

    by_default = fit(clone(estimator), kind, X, y)
    estimator.set_params(backend="open")
    if getattr(by_default, "C_", None):
        # Cross-validation chose these two, and may break a near tie differently on another solver.
        estimator.set_params(C=by_default.C_, max_order=by_default.max_order_)
    expected = fit(estimator, kind, X, y).report_.objective

    # An exact fit has the objective 0, so a gap there is absolute.
    gap = abs(by_default.report_.objective - expected) / max(abs(expected), 1e-3)
    print(f"{seed} {kind} {monotone=} {X.shape} {flaw}: {'+'.join(by_default.report_.backends)} {gap=:.1e}")
    assert gap <= LARGEST_GAP
