import numpy as np
import pandas as pd
import pytest

from aggfit import ChoquetEnsemble
from analysis import workbench
from analysis.beyond import questions, reliability, targets
from analysis.beyond.questioning import questioning
from analysis.herin import truths
from analysis.herin.data import simulate
from analysis.reporting.claims import FAILS, HOLDS, INCONCLUSIVE

DATA = {"n": 4, "pairs": 60, "test_pairs": 300, "masses": 4, "noise": 0.01, "seed": 1000, "backend": "open"}


def test_the_dense_truth_is_an_ordered_weighted_average():
    X, weights = np.random.default_rng(1).random((20, 5)), np.random.default_rng(0).dirichlet(np.ones(5))
    truth = truths.ordered_weighted_average(5, np.random.default_rng(0))
    assert truth(X) == pytest.approx(np.sort(X, axis=1)[:, ::-1] @ weights)


@pytest.mark.parametrize("truth", ["paper", "additive", "2-additive", "owa", "maxima"])
def test_every_named_truth_is_monotone_and_runs_from_0_to_1(truth):
    model = simulate(**DATA | {"n": 6, "signed": True}, truth=truth).truth
    assert model.is_monotone() and model(np.outer([0, 1], np.ones(6))) == pytest.approx([0, 1])


def test_a_two_additive_truth_keeps_every_term_and_has_both_signs():
    model = truths.two_additive(8, np.random.default_rng(0))
    assert (len(model.values), (model.values < 0).sum(), model.members.sum(axis=1).max()) == (16, 4, 2)


def test_the_answers_of_the_multilinear_model_follow_products():
    simulation = simulate(**DATA | {"noise": 0}, truth="product")
    truth = simulation.truth
    better, worse = (np.where(truth.members, X[:, None], 1).prod(axis=2) for X in simulation.train)
    assert ((better - worse) @ truth.values > 0).all()


def test_the_bands_account_for_every_test_pair():
    methods = {"ensemble": lambda better, worse: ChoquetEnsemble(n_models=3).fit_pairs(better, worse)}
    small = {"sizes": 4, "pairs": 60, "test_pairs": 300, "simulations": 1, "jobs": 1}
    row = workbench.herin(
        methods, against=[], measures={"trust": reliability.of_an_ensemble}, **small
    ).trials.iloc[0]
    bands = [k for k in range(5) if f"count_{k}" in row]
    assert sum(row[f"count_{k}"] for k in bands) == 300
    assert sum(row[f"count_{k}"] * row[f"observed_{k}"] for k in bands) == pytest.approx(
        300 * (1 - row["error"])
    )


def test_both_arms_of_the_loop_start_alike_and_get_as_many_answers():
    rows = pd.DataFrame(questioning(first_answers=20, batch=25, candidates=200, n_models=2, **DATA))
    errors = rows.pivot(index="answers", columns="method", values="error")
    assert errors.index.tolist() == [20, 45, 60]
    assert errors.loc[20, "random"] == errors.loc[20, "suggested"]


@pytest.mark.parametrize(("good", "verdict"), [(True, HOLDS), (False, FAILS)])
def test_every_target_can_hold_and_can_fail(good, verdict):
    ours = {"error": 0.05, "terms": 9, "tuned_seconds": 1, "covered": 0.9, "observed_2": 0.75}
    if not good:
        ours = {"error": 0.2, "terms": 30, "tuned_seconds": 9, "covered": 0.5, "observed_2": 0.5}
    rest = {"true_error": 0.04, "count_2": 50, "stated_2": 0.75}
    theirs = {"error": 0.1, "tuned_seconds": 5}
    table = pd.DataFrame(
        {"case": case, "seed": seed, "method": method}
        | rest
        | (theirs if method == "reweighted_l2" else ours)
        for case in ("paper", "cars")
        for seed in range(3)
        for method in ("reweighted_l2", "search", "ensemble")
    )
    paper = table.query("case == 'paper'")
    many = paper.query("method == 'search'").assign(n=100, recall=0.9 if good else 0.5)
    curve = paper.assign(answers=500).replace({"search": "suggested", "reweighted_l2": "random"})
    judged = [*targets.claims(table), *targets.many_criteria_claims(many), *questions.claims(curve)]
    assert {claim.verdict for claim in judged} == {verdict}
    assert targets.claims(paper)[4].verdict == INCONCLUSIVE
