"""The ladder offers minima and maxima. Settings that name their model keep to minima."""

import tomllib

import numpy as np
import pandas as pd
import pytest

import aggfit
from aggfit_cli.__main__ import main


@pytest.fixture(scope="module")
def commutes(tmp_path_factory):
    """Either a bus or a train will do."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((200, 3)).round(3), columns=["bus", "train", "garden"])
    table["score"] = 7 * table[["bus", "train"]].max(axis=1) + 3 * table["garden"] + rng.normal(0, 0.1, 200)
    path = tmp_path_factory.mktemp("commutes") / "commutes.csv"
    table.to_csv(path, index=False)
    return path


def fit(data, out, *flags):
    main(["fit", str(data), "--target", "score", "--out", str(out), "--resamples", "0", *flags])
    return aggfit.load(out / "model.json"), tomllib.loads((out / "settings.toml").read_text())


def test_the_ladder_finds_a_maximum_and_its_settings_find_it_again(commutes, tmp_path):
    model, settings = fit(commutes, tmp_path / "first")
    assert model.max_masses[("bus", "train")] == pytest.approx(0.7, abs=0.1)
    assert settings["terms"] == "both"
    again, _ = fit(commutes, tmp_path / "again", "--settings", str(tmp_path / "first" / "settings.toml"))
    assert again.formula == model.formula


@pytest.mark.parametrize(
    "flags", [("--model", "interactions"), ("--family", "regressor"), ("--terms", "min")]
)
def test_a_named_model_has_minima_alone(commutes, tmp_path, flags):
    model, settings = fit(commutes, tmp_path / "out", *flags)
    assert not model.max_masses
    assert model.min_masses[("bus", "train")] < -0.5
    assert settings["terms"] == "min"
