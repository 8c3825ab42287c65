import json
import os
import platform

import nbformat
import pandas as pd
import pytest
from matplotlib.figure import Figure

from aggfit.papers import herin
from analysis import BUILD, ROOT
from analysis import study as study_module
from analysis.control import beside_unchanged
from analysis.harness import live, results, settings
from analysis.harness.parameters import check_cells
from analysis.harness.runner import grid, run_trials
from analysis.herin.trials import fit
from analysis.reporting import audit
from analysis.study import Study

NOTEBOOKS = sorted([*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("notebooks/[!.]*/*.ipynb")])


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A project whose trials come back at once."""

    def run_trials(trial, tasks, **options):
        origin = {"machine": "m", "versions": "v", "commit": "c", "code": "h"}
        return [{"task": task, "rows": [trial(**task)]} | origin for task in tasks]

    monkeypatch.setattr(study_module, "ROOT", tmp_path)
    monkeypatch.setattr(study_module, "BUILD", tmp_path / "build")
    monkeypatch.setattr(study_module, "run_trials", run_trials)
    monkeypatch.setattr(live, "fingerprint", lambda module: "h")
    return tmp_path


def third(seed, noise):
    return {"method": "l1", "third": seed / 3, "error": seed + noise}


third.__module__ = fit.__module__


def thirds(study, **changes):
    return study.trials(third, grid(seed=study.seeds, **study.pick("noise") | changes))


def test_the_stated_settings_are_the_papers():
    stated = {k: s.value for k, s in settings.load("herin_scaling").items() if s.source == "stated"}
    assert stated == {"simulations": 10, "test_pairs": 1000, "sizes": [4, 8, 12, 16, 20], "pairs": 500}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"profile": "qiuck"}, "Did you mean 'quick'"),
        ({"backend": "cplex"}, "backend"),
        ({"jobs": 0}, "jobs"),
        ({"jobs": "2"}, "jobs"),
        ({"output": 3}, "output"),
        ({"nosie": 0.1}, "Did you mean 'noise'"),
        ({"noise": -1}, "noise"),
        ({"noise": float("nan")}, "noise"),
        ({"noise": "loud"}, "noise"),
        ({"pairs": 2.5}, "pairs"),
        ({"simulations": 0}, "simulations"),
        ({"simulations": True}, "simulations"),
        ({"sizes": []}, "sizes"),
        ({"sizes": [4, 4]}, "sizes"),
        ({"signed": "yes"}, "signed"),
    ],
)
def test_bad_parameters_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Study("herin_scaling", **arguments)


def test_changes_take_the_type_of_the_setting():
    study = Study("herin_scaling", profile="quick", noise="1e-6", sizes=6, seed=0.0)
    assert study.pick("noise", "sizes", "seed") == {"noise": 1e-6, "sizes": [6], "seed": 0}
    assert study.output == BUILD / "quick"


def test_a_change_under_stored_is_computed_and_announced(capsys):
    study = Study("herin_scaling", noise=0.2, pairs=500)
    assert (study.profile, study.settings.noise, study.settings.pairs) == ("quick", 0.2, 500)
    assert "noise" in capsys.readouterr().out


@pytest.mark.parametrize("output", [".", ROOT, "build/.."])
@pytest.mark.parametrize("arguments", [{"profile": "quick"}, {"profile": "paper", "seed": 1}, {"seed": 1}])
def test_committed_results_are_safe_from_small_or_changed_runs(output, arguments):
    with pytest.raises(ValueError, match="overwrite"):
        Study("herin_scaling", output=output, **arguments)


def test_stored_trials_are_exactly_those_computed(root, capsys):
    with pytest.raises(FileNotFoundError, match="profile"):
        thirds(Study("herin_scaling"))
    computed = thirds(Study("herin_scaling", profile="paper", output="."))
    assert list(computed["third"]) == [seed / 3 for seed in range(10)]
    pd.testing.assert_frame_equal(thirds(Study("herin_scaling")), computed)
    assert capsys.readouterr().out == ""
    Study("herin_scaling", backend="highs")
    assert 'not affected by backend = "highs"' in capsys.readouterr().out


def test_stored_trials_show_their_own_settings_when_the_file_has_changed(root, capsys, monkeypatch):
    thirds(Study("herin_scaling", profile="paper", output="."))
    edited = root / "experiments.toml"
    edited.write_text(settings.FILE.read_text("utf-8").replace("noise = 0.01", "noise = 0.3"), "utf-8")
    monkeypatch.setattr(settings, "FILE", edited)
    assert Study("herin_scaling").settings.noise == 0.01
    assert "noise in experiments.toml" in capsys.readouterr().out


@pytest.mark.parametrize("other", [{"noise": 0.5}, {"methods": ("l1", "search")}, {"method": "search"}])
def test_the_stored_profile_refuses_what_it_does_not_hold(root, other):
    thirds(Study("herin_scaling", profile="paper", output="."))
    with pytest.raises(ValueError, match=r"none with (noise = 0.5|method = search)\. Set profile"):
        thirds(Study("herin_scaling"), **other)


def test_stored_trials_say_that_they_ignore_a_patch_or_an_edit(root, monkeypatch, capsys):
    thirds(Study("herin_scaling", profile="paper", output="."))
    thirds(Study("herin_scaling"))
    assert "out of date" not in capsys.readouterr().out
    with monkeypatch.context() as edit:
        edit.setattr(live, "fingerprint", lambda module: "edited, and committed")
        thirds(Study("herin_scaling"))
    monkeypatch.setattr(herin, "algorithm_1", print)
    thirds(Study("herin_scaling"))
    assert capsys.readouterr().out.count("herin_scaling are out of date") == 2
    with pytest.raises(ValueError, match="must not overwrite"):
        thirds(Study("herin_scaling", profile="paper", output="."))


def test_a_changed_setting_is_shown_beside_the_unchanged_one_on_the_same_seeds(root):
    measures = {"Error": ("error", 100)}
    assert beside_unchanged(Study("herin_scaling", seed=5, sizes=[4]), thirds, measures) is None
    shown = beside_unchanged(Study("herin_scaling", noise=0.05, seed=5), thirds, measures).data
    assert "| noise = 0.01 | noise = 0.05 |" in shown
    assert "| Error | l1 | 951 | 955 | 4 [4, 4] | higher |" in shown  # the seeds are 5 to 14


def test_a_change_to_what_a_table_averages_over_is_shown_too(root):
    def run(study):
        cells = grid(last_weight=study.settings.last_weights, missing=[0, 90], seed=study.seeds)
        return pd.DataFrame(cells).eval("error = last_weight + missing").assign(method="m")

    study = Study("beliakov_missing", last_weights=[0.0])
    shown = beside_unchanged(study, run, {"Error": ("error", 1)}, on=["last_weight", "missing"]).data
    assert "| Error | m | 45.5 | 45 | −0.45 [−0.45, −0.45] | lower |" in shown


def write_everything(backend="open"):
    study = Study("herin_scaling", profile="paper", output=".", backend=backend)
    tidy = pd.DataFrame({"row": [4], "method": "l1", "published": 1.0, "reproduced": 2.0, "sd": 0.1})
    thirds(study)
    study.save_table("herin_table", tidy, title="A table.", row_label="n")
    study.save_figure("herin_figure", Figure(figsize=(1, 1)))
    study.save_table("extended_table", tidy, title="A table.", row_label="n")
    study.save_figure("herin_sensitivity", Figure(figsize=(1, 1)))


def test_a_second_run_touches_no_file(root):
    write_everything()
    files = [path for path in root.rglob("*") if path.is_file()]
    assert len(files) == 10  # the last two have no .tex or .pdf
    for path in files:
        os.utime(path, (0, 0))
    write_everything()
    assert [path for path in files if path.stat().st_mtime] == []


def test_the_audit_finds_each_kind_of_file_from_another_backend(root):
    write_everything()
    assert list(audit.faults(root)) == ["notebooks holds nothing to check"]
    write_everything("auto")
    assert [fault.split()[0] for fault in audit.faults(root) if "auto" in fault] == [
        "data/results/herin_scaling.csv",
        "figures/beyond/extended_table.csv",
        "figures/herin_figure.pdf",
        "figures/herin_figure.png",
        "figures/herin_table.csv",
        "figures/sensitivity/herin_sensitivity.png",
    ]


def test_the_audit_fails_where_there_is_nothing_to_check(tmp_path):
    assert [fault.split()[0] for fault in audit.faults(tmp_path)] == ["data/results", "figures", "notebooks"]


@pytest.mark.parametrize(
    ("source", "count", "text", "faults"),
    [
        ('backend = "open"', 1, "Backend `open`.", 0),
        ('backend = "auto"', 1, "", 1),
        ('backend = "open"', 1, "Backend `gurobi`.", 1),
        ('backend = "open"', None, "", 1),
    ],
)
def test_the_audit_reads_notebooks(tmp_path, source, count, text, faults):
    outputs = [{"output_type": "stream", "name": "stdout", "text": text}]
    cell = {"cell_type": "code", "id": "a", "source": source, "execution_count": count, "outputs": outputs}
    cells = [cell | {"metadata": {"tags": ["parameters"]}}]
    (tmp_path / "notebooks/two/deep").mkdir(parents=True)
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    (tmp_path / "notebooks/two/deep/index.ipynb").write_text(json.dumps(notebook))
    assert sum(fault.startswith("notebooks") for fault in audit.faults(tmp_path)) == faults


def test_a_real_run_says_what_produced_it_but_not_where(tmp_path):

    task = {
        "method": "l2",
        "n": 3,
        "pairs": 20,
        "test_pairs": 20,
        "masses": 2,
        "noise": 0,
        "zero": 0,
        "seed": 0,
    }
    records = run_trials(fit, [task], backend="open", jobs=1, folder=tmp_path / "cache")
    results.save(tmp_path, "tiny", records, {"backend": "open"})
    about = results.describe(tmp_path, "tiny")
    assert "highspy" in about["versions"]
    assert platform.system() in about["machine"]
    assert str(ROOT) not in json.dumps(about)
    assert results.load(tmp_path, "tiny").loc[0, ["terms", "true_error"]].tolist() == [7, 0]


def test_a_misspelt_parameter_is_caught_inside_a_notebook():
    known, defaults = ["backend", "noise"], "backend = 'open'\nnoise = None\nshown = 3"
    check_cells([defaults], known)
    check_cells([defaults, "# Parameters\nshown = 4\n"], known)
    with pytest.raises(ValueError, match="Did you mean 'noise'"):
        check_cells([defaults + "\nnosie = 0.1"], known)
    with pytest.raises(ValueError, match="'colour'"):
        check_cells([defaults, "# Parameters\ncolour = 4\n"], known)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_every_notebook_checks_its_parameters_in_the_next_cell(path):
    parameters, following, *_ = (c.source for c in nbformat.read(path, 4).cells if c.cell_type == "code")
    assert "Study(" in following or "reject_misspelt(" in following
    with pytest.raises(ValueError, match="Did you mean 'backend'"):
        check_cells([parameters + "\nbakend = 'highs'"], ["backend"])


@pytest.mark.parametrize(
    ("experiment", "changes", "notice"),
    [
        ("herin_scaling", {"sizes": [4], "seed": 7}, None),
        ("herin_literal", {"seconds": 3600}, None),
        ("herin_scaling", {"pairs": 50}, "pairs = 50, not 500"),
        ("herin_scaling", {"signed": False}, "signed = False, not True"),
        ("beliakov_missing", {"missing_percents": [0]}, "missing\\_percents"),
    ],
)
def test_a_changed_setting_is_named_beside_the_published_values(root, experiment, changes, notice):
    study = Study(experiment, profile="paper", **changes)
    tidy = pd.DataFrame({"row": [4], "method": "l1", "published": 1.0, "reproduced": 2.0, "sd": 0.1})
    shown = study.save_table("herin_table3", tidy, title="A table.", row_label="n").data
    saved = {path.suffix: path.read_text("utf-8") for path in study.output.glob("figures/herin_table3.*")}
    texts = [shown, study._repr_markdown_(), *saved.values()]
    assert ["no longer comparable" in text for text in texts] == [notice is not None] * 5
    assert notice is None or notice in saved[".tex"]
