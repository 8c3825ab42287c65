"""Read a table and decide what it means. Every mistake in the input is found here, before any long fit."""

import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from pandas.api.types import is_numeric_dtype

from aggfit.choquet import Statement
from aggfit.core import weight_vector
from aggfit.evaluation import N_FOLDS
from aggfit.scaling import Effects, loss_of
from aggfit_cli.advice import Choice, Doubt, Question, Reply, UnansweredError, flag, in_rows
from aggfit_cli.plan import cells, roles
from aggfit_cli.plan.constraints import read_constraints
from aggfit_cli.plan.copies import with_profiles
from aggfit_cli.plan.criteria import (
    SETTING_OF,
    Criterion,
    as_described,
    as_numbers,
    with_directions,
    with_shared_scale,
)
from aggfit_cli.plan.guesses import without_guesses
from aggfit_cli.plan.lessons import LaidOut, from_pairs, from_target, usable
from aggfit_cli.plan.overlaps import with_overlaps
from aggfit_cli.plan.questions import about_criteria, about_reading, about_roles
from aggfit_cli.plan.readings import LinearTest, settled
from aggfit_cli.plan.source import Source, read, with_cells_of, with_spellings_of
from aggfit_cli.plan.target import about_the_best_end
from aggfit_cli.plan.weights import answers_per_row, row_weights
from aggfit_cli.plan.words import respelled
from aggfit_cli.settings import CommandSettings, Given, check

MAX_COLUMNS = 150
_MOSTLY_EMPTY = 0.5


class Draft(NamedTuple):
    """The table before the rows have had their say."""

    columns: pd.DataFrame
    maybe: dict[str, Choice]
    """Those that are left out unless they win their place."""
    settings: CommandSettings


@dataclass(frozen=True, kw_only=True)
class Plan(LaidOut):
    source: Path
    table: pd.DataFrame
    """The criteria of the rows on offer, with one spelling of each word, and NaN for a gap."""
    draft: Draft
    criteria: list[Criterion] = field(default_factory=list)
    constraints: list[Statement] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    naming_column: str | None = None
    """The one column beside the criteria, the target and the group whose cells any result may show."""

    def learned_on(self, lessons: pd.DataFrame) -> "Plan":
        """With all that rows settle, from readings to directions, settled by these lessons alone."""
        columns, maybe, settings = self.draft
        table, settings, choices = settled(columns, maybe, LinearTest(lessons, self.target), settings)
        criteria = [as_described(column, self.lessons["row"], settings) for _, column in table.items()]
        for criterion in criteria:
            if criterion.words:
                table[criterion.name] = respelled(table[criterion.name], criterion.words)
        as_numbers(table, criteria)  # names the row of any word that is not among its levels
        criteria, on_one_scale = with_shared_scale(criteria, settings)
        effects = replace(self, table=table, criteria=criteria).effects(lessons)
        criteria, directions = with_directions(criteria, effects, settings)
        choices += [*directions, *on_one_scale]
        criteria, choices = with_overlaps(criteria, choices, effects, lessons.get("group"), settings.use)
        settings = replace(self.settings, gap_codes=settings.gap_codes)
        return replace(self, table=table, criteria=criteria, settings=settings, choices=choices)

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
        """What to call each row: its entry in the naming column, or else its number."""
        if self.settings.layout == "questions":
            return "question " + self.as_read.iloc[:, 0].astype(str) + ": " + self.as_read.iloc[:, 1]
        numbers = "row " + self.table.index.to_series().astype(str)
        if self.naming_column is None:
            return numbers
        column = self.as_read[self.naming_column]
        names = self.as_typed[self.naming_column][column.index].where(column.notna())
        names = f"{self.naming_column} " + names if is_numeric_dtype(column) else names
        return names if names.is_unique and names.notna().all() else names.fillna("") + " (" + numbers + ")"


def make_plan(data: str | os.PathLike[str], given: Given, flags: Given | None = None) -> Plan:
    """`given` holds the settings of a file or a notebook, and the `flags` win over them."""
    flags = flags or {}
    check(given)
    check(flags)
    own = without_guesses(given, flags)
    flags = with_spellings_of(own, flags)
    source = read(Path(data), own | flags)
    choices: list[Choice] = []
    try:  # a fault after a question may well go with its answer
        plan = _plan_of(source, own, flags, choices)
    except ValueError as error:
        if not any(isinstance(choice, Question) for choice in choices):
            raise source.refusal(str(error)) from error
    if questions := [choice for choice in choices if isinstance(choice, Question)]:
        raise UnansweredError(questions, given)
    return plan


def _plan_of(source: Source, given: Given, flags: Given, choices: list[Choice]) -> Plan:
    laid_out = (from_pairs if (given | flags).get("pairs") else from_target)(source, given, flags, choices)
    target, settings = laid_out.target, laid_out.settings
    for name in laid_out.reserved:
        if name != target.name and roles.is_described(name, settings):
            reason = "It has another role, so what you said of it as a criterion has no effect."
            choices.append(Doubt(name, "no criterion", reason))
    columns, left_out = _columns(laid_out)
    table = columns.drop(columns=list(left_out))
    choices += about_roles(columns, table, laid_out)
    choices += about_reading(source, [*table, target.name], settings)
    maybe = {name: out.why for name, out in left_out.items() if out.may_count}
    if table.shape[1] + len(maybe) < 2 or table.empty:
        choices += [out.why for out in left_out.values() if isinstance(out.why, Question)]
        raise _too_few_criteria(table, left_out)

    lessons = usable(laid_out.lessons, table, target, choices)
    if unit := _unit_of_rows(columns, left_out, lessons, laid_out):
        left_out[unit.subject] = roles.LeftOut(unit, names_rows=True)
        maybe.pop(unit.subject, None)
        table = table.drop(columns=unit.subject, errors="ignore")
        settings = replace(settings, respondent=unit.subject)
        labels = lessons["row"].map(respelled(columns[unit.subject]))
        lessons = lessons.assign(respondent=labels.fillna("row " + lessons["row"].astype(str)))
    choices += [out.why for name, out in left_out.items() if name not in maybe]
    lessons = with_profiles(lessons, table, target.kind == "classes", choices)
    draft = Draft(laid_out.as_read[[name for name in columns if name in (*table, *maybe)]], maybe, settings)
    so_far = replace(laid_out, lessons=lessons, settings=settings)
    plan = Plan(**vars(so_far), source=source.path, table=table, draft=draft).learned_on(lessons)
    if plan.table.shape[1] < 2:
        raise _too_few_criteria(plan.table, left_out)
    naming = [name for name, out in left_out.items() if out.names_rows and name not in plan.table]
    return _finished(plan, source, [name for name in columns if name in naming], choices)


def _finished(plan: Plan, source: Source, naming: list[str], choices: list[Choice]) -> Plan:
    settings = plan.settings
    # Only the first naming column, since a later one may hold phones or addresses.
    first = next(iter(plan.reserved if settings.pairs else naming), None)
    if first and first not in settings.ignore and settings.layout != "questions":
        plan = replace(plan, naming_column=first)
        choices.append(Choice(first, "names the rows in every result", f"If not: {flag('ignore', first)}"))
    if settings.unit and settings.unit not in as_numbers(plan.table, plan.criteria):
        reason = f"It is no criterion with an order. Name one: {flag('unit', 'COLUMN')}"
        choices.append(Doubt(settings.unit, "not the unit of trade-offs", reason))
        plan = replace(plan, settings=replace(settings, unit=""))
    asked = {choice.subject for choice in choices if isinstance(choice, Question)}
    unasked = [criterion for criterion in plan.criteria if criterion.name not in asked]
    choices += about_criteria(plan.X(plan.lessons), unasked, plan.lessons, plan.said)
    ways = [criterion.direction for criterion in plan.criteria if criterion.basis == "clear"]
    choices += [] if plan.target.name in asked else about_the_best_end(plan.target, plan.lessons, ways)
    used = [*plan.table, plan.target.name]
    choices += [remark for remark in source.remarks if remark.subject in (source.path.name, *used)]
    choices += [*_cautions(plan), *plan.choices]
    return replace(
        plan,
        as_typed=with_cells_of(plan.alternatives, used, plan.as_typed),
        constraints=read_constraints(settings, list(plan.table)),
        settings=_with_choices(plan),
        choices=[cells.keeping_codes(each, settings.gap_codes.get(each.subject, ())) for each in choices],
    )


def _columns(laid_out: LaidOut) -> tuple[pd.DataFrame, dict[str, roles.LeftOut]]:
    """Those with no other role, less their likely codes, and why some of them are no criteria."""
    settings = laid_out.settings
    columns = laid_out.as_read.drop(columns=laid_out.reserved)
    if (count := len(columns.columns.difference(settings.ignore))) > MAX_COLUMNS:
        raise ValueError(
            f"The table has {count:,} columns, and a fit takes at most {MAX_COLUMNS}. Save only those that "
            f"matter, or leave some out: {flag('ignore', 'A', 'B')}"
        )
    # A code for a gap must not hide that the other values are years, or all the same.
    for name in columns.columns.difference(settings.ignore):
        is_as_it_is = name in (*settings.use, *settings.levels, *settings.unordered)
        likely = [] if is_as_it_is else cells.likely_codes(columns[name])
        columns[name] = cells.without(columns[name], settings.gap_codes.get(name, likely))
    left_out = {}
    is_named = False
    for name in columns:
        is_ignored = name in settings.ignore
        out = None if is_ignored and is_named else roles.left_out(name, columns, laid_out.lessons, settings)
        if is_ignored:
            out = roles.leaving(name, "You said to ignore it.", names_rows=bool(out and out.names_rows))
        elif name in laid_out.unread and not (out and "a rank by" in out.why.reason):
            replies = (Reply("it is not needed", "ignore", name),)
            out = roles.LeftOut(Question(name, "How is it to be read?", laid_out.unread[name], replies))
        if out:
            left_out[name] = out
            is_named |= out.names_rows
    return columns, left_out


def _unit_of_rows(
    columns: pd.DataFrame, left_out: dict[str, roles.LeftOut], lessons: pd.DataFrame, laid_out: LaidOut
) -> Choice | None:
    """A repeated label that says whose rows these are. Error can't tell, since such a label wins too."""
    settings = laid_out.settings
    table = columns.drop(columns=list(left_out))
    rows = columns.loc[lessons["row"]].set_axis(lessons.index)
    units = lessons.get("group", lessons["row"])
    for name in [] if settings.respondent or settings.pairs else rows:
        out = left_out.get(name)
        is_label = out.names_rows if out else not is_numeric_dtype(rows[name]) or _counts_up(rows[name])
        if not is_label or name in settings.ignore or roles.is_described(name, settings):
            continue
        labels = respelled(rows[name])
        repeats = N_FOLDS <= labels.nunique() <= units.nunique() / 2
        if not repeats or labels.isna().mean() > _MOSTLY_EMPTY or labels.groupby(units).nunique().max() > 1:
            continue
        test = LinearTest(lessons, laid_out.target)
        is_a_unit = roles.is_a_unit(labels, rows[list(table)].select_dtypes("number"))
        if is_a_unit or (out and not (out.may_count and test.prefers(table, name, respelled(columns[name])))):
            reason = f"Rows that share it are held out and resampled together. If not: {flag('ignore', name)}"
            return Choice(name, "says whose rows these are", reason)
        if out and roles.is_named_like_a_person(name):
            replies = Reply("it is", "respondent", name), Reply("it is a criterion", "unordered", name)
            return Question(name, "Is it who judged?", "The target clearly goes with it.", replies)
    return None


def _counts_up(column: pd.Series) -> bool:
    return bool((column.drop_duplicates().sort_values().diff()[1:] == 1).all())


def _too_few_criteria(table: pd.DataFrame, left_out: dict[str, roles.LeftOut]) -> ValueError:
    whys = [f"{out.why}".rstrip(".") + "." for out in left_out.values() if not isinstance(out.why, Question)]
    return ValueError(f"A model needs two criteria or more, but has only {list(table)}. {' '.join(whys)}")


def _cautions(plan: Plan) -> list[Choice]:
    X = plan.X(plan.lessons)
    doubts: list[Choice] = []
    for name, empty in X.isna().mean().items():
        if empty > _MOSTLY_EMPTY and name not in plan.settings.use:
            reason = f"Its importance rests on {X[name].count():,} rows. Or: {flag('ignore', name)}"
            doubts.append(Doubt(name, f"empty in {empty:.0%} of rows", reason))
    for criterion in plan.criteria:
        column = X[criterion.name].dropna()
        if criterion.ends and len(outside := column[~column.between(*criterion.ends)]):
            decision = f"outside its bounds in {in_rows(plan.lessons['row'][outside.index])}"
            wider = flag("bounds", column.min(), column.max(), column=criterion.name)
            doubts.append(Doubt(criterion.name, decision, f"Those count as the nearest bound. Or: {wider}"))
    return doubts


def _with_choices(plan: Plan) -> CommandSettings:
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
    needed = (*plan.table, *plan.reserved, plan.naming_column, chosen["respondent"])
    chosen["ignore"] = [name for name in plan.alternatives if name not in needed]
    chosen["use"] = [name for name in chosen["use"] if name not in chosen["ignore"]]
    chosen["same_scale"] = [criterion.name for criterion in plan.criteria if criterion.shared]
    return CommandSettings(**chosen)
