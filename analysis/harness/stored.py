"""Stored trials may stand in for computed ones only as far as they answer what was asked."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from analysis.harness import live, results
from analysis.harness.runner import Task, Trial

_COMPUTE = 'Set profile = "quick" or "paper" to compute them'


def as_asked(root: Path, name: str, trial: Trial, tasks: Sequence[Task]) -> pd.DataFrame:
    """The stored rows. Raises if the tasks ask for others, and says so if the code has changed."""
    rows = results.load(root, name)
    say_if_out_of_date(root, name, trial)
    methods = {method for task in tasks for method in task.get("methods", [])}
    asked = [results.in_cells(task) for task in tasks] + [{"method": method} for method in sorted(methods)]
    for setting, values in pd.DataFrame(asked).items():
        if setting not in rows:
            continue
        # A timing of the published program is stored under its method's name, with an ending.
        known = {_rounded(value).removesuffix("_literal") for value in rows[setting].unique()}
        for value in values.dropna().unique():
            if _rounded(value) not in known:
                raise ValueError(
                    f"The stored trials of {name} have none with {setting} = {_rounded(value)}. "
                    f"{_COMPUTE}, or see the workbench in docs/workbench.md."
                )
    return rows[rows["method"].isin(methods)].reset_index(drop=True) if methods else rows


def say_if_out_of_date(root: Path, name: str, trial: Trial) -> None:
    if not live.is_current(trial.__module__, results.describe(root, name)["code"]):
        print(f"The stored trials of {name} are out of date: the code has changed. {_COMPUTE}.")


def _rounded(value: object) -> str:
    return str(value) if isinstance(value, str) else f"{float(value):.9g}"  # type: ignore[arg-type]
