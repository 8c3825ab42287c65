"""A notebook's parameters: read from a command line, and checked for misspellings."""

import argparse
import ast
import sys
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from analysis.harness.settings import require_known

COMMON = ("profile", "output", "backend", "jobs")


def reject_misspelt(known: Collection[str]) -> None:
    """In a notebook, check the cell that ran before this one. Python takes a misspelling for a new name."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None:
        check_cells(shell.user_ns.get("In", [])[:-1], known)


def check_cells(cells: list[str], known: Collection[str]) -> None:
    if len(cells) >= 2 and cells[-1].startswith("# Parameters\n"):  # papermill's, after the defaults
        for name in assigned(cells[-1]):
            require_known("parameter", name, assigned(cells[-2]))
    elif cells and "backend" in (names := assigned(cells[-1])):  # every parameters cell sets it
        for name in names:
            if get_close_matches(name, known, cutoff=0.75):
                require_known("parameter", name, known)


def assigned(cell: str) -> list[str]:
    """The names that a cell sets."""
    try:
        nodes = ast.walk(ast.parse(cell))
    except SyntaxError:
        return []
    return [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write {text!r} as name=value, with no space, as in sizes=[4,6]")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, {"true": True, "false": False}.get(value, value)


def parameter_parser(module: str, description: str) -> argparse.ArgumentParser:
    """The options that make passes to every experiment."""
    parser = argparse.ArgumentParser(prog=f"python -m {module}", description=description)
    for name in COMMON:
        parser.add_argument(f"--{name}", type=int if name == "jobs" else str, help="used where it applies")
    explanation = "a parameter that must exist, with a Python literal or plain text"
    parser.add_argument(
        "-p",
        dest="own",
        action="append",
        default=[],
        type=_assignment,
        metavar="NAME=VALUE",
        help=explanation,
    )
    return parser


def given(options: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in COMMON if (value := getattr(options, name)) is not None}
