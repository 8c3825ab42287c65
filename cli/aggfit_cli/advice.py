"""What the command tells its user: each choice that it made, each question, and the flags for them."""

import json
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass

from aggfit_cli.settings import ABOUT, BY_COLUMN, CELLS, COLUMNS, FLAGS, GUESSED, READING, Given

_QUOTED = r""""[^"]*"|'[^']*'"""
_OPTION = re.compile(rf"\b({'|'.join(READING)})=(\[(?:{_QUOTED}|[, ])*\]|{_QUOTED}|\d+)")


@dataclass(frozen=True)
class Choice:
    subject: str
    decision: str
    reason: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.decision}. {self.reason}".strip()


class Doubt(Choice):
    """A fact about the fit that a reader should weigh, such as an unsure direction."""


class Reply:
    """One answer to a question: what it means, and the setting that gives it."""

    def __init__(self, meaning: str, key: str, *values: object, column: str = "") -> None:
        self.meaning, self.key, self.values, self.column = meaning, key, list(values), column

    def in_file(self, given: Given) -> str:
        """What to do in a settings file that holds these. A key must not come twice."""
        key, form = self.key, ABOUT[self.key]["form"]
        own, guessed = given.get(key), given.get(GUESSED, {}).get(key)
        if form is BY_COLUMN:
            key += "." + json.dumps(self.column, ensure_ascii=False)
            own, guessed = ((entry or {}).get(self.column) for entry in (own, guessed))
        value = self.values if form in (COLUMNS, CELLS, BY_COLUMN) else self.values[0]
        if form in (COLUMNS, CELLS) and own:
            if self.values[0] in (guessed or ()):
                return f"take {json.dumps(self.values[0], ensure_ascii=False)} out of {GUESSED}.{key}"
            value = [*([own] if isinstance(own, str) else own), *self.values]
        elif guessed == value:
            return f"delete the line {GUESSED}.{key}"
        line = f"{key} = {json.dumps(value, ensure_ascii=False)}"
        return f"add the line {line}" if own is None else f"change its line to {line}"


@dataclass(frozen=True)
class Question(Choice):
    """What only the user can settle, and changes the result. Its `decision` asks, and nothing is fitted."""

    replies: tuple[Reply, ...] = ()


class UnansweredError(ValueError):
    """Every question at once. `given` is the settings file, if there was one."""

    def __init__(self, questions: list[Question], given: Given) -> None:
        lines = ["Nothing was fitted, since the rows can't settle this. Answer, and run again."]
        for question in questions:
            lines += ["", f"{question.subject}: {question.decision} {question.reason}".strip()]
            for reply in question.replies:
                typed = flag(reply.key, *reply.values, column=reply.column)
                lines.append(f"  If {reply.meaning}: {typed}")
                lines += [f"    or in the settings, {reply.in_file(given)}"] * bool(given)
        super().__init__("\n".join(lines))


def flag(key: str, *values: object, column: str = "") -> str:
    """What to type to give a setting these values, or to give them to one column."""
    texts = list(map(str, values))
    if len(texts) > 1 or column or key in ("missing", "text"):
        texts = [f'"{text}"' if re.search("[,;]|: ", text) else text for text in texts]
    typed = f"{column}: {', '.join(texts)}" if column else ",".join(texts)
    # After a space, a leading dash would start another flag.
    return f"--{FLAGS[key]}{'=' if typed.startswith('-') else ' '}{shlex.quote(typed)}"


def in_flags(message: str) -> str:
    """A message of `read_table`, with flags in place of its arguments."""

    def as_flag(option: re.Match[str]) -> str:
        values = [text[1:-1] for text in re.findall(_QUOTED, option[2])]
        return flag(option[1], *(values or [option[2]]))

    return _OPTION.sub(as_flag, message)


def some(items: Iterable[object], limit: int = 5) -> str:
    """The first few, for a sentence."""
    texts = list(map(str, items))
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


def in_rows(rows: Iterable[object]) -> str:
    numbers = list(rows)
    return f"row{'s' * (len(numbers) > 1)} {some(numbers)}"
