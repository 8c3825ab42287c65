import subprocess
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aggfit import ChoquetModel
from analysis.benchmarks import __main__ as bench
from analysis.benchmarks import cases, clones, environments, peers, store, workloads
from analysis.benchmarks.cases import CASES, Case
from analysis.benchmarks.checks import largest_violation
from analysis.benchmarks.targets import TARGETS, against_peers, judge


def verdict(case, *rows):
    table = judge(store.table(rows))
    return table.loc[[target.case for target in TARGETS].index(case)]


def test_every_target_has_its_cases_and_every_case_a_target():
    used = {name for target in TARGETS for name in (target.case, target.baseline) if name}
    with_peers = {name for name in used if ", n = " in name}
    assert used - with_peers == {*CASES, *clones.IN_A_CLONE}
    fits = [{"case": name, "n": n, "seconds": 1} for name in peers.PEERS | peers.OURS for n in peers.SIZES]
    assert (judge(store.table(fits))["verdict"] == "met").sum() == sum(t.case in with_peers for t in TARGETS)


@given(st.integers(0, 2**32), st.integers(1, 5), st.integers(1, 5))
def test_the_largest_violation_is_that_of_the_definition(seed, n, order):
    rng = np.random.default_rng(seed)
    coalitions = [A for size in range(1, n + 1) for A in combinations(range(n), size)]
    masses = {A: rng.normal(0.5, 0.6) for A in coalitions if len(A) <= order}

    def v(A):
        return sum(mass for B, mass in masses.items() if set(B) <= A)

    expected = max(0, *(v(set(A) - {i}) - v(set(A)) for A in coalitions for i in A))
    assert largest_violation(ChoquetModel(masses, range(n))) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("fit", "baseline", "measured", "expected"),
    [
        ({"seconds": 1, "violation": 1e-9}, {"seconds": 25}, 0.04, "met"),
        ({"seconds": 1}, {"seconds": 10}, 0.1, "missed"),
        ({"seconds": 1, "violation": 1e-4}, {"seconds": 25}, 0.04, "missed"),
        ({"seconds": 1, "fault": "learned nothing"}, {"seconds": 25}, 0.04, "missed"),
        ({"stopped": "> 300 s"}, {"seconds": 25}, np.nan, "missed"),
        ({"seconds": 1}, {"stopped": "> 100 s"}, 0.01, "met"),
        ({"seconds": 10}, {"stopped": "> 100 s"}, 0.1, "unknown"),
        ({"seconds": 1}, {"stopped": "> 12 GB"}, np.nan, "not run"),
        ({"seconds": 1}, {"case": "another"}, np.nan, "not run"),
    ],
)
def test_a_ratio_is_judged(fit, baseline, measured, expected):
    row = verdict("monotone_n10", {"case": "monotone_n10"} | fit, {"case": "monotone_n10_literal"} | baseline)
    assert (row["measured"], row["verdict"]) == (pytest.approx(measured, nan_ok=True), expected)


def test_the_slowest_table_is_judged_apart_from_the_median():
    rows = [
        {"case": "table12_ranker", "seconds": 3, "slowest": 8},
        {"case": "table12_boosting", "seconds": 0.5},
    ]
    judged = judge(store.table(rows)).dropna(subset="measured")
    assert judged[["measured", "verdict"]].to_numpy().tolist() == [[6, "met"], [16, "missed"]]


def test_a_ratio_across_runs_says_so():
    rows = [{"case": "p5000", "seconds": 2, "run": "a"}, {"case": "p500", "seconds": 1, "run": "b"}]
    assert verdict("p5000", *rows)["note"] == "baseline from another run"


def test_peers_are_met_at_their_largest_size_and_only_with_no_more_error():
    rows = [
        {"case": "pyfmtools", "n": 4, "seconds": 1, "error": 0.5},
        {"case": "pyfmtools", "n": 5, "seconds": 50, "error": 0.2},
        {"case": "pyfmtools", "n": 6, "stopped": "> 60 s"},
        {"case": "regressor_cv", "n": 5, "seconds": 1, "error": 0.1},
        {"case": "regressor_fixed", "n": 5, "seconds": 0.25, "error": 0.1},
        {"case": "regressor_fixed", "n": 6, "seconds": 9, "error": 0.1},
        {"case": "regressor_search", "n": 5, "seconds": 0.1, "error": 0.3},
    ]
    duels = against_peers(store.table(rows))
    assert duels["speed_up"][:3].tolist() == [50, 200, 500]
    assert duels["verdict"].tolist() == ["missed", "met", "missed", "not run", "not run"]


def test_each_size_is_judged_against_the_quickest_rival_that_finished():
    rows = [
        {"case": "pyfmtools", "n": 6, "stopped": "> 60 s"},
        {"case": "pyfmtools_maxitive", "n": 8, "seconds": 2},
        {"case": "pyfmtools_maxitive", "n": 10, "seconds": 4},
        {"case": "pyfmtools_maxitive", "n": 11, "stopped": "> 60 s"},
        {"case": "regressor_cv", "n": 8, "seconds": 10},
        {"case": "regressor_cv", "n": 10, "seconds": 8},
        {"case": "regressor_cv", "n": 11, "seconds": 30},
        {"case": "regressor_cv", "n": 12, "stopped": "> 60 s"},
        {"case": "regressor_search", "n": 8, "seconds": 1.5},
    ]
    judged = [verdict(f"regressor_cv, n = {n}", *rows) for n in range(8, 13)]
    assert [row["verdict"] for row in judged] == ["met", "not run", "met", "met", "missed"]
    assert [row["measured"] for row in judged] == pytest.approx([5, np.nan, 2, 0.5, np.nan], nan_ok=True)

    for third, expected in [
        ({"n": 8, "seconds": 1}, "missed"),
        ({"n": 8, "seconds": 3}, "met"),
        ({"stopped": "not run: no compiler"}, "not run"),
    ]:
        search = verdict("regressor_search, n = 8", *rows, {"case": "capacities_ml_fin"} | third)
        assert search["verdict"] == expected


def test_a_start_that_loads_matplotlib_is_at_fault():
    assert workloads.start_up(arguments=["-c", "import json"])["fault"] == ""
    assert workloads.start_up(arguments=["-c", "import matplotlib"])["fault"] == "loads matplotlib"


def test_only_the_first_search_starts_with_nothing_compiled(monkeypatch):
    def run(*_, variables, **caps):
        return [
            list(Path(folder).iterdir()) for name, folder in variables.items() if name == "NUMBA_CACHE_DIR"
        ]

    monkeypatch.setattr(cases, "run_capped", run)
    assert {name: found for name, case in CASES.items() if (found := case.measure())} == {
        "first_search": [[]]
    }


def test_a_peer_without_its_python_is_not_run(tmp_path, monkeypatch):
    monkeypatch.setattr(environments, "BUILD", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    learner = peers.Learner("future", workloads.regression, package=environments.Package("x", (4, 0)))
    assert list(peers.climb(learner, [4])) == [
        {"stopped": "not run: needs Python 4.0, or micromamba to fetch it"}
    ]


def test_a_climb_scores_each_fit_and_ends_at_the_first_failure(monkeypatch):
    def run(_, arguments, **caps):
        if len(arguments["X"][0]) > 4:
            return {"stopped": "> 60 s"}
        predictions = (workloads.scores(4, 9)[1] + 0.25).tolist()
        return {"stopped": "", "predictions": predictions, "capacity": [0, 0.4, 0.6, 1] * 4}

    monkeypatch.setattr(peers, "run_capped", run)
    assert list(peers.climb(peers.OURS["regressor_cv"], [4, 5, 6], rows=9)) == [
        {"n": 4, "stopped": "", "error": pytest.approx(0.25), "terms": 2},
        {"n": 5, "stopped": "> 60 s"},
    ]


def test_workloads_learn_their_data():
    assert workloads.stable_weights(rows=400, n=3, missing=0.2)["error"] < 0.05
    assert workloads.table(learner="regressor", rows=60, n=3, tables=1)["error"] < 0.1
    assert workloads.first_search(rows=60, n=3)["fault"] == ""
    data, truth = workloads.scores(4, 100)
    assert np.abs(workloads.regression(**data, C=10.0)["predictions"] - truth).mean() < 0.01
    with pytest.warns(UserWarning, match="Nothing was learned"):
        assert workloads.ranking(n=4, pairs=50, C=1e-9)["fault"] == "learned nothing"


def test_a_chosen_case_is_merged_into_the_stored_table(tmp_path, monkeypatch):
    origin = {"run": "earlier", "commit": "0012345678"}
    store.replace(tmp_path, "p500", [{"seconds": 1000} | origin])
    store.replace(tmp_path, "p5000", [{"stopped": "> 1 s"} | origin])
    monkeypatch.setitem(
        CASES, "p5000", Case(workloads.ranking, {"n": 4, "pairs": 200, "C": 100, "monotone": True})
    )
    bench.main(["p5000", "--output", str(tmp_path)])

    kept, new = store.load(tmp_path).to_dict("records")
    assert (kept["seconds"], kept["commit"], new["stopped"]) == (1000, "0012345678", "")
    assert new["error"] < 0.15 and new["violation"] < 1e-6
    verdicts = pd.read_csv(tmp_path / "figures/benchmarks/benchmark_targets.csv")["verdict"]
    assert verdicts.value_counts().to_dict() == {"not run": len(TARGETS) - 1, "met": 1}


def test_make_all_is_timed_on_the_commit_and_only_if_it_passes(tmp_path, monkeypatch):
    monkeypatch.setattr(clones, "ROOT", tmp_path)
    monkeypatch.setattr(clones, "BUILD", tmp_path / "build")
    of_this_commit = [measure for name, measure in clones.IN_A_CLONE.items() if name.startswith("make_")]
    (tmp_path / "Makefile").write_text(
        "all:\n\ttest -f committed && mkdir -p build/cache && echo $(BACKEND) >> build/cache/runs\n"
        "\t@echo scaling.ipynb in 7 s\n"
        "quick:\n\tmkdir build/cache && touch build/cache/small\n"
    )
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    subprocess.run([*git, "init"], cwd=tmp_path, check=True)
    (tmp_path / "committed").touch()
    outcomes = []
    for name in ("Makefile", "committed"):
        subprocess.run([*git, "add", name], cwd=tmp_path, check=True)
        subprocess.run([*git, "commit", "-m", name], cwd=tmp_path, check=True)
        outcomes.append([key for measure in of_this_commit for key in measure()])
    assert outcomes == [["stopped"] * 4, ["seconds"] * 4]
    assert clones.make_all_scaling() == {"seconds": 7}
    assert clones.make_all("HEAD~1") == {"stopped": "failed: exit 2"}
    (kept,) = (tmp_path / "build/fresh-clone/build/cache").iterdir()
    assert kept.read_text() == "open\nopen\n"

    subprocess.run([*git, "commit", "--allow-empty", "-m", "later"], cwd=tmp_path, check=True)
    stale = {"case": "make_all_cached"} | clones.make_all_cached()
    assert verdict("make_all_cached", stale)["verdict"] == "not run"


def test_a_misspelt_case_is_refused(capsys):
    with pytest.raises(SystemExit):
        bench.main(["n200"])
    assert "no case is called 'n200'" in capsys.readouterr().err
