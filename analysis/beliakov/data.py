"""The generated data sets of §4.1."""

from dataclasses import dataclass

import numpy as np

from aggfit import StableMean
from aggfit.core import Floats
from analysis.harness.settings import require_known

GAPS = ("unrecorded", "inapplicable")
_LEAST = 1e-3
"""Noise must not take a score to where a logarithm has no value."""


@dataclass(frozen=True)
class Data:
    weights: Floats
    X_train: Floats
    y_train: Floats
    X_test: Floats
    y_test: Floats

    @property
    def train(self) -> tuple[Floats, Floats]:
        return self.X_train, self.y_train

    @property
    def test(self) -> tuple[Floats, Floats]:
        return self.X_test, self.y_test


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
    gappy_columns: int = 1,
    generator: str | float = "arithmetic",
) -> Data:
    """Noisy weighted means of n inputs, of which the last is missing in `missing` percent of the rows.

    With more `gappy_columns`, those before it are missing as often, each in rows of its own.
    As in the paper, an "unrecorded" value has shaped y. For an "inapplicable" one, y is the mean of the rest.
    """
    require_known("kind of gaps", gaps, GAPS)
    if n < 2 or not 0 <= last_weight <= 1 or not 0 <= missing <= 100:
        raise ValueError(
            "n must be 2 or more, each of last_weights from 0 to 1 and each of missing_percents from 0 to "
            f"100. Got n = {n}, a weight of {last_weight} and {missing} percent."
        )
    if not 1 <= gappy_columns < n:
        raise ValueError(f"gappy_columns must be from 1 to {n - 1}, since n = {n}, not {gappy_columns}.")
    # Each cell of the grid gets data of its own, so that all trials are independent.
    random = np.random.default_rng([seed, round(1000 * last_weight), missing])
    others = random.random(n - 1)
    weights = np.append((1 - last_weight) * others / others.sum(), last_weight)

    mean = StableMean(weights, None, generator, [np.append(others, 0)])

    def draw(rows: int) -> tuple[Floats, Floats]:
        X = random.random((rows, n))
        hidden = np.zeros((rows, n), bool)
        hidden[: round(rows * missing / 100), -1] = True  # a half rounds to even, as in the paper's R
        for column in range(n - gappy_columns, n - 1):
            hidden[:, column] = random.permutation(hidden[:, -1])
        seen = np.where(hidden, np.nan, X)
        y = mean(seen if gaps == "inapplicable" else X) + random.normal(0, noise, rows)
        return seen, y if generator == "arithmetic" else y.clip(_LEAST)

    return Data(weights, *draw(train_rows), *draw(test_rows))
