import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from aggfit import load
from analysis import ROOT
from analysis.own_data import __main__ as command


@pytest.fixture
def table():
    X = pd.DataFrame(np.random.default_rng(0).random((40, 3)).round(4), columns=["a", "b", "c"])
    return X.assign(y=X @ [50, 30, 20])


def test_every_flag_is_a_variable():
    lists = re.findall(
        r"FIT_(?:INHERITED|TYPED) := ([A-Z_\s\\]+)\n", (ROOT / "analysis/own_data/fit.mk").read_text()
    )
    assert set(re.findall("[A-Z_]+", " ".join(lists))) | {"BACKEND", "JOBS"} == {"DATA", *command.FLAG_OF}


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_awkward_paths_and_names_arrive_as_typed(table, tmp_path):
    names = {"a": "$\\nope{$ <b>x</b>", "b": "=1+1", "c": "it's, 5% #1", "y": 'the "$(score)"'}
    folder = tmp_path / 'Ann\'s "best" $HOME $(x'
    folder.mkdir()
    table.assign(c=1 - table["c"]).rename(columns=names).to_csv(folder / "my data.csv", index=False)
    (folder / "my.toml").write_text('family = "mean"\ntarget = "overridden"')
    variables = {
        "DATA": folder / "my data.csv",
        "SETTINGS": folder / "my.toml",
        "OUT": folder,
        "TARGET": names["y"],
        "LOWER": names["c"],
        "BACKEND": "open",
        "JOBS": 1,
        "RESAMPLES": 2,
        "ACTIVE_ENV": 1,
        "PYTHON": f'"{sys.executable}"',
    }
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    environment["GROUP"] = "staff"  # as tcsh sets it
    arguments = [f"{name}={value}" for name, value in variables.items()]
    subprocess.run(["make", "fit", *arguments], cwd=ROOT, env=environment, check=True)

    weights = load(folder / "model.json").weights.to_dict()
    assert weights == pytest.approx({names["a"]: 0.5, names["b"]: 0.3, names["c"]: 0.2})
    assert json.loads((folder / "summary.json").read_text())["scale"] == 100
    report = (folder / "report.html").read_text()
    assert "&lt;b&gt;x" in report
    assert "<b>x" not in report
    assert not list(folder.glob(".partial*"))


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"DATA": ""}, "make fit DATA=file"),
        ({"DATA": "absent.csv"}, "absent.csv: No such file"),
        ({"DATA": "."}, "Is a directory"),
        ({"TARGET": "z"}, "no column"),
        ({"SETTINGS": "absent.toml"}, "absent.toml: No such file"),
        ({"TYPED": "DATA LOWR"}, "Did you mean 'LOWER'"),
        ({"TARGET": ""}, "with TARGET=COLUMN"),
        ({"BACKEND": "opne"}, "Did you mean 'open'"),
        ({"JOBS": "0"}, "JOBS"),
        ({"OUT": "."}, "would replace"),
        ({"OUT": "predictions.csv"}, "File exists"),
    ],
)
def test_a_mistake_is_one_message(table, tmp_path, monkeypatch, variables, message):
    monkeypatch.chdir(tmp_path)
    table.to_csv("predictions.csv", index=False)
    for name, value in ({"DATA": "predictions.csv", "TARGET": "y"} | variables).items():
        monkeypatch.setenv(f"AGGFIT_{name}", value)
    with pytest.raises(SystemExit, match=message):
        command.main()
