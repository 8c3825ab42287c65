import pandas as pd
import pytest

from analysis.judgements import claims, data, trials


@pytest.fixture
def public_files(shared_data, monkeypatch):
    monkeypatch.setattr(data, "FOLDER", shared_data)


@pytest.mark.parametrize("name", data.installed(data.BUNDLED))
def test_every_stated_direction_agrees_with_the_table(name):
    table = data.load(name)
    assert (table.scaler.fit_transform(table.X).corrwith(table.y) > 0).all()


def test_an_hour_is_worth_about_what_a_logit_says(public_files):
    logit, ours = (trials.choices("trains", method, 0, 0.2, "open") for method in ("linear", "weighted_sum"))
    assert ours["hour"] == pytest.approx(logit["hour"], rel=0.1)


def test_curves_explain_most_of_the_cars(public_files):
    linear, additive = (trials.ranking("cars", method, 0, 0.5, "open") for method in ("linear", "additive"))
    assert additive["error"] < linear["error"] / 4


@pytest.mark.parametrize(("error", "verdict"), [(0.1, "holds"), (0.3, "does not hold")])
def test_a_target_follows_the_trials(error, verdict):
    errors = {"curves": error, "boosting": 0.2, "search": 0.2, "linear": 0.2}
    rows = [
        {"question": question, "table": "ESL", "method": method, "seed": seed, "error": value + seed / 1000}
        for question in ("ranking", "two_classes")
        for method, value in errors.items()
        for seed in range(3)
    ]
    judged = claims.judge(pd.DataFrame(rows).assign(terms=4, auc=0.9))
    assert [claim.verdict for claim in judged[:3]] == [verdict] * 3
