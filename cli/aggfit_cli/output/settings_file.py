"""settings.toml, laid out for editing."""

import shlex
from dataclasses import asdict
from pathlib import Path
from textwrap import wrap

import tomli_w

from aggfit_cli.advice import Doubt
from aggfit_cli.plan import Plan
from aggfit_cli.plan.guesses import guesses
from aggfit_cli.settings import GUESSED, CommandSettings, Given

_HOW_TO_EDIT = (
    'Advice such as --lower rent means: add "rent" to the list lower_is_better below. Add a new line '
    "only for a setting that has none. Other flags keep their names."
)
_ABOUT_GUESSES = (
    "These of the entries above were guesses. A run guesses them afresh, unless you changed them above. "
    "To confirm one, delete it here."
)


def settings_toml(plan: Plan, folder: Path = Path()) -> str:
    """Every choice, and then those of them that were guesses. The doubts come along as comments."""
    doubts = [choice for choice in plan.choices if isinstance(choice, Doubt)]
    written = as_given(plan.settings)
    constraints = {"constraints": written.pop("constraints")} if plan.constraints else {}
    again = shlex.join(["aggfit", "fit", str(plan.source), "--settings", str(folder / "settings.toml")])
    again += f" --out {shlex.quote(str(folder))}"
    parts = [
        _comments(["Every choice of this fit. Edit it, and from where the fit was run, run again:"])
        + f"#   {_printable(again)}\n"
        + _comments([_HOW_TO_EDIT, *(f"Check {doubt}" for doubt in doubts)]),
        _dotted(written),
        _comments([_ABOUT_GUESSES]) + _dotted({GUESSED: guesses(written, plan.said)}),
        tomli_w.dumps(constraints),
    ]
    return "\n".join(filter(None, parts))


def as_given(settings: CommandSettings) -> Given:
    """Without those that say nothing. An empty `same_scale` does say something."""
    usual = asdict(CommandSettings())
    return {
        key: value
        for key, value in asdict(settings).items()
        if value != usual[key] and (value not in ([], None) or key == "same_scale")
    }


def _comments(notes: list[str]) -> str:
    return "".join(
        f"# {line}\n" for note in notes for line in wrap(_printable(note), 108, subsequent_indent="  ")
    )


def _printable(text: str) -> str:
    return "".join(sign if sign.isprintable() else " " for sign in text)


def _dotted(settings: Given, start: str = "") -> str:
    """With no [heading], which would swallow a line that someone adds at the end."""
    lines = []
    for key, value in settings.items():
        name = start + tomli_w.dumps({key: 0}).removesuffix(" = 0\n")
        if isinstance(value, dict):
            lines.append(_dotted(value, f"{name}."))
        elif isinstance(value, list | tuple):
            lines.append(f"{name} = [{', '.join(map(_in_toml, value))}]\n")
        else:
            lines.append(f"{name} = {_in_toml(value)}\n")
    return "".join(lines)


def _in_toml(value: object) -> str:
    return tomli_w.dumps({"x": value}).removeprefix("x = ").rstrip()
