"""The scores that each class takes, and the classes that no row can get."""

import numpy as np
import pandas as pd

from aggfit.scaling import spelling
from aggfit_cli.advice import Choice, Doubt, flag, some
from aggfit_cli.formula import TIE_DECIMALS, Formula
from aggfit_cli.plan import Plan

_FEWEST_DIGITS = 3
_ALL_DIGITS = 17


def bands(formula: Formula) -> pd.DataFrame:
    """Each class takes the scores `above` one cut-off, `up_to` the next. Not every one is `possible`."""
    assert formula.classes
    cut_offs = formula.classes.thresholds
    above, up_to = np.r_[-np.inf, cut_offs], np.r_[cut_offs, np.inf]
    possible = (up_to - above).round(TIE_DECIMALS) > 0
    labels = pd.Index(formula.classes.labels.tolist(), name="class")
    table = pd.DataFrame({"above": above, "up_to": up_to, "possible": possible}, labels)
    return table.replace([-np.inf, np.inf], np.nan)


def cut_offs_in_words(plan: Plan, formula: Formula) -> str:
    """With as many digits as it takes to put each of the table's rows in its class by hand."""
    possible = bands(formula).query("possible")
    lowest, *others = map(spelling, possible.index)
    exact = possible["above"].to_numpy()[1:]
    scores = formula.score(plan.table).dropna()
    for digits in range(_FEWEST_DIGITS, _ALL_DIGITS + 1):
        shown = [f"{cut_off:.{digits}g}" for cut_off in exact]
        if np.array_equal(np.searchsorted(np.array(shown, float), scores), np.searchsorted(exact, scores)):
            break
    steps = "".join(f", then {label} above {cut_off}" for label, cut_off in zip(others, shown, strict=True))
    return f"Predicted class, by the column score of predictions.csv: {lowest}{steps}."


def never_predicted(plan: Plan, formula: Formula) -> list[Choice]:
    if not formula.classes:
        return []
    name = plan.target.name
    possible = bands(formula)["possible"]
    predicted = set(formula.predict(plan.table)["class"])
    listed = (plan.target.words or ()) if name in plan.said.levels else ()
    rare = "Another class is always likelier. Merge it with a neighbour"
    if not plan.target.words:
        rare += f". To predict a number: {flag('kind', 'score')}"
    return [
        Doubt(name, f"{some(map(spelling, labels))} {decision}", reason)
        for labels, decision, reason in (
            (possible.index[~possible], "can never be predicted", rare),
            (
                [word for word in listed if word not in possible.index],
                "can never be predicted",
                "No row that was learned from has it.",
            ),
            (
                [label for label in possible.index[possible] if label not in predicted],
                "is predicted for none of these rows",
                "No row's score lies between its cut-offs, though a new row's may.",
            ),
        )
        if len(labels)
    ]
