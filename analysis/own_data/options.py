"""What an analyst may say about their table, in a settings file or on make's command line."""

import csv
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

from aggfit.choquet.learners.table import LEARNERS
from aggfit.core.inputs import suggestion
from aggfit.means.generators import as_generator
from analysis.harness.settings import require_known

READING = {
    "sheet": str,
    "header_row": int,
    "separator": str,
    "decimal": str,
    "encoding": str,
    "missing": list,
    "text": list,
}
"""The settings that go straight to `read_table`."""

_LISTS = ("ignore", "use", "lower_is_better", "higher_is_better")
_CHOICES = {
    "family": ("auto", "mean", "regressor", "ranker"),
    "scale": ("auto", "minmax", "none"),
    "method": tuple(LEARNERS),
}
_TYPES: dict[str, Any] = {
    **READING,
    **dict.fromkeys(_LISTS, (list, tuple, str)),
    **dict.fromkeys(("target", "group", *_CHOICES), str),
    **dict.fromkeys(("levels", "bounds"), dict),
    "monotone": bool,
    "max_order": int,
    "generator": (str, int, float),
}
_EXAMPLES = {str: '"text"', int: "2", bool: "true", dict: "{ column = [...] }"}


@dataclass(frozen=True, kw_only=True)
class Options:
    """The settings of docs/own-data.md, with their defaults."""

    target: str = ""
    group: str = ""
    ignore: Collection[str] = ()
    use: Collection[str] = ()
    lower_is_better: Collection[str] = ()
    higher_is_better: Collection[str] = ()
    levels: Mapping[str, Any] = field(default_factory=dict)
    bounds: Mapping[str, Any] = field(default_factory=dict)
    scale: str = "auto"
    family: str = "auto"
    method: str = "search"
    monotone: bool = True
    max_order: int | None = None
    generator: str | float = "arithmetic"

    @classmethod
    def of(cls, settings: Mapping[str, Any], columns: list[str]) -> Self:
        """Checked settings, in which each column has the table's own spelling."""
        given = cls(**{f.name: settings[f.name] for f in fields(cls) if f.name in settings})
        if not given.target.strip():
            raise ValueError(f"Name the column to explain, with TARGET=column. The columns are {columns}.")
        changes: dict[str, Any] = {key: _columns(key, getattr(given, key), columns) for key in _LISTS}
        for key in ("target", "group"):
            changes[key] = getattr(given, key) and _column(key, getattr(given, key), columns)
        for key in ("levels", "bounds"):
            changes[key] = {_column(key, name, columns): v for name, v in getattr(given, key).items()}
        options = replace(given, **changes)
        options._require_consistent()
        return options

    def _require_consistent(self) -> None:
        roles = {key: set(getattr(self, key)) for key in (*_LISTS, "levels", "bounds")}
        roles |= {"target": {self.target}, "group": {self.group}}
        clashes = {
            "target": ("ignore", "group"),
            "use": ("ignore", "group"),
            "lower_is_better": ("higher_is_better",),
            "levels": ("lower_is_better", "bounds"),
        }
        for first, others in clashes.items():
            for second in others:
                for name in sorted(roles[first] & roles[second]):
                    raise ValueError(f"Column {name!r} is in both {first} and {second}. Take it out of one.")


def check_settings(settings: Mapping[str, Any]) -> None:
    if not isinstance(settings, Mapping):
        raise ValueError(f'settings must be a dict, such as {{"ignore": ["notes"]}}, not {settings!r}.')
    for key, value in settings.items():
        require_known("setting", key, _TYPES)
        if not isinstance(value, _TYPES[key]):
            example = _EXAMPLES.get(_TYPES[key], '"geometric"' if key == "generator" else '["a", "b"]')
            raise ValueError(f"The setting {key} must look like {example}, not {value!r}.")
        if key in _CHOICES:
            require_known(key, value, _CHOICES[key])
    if settings.get("max_order", 1) < 1:
        raise ValueError("The setting max_order must be 1 or more.")
    as_generator(settings.get("generator", "arithmetic"))


def read_settings(path: Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        check_settings(settings)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is not TOML in UTF-8: {error}. See docs/own-data.md.") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return settings


def parse_levels(text: str) -> dict[str, list[str]]:
    """Read "size: small, big; safety: low, high"."""
    levels = {}
    for part in filter(str.strip, text.split(";")):
        name, colon, words = part.replace("=", ":", ":" not in part).rpartition(":")
        if not colon:
            raise ValueError(
                f'Write LEVELS as "column: worst, ..., best; column: ...", not {part.strip()!r}.'
            )
        levels[name.strip()] = _split(words)
    return levels


def _split(text: str) -> list[str]:
    items = next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])
    return [item.strip() for item in items if item.strip()]


def _columns(setting: str, names: Collection[str], columns: list[str]) -> list[str]:
    if isinstance(names, str):
        names = [names] if names in columns else _split(names)
    return [_column(setting, name, columns) for name in names]


def _column(setting: str, name: object, columns: list[str]) -> str:
    if name in columns:
        return str(name)
    alike = [column for column in columns if column.casefold() == " ".join(str(name).split()).casefold()]
    if len(alike) != 1:
        raise ValueError(f"{setting} names {name!r}, which is no column. {suggestion(name, columns)}")
    return alike[0]
