"""What kind of judgement the target is, and which end of it is best."""

import re
from dataclasses import dataclass

import pandas as pd
from pandas.api.types import is_numeric_dtype

from aggfit.scaling import spelling
from aggfit_cli.advice import Choice, Question, Reply, flag
from aggfit_cli.plan.words import known_order, respelled, standard_scale
from aggfit_cli.settings import CommandSettings

_RANK = re.compile(r"(?<![a-z])(rank(s|ed|ing)?|place(d|ment)?|placing|pos(ition)?|rang|platz)(?![a-z])")
_MAYBE_A_RANK = re.compile(
    r"(?<![a-z])(finish\w*|standings?|priority|prio|order|seed(ing)?|tier|triage)(?![a-z])"
)
_POINTS = re.compile("score|points|rating|stars|percentile")
_MAX_CLASSES = 11
"""A rating from 0 to 10 is the longest short scale."""
_ROWS_PER_CLASS = 3
_MOST_WORDS_SHOWN = 20
_MANY_GROUPS = 8
_NEARLY_ALL = 0.95
"""A few slips don't make ranks something else."""
_KINDS = {"score": "a score", "classes": "ordered classes", "rank": "an order"}


@dataclass(frozen=True)
class Target:
    name: str
    kind: str
    """"score", "classes", or "rank" if only the order within each group counts."""
    sign: int = 1
    """1 if higher is better, −1 if lower is."""
    words: list[str] | None = None
    """Worst first. Their values count from 0."""
    has_a_best_end: bool = True
    """False where nobody said that more is better, so that there is only a highest."""
    answers: list[str] | None = None
    """The answer that stands for each alternative in turn, where the answers don't name them."""

    def labels(self, values: pd.Series) -> pd.Series:
        """The values, as the table has them."""
        if self.words:
            return values.map(dict(enumerate(self.words)))
        return values.astype(int) if is_whole(values) else values


def read_target(
    column: pd.Series, settings: CommandSettings, groups: pd.Series | None
) -> tuple[Target, pd.Series, Choice]:
    """Also returns its values, as numbers."""
    name = settings.target
    present = column.dropna()
    if present.nunique() < 2:
        raise ValueError(
            f"The target {name!r} has fewer than two different values. If it marks choices, write 1 and 0."
        )
    stated = name in (*settings.lower_is_better, *settings.higher_is_better, *settings.levels)
    if name in settings.levels or not is_numeric_dtype(column):
        words = _target_words(column, settings)
        kind = "rank" if settings.group else settings.kind or "classes"
        order = f"{'Worst' if stated else 'Lowest'} first: {', '.join(words)}."
        choice = Choice(name, f"the target: {_KINDS[kind]}", order)
        if _may_be_a_rank(name) and not stated and not standard_scale(words):
            choice = _which_end(name, words[0], words[-1])
        return Target(name, kind, 1, words, stated), places(column, words), choice

    counts_from_zero = present.nunique() > 2 and _holds_ranks(present + 1, groups)
    holds_ranks = counts_from_zero or _holds_ranks(present, groups)
    is_rank = is_named_like_a_rank(name) or holds_ranks
    few_values = present.nunique() <= min(_MAX_CLASSES, len(present) / _ROWS_PER_CLASS)
    guess = "rank" if is_rank else "classes" if is_whole(present) and few_values else "score"
    kind = "rank" if settings.group else settings.kind or guess
    lower = name in settings.lower_is_better
    decision = f"the target: {_KINDS[kind]}, {'lowest' if lower else 'highest'} first"
    choice = Choice(name, decision, "You said so." if stated else f"If not: {flag('lower_is_better', name)}")
    if not stated and (holds_ranks or _may_be_a_rank(name)) and not _POINTS.search(spaced(name)):
        choice = _which_end(name, f"{present.min():g}", f"{present.max():g}")
    is_a_choice = groups is not None and set(present) == {0, 1}
    return Target(name, kind, -1 if lower else 1, None, stated or is_a_choice), column.astype(float), choice


def about_the_best_end(target: Target, lessons: pd.DataFrame, directions: list[str]) -> list[Question]:
    """Grades from 1 up, against which most criteria clearly run, may count from the best."""
    low, high = lessons["target"].agg(["min", "max"])
    is_open = target.kind == "classes" and low == 1 and not (target.has_a_best_end or target.words)
    falls = directions.count("lower") > directions.count("higher") and not _POINTS.search(spaced(target.name))
    return [_which_end(target.name, "1", f"{high:g}")] if is_open and falls else []


def _may_be_a_rank(name: str) -> bool:
    return is_named_like_a_rank(name) or bool(_MAYBE_A_RANK.search(spaced(name)))


def _which_end(name: str, lowest: str, highest: str) -> Question:
    replies = Reply(f"{lowest} is", "lower_is_better", name), Reply(f"{highest} is", "higher_is_better", name)
    return Question(name, "It looks like a rank. Which end is best?", "", replies)


def marks_the_unranked(column: pd.Series, groups: pd.Series | None) -> bool:
    """Whether the zeros of a rank mean "not ranked". Counted from 0, each group would have its one zero."""
    present = column.dropna()
    if not is_numeric_dtype(present) or present.nunique() < 3 or not (present == 0).any():
        return False
    groups = _or_one(groups, present)
    zeros = (present == 0).groupby(groups).sum()
    counts_from_zero = zeros.min() > 0 and zeros.median() == 1
    is_rank = is_named_like_a_rank(str(column.name)) or _holds_ranks(present[present != 0], groups)
    return is_rank and not counts_from_zero and not _POINTS.search(spaced(str(column.name)))


def _holds_ranks(values: pd.Series, groups: pd.Series | None) -> bool:
    """Whether the values are their own ranks within each group, with ties shared out in a usual way."""
    within = values.groupby(_or_one(groups, values))
    if within.nunique().max() < 2:
        return False
    # Ratings use every step from 1 up too, but not in each of many small groups.
    are_small = within.ngroups >= _MANY_GROUPS and within.nunique().sum() > len(values) / 2
    ways = ("average", "min", "max", "dense") if are_small else ("average", "min")
    return any((within.rank(method=ties) == values).mean() >= _NEARLY_ALL for ties in ways)


def _or_one(groups: pd.Series | None, values: pd.Series) -> pd.Series:
    return pd.Series(0, values.index) if groups is None else groups[values.index]


def places(column: pd.Series, words: list[str]) -> pd.Series:
    """Each word's place among the words, from 0."""
    if len(set(words)) < len(words):
        raise ValueError(f"The levels of {column.name!r} must list each word once.")
    texts = respelled(column, words)
    for row, word in texts[texts.notna() & ~texts.isin(words)].items():
        raise ValueError(
            f"Column {column.name!r} has {word!r} in row {row}, which is not among its levels. Correct the "
            f"cell, add it to the levels, or: {flag('gap_codes', word, column=str(column.name))}"
        )
    return texts.map({word: place for place, word in enumerate(words)}).astype(float)


def is_named_like_a_rank(name: str) -> bool:
    return bool(_RANK.search(spaced(name)))


def is_whole(values: pd.Series) -> bool:
    return bool((values % 1 == 0).all())


def spaced(name: str) -> str:
    """ "itemId" as "item id"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()


def _target_words(column: pd.Series, settings: CommandSettings) -> list[str]:
    name = settings.target
    if name in settings.levels:
        return list(map(spelling, settings.levels[name]))
    words = respelled(column).dropna().unique().tolist()
    if order := known_order(words):
        return order[::-1] if name in settings.lower_is_better else order
    raise ValueError(
        f"The target {name!r} holds words whose order is not known. List them, worst first, as in "
        f"{flag('levels', *words[:_MOST_WORDS_SHOWN], column=name)}. If each names the alternative that "
        f"was chosen: {flag('layout', 'questions')}"
    )
