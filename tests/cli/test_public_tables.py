"""With no setting but the target, public tables get their known directions and weights."""

import numpy as np
import pytest

from aggfit_cli.plan import make_plan

SPI = [0.2, *[0.2 / 3] * 3, 0.075, 0.075, 0.025, 0.025, *[0.05] * 4, 0, 0.2, 0]


@pytest.mark.parametrize(
    ("name", "target", "weights"),
    [("ocean_health_2013", "Index", [0.1] * 10), ("statistical_performance", "SPI.INDEX", SPI)],
)
def test_published_indices(shared_data, fitted, name, target, weights):
    run = fitted(shared_data / f"{name}.csv", "--target", target, "--resamples=1")
    np.testing.assert_allclose(run.model.weights, weights, atol=0.002)
    assert set(run.summary["directions"].values()) == {"higher"}
    assert not run.summary["interactions_help"]
    assert "second outcome" not in run.told


@pytest.mark.parametrize(
    ("name", "target", "expected"),
    [
        ("car_evaluation", "class", ["lower"] * 2 + ["higher"] * 4),
        ("train_choices", "choice", ["lower"] * 4),
        ("airline_seats", "overall_rating", ["higher"] * 7),
    ],
)
def test_directions(shared_data, name, target, expected):
    plan = make_plan(shared_data / f"{name}.csv", {"target": target})
    assert [criterion.direction for criterion in plan.criteria] == expected
