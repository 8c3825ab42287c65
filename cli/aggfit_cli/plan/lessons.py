"""What there is to learn from: the rows that have a target, or the winners and losers of a second file."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from aggfit_cli.advice import Choice, Doubt, Question, Reply, flag, in_rows, some
from aggfit_cli.plan import cells
from aggfit_cli.plan.answers import find_questions, remarks_on, stated_answers
from aggfit_cli.plan.layouts import Questions
from aggfit_cli.plan.offers import on_offer
from aggfit_cli.plan.pairs import read_pairs
from aggfit_cli.plan.source import Source, find_column, require_column, settings_for
from aggfit_cli.plan.target import Target, marks_the_unranked, read_target
from aggfit_cli.plan.weights import read_weights
from aggfit_cli.plan.words import folded, respelled
from aggfit_cli.settings import CommandSettings, Given

MIN_ROWS = 10


@dataclass(frozen=True)
class LaidOut:
    """A file with a row for each alternative, whichever layout it came in. Rows are numbered from 1."""

    alternatives: pd.DataFrame
    as_typed: pd.DataFrame
    """The same rows. The columns that are only carried along hold the file's own text."""
    offered: pd.Index
    lessons: pd.DataFrame
    """What to learn from: a `row` of the table and its `target`, with any `group`, `respondent` and
    `weight`. Where lessons repeat each other's criteria, they share a `profile`."""
    target: Target
    said: CommandSettings
    """As the user gave them."""
    settings: CommandSettings
    """The same, with every choice that has been made."""
    reserved: list[str]
    """The columns that have another role than that of a criterion."""
    unread: dict[str, str]
    """Why each of these columns could only be kept as text."""
    units: dict[str, str]
    """Those that the file's numbers came with, such as kg."""
    groups: pd.Series | None = None
    """Rows are ranked within these."""

    @property
    def as_read(self) -> pd.DataFrame:
        return self.alternatives.loc[self.offered]


def from_target(source: Source, given: Given, flags: Given, choices: list[Choice]) -> LaidOut:
    said = given | flags
    worded = str([said.get("levels"), said.get("unordered")])
    clocks = [name for name, unit in source.units.items() if ":" in unit and name in worded]
    table = source.with_labels(said.get("group"), said.get("respondent"), *clocks)
    if not said.get("target", "").strip():
        raise ValueError(f"Name the column to explain, with --target COLUMN. There are {some(table, 30)}.")
    name = require_column("target", said["target"], table)
    stated = stated_answers(name, given, flags)
    found = None if said.get("group") else find_questions(table, name, said.get("layout"), stated, choices)
    questions = found[0] if found else None
    typed = questions.unfolded(source.as_typed, offered_in=table) if questions else source.as_typed
    table = questions.unfolded(table) if questions else table
    own = settings_for(list(table), given, flags)
    settings = replace(own, layout="questions" if questions else "alternatives")
    roles = [name, settings.group, settings.respondent, settings.weight, settings.available]
    reserved = [column for column in dict.fromkeys(roles) if column]
    unread = _unread(source, settings, questions)
    units = questions.units(source.units) if questions else source.units
    for role in (name, settings.weight):
        if role in unread:
            raise ValueError(unread[role])
    groups = table.iloc[:, 0] if questions else group_numbers(table, settings.group, settings.respondent)
    offered = _offered(table, settings, questions, choices)

    if found:
        questions, match = found
        reserved.append(table.columns[0])
        chosen = table.iloc[:, 0].map(match.chosen)
        values = (chosen == table.iloc[:, 1]).astype(float).where(chosen.notna())
        target = Target(name, "rank", answers=match.in_turn)
        decision = f"the target: a choice among {some(questions.labels)}"
        choices.append(Choice(name, decision, f"If rows are no questions: {flag('layout', 'alternatives')}"))
        choices += remarks_on(source.table[name], questions.labels_in_turn, match, stated is not None)
    else:
        column = _without_codes(table.loc[offered, name], groups, settings, choices)
        target, values, choice = read_target(column, settings, groups)
        choices.append(choice)
    is_marked = found or set(values.dropna()) == {0, 1}
    if is_marked and len(wins := table.index[(values if found else table[name]) == 1].difference(offered)):
        reason = f"Nothing is learned from those choices. Check {flag('available', 'COLUMN')}"
        choices.append(Doubt(in_rows(wins), "chosen, though not available", reason))

    lessons = pd.DataFrame({"row": offered, "target": values[offered]})
    if groups is not None:
        groups = lessons["group"] = groups[offered]
    if settings.group:
        choices.append(Choice(settings.group, "rows are compared only within it", "You said so."))
    if settings.respondent:
        lessons["respondent"] = table[settings.respondent]
    if settings.weight:
        lessons["weight"] = read_weights(table.loc[offered, settings.weight])
    if count := lessons["target"].isna().sum():
        reason = "They lack a target."
        choices.append(Choice(f"{count:,} of the rows", "predicted, but not learned from", reason))
    lessons = lessons.dropna(subset="target")
    return LaidOut(table, typed, offered, lessons, target, own, settings, reserved, unread, units, groups)


def from_pairs(source: Source, given: Given, flags: Given, choices: list[Choice]) -> LaidOut:
    said = given | flags
    if said.get("group") or said.get("available") or said.get("layout") == "questions":
        raise ValueError(
            "A file of pairs says itself which rows were compared. Drop the group, the layout or available."
        )
    table = source.table
    lessons, key, target = read_pairs(table, given, flags, choices)
    settings = settings_for(list(table), _of_the_table(given, target), _of_the_table(flags, target))
    pairs = Path(said["pairs"]).expanduser().absolute()
    of_the_pairs = {role: said.get(role, "") for role in ("respondent", "weight")}
    settings = replace(settings, pairs=str(pairs), winner=target.name, **of_the_pairs)
    unread = _unread(source, settings, None)
    choices.append(Choice(key, f"names the winners and losers of {pairs.name}", "It holds them all."))
    typed, units = source.as_typed, source.units
    return LaidOut(table, typed, table.index, lessons, target, settings, settings, [key], unread, units)


def _of_the_table(given: Given, target: Target) -> Given:
    """Without the settings that name columns of the file of pairs."""
    levels = {
        name: words for name, words in given.get("levels", {}).items() if not find_column(name, [target.name])
    }
    return given | {"target": "", "respondent": "", "weight": "", "levels": levels}


def _offered(
    table: pd.DataFrame, settings: CommandSettings, questions: Questions | None, choices: list[Choice]
) -> pd.Index:
    name = settings.available
    if not name:
        return table.index
    offered = on_offer(table, name, questions)
    for row in table.index[offered.isna()]:
        cell = "empty" if pd.isna(table[name][row]) else repr(str(table[name][row]))
        place = table.iloc[:, 0][row] if questions else row
        raise ValueError(
            f"{name!r} is {cell} in row {place}. Write 1 or yes if it was on offer, else 0 or no."
        )
    rows = table.index[offered.astype(bool)]
    decision = f"{len(table) - len(rows):,} alternatives are neither learned from nor ranked"
    choices.append(Choice(name, decision, "They were not available."))
    return rows


def _without_codes(
    target: pd.Series, groups: pd.Series | None, settings: CommandSettings, choices: list[Choice]
) -> pd.Series:
    """The rows never choose between readings of the target, so odd values in it are a question."""
    name = str(target.name)
    if name in (*settings.use, *settings.gap_codes, *settings.levels):
        return cells.without(target, settings.gap_codes.get(name, ()))
    codes = cells.likely_codes(target, is_target=True)
    if name not in settings.higher_is_better and marks_the_unranked(cells.without(target, codes), groups):
        codes.append(0)
    rest = cells.without(target, codes)
    if codes:
        where = f"{some(codes, 12)}, in {in_rows(target.index[target.notna() & rest.isna()])}"
        replies = Reply("it does", "gap_codes", *codes, column=name), Reply("it is a value", "use", name)
        choices.append(Question(name, f"Does {where}, stand for no answer?", "", replies))
    return rest


def _unread(source: Source, settings: CommandSettings, questions: Questions | None) -> dict[str, str]:
    """By criterion, less those that may as well be text."""
    fine = {*settings.ignore, *settings.levels, *settings.unordered, settings.target if questions else ""}
    criteria = questions.criteria if questions else {}
    named = {criteria.get(column, column): why for column, why in source.unread.items()}
    return {name: why for name, why in named.items() if name not in fine}


def group_numbers(table: pd.DataFrame, group: str | None, respondent: str | None) -> pd.Series | None:
    """Each row's group. Two people's questions are different groups, even if they have the same number."""
    if not group:
        return None
    keys = [table[name].map(folded) for name in (group, respondent) if name]
    return (table.groupby(keys, sort=False).ngroup() + 1).where(table[group].notna())


def usable(lessons: pd.DataFrame, table: pd.DataFrame, target: Target, choices: list[Choice]) -> pd.DataFrame:
    unusable = {"They have no value for any criterion.": lessons["row"].map(table.isna().all(axis=1))}
    if "group" in lessons:
        unusable["They have no group."] = lessons["group"].isna()
    if "weight" in lessons:
        lessons = lessons[lessons["weight"] != 0]
        unusable["They have no weight."] = lessons["weight"].isna()
    lessons = leave_out(lessons, unusable, target, choices)
    if "respondent" in lessons:
        # A row that names nobody is taken as one more person's.
        own = "row " + lessons.get("group", lessons["row"]).astype(str)
        lessons["respondent"] = respelled(lessons["respondent"]).fillna(own)
    return lessons


def leave_out(
    lessons: pd.DataFrame, unusable: dict[str, pd.Series], target: Target, choices: list[Choice]
) -> pd.DataFrame:
    """The lessons without those that are unusable, each for its reason. Raises if too little is left."""
    reasons = []
    for reason, mask in unusable.items():
        if (mask := mask[lessons.index]).any():
            reasons.append(Doubt(in_rows(lessons["row"][mask].unique()), "not learned from", reason))
            lessons = lessons[~mask]
    if len(lessons) < MIN_ROWS:
        because = "".join(f" {reason}" for reason in reasons)
        raise ValueError(f"Only {len(lessons)} rows can be learned from. Give at least {MIN_ROWS}.{because}")
    if lessons["target"].groupby(lessons.get("group", lambda _: 0)).nunique().max() < 2:
        within = " within any group" if "group" in lessons else ""
        raise ValueError(f"No two usable rows differ in {target.name!r}{within}. Check the target and group.")
    choices += reasons
    return lessons.reset_index(drop=True)
