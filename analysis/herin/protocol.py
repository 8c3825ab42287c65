"""What Herin's experiments share: tasks, names for the methods, and ways of comparing two."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from IPython.display import Markdown

from analysis.harness.runner import Task, Trial, grid
from analysis.harness.settings import load
from analysis.herin.trials import compare, time_literal
from analysis.reporting.claims import LARGER, Claim, cases, claim, paired
from analysis.reporting.tables import LITERAL, summarise
from analysis.study import Study

PENALTIES = ["l1", "l2", "reweighted_l2"]
LABELS = {
    "l1": "$L_1$",
    "l2": "$L_2$",
    "reweighted_l2": r"$L_2^\ast$",
    "constrained": "Constrained",
    "unconstrained": "Unconstrained",
}
WORDING = {name: setting.value for name, setting in load("herin_wording").items()}
DATA = ("pairs", "test_pairs", "masses", "noise", "signed")
_TIME = ("seconds", 1, "Training time in seconds, for one fit at the chosen C.")
_ERROR = ("error", 100, "Test error: the percent of new pairs that are put out of order.")
TABLES = {  # each table's column, scale and title
    1: _TIME,
    2: ("terms", 1, "Number of masses that are not zero (the $L_0$ norm)."),
    3: _ERROR,
    4: _TIME,
    5: ("degree", 100, "Monotonicity degree: the percent of the constraints that a model meets."),
    6: _ERROR,
}


@dataclass(frozen=True)
class Experiment:
    """What the larger run and the sensitivity study need to repeat one of the paper's experiments."""

    name: str
    """Its section of experiments.toml."""
    trial: Trial
    tasks: Callable[..., list[Task]]
    """From a study, and any settings to replace."""
    model_claims: Callable[[pd.DataFrame], list[Claim]]
    """Its claims that don't rest on timings."""
    untimed: Task
    """What to add to a task to skip its timing."""


def fit_tasks(study: Study, methods: Sequence[str], **changes: Any) -> list[Task]:
    """A task of `compare` for each size and simulation."""
    axes = {"n": study.settings.sizes, "seed": study.seeds, "methods": tuple(methods)}
    return grid(**axes | study.pick(*DATA, "zero") | changes)


def run_fits(study: Study, tasks: Sequence[Task]) -> pd.DataFrame:
    return study.trials(compare, tasks, cost=cost)


def literal_tasks(fits: pd.DataFrame) -> list[Task]:
    """The same data, method and C as these fast fits."""
    return fits[["n", "seed", "method", "C", *DATA]].to_dict("records")


def run_literal(study: Study, fits: pd.DataFrame) -> pd.DataFrame:
    tasks = literal_tasks(fits[(fits["n"] <= study.settings.literal_up_to)])
    name = f"{study.experiment}_literal"
    timings = study.trials(time_literal, tasks, name=name, cost=cost)
    return timings if len(timings) else fits[:0]  # with no size small enough, keep the columns' types


def agreement(fits: pd.DataFrame, literal: pd.DataFrame) -> str:
    """In words: did the published programs converge, and to the objectives of the fast fits?"""
    if literal.empty:
        return "No size is small enough to time the published programs."
    both = fits.assign(method=fits["method"] + LITERAL).merge(literal, on=["n", "seed", "method"])
    gap = (both["objective_y"] / both["objective_x"] - 1).abs().max()
    return (
        f"Another {len(literal)} fits time the published programs, of which {literal['converged'].sum()} "
        f"converged. The largest relative gap between their objectives and the fast fits' is {gap:.1e}."
    )


def table(
    study: Study, trials: pd.DataFrame, number: int, *, extended: bool = False, larger: bool = False
) -> Markdown:
    """Save and show one of Tables 1–6: as it is, `extended` past its sizes, or from the `larger` run."""
    value, scale, title = TABLES[number]
    count = trials["seed"].nunique()
    if extended:
        name = f"extended_table{number}"
        title = f"Herin's Table {number}, extended. {title} Mean ± sd of {count} simulations."
        title += "" if study.settings.signed else " The true masses are non-negative."
    else:
        name = f"herin_table{number}{LARGER if larger else ''}"
        title = f"Table {number}. {title} Ours is the mean ± sd of {count} simulations."
    title += " n is the number of criteria"
    title += ", and $L_2^\\ast$ is the paper's method." if number <= 3 else "."
    if trials["method"].str.endswith(LITERAL).any() and value == "seconds":
        title += (
            " A row marked “literal” times the program as the paper prints it, with a column for every "
            "coalition. The others time our faster way to the same optimum."
        )
    published = None if extended else f"herin_table{number}"
    digits = 1 if extended and value != "seconds" else 2
    tidy = summarise(trials, row="n", value=value, scale=scale, published=published)
    return study.save_table(name, tidy, title=title, row_label="n", labels=LABELS, digits=digits)


def cost(task: Task) -> float:
    """A rough time: a fixed part for the solver, and one that doubles with each criterion."""
    if "methods" in task:
        return sum(cost({"n": task["n"], "method": method}) for method in task["methods"])
    if task["method"] == "constrained":
        return 1 + 2 ** (task["n"] - 9)
    return (0.2 if task["method"] == "l2" else 1) * (1 + task["n"] / 4 + 2 ** (task["n"] - 17))


def by_size(values: pd.Series, suffix: str = "") -> dict[str, pd.Series]:
    return cases(values, "n", "n = {}" + suffix)


def column(trials: pd.DataFrame, method: str, value: str) -> pd.Series:
    return trials[trials["method"] == method].set_index(["n", "seed"])[value]


def ratios(trials: pd.DataFrame, value: str, first: str, second: str) -> pd.Series:
    return paired(trials, value, first, second, on=["n", "seed"], ratio=True)


def excess_error(trials: pd.DataFrame, first: str, second: str) -> pd.Series:
    """In percentage points."""
    return 100 * paired(trials, "error", first, second, on=["n", "seed"])


def fewer_terms(text: str, source: str, trials: pd.DataFrame, first: str, second: str) -> Claim:
    samples = by_size(ratios(trials, "terms", first, second))
    measure = f"Terms of {LABELS[first]} over those of {LABELS[second]}"
    return claim(text, source, samples, measure=measure, below=1, ratio=True)
