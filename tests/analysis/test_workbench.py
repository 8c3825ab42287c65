import importlib
import sys
import threading
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from aggfit import ChoquetRanker, StableMeanRegressor
from aggfit.papers import beliakov, herin
from analysis import ROOT, workbench
from analysis.harness import provenance, results
from analysis.herin.data import simulate

SMALL = {"sizes": [4], "simulations": 2, "jobs": 1}
FEW_GAPS = {"last_weights": [0.5], "missing_percents": [0, 50], "simulations": 2, "jobs": 1}


@pytest.fixture(autouse=True)
def computed(monkeypatch):
    """The paper's tasks that weren't taken from the stored results, in a checkout with no edits."""
    tasks, rows_of = [], results.rows_of

    def spy(records, backend):
        tasks.extend(record["task"] for record in records if "warnings" not in record["rows"][0])
        return rows_of(records, backend)

    monkeypatch.setattr(results, "rows_of", spy)
    monkeypatch.setattr(provenance, "edited_files", set)
    return tasks


def mean(better, worse):
    return lambda X: X.mean(axis=1)


def column(result, method, value="error"):
    return result.trials.loc[result.trials["method"] == method, value].to_numpy()


def test_a_method_meets_the_data_and_the_folds_of_the_stored_trials(computed):
    def l2(better, worse, C):
        return herin.model(herin.l2(herin.matrix(better, worse), C, "open"))

    stored = results.load(ROOT, "herin_scaling").query("n == 4 and seed < 2 and method == 'l2'")
    data = simulate(n=4, pairs=500, test_pairs=1, masses=10, noise=0.01, signed=True, seed=1)
    Cs = ChoquetRanker("l2", backend="open", random_state=1).fit_pairs(*data.train).cv_errors_.index
    methods = {"estimator": ChoquetRanker("l2", backend="open"), "plain": workbench.tuned(l2, Cs)}
    result = workbench.herin(methods, **SMALL)
    assert computed == []
    for value in ["error", "terms", "C", "true_error"]:
        assert column(result, "estimator", value) == pytest.approx(stored[value].to_numpy())
        assert column(result, "plain", value)[1] == pytest.approx(stored[value].iloc[1])


def test_the_papers_own_rule_for_gaps_gets_the_stored_errors(computed):
    def stable(X, y):
        w = beliakov.stable_weights(X, y, "open")
        return lambda rows: beliakov.mean(rows, w)

    result = workbench.beliakov({"again": stable, "estimator": StableMeanRegressor()}, **FEW_GAPS)
    assert computed == []
    assert column(result, "again") == pytest.approx(column(result, "method_3"), abs=1e-6)
    assert column(result, "estimator") == pytest.approx(column(result, "method_3"), abs=0.01)


def test_only_the_trials_that_are_not_stored_are_computed(computed):
    result = workbench.herin({"mine": mean}, **SMALL | {"sizes": [4, 5], "simulations": 1, "seed": 20})
    assert [(task["n"], task["seed"]) for task in computed] == [(5, 20)]
    assert len(result.trials) == 2 * 4
    computed.clear()
    result = workbench.beliakov({"mine": StableMeanRegressor()}, **FEW_GAPS, gaps="inapplicable", noise=0)
    assert len(computed) == 4
    assert "paper |" not in result.table().data
    assert "noise = 0.0, gaps = inapplicable" in result.table().data


def test_a_patched_library_gives_new_rows_for_the_papers_methods(monkeypatch):
    monkeypatch.setattr(herin, "algorithm_1", herin.l2)
    result = workbench.herin({"mine": mean}, **SMALL | {"jobs": 2})
    assert column(result, "reweighted_l2", "terms").tolist() == [15, 15]
    assert "your change to algorithm" in repr(result)


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_edit_to_a_cell_or_a_variable_or_a_file_gives_new_rows(jobs, tmp_path, monkeypatch, capsys):
    def errors(learn):
        return column(workbench.herin({"mine": learn}, **SMALL | {"jobs": jobs}), "mine")

    usual = errors(mean)
    cell = {"__name__": "__main__", "sign": 1}
    exec("def learn(better, worse): return lambda X: sign * X.mean(axis=1)", cell)
    assert errors(cell["learn"]) == pytest.approx(usual)
    cell["sign"] = -1
    assert errors(cell["learn"]) == pytest.approx(1 - usual)
    exec("def learn(better, worse): return lambda X: 0 * X[:, 0]", cell)
    assert errors(cell["learn"]).tolist() == [1, 1]

    (tmp_path / "mine.py").write_text("sign = 1\ndef learn(a, b): return lambda X: sign * X.mean(axis=1)")
    monkeypatch.syspath_prepend(tmp_path)
    mine = importlib.import_module("mine")
    assert errors(mine.learn) == pytest.approx(usual)
    mine.sign = -1
    assert errors(mine.learn) == pytest.approx(1 - usual)
    del sys.modules["mine"]
    assert "one core" not in capsys.readouterr().out


def test_a_method_that_cannot_be_copied_runs_here(capsys):
    lock = threading.Lock()
    result = workbench.herin({"mine": lambda a, b: lock and mean(a, b)}, **SMALL | {"jobs": 2})
    assert len(column(result, "mine")) == 2
    assert "on one core" in capsys.readouterr().out


def test_one_method_cannot_spoil_the_data_of_the_next():
    def vandal(better, worse):
        better[:] = 0
        return lambda X: np.multiply(X, 0, out=X)[:, 0]

    def direction(better, worse):
        return lambda X: X @ (better - worse).mean(axis=0)

    result = workbench.herin({"first": direction, "vandal": vandal, "last": direction}, **SMALL)
    assert column(result, "first").tolist() == column(result, "last").tolist()


@pytest.mark.parametrize(
    ("learn", "message"),
    [
        (lambda better, worse: 1 / 0, "ZeroDivisionError"),
        (lambda better, worse: np.ones(15), "must return a function"),
        (lambda better, worse: lambda X: X[:, :1], r"shape \(1000, 1\)"),
        (lambda better, worse: lambda X: np.nan * X[:, 0], "NaN"),
        (lambda better, worse, C: 0, "workbench.tuned"),
        (StableMeanRegressor(), "fit_pairs"),
        (workbench.tuned(lambda better, worse, C: None, [1, 2]), "must return a function"),
    ],
)
def test_a_failing_method_is_named_with_its_trial(learn, message):
    with pytest.raises(RuntimeError, match=f"'bad' failed in the trial with n = 4, seed = 0.*{message}"):
        workbench.herin({"good": mean, "bad": learn}, **SMALL)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: workbench.herin(mean), "must be a dict"),
        (lambda: workbench.herin({"l1": mean}), "kept for the paper's"),
        (lambda: workbench.herin({1.5: mean}), "some text"),
        (lambda: workbench.herin({"mine": mean}, size=[4]), "Did you mean 'sizes'"),
        (lambda: workbench.beliakov({"mine": mean}, gaps="unrecorder", jobs=1), "Did you mean 'unrecorded'"),
        (lambda: workbench.tuned(mean, 10), "must list"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_tuning_finds_the_best_value_and_warns_at_the_end_of_its_list():
    def tilted(better, worse, C):
        return lambda X: X[:, 0] + C * X[:, 1]

    first, second = np.random.default_rng(0).random((2, 200, 2))
    keep = ((first - second) @ [1, 2] > 0)[:, None]
    pairs = np.where(keep, first, second), np.where(keep, second, first)
    with warnings.catch_warnings(action="error"):
        assert workbench.tuned(tilted, [0, 2, 9])(*pairs)(np.eye(2)).tolist() == [1, 2]
    with pytest.warns(UserWarning, match="at the end"):
        workbench.tuned(tilted, [0, 0.1, 1])(*pairs)


def test_what_is_shown_and_saved(tmp_path):
    def noisy(better, worse):
        warnings.warn("Look <out>", stacklevel=1)
        return mean(better, worse)

    name = "=|m|_1 & <b>$5 or $6"
    result = workbench.herin({name: noisy}, **SMALL | {"simulations": 10})
    excess = 100 * (column(result, name) - column(result, "l1"))
    (line,) = result.differences(against="l1").to_dict("records")
    assert (line["low"], line["high"]) == pytest.approx(stats.ttest_1samp(excess, 0).confidence_interval())
    assert line["verdict"] == "higher"

    shown = result._repr_markdown_()
    assert "| 4 | 1.95 ± 0.60 |" in shown  # the paper's
    assert "warned in 10 of 10 trials: Look" in shown
    assert "<b>" not in shown and "<out>" not in shown
    files = {path.name.removeprefix("workbench_herin_"): path for path in result.save(tmp_path / "new")}
    for file in ("table3.tex", "differences.tex"):
        assert r"\& " in files[file].read_text("utf-8")
        assert "thetable" not in files[file].read_text("utf-8")
    table = pd.read_csv(files["table3.csv"], index_col="method")
    assert table.loc[f"'{name}", "mean"] == pytest.approx(100 * column(result, name).mean())
