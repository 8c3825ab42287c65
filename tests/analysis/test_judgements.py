import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.neighbors import KNeighborsRegressor

from aggfit import ChoquetRanker
from analysis import real, workbench
from analysis.beyond import judgements, standings


@pytest.fixture
def public_files(shared_data, monkeypatch):
    monkeypatch.setattr(real, "FOLDER", shared_data)


@pytest.mark.parametrize("name", list(filter(real.can_load, real.BUNDLED)))
def test_every_stated_direction_agrees_with_the_table(name):
    X, y = real.split(
        real.load(name), name, train_rows=0.9, seed=0, columns="rising", target="as it is"
    ).train
    assert (X.corrwith(y) > 0).all()


def test_whole_people_are_held_out_and_each_question_is_one_pair(public_files):
    table = real.load("trains")
    split = real.split(table, "trains", train_rows=0.8, seed=0, columns="rising", target="as it is")
    (_, learned), (_, tested) = split.train, split.test
    assert set(table.groups[learned.index]).isdisjoint(table.groups[tested.index])
    assert split.ranking(learned).n_pairs() + split.ranking(tested).n_pairs() == 2929


def test_curves_explain_most_of_the_cars(public_files):
    methods = {"additive": ChoquetRanker(max_order=1, curves=True)}
    result = workbench.real(methods, against="linear", tables="cars", columns="rising", splits=1, jobs=1)
    linear, additive = result.trials["error"]
    assert additive < linear / 4


@pytest.mark.parametrize(("error", "verdict"), [(0.1, "holds"), (0.3, "does not hold")])
def test_a_target_follows_the_trials(error, verdict):
    errors = {"curves": error, "boosting": 0.2, "search": 0.2, "linear": 0.2}
    rows = [
        {"question": question, "table": "ESL", "method": method, "seed": seed, "error": value + seed / 1000}
        for question in ("ranking", "two_classes")
        for method, value in errors.items()
        for seed in range(3)
    ]
    judged = judgements.judge(pd.DataFrame(rows).assign(terms=4, auc=0.9))
    assert [claim.verdict for claim in judged[:3]] == [verdict] * 3


def test_no_proposal_is_on_both_sides_of_a_split(public_files):
    table = real.load("reviews")
    split = real.split(table, "reviews", train_rows=250, seed=0, columns="as they are", target="as it is")
    (_, learned), (_, tested) = split.train, split.test
    assert set(table.groups[learned.index]).isdisjoint(table.groups[tested.index])
    assert 240 < len(learned) <= 250
    assert len(learned) + len(tested) == 5802


def test_the_additive_control_keeps_the_scores_and_loses_the_minimum():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((4000, 2)), columns=["a", "b"])
    y = X.min(axis=1)
    copy = real.additive_copy(X, y, rng)
    assert sorted(copy) == sorted(y)

    def synergy(scores):
        means = scores.rank(pct=True).groupby([X["a"] > 0.5, X["b"] > 0.5]).mean()
        return means @ np.array([1, -1, -1, 1])

    assert synergy(y) > 0.3
    assert abs(synergy(copy)) < synergy(y) / 4  # a sum's ranks are not quite a sum


@pytest.fixture(scope="module")
def neighbours():
    X = np.random.default_rng(0).random((200, 2))
    methods = {"3": KNeighborsRegressor(3), "4": KNeighborsRegressor(4), "150": KNeighborsRegressor(150)}
    return workbench.real(methods, against="linear", tables={"sum": (X, X.sum(axis=1))}, splits=6, jobs=1)


def test_intervals_on_one_table_have_nadeau_and_bengios_variance(neighbours):
    errors = 100 * neighbours.trials.pivot(index="seed", columns="method", values="error")
    gaps = errors["4"] - errors["3"]
    half = stats.t.ppf(0.975, 5) * np.sqrt((1 / 6 + 40 / 160) * gaps.var())
    found = neighbours.differences(against="3").set_index("method").loc["4"]
    assert [found["low"], found["high"]] == pytest.approx([gaps.mean() - half, gaps.mean() + half])


def test_a_tie_and_a_loss_are_called_so(neighbours):
    words = standings.in_words(standings.outcomes(neighbours, "3"), "3", digits=0)
    assert re.fullmatch(r"- .*\*\*3 .*\*\* beats 150 \S+; ties with 4 \S+; loses to linear \(0\)\.", words)
