"""Read a table and decide what it means. Every mistake in the input is found here, before any long fit."""

import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pandas as pd
from pandas.api.types import is_numeric_dtype

from aggfit.choquet import Statement
from aggfit.core import weight_vector
from aggfit.evaluation import N_FOLDS
from aggfit.scaling import Effects, is_squeezed, loss_of
from aggfit_cli.advice import Choice, Doubt, flag, in_rows
from aggfit_cli.plan import cells
from aggfit_cli.plan.constraints import read_constraints
from aggfit_cli.plan.copies import profile_numbers
from aggfit_cli.plan.criteria import (
    SETTING_OF,
    Criterion,
    as_described,
    as_numbers,
    with_directions,
    with_shared_scale,
)
from aggfit_cli.plan.guesses import without_guesses
from aggfit_cli.plan.lessons import from_pairs, from_target, usable
from aggfit_cli.plan.offers import looks_like_offers
from aggfit_cli.plan.overlaps import with_overlaps
from aggfit_cli.plan.roles import is_described, second_outcomes, why_left_out
from aggfit_cli.plan.source import Source, read, with_cells_of, with_spellings_of
from aggfit_cli.plan.target import Target
from aggfit_cli.plan.weights import answers_per_row, looks_like_weights, row_weights
from aggfit_cli.plan.words import odd_one_out, respelled
from aggfit_cli.settings import CommandSettings, Given, check

_MOSTLY_EMPTY = 0.5


@dataclass(frozen=True, kw_only=True)
class Plan:
    source: Path
    as_read: pd.DataFrame
    """A row for each alternative that was on offer. All rows are numbered from 1."""
    as_typed: pd.DataFrame
    """Every row. The columns that are only carried along hold the file's own text."""
    table: pd.DataFrame
    """Its criteria, with one spelling of each word, and NaN for a gap."""
    groups: pd.Series | None
    """Rows are ranked within these."""
    lessons: pd.DataFrame
    """What to learn from: a `row` of the table and its `target`, with any `group`, `respondent` and
    `weight`. Where lessons repeat each other's criteria, they share a `profile`."""
    target: Target
    criteria: list[Criterion]
    constraints: list[Statement]
    said: CommandSettings
    """As the user gave them."""
    settings: CommandSettings
    """The same, with every choice that was made here."""
    choices: list[Choice]

    def X(self, lessons: pd.DataFrame) -> pd.DataFrame:
        return self.table.loc[lessons["row"]].set_axis(lessons.index)

    def y(self, lessons: pd.DataFrame) -> pd.Series:
        """The target, turned so that higher is better."""
        return self.target.sign * lessons["target"]

    def effects(self, lessons: pd.DataFrame) -> Effects:
        X = self.X(lessons)
        numbers = as_numbers(X, self.criteria)
        words = X.drop(columns=numbers.columns)
        near = numbers.apply(lambda column: column.mask(column.isin(cells.far_values(column))))
        weight = weight_vector(row_weights(lessons), len(X))
        loss = loss_of(self.target.kind, self.y(lessons).to_numpy(float), weight, lessons.get("group"))
        return Effects(near, words, loss, answers_per_row(X, lessons))

    @property
    def names(self) -> pd.Series:
        """What to call each row: its entry in the most telling column of labels, or else its number."""
        if self.settings.layout == "questions":
            return "question " + self.as_read.iloc[:, 0].astype(str) + ": " + self.as_read.iloc[:, 1]
        unused = self.as_read.drop(columns=[*self.table, self.target.name], errors="ignore")
        labels = [name for name in unused if not is_numeric_dtype(unused[name])]
        numbers = "row " + self.table.index.to_series().astype(str)
        if not labels:
            return numbers
        best = unused[max(labels, key=lambda name: unused[name].nunique())]
        return best if best.is_unique and best.notna().all() else best.fillna("") + " (" + numbers + ")"


def make_plan(data: str | os.PathLike[str], given: Given, flags: Given | None = None) -> Plan:
    """`given` holds the settings of a file or a notebook, and the `flags` win over them."""
    flags = flags or {}
    check(given)
    check(flags)
    given = without_guesses(given, flags)
    flags = with_spellings_of(given, flags)
    source = read(Path(data), given | flags)
    try:
        return _plan_of(source, Path(data), given, flags)
    except ValueError as error:
        raise source.refusal(str(error)) from error


def _plan_of(source: Source, path: Path, given: Given, flags: Given) -> Plan:
    choices = list(source.remarks)
    if source.encoding:
        choices.append(Choice("the file", f"read as {source.encoding}", "If not: --encoding NAME"))
    lay_out = from_pairs if (given | flags).get("pairs") else from_target
    as_read, typed, offered, lessons, target, said, settings, reserved, groups = lay_out(
        source, given, flags, choices
    )

    table = _criteria_table(as_read.drop(columns=reserved), lessons, settings, choices)
    choices += _other_roles(as_read.drop(columns=reserved), table, lessons, target, settings)
    for name in reserved:
        if name != target.name and is_described(name, settings):
            reason = "It has another role, so what you said of it as a criterion has no effect."
            choices.append(Doubt(name, "no criterion", reason))
    table, settings = cells.without_codes(table.loc[offered], settings, choices)
    lessons = usable(lessons, table, target, choices)
    criteria = [as_described(column, lessons["row"], settings) for _, column in table.items()]
    for criterion in criteria:
        if criterion.words:
            table[criterion.name] = respelled(table[criterion.name], criterion.words)
    lessons = _with_profiles(lessons, table, choices)
    ordered = as_numbers(table, criteria)  # names any word that is not among its levels
    if settings.unit and settings.unit not in ordered:
        reason = f"It is no criterion with an order. Name one: {flag('unit', 'COLUMN')}"
        choices.append(Doubt(settings.unit, "not the unit of trade-offs", reason))
        settings = replace(settings, unit="")
    criteria, on_one_scale = with_shared_scale(criteria, settings)
    plan = Plan(
        source=path,
        as_read=as_read.loc[offered],
        as_typed=with_cells_of(as_read, [*table, target.name], typed),
        table=table,
        groups=groups,
        lessons=lessons,
        target=target,
        criteria=criteria,
        constraints=read_constraints(settings, list(table)),
        said=said,
        settings=settings,
        choices=[],
    )

    can_peak = not settings.names_a_model and settings.model in (None, "curves", "interactions")
    effects = plan.effects(lessons)
    criteria, directions = with_directions(criteria, effects, can_peak)
    choices += [*_cautions(plan), *directions, *on_one_scale]
    criteria, choices = with_overlaps(criteria, choices, effects, lessons.get("group"), settings)
    choices = [cells.keeping_codes(choice, settings.gap_codes.get(choice.subject, ())) for choice in choices]
    plan = replace(plan, criteria=criteria, choices=choices)
    return replace(plan, settings=_with_choices(plan, source, reserved))


def _criteria_table(
    table: pd.DataFrame, lessons: pd.DataFrame, settings: CommandSettings, choices: list[Choice]
) -> pd.DataFrame:
    left_out = []
    for name, column in table.items():
        # A code for a gap must not hide that the other values are years, or all the same.
        found = [] if name in (*settings.use, *settings.gap_codes) else cells.find_codes(column)[0]
        if why := why_left_out(cells.without(column, settings.gap_codes.get(name, found)), lessons, settings):
            left_out.append(cells.keeping_codes(why, found))
    table = table.drop(columns=[why.subject for why in left_out])
    if table.shape[1] < 2:
        reasons = " ".join(f"{why}".rstrip(".") + "." for why in left_out)
        raise ValueError(f"A model needs two criteria or more, but there are only {list(table)}. {reasons}")
    choices += left_out
    return table


def _other_roles(
    columns: pd.DataFrame,
    criteria: pd.DataFrame,
    lessons: pd.DataFrame,
    target: Target,
    settings: CommandSettings,
) -> list[Choice]:
    """Doubts about the columns that may be weights, or say what was on offer."""
    if settings.pairs:
        return []
    rows = columns.loc[lessons["row"]].set_axis(lessons.index)
    y = target.sign * lessons["target"]
    doubts: list[Choice] = []
    for name in rows:
        if name in settings.ignore or is_described(name, settings):
            continue
        others = rows[criteria.columns.drop(name, errors="ignore")]
        if not settings.available and looks_like_offers(rows[name], y, lessons.get("group")):
            role, meaning = "available", "says which alternatives were on offer"
        elif not settings.weight and looks_like_weights(rows[name], others, y):
            role, meaning = "weight", "says how much each row counts"
        else:
            continue
        taken, keep = ("taken as a criterion", "use") if name in criteria else ("left out", "ignore")
        reason = f"If it {meaning}: {flag(role, name)}. If not: {flag(keep, name)}"
        doubts.append(Doubt(name, f"{taken}, but it may have another role", reason))
    return doubts


def _with_profiles(lessons: pd.DataFrame, table: pd.DataFrame, choices: list[Choice]) -> pd.DataFrame:
    if "respondent" in lessons and lessons["respondent"].nunique() >= N_FOLDS:
        return lessons  # it is people who are held out
    profiles = profile_numbers(table.loc[lessons["row"]].set_axis(lessons.index), lessons)
    if profiles is None:
        return lessons
    reason = "One copy is no test of a model that has seen another."
    choices.append(Choice("rows with the same criteria", "held out and resampled together", reason))
    return lessons.assign(profile=profiles)


def _cautions(plan: Plan) -> list[Choice]:
    X = plan.X(plan.lessons)
    doubts: list[Choice] = []
    for name, closeness in second_outcomes(as_numbers(X, plan.criteria), plan.lessons["target"]).items():
        if name not in plan.settings.use:
            reason = (
                f"It follows the target closely (rank correlation {closeness:.2f}), and follows from the "
                f"other columns, whose credit it may take. If so: {flag('ignore', name)}. "
                f"If not: {flag('use', name)}"
            )
            doubts.append(Doubt(name, "looks like a second outcome", reason))
    for name, empty in X.isna().mean().items():
        if empty > _MOSTLY_EMPTY and name not in plan.settings.use:
            reason = (
                f"Its importance rests on {X[name].count():,} rows. To do without: {flag('ignore', name)}"
            )
            doubts.append(Doubt(name, f"empty in {empty:.0%} of rows", reason))
    for criterion in plan.criteria:
        column = X[criterion.name].dropna()
        if criterion.basis == "learned" and (word := odd_one_out(column)):
            decision = (
                f"{word!r} in {in_rows(plan.lessons['row'][column.index[column == word]])} fits no scale"
            )
            as_gap = flag("gap_codes", word, column=criterion.name)
            reason = f"So the other words lose their order. Correct it, or: {as_gap}"
            doubts.append(Doubt(criterion.name, decision, reason))
        if criterion.ends and len(outside := column[~column.between(*criterion.ends)]):
            decision = f"outside its bounds in {in_rows(plan.lessons['row'][outside.index])}"
            wider = flag("bounds", column.min(), column.max(), column=criterion.name)
            doubts.append(Doubt(criterion.name, decision, f"Those count as the nearest bound. Or: {wider}"))
        if criterion.ends and criterion.name not in plan.settings.use:
            doubts += _long_tail(column.clip(*criterion.ends))
    return doubts


def _long_tail(column: pd.Series) -> list[Choice]:
    squeezed = is_squeezed(column.to_numpy(float))
    if not squeezed or cells.far_values(column):  # a far cell has a doubt of its own
        return []
    name = str(column.name)
    reason = (
        "The model can hardly tell them apart, so the column may count for too little. Put its logarithm in "
        f"the file instead. If only its extremes matter: {flag('use', name)}"
    )
    return [Doubt(name, "most values lie in a sliver of its range", reason)]


def _with_choices(plan: Plan, source: Source, reserved: list[str]) -> CommandSettings:
    """The settings that would give this plan with nothing left to guess."""
    target = plan.target
    chosen: Given = asdict(plan.settings) | {key: [] for key in SETTING_OF.values()} | {"levels": {}}
    # What the user said stays as they said it, so that they can find it and change it.
    turned = {*plan.said.lower_is_better, *plan.said.higher_is_better} - set(plan.said.levels)
    for criterion in plan.criteria:
        has_levels = criterion.words and criterion.direction != "unordered" and criterion.name not in turned
        if has_levels:
            chosen["levels"][criterion.name] = criterion.worst_first
        if not has_levels or criterion.direction == "peaked":
            chosen[SETTING_OF[criterion.direction]].append(criterion.name)
    if target.words and target.name in turned:
        is_lower = target.name in plan.said.lower_is_better
        chosen["lower_is_better" if is_lower else "higher_is_better"].append(target.name)
    elif target.words or target.answers:
        chosen["levels"][target.name] = target.words or target.answers
    elif chosen["layout"] == "alternatives" and not chosen["pairs"]:
        chosen["lower_is_better" if target.sign < 0 else "higher_is_better"].append(target.name)
    chosen["kind"] = target.kind
    chosen["ignore"] = [name for name in plan.as_read if name not in (*plan.table, *reserved)]
    chosen["use"] = [name for name in chosen["use"] if name not in chosen["ignore"]]
    chosen["same_scale"] = [criterion.name for criterion in plan.criteria if criterion.shared]
    if source.encoding and not source.encoding.lower().startswith("utf"):
        chosen["encoding"] = source.encoding
    return CommandSettings(**chosen)
