"""Each kind of advice is taken from the command's own words, and followed by flag and by file."""

import re
import shlex
import tomllib
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w

from aggfit_cli.__main__ import parser, run
from aggfit_cli.advice import Doubt
from aggfit_cli.output.settings_file import settings_toml
from aggfit_cli.plan import make_plan
from aggfit_cli.settings import FLAGS, from_flag
from tests.cli.choice_tables import as_questions, journeys

INPUTS = Path(__file__).with_name("inputs")


def messy():
    """A table with a column for most of what the command has to guess."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.random((120, 5)).round(3), columns=["a", "b", "hill", "noise", "sparse"])
    rows["light"] = rng.choice(["poor", "fair", "good"], 120)
    rows["colour"] = rng.choice(["red", "green", "blue"], 120)
    rows["year"] = rng.integers(1990, 2020, 120)
    rows["judge"] = np.arange(120) % 12
    rows["flat"] = [f"Flat {row % 60}" for row in rows.index]
    rows["y"] = 2 * rows["a"] + rows["b"] - 3 * abs(rows["hill"] - 0.5) + rng.normal(0, 0.1, 120)
    rows["y"] += rows["light"].map({"poor": 0, "fair": 0.3, "good": 0.6})
    rows.loc[:79, "sparse"] = np.nan
    rows.loc[[1, 2, 100], ["b", "year", "sparse"]] = -99
    rows.loc[5, "b"] = 40
    return rows


def numbered():
    return as_questions(journeys(60, 0).assign(alternative=list("ABCD") * 60))


@pytest.fixture(scope="module")
def first_plan(tmp_path_factory):
    made = {
        "messy": messy,
        "numbered": numbered,
        "copies": lambda: messy()[["a", "light", "y"]].assign(again=lambda rows: rows["a"].round(1)),
        "ratings": lambda: messy()[["a", "noise", "y"]].round(1),
    }
    folder = tmp_path_factory.mktemp("tables")
    for name, make in made.items():
        make().to_csv(folder / f"{name}.csv", index=False)
    paths = {path.stem: path for path in (*INPUTS.iterdir(), *folder.iterdir())}
    return cache(lambda name, target: make_plan(paths[name], {"target": target}))


def written_for(plan):
    return settings_toml(plan, Path("results"))


def flags_of(typed):
    parsed = vars(parser().parse_args(["fit", "table", *shlex.split(typed)]))
    return {key: from_flag(key, values) for key, values in parsed.items() if key in FLAGS and values}


def edited(text, flags):
    """As a person would: they add to what is there, and take nothing out."""
    settings = tomllib.loads(text)
    for key, value in flags.items():
        if isinstance(value, dict):
            settings[key] = settings.get(key, {}) | value
        elif isinstance(value, list):
            settings[key] = [*settings.get(key, []), *value] if any(value) else []
        else:
            settings[key] = value
    return tomllib.loads(tomli_w.dumps(settings))


def meaning(name):
    return lambda plan: next((c.meaning for c in plan.criteria if c.name == name), None)


def gaps(name):
    return lambda plan: plan.table[name].isna().sum() if name in plan.table else None


ADVICE = [
    ("messy", "y", "--lower a", meaning("a"), "lower is better"),
    ("messy", "y", "--lower light", meaning("light"), "good < fair < poor"),
    ("messy", "y", "--higher hill", meaning("hill"), "higher is better"),
    ("messy", "y", "--higher noise", lambda plan: plan.criteria[3].basis, "given"),
    ("messy", "y", "--lower noise", lambda plan: plan.criteria[3].basis, "given"),
    ("ratings", "y", "--unordered noise", meaning("noise"), "no order"),
    ("messy", "y", "--unordered flat", meaning("flat"), "no order"),
    ("messy", "y", "--ignore sparse", meaning("sparse"), None),
    ("messy", "y", "--gap-codes 'year: -99' --use year", gaps("year"), 3),
    ("messy", "y", "--use b", gaps("b"), 0),
    ("messy", "y", "--gap-codes 'b: -99, 40'", gaps("b"), 4),
    ("messy", "y", "--ignore judge", lambda plan: plan.settings.respondent, "flat"),
    ("messy", "y", "--lower y", lambda plan: plan.target.sign, -1),
    ("ratings", "y", "--same-scale ''", lambda plan: plan.criteria[0].shared, None),
    ("messy", "y", "--levels 'colour: worst, ..., best'", meaning("colour"), "red < green < blue"),
    ("copies", "y", "--ignore again", meaning("again"), None),
    ("copies", "y", "--use again", lambda plan: Doubt in map(type, plan.choices), False),
    ("numbered", "choice", "--unordered alternative", meaning("alternative"), "no order"),
]


@pytest.mark.parametrize(("name", "target", "advice", "look", "expected"), ADVICE, ids=[a[2] for a in ADVICE])
def test_advice_does_what_it_says(first_plan, name, target, advice, look, expected):
    first = first_plan(name, target)
    path = first.source
    assert any(advice in choice.reason for choice in first.choices)
    assert look(first) != expected

    flags = flags_of(advice.replace("worst, ..., best", "red, green, blue"))
    written = written_for(first)
    alone = make_plan(path, {"target": target}, flags)
    assert look(alone) == expected
    for given, typed in (
        (tomllib.loads(written), flags),
        (edited(written, flags), {}),
        (tomllib.loads(written_for(alone)), {}),
    ):
        again = make_plan(path, given, typed)
        assert (again.criteria, again.choices) == (alone.criteria, alone.choices)
        pd.testing.assert_frame_equal(again.table, alone.table)
        pd.testing.assert_frame_equal(again.lessons, alone.lessons)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("rank_zero_unranked", "rank"),
        ("counts", "satisfaction"),
        ("avail_long", "chosen"),
        ("zero_based_wide", "choice"),
        ("priority", "priority"),
        ("second_outcome", "rating"),
        ("year_in_the_target", "overall"),
    ],
)
def test_the_first_replies_settle_every_question_by_flag_or_by_line(asked, name, target):
    path = INPUTS / f"{name}.csv"
    replies = re.findall(
        r"\n\n.*\n  If .*?: (--.*)\n    or in the settings, add the line (.*)", asked(path, target=target)
    )
    typed, lines = zip(*replies, strict=True)
    by_flag = make_plan(path, {"target": target}, flags_of(" ".join(typed)))
    by_line = make_plan(path, tomllib.loads("\n".join([f'target = "{target}"', *lines])))
    assert by_flag.criteria == by_line.criteria
    pd.testing.assert_frame_equal(by_flag.lessons, by_line.lessons)


def test_a_reply_never_teaches_a_key_twice(asked):
    message = asked(INPUTS / "priority.csv", target="priority", lower_is_better=["impact"], ignore=[])
    assert 'change its line to lower_is_better = ["impact", "priority"]' in message


def test_advice_against_a_stated_direction_is_no_clash(table, plan_of):
    doors = table["a"].map(lambda a: ["2", "3", "4", "5more"][int(4 * a)])
    rows = table.assign(a=doors)
    (doubt,) = (choice for choice in plan_of(rows, lower_is_better="a").choices if isinstance(choice, Doubt))
    assert doubt.reason.endswith("--higher a in place of --lower a")
    assert Doubt not in map(type, plan_of(rows, higher_is_better="a").choices)


def test_the_command_in_the_settings_runs_as_it_is(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.to_csv("my flats.csv", index=False)
    run(["fit", "my flats.csv", "--target=y", "--max-order=1", "--resamples=1"], tell=len)
    settings = Path("my flats-fit/settings.toml")
    first = settings.read_text("utf-8")
    Path("my flats-fit/model.json").unlink()
    run(shlex.split(re.search("#   aggfit (.*)", first)[1]), tell=len)
    assert settings.read_text("utf-8") == first and Path("my flats-fit/model.json").exists()


@pytest.fixture
def rerun(tmp_path):
    """Plan with the file that another plan wrote."""
    return lambda plan, typed="": make_plan(plan.source, tomllib.loads(written_for(plan)), flags_of(typed))


def test_a_rerun_keeps_its_doubts_and_puts_no_guess_in_the_users_mouth(plan_of, rerun):
    first = plan_of(messy(), higher_is_better=["a"])
    again = rerun(rerun(first))
    assert again.choices == first.choices
    assert sum(isinstance(choice, Doubt) for choice in again.choices) > 1
    assert [choice.subject for choice in again.choices if "You said" in choice.reason] == ["a"]


def test_a_guess_is_confirmed_by_deleting_its_record(plan_of):
    first = plan_of(messy())
    given = tomllib.loads(re.sub(r"(?m)^guessed\.peaked.*", "", written_for(first)))
    again = make_plan(first.source, given)
    hill = [[choice for choice in plan.choices if choice.subject == "hill"] for plan in (first, again)]
    assert ["You said" in choice.reason for (choice,) in hill] == [False, True]


def test_flags_add_to_the_files_lists(plan_of, rerun):
    plan = plan_of(messy(), ignore=["a"], lower_is_better=["light"], gap_codes={"b": [-99]}, missing=["red"])
    plan = rerun(rerun(plan, "--ignore noise --lower hill --gap-codes 'b: 40' --missing blue"))
    assert not {"a", "noise"} & set(plan.table)
    assert (meaning("light")(plan), meaning("hill")(plan)) == ("good < fair < poor", "lower is better")
    assert gaps("b")(plan) == 4
    assert plan.settings.missing == ["red", "blue"]
    assert {"a", "noise"} & set(rerun(plan, "--use a").table) == {"a"}
    assert {"a", "noise"} <= set(rerun(plan, "--ignore ''").table)


def test_a_line_added_at_the_end_is_a_setting(plan_of):
    first = plan_of(messy().rename(columns={"light": 'the "light" = é.'}))
    again = make_plan(first.source, tomllib.loads(written_for(first) + 'use = ["year"]\n'))
    assert set(again.table) == {*first.table, "year"}


def test_what_can_have_no_effect_is_said(plan_of):
    plan = plan_of(messy(), respondent="judge", unordered=["judge"])
    assert Doubt in [type(c) for c in plan.choices if c.subject == "judge" and "no effect" in c.reason]


def test_a_new_setting_can_change_the_model_and_an_edited_model_holds(fitted, table, tmp_path):
    first = fitted(table, "--target", "y")
    settings = first.folder / "settings.toml"
    assert first.summary["model"] == "weighted sum"
    assert fitted(first.path, "--settings", settings, "--peaked", "c").summary["model"] == "curves"

    text = re.sub(r'(?m)^model = "weighted sum"', 'model = "interactions"', settings.read_text("utf-8"))
    (tmp_path / "edited.toml").write_text(text, "utf-8")
    named = fitted(first.path, "--settings", tmp_path / "edited.toml")
    assert (named.summary["model"], named.summary["settings"]["terms"]) == ("interactions", "both")
    assert "held-out rows support another: --model 'weighted sum'" in named.told


def test_a_guessed_rule_for_gaps_gives_way(fitted, table):
    first = fitted(table.assign(a=table["a"].mask(table.index % 5 == 0)), "--target", "y")
    other = re.search(r"To take it: --gaps (\w+)", first.told)[1]
    again = fitted(first.path, "--settings", first.folder / "settings.toml", "--gaps", other)
    assert first.summary["settings"]["gaps"] != other == again.summary["settings"]["gaps"]
    assert not first.predictions["prediction"].equals(again.predictions["prediction"])


def test_settings_of_an_earlier_release_give_no_alternative_a_worth(plan_of):
    stored = {"target": "choice", "layout": "questions", "same_scale": [], "model": "weighted sum", "top": 1}
    rows = as_questions(journeys(30, 0))
    assert "alternative" not in plan_of(rows, **stored).table
    assert "alternative" in plan_of(rows, **stored, unordered=["alternative"]).table
    assert "alternative" in plan_of(rows, target="choice", layout="questions").table
