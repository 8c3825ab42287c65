"""What a unit of each criterion is worth in the units of another."""

import re

import pandas as pd

from aggfit import ChoquetModel, StableMean
from aggfit.scaling.unseen import quiet_about_range
from aggfit_cli.formula import Formula
from aggfit_cli.plan import Plan

_MONEY = re.compile("price|cost|rent|fee|fare|salary|wage|[$€£]", re.IGNORECASE)


def usual_unit(plan: Plan, importances: pd.Series) -> str:
    """Money if some criterion that counts is named so, or else the most important number."""
    numbers = [c.name for c in plan.criteria if not c.words and c.direction != "peaked"]
    counting = [name for name in importances.index if name in numbers and importances[name] > 0]
    return next(filter(_MONEY.search, counting), counting[0] if counting else "")


def trade_offs(plan: Plan, formula: Formula, unit: str) -> pd.DataFrame:
    """For each criterion, the `median` rate over the `rows` that have one, and its quartiles.

    A rate is the change in `unit` that moves the score as much as one more unit of the criterion does.
    """
    model = formula.model
    if isinstance(model, StableMean) and model.generator == "arithmetic":
        weights = model.weights
        model = ChoquetModel(
            weights.to_dict(), model.criteria, model.scaler, missing="stable", averages=weights
        )
    X = plan.table[formula.score(plan.table).notna()]
    rows = {}
    for criterion in plan.criteria if unit and isinstance(model, ChoquetModel) else ():
        if criterion.name != unit and criterion.direction != "unordered":
            assert isinstance(model, ChoquetModel)
            with quiet_about_range():
                rates = pd.Series(model.trade_off(X, criterion.name, unit)).dropna()
            if len(rates):
                rows[criterion.name] = [*rates.quantile([0.5, 0.25, 0.75]), len(rates)]
    table = pd.DataFrame.from_dict(rows, "index", columns=["median", "low", "high", "rows"])
    return table.rename_axis("criterion")
