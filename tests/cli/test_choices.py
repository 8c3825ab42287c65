"""Choices get probabilities as good as a conditional logit's, whichever layout they come in."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from aggfit import ChoquetModel
from aggfit_cli.fit.trade_offs import trade_offs
from aggfit_cli.formula import Formula
from aggfit_cli.plan.alternatives import are_named
from tests.cli.choice_tables import MODES, SLOPES, as_questions, held_out_log_likelihood, journeys, logit

LONG = ("--target", "chosen", "--group", "question")


@pytest.fixture(scope="module")
def rows():
    return journeys(2000, seed=100)


@pytest.fixture(scope="module")
def wide(fitted, rows):
    return fitted(as_questions(rows), "--target", "choice", "--resamples", 19)


def design(table, criteria, count):
    return table[criteria].to_numpy(float).reshape(-1, count, len(criteria))


def with_own_worths(rows):
    worths = pd.get_dummies(rows["alternative"], drop_first=True)
    return design(rows.join(worths), [*SLOPES, *worths], len(MODES))


def assert_as_good_as_a_logit(run, X):
    count = X.shape[1]
    chosen = run.held_out["target"]
    probability = run.predictions["held_out_probability"]
    places = chosen.to_numpy().reshape(-1, count).argmax(axis=1)
    rival = held_out_log_likelihood(X, places, run.predictions["fold"].to_numpy()[::count])
    reported = run.summary["probabilities"]
    assert reported["log_likelihood"] == pytest.approx(np.log(probability[chosen == 1]).mean())
    assert reported["log_likelihood"] > rival - 0.01
    assert (chosen - probability).groupby(pd.qcut(probability, 5), observed=True).mean().abs().max() < 0.05
    favourites = probability.to_numpy().reshape(-1, count).argmax(axis=1)
    assert reported["right"] == pytest.approx((favourites == places).mean(), abs=0.005)


def assert_alike(first, second):
    assert first.summary["directions"] == second.summary["directions"]
    pd.testing.assert_series_equal(first.importances, second.importances)
    for name in ("probability", "held_out_probability"):
        np.testing.assert_allclose(first.predictions[name], second.predictions[name])


def test_named_alternatives_in_both_layouts(fitted, rows, wide):
    assert wide.summary["directions"] == {"alternative": "unordered"} | dict.fromkeys(SLOPES, "lower")
    assert_as_good_as_a_logit(wide, with_own_worths(rows))
    assert_alike(wide, fitted(rows, *LONG, "--resamples=1"))


def test_train_tickets_in_both_layouts(fitted, shared_data):
    run = fitted(
        shared_data / "train_choices.csv", "--target", "choice", "--respondent", "id", "--resamples=1"
    )
    criteria = ["price", "time", "change", "comfort"]
    assert run.summary["directions"] == dict.fromkeys(criteria, "lower")
    assert_as_good_as_a_logit(run, design(run.predictions, criteria, 2))
    long = run.predictions[["question", "id", "alternative", *criteria]].assign(chosen=run.held_out["target"])
    assert_alike(run, fitted(long, *LONG, "--respondent", "id", "--resamples=1"))


def test_shares_are_those_of_the_file(rows, wide):
    shares = pd.DataFrame(wide.summary["probabilities"]["shares"]).set_index("alternative")
    by_hand = rows.assign(p=wide.predictions["held_out_probability"]).groupby("alternative")[["p", "chosen"]]
    np.testing.assert_allclose(shares[["predicted", "actual"]], by_hand.mean().loc[shares.index])
    assert f"{shares['actual']['taxi']:.1%}" in wide.report


def test_a_trade_offs_interval_is_as_wide_as_a_logits(rows, wide):
    X = with_own_worths(rows)
    slopes = logit(X, rows["chosen"].to_numpy().reshape(-1, 4).argmax(axis=1))
    chances = np.exp(X @ slopes)
    chances /= chances.sum(axis=1, keepdims=True)
    centred = X - np.einsum("qa,qak->qk", chances, X)[:, None]
    covariance = np.linalg.inv(np.einsum("qa,qak,qal->kl", chances, centred, centred))
    for place, found in enumerate(wide.summary["trade_offs"], 1):
        gradient = np.array([-slopes[place] / slopes[0] ** 2, 1 / slopes[0]])
        error = np.sqrt(gradient @ covariance[np.ix_([0, place], [0, place])] @ gradient)
        assert found["median"] == pytest.approx(slopes[place] / slopes[0], abs=2 * error)
        assert 0.5 < (found["interval_high"] - found["interval_low"]) / (2 * 1.645 * error) < 2


def test_a_changed_price_changes_the_share_as_it_would_in_truth(rows, wide, predicted, capsys):
    assert json.loads((wide.folder / "model.json").read_text("utf-8"))["version"] == 4
    same = predicted(wide.folder, as_questions(rows).drop(columns="choice"))
    np.testing.assert_allclose(same["probability"], wide.predictions["probability"])

    def true_share(table):
        worth = table["alternative"].map({mode: own for mode, (*_, own) in MODES.items()})
        odds = np.exp(table[list(SLOPES)] @ pd.Series(SLOPES) + worth)
        return (odds / odds.groupby(table["question"]).transform("sum"))[is_train].mean()

    is_train = rows["alternative"] == "train"
    dearer = rows.assign(price=rows["price"] + 3 * is_train)
    share = predicted(wide.folder, as_questions(dearer))["probability"][is_train].mean()
    fall = same["probability"][is_train].mean() - share
    assert fall == pytest.approx(true_share(rows) - true_share(dearer), rel=0.2)
    assert f"train: {share:.1%}" in capsys.readouterr().err


def test_a_model_of_one_layout_predicts_the_other(rows, wide, predicted, capsys):
    written = predicted(wide.folder, rows[:40])
    np.testing.assert_allclose(written["probability"], wide.predictions["probability"][:40])
    predicted(wide.folder, rows[:40].drop(columns="question"))
    assert "all rows are ranked together, as one question" in capsys.readouterr().err


def test_no_probability_is_given_beside_an_alternative_with_no_score(rows, wide, predicted):
    written = predicted(wide.folder, rows[:8].assign(price=lambda few: few["price"].mask(few.index == 0)))
    assert written["probability"].isna().tolist() == [True] * 4 + [False] * 4
    assert "another alternative has no score" in written["note"][1]


def test_lettered_alternatives_get_a_worth_only_when_asked(fitted):
    rng = np.random.default_rng(0)
    price, time = rng.random((2, 2, 300))
    felt = -3 * price - time + [[1.2], [0]] + rng.gumbel(size=(2, 300))
    columns = {"price_a": price[0], "time_a": time[0], "price_b": price[1], "time_b": time[1]}
    questions = pd.DataFrame(columns).assign(choice=np.where(felt[0] > felt[1], "A", "B"))
    plain = fitted(questions, "--target", "choice", "--max-order", 1)
    assert "alternative" not in plain.summary["directions"]
    share = (felt[0] > felt[1]).mean()
    advice = re.search(f"a is chosen in {share:.0%} of questions.*: (--unordered alternative)", plain.told)[1]
    asked = fitted(questions, "--target", "choice", "--max-order", 1, *advice.split())
    assert "is chosen in" not in asked.told
    assert asked.predictions["probability"][::2].mean() == pytest.approx(share, abs=0.02)


def test_ranks_get_no_probability(fitted, rows):
    few = rows[:120]
    run = fitted(
        few.assign(chosen=few.groupby("question")["price"].rank()), *LONG, "--lower=chosen", "--max-order=1"
    )
    assert run.summary["probabilities"] is None
    assert "probability" not in run.predictions


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["1", "2", "10"], False),
        (["A", "b"], False),
        (["Option A", "Option B"], False),
        (["left", "right"], False),
        (["alt1", "alt2"], False),
        (["bus", "taxi"], True),
        (["bus 1", "bus 2", "car"], True),
    ],
)
def test_what_names_an_alternative(labels, expected):
    assert are_named(labels) == expected


def test_equal_weights_do_not_win_by_the_order_alone(fitted):
    run = fitted(Path(__file__).with_name("inputs") / "named_alternatives.csv", "--target", "choice")
    (minutes,) = run.summary["trade_offs"]
    assert 60 * minutes["median"] == pytest.approx(10, abs=1)


def test_a_trade_off_has_no_upper_end_if_the_unit_may_count_for_nothing(table, plan_of):
    plan = plan_of(table)
    sure, blind = (Formula(ChoquetModel(masses, [*"abc"])) for masses in ({"a": 0.2, "b": 0.8}, {"b": 1.0}))
    rates = [trade_offs(plan, sure, "a", [sure] * 20 + others).loc["b"] for others in ([], [blind] * 5)]
    assert [rate["interval_low"] for rate in rates] == pytest.approx([4, 4])
    assert [rate["interval_high"] for rate in rates] == pytest.approx([4, np.nan], nan_ok=True)


def test_a_stray_small_term_hardly_moves_a_trade_off(table, plan_of):
    model = ChoquetModel({"a": 0.2, ("b", "c"): 0.8, "b": 0.003, "c": 0.003}, [*"abc"])
    rates = trade_offs(plan_of(table), Formula(model), "a", [Formula(model)] * 20)
    assert rates["median"].tolist() == pytest.approx([4.015, 4.015])
    assert rates["share"].sum() == pytest.approx(1)


def test_answers_given_at_random_are_allowed_for(fitted, predicted, wide):
    rng = np.random.default_rng(0)
    price, time = rng.random((2, 2, 1500))
    felt = (-12 * price - 6 * time) * (rng.random(1500) > 0.3) + rng.gumbel(size=(2, 1500))
    questions = pd.DataFrame({"price1": price[0], "time1": time[0], "price2": price[1], "time2": time[1]})
    run = fitted(questions.assign(choice=felt.argmax(axis=0) + 1), "--target", "choice", "--max-order", 1)
    assert run.summary["probabilities"]["at_random"] == pytest.approx(0.3, abs=0.08)
    assert wide.summary["probabilities"]["at_random"] == 0
    probability = predicted(run.folder, questions)["probability"]
    np.testing.assert_allclose(probability, run.predictions["probability"])
    assert probability.max() == pytest.approx(0.85, abs=0.04)


def test_an_answer_may_be_typed_carelessly(plan_of):
    rows = journeys(30, 0)
    questions = as_questions(rows)
    questions.loc[:10, "choice"] = questions["choice"].str.title() + "."
    assert plan_of(questions, target="choice").lessons["target"].tolist() == rows["chosen"].tolist()
