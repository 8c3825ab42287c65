"""The three ways of §4.1 to learn from data whose last variable is sometimes missing."""

from typing import Any

import numpy as np

from aggfit.backends import Solver
from aggfit.core.arrays import Floats
from aggfit.means.bilevel import Bilevel
from aggfit.means.deviation import best_weights
from aggfit.means.model import StableMean
from aggfit.means.objective import Problem, Weights
from analysis.beliakov.data import Data, simulate


def drop_variable(X: Floats, y: Floats, solver: Solver) -> StableMean:
    """Method 1: Eq. (4) without the last variable."""
    return StableMean(np.append(best_weights(X[:, :-1] - y[:, None], solver).point, 0))


def drop_rows(X: Floats, y: Floats, solver: Solver) -> StableMean | None:
    """Method 2: Eq. (4) on the complete rows, if there are any."""
    complete = ~np.isnan(X[:, -1])
    if not complete.any():
        return None
    return StableMean(best_weights(X[complete] - y[complete, None], solver).point)


def bilevel(X: Floats, y: Floats, solver: Solver) -> Bilevel:
    """Eqs. (5)–(6). Method 3 is its `brent()`."""
    return Bilevel(Problem.of(X, y), X.shape[1] - 1, solver)


def as_mean(found: Weights) -> StableMean:
    return StableMean(found.tiers[0], fallback_weights=found.tiers[1:])


def shortcut(X: Floats, y: Floats, solver: Solver) -> Floats:
    """The weights that §3.2 gives if an incomplete row's right-hand side is read as α g(y).

    That row's residual is then Σ wᵢ (xᵢ − y), with no division by α, so one LP finds α as well.
    """
    return best_weights(Problem.of(X, y).differences, solver).point


def held_out_error(model: StableMean | None, data: Data) -> float:
    """The mean absolute error. NaN if some row has no prediction, as in the paper's footnote 3."""
    return np.nan if model is None else float(np.abs(model(data.X_test) - data.y_test).mean())


def trial(*, seed: int, backend: str, **settings: Any) -> list[dict[str, Any]]:
    """Each method's test error. Method 3's row also says how the paper's two shortcuts fared."""
    data, solver = simulate(seed=seed, **settings), Solver(backend)
    X, y = data.X_train, data.y_train
    stable = bilevel(X, y, solver)
    found = stable.brent()
    return [
        {"method": "method_1", "error": held_out_error(drop_variable(X, y, solver), data)},
        {"method": "method_2", "error": held_out_error(drop_rows(X, y, solver), data)},
        {
            "method": "method_3",
            "error": held_out_error(as_mean(found), data),
            "fitted_weight": float(found.tiers[0, -1]),
            "objective": found.objective,
            "best_objective": stable.scan(tol=1e-5).objective,
            "shortcut_weight": float(shortcut(X, y, solver)[-1]),
        },
    ]
