"""Write the report and the files beside it."""

import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from aggfit.core import write_text
from aggfit.tables import latex_table, spreadsheet_csv
from aggfit_cli.fit.choices import ChoiceCalibration
from aggfit_cli.fit.classes import bands
from aggfit_cli.fit.findings import Findings
from aggfit_cli.output import sentences, tables
from aggfit_cli.output.folder import prepare, replacing_all
from aggfit_cli.output.report import report_html
from aggfit_cli.output.saved import Saved, ranges_of
from aggfit_cli.output.settings_file import as_given, settings_toml
from aggfit_cli.plan import Plan
from aggfit_cli.plan.offers import NOT_AVAILABLE
from aggfit_cli.spreadsheet import write_workbook

FILES = {
    "report.html": "This report",
    "settings.toml": "Every choice, to edit and run again",
    "predictions.csv": "Your whole table, left-out columns too, with each row's prediction and rank",
    "ranking.csv": "Each row's rank, and how stable it is",
    "held_out.csv": "Each row's fold, and what each model said of it when it was held out",
    "importances.csv": "Each criterion's importance and influence, with their intervals",
    "importances.tex": "The same, for LaTeX",
    "model.xlsx": "The model as live formulas, with a sheet for new rows",
    "model.json": "The model, with all that aggfit predict needs",
    "summary.json": "The figures of this report, and how the table was read",
}
PREVIOUS_SETTINGS = "settings.previous.toml"


def require_free(folder: Path, plan: Plan) -> None:
    """Refuse a folder that can't be written, or in which the results would replace an input."""
    for source in filter(None, (str(plan.source), plan.settings.pairs)):
        if Path(source).resolve() in [(folder / name).resolve() for name in FILES]:
            raise ValueError(f"The results would replace {source}. Choose another folder: --out FOLDER")
    prepare(folder, FILES)


def write_outputs(findings: Findings, folder: Path, *, tell: Callable[[str], None] = print) -> None:
    """A failed run leaves the last run's set whole. `tell` learns of the user's files that were kept."""
    require_free(folder, findings.plan)
    importances = findings.importances.reset_index()
    texts = {
        "report.html": report_html(findings, FILES),
        "settings.toml": settings_toml(findings.plan, folder),
        "predictions.csv": spreadsheet_csv(predictions(findings)),
        "ranking.csv": spreadsheet_csv(ranking(findings)),
        "held_out.csv": spreadsheet_csv(held_out(findings)),
        "importances.csv": spreadsheet_csv(importances),
        "importances.tex": latex_table(importances),
        "summary.json": json.dumps(summary(findings), indent=1, ensure_ascii=False) + "\n",
    }
    label = findings.calibration.label if findings.calibration else None
    saved = Saved.of(findings.formula, findings.plan, label)
    with replacing_all(folder, FILES, tell) as new:
        for name, text in texts.items():
            write_text(new / name, text)
        saved.save(new / "model.json")
        try:
            _write_workbook(saved, findings.plan, new / "model.xlsx")
        except ValueError as error:  # the other files are still worth having
            print(f"There is no model.xlsx. {error}", file=sys.stderr)
        settings = folder / "settings.toml"  # it may hold edits that this run wasn't given
        if settings.exists() and settings.read_bytes() != texts["settings.toml"].encode():
            shutil.copyfile(settings, new / PREVIOUS_SETTINGS)


def predictions(findings: Findings) -> pd.DataFrame:
    plan = findings.plan
    added = tables.predictions(findings.formula, plan.table, plan.groups)
    by_row = pd.DataFrame(columns=["prediction", "class", "fold"])
    if findings.held_out and not plan.settings.pairs:  # in pairs, a row is in many folds
        by_row = findings.held_out.predicted.assign(fold=findings.folds).set_axis(plan.lessons["row"])
    added["held_out_prediction"] = by_row["prediction"]
    if findings.formula.classes:
        added["held_out_class"] = by_row["class"]
    added["fold"] = by_row["fold"].astype("Int64")
    withheld = pd.Series(NOT_AVAILABLE, plan.as_typed.index.difference(plan.table.index), object)
    last = tables.scores(findings.formula, plan.table, plan.groups)
    rivals = tables.why_no_probability(findings.formula, last["score"], plan.groups)
    if len(notes := pd.concat([tables.why_not_scored(findings.formula, plan.table), rivals, withheld])):
        added["note"] = notes
    if findings.calibration and not plan.settings.pairs:
        last["held_out_probability"] = findings.calibration.probability.set_axis(plan.lessons["row"])
    return tables.beside(plan.as_typed, added | last)


def ranking(findings: Findings) -> pd.DataFrame:
    plan = findings.plan
    labels = {"row": plan.table.index.to_series(), "name": plan.names}
    if plan.groups is not None:
        labels["group"] = plan.groups.astype("Int64")
    table = pd.DataFrame(labels).join(findings.ranking)
    return table.sort_values([name for name in ("group", "rank") if name in table], kind="stable")


def held_out(findings: Findings) -> pd.DataFrame:
    """The lessons, with their folds and what each tested model was judged by: a prediction, or a score."""
    final = {"chosen": findings.held_out, "unconstrained": findings.unconstrained}
    trials = findings.selection.trials | final
    predicted = {
        name: trial.predicted["score" if trial.errors.of_pairs else "prediction"]
        for name, trial in trials.items()
        if trial
    }
    lessons = findings.plan.lessons
    if "respondent" in lessons:  # by number, since their labels may be names
        lessons = lessons.assign(respondent=pd.factorize(lessons["respondent"])[0] + 1)
    last = lessons.filter(["weight", "profile"])
    table = lessons.drop(columns=last.columns).assign(fold=findings.folds, **predicted).join(last)
    return table.assign(probability=findings.calibration.probability) if findings.calibration else table


def summary(findings: Findings) -> dict[str, Any]:
    plan = findings.plan
    trial = findings.held_out
    family = findings.selection.recipe.family
    comparison = findings.selection.comparison
    return {
        "target": plan.target.name,
        "family": family,
        "model": findings.selection.rung,
        "intercept": findings.formula.line.intercept,
        "scale": findings.formula.line.scale,
        "rows": plan.lessons["row"].nunique(),
        "directions": {criterion.name: criterion.direction for criterion in plan.criteria},
        "unsure_directions": [criterion.name for criterion in plan.criteria if criterion.basis == "unsure"],
        "held_out_misordered": trial and trial.in_order.mean,
        "held_out_error": trial.in_value.mean if trial and family != "ranker" else None,
        "interactions_help": comparison and comparison.interactions_help,
        "verdict": sentences.verdict(findings),
        "ladder": _records(findings.ladder) if findings.selection.rung else [],
        "trade_offs": _records(findings.trade_offs),
        "filled": plan.table.notna().mean().to_dict(),
        "ranges": ranges_of(plan),
        "choices": [asdict(choice) for choice in plan.choices],
        "cautions": list(map(str, findings.doubts)),
        "settings": as_given(plan.settings),
        "model_is_whole": True,  # so no model of an earlier release may take its units from here
        "probabilities": findings.calibration and _calibration(findings.calibration),
        "classes": findings.formula.classes and _records(bands(findings.formula)),
    }


def _write_workbook(saved: Saved, plan: Plan, path: Path) -> None:
    formula = saved.formula
    write_workbook(
        formula.model,
        path,
        plan.table.set_axis(plan.names),
        target=plan.target.name,
        intercept=formula.line.intercept,
        scale=formula.line.scale,
        spellings={name: saved.spellings(name) for name in formula.used},
    )


def _calibration(calibration: ChoiceCalibration) -> dict[str, Any]:
    figures = {key: value for key, value in vars(calibration).items() if key != "probability"}
    return figures | {"fifths": _records(calibration.fifths), "shares": _records(calibration.shares)}


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    rows = table.reset_index().astype(object)
    return rows.where(rows.notna(), None).to_dict("records")
