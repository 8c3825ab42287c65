"""One method against the others on a public table: wins, ties and losses, in a table and in words."""

import pandas as pd
from IPython.display import Markdown

from analysis import ROOT, real
from analysis.reporting import layout, tables
from analysis.study import Study
from analysis.workbench import Result

_OUTCOMES = {"higher": "beats", "not clear": "ties with", "lower": "loses to"}
_WORDS = {"higher": "worse", "not clear": "tie", "lower": "**better**"}


def or_stored(study: Study, table: str) -> Study:
    """Without the table's file, only the stored trials can be shown."""
    if study.profile == "stored" or real.can_load(table):
        return study
    missing = f"{(real.FOLDER / real.FILES[table]).relative_to(ROOT)} is not here. `make data` fetches it."
    if study.profile == "paper":
        raise ValueError(missing)
    print(f"{missing} Until then, this page shows the stored trials, and no change of a setting.")
    return Study(study.experiment, output=study.output)


def outcomes(result: Result, ours: str, measure: str = "error") -> pd.DataFrame:
    """Each method's mean, and its difference from `ours`, for each table and number of training rows."""
    if result.trials.empty:
        raise ValueError("These methods have no stored trials, and the table is not here. Run `make data`.")
    found = result.summary(measure, by="train_rows").drop(columns="published")
    differences = result.differences(measure, by="train_rows", against=ours)
    return found.merge(differences.drop(columns="trials"), how="left")


def in_words(found: pd.DataFrame, ours: str, digits: int) -> str:
    """A bullet for each number of training rows, the largest first."""
    lines = []
    for size, rows in _by_size(found):
        named = rows["method"] + rows["mean"].map(f" ({{:.{digits}f}})".format)
        parts = [
            f"{word} {', '.join(named[rows['verdict'] == verdict])}"
            for verdict, word in _OUTCOMES.items()
            if (rows["verdict"] == verdict).any()
        ]
        lines.append(
            f"- Learning from {size}, **{named[rows['method'] == ours].item()}** {'; '.join(parts)}."
        )
    return "\n".join(lines)


def save_table(study: Study, name: str, found: pd.DataFrame, title: str, digits: int) -> Markdown:
    def cell(row: pd.Series) -> str:
        if pd.isna(row["difference"]):
            return f"{row['mean']:.{digits}f}"
        gap, low, high = (
            f"{row[end]:+z.{digits}f}".replace("-", "−") for end in ("difference", "low", "high")
        )
        return f"{row['mean']:.{digits}f}; {gap} [{low}, {high}] {_WORDS[row['verdict']]}"

    cells = {size: rows.set_index("method").apply(cell, axis=1) for size, rows in _by_size(found)}
    readable = pd.concat(cells, axis=1).rename_axis("Method").reset_index()
    title += (
        f" A column says what the methods learn from. A cell has the mean of {found['trials'].max()} splits, "
        f"and then the difference from {found['against'].dropna().iloc[0]}, with its 95% interval. "
        "A tie is an interval that holds zero."
    )
    stem, tidy = layout.stem(study.output, name), found.assign(backend=study.backends_used)
    return Markdown(tables.save(stem, tidy, readable, title, tex=False))


def size_in_words(train_rows: float) -> str:
    return f"{train_rows:.0%} of the rows" if train_rows < 1 else f"{train_rows:,.0f} rows"


def _by_size(found: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    groups = sorted(found.groupby("train_rows"), key=lambda group: (group[0] > 1, -group[0]))
    return [(size_in_words(size), rows) for size, rows in groups]
