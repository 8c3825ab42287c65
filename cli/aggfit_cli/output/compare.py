"""The model and the rows, as the report's script takes them. See model.js and compare.js."""

from typing import Any

import numpy as np
import pandas as pd

from aggfit import StableMean
from aggfit.scaling import spelling
from aggfit_cli.fit.findings import Findings
from aggfit_cli.output.saved import Saved
from aggfit_cli.plan import Plan
from aggfit_cli.spreadsheet.criteria import Model, SheetCriterion, criteria_of, power_of, tiers_of

_DIGITS = 10
"""Of a column's spread. All of a float's digits would nearly double the page."""
_LONGEST_NAME = 80
_LONGEST_GROUP = 30


def page_data(findings: Findings) -> dict[str, Any]:
    """Only the criteria that can move a score, the most influential first. The rows come best first."""
    plan = findings.plan
    formula = findings.formula
    saved = Saved.of(formula, plan)
    used = [name for name in findings.by_influence.index if name in formula.used]
    places = [formula.model.criteria.index(name) for name in used]
    described = dict(zip(formula.model.criteria, criteria_of(formula.model, {}), strict=True))
    order = findings.ranking.assign(group=plan.groups).sort_values(["group", "rank"], kind="stable")
    cells = pd.DataFrame({name: _cells(plan.table[name], described[name]) for name in used}, plan.table.index)
    model = _model(formula.model, places)
    classes = formula.classes
    in_units = findings.selection.recipe.family in ("mean", "regressor")
    return {
        "criteria": [_criterion(name, described[name], saved) for name in used],
        "model": model,
        # A class is no amount, so the page gives the score that decides it.
        "intercept": 0 if classes else formula.line.intercept,
        "scale": 1 if classes else formula.line.scale,
        "classes": classes
        and {"labels": list(map(spelling, classes.labels)), "thresholds": classes.thresholds.tolist()},
        "sharpness": formula.sharpness,
        "atRandom": formula.at_random,
        "names": _names(plan)[order.index].tolist(),
        "details": _groups(plan)[order.index].tolist(),
        "rows": cells.loc[order.index].to_numpy().tolist(),
        "actual": None if plan.settings.pairs else _actual(plan)[order.index].tolist(),
        "start": _first_pair(order),
        "unit": f"in {plan.target.name if in_units else 'score'}",
        "decimals": _decimals(formula.predict(plan.table)["score" if classes else "prediction"], 3),
        "miss": findings.held_out.in_value.mean if findings.held_out and in_units else 0,
        "gap": "the column's average" if model.get("missing") == "average" else "the rest of its row does",
    }


def _criterion(name: str, criterion: SheetCriterion, saved: Saved) -> dict[str, Any]:
    curve = criterion.curve
    codes = pd.to_numeric(pd.Series([*saved.codes(name), *saved.far_codes(name)]), errors="coerce")
    is_number = not criterion.words
    return {
        "name": name,
        "words": criterion.words,
        "utilities": None if is_number else criterion.word_utilities().tolist(),
        "ends": criterion.ends,
        "slopes": criterion.end_slopes,
        "curve": curve and {"knots": curve.knots.tolist(), "values": curve.values.tolist()},
        "range": saved.ranges.get(name) if is_number else None,
        "codes": codes.dropna().tolist() if is_number else [],
    }


def _model(model: Model, places: list[int]) -> dict[str, Any]:
    if isinstance(model, StableMean):
        return {"tiers": tiers_of(model)[:, places].tolist(), "power": power_of(model)}
    terms = [
        {"mass": mass, "places": np.flatnonzero(signs).tolist(), "sign": -1 if signs.min() < 0 else 1}
        for signs, mass in zip(model.signs[:, places], model.coefficients.tolist(), strict=True)
    ]
    return {
        "terms": terms,
        "missing": "error" if model.missing == "stable" and model.is_monotone() is False else model.missing,
        "averages": None if model.averages is None else model.averages[places].tolist(),
        "importances": model.shapley().iloc[places].tolist(),
    }


def _cells(column: pd.Series, criterion: SheetCriterion) -> pd.Series:
    """Numbers that are short in JSON, or each word's place, or None for a gap."""
    if criterion.words:
        column = column.map({word: place for place, word in enumerate(criterion.words)})
    numbers = column.astype(float)
    decimals = _decimals(numbers.clip(*sorted(criterion.ends)) if criterion.ends else numbers, _DIGITS)
    short = [None if np.isnan(x) else int(x) if x.is_integer() else round(x, decimals) for x in numbers]
    return pd.Series(short, column.index, object)


def _decimals(values: pd.Series, digits: int) -> int:
    """Those that show so many digits of the values' spread. A browser formats 20 at most."""
    spread = values.max() - values.min()
    return int(np.clip(digits - 1 - np.floor(np.log10(spread)), 0, 20)) if spread > 0 else digits


def _names(plan: Plan) -> pd.Series:
    if plan.settings.layout == "questions":
        return plan.names.str.replace(": ", ", alternative ", n=1)
    return _shortened(plan.names.astype(str), _LONGEST_NAME)


def _groups(plan: Plan) -> pd.Series:
    name = plan.settings.group
    if not name:
        return pd.Series("", plan.table.index)
    texts = f" · {name} " + _shortened(_texts(plan.as_read[name].dropna()), _LONGEST_GROUP)
    return texts.reindex(plan.table.index, fill_value="")


def _shortened(texts: pd.Series, length: int) -> pd.Series:
    return texts.where(texts.str.len() <= length, texts.str[:length] + "…")


def _actual(plan: Plan) -> pd.Series:
    """Empty for a row that was not learned from."""
    values = plan.lessons.set_index("row")["target"]
    if plan.settings.layout == "questions":
        texts = values.eq(values.max()).map({True: "chosen", False: "not chosen"})
    else:
        texts = _texts(plan.target.labels(values.round(_decimals(values, 4))))
    return texts.reindex(plan.table.index, fill_value="")


def _texts(column: pd.Series) -> pd.Series:
    return column.astype(object).map(spelling).astype(str)


def _first_pair(order: pd.DataFrame) -> list[int]:
    """The best of the first group that has a rival, and a middling one."""
    ranks = order.reset_index(drop=True).dropna(subset="rank")
    groups = ranks.groupby("group", dropna=False, sort=False)
    rows = next((rows for _, rows in groups if len(rows) > 1), ranks)
    return [int(rows.index[0]), int(rows.index[len(rows) // 2])]
