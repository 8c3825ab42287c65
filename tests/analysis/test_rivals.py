"""The rivals, each on a truth of its own kind."""

import numpy as np
import pandas as pd
import pytest

from aggfit import ChoquetModel
from analysis import findings
from analysis.beliakov.missing import LABELS
from analysis.harness.runner import grid
from analysis.herin.data import answer, random_pairs
from analysis.herin.trials import inversions
from analysis.workbench import rivals

SPARSE = ChoquetModel({(0,): 0.4, (1, 2, 3): 0.6}, range(4))


def two_interactive(X):
    """v(A) is 0.1 for each of the first two criteria in a small A, 0.7 on three criteria, and 1 on all."""
    members = np.arange(16)[:, None] >> np.arange(4) & 1
    size = members.sum(axis=1)
    v = np.select([size <= 2, size == 3], [0.1 * members[:, :2].sum(axis=1), 0.7], 1)
    return ChoquetModel.from_vector(v, "capacity")(X)


@pytest.mark.parametrize(
    ("method", "setting", "truth", "at_most"),
    [
        ("choquistic", 100, SPARSE, 0.05),
        ("dual_averaging", (1e-3, 10), SPARSE, 0.06),
        ("owa", 100, lambda X: np.sort(X) @ [0.5, 0, 0.2, 0.3], 0.02),
        ("k_interactive", (2, 100), two_interactive, 0.03),
        ("sugeno", 10, lambda X: np.maximum(np.minimum(X[:, 0], 0.2), X[:, 1:].min(axis=1)), 0.06),
        ("boosting", 3, SPARSE, 0.12),
    ],
)
def test_each_rival_learns_a_truth_of_its_kind(method, setting, truth, at_most):
    rng = np.random.default_rng(0)
    train, test = (answer(truth, *random_pairs(4, 300, rng), rng, noise=0) for _ in range(2))
    is_strict = truth(test[0]) > truth(test[1])  # a Sugeno integral has ties
    assert inversions(getattr(rivals, method)(*train, setting), [side[is_strict] for side in test]) <= at_most


def test_a_gap_is_filled_with_the_training_mean():
    X = np.array([[0.2, 1.0], [0.8, 0.0], [0.4, np.nan], [0.0, 0.2]])
    predict = rivals.fill_with_the_mean(X, np.array([0.6, 0.4, 0.4, 0.1]), "open")
    assert predict(np.array([[1.0, np.nan], [1.0, 1.0]])) == pytest.approx([0.7, 1])


@pytest.mark.parametrize(
    ("filled", "advice"), [(0.05, "fill it"), (0.15, "use stable weights"), (0.1, "neither rule")]
)
def test_the_advice_on_gaps_follows_the_trials(filled, advice):
    trials = pd.DataFrame(grid(last_weight=0.5, missing=50, seed=range(4), method=[*LABELS, "column mean"]))
    is_filled = trials["method"] == "column mean"
    trials["error"] = np.where(is_filled, filled + 0.01 * (-1) ** trials["seed"], 0.1)
    (sentence,) = findings.gaps(trials.assign(gaps="unrecorded"))
    assert f"**{advice}" in sentence
