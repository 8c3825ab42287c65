"""Fill in report.html. The template escapes everything, and draws the plots as SVG that fits any screen."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from aggfit.scaling import quiet_about_range
from aggfit_cli.advice import Doubt
from aggfit_cli.fit import certainty
from aggfit_cli.fit.findings import Findings
from aggfit_cli.fit.ladder import CONFIDENCE
from aggfit_cli.output import headlines, sentences
from aggfit_cli.output.compare import page_data
from aggfit_cli.plan.constraints import in_words

_MOST_POINTS = 600
_FEWEST_ROWS_SHOWN = 12
_MOST_ROWS_SHOWN = 50


@dataclass(frozen=True)
class CurvePanel:
    """One criterion's curve. `values` are utilities, at these words or at these numbers."""

    name: str
    at: list
    values: list[float]
    has_words: bool


def report_html(findings: Findings, files: dict[str, str]) -> str:
    environment = Environment(
        loader=PackageLoader("aggfit_cli", "output"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = sentences.number
    environment.filters["percent"] = lambda share: f"{share:z.0%}"
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    plan = findings.plan
    with quiet_about_range():
        return environment.get_template("report.html").render(
            found=findings,
            plan=plan,
            say=sentences,
            headlines=headlines,
            page=page_data(findings),
            criteria={criterion.name: criterion for criterion in plan.criteria},
            filled=plan.table.notna().mean(),
            panels=_panels(findings),
            points=_points(findings),
            leaders=leaders(findings),
            constraints=list(map(in_words, plan.constraints)),
            settled=[choice for choice in plan.choices if not isinstance(choice, Doubt)],
            certainty=certainty,
            confidence=CONFIDENCE,
            files=files,
        )


def leaders(findings: Findings) -> pd.DataFrame:
    """The best rows and the next few, with their names. In groups, those of the first groups."""
    plan = findings.plan
    assert plan.settings.top
    predicted = findings.formula.predict(plan.table)["class" if findings.formula.classes else "prediction"]
    table = findings.ranking.assign(name=plan.names, prediction=predicted, group=plan.groups)
    table = table.dropna(subset="rank")
    count = min(max(plan.settings.top + 2, _FEWEST_ROWS_SHOWN), _MOST_ROWS_SHOWN)
    if plan.groups is not None:
        table = table[table["rank"] <= plan.settings.top + 2]
    return table.sort_values(["group", "rank"], kind="stable").head(count)


def _panels(findings: Findings) -> list[CurvePanel]:
    scaler = findings.formula.model.scaler
    if scaler is None:
        return []
    curves = getattr(findings.formula.model, "curves", None)
    panels = []
    for name in findings.by_influence.index.intersection(findings.formula.used, sort=False):
        place = scaler.criteria_.index(name)
        words = scaler.levels_.get(name)
        steps = scaler.best_[place] - scaler.worst_[place]
        knots = np.arange(len(words)) / (steps or 1) if words else curves[place].knots if curves else [0, 1]
        values = curves[place](knots) if curves else knots
        curve = pd.Series(values, words or scaler.worst_[place] + steps * np.asarray(knots))
        curve = curve.sort_values(kind="stable") if name in scaler.unordered_ else curve
        curve = curve if words else curve.sort_index()
        panels.append(CurvePanel(name, curve.index.tolist(), curve.tolist(), bool(words)))
    return panels


def _points(findings: Findings) -> pd.DataFrame | None:
    """Held-out predictions against the scores that they are meant to match."""
    if findings.held_out is None or findings.held_out.errors.of_pairs:
        return None
    points = findings.plan.lessons[["target"]].join(findings.held_out.predicted["prediction"])
    return points.sample(min(len(points), _MOST_POINTS), random_state=0)
