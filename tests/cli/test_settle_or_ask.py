"""A guess is settled by the rows, or asked. The expected errors are least squares', told the truth."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from aggfit_cli.fit.ladder import Tester as FoldTester
from aggfit_cli.fit.models import Recipe
from aggfit_cli.fit.work import Work
from aggfit_cli.plan import MAX_COLUMNS, make_plan

INPUTS = Path(__file__).with_name("inputs")


def held_out_error(plan):
    recipe = Recipe(family="regressor", max_order=1, gaps="stable")
    return FoldTester(plan, Work()).test({"sum": recipe}, "")["sum"].in_value.mean


@pytest.mark.parametrize(
    ("name", "target", "said", "error"),
    [
        ("used_cars", "price", "year: a criterion", 314),
        ("seven_bedrooms", "price", "bedrooms: 7, 8 is read as a value", 2.5),
        ("district_codes", "price", "district: its numbers are labels", 7.3),
        ("zero_for_not_asked", "overall", "0 is read as a gap", 0.37),
    ],
)
def test_the_rows_settle_a_reading(name, target, said, error):
    plan = make_plan(INPUTS / f"{name}.csv", {"target": target, "kind": "score"})
    assert said in str(list(map(str, plan.choices)))
    assert held_out_error(plan) < 1.15 * error


def test_a_running_number_never_wins_a_place(table, plan_of):
    rows = table.sort_values("y").assign(number=range(1981, 2021))
    assert list(plan_of(rows).table) == ["a", "b", "c"]


def test_only_the_second_outcome_is_accused(asked):
    message = asked(INPUTS / "second_outcome.csv", target="rating")
    assert "--ignore would_recommend" in message and "food" not in message


def test_a_code_page_is_asked_for():
    with pytest.raises(ValueError, match="--encoding cp1250"):
        make_plan(INPUTS / "polish_in_windows_1250.csv", {"target": "price"})


def test_a_raters_rows_stay_together():
    found, told = (
        make_plan(INPUTS / "raters.csv", {"target": "mark", **more}) for more in ({}, {"respondent": "rater"})
    )
    pd.testing.assert_frame_equal(found.lessons, told.lessons, check_dtype=False)


def test_a_rater_who_matters_is_asked_about(table, asked):
    rows = pd.concat([table] * 3, ignore_index=True).assign(judge=[f"J{k % 9}" for k in range(120)])
    message = asked(rows.assign(y=rows["y"] + 20 * (rows.index % 9)))
    assert "--respondent judge" in message and "--unordered judge" in message


def test_a_panel_is_tested_on_other_units(fitted):
    run = fitted(INPUTS / "panel.csv", "--target=wellbeing")
    assert run.predictions.groupby("uCode")["fold"].nunique().eq(1).all()
    assert run.summary["held_out_error"] > 5 and not run.summary["interactions_help"]
    assert "peaked" not in run.summary["directions"].values()


def test_copies_take_no_class_out_of_training(fitted):
    run = fitted(INPUTS / "checklist.csv", "--target=risk")
    assert (run.predictions["held_out_class"] == run.predictions["risk"]).mean() > 0.9
    assert run.summary["unsure_directions"] == []
    np.testing.assert_allclose(run.importances, [0.5, 0.33, 0.17], atol=0.06)


@pytest.mark.parametrize(
    ("name", "units"), [("kilograms", "in lb.*in kg"), ("percent", "in plain numbers.*in %")]
)
def test_new_rows_in_another_unit_are_refused(fitted, predicted, name, units):
    run = fitted(INPUTS / f"{name}.csv", "--target=rating", "--max-order=1", tested=False)
    with pytest.raises(ValueError, match=units):
        predicted(run.folder, INPUTS / f"{name}_later.csv")


def test_a_workbook_is_read_as_a_csv_is():
    from_csv, from_book = (
        make_plan(INPUTS / f"durations.{kind}", {"target": "rating"}) for kind in ("csv", "xlsx")
    )
    pd.testing.assert_frame_equal(from_csv.table, from_book.table)
    assert from_csv.units == from_book.units
    with pytest.raises(ValueError, match="one unit"):
        make_plan(INPUTS / "percent_and_plain.xlsx", {"target": "rating"})


def test_an_alternative_may_lack_columns(fitted):
    run = fitted(INPUTS / "bike_has_no_cost.csv", "--target=choice")
    assert set(run.predictions["alternative"]) == {"car", "bus", "bike"}
    assert run.summary["probabilities"]["log_likelihood"] > -0.71  # a logit fitted to all has −0.678
    assert pd.read_csv(run.folder / "importances.csv", index_col=0).loc["wait", "influence"] > 0.02


def test_a_table_that_is_too_wide_is_refused(plan_of):
    rows = pd.DataFrame(np.random.default_rng(0).random((12, MAX_COLUMNS + 2))).add_prefix("x")
    with pytest.raises(ValueError, match=f"at most {MAX_COLUMNS}"):
        plan_of(rows, target="x0")


def contents(path):
    if path.suffix != ".xlsx":
        return path.read_text("utf-8")
    with zipfile.ZipFile(path) as book:
        return "".join(book.read(name).decode() for name in book.namelist())


@pytest.mark.parametrize("ignored", ["salary,diagnosis", "salary,diagnosis,name"])
def test_no_cell_of_a_left_out_column_is_shared(table, fitted, ignored):
    rows = range(len(table))
    private = {
        "name": [f"MARKname{row}" for row in rows],
        "phone": [f"MARKphone{row}" for row in rows],
        "rater": [f"MARKrater{row % 10}" for row in rows],
        "salary": [987_654_000 + 7 * row**2 for row in rows],
        "diagnosis": [f"MARKdiagnosis{row % 3}" for row in rows],
        "customer id": [987_655_000 + 3 * row**2 for row in rows],
        "same": "MARKsame",
        "born": [f"1987-06-{row % 28 + 1:02}" for row in rows],
    }
    run = fitted(table.assign(**private), "--target=y", "--ignore", ignored, sheet_rows=(50, 2))
    marks = ["MARKphone", "MARKrater", "MARKdiagnosis", "MARKsame", "98765400", "98765500", "1987-06"]
    texts = {path.name: contents(path) for path in run.folder.iterdir() if path != run.path}
    assert all(mark in texts["predictions.csv"] for mark in marks)
    del texts["predictions.csv"]
    shared = "".join(texts.values()) + run.told
    assert [mark for mark in marks if mark in shared] == []
    assert ("MARKname" in shared) == ("name: names the rows" in run.told) == ("name" not in ignored)


def test_grades_that_fall_with_the_criteria_may_count_from_the_best(table, plan_of, asked):
    grades = pd.qcut(table["y"], 4, labels=False)
    assert "If 1 is: --lower y" in asked(table.assign(y=4 - grades))
    assert plan_of(table.assign(y=1 + grades)).target.sign == 1


def test_numbered_units_group_the_rows(table, plan_of):
    rows = table.loc[table.index.repeat(3)].assign(herd=np.repeat(np.arange(5001, 5041), 3))
    assert plan_of(rows.assign(a=rows["a"] + np.tile([0, 0.01, 0.02], 40))).settings.respondent == "herd"
