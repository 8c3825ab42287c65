"""Where in figures/ a table or a figure goes."""

from pathlib import Path

_FOLDERS = {
    "beyond_": "beyond",
    "extended_": "beyond",
    "beliakov_outer_problem": "beyond",
    "benchmark_": "benchmarks",
    "herin_sensitivity": "sensitivity",
}
"""By the start of a name. Any other name goes in figures/ itself, with the papers' own."""


def stem(output: Path, name: str) -> Path:
    """The path of a table or a figure, without its extension."""
    return output / "figures" / _folder(name) / name


def is_for_print(name: str) -> bool:
    """Only what is in figures/ itself gets a .tex or a .pdf, to put in a document."""
    return not _folder(name)


def _folder(name: str) -> str:
    return next((folder for start, folder in _FOLDERS.items() if name.startswith(start)), "")
