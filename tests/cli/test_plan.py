"""What is made of a table before any model is fitted."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aggfit_cli.__main__ import parser
from aggfit_cli.advice import Doubt, flag, in_flags
from aggfit_cli.plan import make_plan
from aggfit_cli.plan.cells import far_values
from aggfit_cli.plan.words import known_order, respelled
from aggfit_cli.settings import from_flag, read_settings
from analysis.own_data import EXAMPLE

INPUTS = Path(__file__).with_name("inputs")


def directions(plan):
    return {criterion.name: criterion.direction for criterion in plan.criteria}


def said(plan):
    return "\n".join(map(str, plan.choices))


def words(plan):
    return {criterion.name: criterion.worst_first for criterion in plan.criteria if criterion.words}


def doubts(plan):
    return "\n".join(str(choice) for choice in plan.choices if isinstance(choice, Doubt))


def test_the_flats_raise_no_doubt():
    plan = make_plan(EXAMPLE, {"target": "rating"})
    assert directions(plan) == {"rent": "lower", "area": "higher", "commute": "lower", "light": "higher"}
    assert doubts(plan) == ""


def test_columns_that_are_no_criteria_are_left_out_with_a_reason(table, plan_of):
    extra = {
        "name": [f"item {i}" for i in range(40)],
        "itemId": np.arange(40) ** 2,
        "counter": np.arange(40),
        "date": [2019, 2020] * 20,
        "rank": table["y"].rank(ascending=False),
        "day": ["2020-01-01", "2021-01-01"] * 20,
        "constant": 1,
        "empty": np.nan,
    }
    plan = plan_of(table.assign(**extra))
    assert list(plan.table) == ["a", "b", "c"]
    assert {choice.subject for choice in plan.choices if choice.decision == "left out"} == set(extra)
    assert plan.names[3] == "item 2"
    assert list(plan_of(table.assign(**extra), use="Date", ignore="a, b").table) == ["c", "date"]


@pytest.mark.parametrize("kind", ["score", "classes", "rank"])
def test_a_direction_is_read_with_the_other_columns_held(plan_of, kind):
    rng = np.random.default_rng(1)
    area = rng.uniform(20, 120, 150)
    flats = pd.DataFrame(
        {"area": area, "price": 10 * area + rng.normal(0, 100, 150), "floor": rng.random(150)}
    )
    worth = flats["area"] - flats["price"] / 15 + rng.normal(0, 2, 150)
    assert flats["price"].corr(worth) > 0.5
    plan = plan_of(flats.assign(y=pd.qcut(worth, 4, labels=False) if kind == "classes" else worth), kind=kind)
    assert [(c.direction, c.basis) for c in plan.criteria[:2]] == [("higher", "clear"), ("lower", "clear")]
    assert re.fullmatch("floor: unsure.*--higher floor.*", doubts(plan))


def test_a_direction_is_read_within_groups(plan_of, table):
    # Across towns, dearer goes with better. Within each, with worse.
    town = np.arange(40) // 5
    prices = table.assign(town=town, a=town + table["a"], y=5 * town + table["b"] / 4 - table["a"])
    assert directions(plan_of(prices, ignore="town"))["a"] == "higher"
    assert directions(plan_of(prices, group="town"))["a"] == "lower"


def test_a_stated_direction_holds_but_is_doubted(table, plan_of):
    plan = plan_of(table, lower_is_better="a")
    assert directions(plan)["a"] == "lower"
    assert "opposite" in doubts(plan) and "--higher a" in doubts(plan)


def test_a_peak_is_found_and_an_interaction_is_not_taken_for_one(plan_of):
    for seed in range(5):
        X = pd.DataFrame(np.random.default_rng(seed).random((80, 4)), columns=["a", "b", "c", "noise"])
        noise = X.pop("noise") / 10
        assert directions(plan_of(X.assign(y=X["b"] - abs(X["a"] - 0.4) + noise)))["a"] == "peaked"
        assert "peaked" not in directions(plan_of(X.assign(y=X.min(axis=1) + noise))).values()


def test_the_best_end_of_a_rank_is_asked(table, plan_of, asked):
    ranks = table["y"].rank(ascending=False)
    assert re.search(r"(?s)If 1 is: --lower y.*If 40 is: --higher y", asked(table.assign(y=ranks)))
    plan = plan_of(table.assign(y=ranks), lower_is_better="y")
    assert (plan.target.kind, plan.y(plan.lessons).tolist()) == ("rank", (-ranks).tolist())
    assert plan_of(table.assign(y=ranks), higher_is_better="y").target.sign == 1


def test_a_second_outcome_is_asked_about_and_a_strong_criterion_is_not(table, plan_of, asked):
    again = table["y"] + np.random.default_rng(1).normal(0, 5, 40)
    assert re.search("(?s)again: Is it a second outcome.*--ignore again", asked(table.assign(again=again)))
    assert "a" in plan_of(table.assign(y=table["y"] + 200 * table["a"])).table


def test_a_questions_number_is_asked_about(asked):
    path = INPUTS / "price_hidden_by_correlation.csv"
    assert "--group ask" in asked(path, target="chosen")
    plan = make_plan(path, {"target": "chosen", "ignore": "ask"})
    assert directions(plan) == {"space": "higher", "price": "lower"}


def test_numbered_words_are_names():
    assert (
        directions(make_plan(INPUTS / "numbered_districts.csv", {"target": "rating"}))["district"]
        == "unordered"
    )
    plan = make_plan(INPUTS / "numbered_names.csv", {"target": "rating"})
    assert (list(plan.table), plan.names[2]) == (["price", "area", "district"], "Flat 2")


@pytest.mark.parametrize(
    ("name", "target", "column", "order"),
    [
        ("one_word_in_capitals", "rating", "light", "poor|fair|good"),
        ("not_sure_is_no_level", "overall", "room", "very poor|poor|fair|good|very good"),
        ("likert_order", "overall", "room", "Strongly disagree|Disagree|Neither.*|Agree|Strongly agree"),
        ("bands_with_thousands", "overall", "budget", "Under.*|.400.*|.800.*|.1,200.*|.2,500.*"),
    ],
)
def test_ordered_words(name, target, column, order):
    found = words(make_plan(INPUTS / f"{name}.csv", {"target": target}))[column]
    assert all(re.fullmatch(*pair) for pair in zip(order.split("|"), found, strict=True))


@pytest.mark.parametrize(
    "order",
    [
        ["low", "med", "high", "vhigh"],
        ["unacc", "acc", "good", "vgood"],
        [
            "Very dissatisfied",
            "Dissatisfied",
            "Neither satisfied nor dissatisfied",
            "Satisfied",
            "Very satisfied",
        ],
        ["Very unsatisfied", "Unsatisfied", "Neutral", "Satisfied", "Very satisfied"],
        ["1 - Poor", "2 - Fair", "3 - Good"],
        ["none", "<2", "2", "10", "more"],
        ["2", "3", "4", "5more"],
        ["1 star", "2 stars", "10 stars"],
        ["under 900 €", "900-1.199 €", "1.200-2.499 €", "2.500 € or more"],
        ["18–24", "25–34", "65+"],
        ["--", "-", "0", "+", "++"],
        ["No", "Yes"],
        ["(-inf, -10.0]", "(-10.0, 5.0]", "(5.0, 20.0]", "(100.0, inf]"],
        ["[0,100)", "[100,200)", "[200,1e+03)", "[1e+03,Inf)"],
    ],
)
def test_known_orders(order):
    assert known_order(order[::-1]) == known_order(order) == order


@pytest.mark.parametrize(
    "unordered",
    [
        ["red", "green"],
        ["good", "high"],
        ["Zone 1", "Zone 2"],
        ["6 months", "1 year"],
        ["4th", "13th"],
        ["1A", "2B"],
    ],
)
def test_no_known_order(unordered):
    assert known_order(unordered) is None


def test_a_standard_scale_keeps_its_unused_steps():
    assert known_order(["Agree", "Strongly disagree"]) == [
        *("Strongly disagree", "disagree", "neutral", "Agree", "strongly agree")
    ]


@given(st.lists(st.sampled_from(["North", "south east", "é"]), min_size=1), st.randoms())
def test_case_and_spaces_make_no_new_word(clean, random):
    slips = [str.upper, str.lower, " {} ".format, "{}.".format, lambda word: word.replace(" ", "\xa0 ")]
    typed = pd.Series([random.choice(slips)(word) for word in clean])
    assert respelled(typed, ["North", "south east", "é"]).tolist() == clean


@pytest.mark.parametrize(
    ("values", "far"),
    [
        ([1, 2, 3, 4, 5] * 4 + [99], [99]),
        ([1, 2, 3, 4, 5] * 4 + [98, 99], [98, 99]),
        ([1, 2, 3, 4, 5] * 4 + [9], [9]),
        ([1, 2, 3, 4, 5] * 4 + [-1], [-1]),
        ([0, 1] + [-99] * 20, [-99]),
        ([*range(0, 100, 5), -99, 999], [-99, 999]),
        ([*range(500, 2000, 100), 14500], [14500]),
        ([*range(0, 100, 3)], []),
        ([-1, 0, 1, 2, 3] * 4, []),
        ([0, 1, 1000] * 4, []),
        ([2**k for k in range(20)], []),
        ([1, 2, 3, 4, 5] * 9 + [7, 8, 9] * 2, [7, 8, 9]),
        ([1, 2, 3, 4, 5] * 9 + [-9, -8, -1, 97], [-9, -8, -1, 97]),
        ([1, 2, 3, 4, 5] * 4 + [-1] * 50, [-1]),
        ([1, 1.5, 2.5, 3, 4, 4.5, 5] * 4 + [9], [9]),
        ([1, 2] * 9 + [8], [8]),
        ([-2, -1] + [1, 2] * 9, []),
        ([0] * 20 + [1] * 9 + [2, 2, 2, 3, 4, 6], []),
    ],
)
def test_far_values(values, far):
    assert far_values(pd.Series(values)) == far


def test_a_far_cell_is_a_gap_unless_the_target_goes_with_it(table, plan_of):
    table.loc[:2, "a"] = 999
    table.loc[5:12, "b"] = 40
    plan = plan_of(table)
    assert plan.table.count().tolist() == [37, 32, 40]
    assert re.search("a: 999 is read as a gap, in rows 1, 2, 3.*--use a", said(plan))
    assert plan_of(table, use="a, b").table.count().tolist() == [40, 40, 40]
    real = plan_of(table.assign(a=table["c"][::-1].to_numpy(), y=table["b"] * 30 + table["c"]), use="y")
    assert re.search("b: 40 is read as a value, in rows 6.*--gap-codes 'b: 40'", said(real))


def test_a_long_tail_keeps_its_direction_and_its_values(table, plan_of):
    plan = plan_of(table.assign(a=10 ** (-table["a"].rank() / 4)))
    assert (directions(plan)["a"], plan.table["a"].count()) == ("lower", 40)


def test_a_wild_target_is_asked_about(asked):
    path = INPUTS / "year_in_the_target.csv"
    assert "overall: Does 2021, in row 1, stand for no answer?" in asked(path, target="overall")
    plan = make_plan(path, {"target": "overall", "gap_codes": {"overall": [2021]}})
    assert plan.lessons["target"].max() <= 5


@pytest.mark.parametrize("answer", ["No opinion", "Does not apply"])
def test_numbers_beside_no_opinion_stay_numbers(table, plan_of, answer):
    marks = (table["a"] * 5).astype(int).astype(str).mask(table.index < 6, answer)
    assert plan_of(table.assign(a=marks)).table["a"].max() == 4


def test_a_slip_in_a_scale_is_named(table, plan_of, asked):
    light = ["poor", "fair", "good"] * 13 + ["godo"]
    assert "What is 'godo', in row 40?" in asked(table.assign(light=light))
    plan = plan_of(table.assign(light=light), gap_codes={"light": ["godo"]}, higher_is_better="light")
    assert words(plan)["light"] == ["poor", "fair", "good"]


def test_every_unreadable_column_that_is_needed_is_asked_about_at_once(table, plan_of, asked):
    rows = table.assign(
        **{name: [*table[name][:-1], "tbd"] for name in "ab"}, d=table["c"] ** 2, e=[1, 2] * 20
    )
    assert re.search(r"(?s)cell A41.*--ignore a.*cell B41.*--ignore b", asked(rows))
    assert list(plan_of(rows, ignore="a, b").table) == ["c", "d", "e"]
    plan = make_plan(INPUTS / "ranks_with_ties_and_bands.csv", {"target": "overall"})
    assert list(plan.table) == ["food", "service", "room"]


@pytest.mark.parametrize(
    ("spelling", "answers"),
    [
        ("{name}{number}", ["choice1", "choice2"]),
        ("{name}_{number}", [1, 2]),
        ("{name}{letter}", ["A", "B"]),
        ("{name} ({letter})", ["Option A", "Option B"]),
        ("{mode}_{name}", ["Car", "bus"]),
        ("{name}.{mode}", ["car", "bus"]),
        ("Option {letter}: {name}", ["A", "B"]),
    ],
)
def test_a_row_per_question(plan_of, spelling, answers):
    price, time = np.random.default_rng(0).random((2, 2, 60))
    columns = {
        spelling.format(name=name, number=k + 1, letter="AB"[k], mode=["car", "bus"][k]): values[k]
        for k in range(2)
        for name, values in {"price": price, "time": time}.items()
    }
    cheaper = (price + time).argmin(axis=0)
    plan = plan_of(pd.DataFrame(columns).assign(picked=np.array(answers)[cheaper]), target="picked")
    own_worth = {"alternative": "unordered"} if "mode" in spelling else {}
    assert directions(plan) == {"price": "lower", "time": "lower"} | own_worth
    winners = plan.X(plan.lessons).loc[plan.lessons["target"] == 1, ["price", "time"]]
    np.testing.assert_allclose(winners.sum(axis=1), (price + time).min(axis=0))


def test_a_surveys_grids_may_be_no_alternatives(plan_of, asked):
    items = [f"Q{grid}_{item}" for grid in (1, 2) for item in (1, 2, 3)]
    answers = pd.DataFrame(np.random.default_rng(0).integers(1, 4, (60, 6)), columns=items)
    rows = answers.assign(y=answers.median(axis=1).round())
    assert "--layout questions" in asked(rows)
    assert list(plan_of(rows, layout="alternatives").table) == items


def test_a_flag_wins_over_what_the_file_says_of_a_column():
    given = {"target": "rating", "higher_is_better": ["rent"], "levels": {"light": ["poor", "fair", "good"]}}
    plan = make_plan(EXAMPLE, given, {"lower_is_better": ["Rent,light"]})
    assert (directions(plan)["rent"], words(plan)["light"]) == ("lower", ["good", "fair", "poor"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": ""}, "--target COLUMN"),
        ({"target": "yy"}, "'yy'.*Did you mean 'y'"),
        ({"target": "colour"}, "--levels 'colour: red, green'"),
        ({"lower_is_better": "colour"}, "--levels 'colour: red, green'"),
        ({"ignore": "a,b,colour"}, "two criteria or more"),
        ({"ignore": ["y"]}, "both target and ignore"),
        ({"ignor": []}, "Did you mean 'ignore'"),
        ({"family": "tree"}, "family"),
        ({"monotone": "no"}, "monotone must look like true"),
        ({"shift": 20.0}, "Write 20% as 0.2"),
        ({"levels": {"colour": ["red"]}}, "'green' in row 2"),
        ({"bounds": {"a": [1, 0]}}, "low < high"),
        ({"bounds": {"y": 3}}, "bounds must look like"),
        ({"group": "a"}, "within any group|two criteria"),
        ({"layout": "questions"}, "price1, time1"),
        ({"constraints": [{"importance": "a", "at_least": 30}]}, "Write 30% as 0.3"),
        ({"constraints": [{"importance": "d", "above": "a"}]}, "names 'd'"),
        ({"constraints": [{"importance": x, "at_least": 0.6} for x in "ab"]}, '"the importance of b is at'),
    ],
)
def test_mistakes(table, plan_of, settings, message):
    with pytest.raises(ValueError, match=message) as raised:
        plan_of(table.assign(colour=["red", "green"] * 20), **settings)
    assert not re.search(r"Scaler|Choquet|Importance\(|\w=", str(raised.value))


def test_a_refusal_tells_of_the_misreading_behind_it(table, tmp_path):
    marks = [f"{1 + row % 4},{5 + row % 5}" for row in table.index]  # decimals, or lists of choices
    table.assign(y=marks).to_excel(tmp_path / "t.xlsx", index=False)
    with pytest.raises(ValueError, match=r"'y' was read as text.*--decimal ,"):
        make_plan(tmp_path / "t.xlsx", {"target": "y"})
    assert make_plan(tmp_path / "t.xlsx", {"target": "y", "decimal": ","}).lessons["target"].iloc[1] == 2.6


def test_too_few_rows(table, plan_of):
    with pytest.raises(ValueError, match="Only 5 rows"):
        plan_of(table.head(5))


@pytest.mark.parametrize(
    ("key", "values", "column"),
    [
        ("missing", ["-99,0", "don't know"], ""),
        ("levels", ["$1,200", "it's"], "a b"),
        ("gap_codes", ["-9"], "x"),
        ("missing", ["--"], ""),
        ("levels", ["8:00", "9:00"], "time"),
        ("levels", ["1: poor", "2; good"], "Q1: taste, at home"),
    ],
)
def test_advice_can_be_pasted_into_a_shell(key, values, column):
    typed = getattr(parser().parse_args(["fit", "t", *shlex.split(flag(key, *values, column=column))]), key)
    assert from_flag(key, typed) == ({column: values} if column else values)


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("monotone", "False", False),
        ("shift", ".2", 0.2),
        ("generator", "-.5", -0.5),
        ("levels", "time:8:00,9:00", {"time": ["8:00", "9:00"]}),
    ],
)
def test_a_value_as_people_type_it(key, typed, value):
    assert from_flag(key, [typed]) == value


def test_the_readers_advice_comes_as_flags():
    advice = """Set missing=["n/a", "tbd"], header_row=3, text=['a b'] or decimal=","."""
    assert in_flags(advice) == "Set --missing n/a,tbd, --header-row 3, --text 'a b' or --decimal ,."


def test_settings_syntax(tmp_path):
    assert from_flag("levels", ['size: s, "m, l"; a:b: 1,2;']) == {"size": ["s", "m, l"], "a:b": ["1", "2"]}
    with pytest.raises(ValueError, match="Write --levels"):
        from_flag("levels", ["low, high"])
    (tmp_path / "s.toml").write_text("ignore = a")
    with pytest.raises(ValueError, match=r"s\.toml is not TOML.*line 1"):
        read_settings(tmp_path / "s.toml")
