"""The ladder offers minima and maxima. Settings that name their model keep to minima."""

import tomllib

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="module")
def commutes():
    """Either a bus or a train will do."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((200, 3)).round(3), columns=["bus", "train", "garden"])
    table["score"] = 7 * table[["bus", "train"]].max(axis=1) + 3 * table["garden"] + rng.normal(0, 0.1, 200)
    return table


def terms_of(result):
    return tomllib.loads((result.folder / "settings.toml").read_text())["terms"]


def test_the_ladder_finds_a_maximum_and_its_settings_find_it_again(commutes, fitted):
    first = fitted(commutes, "--target", "score")
    assert first.model.max_masses[("bus", "train")] == pytest.approx(0.7, abs=0.1)
    assert terms_of(first) == "both"
    assert (
        fitted(first.path, "--settings", first.folder / "settings.toml").model.formula == first.model.formula
    )


@pytest.mark.parametrize(
    "flags", [("--model", "interactions"), ("--family", "regressor"), ("--terms", "min")]
)
def test_a_named_model_has_minima_alone(commutes, fitted, flags):
    result = fitted(commutes, "--target", "score", *flags, tested="--terms" in flags)
    assert not result.model.max_masses
    assert result.model.min_masses[("bus", "train")] < -0.5
    assert terms_of(result) == "min"
