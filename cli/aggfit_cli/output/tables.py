"""The columns that the commands add to a user's table."""

import pandas as pd

from aggfit_cli.formula import Formula, lacks_a_score, probabilities, ranks
from aggfit_cli.plan.layouts import free_name


def predictions(formula: Formula, table: pd.DataFrame, groups: pd.Series | None) -> dict[str, pd.Series]:
    """The columns that both commands add to a table."""
    predicted = formula.predict(table)
    added = {
        "prediction": predicted["prediction"],
        "predicted_rank": ranks(predicted["score"], groups).astype("Int64"),
    }
    return added | ({"predicted_class": predicted["class"]} if formula.classes else {})


def scores(formula: Formula, table: pd.DataFrame, groups: pd.Series | None) -> dict[str, pd.Series]:
    """More such columns. They go last, so that the older ones keep their places."""
    score = formula.score(table)
    if formula.sharpness is None:
        return {"score": score}
    return {"score": score, "probability": probabilities(score, groups, formula.sharpness, formula.at_random)}


def why_no_probability(formula: Formula, score: pd.Series, groups: pd.Series | None) -> pd.Series:
    """A note for each row that has a score, beside one that has none."""
    rows = score.index[lacks_a_score(score, groups) & score.notna() & (formula.sharpness is not None)]
    return pd.Series("no probability, since another alternative has no score", rows, object)


def why_not_scored(formula: Formula, table: pd.DataFrame) -> pd.Series:
    """A note for each row that lacks a value which the model needs."""
    lacking = formula.lacking(table)
    lacking = lacking[lacking.any(axis=1)]
    notes = {row: f"needs {', '.join(gaps.index[gaps])}" for row, gaps in lacking.iterrows()}
    return pd.Series(notes, dtype=object)


def beside(table: pd.DataFrame, added: dict[str, pd.Series]) -> pd.DataFrame:
    """The user's table, in its own order, with more columns."""
    table = table.copy()
    for name, column in added.items():
        table[free_name(name, table)] = column
    return table
