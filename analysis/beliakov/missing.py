"""Tables 2–3: the test error of three ways to handle a variable with missing entries."""

from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.beliakov.trials import trial
from analysis.harness.runner import Task, grid
from analysis.harness.settings import load
from analysis.reporting.claims import Claim, cases, central, claim, paired
from analysis.study import Study

LABELS = {"method_1": "1: drop the variable", "method_2": "2: drop rows", "method_3": "3: stable weights"}
SIMILAR = load("beliakov_wording")["similar"].value
_DATA_SET = ["last_weight", "missing", "seed"]
_SETTINGS = {"missing": "missing_percents", "last_weight": "last_weights"}
_AXES = {
    "missing": ("Table 2", "from the least missing to the most"),
    "last_weight": ("Table 3", "from the least weight to the greatest"),
}


def run(study: Study) -> pd.DataFrame:
    """One row for each weight, missing share, data set and method."""
    return study.trials(trial, tasks(study))


def tasks(study: Study) -> list[Task]:
    return grid(
        last_weight=study.settings.last_weights,
        missing=study.settings.missing_percents,
        seed=study.seeds,
        **study.pick("n", "train_rows", "test_rows", "noise", "gaps"),
    )


def claims(trials: pd.DataFrame) -> list[Claim]:
    def trend(text: str, method: str, level: str, above: float, below: float = np.inf) -> Claim:
        errors = trials[trials["method"] == method].set_index(_DATA_SET)["error"].dropna()
        table, span = _AXES[level]
        samples = {method.replace("_", " "): rise(errors, level)}
        measure = f"Rise in error {span}"
        return along(level, claim(text, f"§4.2, {table}", samples, measure=measure, above=above, below=below))

    def along(level: str, judged: Claim) -> Claim:
        why = f"A trend needs two values or more of `{_SETTINGS[level]}`."
        return judged if trials[level].nunique() > 1 else replace(judged, evidence=why, reason=why)

    def excess(rival: str) -> pd.Series:
        return paired(trials, "error", "method_3", rival, on=_DATA_SET)

    def as_reliable_as(rival: str, action: str) -> Claim:
        return claim(
            f"Stable weights do at least as well as {action}.",
            "§5",
            cases(excess(rival), "missing", "{}% missing"),
            measure=f"Error of method 3 less that of {rival.replace('_', ' ')}",
            below=SIMILAR,
        )

    gain = claim(
        "The more is missing, the better stable weights compare with dropping rows.",
        "§4.2, Table 2",
        {"method 3 less method 2": rise(excess("method_2"), "missing")},
        measure="Rise in the difference of errors from the least missing to the most",
        below=0,
    )
    return [
        trend("Dropping the variable errs more as its weight grows.", "method_1", "last_weight", 0),
        trend(
            "Dropping the variable is unaffected by how much is missing.",
            "method_1",
            "missing",
            -SIMILAR,
            SIMILAR,
        ),
        trend("Dropping incomplete rows errs more as more is missing.", "method_2", "missing", 0),
        claim(
            "On average, dropping incomplete rows and stable weights have quite similar errors.",
            "§4.2",
            {"all data sets": excess("method_2")},
            measure="Error of method 3 less that of method 2",
            above=-SIMILAR,
            below=SIMILAR,
        ),
        central(along("missing", gain)),
        central(as_reliable_as("method_1", "dropping the variable")),
        central(as_reliable_as("method_2", "dropping incomplete rows")),
    ]


def rise(values: pd.Series, level: str) -> list[float]:
    """How far a least-squares line climbs over the range of `level`, for each value of the other levels."""
    rises = []
    for _, series in values.groupby(level=[name for name in values.index.names if name != level]):
        if len(series) > 1:
            x = series.index.get_level_values(level).to_numpy(dtype=float)
            rises.append(float(np.polyfit(x, series, 1)[0] * np.ptp(x)))
    return rises
