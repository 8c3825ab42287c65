"""The generated data sets of §4.1."""

from dataclasses import dataclass

import numpy as np

from aggfit.core import Floats
from analysis.harness.settings import require_known

GAPS = ("unrecorded", "inapplicable")


@dataclass(frozen=True)
class Data:
    weights: Floats
    X_train: Floats
    y_train: Floats
    X_test: Floats
    y_test: Floats


def simulate(
    *,
    n: int,
    last_weight: float,
    missing: int,
    train_rows: int,
    test_rows: int,
    noise: float,
    seed: int,
    gaps: str = "unrecorded",
) -> Data:
    """Noisy weighted means of n inputs, of which the last is missing in `missing` percent of the rows.

    As in the paper, an "unrecorded" value has shaped y. For an "inapplicable" one, y is the mean of the rest.
    """
    require_known("kind of gaps", gaps, GAPS)
    if n < 2 or not 0 <= last_weight <= 1 or not 0 <= missing <= 100:
        raise ValueError(
            "n must be 2 or more, each of last_weights from 0 to 1 and each of missing_percents from 0 to "
            f"100. Got n = {n}, a weight of {last_weight} and {missing} percent."
        )
    # Each cell of the grid gets data of its own, so that all trials are independent.
    random = np.random.default_rng([seed, round(1000 * last_weight), missing])
    others = random.random(n - 1)
    weights = np.append((1 - last_weight) * others / others.sum(), last_weight)

    def draw(rows: int) -> tuple[Floats, Floats]:
        X = random.random((rows, n))
        y = X @ weights
        hidden = slice(round(rows * missing / 100))  # a half rounds to even, as in the paper's R
        X[hidden, -1] = np.nan
        if gaps == "inapplicable":
            y[hidden] = X[hidden, :-1] @ others / others.sum()
        return X, y + random.normal(0, noise, rows)

    return Data(weights, *draw(train_rows), *draw(test_rows))
