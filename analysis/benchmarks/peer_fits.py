"""The calls of the peers. They run in the peers' environments, where aggfit is not installed.

Each fits an unrestricted monotone capacity, and returns it in binary order with its held-out predictions.
"""

from typing import Any

import numpy as np

from analysis.harness.stopwatch import timed


def pyfmtools(*, X: Any, y: Any, X_test: Any, routine: str) -> dict[str, Any]:
    import pyfmtools as fm

    table, n = np.column_stack([X, y]), len(X[0])
    environment = fm.fm_init(n)
    capacity, seconds = timed(lambda: getattr(fm, routine)(len(table), n, environment, table))  # k = n
    predictions = [fm.Choquet(x, capacity, environment) for x in np.array(X_test)]
    return {"seconds": seconds, "predictions": predictions, "capacity": capacity.tolist()}


def capacities_ml_fin(*, X: Any, y: Any, X_test: Any) -> dict[str, Any]:
    from capacities_ml_fin.ml.models import ChoquetRegressor

    X, y = np.array(X), np.array(y)
    ChoquetRegressor().fit(X[:20, :2], y[:20])  # it imports its solver on first use
    regressor, seconds = timed(lambda: ChoquetRegressor().fit(X, y))
    n = X.shape[1]
    coalitions = (np.arange(2**n)[:, None] >> np.arange(n) & 1).astype(bool)
    return {
        "seconds": seconds,
        "predictions": regressor.predict(np.array(X_test)).tolist(),
        "capacity": [float(regressor.capacity_.event_value(members)) for members in coalitions],
    }
