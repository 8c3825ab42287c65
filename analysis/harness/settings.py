"""The settings in experiments.toml, and changes to them."""

import math
import tomllib
from collections.abc import Collection, Mapping
from contextlib import suppress
from difflib import get_close_matches
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

FILE = Path(__file__).parents[1] / "experiments.toml"


class Setting(NamedTuple):
    value: Any
    source: str
    """"stated", "assumed", "quick" or "changed"."""


def load(experiment: str, *, quick: bool = False) -> dict[str, Setting]:
    """An experiment's settings, inherited ones included."""
    sections = tomllib.loads(FILE.read_text(encoding="utf-8"))
    lineage: list[dict[str, Any]] = []
    name: str | None = experiment
    while name is not None:
        require_known("experiment", name, sections)
        for part in sections[name]:
            require_known(f"part of [{name}]", part, ["inherits", "stated", "assumed", "quick"])
        lineage.insert(0, sections[name])
        name = sections[name].get("inherits")

    settings = {
        key: Setting(value, source)
        for section in lineage
        for source in ("stated", "assumed")
        for key, value in section.get(source, {}).items()
    }
    for section in lineage if quick else []:
        for key, value in section.get("quick", {}).items():
            require_known("quick setting", key, settings)
            settings[key] = Setting(value, "quick")
    return settings


def checked_changes(settings: Mapping[str, Setting], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The changes that aren't None, each converted to the type of the value that it replaces."""
    for name in changes:
        require_known("setting", name, settings)
    return {k: _like(settings[k].value, v, k) for k, v in changes.items() if v is not None}


def require_known(kind: str, name: object, known: Collection[str]) -> None:
    if not isinstance(name, str) or name not in known:
        close = get_close_matches(str(name), known, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known) or 'none'}."
        raise ValueError(f"Unknown {kind}: {name!r}. {hint}")


def _like(default: Any, value: Any, name: str) -> Any:
    if isinstance(default, list):
        items = list(value) if isinstance(value, Collection) and not isinstance(value, str) else [value]
        items = [_like(min(default), item, name) for item in items]
        if not items or len(set(items)) < len(items):
            raise ValueError(f"{name} must list one value or more, each once, such as {default}.")
        return items
    if isinstance(default, bool | str):
        if not isinstance(value, type(default)):
            raise ValueError(f"{name} must be a {type(default).__name__} such as {default!r}, not {value!r}.")
        return value
    if isinstance(value, str):  # papermill hands 1e-6 over as text
        with suppress(ValueError):
            value = float(value)
    whole = isinstance(default, int)
    least = min(default, 1) if whole else 0
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not least <= number < math.inf or (whole and not number.is_integer()):
        raise ValueError(f"{name} must be a {'whole ' * whole}number, {least} or more, not {value!r}.")
    return type(default)(value)
