"""A results folder holds one fit's files or another's, and loses none of its user's."""

import errno
import json
import os
import shutil
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from aggfit_cli.__main__ import run
from aggfit_cli.output.files import FILES
from aggfit_cli.output.folder import prepare, replacing_all
from analysis.own_data import EXAMPLE

OLD = Path(__file__).parents[1] / "promises" / "releases" / "a88792b"
NAMES = ["model.json", "model.xlsx", "summary.json"]


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def write(folder, mark, names=NAMES):
    with replacing_all(folder, [*NAMES, "new.csv"], print) as new:
        for name in names:
            (new / name).write_text(f"{name} {mark}")


def at_step(patch, step, act):
    """Act before the step-th change to the disk. The list that this returns is filled if it came to that."""
    steps = count()
    acted = []

    def watched(function):
        def call(*arguments, **options):
            if next(steps) == step:
                acted.append(step)
                act()
            return function(*arguments, **options)

        return call

    for name in ("replace", "unlink", "mkdir", "rmdir", "fsync", "chmod"):
        patch.setattr(os, name, watched(getattr(os, name)))
    return acted


@pytest.fixture
def states(tmp_path):
    """A folder with a file of its user's, and its contents before and after a rerun."""
    write(tmp_path / "before", "old")
    (tmp_path / "before" / "model.xlsx").write_text("typed in")
    shutil.copytree(tmp_path / "before", tmp_path / "after")
    rerun(tmp_path / "after")
    return tmp_path / "before", contents(tmp_path / "before"), contents(tmp_path / "after")


def rerun(folder):
    write(folder, "new", ["model.json", "summary.json", "new.csv"])


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "Full")], ids=type)
def test_a_rerun_that_fails_at_any_step_leaves_one_whole_set(states, tmp_path, fault):
    start, before, after = states

    def fail():
        raise fault

    left_as_it_was = []
    for step in count():
        folder = shutil.copytree(start, tmp_path / str(step))
        with pytest.MonkeyPatch.context() as patch:
            acted = at_step(patch, step, fail)
            try:
                rerun(folder)
            except type(fault) as error:
                assert ".aggfit" not in str(error) and "partial" not in str(error)
        if not acted:
            break
        assert not (folder / ".aggfit-writing" / "moving.json").exists()
        files = {name: content for name, content in contents(folder).items() if content}
        assert files in (before, after)
        left_as_it_was.append(files == before)
    assert sum(left_as_it_was) > 15 and not all(left_as_it_was)


def test_a_rerun_that_is_killed_at_any_step_is_refused_and_then_restored(states, tmp_path):
    start, before, after = states
    refusals = 0
    for step in count():
        folder = shutil.copytree(start, tmp_path / str(step))
        killed = tmp_path / f"killed {step}"  # a copy is what a kill would leave
        with pytest.MonkeyPatch.context() as patch:
            acted = at_step(patch, step, lambda: shutil.copytree(folder, killed))  # noqa: B023
            rerun(folder)
        if not acted:
            break
        files = {name: content for name, content in contents(killed).items() if content}
        assert files.items() <= before.items() or files.items() <= after.items()
        if files not in (before, after):
            with pytest.raises(ValueError, match="was killed"):
                run(["predict", str(killed / "model.json"), str(EXAMPLE)])
            refusals += 1
        prepare(killed, NAMES)
        assert contents(killed) in (before, after)
    assert refusals > 5


def test_only_the_users_files_are_kept_and_none_twice(table, tmp_path):
    def fit(factor):
        table.assign(y=factor * table["y"]).to_csv(tmp_path / "t.csv", index=False)
        told = []
        options = ["--target=y", "--max-order=1", "--resamples=1", f"--out={tmp_path}"]
        run(["fit", f"{tmp_path}/t.csv", *options], told.append)
        return "".join(told)

    (tmp_path / "ranking.csv").write_text("mine")
    assert "kept as ranking.kept-1.csv" in fit(1)
    for name in ("ranking.csv", "model.xlsx"):
        (tmp_path / name).write_text("edited")
    assert fit(2).count("kept as") == 2
    kept = {path.name: path.read_text() for path in tmp_path.glob("*.kept-*")}
    assert kept == {
        "ranking.kept-1.csv": "mine",
        "ranking.kept-2.csv": "edited",
        "model.kept-1.xlsx": "edited",
    }


def test_a_folder_that_cannot_be_written_is_refused_before_the_fit(tmp_path, monkeypatch):
    monkeypatch.setattr("aggfit_cli.fit.findings.examine", lambda *_: pytest.fail("It was fitted."))
    (tmp_path / "model.xlsx").mkdir()
    with pytest.raises(OSError, match=r"model\.xlsx"):
        run(["fit", str(EXAMPLE), "--target=rating", f"--out={tmp_path}"])
    assert [path.name for path in tmp_path.iterdir() if path.name in FILES] == ["model.xlsx"]


def test_a_model_takes_nothing_from_an_older_folder(fitted, predicted, table, tmp_path):
    plain = fitted(EXAMPLE, "--target=rating", "--max-order=1", "--resamples=1", tested=False)
    mean = fitted(table, "--target=y", "--family=mean", "--resamples=1", tested=False)
    np.testing.assert_allclose(mean.model(table), table["y"] / 100, rtol=1e-6)
    for result in (plain, mean):
        folder = shutil.copytree(OLD / "results_mean", tmp_path / result.folder.name)
        shutil.copy(result.folder / "model.json", folder)
        np.testing.assert_allclose(
            predicted(folder, result.path)["prediction"], result.predictions["prediction"]
        )


@pytest.mark.parametrize("later", ["this release", "other weights", "other units"])
def test_an_old_mean_beside_a_later_fit_is_refused(fitted, tmp_path, later):
    old = OLD / "results_mean"
    kept = "kept.json"
    if later == "this release":
        folder = fitted(old / "table.csv", "--target=y", "--family=mean", "--resamples=1").folder
        kept = "model.json"
    else:
        folder = shutil.copytree(old, tmp_path / "later")
        if later == "other weights":
            (folder / "model.json").write_text((old / "model.json").read_text() + " ")
        else:
            kept = "model.json"
            summary = json.loads((old / "summary.json").read_text())
            (folder / "summary.json").write_text(json.dumps(summary | {"scale": 10 * summary["scale"]}))
    shutil.copy(old / "model.json", folder / kept)
    with pytest.raises(ValueError, match="of another fit"):
        run(["predict", str(folder / kept), str(old / "table.csv")])


def test_an_old_model_with_its_own_units_only_warns(predicted, tmp_path, capsys):
    folder = shutil.copytree(OLD / "results_mean", tmp_path / "later")
    shutil.copy(OLD / "results_scores" / "model.json", folder)
    expected = pd.read_csv(OLD / "results_scores" / "predictions.csv")["prediction"]
    np.testing.assert_allclose(
        predicted(folder, OLD / "results_scores" / "table.csv")["prediction"], expected
    )
    assert "of another fit" in capsys.readouterr().err
