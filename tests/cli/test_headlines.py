"""The plain words say what the table was made to hold, and no more."""

import numpy as np
import pandas as pd
import pytest

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.random((120, 3)).round(3), columns=["a", "b", "c"])
NOISE = RNG.normal(0, 0.02, 120)
LOW = np.minimum(X["a"], 1 - X["b"])
HIGH = np.maximum(X["a"], 1 - X["b"])


@pytest.mark.parametrize(
    ("y", "terms", "said"),
    [
        (HIGH, "both", "Either higher a or lower b will do"),
        (HIGH, "min", "Either higher a or lower b will do"),
        (LOW, "max", "Doing well takes both higher a and lower b"),
        (LOW + X["a"] - X["b"], "both", "Together, higher a and lower b are worth more than apart."),
        (HIGH + X["a"] - X["b"], "both", "In part, higher a and lower b can stand in for each other."),
    ],
)
def test_an_interaction_reads_the_same_however_it_is_written(fitted, y, terms, said):
    run = fitted(X.assign(y=y + X["c"] / 4 + NOISE), "--target=y", "--family=regressor", f"--terms={terms}")
    assert said in run.told and said in run.report


def test_a_criterion_is_put_first_only_if_its_interval_is(fitted):
    even = (X["a"] / X["a"].std() + X["b"] / X["b"].std()) / 4 + 5 * NOISE
    flags = ("--target=y", "--max-order=1", "--resamples=15")
    assert "Which comes first is too close to call." in fitted(X.assign(y=even), *flags).told
    told = fitted(X.assign(y=even + X["b"]), *flags).told
    assert "higher y goes with higher b (" in told and "then higher a (" in told


def test_noise_is_no_finding(fitted):
    told = fitted(X.assign(y=NOISE), "--target=y", "--family=mean").told
    assert "Nothing to rely on" in told and "It takes" not in told
