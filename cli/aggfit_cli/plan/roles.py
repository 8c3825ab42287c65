"""Which columns are criteria, by their names and their looks. readings.py asks the rows about the rest."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from aggfit_cli.advice import Choice, Question, Reply, flag
from aggfit_cli.plan.alternatives import only_numbers_them
from aggfit_cli.plan.source import DESCRIBING
from aggfit_cli.plan.target import is_named_like_a_rank, is_whole, spaced
from aggfit_cli.plan.words import known_order, respelled, standard_scale
from aggfit_cli.settings import CommandSettings

_PERSON = re.compile(
    r"(^|[\W_])(id|respondent|person|participant|subject|rater|judge|reviewer|assessor|examiner|marker|grader"
    r"|evaluator|annotator|interviewer|panell?ist|taster|voter|user|customer|patient|student"
    r"|inspector|auditor|observer|scorer|coder|appraiser|cupper)[\W_]*(no|nr|number|name|code)?\.?$"
)
_IDENTIFIER = re.compile(
    r"(^|[\W_])(id|key|code|zip|postcode)$|^(id[\W_]|(no|nr|#|row|column [a-z])\.?$|unnamed)"
)
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d")
_ROWS_PER_WORD = 3
"""With fewer, the words name the rows, and a value learned for each would only repeat the target."""
_MAX_WORDS = 20
_MAX_LABELS = 100
"""Up to `_MAX_WORDS` are likely to be a criterion, and up to this many may show that they are."""
_FEWEST_GROUPS = 8
_SHORTEST_COUNT = 8
"""A column that counts by one for this long numbers the rows."""
_BARELY = 0.2
"""The share of a criterion's variance that lies within units, where each was measured again and again."""

# A second outcome is clearly closest to the target, and follows from several columns as the target does.
_CLOSE = 0.7
_CLEARLY_CLOSER = 0.08
_MOST_OUTCOMES = 2
_EXPLAINED = 0.3
_MORE_THAN_BY_ONE = 0.05
_ALIKE = 0.9


class LeftOut(NamedTuple):
    why: Choice
    """It quotes no cell, since it goes into the report."""
    names_rows: bool = False
    may_count: bool = False
    """Whether held-out rows may yet make a criterion of it. Error can't judge a leak, so never a count."""


def leaving(name: object, reason: str, *, names_rows: bool = False, may_count: bool = False) -> LeftOut:
    return LeftOut(Choice(str(name), "left out", reason), names_rows, may_count)


def left_out(
    name: str, table: pd.DataFrame, lessons: pd.DataFrame, settings: CommandSettings
) -> LeftOut | None:
    """None for a criterion. `table` is the whole one, without its likely codes."""
    column = table[name]
    cells = column[lessons["row"]].set_axis(lessons.index)
    present = cells.dropna() if is_numeric_dtype(cells) else respelled(cells).dropna()
    if present.nunique() < 2:
        return leaving(name, "It is empty." if present.empty else "It has one value only.")
    if is_described(name, settings):
        return None
    if "group" in lessons and only_numbers_them(cells, lessons["group"]):
        reason = f"If each has a worth of its own: {flag('unordered', name)}"
        return LeftOut(Choice(name, "only marks the alternatives", reason))
    if "group" not in lessons and _has_one_winner_each(present, lessons["target"]):
        replies = Reply("rows compete only within it", "group", name), Reply("no", "ignore", name)
        return LeftOut(Question(name, "Does it name a contest?", "Each has one top row.", replies))
    if is_named_like_a_rank(name) and (ranked := _what_it_ranks(name, table, lessons)):
        return leaving(name, f"It is a rank by {ranked}. If not: {flag('use', name)}")
    if is_numeric_dtype(column):
        found = _odd_numbers(column.dropna(), _correlation(cells, lessons["target"]))
    else:
        found = _odd_words(respelled(column).dropna())
    # What one alternative alone has, such as the wait for a bus, differs too.
    compared = cells if settings.layout == "questions" else present
    if "group" in lessons and compared.groupby(lessons["group"]).nunique(dropna=False).max() < 2:
        reason = "It never differs between rows that are compared."
        return leaving(name, reason, names_rows=bool(found and found.names_rows))
    return found


def most_labels(n_rows: int) -> float:
    return min(_MAX_LABELS, n_rows / _ROWS_PER_WORD)


def is_described(name: str, settings: CommandSettings) -> bool:
    """Whether the user has spoken of this column as a criterion."""
    is_constrained = any(name in np.hstack(list(rule.values())) for rule in settings.constraints if rule)
    return is_constrained or any(name in getattr(settings, key) for key in DESCRIBING)


def is_named_like_a_person(name: str) -> bool:
    return bool(_PERSON.search(spaced(name)))


def is_a_unit(labels: pd.Series, numbers: pd.DataFrame) -> bool:
    """Whether most criteria barely vary within a label, as a country's do from year to year."""
    labels = labels.dropna()
    count = labels.nunique()
    numbers = numbers.loc[labels.index].astype(float)
    if not _FEWEST_GROUPS <= count <= len(labels) / 2 or numbers.empty:
        return False
    within = (numbers - numbers.groupby(labels).transform("mean")).var() * len(labels) / (len(labels) - count)
    return bool((within / numbers.var()).quantile(0.5, interpolation="higher") < _BARELY)


def second_outcome(numbers: pd.DataFrame, y: pd.Series) -> str | None:
    """The column that most looks like another verdict on the row. It can make others look so too."""
    ranks = numbers.rank(pct=True)
    ranks = (ranks - ranks.mean()).fillna(0)
    places = y.rank(pct=True) - 0.5
    closeness = pd.Series({name: _correlation(numbers[name], y) for name in numbers}, dtype=float)
    closeness = closeness.sort_values(ascending=False)
    ordinary = closeness.iloc[min(_MOST_OUTCOMES, len(closeness) - 1) :].max()
    for name in closeness.index[closeness >= _CLOSE]:
        others = ranks.drop(columns=name)
        freedom = len(ranks) - others.shape[1] - 1
        if freedom < 1 or closeness[name] < ordinary + _CLEARLY_CLOSER:
            continue
        own, of_target = (others @ np.linalg.lstsq(others, each)[0] for each in (ranks[name], places))
        residuals = ranks[name] - own
        explained = 1 - (residuals @ residuals / freedom) / ranks[name].var()
        by_one = ranks.corr()[name].drop(name).abs().max() ** 2
        if explained >= max(_EXPLAINED, by_one + _MORE_THAN_BY_ONE) and abs(own.corr(of_target)) > _ALIKE:
            return str(name)
    return None


def _has_one_winner_each(labels: pd.Series, y: pd.Series) -> bool:
    """As the number of a question has, or the name of someone who ranked."""
    ends = [(y == end).groupby(labels).sum() for end in (y.min(), y.max())]
    return labels.nunique() >= _FEWEST_GROUPS and any((count == 1).all() for count in ends)


def _what_it_ranks(name: str, table: pd.DataFrame, lessons: pd.DataFrame) -> str | None:
    """The target, or another column. Ties such as =4 and bands such as 46+ count as their first number."""
    rows = table.loc[lessons["row"]].set_axis(lessons.index)
    places = pd.to_numeric(rows[name].astype(str).str.extract(r"(\d+\.?\d*)")[0])
    others = rows.select_dtypes("number").items()
    rivals = {"the target": lessons["target"]} | {k: v for k, v in others if not is_named_like_a_rank(str(k))}
    ranked = (rival for rival, column in rivals.items() if _correlation(places, column) > 0.95)
    return next(ranked, None) if places.min() < 2 else None


def _odd_numbers(values: pd.Series, closeness: float) -> LeftOut | None:
    name = str(values.name)
    to_use = f"If it is a criterion: {flag('use', name)}"
    if is_whole(values):
        steps = np.diff(values)
        counts = len(values) >= _SHORTEST_COUNT and abs(steps[0]) == 1 and (steps == steps[0]).all()
        if values.between(1900, 2100).all() and not _IDENTIFIER.search(spaced(name)):
            return leaving(name, f"It looks like a year. {to_use}", may_count=not counts)
        is_a_person = is_named_like_a_person(name) and values.nunique() >= _FEWEST_GROUPS
        if counts or is_a_person or _IDENTIFIER.search(spaced(name)):
            return _labels(values, f"It looks like an identifier. {to_use}")
    if values.nunique() >= 20 and closeness > 0.9999:
        return leaving(name, f"It looks like the target in another form. {to_use}")
    return None


def _odd_words(texts: pd.Series) -> LeftOut | None:
    name = str(texts.name)
    words = texts.unique().tolist()
    if all(map(_DATE.match, words)):
        return leaving(name, "It holds dates. To make a criterion of them, write numbers.")
    repeats = len(texts) >= _ROWS_PER_WORD * len(words) and len(words) <= _MAX_WORDS
    if standard_scale(words) or (len(words) < len(texts) and known_order(words) and len(words) <= _MAX_WORDS):
        return None
    if repeats and not (_IDENTIFIER.search(spaced(name)) or is_named_like_a_person(name)):
        return None
    return _labels(texts, f"It holds names. If each has a worth of its own: {flag('unordered', name)}")


def _labels(values: pd.Series, reason: str) -> LeftOut:
    may_count = values.nunique() <= most_labels(len(values))
    return leaving(values.name, reason, names_rows=True, may_count=may_count)


def _correlation(column: pd.Series, y: pd.Series) -> float:
    """The size of Spearman's, over the rows that have both, and 0 where it is undefined."""
    return abs(float(np.nan_to_num(pd.DataFrame({"x": column, "y": y}).corr("spearman").iloc[0, 1])))
