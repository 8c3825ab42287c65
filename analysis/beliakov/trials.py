"""The three ways of §4.1 to learn from data whose last variable is sometimes missing."""

from collections.abc import Callable
from typing import Any

import numpy as np

from aggfit import StableMean
from aggfit.backends import Solver
from aggfit.core import Floats
from aggfit.means import Bilevel, MeanProblem, Weights, best_weights
from aggfit.papers import beliakov
from analysis.beliakov.data import Data, simulate


def drop_variable(X: Floats, y: Floats, solver: Solver) -> StableMean:
    """Method 1: Eq. (4) without the last variable."""
    return StableMean(np.append(beliakov.weights(X[:, :-1], y, solver.backend), 0))


def drop_rows(X: Floats, y: Floats, solver: Solver) -> StableMean | None:
    """Method 2: Eq. (4) on the complete rows, if there are any."""
    complete = ~np.isnan(X[:, -1])
    if not complete.any():
        return None
    return StableMean(beliakov.weights(X[complete], y[complete], solver.backend))


def stable_weights(X: Floats, y: Floats, solver: Solver) -> StableMean:
    """Method 3: Eqs. (5)–(6) on everything."""
    return StableMean(beliakov.stable_weights(X, y, solver.backend))


def bilevel(X: Floats, y: Floats, solver: Solver) -> Bilevel:
    """The library's Eqs. (5)–(6), whose `scan()` finds the global optimum."""
    return Bilevel(MeanProblem.of(X, y), X.shape[1] - 1, solver)


def as_mean(found: Weights) -> StableMean:
    return StableMean(found.tiers[0], fallback_weights=found.tiers[1:])


def shortcut(X: Floats, y: Floats, solver: Solver) -> Floats:
    """The weights that §3.2 gives if an incomplete row's right-hand side is read as α g(y).

    That row's residual is then Σ wᵢ (xᵢ − y), with no division by α, so one LP finds α as well.
    """
    return best_weights(MeanProblem.of(X, y).differences, solver).point


def held_out_error(model: Callable[[Floats], Floats] | None, data: Data) -> float:
    """The mean absolute error. NaN if some row has no prediction, as in the paper's footnote 3."""
    return np.nan if model is None else float(np.abs(model(data.X_test) - data.y_test).mean())


def errors(*, backend: str, **settings: Any) -> list[dict[str, Any]]:
    """Each method's test error on one data set."""
    data, solver = simulate(**settings), Solver(backend)
    X, y = data.X_train, data.y_train
    stable = stable_weights(X, y, solver)
    found = {"fitted_weight": float(stable.weights.iloc[-1]), "objective": float(np.abs(stable(X) - y).sum())}
    return [
        {"method": "method_1", "error": held_out_error(drop_variable(X, y, solver), data)},
        {"method": "method_2", "error": held_out_error(drop_rows(X, y, solver), data)},
        {"method": "method_3", "error": held_out_error(stable, data)} | found,
    ]


def trial(*, seed: int, backend: str, **settings: Any) -> list[dict[str, Any]]:
    """The same, and in method 3's row what a global scan and the shortcut of §3.2 would have found."""
    data, solver = simulate(seed=seed, **settings), Solver(backend)
    X, y = data.X_train, data.y_train
    *dropping, stable = errors(seed=seed, backend=backend, **settings)
    stable["best_objective"] = bilevel(X, y, solver).scan(tol=1e-5).objective
    stable["shortcut_weight"] = float(shortcut(X, y, solver)[-1])
    return [*dropping, stable]
