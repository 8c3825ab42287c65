"""Match each answer to the alternative that it chose."""

import re
from collections.abc import Sequence
from string import ascii_lowercase
from typing import NamedTuple

import pandas as pd
from pandas.api.types import is_numeric_dtype

from aggfit.scaling import spelling
from aggfit_cli.advice import Choice, Doubt, Question, Reply, flag, some
from aggfit_cli.plan.layouts import Questions
from aggfit_cli.plan.source import find_column
from aggfit_cli.plan.words import folded
from aggfit_cli.settings import Given

CHOICE = re.compile("choi?[cs]e|pick|select|prefer|winner", re.IGNORECASE)
_TIE = re.compile(r"(tie|tied|draw|equal|same|both|neither|none|indifferent|no preference)\b.*|=")
_IN_TURN = (
    [str(number) for number in range(1, 27)],
    [str(number) for number in range(26)],
    list(ascii_lowercase),
    ["left", "right"],
    ["left", "middle", "right"],
    ["l", "r"],
    ["first", "second", "third", "fourth"],
)
"""Ways to point at the alternatives without naming them."""
_MOST = 0.5
_MOST_IF_UNSAID = 0.7
"""More of the answers must name an alternative if nothing else says that they are choices."""


class Match(NamedTuple):
    chosen: pd.Series
    """The label that each answer stands for, or NaN."""
    in_turn: list[str] | None = None
    """The answer for each label, where the answers only point at the alternatives."""


def match(answers: pd.Series, labels: Sequence[str], stated: Sequence[object] | None = None) -> Match:
    """By name, as "choice2", "Option B" and 2 do, or else by place. `stated` gives the answers in turn."""
    texts = answers.map(_plain, na_action="ignore")
    seen = [text for text in texts.dropna().unique() if not _TIE.fullmatch(text)]
    if stated is not None:
        if len(stated) != len(labels):
            raise ValueError(
                f"The levels of {answers.name!r} must list one answer for each of {some(labels)}."
            )
        in_turn = list(map(spelling, stated))
    else:
        named = {text: _named(text, labels) for text in texts.dropna().unique()}
        ways = (way[: len(labels)] for way in _IN_TURN if len(way) >= len(labels))
        in_turn = next((way for way in ways if len(seen) > 1 and set(seen) <= set(way)), [])
        if not in_turn or all(named[text] for text in seen):
            return Match(texts.map(named))
    return Match(texts.map(dict(zip(map(_plain, in_turn), labels, strict=True))), in_turn)


def stated_answers(name: str, given: Given, flags: Given) -> Sequence[object] | None:
    for levels in (flags.get("levels", {}), given.get("levels", {})):
        if found := find_column(name, levels):
            return levels[found]
    return None


def remarks_on(answers: pd.Series, labels: Sequence[str], found: Match, was_stated: bool) -> list[Choice]:
    name = str(answers.name)
    remarks: list[Choice] = []
    if found.in_turn:
        ways = [found.in_turn, found.in_turn[::-1]]
        said = [", ".join(f"{a} picks {label}" for a, label in zip(way, labels, strict=True)) for way in ways]
        replies = tuple(
            Reply(text, "levels", *way, column=name) for text, way in zip(said, ways, strict=True)
        )
        if found.in_turn[0].isdecimal() and not was_stated:  # 1 may mean "yes, the first" or "the second"
            remarks.append(Question(name, "Which alternative does each answer pick?", "", replies))
        else:
            other = f"If not: {flag('levels', *ways[1], column=name)}"
            remarks.append(Choice(name, said[0], "You said so." if was_stated else other))
    unmatched = answers[found.chosen.isna()].dropna()
    is_tie = unmatched.map(lambda answer: bool(_TIE.fullmatch(folded(answer)))).astype(bool)
    if is_tie.any():
        decision = f"nothing is learned from {is_tie.sum():,} answers of {some(unmatched[is_tie].unique())}"
        remarks.append(Choice(name, decision, "They prefer no alternative."))
    if not is_tie.all():
        decision = f"nothing is learned from the answer {some(unmatched[~is_tie].unique())}"
        remarks.append(Doubt(name, decision, "It names no alternative. Correct it if it should."))
    return remarks


def find_questions(
    table: pd.DataFrame,
    target: str,
    layout: str | None,
    stated: Sequence[object] | None,
    choices: list[Choice],
) -> tuple[Questions, Match] | None:
    """The rows are questions if the target names the alternatives that the other columns describe."""
    if layout == "alternatives":
        return None
    answers = table[target]
    is_choice = bool(layout or CHOICE.search(target))
    candidates = Questions.candidates(table.columns.drop(target), answers.dropna().unique())
    matches = [(questions, match(answers, questions.labels_in_turn)) for questions in candidates]
    # A match by name is surer than one by place, which can't tell car_time from time_car.
    matches.sort(key=lambda pair: 1 + pair[0].unlikeness(table) if pair[1].in_turn else 0)
    for questions, found in matches:
        if stated is not None and (layout or (is_choice and found.in_turn)):
            found = match(answers, questions.labels_in_turn, stated)
        share = found.chosen.count() / max(answers.count(), 1)
        if found.chosen.nunique() < 2 or share <= (_MOST if is_choice else _MOST_IF_UNSAID):
            continue
        if is_choice or not (found.in_turn or is_numeric_dtype(answers)):
            return questions, found
        # A survey's grids, with Q1_1 to Q2_5 and a rating from 1 to 5, look just the same.
        is_pair = len(questions.labels) == 2 and not found.in_turn
        choices.append(_which_layout(target))
        return (questions, found) if is_pair else None
    if layout and candidates:
        labels = candidates[0].labels_in_turn
        raise ValueError(
            f"The alternatives are {some(labels)}, but {target!r} holds {some(answers.dropna().unique())}. "
            f"List the answer for each in turn: {flag('levels', *['ANSWER'] * len(labels), column=target)}"
        )
    if layout:
        raise ValueError("A row per question needs columns such as price1, time1, price2, time2.")
    if is_choice and candidates:
        choices.append(_which_layout(target))
    return None


def _which_layout(target: str) -> Question:
    replies = (
        Reply("it does", "layout", "questions"),
        Reply("it judges the whole row", "layout", "alternatives"),
    )
    return Question(target, "Does it say which set of columns was chosen?", "", replies)


def _plain(answer: object) -> str:
    """As in other columns, a full stop makes no new word."""
    return folded(answer).removesuffix(".")


def _named(text: str, labels: Sequence[str]) -> str | None:
    named = (label for label in labels if text == _plain(label) or label.endswith(f" {text}"))
    ending = re.search(r"\d+$|(?<=[ .-])\w+$", text)
    winner = re.fullmatch(r"(.+?) (wins|won|(is )?(much |slightly )?better)", text)
    if winner:
        return _named(winner[1], labels)
    return next(named, ending[0] if ending and ending[0] in labels else None)
