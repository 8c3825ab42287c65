"""What only the user can say of a column. Questions about the target are asked where it is read."""

import pandas as pd

from aggfit_cli.advice import Question, Reply, in_rows
from aggfit_cli.plan import cells
from aggfit_cli.plan.criteria import Criterion, as_numbers
from aggfit_cli.plan.lessons import LaidOut
from aggfit_cli.plan.offers import looks_like_offers
from aggfit_cli.plan.roles import is_described, second_outcome
from aggfit_cli.plan.source import Source
from aggfit_cli.plan.weights import looks_like_weights
from aggfit_cli.plan.words import odd_one_out
from aggfit_cli.settings import CommandSettings

_RARE = 0.05


def about_reading(source: Source, needed: list[str], settings: CommandSettings) -> list[Question]:
    """Where the reader had two ways with a column. Its remark names the flags."""
    return [
        Question(name, "How is it to be read?", remark.reason)
        for remark in source.remarks
        if (name := remark.subject) in needed
        and " was read as " in remark.reason
        and name not in (*settings.levels, *settings.unordered, *settings.gap_codes, *settings.use)
        and not (source.table[name].dtype.kind == "O" and cells.likely_codes(source.table[name]))
    ]


def about_roles(columns: pd.DataFrame, criteria: pd.DataFrame, laid_out: LaidOut) -> list[Question]:
    """The columns that may be weights, or say what was on offer."""
    lessons, settings = laid_out.lessons, laid_out.settings
    rows = columns.loc[lessons["row"], ~columns.columns.isin(settings.ignore)].set_axis(lessons.index)
    y = laid_out.target.sign * lessons["target"]
    questions = []
    for name in [] if settings.pairs else [name for name in rows if not is_described(name, settings)]:
        others = rows[criteria.columns.drop(name, errors="ignore")]
        if not settings.available and looks_like_offers(rows[name], y, lessons.get("group")):
            role, meaning = "available", "which alternatives were on offer"
        elif not settings.weight and looks_like_weights(rows[name], others, y):
            role, meaning = "weight", "how much each row counts"
        else:
            continue
        answers = {role: "it does", "use": "it is a criterion", "ignore": "neither"}
        replies = tuple(Reply(answer, key, name) for key, answer in answers.items())
        questions.append(Question(name, f"Does it say {meaning}?", "", replies))
    return questions


def about_criteria(
    X: pd.DataFrame, criteria: list[Criterion], lessons: pd.DataFrame, settings: CommandSettings
) -> list[Question]:
    """Second outcomes, and slips that cost a column its order."""
    questions = []
    numbers = as_numbers(X, criteria)
    while numbers.shape[1] > 2 and (name := second_outcome(numbers, lessons["target"])):
        numbers = numbers.drop(columns=name)
        if not is_described(name, settings):
            reason = "It follows the target closely, and would take the credit of columns that explain it."
            replies = Reply("it is", "ignore", name), Reply("it is a criterion", "use", name)
            questions.append(Question(name, "Is it a second outcome?", reason, replies))
    for name in [criterion.name for criterion in criteria if criterion.basis == "learned"]:
        word = odd_one_out(X[name].dropna())
        if word and not word.isdecimal() and (X[name] == word).mean() < _RARE:
            where = f"{word!r}, in {in_rows(lessons['row'][X[name] == word])}"
            replies = Reply("a gap", "gap_codes", word, column=name), Reply("a word", "unordered", name)
            reason = "The other words make a scale. If it is a slip, correct it."
            questions.append(Question(name, f"What is {where}?", reason, replies))
    return questions
