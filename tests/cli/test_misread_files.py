"""Files that were once misread with no word. The expected shares are a logit's or least squares' own."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from aggfit_cli.advice import Doubt
from aggfit_cli.fit.ladder import Tester as FoldTester
from aggfit_cli.fit.models import Recipe, fit
from aggfit_cli.fit.work import Work
from aggfit_cli.output.settings_file import as_given
from aggfit_cli.plan import make_plan

INPUTS = Path(__file__).with_name("inputs")
FAMILY_OF = {"score": "regressor", "classes": "classifier", "rank": "ranker"}


def planned(name, **settings):
    return make_plan(INPUTS / f"{name}.csv", settings)


def doubts(plan):
    return "\n".join(str(choice) for choice in plan.choices if isinstance(choice, Doubt))


def said(plan):
    return "\n".join(map(str, plan.choices))


def weighted_sum(plan):
    recipe = Recipe(family=FAMILY_OF[plan.target.kind], max_order=1, gaps="average")
    return fit(plan, recipe, plan.lessons)


def shares(plan):
    """In percent, and negative where lower is better."""
    importances = weighted_sum(plan).importances
    return {c.name: 100 * importances[c.name] * (-1 if c.direction == "lower" else 1) for c in plan.criteria}


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        (
            "rank_zero_unranked",
            {"target": "rank", "group": "question", "lower_is_better": "rank", "gap_codes": {"rank": [0]}},
            [-45, 39, 16],
        ),
        ("avail_long", {"target": "chosen", "group": "question", "available": "avail"}, [-48, -31, -21]),
        ("zero_based_wide", {"target": "choice", "levels": {"choice": [0, 1]}}, [-44, 35, 21]),
        ("counts", {"target": "satisfaction", "weight": "Freq"}, [69, 21, 10]),
        ("items", {"pairs": str(INPUTS / "duels.csv")}, [-45, 36, 19]),
        ("pounds_in_windows_1252", {"target": "rating", "encoding": "cp1252"}, [-64, 36]),
        ("second_outcome", {"target": "rating", "ignore": "would_recommend"}, [46, 33, 21]),
        ("durations", {"target": "rating"}, [-62, -26, 12]),
        ("rank_bands", {"target": "overall"}, [50, 30, 20]),
    ],
)
def test_the_right_weights_and_the_same_from_the_written_settings(name, settings, expected):
    plan = planned(name, **settings)
    assert sorted(shares(plan).values()) == pytest.approx(sorted(expected), abs=4)
    assert doubts(plan) == ""
    again = planned(name, **as_given(plan.settings))
    pd.testing.assert_frame_equal(again.lessons, plan.lessons)
    assert (again.settings, doubts(again)) == (plan.settings, "")


def test_the_best_end_is_said_back(fitted):
    run = fitted(INPUTS / "tied_for_first_place.csv", "--target=place", "--lower=place", "--max-order=1")
    assert set(run.summary["directions"].values()) == {"higher"}
    for text in (run.told, run.report):
        assert "Best is place = 1.5, as in row 1. Worst is 23.5" in text


@pytest.mark.parametrize("first", [0, 1, 3])
def test_a_rank_may_start_anywhere(table, plan_of, asked, first):
    rows = table.assign(FinalRank=table["y"].rank(ascending=False) - 1 + first).drop(columns="y")
    assert f"If {first} is: --lower FinalRank" in asked(rows, target="FinalRank")
    assert len(plan_of(rows, target="FinalRank", lower_is_better="FinalRank").lessons) == 40


@pytest.mark.parametrize("ties", ["average", "min", "dense"])
def test_ranks_within_groups_are_known_by_their_values(table, plan_of, asked, ties):
    rows = table.assign(ask=np.arange(40) // 4, y=table["y"] // 10)
    rows["y"] = rows.groupby("ask")["y"].rank(ties, ascending=False)
    for first in (0, 1):
        assert "looks like a rank" in asked(rows.assign(y=rows["y"] - 1 + first), group="ask")
    assert plan_of(rows.rename(columns={"y": "points"}), group="ask", target="points").target.sign == 1


def test_codes_beside_a_targets_scale(asked):
    assert "--gap-codes 'overall: -9, -8, -1'" in asked(
        INPUTS / "codes_negative_target.csv", target="overall"
    )
    plan = planned("codes_negative_target", target="overall", gap_codes={"overall": [-9, -8, -1]})
    predicted = weighted_sum(plan).predict(plan.X(plan.lessons))
    assert predicted["prediction"].mean() == pytest.approx(3.12, abs=0.01)


def test_codes_beside_a_criterions_scale():
    plan = planned("codes_789", target="overall")
    assert "food: 7, 8, 9 is read as a gap" in said(plan)
    rows = pd.DataFrame({"food": [3, 4], "staff": 3, "quiet": 3})
    assert weighted_sum(plan).predict(rows)["prediction"].diff()[1] == pytest.approx(0.53, abs=0.03)


def test_a_value_past_a_hole_that_is_no_code_is_named_and_kept(table, plan_of):
    plan = plan_of(table.assign(years=[1, 2, 3, 5] * 10))
    assert "years: 5 is read as a value" in said(plan)
    assert plan.table["years"].max() == 5


@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize(
    ("name", "settings", "column", "role"),
    [
        ("counts", {"target": "satisfaction"}, "Freq", "weight"),
        ("avail_long", {"target": "chosen", "group": "question"}, "avail", "available"),
    ],
)
def test_a_column_with_another_role_is_asked_about(plan_of, asked, name, settings, column, role, is_named):
    called = column if is_named else "x"
    rows = pd.read_csv(INPUTS / f"{name}.csv").rename(columns={column: called})
    assert re.findall(r"--(?:weight|available) \w+", asked(rows, **settings)) == [f"--{role} {called}"]
    assert called in plan_of(rows, **settings, use=called).table


@pytest.mark.parametrize("answers", [[0, 1], ["left", "right"], ["A", "B"], ["first", "second"]])
def test_answers_that_point_at_alternatives(plan_of, answers):
    rows = pd.read_csv(INPUTS / "zero_based_wide.csv")
    typed = rows.assign(choice=np.array(answers)[rows["choice"]])[rows.columns[::-1]]
    plan = plan_of(typed, target="choice", levels={"choice": answers} if 0 in answers else {})
    winners = plan.as_read.loc[plan.lessons.query("target == 1")["row"], "alternative"]
    assert winners.astype(int).tolist() == (rows["choice"] + 1).tolist()
    turned = plan_of(typed, target="choice", levels={"choice": answers[::-1]})
    assert turned.lessons["target"].tolist() == (1 - plan.lessons["target"]).tolist()


@pytest.mark.parametrize("spelling", ["{mode}_{name}", "{name}_{mode}"])
def test_numbered_answers_for_named_alternatives(plan_of, asked, spelling):
    rows = pd.read_csv(INPUTS / "zero_based_wide.csv").drop(columns="question")
    modes = {"1": "train", "2": "car"}
    rows.columns = [spelling.format(name=c[:-1], mode=modes[c[-1]]) for c in rows.columns[:-1]] + ["choice"]
    rows["choice"] += 1
    assert "If 1 picks train, 2 picks car: --levels 'choice: 1, 2'" in asked(rows, target="choice")
    plan = plan_of(rows, target="choice", levels={"choice": [1, 2]})
    assert [c.direction for c in plan.criteria] == ["unordered", "lower", "higher", "higher"]


@pytest.mark.parametrize("name", ["WTFINAL", "dweight", "respondents", "x"])
def test_a_surveys_weight_is_asked_about(table, asked, name):
    weights = table["a"][::-1].to_numpy() + 0.5
    assert f"--weight {name}" in asked(
        table.assign(**{name: weights / weights.mean() if name == "x" else 90 * weights})
    )


def test_a_yes_or_no_beside_numbered_columns_may_be_no_choice(plan_of, asked):
    rows = pd.read_csv(INPUTS / "zero_based_wide.csv").rename(columns={"choice": "y"})
    assert "--layout questions" in asked(rows)
    assert len(plan_of(rows, layout="alternatives").criteria) == 6
    assert len(plan_of(rows, layout="questions", levels={"y": [0, 1]}).criteria) == 3


@pytest.mark.parametrize("answers", ["names", [1, 2], ["a", "b"], ["Left wins", "Right is better"]])
def test_who_won_a_duel_may_be_said_in_other_ways(tmp_path, answers):
    duels = pd.read_csv(INPUTS / "duels.csv")
    left, right = (duels["left"], duels["right"]) if answers == "names" else answers
    won = pd.Series("draw", duels.index, object).mask(duels["winner"] == "left", left)
    duels.assign(winner=won.mask(duels["winner"] == "right", right)).to_csv(tmp_path / "d.csv", index=False)
    plan = planned(
        "items", pairs=str(tmp_path / "d.csv"), levels={"winner": [1, 2]} if answers == [1, 2] else {}
    )
    expected = planned("items", pairs=str(INPUTS / "duels.csv")).lessons
    pd.testing.assert_frame_equal(plan.lessons, expected)


def test_intervals_are_ordered_and_a_shorter_scale_is_not_shared():
    grades = planned("intervals", target="grade").target.words
    assert grades == ["(-inf, 0.0]", "(0.0, 4.0]", "(4.0, 8.0]", "(8.0, inf]"]
    found = shares(planned("interval_criterion", target="score"))
    assert found["margin"] > max(found["growth"], -found["debt"]) > 0


def test_copies_of_noise_show_nothing(fitted):
    run = fitted(INPUTS / "noise_repeated_five_times.csv", "--target=score")
    assert run.predictions.groupby(list("abcde"))["fold"].nunique().eq(1).all()
    assert not run.summary["interactions_help"]
    assert run.summary["unsure_directions"] == list("abcde")
    assert any(caution.startswith("the fit") for caution in run.summary["cautions"])


def test_noise_is_no_better_than_a_coin_on_held_out_rows(plan_of):
    """Directions that were learned from all the rows would give 43%."""
    errors = []
    for seed in range(12):
        rows = pd.DataFrame(np.random.default_rng(seed).normal(size=(50, 21))).add_prefix("x")
        tester = FoldTester(plan_of(rows, target="x20", same_scale=[]), Work())
        errors.append(tester.test({"": Recipe(family="regressor", max_order=1)}, "")[""].in_order.mean)
    assert np.mean(errors) == pytest.approx(0.5, abs=0.035)


def test_copies_of_a_question_share_a_fold(plan_of):
    rows = pd.read_csv(INPUTS / "zero_based_wide.csv").drop(columns="question")[:50]
    folds = FoldTester(
        plan_of(pd.concat([rows, rows]), target="choice", levels={"choice": [0, 1]}), Work()
    ).fold_numbers
    assert folds[:100].tolist() == folds[100:].tolist()


def test_a_small_design_that_many_answered_keeps_every_profile_in_each_fold(plan_of):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 2, (200, 3)), columns=["a", "b", "c"])
    tester = FoldTester(plan_of(X.assign(y=X.sum(axis=1) + rng.integers(0, 3, 200))), Work())
    assert X.groupby(list(X)).apply(lambda rows: tester.fold_numbers[rows.index].nunique()).eq(3).all()


@pytest.mark.parametrize("curves", [False, True])
def test_a_new_word_scores_among_the_known_ones(curves):
    plan = planned("words_in_few_rows", target="overall")
    formula = fit(plan, Recipe(family="classifier", max_order=1, curves=curves, gaps="stable"), plan.lessons)
    words = ["Business", "CoupleLeisure", "FamilyLeisure", "Family Leisure"]
    *known, new = formula.score(pd.DataFrame({"seats": 5, "food": 5, "staff": 5, "visit": words}))
    assert min(known) <= new <= max(known)


def test_numbers_that_only_name_groups_keep_their_digits(table, plan_of):
    plan = plan_of(table.assign(item=["1.1", "1.10"] * 20), group="item")
    assert plan.groups.nunique() == 2
