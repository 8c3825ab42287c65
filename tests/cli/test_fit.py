"""`aggfit fit`, judged by the files that it writes."""

import re
import subprocess
import sys
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from aggfit import StableMeanRegressor
from aggfit.tables.writer import latex_table, spreadsheet_csv
from aggfit_cli import __main__ as command
from aggfit_cli.fit.findings import examine
from aggfit_cli.fit.models import Recipe, fit
from aggfit_cli.fit.work import Work
from analysis.own_data import EXAMPLE

INPUTS = Path(__file__).with_name("inputs")


@pytest.fixture(scope="module")
def flats(fitted):
    return fitted(EXAMPLE, "--target", "rating")


@pytest.fixture(scope="module")
def survey(fitted):
    """Ratings from 1 to 5 by 20 people, with gaps, words with and without an order, and a hostile name."""
    rng = np.random.default_rng(0)
    food, side = rng.integers(0, 3, (2, 120))
    wait = rng.uniform(0, 30, 120).round(1)
    stars = 2 + food + np.array([0, 1, -0.5])[side] - wait / 15 + rng.normal(0, 0.3, 120)
    columns = {
        "who": np.arange(120) // 6,
        "food": np.array(["poor", "fair", "good"])[food],
        "<b>side</b>": np.array(["=1+1", "<i>", "west"])[side],
        "wait": np.where(rng.random(120) < 0.1, -99, wait),
        "stars": stars.round().clip(1, 5).astype(int),
    }
    return fitted(pd.DataFrame(columns), "--target", "stars", "--respondent", "who")


def misordered(rows, column):
    """The share of pairs within a fold, counted one by one."""
    losses = [
        (1 - np.sign((a[0] - b[0]) * round(a[1] - b[1], 12))) / 2
        for _, fold in rows.groupby("fold")
        for a, b in combinations(fold[["target", column]].to_numpy(), 2)
        if a[0] != b[0]
    ]
    return np.mean(losses)


def test_the_example_gives_back_its_formula(flats):
    assert (flats.summary["model"], flats.summary["interactions_help"]) == ("interactions", True)
    importances = flats.importances[["rent", "area", "commute", "light"]]
    np.testing.assert_allclose(importances, [0.3, 0.3, 0.3, 0.1], atol=0.04)
    assert flats.summary["held_out_error"] < 0.3
    assert re.search(r"Most of all, .*lower rent \(", flats.report) and "lower area (" not in flats.report


def test_a_prediction_is_the_summarys_line_of_the_models_score(flats, survey):
    for run in (flats, survey):
        rows = run.predictions.replace({-99: np.nan, "'=1+1": "=1+1"})
        line = run.summary["intercept"] + run.summary["scale"] * run.model(rows)
        np.testing.assert_allclose(rows["prediction"], line, rtol=1e-12)


def test_the_ladder_can_be_recomputed_from_the_files(flats, survey):
    for rung in flats.summary["ladder"]:
        error = (flats.held_out[rung["model"]] - flats.held_out["target"]).abs().mean()
        assert rung["error"] == pytest.approx(error)
        assert f">{error:.3g}<" in flats.report
    for rung in survey.summary["ladder"]:
        assert rung["error"] == pytest.approx(misordered(survey.held_out, rung["model"]))
    rows = flats.predictions.rename(columns={"rating": "target"})
    assert flats.summary["held_out_misordered"] == pytest.approx(misordered(rows, "held_out_prediction"))
    assert len(flats.summary["ladder"]) == len(survey.summary["ladder"]) == 4


def test_a_ladder_of_classes_can_be_recomputed_despite_ties_and_noise(fitted):
    # Equal weights tie many rows, and a line through such classes may fall.
    rows = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (45, 4)), columns=["a", "b", "c", "y"])
    run = fitted(rows, "--target=y", "--higher=a,b,c")
    for rung in run.summary["ladder"]:
        assert rung["error"] == pytest.approx(misordered(run.held_out, rung["model"]))


def test_an_estimate_lies_inside_its_interval(flats, survey):
    for run in (flats, survey):
        rows = pd.read_csv(run.folder / "importances.csv")
        assert rows["importance"].between(rows["low"], rows["high"]).all()
        for way in ("resampled", "shifted"):
            assert run.ranking["rank"].between(run.ranking[f"{way}_low"], run.ranking[f"{way}_high"]).all()
    assert flats.ranking["shifted_top_chance"].sum() == pytest.approx(10)


def test_moving_the_weights_swaps_only_rows_that_are_close(fitted):
    # With weights 0.52 and 0.48, each moved by up to 20%, (0, 1) beats (1, 0) in about a third of draws.
    X = pd.DataFrame([[1, 0], [0, 1], *np.random.default_rng(0).random((20, 2)) * 0.3], columns=["a", "b"])
    run = fitted(X.assign(y=X @ [0.52, 0.48]), "--target=y", "--top=1", "--use=a,b,y", "--max-order=1")
    first, second = np.random.default_rng(1).uniform(0.8, 1.2, (2, 100_000))
    chance = np.mean(0.52 * first > 0.48 * second)
    np.testing.assert_allclose(run.ranking["shifted_top_chance"][:3], [chance, 1 - chance, 0], atol=0.08)


def test_classes(survey):
    rows = survey.predictions
    assert survey.summary["family"] == "classifier"
    assert rows["predicted_class"].between(1, 5).all()
    assert rows["prediction"].mean() == pytest.approx(rows["stars"].mean())
    assert (rows["predicted_class"] == rows["stars"]).mean() > 0.6
    assert f"It puts {(rows['held_out_class'] == rows['stars']).mean():.1%} of held-out rows" in survey.told
    assert "Held-out classes" in survey.report


def test_a_persons_rows_stay_together(survey):
    assert survey.predictions.groupby("who")["fold"].nunique().eq(1).all()
    assert survey.predictions["fold"].nunique() == 3


def test_a_reading_is_said_and_advice_names_real_flags(survey):
    assert re.search(r"wait: -99 is read as a gap.*--use wait", survey.told)
    assert survey.summary["directions"] == {"food": "higher", "<b>side</b>": "unordered", "wait": "lower"}
    for name in re.findall(r"(?<= )--[a-z-]+", survey.told):
        assert name in command._options("fit")


def test_users_text_stays_text(survey):
    assert "&lt;b&gt;side" in survey.report
    assert "<b>side" not in survey.report and "<i>" not in survey.report
    assert "'=1+1" in set(survey.predictions["<b>side</b>"])
    table = pd.DataFrame({"=name": ["=1+1", "[$a_b$] 5%", "rent <500|a--b"], "value": [-1.5, 2, 3]})
    assert spreadsheet_csv(table[:2]) == "\ufeff'=name,value\n'=1+1,-1.5\n[$a_b$] 5%,2.0\n"
    assert r"{{[}\$a\_b\$] 5\%} & 2.000" in latex_table(table)
    assert r"rent \ensuremath{<}500\textbar{}a-{}-b" in latex_table(table)


def test_the_written_settings_give_the_same_result(fitted, survey):
    again = fitted(survey.path, "--settings", survey.folder / "settings.toml")
    for name in ("model.json", "predictions.csv", "importances.csv", "ranking.csv", "held_out.csv"):
        assert (again.folder / name).read_bytes() == (survey.folder / name).read_bytes(), name
    assert again.summary["settings"] == survey.summary["settings"]


def test_edited_settings_are_not_lost_to_another_run(table, tmp_path):
    table.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "settings.toml").write_text("# mine")
    command.run(
        ["fit", f"{tmp_path}/t.csv", "--target=y", "--max-order=1", "--resamples=1", f"--out={tmp_path}"]
    )
    assert (tmp_path / "settings.previous.toml").read_text() == "# mine"


def test_a_weighted_mean_gets_its_exact_weights_and_trade_offs(fitted, table):
    run = fitted(table.assign(a=200 * (1 - table["a"])).rename(columns={"a": "price"}), "--target", "y")
    assert (run.summary["model"], run.summary["interactions_help"]) == ("weighted sum", False)
    rates = {row["criterion"]: row["median"] for row in run.summary["trade_offs"]}
    assert rates == pytest.approx({"b": 30 / 0.25, "c": 20 / 0.25}, rel=1e-4)


def test_a_bend_is_not_taken_for_an_interaction(fitted):
    X = pd.DataFrame(np.random.default_rng(0).random((120, 3)), columns=["a", "b", "noise"])
    run = fitted(X[["a", "b"]].assign(y=X["a"] ** 0.3 + X["b"] ** 3 + X["noise"] / 5), "--target", "y")
    assert (run.summary["model"], run.summary["interactions_help"]) == ("curves", False)


def test_ordinary_files(fitted):
    run = fitted(INPUTS / "price_hidden_by_correlation.csv", "--target", "chosen", "--group", "ask")
    assert run.importances["price"] == pytest.approx(0.4, abs=0.05)
    assert fitted(INPUTS / "numbered_districts.csv", "--target", "rating").summary["held_out_error"] < 0.4
    np.testing.assert_allclose(
        fitted(INPUTS / "code_99.csv", "--target=overall").importances, [0.5, 0.3, 0.2], atol=0.01
    )
    assert "too few rows to tell" in fitted(INPUTS / "numbered_names.csv", "--target", "rating").report


def test_constraints_hold_and_their_cost_is_given(fitted, table, tmp_path):
    (tmp_path / "s.toml").write_text('constraints = [{ importance = "C", above = "a" }]')
    run = fitted(table, "--target", "y", "--settings", tmp_path / "s.toml")
    assert run.importances["c"] >= run.importances["a"] - 1e-9
    errors = run.held_out[["chosen", "unconstrained"]].sub(run.held_out["target"], axis=0).abs().mean()
    assert errors["chosen"] > 1 > errors["unconstrained"]
    assert f"So they cost {errors['chosen'] - errors['unconstrained']:.3g}" in run.report


def test_winners_and_losers(fitted, table, tmp_path):
    names = np.array([f"Item {i}" for i in range(40)])
    first, second = np.random.default_rng(0).integers(40, size=(2, 200))
    wins = table["y"].to_numpy()[first] > table["y"].to_numpy()[second]
    pairs = {"Winner": names[np.where(wins, first, second)], "Loser": names[np.where(wins, second, first)]}
    pairs = pd.DataFrame(pairs)[first != second].assign(judge=lambda rows: rows.index % 10)
    pairs.assign(Loser=pairs["Loser"].str.upper()).to_csv(tmp_path / "pairs.csv", index=False)
    items = table.drop(columns="y").assign(name=names, b=-table["b"])

    run = fitted(items, "--pairs", tmp_path / "pairs.csv", "--respondent", "judge")
    assert run.summary["directions"] == {"a": "higher", "b": "lower", "c": "higher"}
    assert run.predictions["prediction"].corr(table["y"]) > 0.99
    assert run.held_out.groupby("respondent")["fold"].nunique().eq(1).all()
    again = fitted(items, "--settings", run.folder / "settings.toml")
    pd.testing.assert_frame_equal(again.held_out, run.held_out)
    with pytest.raises(ValueError, match=r"pairs\.csv: row \d+ has 'I\w+ 39', which is not in"):
        fitted(items[:39], "--pairs", tmp_path / "pairs.csv")


@pytest.mark.parametrize(
    ("intercept", "scale", "settings"),
    [
        (0, 1, {}),
        (0, 100, {}),
        (500, 70, {}),
        (9, -4, {"lower_is_better": "y"}),
        (9, -4, {"lower_is_better": "y", "bounds": {"y": [5, 9]}}),
    ],
)
def test_a_mean_is_recovered_in_any_unit_of_the_target(table, plan_of, intercept, scale, settings):
    X = table[["a", "b", "c"]].copy()
    X.iloc[:5, 0] = X.iloc[5:10, 1] = np.nan
    mean = (X.fillna(0) @ [5, 3, 2]) / (X.notna() @ [5, 3, 2])
    plan = plan_of(X.assign(y=intercept + scale * mean), **settings)
    formula = fit(plan, Recipe(family="mean"), plan.lessons)
    np.testing.assert_allclose(formula.model.weights, [0.5, 0.3, 0.2], atol=1e-5)
    np.testing.assert_allclose([formula.line.intercept, formula.line.scale], [intercept, scale], rtol=1e-5)


def test_a_named_model_has_no_ladder_and_no_curves(fitted, table):
    table.loc[0, "a"] = np.nan
    run = fitted(table, "--target", "y", "--family", "ranker")
    assert (run.summary["ladder"], run.model.curves, run.summary["rows"]) == ([], None, 39)
    assert (run.summary["intercept"], run.summary["scale"], run.predictions["note"][0]) == (0, 1, "needs a")


def test_a_means_unordered_words_take_the_order_of_their_values(plan_of, table):
    side = np.array(["west", "north", "south", "east"])[np.arange(40) % 4]
    plan = plan_of(table.assign(side=side, y=table["y"] + 10 * (np.arange(40) % 4)))
    model = fit(plan, Recipe(family="mean"), plan.lessons).model
    assert model.scaler.levels_["side"] == ["west", "north", "south", "east"]


@pytest.mark.parametrize("curves", [False, True])
def test_the_order_of_columns_does_not_matter(plan_of, curves):
    rows = pd.read_csv(EXAMPLE).rename(columns={"rating": "y"})[:24]
    rows.loc[3, "area"] = np.nan
    recipe = Recipe(family="regressor", max_order=1, curves=curves, gaps="average")
    plans = [plan_of(rows), plan_of(rows[["light", "y", "commute", "rent", "area"]])]
    first, second = (fit(plan, recipe, plan.lessons).predict(plan.table) for plan in plans)
    pd.testing.assert_frame_equal(first, second, rtol=1e-9)


def test_held_out_rows_are_not_learned_from(table, plan_of):
    def held_out():
        return examine(plan_of(table, max_order=1, resamples=1), Work()).held_out.predicted["prediction"]

    before = held_out()
    best = table["y"].idxmax()
    table.loc[best, "y"] += 50
    assert held_out()[best] == before[best]


def test_a_long_wait_is_told_once_and_in_flags(table, plan_of, monkeypatch, capsys):
    monkeypatch.setattr("aggfit.choquet.estimators.base.MANY_MINUTES", 0)
    monkeypatch.setattr("aggfit_cli.fit.messages._said", set())
    examine(plan_of(table, max_order=1, resamples=2), Work())
    (told,) = capsys.readouterr().err.splitlines()
    assert "may take about" in told and "=" not in told
    assert {"--max-order"} <= set(re.findall(r"--[a-z-]+", told)) <= set(command._options("fit"))


def test_the_librarys_refusal_names_flags(plan_of):
    rows = pd.DataFrame(np.random.default_rng(0).random((60, 41))).add_prefix("x")
    with pytest.raises(ValueError, match=r"--max-order.*--method search"):
        examine(plan_of(rows.rename(columns={"x40": "y"}), method="l1"), Work())


def test_a_mean_that_stops_early_is_doubted(table, plan_of, monkeypatch):
    monkeypatch.setattr(
        "aggfit_cli.fit.models.StableMeanRegressor", partial(StableMeanRegressor, max_iter=1, tol=1e-12)
    )
    rng = np.random.default_rng(0)
    X = table[["a", "b", "c"]].mask(rng.random((40, 3)) < 0.2)
    found = examine(
        plan_of(X.assign(y=X.mean(axis=1) + rng.normal(0, 0.2, 40)), family="mean", resamples=1), Work()
    )
    assert re.search(r"stopped before converging.*--ignore", "".join(map(str, found.doubts)))


def test_criteria_that_never_meet_are_doubted(table, plan_of):
    def doubted(rows):
        found = examine(plan_of(rows, family="mean", resamples=1), Work())
        return [doubt.subject for doubt in found.doubts if "never in a row" in doubt.decision]

    rows = table.assign(c=table["c"][:20], a=table["a"][20:], b=table["b"][20:])
    assert doubted(rows) == ["c"]
    assert doubted(rows.assign(c=table["c"][:25])) == []


def test_a_placeholder_is_not_reported_as_a_finding(fitted, table):
    run = fitted(table, "--target", "y", "--lower", "y", "--higher", "a,b,c", "--max-order", "1")
    assert "No formula was found" in run.report


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "required: command"),
        ("fit absent.csv", "absent.csv: No such file"),
        ("fit t.csv", "--target COLUMN"),
        ("fit t.csv --target y --lowr a", "Did you mean '--lower'"),
        ("fit t.csv --target my y", "Put quotes"),
        ("fit t.csv --target y --top many", "top must look like 2"),
        ("fit t.csv --target y --group a --family mean --use b,c", "within any group"),
        ("fit t.csv --target y --family mean --max-order 2", "no use for max_order"),
        ("fit t.csv --target y --generator cubic", "generator"),
        ("fit t.csv --target y --generator geometric --scale minmax", "as for a zero"),
        ("fit t.csv --target y --backend opne", "Did you mean 'open'"),
        ("fit t.csv --target y --out t.csv", "File exists"),
        ("fit predictions.csv --target y --out .", "would replace"),
        ("predict t.csv t.csv", "t.csv"),
    ],
)
def test_a_mistake_is_one_line(table, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    for name in ("t.csv", "predictions.csv"):
        table.to_csv(name, index=False)
    monkeypatch.setattr(sys, "argv", ["aggfit", *arguments.split()])
    with pytest.raises(SystemExit, match=message) as raised:
        command.main()
    assert "\n" not in str(raised.value)


def test_help_imports_nothing_heavy():
    arguments = [sys.executable, "-X", "importtime", "-m", "aggfit_cli", "fit", "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "--respondent" in done.stdout
    assert "argparse" in done.stderr and "numpy" not in done.stderr
