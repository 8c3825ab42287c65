"""What an analyst may say about a table. One list gives the flags, make's variables and the TOML keys.

This imports nothing heavy, so that `aggfit --help` answers at once.
"""

import csv
import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

Given = dict[str, Any]
"""Settings by key, as a file or the flags gave them."""

RUNGS = ("equal weights", "weighted sum", "curves", "interactions")
"""The ladder of models, simplest first."""
READING = ("sheet", "header_row", "separator", "decimal", "encoding", "missing", "text")
"""The settings that go straight to `read_table`."""
GUESSED = "guessed"
"""In a written file, this table repeats the entries that the command chose."""
_NAMES = ('([^"]*): ', "(.*?):", "(.*?)=")
"""Where a column's name ends, likeliest first. "Q1: price" and 8:00 hold colons too."""


class ValueSyntax(NamedTuple):
    """What a setting's value looks like, on the command line and in a file."""

    metavar: str
    types: tuple[type, ...]
    example: str


TEXT = ValueSyntax("TEXT", (str,), '"text"')
FILE = ValueSyntax("FILE", (str,), '"pairs.csv"')
COLUMN = ValueSyntax("COLUMN", (str,), '"price"')
COLUMNS = ValueSyntax("A,B", (list, tuple, str), '["price", "noise"]')
CELLS = ValueSyntax("X,Y", (list,), '["a", "b"]')
BY_COLUMN = ValueSyntax("'A: X,Y; B: X,Y'", (dict,), "{ column = [...] }")
COUNT = ValueSyntax("N", (int,), "2")
SHARE = ValueSyntax("SHARE", (float,), "0.2")
SWITCH = ValueSyntax("true|false", (bool,), "true")
GENERATOR = ValueSyntax("NAME", (str, int, float), '"geometric"')
TABLES = ValueSyntax("", (list,), '[{ importance = "safety", above = "price" }]')


def _setting(
    form: ValueSyntax, meaning: str, default: object = None, *, flag: str = "", of: tuple = ()
) -> Any:
    about = {"form": form, "meaning": meaning, "flag": flag, "choices": of}
    return field(default_factory=lambda: default, metadata=about)


@dataclass(frozen=True, kw_only=True)
class CommandSettings:
    """None, or an empty value, leaves the choice to the data."""

    target: str = _setting(COLUMN, "the score, class, rank or choice to explain", "")
    kind: str | None = _setting(TEXT, "what the target holds", of=("score", "classes", "rank"))
    group: str = _setting(COLUMN, "compare rows only if they agree in this column", "")
    respondent: str = _setting(COLUMN, "who answered; a person's rows are held out together", "")
    weight: str = _setting(COLUMN, "how much each row counts: a number of people, or a survey weight", "")
    available: str = _setting(COLUMN, "1 if the alternative was on offer, and 0 if not", "")
    layout: str | None = _setting(TEXT, "what each row is one of", of=("alternatives", "questions"))
    pairs: str = _setting(FILE, "learn from this file of winners and losers among the table's rows", "")
    winner: str = _setting(COLUMN, "that file's column of winners", "winner")
    loser: str = _setting(COLUMN, "that file's column of losers", "loser")

    ignore: Sequence[str] = _setting(COLUMNS, "columns to leave out", ())
    use: Sequence[str] = _setting(COLUMNS, "columns to take as they are, far cells included", ())
    lower_is_better: Sequence[str] = _setting(COLUMNS, "columns in which less is better", (), flag="lower")
    higher_is_better: Sequence[str] = _setting(COLUMNS, "columns in which more is better", (), flag="higher")
    peaked: Sequence[str] = _setting(COLUMNS, "columns that are best in the middle", ())
    unordered: Sequence[str] = _setting(COLUMNS, "columns of words or codes with no order", ())
    levels: Mapping[str, Sequence] = _setting(BY_COLUMN, "a column's words, worst first", {})
    gap_codes: Mapping[str, Sequence] = _setting(BY_COLUMN, "values that mark a gap in one column", {})
    bounds: Mapping[str, Sequence] = _setting(BY_COLUMN, "a column's lowest and highest possible value", {})
    same_scale: Sequence[str] | None = _setting(COLUMNS, "the columns that share one scale; '' for none")

    model: str | None = _setting(TEXT, "the rung of the ladder to take", of=RUNGS)
    terms: str | None = _setting(TEXT, "terms that need all, or any, of several", of=("min", "max", "both"))
    gaps: str | None = _setting(TEXT, "a gap doesn't apply, or wasn't recorded", of=("stable", "average"))
    monotone: bool = _setting(SWITCH, "improving a criterion never lowers the score", True)
    constraints: Sequence[dict] = _setting(TABLES, "bounds on importances and interactions", ())

    family: str = _setting(
        TEXT, "fit this, with no ladder", "auto", of=("auto", "mean", "regressor", "ranker", "classifier")
    )
    method: str | None = _setting(TEXT, "the learner, with no ladder: search, reweighted_l2, l1 or l2")
    max_order: int | None = _setting(COUNT, "the most criteria in one term, with no ladder")
    scale: str = _setting(TEXT, "how to scale numbers, with no ladder", "auto", of=("auto", "minmax", "none"))
    generator: str | float = _setting(GENERATOR, "a mean's: geometric, harmonic or a power", "arithmetic")

    unit: str = _setting(COLUMN, "the criterion in whose units trade-offs are given", "")
    top: int | None = _setting(COUNT, "give each row's chance of being among this many best")
    shift: float = _setting(SHARE, "test the ranking by moving each weight by up to this share", 0.2)
    resamples: int = _setting(COUNT, "the number of refits behind the intervals", 30)

    sheet: str | None = _setting(TEXT, "the sheet of a workbook")
    header_row: int | None = _setting(COUNT, "the row that names the columns")
    separator: str | None = _setting(TEXT, "the character between cells")
    decimal: str | None = _setting(TEXT, "the decimal mark", of=(".", ","))
    encoding: str | None = _setting(TEXT, "such as cp1251")
    missing: Sequence[str] = _setting(CELLS, "further spellings of an empty cell, in any column", ())
    text: Sequence[str] = _setting(CELLS, "columns to read as words", ())

    @property
    def names_a_model(self) -> bool:
        """Whether these ask for one model, and so for no ladder."""
        usual = (self.family, self.scale, self.generator) == ("auto", "auto", "arithmetic")
        return bool(self.method or self.max_order or not usual)


ABOUT = {setting.name: setting.metadata for setting in fields(CommandSettings)}
FLAGS = {key: about["flag"] or key.replace("_", "-") for key, about in ABOUT.items() if key != "constraints"}


def check(given: Mapping[str, Any]) -> None:
    """Raise unless each setting exists, and has a value of the right form."""
    if not isinstance(given, Mapping):
        raise ValueError(f'settings must be a dict, such as {{"ignore": ["notes"]}}, not {given!r}.')
    for key, value in given.items():
        if key == GUESSED and isinstance(value, Mapping) and GUESSED not in value:
            check(value)
            continue
        require_known("setting", key, list(ABOUT))
        form = ABOUT[key]["form"]
        fits = type(value) in form.types
        if fits and form is BY_COLUMN:
            fits = all(isinstance(entry, list | tuple) for entry in value.values())
        if not fits:
            raise ValueError(f"The setting {key} must look like {form.example}, not {value!r}.")
        if ABOUT[key]["choices"]:
            require_known(key, value, ABOUT[key]["choices"])
        if form is COUNT and value < 1:
            raise ValueError(f"The setting {key} must be 1 or more, not {value}.")
        if form is SHARE and not 0 < value < 1:
            raise ValueError(f"The setting {key} must lie between 0 and 1. Write 20% as 0.2.")


def require_known(what: str, name: object, known: list[str] | tuple[str, ...]) -> None:
    if name not in known:
        close = get_close_matches(str(name), known, cutoff=0.5) or get_close_matches(str(name).upper(), known)
        hint = f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(known)}."
        raise ValueError(f"There is no {what} {name!r}. {hint}")


def read_settings(path: Path) -> Given:
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        check(given)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        is_repeated = re.match("Cannot (overwrite|declare)", str(error))
        hint = " That setting is in the file already, so edit it there." if is_repeated else ""
        raise ValueError(f"{path} is not TOML in UTF-8: {error}.{hint}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if given.get("pairs"):
        given["pairs"] = str(path.parent / Path(given["pairs"]).expanduser())
    return given


def from_flag(key: str, typed: list[Any]) -> object:
    """A setting's value, from what was typed after each use of its flag."""
    form = ABOUT[key]["form"]
    typed = ["--" if text == [] else text for text in typed]  # argparse makes that of --missing=--
    if form is COLUMNS:
        return typed  # a name may hold a comma, so only the table can say where to split
    if form is CELLS:
        return [cell for text in typed for cell in split(text)]
    if form is BY_COLUMN:
        return _by_column(key, ";".join(typed))
    last = typed[-1]
    if form is SWITCH:
        return {"true": True, "false": False}.get(last.strip().casefold(), last)
    for number in form.types:
        if number in (int, float):
            with suppress(ValueError):
                return number(last)
    return "\t" if (key, last) == ("separator", r"\t") else last


def split(text: str) -> list[str]:
    """The items between commas. An item that holds a comma goes in double quotes."""
    items = next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])
    return [item.strip() for item in items if item.strip()]


def _by_column(key: str, text: str) -> dict[str, list[str]]:
    """Read "size: small, big; safety: low, high"."""
    entries: dict[str, list[str]] = {}
    for part in filter(str.strip, re.findall(r'(?:"[^"]*"|[^;])+', text)):
        found = next(filter(None, (re.match(pattern, part, re.S) for pattern in _NAMES)), None)
        if not found:
            raise ValueError(f"Write --{FLAGS[key]} 'column: a, b; column: c, d', not {part.strip()!r}.")
        name = found[1].strip()
        earlier = entries.get(name, []) if key == "gap_codes" else []
        entries[name] = earlier + [item for item in split(part[found.end() :]) if item not in earlier]
    return entries
