import pandas as pd
import pytest

from aggfit import ChoquetRanker
from analysis import real, workbench
from analysis.beyond import judgements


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
