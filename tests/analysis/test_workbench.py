import importlib
import linecache
import sys
import threading
import warnings

import nbformat
import numba
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from scipy import stats

from aggfit import ChoquetModel, ChoquetRanker, StableMeanRegressor
from aggfit.papers import beliakov, herin
from analysis import ROOT, workbench
from analysis.harness import live, results
from analysis.harness.kernel import AsyncOwnKernel
from analysis.herin import data as herin_data
from analysis.herin.data import simulate
from analysis.study import Study
from analysis.workbench import engine
from analysis.workbench.shipping import identity

SMALL = {"sizes": [4], "simulations": 2, "jobs": 1}
FEW_GAPS = {"last_weights": [0.5], "missing_percents": [0, 50], "simulations": 2, "jobs": 1}


@pytest.fixture(autouse=True)
def computed(monkeypatch):
    """The tasks of `against` that weren't taken from the stored results, if those are of today's code."""
    tasks, run = [], engine._run

    def spy(experiment, asked, *arguments):
        tasks.extend(task for task in asked if task["method"] in experiment.against)
        return run(experiment, asked, *arguments)

    monkeypatch.setattr(engine, "_run", spy)
    monkeypatch.setattr(live, "fingerprint", lambda module: Anything())
    return tasks


class Anything:
    __hash__ = None

    def __eq__(self, other):
        return True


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
    result = workbench.herin({"mine": mean}, **SMALL | {"sizes": [4, 5], "simulations": 1, "seed": 2})
    assert [(task["n"], task["seed"]) for task in computed] == [(5, 2)] * 3
    assert len(result.trials) == 2 * 4
    computed.clear()
    result = workbench.beliakov({"mine": StableMeanRegressor()}, **FEW_GAPS, gaps="inapplicable", noise=0)
    assert len(computed) == 4 * 3
    assert "paper |" not in result.table().data


def test_a_patched_library_gives_new_rows_for_the_papers_methods(monkeypatch):
    monkeypatch.setattr(herin, "algorithm_1", herin.l2)
    result = workbench.herin({"mine": mean}, **SMALL | {"jobs": 2})
    assert column(result, "reweighted_l2", "terms").tolist() == [15, 15]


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
    with pytest.raises(
        workbench.WorkbenchError, match=f"'bad' failed in the trial with n = 4, seed = 0.*{message}"
    ):
        workbench.herin({"good": mean, "bad": learn}, **SMALL)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: workbench.herin(mean), "must be a dict"),
        (lambda: workbench.herin({"l1": mean}), "is taken"),
        (lambda: workbench.herin({1.5: mean}), "some text"),
        (lambda: workbench.herin({"mine": mean}, size=[4]), "Did you mean 'sizes'"),
        (lambda: workbench.beliakov({"mine": mean}, gaps="unrecorder", jobs=1), "Did you mean 'unrecorded'"),
        (lambda: workbench.tuned(mean, 10), "must list"),
        (lambda: workbench.herin({"mine": mean}, against=["serch"]), "Did you mean 'search'"),
        (lambda: workbench.herin({"mine": mean}, truth="owa", masses=5), "masses has no effect"),
        (lambda: workbench.herin({"mine": mean}, **SMALL | {"sizes": 3}), "masses must be from 1 to 7"),
        (lambda: workbench.herin({"mine": mean}, truth=lambda n, rng: 1, **SMALL), "one score for each row"),
        (
            lambda: workbench.herin({"mine": mean}, rows=lambda k, n, rng: np.ones(k), **SMALL),
            "of that shape",
        ),
        (lambda: workbench.beliakov({"mine": mean}, gappy_columns=5, jobs=1), "from 1 to 4"),
        (lambda: workbench.real({"mine": mean}, tables=["diabetis"]), "Did you mean 'diabetes'"),
        (lambda: workbench.real({"mine": mean}, tables="diabetes", train_rows=900, jobs=1), "too few of 442"),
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
    *_, line = result.differences(against="l1").to_dict("records")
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


def test_stored_rows_of_other_code_are_computed_again(computed, monkeypatch):
    monkeypatch.setattr(live, "fingerprint", lambda module: "edited, and committed")
    workbench.herin({"mine": mean}, against=["l2"], **SMALL)
    assert len(computed) == 2


def test_patched_data_reach_every_method(monkeypatch):
    usual = workbench.herin({}, against=["l2"], **SMALL).trials
    monkeypatch.setattr(herin_data, "simulate", lambda **data: simulate(**data | {"noise": 0.3}))
    result = workbench.herin({"again": ChoquetRanker("l2", backend="open")}, against=["l2"], **SMALL)
    assert result.differences()["difference"].tolist() == pytest.approx([0])
    assert set(result.trials["data"]).isdisjoint(usual["data"])


def cell(source, name="<cell>"):
    """The names that this code defines, as IPython would hold them."""
    name = f"{name}{hash(source)}"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    names = {"__name__": "__main__"}
    exec(compile(source, name, "exec"), names)
    return names


HELPED = """import functools
@functools.cache
def sign(): return {}
def cached(better, worse): return lambda X: sign() * X.mean(axis=1)
def importing(better, worse):
    import helper
    return lambda X: helper.sign() * X.mean(axis=1)
"""


@pytest.mark.parametrize("jobs", [1, 2])
def test_no_helper_runs_its_old_code(jobs, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    errors, hashes = [], []
    for sign in ("+1", "-1"):
        (tmp_path / "helper.py").write_text(HELPED.format(sign))
        names = cell(HELPED.format(sign))
        methods = {name: names[name] for name in ("cached", "importing")}
        errors.append(workbench.herin(methods, against=[], **SMALL | {"jobs": jobs}).trials["error"])
        hashes += map(identity, methods.values())
    assert (errors[0] + errors[1]).tolist() == pytest.approx([1] * 4)
    assert len(set(hashes)) == 4


def test_global_randomness_is_the_same_in_every_run_and_is_put_back():
    def guess(better, worse):
        w = np.random.rand(4)  # noqa: NPY002
        return lambda X: X @ w

    before = np.random.get_state()[1].copy()  # noqa: NPY002
    one, two = (workbench.herin({"guess": guess}, against=[], **SMALL | {"jobs": jobs}) for jobs in (1, 2))
    assert column(one, "guess").tolist() == column(two, "guess").tolist()
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


def test_a_run_that_compiled_is_not_the_one_that_is_timed():
    lead = numba.njit(lambda a, b: (a - b).sum(axis=0))

    def learn(better, worse):
        warnings.warn(f"Compiled before: {bool(lead.signatures)}", stacklevel=1)
        w = lead(better, worse)
        return lambda X: X @ w

    (said,) = column(
        workbench.herin({"fast": learn}, against=[], **SMALL | {"simulations": 1}), "fast", "warnings"
    )
    assert said == "Compiled before: False\nCompiled before: True"


def test_in_a_kernel_an_error_is_short_and_shows_the_readers_line():
    calls = [f'workbench.herin({{"mine": learn}}, sizes=4, simulations=2, jobs={jobs})' for jobs in (1, 2)]
    method = "def learn(better, worse):\n    return better @ wieghts"
    first = f"from analysis import workbench\n{method}\nbackend, job, size = 'open', 1, 4"
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, [first, *calls])))
    NotebookClient(
        notebook, allow_errors=True, kernel_name="python3", kernel_manager_class=AsyncOwnKernel
    ).execute()
    for failed in notebook.cells[1:]:
        lines = "\n".join(failed.outputs[-1].traceback).splitlines()
        assert len(lines) == 2 and "NameError" in lines[0]
        assert lines[1].strip() == "In learn, line 3: return better @ wieghts"


def test_lists_truths_and_measures_with_known_answers():
    def truth(n, rng):
        return ChoquetModel({(0,): 0.5, (1, 2): 0.5}, range(n))

    class Plain:
        def fit_pairs(self, better, worse):
            self.model_ = ChoquetModel({(0,): 0.8, (1, 2): 0.5, (1,): -0.2, (3,): -0.1}, range(4))

    measures = {"pairs seen": lambda model, simulation: len(simulation.train[0])}
    result = workbench.herin(
        {"plain": Plain()}, against=[], truth=truth, pairs=[20, 30], measures=measures, **SMALL
    )
    assert result.summary("pairs seen", by="pairs")["mean"].tolist() == [20, 30]
    assert result.trials[["precision", "recall", "terms"]].mean().tolist() == [0.5, 1, 4]
    assert column(result, "plain", "degree")[0] == 1 - (4 + 8) / 32  # 1 lowers it without 2, and 3 always
    assert "| 30 | 100.00 ± 0.00 |" in str(result.table("recall", by="pairs"))


def test_published_values_stand_only_beside_the_papers_settings():
    summary = workbench.herin({}, against=["l2"], pairs=[50, 500], **SMALL).summary(3)
    assert summary["published"].notna().tolist() == [False, True]
    some = workbench.beliakov({}, missing_percents=[20], simulations=1, jobs=1)
    assert some.summary(2)["published"].notna().all() and some.summary(3)["published"].isna().all()


def test_several_gappy_columns_of_a_geometric_mean_are_learned_exactly():
    def level(X, y, C):
        return lambda rows: np.full(len(rows), C)

    exact = {
        "gaps": "inapplicable",
        "noise": 0,
        "train_rows": 60,
        "gappy_columns": 3,
        "generator": "geometric",
    }
    result = workbench.beliakov({"level": workbench.tuned(level, [5, 0.4, -5])}, **FEW_GAPS | exact)
    assert column(result, "method_3").max() < 1e-4 < column(result, "method_1").min()
    assert set(column(result, "level", "C")) == {0.4}


def test_a_real_table_is_split_by_groups_and_scaled_for_a_function():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"price": 1000 * rng.random(90), "stars": rng.random(90), "who": np.arange(90) // 3})

    def shared(model, split):
        return len({*split.train[0]["who"]} & {*split.test[0]["who"]})

    methods = {"sum": lambda better, worse: lambda rows: rows[:, :2].sum(axis=1)}
    tables = {"own": (X, X["stars"] - X["price"] / 1000, X["who"])}
    result = workbench.real(methods, tables=tables, splits=2, measures={"shared": shared}, jobs=1)
    assert column(result, "linear").tolist() == [0, 0] and column(result, "sum").max() < 0.05
    assert (result.trials["shared"] == 0).all()


def test_a_legend_of_long_names_stays_inside_the_figure():
    methods = {f"a rather long name for method number {k}": mean for k in range(6)}
    figure = workbench.herin(methods, against=[], **SMALL).plot()
    figure.draw_without_rendering()
    box = figure.legends[0].get_window_extent()
    assert box.x0 >= 0 and box.x1 <= figure.bbox.x1


def test_an_experiment_is_stored_and_never_meets_an_edit(tmp_path, monkeypatch, capsys):
    source = "scale = {}\ndef learn(better, worse):  # {}\n    return lambda X: scale * X[:, 0]\n"

    def run(profile, scale, comment=""):
        study = Study(profile=profile, output=tmp_path / profile, jobs=1)
        methods = {"mine": cell(source.format(scale, comment))["learn"]}
        return workbench.herin(methods, against=[], sizes=4, simulations=4, study=study, name="mine").trials

    first = run("paper", 1)
    assert run("paper", 1, "only a comment")["seconds"].equals(first["seconds"])  # from the cache
    monkeypatch.setattr(engine, "ROOT", tmp_path / "paper")
    monkeypatch.setattr("analysis.study.ROOT", tmp_path / "paper")
    assert run("stored", 1)["seconds"].equals(first["seconds"])
    assert (run("stored", -1)["error"] + first["error"][:3]).tolist() == pytest.approx([1] * 3)
    assert "No stored trials of mine are of this page" in capsys.readouterr().out


def test_a_papers_own_trials_join_a_result():
    theirs = results.load(ROOT, "herin_scaling").query("n == 4 and seed < 2")
    result = workbench.herin({"mine": mean}, against=[], **SMALL).beside(theirs)
    assert result.differences()[["against", "trials"]].to_numpy().tolist() == [
        ["l1", 2],
        ["l2", 2],
        ["reweighted_l2", 2],
    ]


def test_a_rerun_replaces_its_files_and_another_experiment_does_not(tmp_path):
    def saved(rows):
        measured = workbench.beliakov(
            {"mine": StableMeanRegressor()}, against=[], **FEW_GAPS, train_rows=rows
        )
        return measured.save(tmp_path)[0].name

    assert [saved(10), saved(20), saved(10)] == [f"workbench_beliakov_{k}trials.csv" for k in ("", "2_", "")]
