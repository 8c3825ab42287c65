"""What a unit of each criterion is worth in the units of another."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from aggfit import ChoquetModel, StableMean
from aggfit.evaluation import interval
from aggfit.scaling import quiet_about_range
from aggfit_cli.fit.certainty import LEVEL
from aggfit_cli.formula import Formula
from aggfit_cli.plan import Plan

_MONEY = re.compile("price|cost|rent|fee|fare|salary|wage|[$€£]", re.IGNORECASE)
_ROUNDING = 1e-12
_SMALL_SHARE = 0.05
"""A term is small if it is less than this share of the largest term of each of its criteria."""
_BOUNDLESS = 1e100
"""Stands for infinity, of which no quantile can be taken."""
_COLUMNS = ["median", "low", "high", "share", "interval_low", "interval_high"]


def usual_unit(plan: Plan, importances: pd.Series) -> str:
    """Money if some criterion that counts is named so, or else the most important number."""
    numbers = [c.name for c in plan.criteria if not c.words and c.direction != "peaked"]
    counting = [name for name in importances.index if name in numbers and importances[name] > 0]
    return next(filter(_MONEY.search, counting), counting[0] if counting else "")


def trade_offs(plan: Plan, formula: Formula, unit: str, refits: Sequence[Formula]) -> pd.DataFrame:
    """How many units of `unit` it is worth to be one unit better in each other criterion.

    The `median` and the quartiles are over the `share` of rows in which both move the score. The interval is
    of each refit's median in those rows. It has no upper end if too many refits have no use for the unit.
    """
    model = _with_slopes(formula.model)
    X = plan.table[formula.score(plan.table).notna()]
    names = [c.name for c in plan.criteria if c.name != unit and c.direction != "unordered"]
    rows = {}
    for name in names if unit and model else ():
        rates = _rates(formula, X, name, unit)
        # A stray small term moves every row a little. Those rows must not outvote the ones that count.
        counts = _rates(_without_small_terms(formula), X, name, unit) > _ROUNDING
        if len(rates := rates[(rates > _ROUNDING) & (counts | ~counts.any())]):
            rows_used = X.loc[rates.index]
            medians = [_rates(refit, rows_used, name, unit).fillna(_BOUNDLESS).median() for refit in refits]
            low, high = interval(rates.median(), medians, LEVEL)
            ends = [low, high if high < np.sqrt(_BOUNDLESS) else np.nan]
            rows[name] = [*rates.quantile([0.5, 0.25, 0.75]), len(rates) / len(X), *ends]
    return pd.DataFrame.from_dict(rows, "index", float, _COLUMNS).rename_axis("criterion")


def _without_small_terms(formula: Formula) -> Formula:
    """Every criterion keeps its largest term. Stable gaps need what is left to be monotone."""
    model = formula.model
    if not isinstance(model, ChoquetModel):
        return formula
    sizes = np.abs(model.coefficients[:, None] * model.signs)
    kept = (sizes > _SMALL_SHARE * sizes.max(axis=0, initial=0)).any(axis=1)
    rest = model.with_terms(model.signs[kept], model.coefficients[kept])
    return formula if rest.missing == "stable" and not rest.is_monotone() else replace(formula, model=rest)


def _rates(formula: Formula, X: pd.DataFrame, name: str, unit: str) -> pd.Series:
    """NaN where the unit doesn't move the score."""
    model = _with_slopes(formula.model)
    assert model is not None
    scored = X[~formula.lacking(X).any(axis=1)]
    with quiet_about_range():
        rates = model.trade_off(scored, name, unit) if len(scored) else []
    return pd.Series(rates, scored.index, float).abs().reindex(X.index)


def _with_slopes(model: ChoquetModel | StableMean) -> ChoquetModel | None:
    """An arithmetic mean is an additive Choquet integral. Other means are none."""
    if isinstance(model, ChoquetModel):
        return model
    if model.generator != "arithmetic":
        return None
    masses = model.weights.to_dict()
    unused = [0.0] * len(masses)  # only a row with no values would take an average
    return ChoquetModel(masses, model.criteria, model.scaler, missing="stable", averages=unused)
