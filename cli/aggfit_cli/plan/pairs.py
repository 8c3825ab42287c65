"""A second file of comparisons among the table's rows: winner and loser, or two sides and who won."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from aggfit_cli.advice import Choice, flag, some
from aggfit_cli.plan.answers import CHOICE, Match, match, remarks_on, stated_answers
from aggfit_cli.plan.source import find_column, read, require_column
from aggfit_cli.plan.target import Target
from aggfit_cli.plan.weights import read_weights
from aggfit_cli.plan.words import folded
from aggfit_cli.settings import Given


class ComparedItems(NamedTuple):
    lessons: pd.DataFrame
    """Each comparison as a group of two of the table's rows."""
    key: str
    """The table's column that names them."""
    target: Target


def read_pairs(table: pd.DataFrame, given: Given, flags: Given, choices: list[Choice]) -> ComparedItems:
    said = given | flags
    path = Path(said["pairs"]).expanduser()
    source = read(path, {})
    choices += source.remarks
    pairs = source.with_labels(said.get("respondent"))
    winner_name = said.get("winner") or said.get("target") or "winner"
    winner, loser = (find_column(name, pairs) for name in (winner_name, said.get("loser", "loser")))
    if winner is None and winner_name == "winner":
        winner = next(filter(CHOICE.search, pairs), None)
    sides = [] if loser or said.get("loser", "loser") != "loser" else _two_sides(pairs, winner, table)
    if not (winner and (loser or sides)):
        raise ValueError(
            f"{path} has the columns {some(pairs, 20)}. Name the one that says who won, with "
            f"{flag('winner', 'COLUMN')}, and any that names the loser, with {flag('loser', 'COLUMN')}."
        )

    in_turn = None
    if sides:
        stated = stated_answers(winner, given, flags)
        found = _winning_side(pairs[sides], pairs[winner], stated)
        choices += remarks_on(pairs[winner], sides, found, stated is not None)
        in_turn = found.in_turn
        pairs = pairs[found.chosen.notna()]
        left, right = (pairs[side] for side in sides)
        left_won = found.chosen[pairs.index] == folded(sides[0])
        names = pd.concat([left.where(left_won, right), right.where(left_won, left)])
    else:
        names = pd.concat([pairs[winner], pairs[loser]])
    rows, key = _rows_named(names.sort_index(kind="stable"), table, path)

    lessons = pd.DataFrame({"row": rows, "target": [1.0, 0.0] * len(pairs), "group": rows.index})
    if said.get("respondent"):
        lessons["respondent"] = pairs[require_column("respondent", said["respondent"], pairs)]
    if said.get("weight"):
        lessons["weight"] = read_weights(pairs[require_column("weight", said["weight"], pairs)])
    return ComparedItems(lessons.reset_index(drop=True), key, Target(winner, "rank", answers=in_turn))


def _two_sides(pairs: pd.DataFrame, winner: str | None, table: pd.DataFrame) -> list[str]:
    """The two other columns that name the most rows of the table."""
    keys = [set(column.dropna().map(folded)) for _, column in table.items()]
    named = {}
    for name, column in pairs.items():
        cells = set(column.dropna().map(folded))
        count = max(len(cells & key) for key in keys)
        if name != winner and 2 * count > len(cells):
            named[str(name)] = count
    best = sorted(named, key=named.__getitem__, reverse=True)[:2]
    return [name for name in named if name in best] if len(best) == 2 else []


def _winning_side(sides: pd.DataFrame, answers: pd.Series, stated: Sequence[object] | None) -> Match:
    """An answer gives the winner's own name, or points at its side."""
    labels = list(map(folded, sides))
    names_it = sides.map(folded).eq(answers.map(folded), axis=0).set_axis(labels, axis=1)
    by_name = names_it.idxmax(axis=1).where(names_it.any(axis=1))
    by_side = match(answers, labels, stated)
    found = Match(by_name) if by_name.count() > by_side.chosen.count() else by_side
    if not found.chosen.count():
        raise ValueError(
            f"No answer in {answers.name!r} names a winner or a side. List the answers that choose "
            f"{' and '.join(sides)}: {flag('levels', 'ANSWER', 'ANSWER', column=str(answers.name))}"
        )
    return found


def _rows_named(names: pd.Series, table: pd.DataFrame, path: Path) -> tuple[pd.Series, str]:
    """Also returns the table's column that holds the names."""
    wanted = names.map(folded, na_action="ignore")
    own = {name: column.dropna().map(folded) for name, column in table.items()}
    key = max(own, key=lambda name: wanted.isin(own[name]).sum())
    for name in own[key][own[key].duplicated() & own[key].isin(wanted)]:
        raise ValueError(f"Column {key!r} has {name!r} twice, so the pairs can't name one row. Rename one.")
    rows = wanted.map(dict(zip(own[key], own[key].index, strict=True)))
    for row, name in names[rows.isna().to_numpy()].items():
        fault = "an empty name" if pd.isna(name) else f"{name!r}, which is not in the table's column {key!r}"
        raise ValueError(f"{path}: row {row} has {fault}. Correct or delete it.")
    return rows.astype(int), key
