"""The generated data sets of §4.1."""

from dataclasses import dataclass

import numpy as np

from aggfit.core.arrays import Floats


@dataclass(frozen=True)
class Data:
    weights: Floats
    X_train: Floats
    y_train: Floats
    X_test: Floats
    y_test: Floats


def simulate(
    *, n: int, last_weight: float, missing: int, train_rows: int, test_rows: int, noise: float, seed: int
) -> Data:
    """Noisy weighted means of all n inputs. Then `missing` percent of the last input is hidden."""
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
        y = X @ weights + random.normal(0, noise, rows)
        X[: round(rows * missing / 100), -1] = np.nan  # a half rounds to even, as in the paper's R
        return X, y

    return Data(weights, *draw(train_rows), *draw(test_rows))
