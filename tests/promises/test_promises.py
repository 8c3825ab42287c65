"""What users stored with each release opens whole, and predicts as it did. Never edit a release's folder.

To add a release, write these with its code:

- NAME.json and NAME.saved.json: a model of each kind, from `model_.save` and from the estimator's `save`.
- rows.csv and predictions.csv: some rows, and for each file a column of that name. It has the model's scores,
  or for .saved.json its `predict`.
- results_NAME/: a folder from `aggfit fit table.csv --out .`, with that table, but no report or workbook.

The other promise, that the manual's examples run, is in tests/test_documentation.py.
"""

import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import aggfit
from aggfit_cli.__main__ import run

HERE = Path(__file__).parent


@pytest.mark.parametrize("release", sorted(HERE.glob("releases/*")), ids=lambda folder: folder.name)
def test_saved_models_predict_as_they_did_and_so_do_their_copies(release, tmp_path):
    rows = pd.read_csv(release / "rows.csv")
    recorded = pd.read_csv(release / "predictions.csv")
    assert {path.name for path in release.glob("*.json")} <= set(recorded)
    for path in release.glob("*.json"):
        aggfit.load(path).save(tmp_path / "copy.json")
        for model in map(aggfit.load, [path, tmp_path / "copy.json"]):
            predict = model.predict if path.name.endswith(".saved.json") else model
            np.testing.assert_allclose(predict(rows), recorded[path.name], 1e-12, 1e-15, err_msg=path.name)


each_folder = pytest.mark.parametrize(
    "folder", sorted(HERE.glob("releases/*/results_*")), ids=lambda path: f"{path.parent.name}/{path.name}"
)


@each_folder
def test_a_results_folder_predicts_as_it_did(folder, tmp_path):
    run(
        ["predict", str(folder / "model.json"), str(folder / "table.csv"), "--out", str(tmp_path / "now.csv")]
    )
    now, then = pd.read_csv(tmp_path / "now.csv"), pd.read_csv(folder / "predictions.csv")
    shared = [column for column in then if column in now]
    assert "prediction" in shared
    pd.testing.assert_frame_equal(now[shared], then[shared])


@each_folder
def test_stored_settings_are_taken_whole(folder, tmp_path):
    settings = ["--settings", str(folder / "settings.toml"), "--resamples", "2"]
    told = []
    run(["fit", str(folder / "table.csv"), *settings, "--out", str(tmp_path)], tell=told.append)
    now, then = (tomllib.loads((path / "settings.toml").read_text("utf-8")) for path in (tmp_path, folder))
    then["resamples"] = 2
    then.pop("guessed", None)
    if naming := re.search(r"(\w+): names the rows", "".join(told)):  # if it were ignored, it would name none
        then["ignore"].remove(naming[1])
        now.setdefault("ignore", [])
    assert {key: now.get(key) for key in then} == then
