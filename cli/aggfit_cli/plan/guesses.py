"""Tell the command's guesses from the user's word in settings.toml, so that a rerun can guess afresh."""

from collections.abc import Mapping
from typing import Any

from aggfit_cli.settings import ABOUT, BY_COLUMN, COLUMNS, GUESSED, CommandSettings, Given

_IN_EVERY_WRITTEN_FILE = {"layout", "same_scale", "top"}


def guesses(written: Given, said: CommandSettings) -> Given:
    """The part of the written settings that the user never gave."""
    found = {}
    for key, value in written.items():
        own = getattr(said, key)
        if _is_by_column(key):
            if names := [name for name in value if name not in own]:
                found[key] = {name: value[name] for name in names} if isinstance(value, Mapping) else names
        elif own is None or (own != value and key != "same_scale"):
            found[key] = value
    return found


def without_guesses(given: Given, flags: Given) -> Given:
    """An entry that was edited, or taken out of the guesses, is the user's."""
    if GUESSED not in given:
        return _as_first_meant(given)
    own = {key: value for key, value in given.items() if key != GUESSED}
    for key, guess in given[GUESSED].items():
        if _is_by_column(key) and isinstance(own.get(key), dict | list):
            own[key] = _less(own[key], guess)
        elif own.get(key) == guess:
            del own[key]
    if "model" in own | flags and given.get("terms") == "both":  # a model alone would mean minima
        own["terms"] = "both"
    return own


def _as_first_meant(given: Given) -> Given:
    """An earlier release gave no alternative a worth of its own, and its file doesn't say so."""
    if given.get("layout") != "questions" or not given.keys() >= _IN_EVERY_WRITTEN_FILE:
        return given
    if "alternative" in str([value for key, value in given.items() if _is_by_column(key)]).casefold():
        return given
    ignored = given.get("ignore", [])
    return given | {"ignore": [*([ignored] if isinstance(ignored, str) else ignored), "alternative"]}


def _is_by_column(key: str) -> bool:
    return ABOUT[key]["form"] in (COLUMNS, BY_COLUMN) and key != "same_scale"


def _less(value: Any, other: Any) -> dict | list:
    """A name that is listed twice stays once: that is how someone would confirm a guess."""
    if isinstance(value, Mapping):
        return {name: entry for name, entry in value.items() if other.get(name) != entry}
    rest = list(value)
    for name in other:
        if name in rest:
            rest.remove(name)
    return rest
