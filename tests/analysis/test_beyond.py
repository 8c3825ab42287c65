import numpy as np
import pandas as pd
import pytest

from analysis.beyond import cases, models, questions, trials
from analysis.reporting.claims import FAILS, HOLDS, INCONCLUSIVE
from analysis.study import Study

DATA = {"n": 4, "pairs": 60, "test_pairs": 300, "masses": 4, "noise": 0.01, "seed": 1000, "backend": "open"}


def test_the_dense_truth_is_an_ordered_weighted_average():
    X, weights = np.random.default_rng(1).random((20, 5)), np.random.default_rng(0).dirichlet(np.ones(5))
    truth = cases.ordered_weighted_average(5, np.random.default_rng(0))
    assert truth(X) == pytest.approx(np.sort(X, axis=1)[:, ::-1] @ weights)


def test_only_the_papers_truth_has_negative_masses():
    data = DATA | {"n": 10, "masses": 10, "signed": True}
    assert cases.simulate_case("paper", **data).truth.values.min() < 0
    assert cases.simulate_case("non-negative", **data).truth.values.min() > 0


def test_cars_are_tested_on_other_cars(shared_data):
    train, test = cases.car_pairs(shared_data / "car_evaluation.csv", 200, 300, seed=1000)
    assert (len(train[0]), len(test[0])) == (200, 300)
    assert set(map(tuple, np.vstack(train))).isdisjoint(map(tuple, np.vstack(test)))


@pytest.mark.parametrize("present", [False, True])
def test_stored_cars_are_replaced_only_if_their_file_is_there(present, tmp_path, monkeypatch):
    def run_trials(trial, tasks, **options):
        origin = dict.fromkeys(["machine", "versions", "commit", "code"], "")
        return [{"task": task, "rows": [{"error": 0.1}]} | origin for task in tasks]

    monkeypatch.setattr("analysis.study.run_trials", run_trials)
    monkeypatch.setattr(cases, "ROOT", tmp_path)
    stored, file = tmp_path / "data/results/beyond_cars.csv", tmp_path / "data/external/car_evaluation.csv"
    for path in [stored, file] if present else [stored]:
        path.parent.mkdir(parents=True)
        path.write_text("earlier")
    rows = models.run(Study("beyond_models", profile="quick", output=tmp_path))
    assert ("cars" in set(rows["case"])) == present
    if present:
        assert set(pd.read_csv(stored)["file"]) == {"car_evaluation.csv"}
    else:
        assert stored.read_text() == "earlier"


def test_the_bands_account_for_every_test_pair():
    row = trials.synthetic(case="additive", method="ensemble", n_models=3, **DATA)
    bands = [k for k in range(5) if f"count_{k}" in row]
    assert sum(row[f"count_{k}"] for k in bands) == 300
    assert sum(row[f"count_{k}"] * row[f"observed_{k}"] for k in bands) == pytest.approx(
        300 * (1 - row["error"])
    )


def test_both_arms_of_the_loop_start_alike_and_get_as_many_answers():
    rows = pd.DataFrame(trials.questioning(first_answers=20, batch=25, candidates=200, n_models=2, **DATA))
    errors = rows.pivot(index="answers", columns="method", values="error")
    assert errors.index.tolist() == [20, 45, 60]
    assert errors.loc[20, "random"] == errors.loc[20, "suggested"]


@pytest.mark.parametrize(("good", "verdict"), [(True, HOLDS), (False, FAILS)])
def test_every_target_can_hold_and_can_fail(good, verdict):
    ours = {"error": 0.05, "terms": 9, "seconds": 1, "covered": 0.9, "observed_2": 0.75}
    if not good:
        ours = {"error": 0.2, "terms": 30, "seconds": 9, "covered": 0.5, "observed_2": 0.5}
    rest = {"true_error": 0.04, "count_2": 50, "stated_2": 0.75}
    theirs = {"error": 0.1, "seconds": 5}
    table = pd.DataFrame(
        {"case": case, "seed": seed, "method": method}
        | rest
        | (theirs if method == "reweighted_l2" else ours)
        for case in ("paper", "cars")
        for seed in range(3)
        for method in ("reweighted_l2", "search", "ensemble")
    )
    paper = table.query("case == 'paper'")
    many = paper.query("method == 'search'").assign(
        n=100, found=0.9 if good else 0.5, gigabytes=1 if good else 3
    )
    curve = paper.assign(answers=500).replace({"search": "suggested", "reweighted_l2": "random"})
    judged = [*models.claims(table), *models.many_criteria_claims(many), *questions.claims(curve)]
    assert {claim.verdict for claim in judged} == {verdict}
    assert models.claims(paper)[4].verdict == INCONCLUSIVE
