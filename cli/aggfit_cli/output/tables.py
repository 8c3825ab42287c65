"""Tables as they are written to files. Users' text stays text in each."""

import re

import pandas as pd

from aggfit_cli.formula import Formula, lacks_a_score, probabilities, ranks
from aggfit_cli.output.latex import as_latex
from aggfit_cli.plan.layouts import free_name

_MAY_BE_A_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.,]*%?$)")
"""A sign before nothing but digits is a number, or a telephone's, and can run nothing."""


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
    notes = {
        row: f"needs {', '.join(gaps.index[gaps])}" for row, gaps in lacking[lacking.any(axis=1)].iterrows()
    }
    return pd.Series(notes, dtype=object)


def beside(table: pd.DataFrame, added: dict[str, pd.Series]) -> pd.DataFrame:
    """The user's table, in its own order, with more columns."""
    table = table.copy()
    for name, column in added.items():
        table[free_name(name, table)] = column
    return table


def spreadsheet_csv(table: pd.DataFrame) -> str:
    """CSV in which a spreadsheet sees UTF-8, and takes no text for a formula."""
    shown = table.apply(lambda column: column if column.dtype.kind in "fiub" else _each_as_text(column))
    return "\ufeff" + shown.rename(columns=_as_text).to_csv(index=False, lineterminator="\n")


def latex_table(table: pd.DataFrame) -> str:
    """A tabular whose first column is text."""
    style = table.style.hide().format(precision=3).format_index(as_latex, axis=1)
    return style.format(lambda name: f"{{{as_latex(name)}}}", subset=table.columns[:1]).to_latex()


def _each_as_text(column: pd.Series) -> pd.Series:
    return pd.Series(map(_as_text, column), column.index, object)


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _MAY_BE_A_FORMULA.match(value) else value
