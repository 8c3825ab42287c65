from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aggfit import ChoquetModel
from analysis.benchmarks import __main__ as bench
from analysis.benchmarks import cases, environments, peers, store, workloads
from analysis.benchmarks.cases import CASES, Benchmark
from analysis.benchmarks.checks import largest_violation
from analysis.benchmarks.report import against_peers, with_ratios


@given(st.integers(0, 2**32), st.integers(1, 5), st.integers(1, 5))
def test_the_largest_violation_is_that_of_the_definition(seed, n, order):
    rng = np.random.default_rng(seed)
    coalitions = [A for size in range(1, n + 1) for A in combinations(range(n), size)]
    masses = {A: rng.normal(0.5, 0.6) for A in coalitions if len(A) <= order}

    def v(A):
        return sum(mass for B, mass in masses.items() if set(B) <= A)

    expected = max(0, *(v(set(A) - {i}) - v(set(A)) for A in coalitions for i in A))
    assert largest_violation(ChoquetModel(masses, range(n))) == pytest.approx(expected)


def test_a_time_is_set_against_another_case_of_the_same_run():
    assert {case.against for case in CASES.values()} <= {"", *CASES}
    rows = [
        {"case": "p5000", "seconds": 3, "run": "a"},
        {"case": "p50000", "seconds": 9, "run": "b"},
        {"case": "n12", "seconds": 2, "run": "a"},
        {"case": "n12_paper", "stopped": "> 300 s", "run": "a"},
    ]
    table = with_ratios(store.table(rows)).set_index("case")
    assert table["ratio"].dropna().to_dict() == {"p5000": 1.5}
    assert table.loc["n12_paper", "note"] == "> 300 s"


def test_peers_are_met_at_the_largest_size_that_they_finished():
    rows = [
        {"case": "pyfmtools", "n": 4, "seconds": 1, "error": 0.5},
        {"case": "pyfmtools", "n": 5, "seconds": 50, "error": 0.2},
        {"case": "pyfmtools", "n": 6, "stopped": "> 60 s"},
        {"case": "regressor_cv", "n": 5, "seconds": 1, "error": 0.1},
        {"case": "regressor_fixed", "n": 5, "seconds": 0.25, "error": 0.1},
        {"case": "regressor_fixed", "n": 6, "seconds": 9, "error": 0.1},
        {"case": "regressor_search", "n": 5, "seconds": 0.1, "error": 0.3, "run": "later"},
    ]
    duels = against_peers(store.table(rows))
    assert duels["speed_up"].tolist() == pytest.approx([50, 200, np.nan], nan_ok=True)
    assert duels[["error", "error_of_peer"]].to_numpy().tolist() == [[0.1, 0.2], [0.1, 0.2], [0.3, 0.2]]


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
    learner = peers.Contender("future", workloads.regression, package=environments.Package("x", (4, 0)))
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
    assert workloads.paper(n=4, pairs=100, C=10)["error"] < 0.15
    assert workloads.first_search(rows=60, n=3)["fault"] == ""
    data, truth = workloads.scores(4, 100)
    assert np.abs(workloads.regression(**data, C=10.0)["predictions"] - truth).mean() < 0.01
    with pytest.warns(UserWarning, match="Nothing was learned"):
        assert workloads.ranking(n=4, pairs=50, C=1e-9)["fault"] == "learned nothing"


def test_a_chosen_case_is_merged_into_the_stored_table(tmp_path, monkeypatch):
    origin = {"run": "earlier", "commit": "0012345678"}
    store.replace(tmp_path, "n12", [{"seconds": 1000} | origin])
    store.replace(tmp_path, "p5000", [{"stopped": "> 1 s"} | origin])
    monkeypatch.setitem(
        CASES, "p5000", Benchmark(workloads.ranking, {"n": 4, "pairs": 200, "C": 100, "monotone": True})
    )
    bench.main(["p5000", "--output", str(tmp_path)])

    kept, new = store.load(tmp_path).to_dict("records")
    assert (kept["seconds"], kept["commit"], new["stopped"]) == (1000, "0012345678", "")
    assert new["error"] < 0.15 and new["fault"] == ""
    assert pd.read_csv(tmp_path / "figures/benchmarks/benchmark_cases.csv")["case"].tolist() == [
        "n12",
        "p5000",
    ]


def test_a_misspelt_case_is_refused(capsys):
    with pytest.raises(SystemExit):
        bench.main(["n200"])
    assert "no case is called 'n200'" in capsys.readouterr().err
