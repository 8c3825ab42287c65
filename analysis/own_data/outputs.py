"""The files that stand beside the report."""

import json
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from aggfit.core.atomic import write_text
from analysis.own_data.findings import Findings

FILES = ("model.json", "predictions.csv", "importances.csv", "importances.tex", "summary.json")


def predictions(findings: Findings) -> pd.DataFrame:
    """The analyst's table, in its own order, with three more columns."""
    plan, table = findings.plan, findings.plan.as_read.copy()
    scores = findings.formula.score(plan.table)
    ranked = scores.groupby(table[plan.options.group]) if plan.options.group else scores
    added = {
        "prediction": findings.formula.predict(plan.table),
        "predicted_rank": ranked.rank(method="min", ascending=False).astype("Int64"),
        "held_out_prediction": findings.held_out.predictions if findings.held_out else float("nan"),
    }
    for name, column in added.items():
        while name in table:
            name += "_new"
        table[name] = column
    return table


def write_outputs(findings: Findings, folder: Path) -> None:
    plan, formula, held_out = findings.plan, findings.formula, findings.held_out
    formula.model.save(folder / "model.json")
    importances = findings.importances.reset_index()
    write_text(folder / "predictions.csv", spreadsheet_csv(predictions(findings)))
    write_text(folder / "importances.csv", spreadsheet_csv(importances))
    write_text(folder / "importances.tex", latex_table(importances))
    summary = {
        "target": plan.options.target,
        "family": plan.family,
        "intercept": formula.intercept,
        "scale": formula.scale,
        "rows": len(plan.rows),
        "held_out_misordered": held_out and held_out.misordered,
        "held_out_error": held_out and held_out.error,
        "interactions_help": findings.interactions_help,
        "choices": [asdict(choice) for choice in plan.choices],
        "cautions": findings.cautions,
    }
    write_text(folder / "summary.json", json.dumps(summary, indent=1, ensure_ascii=False) + "\n")


def spreadsheet_csv(table: pd.DataFrame) -> str:
    """CSV in which a spreadsheet sees UTF-8, and takes no text for a formula."""
    shown = table.astype(object).map(_as_text).rename(columns=_as_text)
    return "\ufeff" + shown.to_csv(index=False, lineterminator="\n")


def latex_table(table: pd.DataFrame) -> str:
    """A tabular whose first column stays text. The braces stop a leading [ from joining the line before."""
    style = table.style.hide().format(precision=3)
    return style.format("{{{}}}", subset=table.columns[:1], escape="latex").to_latex()


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
