"""Which columns are criteria."""

import re

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from aggfit_cli.advice import Choice, Doubt, flag
from aggfit_cli.plan.alternatives import only_numbers_them
from aggfit_cli.plan.source import DESCRIBING
from aggfit_cli.plan.target import is_named_like_a_rank, is_whole, spaced
from aggfit_cli.plan.words import known_order, respelled, standard_scale
from aggfit_cli.settings import CommandSettings

_IDENTIFIER = re.compile(
    r"(^|[\W_])(id|key|code|zip|postcode)$|^(id[\W_]|(no|nr|#|row|column [a-z])\.?$|unnamed)"
    r"|^(respondent|person|participant|subject|rater|judge)$"
)
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d")
_ROWS_PER_WORD = 3
"""With fewer, the words name the rows, and a value learned for each would only repeat the target."""
_MAX_WORDS = 20
_FEWEST_GROUPS = 8
_SHORTEST_COUNT = 8
"""A column that counts up by one for this long numbers the rows."""

# A second outcome follows the target clearly more closely than other columns do, and follows from several.
_CLOSE = 0.7
_CLEARLY_CLOSER = 0.08
_MOST_OUTCOMES = 2
_EXPLAINED = 0.3
_MORE_THAN_BY_ONE = 0.05


def why_left_out(column: pd.Series, lessons: pd.DataFrame, settings: CommandSettings) -> Choice | None:
    """None for a criterion. `column` is the whole table's."""
    name = str(column.name)
    cells = column[lessons["row"]].set_axis(lessons.index)
    present = cells.dropna() if is_numeric_dtype(cells) else respelled(cells).dropna()
    if name in settings.ignore:
        return Choice(name, "left out", "You said to ignore it.")
    if present.nunique() < 2:
        return Choice(name, "left out", "It is empty." if present.empty else "It has one value only.")

    if is_described(name, settings):
        return None
    if "group" in lessons and only_numbers_them(cells, lessons["group"]):
        reason = f"It only marks the alternatives. If each has a worth of its own: {flag('unordered', name)}"
        return Choice(name, "left out", reason)
    if "group" not in lessons and _has_one_winner_each(present, lessons["target"]):
        reason = f"Each of its values has one best row. To compare rows within it: {flag('group', name)}"
        return Doubt(name, "left out", reason)
    if is_numeric_dtype(column):
        why = _odd_numbers(column.dropna(), _correlation(cells, lessons["target"]), settings)
    else:
        why = _odd_words(respelled(column).dropna(), settings)
    if why is None and "group" in lessons and present.groupby(lessons["group"]).nunique().max() < 2:
        return Choice(name, "left out", "It never differs between rows that are compared.")
    return why


def is_described(name: str, settings: CommandSettings) -> bool:
    """Whether the user has spoken of this column as a criterion."""
    return any(name in getattr(settings, key) for key in DESCRIBING)


def second_outcomes(numbers: pd.DataFrame, y: pd.Series) -> dict[str, float]:
    """The columns that look like another verdict on the row, with their rank correlation with the target."""
    ranks = numbers.rank(pct=True)
    ranks = (ranks - ranks.mean()).fillna(0)
    closeness = pd.Series({name: _correlation(numbers[name], y) for name in numbers}, dtype=float)
    closeness = closeness.sort_values(ascending=False)
    ordinary = closeness.iloc[min(_MOST_OUTCOMES, len(closeness) - 1) :].max()
    found = {}
    for name in closeness.index[closeness >= _CLOSE]:
        others = ranks.drop(columns=name)
        freedom = len(ranks) - others.shape[1] - 1
        if freedom < 1 or closeness[name] < ordinary + _CLEARLY_CLOSER:
            continue
        residuals = ranks[name] - others @ np.linalg.lstsq(others, ranks[name])[0]
        explained = 1 - (residuals @ residuals / freedom) / ranks[name].var()
        by_one = ranks.corr()[name].drop(name).abs().max() ** 2
        if explained >= max(_EXPLAINED, by_one + _MORE_THAN_BY_ONE):
            found[name] = float(closeness[name])
    return found


def _has_one_winner_each(labels: pd.Series, y: pd.Series) -> bool:
    """As the number of a question has, or the name of someone who ranked."""
    ends = [(y == end).groupby(labels).sum() for end in (y.min(), y.max())]
    return labels.nunique() >= _FEWEST_GROUPS and any((count == 1).all() for count in ends)


def _odd_numbers(values: pd.Series, closeness: float, settings: CommandSettings) -> Choice | None:
    name = str(values.name)
    to_use = f"If it is a criterion: {flag('use', name)}"
    if is_whole(values):
        if values.between(1900, 2100).all():
            return Doubt(name, "left out", f"It looks like a year. {to_use}")
        steps = np.diff(values)
        counts_up = len(values) >= _SHORTEST_COUNT and (steps == 1).all()
        if counts_up or _IDENTIFIER.search(spaced(name)):
            return _labels(values, f"It looks like an identifier. {to_use}", settings)
    if is_named_like_a_rank(name) and values.min() < 2 and closeness > 0.95:
        return Choice(name, "left out", f"It looks like a rank made from the target. {to_use}")
    if values.nunique() >= 20 and closeness > 0.9999:
        return Doubt(name, "left out", f"It looks like the target in another form. {to_use}")
    return None


def _odd_words(texts: pd.Series, settings: CommandSettings) -> Choice | None:
    name = str(texts.name)
    words = texts.unique().tolist()
    if all(map(_DATE.match, words)):
        return Choice(name, "left out", "It holds dates. To make a criterion of them, write them as numbers.")
    repeats = len(texts) >= _ROWS_PER_WORD * len(words) and len(words) <= _MAX_WORDS
    if standard_scale(words) or (len(words) < len(texts) and known_order(words) and len(words) <= _MAX_WORDS):
        return None
    if repeats and not _IDENTIFIER.search(spaced(name)):
        return None
    reason = (
        f"It holds names, such as {words[0]!r}. If each has a worth of its own: {flag('unordered', name)}"
    )
    return _labels(texts, reason, settings)


def _labels(values: pd.Series, reason: str, settings: CommandSettings) -> Choice:
    """Labels that repeat may say whose rows these are."""
    name = str(values.name)
    rows_per_label = len(values) / values.nunique()
    if settings.respondent or rows_per_label < _ROWS_PER_WORD:
        return Choice(name, "left out", reason)
    belong = f"If rows that share it belong together, as one person's do: {flag('respondent', name)}"
    return Doubt(name, "left out, though it may say whose rows these are", f"{reason}. {belong}")


def _correlation(column: pd.Series, y: pd.Series) -> float:
    """The size of Spearman's, over the rows that have both, and 0 where it is undefined."""
    return abs(float(np.nan_to_num(pd.DataFrame({"x": column, "y": y}).corr("spearman").iloc[0, 1])))
