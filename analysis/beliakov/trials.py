"""The three ways of §4.1 to learn from data whose last variable is sometimes missing."""

from collections.abc import Callable
from typing import Any

import numpy as np

from aggfit import StableMean, StableMeanRegressor
from aggfit.backends import Solver
from aggfit.core import Floats
from aggfit.means import Bilevel, MeanProblem, as_generator, best_weights
from aggfit.papers import beliakov
from analysis.beliakov.data import Data, simulate
from analysis.harness.hashing import hash_of

Generator = str | float


def drop_variable(
    X: Floats, y: Floats, solver: Solver, generator: Generator = "arithmetic", gappy_columns: int = 1
) -> StableMean:
    """Method 1: Eq. (4) without the last variable."""
    g = as_generator(generator)
    weights = beliakov.weights(g(X[:, :-gappy_columns]), g(y), solver.backend)
    return StableMean(np.pad(weights, (0, gappy_columns)), generator=generator)


def drop_rows(X: Floats, y: Floats, solver: Solver, generator: Generator = "arithmetic") -> StableMean | None:
    """Method 2: Eq. (4) on the complete rows, if there are any."""
    g, complete = as_generator(generator), ~np.isnan(X).any(axis=1)
    if not complete.any():
        return None
    return StableMean(beliakov.weights(g(X[complete]), g(y[complete]), solver.backend), generator=generator)


def stable_weights(X: Floats, y: Floats, solver: Solver, generator: Generator = "arithmetic") -> StableMean:
    """Method 3: Eqs. (5)–(6) on everything. For gaps in several columns, the library's form of them."""
    if np.isnan(X[:, :-1]).any():
        return StableMeanRegressor(generator, solver.backend, scaler=None).fit(X, y).model_
    g = as_generator(generator)
    return StableMean(beliakov.stable_weights(g(X), g(y), solver.backend), generator=generator)


def bilevel(X: Floats, y: Floats, solver: Solver) -> Bilevel:
    """The library's Eqs. (5)–(6), whose `scan()` finds the global optimum."""
    return Bilevel(MeanProblem.of(X, y), X.shape[1] - 1, solver)


def shortcut(X: Floats, y: Floats, solver: Solver) -> Floats:
    """The weights that §3.2 gives if an incomplete row's right-hand side is read as α g(y).

    That row's residual is then Σ wᵢ (xᵢ − y), with no division by α, so one LP finds α as well.
    """
    return best_weights(MeanProblem.of(X, y).differences, solver).point


def held_out_error(model: Callable[[Floats], Floats] | None, data: Data) -> float:
    """The mean absolute error. NaN if some row has no prediction, as in the paper's footnote 3."""
    return np.nan if model is None else float(np.abs(model(data.X_test) - data.y_test).mean())


def trial(*, backend: str, **settings: Any) -> list[dict[str, Any]]:
    """Each method's test error on one data set.

    Method 3's row also has what a global scan and the shortcut of §3.2 would have found.
    """
    data, solver = simulate(**settings), Solver(backend)
    X, y = data.train
    stable = stable_weights(X, y, solver)
    models = {
        "method_1": drop_variable(X, y, solver),
        "method_2": drop_rows(X, y, solver),
        "method_3": stable,
    }
    rows = [{"method": method} | measures(model, data) for method, model in models.items()]
    rows[-1] |= {
        "fitted_weight": float(stable.weights.iloc[-1]),
        "objective": float(np.abs(stable(X) - y).sum()),
        "best_objective": bilevel(X, y, solver).scan(tol=1e-5).objective,
        "shortcut_weight": float(shortcut(X, y, solver)[-1]),
    }
    return rows


def measures(model: Callable[[Floats], Floats] | None, data: Data) -> dict[str, Any]:
    return {"data": hash_of(*data.train, *data.test), "error": held_out_error(model, data)}
